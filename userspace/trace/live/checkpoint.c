// SPDX-License-Identifier: GPL-2.0-only
#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/table.h"
#include "trace/live/checkpoint.h"
#include "trace/managed.h"
#include "trace/tdc/fields.h"
#include "trace/thread_info.h"

/* Not all that is unmapped or freed is told of. Past these, the oldest go. */
#define MAX_MAPS 16384
#define MAX_JIT_SIZE (16 * MIB)

#define MIN_JIT_GROWTH (64 * KIB)

/* A record in its stored form. A child shares those of its parent. */
struct stored_record {
	u32 references;
	u32 size;
	u8 bytes[];
};

struct range {
	u64 start;
	u64 end;
	bool is_file;
	struct stored_record *record;
	u64 time;
};

struct thread {
	u32 tid;
	struct thread_info *info; /* only a main thread that others outlive stays after its exit */
	enum tracedec_activity activity;
	u64 activity_time;
};

struct process {
	u32 pid;
	u32 live_threads;
	u64 space_start;
	ARRAY(struct range) maps; /* oldest first */
};

struct jit_name {
	u32 pid;
	u64 number;
	u64 space_time;
	struct range range;
};

/* A record about no task, which holds until another of its type and key comes. */
struct global {
	u64 type;
	u64 key;
	struct stored_record *record;
};

struct function {
	u32 id;
	u64 expires;
	struct stored_record *record;
};

struct checkpoint {
	struct table globals;
	struct table functions;
	struct table threads;
	struct table processes;
	ARRAY(struct jit_name) jit; /* oldest first */
	u64 jit_numbers;
	size_t jit_size;
	size_t pruned_size; /* what that was after the last pruning */
	size_t stored_size;
	struct buffer scratch;
};

static struct stored_record *store_record(struct checkpoint *checkpoint,
					  const struct record *record)
{
	struct buffer *bytes = &checkpoint->scratch;
	struct stored_record *stored;

	buffer_clear(bytes);
	fields_encode(bytes, record);
	stored = bytes->failed ? NULL : malloc(sizeof(*stored) + bytes->size);
	if (!stored)
		return NULL;
	*stored = (struct stored_record){ .references = 1, .size = bytes->size };
	memcpy(stored->bytes, bytes->data, bytes->size);
	checkpoint->stored_size += stored->size;
	return stored;
}

static void put_record(struct checkpoint *checkpoint, struct stored_record *stored)
{
	if (!stored || --stored->references)
		return;
	checkpoint->stored_size -= stored->size;
	free(stored);
}

static int replace_record(struct checkpoint *checkpoint, struct stored_record **slot,
			  const struct record *record)
{
	put_record(checkpoint, *slot);
	*slot = store_record(checkpoint, record);
	return *slot ? 0 : -ENOMEM;
}

static struct record load_record(const struct stored_record *stored)
{
	struct cursor cur = cursor_over(stored->bytes, stored->size);
	struct record record = {};

	fields_decode(&cur, &record);
	return record;
}

struct checkpoint *checkpoint_new(void)
{
	struct checkpoint *checkpoint = calloc(1, sizeof(*checkpoint));

	if (!checkpoint)
		return NULL;
	checkpoint->globals = TABLE(struct global, key);
	checkpoint->functions = TABLE(struct function, id);
	checkpoint->threads = TABLE(struct thread, tid);
	checkpoint->processes = TABLE(struct process, pid);
	return checkpoint;
}

static void clear_maps(struct checkpoint *checkpoint, struct process *process)
{
	array_for_each(map, &process->maps)
		put_record(checkpoint, map->record);
	array_free(&process->maps);
}

static void remove_thread(struct checkpoint *checkpoint, struct thread *thread)
{
	checkpoint->stored_size -= thread_info_size(thread->info);
	free(thread->info);
	table_remove(&checkpoint->threads, thread);
}

