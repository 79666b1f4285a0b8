// SPDX-License-Identifier: GPL-2.0-only
#include <sys/sysmacros.h>

#include "perf/side_band.h"

#define MMAP_BUILD_ID_BYTES 20

bool perf_comm_parse(const struct perf_record *from, struct record *to)
{
	struct cursor cur = perf_record_cursor(from);

	to->type = RECORD_THREAD;
	to->pid = cursor_u32(&cur);
	to->tid = cursor_u32(&cur);
	to->thread = (struct thread_record){
		.change = from->misc & PERF_RECORD_MISC_COMM_EXEC ? THREAD_EXEC : THREAD_RENAMED,
		.comm = cursor_string(&cur),
	};
	return !cur.failed;
}

bool perf_task_parse(const struct perf_record *from, struct record *to, u64 *time)
{
	struct cursor cur = perf_record_cursor(from);

	to->type = from->type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
	to->pid = cursor_u32(&cur);
	to->fork.parent_pid = cursor_u32(&cur);
	to->tid = cursor_u32(&cur);
	to->fork.parent_tid = cursor_u32(&cur);
	*time = cursor_u64(&cur);
	return !cur.failed;
}

static void parse_file_id(struct cursor *cur, u16 misc, struct file_id *file)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		file->build_id_size = min(cursor_u32(cur) & 0xff, (u32)MMAP_BUILD_ID_BYTES);
		cursor_read(cur, file->build_id, MMAP_BUILD_ID_BYTES);
	} else {
		u32 major = cursor_u32(cur), minor = cursor_u32(cur);

		file->device = makedev(major, minor);
		file->inode = cursor_u64(cur);
		cursor_u64(cur); /* the inode's generation */
	}
	cursor_u64(cur); /* protection and flags */
}

bool perf_mmap_parse(const struct perf_record *from, struct record *to)
{
	struct cursor cur = perf_record_cursor(from);
	struct map_record *map = &to->map;

	to->type = RECORD_MAP;
	to->pid = cursor_u32(&cur);
	to->tid = cursor_u32(&cur);
	*map = (struct map_record){
		.kind = from->misc & PERF_RECORD_MISC_MMAP_DATA ? MAP_KIND_DATA : MAP_KIND_CODE,
		.start = cursor_u64(&cur),
	};
	map->size = min(cursor_u64(&cur), UINT64_MAX - map->start);
	map->offset = cursor_u64(&cur);
	if (from->type == PERF_RECORD_MMAP2)
		parse_file_id(&cur, from->misc, &map->file);
	map->file.path = cursor_string(&cur);
	return !cur.failed;
}

bool perf_ksymbol_parse(const struct perf_record *from, struct record *to, bool *unregistered)
{
	struct cursor cur = perf_record_cursor(from);
	struct kernel_symbol_record *symbol = &to->symbol;

	to->type = RECORD_KERNEL_SYMBOL;
	symbol->start = cursor_u64(&cur);
	symbol->size = cursor_u32(&cur);
	symbol->module = cursor_u16(&cur) == PERF_RECORD_KSYMBOL_TYPE_BPF ? "bpf" : "";
	*unregistered = cursor_u16(&cur) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	symbol->build_id = NULL;
	symbol->name = cursor_string(&cur);
	return !cur.failed;
}

bool perf_cgroup_parse(const struct perf_record *from, u64 *id, const char **path)
{
	struct cursor cur = perf_record_cursor(from);

	*id = cursor_u64(&cur);
	*path = cursor_string(&cur);
	return !cur.failed;
}

bool perf_deferred_chain_parse(const struct perf_record *from, u64 *cookie,
			       struct cursor *addresses)
{
	struct cursor cur = perf_record_cursor(from);
	u64 count;

	*cookie = cursor_u64(&cur);
	count = min(cursor_u64(&cur), (u64)UINT32_MAX);
	*addresses = cursor_split(&cur, count * sizeof(u64));
	return !cur.failed;
}

bool perf_lost_parse(const struct perf_record *from, u64 *count)
{
	struct cursor cur = perf_record_cursor(from);

	if (from->type == PERF_RECORD_LOST)
		cursor_u64(&cur); /* the event's id */
	*count = cursor_u64(&cur);
	return !cur.failed;
}

void perf_switch_parse(const struct perf_record *from, struct record *to)
{
	struct cursor cur = perf_record_cursor(from);

	to->type = RECORD_SWITCH;
	to->sched = (struct switch_record){
		.next_pid = ID_UNKNOWN,
		.next_tid = ID_UNKNOWN,
		.state = TRACECAP_STATE_RUNNABLE,
	};
	if (!(from->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		to->sched.next_pid = to->pid;
		to->sched.next_tid = to->tid;
		to->pid = ID_UNKNOWN;
		to->tid = ID_UNKNOWN;
		return;
	}
	if (from->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		to->sched.next_pid = cursor_u32(&cur);
		to->sched.next_tid = cursor_u32(&cur);
	}
	if (!(from->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
		to->sched.state = TRACECAP_STATE_SLEEPING;
}
