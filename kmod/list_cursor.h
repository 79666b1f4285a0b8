/* SPDX-License-Identifier: GPL-2.0-only */
/* The state of a walk by list_walk.h. It is apart so that a file can reserve it without that code. */
#ifndef TRACECAP_LIST_CURSOR_H
#define TRACECAP_LIST_CURSOR_H

#include "policy.h"

/* The most that a list takes in a record. */
#define LIST_MAX_SIZE \
	(sizeof(struct tracecap_list) + TRACECAP_MAX_LIST_NODES * sizeof(struct tracecap_list_node))

/**
 * struct list_cursor - the state of a walk
 * @node: the next node
 * @cycle_mark: an earlier node, by which Brent's method finds a cycle
 * @object: that of the last node
 * @cookie: that of @object
 * @faults: reads that have failed
 * @end: enum tracecap_list_end, once the walk is over
 * @buffer: a node or an object. Any 8-bit offset lies inside it.
 * @string: the part of a string that goes into a cookie
 */
struct list_cursor {
	__u64 node;
	__u64 cycle_mark;
	__u64 object;
	__u64 cookie;
	__u32 faults;
	__u32 end;
	union {
		__u64 words[32];
		__u32 fields[64];
	} buffer;
	__u64 string[TRACECAP_COOKIE_STRING_BYTES / 8];
};

#endif
