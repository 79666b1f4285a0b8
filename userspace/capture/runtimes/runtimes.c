// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "capture/runtimes/runtime_binary.h"
#include "capture/runtimes/runtimes.h"
#include "trace/thread_info.h"
#include "trace/whole.h"

/* A process keeps the drains frequent for this long after its last event. */
#define ACTIVE_NS NSEC_PER_SEC

/* A command may be a runtime, so the drains are frequent until it has had time to map one. */
#define START_NS (100 * NSEC_PER_MSEC)
#define START_INTERVAL_NS (5 * NSEC_PER_MSEC)

#define DRAINS_PER_PERIOD 2 /* at most */

/* An exit record may be lost, so each process is looked for this often. */
#define LIVENESS_INTERVAL_NS NSEC_PER_SEC

/* What one process may add to the events of one drain. Real ones add about as much as the ring holds. */
#define MAX_BYTES_PER_DRAIN (64 * MIB)

#define RANGES_PER_CALL 256

/**
 * struct managed_process - a process that has mapped a runtime
 * @process: what the reader sees of it
 * @runtimes: the owner
 * @binary: the runtime's file
 * @bias: what is added to the addresses in @binary
 * @tid: the thread of the latest event
 * @last_active: the time of that event, or when the process mapped the runtime
 * @added_bytes: what the current drain's events have gained
 * @leader_exited: the main thread has exited, and its id no longer leads to the memory
 * @gone: the process has ended. It stays for one more drain, which may hold its last events.
 * @warned: it has had its one warning
 */
struct managed_process {
	struct runtime_process process;
	struct runtimes *runtimes;
	struct runtime_binary *binary;
	u64 bias;
	u32 tid;
	u64 last_active;
	size_t added_bytes;
	bool leader_exited;
	bool gone;
	bool warned;
};

struct process_entry {
	u32 pid;
	struct managed_process *managed;
};

struct runtimes {
	const struct capture *capture;
	struct runtime_binaries binaries;
	struct table processes;
	struct table walks; /* those that the kernel side has; an id is the index plus one */
	struct managed_stack stack; /* its sink and its error serve the warnings too */
	u64 started;
	u64 now; /* when the current drain began */
	u64 last_record; /* the time of the latest record, which keeps the warnings in order */
	u64 liveness_checked;
};

static struct managed_process *managed_of(struct runtime_process *process)
{
	return container_of(process, struct managed_process, process);
}

static const struct runtime_reader *reader_of(const struct managed_process *managed)
{
	return runtime_binary_reader(managed->binary);
}

static void warn(struct runtime_process *process, const char *code, const char *reason)
{
	struct managed_process *managed = managed_of(process);
	struct managed_stack *stack = &managed->runtimes->stack;
	struct record record = record_of_trace(RECORD_NOTE, managed->runtimes->last_record);
	char message[1024];

	if (managed->warned)
		return;
	managed->warned = true;
	/* Without the pid, a thousand processes of one program give one warning. */
	snprintf(message, sizeof(message),
		 "%s in %.400s: %s; its stacks lack the language's frames",
		 reader_of(managed)->name, process->path, reason);
	record.note = (struct note_record){ code, message };
	stack->error = stack->error ?: stack->sink->put(stack->sink, &record, stack->err);
}

static size_t read_some(struct managed_process *managed, const struct remote_range *ranges,
			size_t count)
{
	struct iovec local[RANGES_PER_CALL], remote[RANGES_PER_CALL];
	u32 tid = managed->leader_exited ? managed->tid : managed->process.pid;
	size_t done;
	ssize_t got;

	if (!count)
		return 0;
	for (size_t i = 0; i < count; i++) {
		local[i] = (struct iovec){ ranges[i].to, ranges[i].size };
		remote[i] = (struct iovec){ (void *)(uintptr_t)ranges[i].address, ranges[i].size };
	}
	got = process_vm_readv((pid_t)tid, local, count, remote, count, 0);
	if (got < 0 && (errno == EPERM || errno == ENOSYS)) {
		runtime_warn(&managed->process, "runtime-unreadable",
			     "its memory cannot be read (%m), which takes %s",
			     errno == EPERM ? "the right to ptrace it" :
					      "a kernel with CONFIG_CROSS_MEMORY_ATTACH");
		managed->process.read_budget = 0;
	}
	for (done = 0; done < count && got >= (ssize_t)ranges[done].size; done++)
		got -= (ssize_t)ranges[done].size;
	return done;
}

