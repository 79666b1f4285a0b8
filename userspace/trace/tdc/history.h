/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the earlier events of a chunk said about each thread. An event is stored as its differences
 * from this, so the encoder and the decoder keep the same history by the same steps. The decoder
 * patches it in place and hands out pointers into it: a sample costs what changed, not its size.
 */
#ifndef TRACE_TDC_HISTORY_H
#define TRACE_TDC_HISTORY_H

#include "base/array.h"
#include "trace/record.h"

#define MAX_CHAIN_DEPTH (1U << 20)
#define MAX_SNAPSHOT_SIZE (16 * MIB) /* all segments of one stack */
#define MAX_STACK_COPY_SIZE (2 * MAX_SNAPSHOT_SIZE)
#define MAX_STACK_COPIES TRACECAP_MAX_SEGMENTS
#define MAX_HISTORY_COST (192 * MIB)
#define NR_REGS TRACECAP_MAX_REGS

/* A list that lies at the end of its memory, so that its root end stays while its leaves change. */
struct chain {
	u64 *memory;
	u32 capacity;
	u32 depth;
};

/* A range of stack memory as it was last seen. What has not been seen is zero. */
struct stack_copy {
	u64 *words;
	u64 address;
	u64 size; /* in bytes */
	u64 last_end; /* of the latest segment in it */
	u64 last_use; /* the encoder's: the number of the latest stack that had a segment in it */
};

struct register_file {
	u64 valid;
	u64 values[NR_REGS];
};

struct stack_history {
	struct register_file user;
	struct register_file kernel_regs;
	struct chain kernel;
	struct chain chain;
	struct chain named; /* numbers of frames */
	ARRAY(struct stack_copy) copies;
};

struct thread_history {
	u32 pid;
	u32 tid;
	u32 cpu;
	u32 counter;
	u64 period;
	struct stack_history *stack; /* NULL until it has had one */
};

struct history {
	ARRAY(struct thread_history) threads;
	u64 time;
	size_t cost; /* bytes allocated, those freed since included: it bounds time as well */
};

/* These return -ENOMEM, or -E2BIG past one of the limits above. */
int history_add_thread(struct history *history, u32 pid, u32 tid);
int history_need_stack(struct history *history, struct thread_history *thread);

/* Keeps the @kept entries at the root end, and makes room for @added before them. */
int chain_resize(struct history *history, struct chain *chain, u64 kept, u64 added);

/* Empties copy @index, which may be the one after the last, and moves it to @address. */
int stack_copy_reset(struct history *history, struct stack_history *stack, u64 index, u64 address);

/* Widens a copy to hold @size bytes at @address, which is a whole number of words from it. */
int stack_copy_cover(struct history *history, struct stack_copy *copy, u64 address, u64 size);

/* Forgets all, as at the start of a chunk. */
void history_clear(struct history *history);
void history_free(struct history *history);

static inline u64 *chain_entries(const struct chain *chain)
{
	return chain->memory ? chain->memory + (chain->capacity - chain->depth) : NULL;
}

static inline u64 *stack_copy_at(const struct stack_copy *copy, u64 address)
{
	return copy->words + (address - copy->address) / sizeof(u64);
}

#endif
