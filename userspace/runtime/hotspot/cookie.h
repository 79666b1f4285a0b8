/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * HotSpot frees methods and code, and reuses their memory. A cookie answers two questions about a
 * copy of either: is the original still there, and was it there at the time of an event?
 *
 * The first is answered by reading some of its bytes again. For the second, HotSpot frees nothing
 * that is on a stack before another garbage collection has begun. The exception is the sweeper of
 * the versions before 20, which has no counter, but needs three passes to free code.
 */
#ifndef RUNTIME_HOTSPOT_COOKIE_H
#define RUNTIME_HOTSPOT_COOKIE_H

#include "runtime/hotspot/jvm.h"

#define MAX_COOKIE_PARTS 7

/**
 * struct cookie - zero it, add its parts, and then seal it
 * @addresses: of the bytes that tell the original from a successor
 * @sizes: of each part
 * @nr_parts: how many there are
 * @is_code: it is of a compiled method, which a sweeper may free
 * @hash: of those bytes
 * @valid_from: the original was there from this time on
 * @checked: the drain in which it was last seen to be there
 * @on_stack: the time of the latest event in which it was surely on the stack
 */
struct cookie {
	u64 addresses[MAX_COOKIE_PARTS];
	u8 sizes[MAX_COOKIE_PARTS];
	u8 nr_parts;
	bool is_code;
	u64 hash;
	u64 valid_from;
	u64 checked;
	u64 on_stack;
};

/* Adds the @size bytes at @address, which have been read as @bytes. */
void cookie_add(struct cookie *cookie, u64 address, const void *bytes, size_t size);

/* Call it after the last read of the original. False if that has changed meanwhile. */
bool cookie_seal(struct jvm *jvm, struct cookie *cookie);

/* Is the original still there? */
bool cookie_check(struct jvm *jvm, struct cookie *cookie);

static inline bool cookie_holds(struct jvm *jvm, struct cookie *cookie)
{
	return cookie->checked == jvm->process->now || cookie_check(jvm, cookie);
}

/* Call it at the start of each drain. False if the process is gone. */
bool cookie_count_collections(struct jvm *jvm);

/* Does the JVM reuse memory so soon that drains should be frequent? */
bool cookie_reuse_is_quick(const struct jvm *jvm);

#endif
