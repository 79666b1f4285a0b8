/* SPDX-License-Identifier: GPL-2.0-only */
/* Threads that are blocked before a recording starts. No switch reports them, so /proc is read. */
#ifndef CAPTURE_TARGETS_BLOCKED_AT_START_H
#define CAPTURE_TARGETS_BLOCKED_AT_START_H

#include "capture/record_queue.h"

/*
 * Gives each THREAD_PRESENT of @queue its activity. For a thread that is blocked it adds a switch
 * at @time, with up to @stack_size bytes of its stack. False if memory ran out.
 */
bool blocked_at_start_describe(struct record_queue *queue, u64 time, u32 stack_size);

/*
 * The first @scanned records are from blocked_at_start_describe(). Removes what they say of threads
 * that the later records show to have been woken or switched since. False if memory ran out.
 */
bool blocked_at_start_drop_stale(struct record_queue *queue, size_t scanned);

#endif