static size_t read_ranges(struct runtime_process *process, const struct remote_range *ranges,
			  size_t count)
{
	size_t done = 0, got = RANGES_PER_CALL;

	while (got == RANGES_PER_CALL && done < count) {
		got = read_some(managed_of(process), ranges + done,
				min(count - done, (size_t)RANGES_PER_CALL));
		done += got;
	}
	return done;
}

static u64 find_symbol(struct runtime_process *process, const char *name)
{
	const struct managed_process *managed = managed_of(process);
	u64 address = runtime_binary_symbol(managed->binary, name);

	return address ? address + managed->bias : 0;
}

static int set_list(struct runtime_process *process, const struct tracecap_list_walk *walk)
{
	struct runtimes *runtimes = managed_of(process)->runtimes;
	struct backend *backend = runtimes->capture->backend;
	const void *entry = table_find(&runtimes->walks, walk);
	int id, ret;

	if (!backend->ops->set_list) {
		runtime_warn(process, RUNTIME_UNSUPPORTED,
			     "its frames are on the heap, where only the bpf and kmod back ends "
			     "can copy them");
		return 0;
	}
	if (!entry && runtimes->walks.count < TRACECAP_MAX_LIST_WALKS)
		entry = table_add(&runtimes->walks, walk);
	id = entry ? (int)table_index(&runtimes->walks, entry) + 1 : 0;
	ret = id ? capture_set_list(runtimes->capture, process->pid, id, walk) : -ENOSPC;
	/* A process that has ended may still have events, with its parent's list. */
	if (!ret || ret == -ESRCH)
		return id;
	runtime_warn(process, RUNTIME_UNSUPPORTED, "the %s back end cannot copy its frames (%s)",
		     backend->ops->name,
		     ret == -ENOTTY ? "tracecap.ko is too old" :
		     ret == -EPERM  ? "that takes CAP_SYS_PTRACE" :
				      strerror(-ret));
	return 0;
}

/* A list outlasts an exec, and the next program has nothing at its head. */
static void clear_list(struct runtimes *runtimes, u32 pid)
{
	if (runtimes->walks.count)
		capture_set_list(runtimes->capture, pid, 0, NULL);
}

static const struct runtime_host host = {
	.read = read_ranges,
	.symbol = find_symbol,
	.warn = warn,
	.set_list = set_list,
};

struct runtimes *runtimes_new(const struct capture *capture, struct record_sink *sink)
{
	struct runtimes *runtimes = calloc(1, sizeof(*runtimes));

	if (!runtimes)
		return NULL;
	runtimes->capture = capture;
	runtimes->stack.sink = sink;
	runtimes->processes = TABLE(struct process_entry, pid);
	runtimes->walks = TABLE_OF_KEYS(struct tracecap_list_walk);
	runtime_binaries_init(&runtimes->binaries);
	return runtimes;
}

static struct managed_process *find_process(const struct runtimes *runtimes, u32 pid)
{
	const struct process_entry *entry = table_find(&runtimes->processes, &pid);

	return entry ? entry->managed : NULL;
}

static void detach(struct runtimes *runtimes, u32 pid)
{
	struct process_entry *entry = table_find(&runtimes->processes, &pid);
	struct managed_process *managed = entry ? entry->managed : NULL;

	if (!managed)
		return;
	table_remove(&runtimes->processes, entry);
	reader_of(managed)->detach(&managed->process);
	runtime_binary_put(managed->binary);
	free(managed);
}

void runtimes_free(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	while (runtimes->processes.count)
		detach(runtimes, ((struct process_entry *)table_at(&runtimes->processes, 0))->pid);
	table_free(&runtimes->processes);
	table_free(&runtimes->walks);
	runtime_binaries_free(&runtimes->binaries);
	array_free(&runtimes->stack.frames);
	array_free(&runtimes->stack.steps);
	free(runtimes);
}

/* Turns the result of a call into a reader into an error with a message. */
static int result_of(const struct runtimes *runtimes, int ret, struct tracedec_error *err)
{
	return runtimes->stack.error ?: ret ? fail_memory(err) : 0;
}

static int attach(struct runtimes *runtimes, u32 pid, struct runtime_binary *binary, u64 bias,
		  const struct runtime_process *parent)
{
	struct managed_process *managed = malloc(sizeof(*managed));
	struct process_entry *entry = managed ? table_add(&runtimes->processes, &pid) : NULL;

	if (!entry) {
		free(managed);
		return -ENOMEM;
	}
	*managed = (struct managed_process){
		.process = { .host = &host,
			     .arch = arch_of_host(),
			     .pid = pid,
			     .path = runtime_binary_path(binary),
			     .parent = parent,
			     .now = runtimes->now,
			     .drain_interval_ns = runtime_binary_reader(binary)->drain_interval_ns,
			     .read_budget = MAX_READ_BUDGET },
		.runtimes = runtimes,
		.binary = runtime_binary_get(binary),
		.bias = bias,
		.tid = pid,
		.last_active = runtimes->now,
	};
	entry->managed = managed;
	return reader_of(managed)->attach(&managed->process);
}

