// SPDX-License-Identifier: GPL-2.0-only
#include "base/array.h"
#include "base/hash.h"
#include "base/table.h"
#include "trace/live/checkpoint.h"
#include "trace/tdc/fields.h"

/* No record tells of munmap(), or of JIT code that is freed. Past these, the oldest go. */
#define MAX_MAPS 16384
#define MAX_JIT_SIZE (16 * MIB)

#define MIN_JIT_GROWTH (64 * KIB)

/* A record in its stored form. A child shares those of its parent. */
struct kept {
	u32 references;
	u32 size;
	u8 bytes[];
};

struct range {
	u64 start;
	u64 end;
	bool is_file;
	struct kept *record;
};

struct thread {
	u32 tid;
	u32 pid;
	bool exited; /* a leader that others outlive, and whose name the process keeps */
	enum tracedec_activity activity;
	u64 activity_time;
	struct kept *name;
	struct kept *cgroup;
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

/* A record that holds until another of its type and key comes. */
struct fact {
	u64 type;
	u64 key;
	struct kept *record;
};

struct checkpoint {
	struct table facts;
	struct table threads;
	struct table processes;
	ARRAY(struct jit_name) jit; /* oldest first */
	u64 jit_numbers;
	size_t jit_size;
	size_t tidy_size; /* what that was after the last tidying */
	size_t kept_size;
	struct buffer scratch;
};

static struct kept *keep(struct checkpoint *checkpoint, const struct record *record)
{
	struct buffer *bytes = &checkpoint->scratch;
	struct kept *kept;

	buffer_clear(bytes);
	fields_encode(bytes, record);
	kept = bytes->failed ? NULL : malloc(sizeof(*kept) + bytes->size);
	if (!kept)
		return NULL;
	*kept = (struct kept){ .references = 1, .size = bytes->size };
	memcpy(kept->bytes, bytes->data, bytes->size);
	checkpoint->kept_size += kept->size;
	return kept;
}

static struct kept *share(struct kept *kept)
{
	if (kept)
		kept->references++;
	return kept;
}

static void drop(struct checkpoint *checkpoint, struct kept *kept)
{
	if (!kept || --kept->references)
		return;
	checkpoint->kept_size -= kept->size;
	free(kept);
}

static int replace(struct checkpoint *checkpoint, struct kept **slot, const struct record *record)
{
	drop(checkpoint, *slot);
	*slot = keep(checkpoint, record);
	return *slot ? 0 : -ENOMEM;
}

static struct record recall(const struct kept *kept)
{
	struct cursor cur = cursor_over(kept->bytes, kept->size);
	struct record record = {};

	fields_decode(&cur, &record);
	return record;
}

struct checkpoint *checkpoint_new(void)
{
	struct checkpoint *checkpoint = calloc(1, sizeof(*checkpoint));

	if (!checkpoint)
		return NULL;
	checkpoint->facts = TABLE(struct fact, key);
	checkpoint->threads = TABLE(struct thread, tid);
	checkpoint->processes = TABLE(struct process, pid);
	return checkpoint;
}

static void clear_maps(struct checkpoint *checkpoint, struct process *process)
{
	array_for_each(map, &process->maps)
		drop(checkpoint, map->record);
	array_free(&process->maps);
}

static void remove_thread(struct checkpoint *checkpoint, struct thread *thread)
{
	drop(checkpoint, thread->name);
	drop(checkpoint, thread->cgroup);
	table_remove(&checkpoint->threads, thread);
}

void checkpoint_free(struct checkpoint *checkpoint)
{
	struct process *process;
	struct fact *fact;

	if (!checkpoint)
		return;
	while (checkpoint->threads.count)
		remove_thread(checkpoint, table_at(&checkpoint->threads, 0));
	table_for_each(process, &checkpoint->processes)
		clear_maps(checkpoint, process);
	table_for_each(fact, &checkpoint->facts)
		drop(checkpoint, fact->record);
	array_for_each(name, &checkpoint->jit)
		drop(checkpoint, name->range.record);
	array_free(&checkpoint->jit);
	table_free(&checkpoint->facts);
	table_free(&checkpoint->threads);
	table_free(&checkpoint->processes);
	buffer_free(&checkpoint->scratch);
	free(checkpoint);
}

static void end_thread(struct checkpoint *checkpoint, u32 tid)
{
	struct thread *thread = table_find(&checkpoint->threads, &tid);
	struct process *process = thread ? table_find(&checkpoint->processes, &thread->pid) : NULL;

	if (!process || thread->exited)
		return;
	if (tid == process->pid)
		thread->exited = true;
	else
		remove_thread(checkpoint, thread);
	if (--process->live_threads)
		return;
	thread = table_find(&checkpoint->threads, &process->pid);
	if (thread && thread->pid == process->pid)
		remove_thread(checkpoint, thread);
	clear_maps(checkpoint, process);
	table_remove(&checkpoint->processes, process);
}

/* Finds a live thread, or adds it and its process. NULL if memory ran out. */
static struct thread *live_thread(struct checkpoint *checkpoint, u32 pid, u32 tid)
{
	struct thread *thread = table_find(&checkpoint->threads, &tid);
	struct process *process;

