/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The walk of a linked list in a task's memory, as a struct tracecap_list_walk describes it.
 *
 * An interpreter that keeps its frames on the heap changes them within microseconds, so they are
 * copied at the event. Nothing here knows any interpreter. The module and the BPF programs both
 * compile this file, and so does the recorder, which computes the same cookies later.
 *
 * The memory is untrusted. A walk makes at most six reads for each of TRACECAP_MAX_LIST_NODES
 * nodes, and ends after LIST_MAX_FAULTS reads that fail.
 */
#ifndef TRACECAP_LIST_WALK_H
#define TRACECAP_LIST_WALK_H

#include "list_cursor.h"

#define LIST_MAX_FAULTS 8

/* The file that includes this one defines it. It reads all of @size bytes, or fails. */
static __always_inline bool list_read_memory(struct list_cursor *cursor, void *to, __u64 size,
					     __u64 address);

static __always_inline bool list_read(struct list_cursor *cursor, void *to, __u64 size,
				      __u64 address)
{
	if (policy_may_be_address(address) && list_read_memory(cursor, to, size, address))
		return true;
	cursor->faults++;
	return false;
}

static __always_inline __u64 cookie_add(__u64 cookie, __u64 value)
{
	cookie = (cookie ^ value) * 0x9e3779b97f4a7c15ULL;
	return cookie ^ cookie >> 32;
}

/* Adds a string of the object that is in the buffer to the cursor's cookie. */
static __always_inline bool cookie_add_string(struct list_cursor *cursor,
					      const struct tracecap_cookie_string *string)
{
	__u64 address = cursor->buffer.words[string->pointer / 8], length, size;
	unsigned int i;

	if (!list_read(cursor, cursor->string, 2 * sizeof(__u64), address + string->length))
		return false;
	length = cursor->string[0];
	cursor->cookie = cookie_add(cookie_add(cursor->cookie, length), cursor->string[1]);

	size = length < sizeof(cursor->string) ? length : sizeof(cursor->string);
	__builtin_memset(cursor->string, 0, sizeof(cursor->string));
	if (size &&
	    !list_read(cursor, cursor->string, size, address + string->bytes + length - size))
		return false;
	for (i = 0; i < TRACECAP_COOKIE_STRING_BYTES / 8; i++)
		cursor->cookie = cookie_add(cursor->cookie, cursor->string[i]);
	return true;
}

/* Reads the object at @address into the buffer, and sets the cursor's object and cookie. */
static __always_inline void list_read_object(struct list_cursor *cursor,
					     const struct tracecap_list_walk *walk, __u64 address)
{
	__u64 cookie = 0;
	unsigned int i;

	cursor->object = address;
	cursor->cookie = 0;
	if (!address || !list_read(cursor, &cursor->buffer, walk->object_size, address))
		return;
	for (i = 0; i < TRACECAP_COOKIE_FIELDS; i++)
		cookie = cookie_add(cookie, cursor->buffer.fields[walk->fields[i] / 4]);
	cursor->cookie = cookie;
	for (i = 0; i < TRACECAP_COOKIE_STRINGS && i < walk->nr_strings; i++) {
		if (!cookie_add_string(cursor, &walk->strings[i])) {
			cursor->cookie = 0;
			return;
		}
	}
	cursor->cookie |= 1;
}

/* Starts a walk, if @head leads to a node. Returns the address that held the last pointer, or 0. */
static __always_inline __u64 list_begin(struct list_cursor *cursor,
					const struct tracecap_list_head *head, __u64 thread_pointer)
{
	__u64 address = 0;
	unsigned int i;

	cursor->node = thread_pointer;
	cursor->cycle_mark = 0;
	cursor->object = 0;
	cursor->cookie = 0;
	cursor->faults = 0;
	cursor->end = TRACECAP_LIST_ENDED;
	for (i = 0; i < TRACECAP_LIST_STEPS && i < head->nr_steps && cursor->node; i++) {
		address = cursor->node + head->offsets[i];
		if (!list_read(cursor, &cursor->node, sizeof(cursor->node), address))
			cursor->node = 0;
	}
	if (!address)
		cursor->node = 0;
	return cursor->node ? address : 0;
}

static __always_inline bool list_stop(struct list_cursor *cursor, enum tracecap_list_end end)
{
	cursor->end = end;
	return false;
}

/* Copies node number @index to @out, which is NULL if there is no room. False ends the walk. */
static __always_inline bool list_next(struct list_cursor *cursor,
				      const struct tracecap_list_walk *walk, __u32 index,
				      struct tracecap_list_node *out)
{
	__u64 node = cursor->node, object;
	unsigned int i;

	if (!node)
		return list_stop(cursor, TRACECAP_LIST_ENDED);
	if (node == cursor->cycle_mark)
		return list_stop(cursor, TRACECAP_LIST_CYCLE);
	if (!out || index >= TRACECAP_MAX_LIST_NODES)
		return list_stop(cursor, TRACECAP_LIST_LIMIT);
	if (cursor->faults >= LIST_MAX_FAULTS ||
	    !list_read(cursor, &cursor->buffer, walk->node_size, node))
		return list_stop(cursor, TRACECAP_LIST_FAULT);
	if (!(index & (index + 1)))
		cursor->cycle_mark = node;

	out->address = node;
	for (i = 0; i < TRACECAP_LIST_WORDS; i++)
		out->words[i] = cursor->buffer.words[walk->words[i] / 8];
	cursor->node = cursor->buffer.words[walk->next / 8];

	/* The nodes of a recursive function share their object. */
	object = cursor->buffer.words[walk->words[0] / 8] & ~(__u64)walk->tag_mask;
	if (object != cursor->object)
		list_read_object(cursor, walk, object);
	out->cookie = cursor->cookie;
	return true;
}

#endif