static int take_map(struct runtimes *runtimes, const struct record *record)
{
	struct managed_process *old = find_process(runtimes, record->pid);
	struct runtime_binary *binary;
	u64 bias;
	int ret = runtime_binaries_find(&runtimes->binaries, record, &binary);

	if (ret <= 0 || !runtime_binary_bias(binary, &record->map, &bias))
		return min(ret, 0);
	if (old && reader_of(old) != runtime_binary_reader(binary)) {
		runtime_warn(&old->process, RUNTIME_UNSUPPORTED,
			     "it has loaded %s too, and a second runtime in a process is not read",
			     runtime_binary_reader(binary)->name);
		return 0;
	}
	if (old && old->bias == bias)
		return 0;
	detach(runtimes, record->pid);
	return attach(runtimes, record->pid, binary, bias, NULL);
}

static int take_fork(struct runtimes *runtimes, const struct record *record)
{
	const struct managed_process *parent = find_process(runtimes, record->fork.parent_pid);

	detach(runtimes, record->pid);
	return parent ? attach(runtimes, record->pid, parent->binary, parent->bias,
			       &parent->process) :
			0;
}

int runtimes_side_band(struct runtimes *runtimes, const struct record *record,
		       struct tracedec_error *err)
{
	struct managed_process *managed;
	int ret = 0;

	if (!runtimes->capture->config.runtimes || record_is_asset(record->type) ||
	    record->type == RECORD_NOTE)
		return 0;
	runtimes->stack.err = err;
	runtimes->last_record = max(runtimes->last_record, record->time);
	if (record->type == RECORD_MAP && record->map.kind == MAP_KIND_CODE) {
		ret = take_map(runtimes, record);
	} else if (record->type == RECORD_FORK && fork_creates_process(record)) {
		ret = take_fork(runtimes, record);
	} else if (record->type == RECORD_THREAD && record->thread.change == THREAD_EXEC) {
		detach(runtimes, record->pid);
		clear_list(runtimes, record->pid);
	} else if (record->type == RECORD_EXIT && record->tid == record->pid) {
		managed = find_process(runtimes, record->pid);
		if (managed)
			managed->leader_exited = true;
	}
	return result_of(runtimes, ret, err);
}

static bool is_stack_memory(const struct segment *segment)
{
	return segment->kind == SEGMENT_USER_STACK || segment->kind == SEGMENT_KERNEL_STACK;
}

static bool has_only_stack_memory(const struct raw_stack *stack)
{
	for (u32 i = 0; i < stack->nr_segments; i++) {
		if (!is_stack_memory(&stack->segments[i]))
			return false;
	}
	return true;
}

/*
 * Like a stack, each such segment ends at a fixed address, with its outermost entry. So the encoder
 * stores only the entries that differ from those of the thread's last event.
 */
static bool add_segment(struct raw_stack *stack, struct segment *segments, enum segment_kind kind,
			const void *entries, size_t size, struct arena *arena)
{
	u64 end = BIT(62) + kind * BIT(32);

	if (!size || stack->nr_segments == TRACECAP_MAX_SEGMENTS)
		return true;
	segments[stack->nr_segments] =
		(struct segment){ end - size, arena_copy(arena, entries, size), size, kind };
	return segments[stack->nr_segments++].data;
}

/* Only stack memory is kept of what the kernel side copied: a trace holds no heap contents. */
static const struct raw_stack *
rebuild_stack(const struct raw_stack *old, const struct managed_stack *managed, struct arena *arena)
{
	struct segment *segments = arena_alloc(arena, (old->nr_segments + 2) * sizeof(*segments));
	struct raw_stack *stack = arena_alloc(arena, sizeof(*stack));

	if (!stack || !segments)
		return NULL;
	*stack = *old;
	stack->segments = segments;
	stack->nr_segments = 0;
	for (u32 i = 0; i < old->nr_segments; i++) {
		if (is_stack_memory(&old->segments[i]))
			segments[stack->nr_segments++] = old->segments[i];
	}
	if (!add_segment(stack, segments, SEGMENT_MANAGED_STEPS, managed->steps.items,
			 managed->steps.count * sizeof(struct managed_step), arena) ||
	    !add_segment(stack, segments, SEGMENT_MANAGED_FRAMES, managed->frames.items,
			 managed->frames.count * sizeof(struct managed_frame), arena))
		return NULL;
	return stack;
}