	if (thread && thread->pid == pid && !thread->exited)
		return thread;
	end_thread(checkpoint, tid);
	process = table_add(&checkpoint->processes, &pid);
	thread = process ? table_add(&checkpoint->threads, &tid) : NULL;
	if (!thread)
		return NULL;
	thread->pid = pid;
	thread->exited = false;
	process->live_threads++;
	return thread;
}

/* Empties the address space of a live thread's process, which has no other thread from now on. */
static struct process *start_space(struct checkpoint *checkpoint, const struct record *record)
{
	struct process *process = table_find(&checkpoint->processes, &record->pid);

	for (size_t i = checkpoint->threads.count; process->live_threads > 1 && i--;) {
		const struct thread *thread = table_at(&checkpoint->threads, i);

		if (thread->pid == record->pid && thread->tid != record->tid)
			end_thread(checkpoint, thread->tid);
	}
	clear_maps(checkpoint, process);
	process->space_start = record->time;
	return process;
}

static int apply_thread(struct checkpoint *checkpoint, const struct record *record)
{
	struct thread *thread = table_find(&checkpoint->threads, &record->tid);

	if (!thread || thread->pid != record->pid || record->thread.change == THREAD_EXEC)
		thread = live_thread(checkpoint, record->pid, record->tid);
	if (!thread || replace(checkpoint, &thread->name, record))
		return -ENOMEM;
	if (record->thread.change == THREAD_PRESENT && !thread->activity_time)
		thread->activity = record->thread.activity;
	if (record->thread.change == THREAD_EXEC)
		start_space(checkpoint, record);
	return 0;
}

static int apply_fork(struct checkpoint *checkpoint, const struct record *record)
{
	const struct process *parent_process;
	struct thread *thread, *parent;
	struct process *process;

	thread = live_thread(checkpoint, record->pid, record->tid);
	if (!thread)
		return -ENOMEM;
	parent = table_find(&checkpoint->threads, &record->fork.parent_tid);
	if (parent && parent != thread) {
		drop(checkpoint, thread->name);
		drop(checkpoint, thread->cgroup);
		thread->name = share(parent->name);
		thread->cgroup = share(parent->cgroup);
	}
	if (record->pid != record->tid || record->pid == record->fork.parent_pid)
		return 0;
	process = start_space(checkpoint, record);
	parent_process = table_find(&checkpoint->processes, &record->fork.parent_pid);
	if (!parent_process)
		return 0;
	array_for_each(map, &parent_process->maps) {
		if (!array_push(&process->maps, *map))
			return -ENOMEM;
		share(map->record);
	}
	return 0;
}

/* Mappings that overlap in part are all kept: said again in order, they have the same effect. */
static int apply_map(struct checkpoint *checkpoint, const struct record *record)
{
	struct range added = { record->map.start, record->map.start + record->map.size,
			       record->map.kind == MAP_KIND_CODE, NULL };
	struct process *process = table_add(&checkpoint->processes, &record->pid);
	bool full = process && process->maps.count >= MAX_MAPS;
	size_t count = 0;

	if (!process || !array_reserve(&process->maps, process->maps.count + 1))
		return -ENOMEM;
	array_for_each(map, &process->maps) {
		bool stale = full && (!map->is_file || count >= MAX_MAPS / 2);

		if (stale || (map->start >= added.start && map->end <= added.end))
			drop(checkpoint, map->record);
		else
			process->maps.items[count++] = *map;
		full &= !stale;
	}
	added.record = keep(checkpoint, record);
	process->maps.items[count] = added;
	process->maps.count = count + (added.record != NULL);
	return added.record ? 0 : -ENOMEM;
}

static int apply_jit(struct checkpoint *checkpoint, const struct record *record)
{
	struct jit_name name = { record->pid,
				 checkpoint->jit_numbers++,
				 record->jit.space_time,
				 { record->jit.start, record->jit.start + record->jit.size, false,
				   keep(checkpoint, record) } };

	if (!name.range.record || !array_push(&checkpoint->jit, name)) {
		drop(checkpoint, name.range.record);
		return -ENOMEM;
	}
	checkpoint->jit_size += sizeof(name) + name.range.record->size;
	return 0;
}

/* Lanes are not in time order among themselves. */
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

static int apply_fact(struct checkpoint *checkpoint, const struct record *record, u64 key)
{
	struct fact *fact = table_add(&checkpoint->facts, (u64[]){ record->type, key });

	return fact ? replace(checkpoint, &fact->record, record) : -ENOMEM;
}

int checkpoint_apply(struct checkpoint *checkpoint, const struct record *record)
{
	struct thread *thread;

	switch (record->type) {
	case RECORD_SWITCH:
		apply_switch(checkpoint, record);
		return 0;
	case RECORD_WAKE:
		set_activity(checkpoint, record->wake.tid, record->time, TRACEDEC_SAMPLE);
		return 0;
	case RECORD_HOST:
		return apply_fact(checkpoint, record, 0);
	case RECORD_COUNTER:
		return apply_fact(checkpoint, record, record->counter.id);
	case RECORD_KERNEL_SYMBOL:
		return apply_fact(checkpoint, record, record->symbol.start);
	case RECORD_NOTE:
		return apply_fact(checkpoint, record,
				  hash_bytes(record->note.code, strlen(record->note.code)));
	case RECORD_THREAD:
		return apply_thread(checkpoint, record);
	case RECORD_FORK:
		return apply_fork(checkpoint, record);
	case RECORD_EXIT:
		end_thread(checkpoint, record->tid);
		return 0;
	case RECORD_MAP:
		return apply_map(checkpoint, record);
	case RECORD_CGROUP:
		thread = table_find(&checkpoint->threads, &record->tid);
		return thread ? replace(checkpoint, &thread->cgroup, record) : 0;
	case RECORD_JIT:
		return apply_jit(checkpoint, record);
	default:
		return 0;
	}
}

static int by_place(const void *left, const void *right)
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
	drop(checkpoint, name->range.record);
}