void checkpoint_free(struct checkpoint *checkpoint)
{
	struct function *function;
	struct process *process;
	struct global *global;

	if (!checkpoint)
		return;
	while (checkpoint->threads.count)
		remove_thread(checkpoint, table_at(&checkpoint->threads, 0));
	table_for_each(process, &checkpoint->processes)
		clear_maps(checkpoint, process);
	table_for_each(global, &checkpoint->globals)
		put_record(checkpoint, global->record);
	table_for_each(function, &checkpoint->functions)
		put_record(checkpoint, function->record);
	array_for_each(name, &checkpoint->jit)
		put_record(checkpoint, name->range.record);
	array_free(&checkpoint->jit);
	table_free(&checkpoint->globals);
	table_free(&checkpoint->functions);
	table_free(&checkpoint->threads);
	table_free(&checkpoint->processes);
	buffer_free(&checkpoint->scratch);
	free(checkpoint);
}

static bool has_exited(const struct thread *thread)
{
	return thread->info->exited != FOREVER;
}

static void end_thread(struct checkpoint *checkpoint, u32 tid, u64 time)
{
	struct thread *thread = table_find(&checkpoint->threads, &tid);
	struct process *process =
		thread ? table_find(&checkpoint->processes, &thread->info->pid) : NULL;

	if (!process || has_exited(thread))
		return;
	if (tid == process->pid)
		thread->info->exited = min(time, FOREVER - 1);
	else
		remove_thread(checkpoint, thread);
	if (--process->live_threads)
		return;
	thread = table_find(&checkpoint->threads, &process->pid);
	if (thread && thread->info->pid == process->pid)
		remove_thread(checkpoint, thread);
	clear_maps(checkpoint, process);
	table_remove(&checkpoint->processes, process);
}

static const struct thread_info *info_of(const struct checkpoint *checkpoint, u32 tid)
{
	const struct thread *thread = table_find(&checkpoint->threads, &tid);

	return thread ? thread->info : NULL;
}

/* Applies a record to its thread, adding the thread and its process if need be. NULL without memory. */
static struct thread *update_thread(struct checkpoint *checkpoint, const struct record *record)
{
	const struct thread_info *old = info_of(checkpoint, record->tid);
	bool is_fork = record->type == RECORD_FORK;
	struct thread_info next =
		thread_info_after(record, record->time, old,
				  is_fork ? info_of(checkpoint, record->fork.parent_tid) : NULL,
				  is_fork ? info_of(checkpoint, record->fork.parent_pid) : NULL);
	bool is_same = old && old->pid == next.pid && old->exited == next.exited;
	struct thread_info *info = thread_info_copy(&next);
	struct process *process;
	struct thread *thread;

	if (!is_same)
		end_thread(checkpoint, record->tid, record->time);
	process = info ? table_add(&checkpoint->processes, &record->pid) : NULL;
	thread = process ? table_add(&checkpoint->threads, &record->tid) : NULL;
	if (!thread) {
		free(info);
		return NULL;
	}
	checkpoint->stored_size += thread_info_size(info);
	if (thread->info)
		checkpoint->stored_size -= thread_info_size(thread->info);
	free(thread->info);
	if (!is_same || record->type == RECORD_FORK)
		*thread = (struct thread){ .tid = record->tid };
	thread->info = info;
	process->live_threads += !is_same;
	return thread;
}

/* Empties the address space of a live thread's process, which has no other thread from now on. */
static struct process *start_space(struct checkpoint *checkpoint, const struct record *record)
{
	struct process *process = table_find(&checkpoint->processes, &record->pid);

	for (size_t i = checkpoint->threads.count; process->live_threads > 1 && i--;) {
		const struct thread *thread = table_at(&checkpoint->threads, i);

		if (thread->info->pid == record->pid && thread->tid != record->tid)
			end_thread(checkpoint, thread->tid, record->time);
	}
	clear_maps(checkpoint, process);
	process->space_start = record->time;
	return process;
}

static int apply_thread(struct checkpoint *checkpoint, const struct record *record)
{
	struct thread *thread = update_thread(checkpoint, record);

	if (!thread)
		return -ENOMEM;
	if (record->thread.change == THREAD_PRESENT && !thread->activity_time)
		thread->activity = record->thread.activity;
	if (record->thread.change == THREAD_EXEC)
		start_space(checkpoint, record);
	return 0;
}