static int read_stack(struct managed_process *managed, const struct record *event,
		      struct managed_stack *stack)
{
	int ret;

	if (managed->added_bytes > MAX_BYTES_PER_DRAIN) {
		runtime_warn(&managed->process, RUNTIME_UNSUPPORTED,
			     "at times it has more frames than the recorder can hold");
		return 0;
	}
	managed->tid = event->tid;
	managed->last_active = event->time;
	runtime_refill_budget(&managed->process);
	stack->event = event;
	ret = reader_of(managed)->read_stack(&managed->process, event, stack);
	managed->added_bytes += stack->frames.count * sizeof(struct managed_frame) +
				stack->steps.count * sizeof(struct managed_step);
	return ret;
}

int runtimes_event(struct runtimes *runtimes, struct record *event, struct arena *arena,
		   struct tracedec_error *err)
{
	struct managed_stack *stack = &runtimes->stack;
	struct managed_process *managed;
	int ret = 0;

	if (!event->stack)
		return 0;
	stack->err = err;
	stack->frames.count = 0;
	stack->steps.count = 0;
	runtimes->last_record = max(runtimes->last_record, event->time);
	managed = runtimes->processes.count ? find_process(runtimes, event->pid) : NULL;
	if (managed && event->stack->user.valid && !(event->stack->flags & TRACECAP_STACK_COMPAT))
		ret = read_stack(managed, event, stack);
	if (!ret &&
	    (stack->frames.count || stack->steps.count || !has_only_stack_memory(event->stack))) {
		event->stack = rebuild_stack(event->stack, stack, arena);
		ret = event->stack ? 0 : -ENOMEM;
	}
	return result_of(runtimes, ret, err);
}

int runtimes_begin_drain(struct runtimes *runtimes, struct tracedec_error *err)
{
	struct process_entry *entry;
	int ret = 0;

	runtimes->stack.err = err;
	runtimes->now = clock_now();
	runtimes->started = runtimes->started ?: runtimes->now;
	table_for_each(entry, &runtimes->processes) {
		struct managed_process *managed = entry->managed;

		managed->process.now = runtimes->now;
		managed->added_bytes = 0;
		runtime_refill_budget(&managed->process);
		if (!ret && reader_of(managed)->begin_drain)
			ret = reader_of(managed)->begin_drain(&managed->process);
	}
	return result_of(runtimes, ret, err);
}

int runtimes_end_drain(struct runtimes *runtimes, struct tracedec_error *err)
{
	bool check_all = runtimes->now - runtimes->liveness_checked >= LIVENESS_INTERVAL_NS;
	int ret = 0;

	if (check_all)
		runtimes->liveness_checked = runtimes->now;
	for (size_t i = runtimes->processes.count; !ret && i--;) {
		const struct process_entry *entry = table_at(&runtimes->processes, i);
		struct managed_process *managed = entry->managed;

		if (reader_of(managed)->end_drain)
			ret = reader_of(managed)->end_drain(&managed->process);
		if (managed->gone)
			detach(runtimes, entry->pid);
		else if (check_all || managed->leader_exited)
			managed->gone = kill((pid_t)entry->pid, 0) && errno == ESRCH;
	}
	return result_of(runtimes, ret, err);
}

/* At a low rate most drains would find no sample, and cost more than all the samples do. */
static u64 least_drain_interval(const struct capture *capture)
{
	const struct event *event = capture_event(capture);
	const struct perf_event_attr *attr = &event->specs[0].attr;

	if (capture->nr_extras || !(event->flags & COUNTER_TICKS) || !attr->freq)
		return 0;
	return NSEC_PER_SEC / attr->sample_freq / DRAINS_PER_PERIOD;
}

u64 runtimes_drain_interval(const struct runtimes *runtimes)
{
	const struct capture_config *config = &runtimes->capture->config;
	const struct process_entry *entry;
	u64 interval = UINT64_MAX;

	if (config->runtimes && config->on_exec && runtimes->now - runtimes->started < START_NS)
		interval = START_INTERVAL_NS;
	table_for_each(entry, &runtimes->processes) {
		const struct managed_process *managed = entry->managed;

		if (managed->process.polling || managed->last_active + ACTIVE_NS > runtimes->now)
			interval = min(interval, managed->process.drain_interval_ns);
	}
	return max(interval, least_drain_interval(runtimes->capture));
}