/* Code is dead when its address space is, or when newer code lies over its entry. */
static void drop_dead_names(struct checkpoint *checkpoint)
{
	struct jit_name *names = checkpoint->jit.items;
	size_t count = 0;

	array_sort(&checkpoint->jit, by_place);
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

void checkpoint_tidy(struct checkpoint *checkpoint)
{
	struct jit_name *names = checkpoint->jit.items;
	size_t gone = 0;

	if (checkpoint->jit_size <
	    checkpoint->tidy_size + checkpoint->tidy_size / 4 + MIN_JIT_GROWTH)
		return;
	drop_dead_names(checkpoint);
	while (checkpoint->jit_size > MAX_JIT_SIZE)
		drop_name(checkpoint, &names[gone++]);
	checkpoint->jit.count -= gone;
	memmove(names, names + gone, checkpoint->jit.count * sizeof(*names));
	checkpoint->tidy_size = checkpoint->jit_size;
}

/* The first error ends the restating, and stays. */
struct restating {
	struct writer *writer;
	u64 time;
	int ret;
	struct tracedec_error *err;
};

static void say(struct restating *out, struct record record, u32 pid, u32 tid)
{
	if (record.type == RECORD_HOST && record.host.realtime)
		record.host.realtime += out->time - record.time;

	/* An address space starts with its first mapping, and JIT names refer to it by older times. */
	if (record.type != RECORD_JIT)
		record.time = record.type == RECORD_MAP ? 0 : out->time;
	record.pid = pid;
	record.tid = tid;
	if (!out->ret)
		out->ret = writer_put(out->writer, &record, out->err);
}

static void say_thread(struct restating *out, const struct thread *thread)
{
	struct record present = { .type = RECORD_THREAD, .cpu = ID_UNKNOWN };

	present.thread.change = THREAD_PRESENT;
	present.thread.activity = thread->exited ? TRACEDEC_SAMPLE : thread->activity;
	present.thread.comm = thread->name ? recall(thread->name).thread.comm : "";
	say(out, present, thread->pid, thread->tid);
	if (thread->cgroup)
		say(out, recall(thread->cgroup), thread->pid, thread->tid);
}

int checkpoint_write(struct checkpoint *checkpoint, u64 time, struct writer *writer,
		     struct tracedec_error *err)
{
	struct restating out = { .writer = writer, .time = time, .err = err };
	struct process *process;
	struct thread *thread;
	struct fact *fact;

	table_for_each(fact, &checkpoint->facts) {
		if (fact->record)
			say(&out, recall(fact->record), ID_UNKNOWN, ID_UNKNOWN);
	}
	table_for_each(process, &checkpoint->processes) {
		array_for_each(map, &process->maps)
			say(&out, recall(map->record), process->pid, process->pid);
	}
	for (int leaders = 1; leaders >= 0; leaders--) {
		table_for_each(thread, &checkpoint->threads) {
			if ((thread->pid == thread->tid) == leaders)
				say_thread(&out, thread);
		}
	}
	table_for_each(thread, &checkpoint->threads) {
		if (thread->exited)
			say(&out, (struct record){ .type = RECORD_EXIT, .cpu = ID_UNKNOWN },
			    thread->pid, thread->tid);
	}
	array_for_each(name, &checkpoint->jit) {
		process = table_find(&checkpoint->processes, &name->pid);
		if (process && name->space_time >= process->space_start)
			say(&out, recall(name->range.record), name->pid, name->pid);
	}
	return out.ret;
}

size_t checkpoint_size(const struct checkpoint *checkpoint)
{
	size_t size = checkpoint->kept_size + checkpoint->jit.capacity * sizeof(struct jit_name) +
		      checkpoint->facts.capacity * sizeof(struct fact) +
		      checkpoint->threads.capacity * sizeof(struct thread) +
		      checkpoint->processes.capacity * sizeof(struct process);
	const struct process *process;

	table_for_each(process, &checkpoint->processes)
		size += process->maps.capacity * sizeof(struct range);
	return size;
}