static int apply_fork(struct checkpoint *checkpoint, const struct record *record)
{
	const struct process *parent;
	struct process *process;

	if (!update_thread(checkpoint, record))
		return -ENOMEM;
	if (!fork_creates_process(record))
		return 0;
	process = start_space(checkpoint, record);
	parent = table_find(&checkpoint->processes, &record->fork.parent_pid);
	if (!parent)
		return 0;
	array_for_each(map, &parent->maps) {
		if (!array_push(&process->maps, *map))
			return -ENOMEM;
		map->record->references++;
	}
	return 0;
}

/* The cgroup may be read after the thread's exit, and must not bring the thread back. */
static int apply_cgroup(struct checkpoint *checkpoint, const struct record *record)
{
	const struct thread_info *info = info_of(checkpoint, record->tid);

	if (!info || info->pid != record->pid)
		return 0;
	return update_thread(checkpoint, record) ? 0 : -ENOMEM;
}

/* Mappings that overlap in part all stay: written again in order, they have the same effect. */
static int apply_map(struct checkpoint *checkpoint, const struct record *record)
{
	struct range added = { record->map.start, record->map.start + record->map.size,
			       record->map.kind == MAP_KIND_CODE, NULL, record->time };
	struct process *process = table_add(&checkpoint->processes, &record->pid);
	bool full = process && process->maps.count >= MAX_MAPS;
	size_t count = 0;

	if (!process || !array_reserve(&process->maps, process->maps.count + 1))
		return -ENOMEM;
	array_for_each(map, &process->maps) {
		bool stale = full && (!map->is_file || count >= MAX_MAPS / 2);

		if (stale || (map->start >= added.start && map->end <= added.end))
			put_record(checkpoint, map->record);
		else
			process->maps.items[count++] = *map;
		full &= !stale;
	}
	added.record = store_record(checkpoint, record);
	process->maps.items[count] = added;
	process->maps.count = count + (added.record != NULL);
	return added.record ? 0 : -ENOMEM;
}

static bool is_unmapped(const struct range *range, const struct unmap_record *unmap)
{
	return range->start >= unmap->start && range->end - unmap->start <= unmap->size &&
	       range->time < unmap->before;
}

static void apply_unmap(struct checkpoint *checkpoint, const struct record *record)
{
	struct process *process = table_find(&checkpoint->processes, &record->pid);
	size_t count = 0;

	if (!process)
		return;
	array_for_each(map, &process->maps) {
		if (is_unmapped(map, &record->unmap))
			put_record(checkpoint, map->record);
		else
			process->maps.items[count++] = *map;
	}
	process->maps.count = count;
}

static int apply_jit(struct checkpoint *checkpoint, const struct record *record)
{
	struct jit_name name = { record->pid,
				 checkpoint->jit_numbers++,
				 record->jit.space_time,
				 { record->jit.start, record->jit.start + record->jit.size, false,
				   store_record(checkpoint, record), record->time } };

	if (!name.range.record || !array_push(&checkpoint->jit, name)) {
		put_record(checkpoint, name.range.record);
		return -ENOMEM;
	}
	checkpoint->jit_size += sizeof(name) + name.range.record->size;
	return 0;
}

/* The shards of a batch are not in time order among themselves. */
static void set_activity(struct checkpoint *checkpoint, u32 tid, u64 time,
			 enum tracedec_activity activity)
{
	struct thread *thread = table_find(&checkpoint->threads, &tid);

	if (thread && time >= thread->activity_time) {
		thread->activity = activity;
		thread->activity_time = time;
	}
}

static void apply_switch(struct checkpoint *checkpoint, const struct record *record)
{
	enum tracecap_task_state state = record->sched.state;

	set_activity(checkpoint, record->tid, record->time,
		     state == TRACECAP_STATE_SLEEPING	     ? TRACEDEC_SLEEPING :
		     state == TRACECAP_STATE_UNINTERRUPTIBLE ? TRACEDEC_UNINTERRUPTIBLE :
							       TRACEDEC_SAMPLE);
	set_activity(checkpoint, record->sched.next_tid, record->time, TRACEDEC_SAMPLE);
}

