/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The capture policy: how much of a stack is copied, and how much of a ring it may take.
 *
 * The module and the BPF programs both compile this file, so that they record the same things. It
 * reads no memory and calls nothing. It lies here so that a copy of kmod/ builds on its own.
 */
#ifndef TRACECAP_POLICY_H
#define TRACECAP_POLICY_H

#ifdef __KERNEL__
#include "tracecap.h"
#else
#include <stdbool.h>
#include <uapi/tracecap.h>
#endif

/* The smallest page of any machine. Nothing is mapped below this address. */
#define MIN_PAGE_SIZE 4096

/* The task's stack, the interrupt stack and nested exception stacks */
#define MAX_KERNEL_STACKS 6

/* One segment is kept for a list. */
#define MAX_USER_SEGMENTS (TRACECAP_MAX_SEGMENTS - MAX_KERNEL_STACKS - 1)

/* The most that a stack takes without its segments. */
#define STACK_MAX_CHAINS_SIZE            \
	(sizeof(struct tracecap_stack) + \
	 sizeof(__u64) *                 \
		 (TRACECAP_MAX_KERNEL_CHAIN + 2 * TRACECAP_MAX_REGS + TRACECAP_MAX_USER_CHAIN))

/* Signal handlers and coroutines make a chain descend to another stack; a loop does so for ever. */
#define MAX_CHAIN_DESCENTS 8

#define MAIN_STACK_SLACK (64 << 20) /* SP may be below the mapping, which has yet to grow */
#define MAX_THREAD_STACK (8 << 20) /* an SP further from the thread pointer is a fiber's */
#define NO_TOP_SIZE (32 << 10) /* what is copied of a goroutine's or a fiber's stack */
#define MAX_SIGNAL_FRAME (96 << 10) /* with the state of AMX, or of SME */
#define MAX_SIGNAL_FRAME_32 (16 << 10)
#define MAX_MISSING_PAGES 256 /* of a snapshot; each costs a fault, with interrupts off */
#define MAX_INSTRUCTION_SIZE 16

/**
 * struct user_abi - how the code of a task uses its stack; each machine's file fills it in
 * @word_size: bytes in a pointer
 * @red_zone: bytes below SP that a function may use
 * @has_frame_record: all compilers agree on where the frame record is
 * @frame_record: from the frame pointer to the record, which is two words: the caller's frame
 *	pointer, then the return address
 */
struct user_abi {
	__u8 word_size;
	__u8 red_zone;
	bool has_frame_record;
	__s8 frame_record;
};

/**
 * struct stack_bounds - what a task records about where its stacks are
 * @main_top: mm->start_stack, the address of the argument count
 * @main_size: bytes in the mappings that grow down
 * @env_end: the end of the arguments and the environment, which lie above @main_top
 * @main_thread: the task leads its thread group
 *
 * No VMA can be looked up in an NMI, so the top of a stack is inferred from these. A wrong top
 * costs bytes or frames, and nothing else.
 */
struct stack_bounds {
	__u64 main_top;
	__u64 main_size;
	__u64 env_end;
	bool main_thread;
};

/* The addresses from @start up to @end. If @no_top, the stack may end before @end. */
struct stack_range {
	__u64 start;
	__u64 end;
	bool no_top;
};

/*
 * The bytes of a ring that stack memory must leave free. A ring that fills up thus loses snapshots
 * and the stacks of waits for some time before it loses a record.
 */
static __always_inline __u64 policy_ring_reserve(__u64 ring_size)
{
	return ring_size / 4;
}

/* Whether a switch or a wake-up may try a stack. It keeps one only if the snapshot fits too. */
static __always_inline bool policy_room_for_wait_stack(__u64 room, __u64 ring_size)
{
	return room >= policy_ring_reserve(ring_size) + STACK_MAX_CHAINS_SIZE;
}

/* Whether a stack with these flags gets its list. A list comes last, and takes what room is left. */
static __always_inline bool policy_wants_list(__u32 flags)
{
	return !(flags & (TRACECAP_STACK_COMPAT | TRACECAP_STACK_SNAPSHOT_CUT));
}

/* Code without frame pointers keeps any number in a register, and a fault takes a microsecond. */
static __always_inline bool policy_may_be_address(__u64 value)
{
	return value >= MIN_PAGE_SIZE && (__s64)value >= 0;
}

