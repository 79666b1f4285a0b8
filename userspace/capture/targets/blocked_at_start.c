// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/uio.h>

#include "arch/arch.h"
#include "base/table.h"
#include "capture/targets/proc.h"
#include "capture/targets/blocked_at_start.h"
#include "base/sysfile.h"

#define UNKNOWN_STACK_SIZE (32 * KIB)
#define ALL_WAIT_STACKS (32 * MIB) /* they are held in memory until the first drain */

/* The file ends with SP and the program counter, unless the thread runs. */
static bool read_registers(u32 pid, u32 tid, u64 *sp, u64 *pc)
{
	char text[256], *last;

	sysfile_read(text, sizeof(text), "/proc/%u/task/%u/syscall", pid, tid);
	last = strrchr(text, ' ');
	if (!last)
		return false;
	*pc = strtoull(last, NULL, 16);
	*last = '\0';
	last = strrchr(text, ' ');
	*sp = last ? strtoull(last, NULL, 16) : 0;
	return *sp && *pc && !(*sp % 8);
}

/* The end of the mapping that holds @address, among those that follow the thread's record. */
static u64 mapping_end(const struct record_queue *queue, size_t index, u64 address)
{
	const struct record *records = queue->records.items;

	for (size_t i = index; i < queue->records.count && records[i].pid == records[index].pid;
	     i++) {
		const struct map_record *map = &records[i].map;

		if (records[i].type == RECORD_MAP && address - map->start < map->size)
			return map->start + map->size;
	}
	return 0;
}

struct wait_stack {
	struct raw_stack raw;
	struct segment segment;
	u64 regs[MAX_REGS];
	u8 bytes[];
};

/* Leaves *@result alone if we may not look. False if memory ran out. */
static bool read_stack(struct record_queue *queue, size_t index, const struct proc_stat *stat,
		       u32 stack_size, const struct raw_stack **result)
{
	const struct record *thread = &queue->records.items[index];
	const struct arch *arch = arch_of_host();
	struct iovec ours, theirs;
	struct wait_stack *stack;
	u64 sp, pc, start, top, size;
	ssize_t copied;

	if (!read_registers(thread->pid, thread->tid, &sp, &pc))
		return true;
	top = mapping_end(queue, index, sp);
	if (stat->start_stack >= sp && stat->start_stack < top)
		top = ALIGN_UP(stat->start_stack + arch->word_size, sizeof(u64));
	start = sp - sp % sizeof(u64);
	size = min(top ? top - start : UNKNOWN_STACK_SIZE, (u64)stack_size);

	stack = arena_alloc(&queue->arena, sizeof(*stack) + size);
	if (!stack)
		return false;
	memset(stack, 0, sizeof(*stack));
	ours = (struct iovec){ stack->bytes, size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
	theirs = (struct iovec){ (void *)(uintptr_t)start, size };
	copied = process_vm_readv(thread->tid, &ours, 1, &theirs, 1, 0);
	stack->segment = (struct segment){ start, stack->bytes, max(copied, 0) & -sizeof(u64), 0 };
	stack->regs[arch->sp] = sp;
	stack->regs[arch->pc] = pc;
	stack->raw = (struct raw_stack){
		.flags = STACK_NO_CHAIN | (top ? 0 : TRACECAP_STACK_NO_TOP) |
			 (start + size < top ? TRACECAP_STACK_SNAPSHOT_LIMIT : 0),
		.nr_segments = stack->segment.size > 0,
		.segments = &stack->segment,
		.user = { stack->regs, BIT(arch->sp) | BIT(arch->pc) },
	};
	*result = &stack->raw;
	return true;
}

bool blocked_at_start_describe(struct record_queue *queue, u64 time, u32 stack_size)
{
	size_t count = queue->records.count, budget = queue->arena.bytes + ALL_WAIT_STACKS;

	for (size_t i = 0; i < count; i++) {
		struct record *record = &queue->records.items[i];
		const struct raw_stack *stack = NULL;
		struct proc_stat stat;

		if (record->type != RECORD_THREAD || !proc_stat(record->pid, record->tid, &stat) ||
		    proc_is_dead(&stat))
			continue;
		record->thread.activity = stat.state == 'R' ? TRACEDEC_RUNNING :
					  stat.state == 'D' ? TRACEDEC_UNINTERRUPTIBLE :
							      TRACEDEC_SLEEPING;
		if (stat.state == 'R' || !stack_size || queue->arena.bytes > budget)
			continue;
		if (!read_stack(queue, i, &stat, stack_size, &stack))
			return false;
		if (!stack)
			continue;
		record = record_queue_add(queue, RECORD_SWITCH, time, ID_UNKNOWN, record->pid,
					  record->tid);
		if (!record)
			return false;
		record->stack = stack;
		record->sched.next_pid = record->sched.next_tid = ID_UNKNOWN;
		record->sched.state = stat.state == 'D' ? TRACECAP_STATE_UNINTERRUPTIBLE :
							  TRACECAP_STATE_SLEEPING;
	}
	return true;
}

bool blocked_at_start_drop_stale(struct record_queue *queue, size_t scanned)
{
	struct table moved = TABLE_OF_KEYS(u32);
	struct record *records = queue->records.items;
	size_t kept = 0;
	bool ok = true;

	for (size_t i = scanned; ok && i < queue->records.count; i++) {
		if (records[i].type == RECORD_WAKE)
			ok = table_add(&moved, &records[i].wake.tid);
		else if (records[i].type == RECORD_SWITCH)
			ok = table_add(&moved, &records[i].tid) &&
			     table_add(&moved, &records[i].sched.next_tid);
	}
	for (size_t i = 0; i < queue->records.count; i++) {
		if (i < scanned && table_find(&moved, &records[i].tid)) {
			if (records[i].type == RECORD_SWITCH)
				continue;
			if (records[i].type == RECORD_THREAD)
				records[i].thread.activity = TRACEDEC_SAMPLE;
		}
		records[kept++] = records[i];
	}
	queue->records.count = kept;
	table_free(&moved);
	return ok;
}