static int apply_global(struct checkpoint *checkpoint, const struct record *record, u64 key)
{
	struct global *global = table_add(&checkpoint->globals, (u64[]){ record->type, key });

	return global ? replace_record(checkpoint, &global->record, record) : -ENOMEM;
}

static int apply_function(struct checkpoint *checkpoint, const struct record *record)
{
	struct function *function = table_add(&checkpoint->functions, &record->function.id);

	if (!function)
		return -ENOMEM;
	function->expires = add_capped(record->time, FUNCTION_LIFETIME_NS);
	return replace_record(checkpoint, &function->record, record);
}

int checkpoint_apply(struct checkpoint *checkpoint, const struct record *record)
{
	switch (record->type) {
	case RECORD_SWITCH:
		apply_switch(checkpoint, record);
		return 0;
	case RECORD_WAKE:
		set_activity(checkpoint, record->wake.tid, record->time, TRACEDEC_SAMPLE);
		return 0;
	case RECORD_HOST:
		return apply_global(checkpoint, record, 0);
	case RECORD_COUNTER:
		return apply_global(checkpoint, record, record->counter.id);
	case RECORD_KERNEL_SYMBOL:
		return apply_global(checkpoint, record, record->symbol.start);
	case RECORD_NOTE:
		return apply_global(checkpoint, record,
				    hash_bytes(record->note.code, strlen(record->note.code)));
	case RECORD_THREAD:
		return apply_thread(checkpoint, record);
	case RECORD_FORK:
		return apply_fork(checkpoint, record);
	case RECORD_EXIT:
		end_thread(checkpoint, record->tid, record->time);
		return 0;
	case RECORD_MAP:
		return apply_map(checkpoint, record);
	case RECORD_UNMAP:
		apply_unmap(checkpoint, record);
		return 0;
	case RECORD_CGROUP:
		return apply_cgroup(checkpoint, record);
	case RECORD_JIT:
		return apply_jit(checkpoint, record);
	case RECORD_FUNCTION:
		return apply_function(checkpoint, record);
	default:
		return 0;
	}
}

static int by_address(const void *left, const void *right)
{
	const struct jit_name *a = left, *b = right;

	return compare(a->pid, b->pid)			       ?:
		       compare(a->range.start, b->range.start) ?:
								 compare(b->number, a->number);
}

static int by_age(const void *left, const void *right)
{
	return compare(((const struct jit_name *)left)->number,
		       ((const struct jit_name *)right)->number);
}

static void drop_name(struct checkpoint *checkpoint, const struct jit_name *name)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): no two names share a record */
	checkpoint->jit_size -= sizeof(*name) + name->range.record->size;
	put_record(checkpoint, name->range.record);
}

/* Code is dead when its address space is, or when newer code lies over its entry. */
static void drop_dead_names(struct checkpoint *checkpoint)
{
	struct jit_name *names = checkpoint->jit.items;
	size_t count = 0;

	array_sort(&checkpoint->jit, by_address);
	array_for_each(name, &checkpoint->jit) {
		const struct process *process = table_find(&checkpoint->processes, &name->pid);
		const struct jit_name *below = count ? &names[count - 1] : NULL;

		if (!process || name->space_time < process->space_start ||
		    (below && below->pid == name->pid && below->number > name->number &&
		     below->range.end > name->range.start))
			drop_name(checkpoint, name);
		else
			names[count++] = *name;
	}
	checkpoint->jit.count = count;
	array_sort(&checkpoint->jit, by_age);
}

static void expire_functions(struct checkpoint *checkpoint, u64 time)
{
	for (size_t i = checkpoint->functions.count; i--;) {
		struct function *function = table_at(&checkpoint->functions, i);

		if (function->expires >= time)
			continue;
		put_record(checkpoint, function->record);
		table_remove(&checkpoint->functions, function);
	}
}

void checkpoint_prune(struct checkpoint *checkpoint, u64 time)
{
	struct jit_name *names = checkpoint->jit.items;
	size_t gone = 0;

	expire_functions(checkpoint, time);
	if (checkpoint->jit_size <
	    checkpoint->pruned_size + checkpoint->pruned_size / 4 + MIN_JIT_GROWTH)
		return;
	drop_dead_names(checkpoint);
	while (checkpoint->jit_size > MAX_JIT_SIZE)
		drop_name(checkpoint, &names[gone++]);
	checkpoint->jit.count -= gone;
	memmove(names, names + gone, checkpoint->jit.count * sizeof(*names));
	checkpoint->pruned_size = checkpoint->jit_size;
}