static __always_inline bool policy_may_be_frame(const struct user_abi *abi, __u64 fp)
{
	return abi->has_frame_record && policy_may_be_address(fp) && !(fp & (abi->word_size - 1));
}

/*
 * A uprobe's instruction is single-stepped in a copy at @slot, which has no name and no unwind rule.
 * Returns the address in the program that @pc stands for.
 */
static __always_inline __u64 policy_uprobe_pc(__u64 pc, __u64 slot, __u64 original)
{
	return slot && pc - slot < MAX_INSTRUCTION_SIZE ? original + (pc - slot) : pc;
}

/* Whether the chain goes on from the frame @fp to the frame @next. */
static __always_inline bool policy_follow_chain(__u64 fp, __u64 next, __u32 *descents)
{
	if (next && next < fp)
		++*descents;
	return next != fp && *descents <= MAX_CHAIN_DESCENTS;
}

/* The top of the main stack if @sp is in it, or else zero. */
static __always_inline __u64 policy_main_stack_top(const struct stack_bounds *bounds, __u64 sp)
{
	if (sp >= bounds->env_end || sp + bounds->main_size + MAIN_STACK_SLACK < bounds->main_top)
		return 0;
	/* Only the argument count: the arguments and the environment stay out of the trace. */
	return (sp > bounds->main_top ? sp : bounds->main_top) + 8;
}

/*
 * @thread_pointer if it is the top of the stack that @sp is in, or else zero. C libraries put a
 * thread's control block right above its stack. That holds for a main thread only if another thread
 * forked it, so a main thread has to be within the @limit of a snapshot.
 */
static __always_inline __u64 policy_thread_stack_top(const struct stack_bounds *bounds, __u64 sp,
						     __u64 thread_pointer, __u64 limit)
{
	if (!bounds->main_thread && limit < MAX_THREAD_STACK)
		limit = MAX_THREAD_STACK;
	return thread_pointer > sp && thread_pointer - sp <= limit ? thread_pointer : 0;
}

/*
 * Chooses at most @limit bytes to copy of the stack that @sp is in. @top is zero if it is not
 * known. Returns the TRACECAP_STACK_* flags that apply.
 */
static __always_inline __u32 policy_stack_range(struct stack_range *range,
						const struct user_abi *abi, __u64 sp, __u64 top,
						__u64 limit)
{
	__u32 flags = top ? 0 : TRACECAP_STACK_NO_TOP;
	__u64 size;

	if (!policy_may_be_address(sp)) {
		range->start = 0;
		range->end = 0;
		return TRACECAP_STACK_NO_TOP;
	}
	range->start = (sp - abi->red_zone) & ~7ULL;
	range->no_top = !top;
	size = top ? (top - range->start + 7) & ~7ULL : NO_TOP_SIZE;
	if (size > limit) {
		flags |= TRACECAP_STACK_SNAPSHOT_LIMIT;
		size = limit;
	}
	range->end = range->start + size;
	return flags;
}

/*
 * Whether the copy of @range goes on after a page that is not resident. @first says that this is
 * the first page, which may hold only the red zone. @missing counts such pages.
 */
static __always_inline bool policy_skip_hole(const struct stack_range *range, bool first,
					     __u32 *missing, __u32 *flags)
{
	/* Where no top is known, the first hole above SP is the best sign of one. */
	if (range->no_top && !first)
		return false;
	if (++*missing < MAX_MISSING_PAGES)
		return true;
	*flags |= TRACECAP_STACK_SNAPSHOT_LIMIT;
	return false;
}

/*
 * A 32-bit signal frame without a siginfo does not describe its stack, so it is known by four words
 * of its registers. These return the stack pointer among them, or zero if they are something else.
 */
static __always_inline __u32 policy_i386_signal_sp(const __u32 *cs_flags_sp_ss)
{
	return cs_flags_sp_ss[0] == 0x23 && cs_flags_sp_ss[3] == 0x2b ? cs_flags_sp_ss[2] : 0;
}

static __always_inline __u32 policy_arm_signal_sp(const __u32 *sp_lr_pc_cpsr)
{
	return (sp_lr_pc_cpsr[3] & 0x1f) == 0x10 ? sp_lr_pc_cpsr[0] : 0;
}

#endif
