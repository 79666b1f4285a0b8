/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel reads a frame-pointer chain from the same memory that the snapshot holds, so a file
 * need not store it twice. On every machine a frame record is the next one's address, and then a
 * return address.
 */
#ifndef TRACE_TDC_FRAMES_H
#define TRACE_TDC_FRAMES_H

#include "base/cursor.h"
#include "trace/record.h"

/*
 * Reads the frame record at *@record from the first segment, and moves on to the next. That must
 * lie higher, so a forged loop cannot make a long chain of a few bytes.
 */
static inline bool frames_next(const struct raw_stack *stack, u64 *record, u64 *return_address)
{
	const u64 here = *record;
	struct cursor cur;

	if (!stack->nr_segments)
		return false;
	cur = cursor_over(stack->segments->data, stack->segments->size);
	cursor_take(&cur, here - stack->segments->address);
	*record = cursor_u64(&cur);
	*return_address = cursor_u64(&cur);
	if (*record <= here)
		*record = stack->segments->address - 1;
	return !cur.failed;
}

#endif