/* The first error ends the writing, and stays. */
struct checkpoint_output {
	struct writer *writer;
	u64 time;
	u32 host_flags;
	int ret;
	struct tracedec_error *err;
};

static void write_record(struct checkpoint_output *out, struct record record, u32 pid, u32 tid)
{
	/* The clock may have been set since the start, or the machine suspended. */
	if (record.type == RECORD_HOST && record.host.realtime)
		record.host.realtime = clock_realtime_at(out->time);
	if (record.type == RECORD_HOST)
		record.host.flags |= out->host_flags;

	/* An address space starts with its first mapping, and JIT names refer to it by older times. */
	if (record.type != RECORD_JIT)
		record.time = record.type == RECORD_MAP ? 0 : out->time;
	record.pid = pid;
	record.tid = tid;
	if (!out->ret)
		out->ret = writer_put(out->writer, &record, out->err);
}

static void write_thread(struct checkpoint_output *out, const struct thread *thread)
{
	struct record present = { .type = RECORD_THREAD, .cpu = ID_UNKNOWN };
	struct record cgroup = { .type = RECORD_CGROUP,
				 .cpu = ID_UNKNOWN,
				 .cgroup.path = thread->info->cgroup };

	present.thread.change = THREAD_PRESENT;
	present.thread.activity = has_exited(thread) ? TRACEDEC_SAMPLE : thread->activity;
	present.thread.comm = thread->info->comm ?: "";
	present.thread.command = thread->info->command;
	write_record(out, present, thread->info->pid, thread->tid);
	if (cgroup.cgroup.path)
		write_record(out, cgroup, thread->info->pid, thread->tid);
}

int checkpoint_write(struct checkpoint *checkpoint, u64 time, u32 host_flags, struct writer *writer,
		     struct tracedec_error *err)
{
	struct checkpoint_output out = {
		.writer = writer, .time = time, .host_flags = host_flags, .err = err
	};
	struct function *function;
	struct process *process;
	struct thread *thread;
	struct global *global;

	table_for_each(global, &checkpoint->globals) {
		if (global->record)
			write_record(&out, load_record(global->record), ID_UNKNOWN, ID_UNKNOWN);
	}
	table_for_each(process, &checkpoint->processes) {
		array_for_each(map, &process->maps)
			write_record(&out, load_record(map->record), process->pid, process->pid);
	}
	for (int leaders = 1; leaders >= 0; leaders--) {
		table_for_each(thread, &checkpoint->threads) {
			if ((thread->info->pid == thread->tid) == leaders)
				write_thread(&out, thread);
		}
	}
	table_for_each(thread, &checkpoint->threads) {
		if (has_exited(thread))
			write_record(&out,
				     (struct record){ .type = RECORD_EXIT, .cpu = ID_UNKNOWN },
				     thread->info->pid, thread->tid);
	}
	array_for_each(name, &checkpoint->jit) {
		process = table_find(&checkpoint->processes, &name->pid);
		if (process && name->space_time >= process->space_start)
			write_record(&out, load_record(name->range.record), name->pid, name->pid);
	}
	table_for_each(function, &checkpoint->functions) {
		if (function->record) {
			struct record record = load_record(function->record);

			write_record(&out, record, record.pid, record.tid);
		}
	}
	return out.ret;
}

size_t checkpoint_size(const struct checkpoint *checkpoint)
{
	size_t size = checkpoint->stored_size + checkpoint->jit.capacity * sizeof(struct jit_name) +
		      checkpoint->globals.capacity * sizeof(struct global) +
		      checkpoint->functions.capacity * sizeof(struct function) +
		      checkpoint->threads.capacity * sizeof(struct thread) +
		      checkpoint->processes.capacity * sizeof(struct process);
	const struct process *process;

	table_for_each(process, &checkpoint->processes)
		size += process->maps.capacity * sizeof(struct range);
	return size;
}
