// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader of CPython. Its frames are on the heap and change within microseconds, so the kernel
 * side copies their list with each stack. This file tells it how, as soon as the process has a
 * thread state, and again if the way to that state seems to have changed.
 */
#include "runtime/python/frames.h"
#include "runtime/python/reader.h"
#include "runtime/python/threads.h"

/* Events before the search has succeeded have no list, so a process that starts is polled. */
#define STARTING_NS (50 * NSEC_PER_MSEC)
#define STARTING_INTERVAL_NS (1 * NSEC_PER_MSEC)
#define MAX_SEARCH_INTERVAL_NS NSEC_PER_SEC

/* The code of a module's body is freed after its import, so new code is read soon. */
#define NEW_CODE_NS (250 * NSEC_PER_MSEC)
#define NEW_CODE_INTERVAL_NS (2 * NSEC_PER_MSEC)
#define STEADY_INTERVAL_NS (25 * NSEC_PER_MSEC)

/* A process gets a warning if this many searches have failed although it has run. */
#define MAX_FAILED_SEARCHES 16

#define COMPARED_STACK_BYTES (4 * KIB)

/**
 * struct python_process - the reader's state
 * @interpreter: valid once @identity is PY_KNOWN
 * @identity: whether the version is known
 * @threads: as they were at @threads_read
 * @threads_read: the drain in which they were read
 * @walks: whether each id of a walk is one of this process
 * @has_walk: the kernel side has been given a walk
 * @has_heads: that walk has heads. One without them only tells the thread pointer.
 * @wants_search: an event has come without frames
 * @thread_pointer: that of the last such event, or 0
 * @attached: when the process mapped the interpreter
 * @next_search: the earliest time of the next search
 * @failed_searches: those that events asked for
 */
struct python_process {
	struct python_interpreter interpreter;
	enum python_identity identity;
	struct python_threads threads;
	u64 threads_read;
	bool walks[TRACECAP_MAX_LIST_WALKS + 1];
	bool has_walk;
	bool has_heads;
	bool wants_search;
	u64 thread_pointer;
	u64 attached;
	u64 next_search;
	u32 failed_searches;
};

static void set_walk(struct runtime_process *process)
{
	struct python_process *python = process->state;
	int id = process->host->set_list(process, &python->interpreter.walk);

	python->has_walk = id > 0;
	if (id > 0)
		python->walks[id] = true;
	else
		python->identity = PY_REFUSED;
}

static bool read_threads(struct runtime_process *process)
{
	struct python_process *python = process->state;

	if (python->threads_read == process->now)
		return true;
	python->threads_read = process->now;
	return python_threads_read(&python->threads, process, &python->interpreter.layout);
}

static void identify(struct runtime_process *process)
{
	struct python_process *python = process->state;
	struct python_interpreter *interpreter = &python->interpreter;

	python->identity = python_identify(process, &interpreter->layout);
	if (python->identity != PY_KNOWN)
		return;
	interpreter->walk = python_frame_walk(&interpreter->layout);
	interpreter->evaluator = runtime_symbol(process, "_PyEval_EvalFrameDefault");
}

/* A program that links libpython and starts no interpreter has no threads, and gets no warning. */
static void count_failed_search(struct runtime_process *process)
{
	struct python_process *python = process->state;

	if (python->identity == PY_NOT_READY && ++python->failed_searches == MAX_FAILED_SEARCHES)
		runtime_warn(process, RUNTIME_UNSUPPORTED,
			     "it exports CPython's symbols, but its memory is not that of CPython");
	if (python->identity == PY_KNOWN && python->threads.list.count &&
	    ++python->failed_searches == MAX_FAILED_SEARCHES)
		runtime_warn(process, RUNTIME_UNSUPPORTED,
			     "its thread states are not where glibc or musl would keep them");
}

static int search(struct runtime_process *process)
{
	struct python_process *python = process->state;
	struct python_interpreter *interpreter = &python->interpreter;
	u64 age = process->now - python->attached;

	python->next_search = process->now + min(age / 16, (u64)MAX_SEARCH_INTERVAL_NS);
	if (python->identity == PY_NOT_READY)
		identify(process);
	if (python->identity == PY_KNOWN) {
		bool found;

		if (!read_threads(process))
			return -ENOMEM;
		found = python_threads_find_heads(&python->threads, process, &interpreter->layout,
						  python->thread_pointer, &interpreter->walk);
		python->has_heads |= found;
		if (found || !python->has_walk)
			set_walk(process);
	}
	if (python->wants_search && !python->has_heads)
		count_failed_search(process);
	python->wants_search = false;
	return 0;
}

static int python_end_drain(struct runtime_process *process)
{
	struct python_process *python = process->state;
	struct python_code_cache *codes = &python->interpreter.codes;
	bool young = process->now - python->attached < STARTING_NS;
	int ret = 0;

	if (python->identity != PY_REFUSED && process->now >= python->next_search &&
	    (python->wants_search || (young && !python->has_heads)))
		ret = search(process);
	process->polling = young && !python->has_heads && python->identity != PY_REFUSED;
	if (process->polling)
		process->drain_interval_ns = STARTING_INTERVAL_NS;
	else if (python->identity == PY_REFUSED)
		process->drain_interval_ns = UINT64_MAX;
	else if (young || process->now - codes->last_miss < NEW_CODE_NS)
		process->drain_interval_ns = NEW_CODE_INTERVAL_NS;
	else
		process->drain_interval_ns = STEADY_INTERVAL_NS;
	python_code_cache_expire(codes, process->now);
	return ret;
}

/* The child may have ended already, so nothing is read from it. It has its parent's walk. */
static int inherit(struct runtime_process *process, const struct python_process *parent)
{
	struct python_process *python = process->state;

	*python = *parent;
	python->threads = (struct python_threads){};
	python->threads_read = 0;
	python_code_cache_init(&python->interpreter.codes);
	/* The parent may have got its walk only after the fork. */
	if (python->has_walk)
		set_walk(process);
	return python_code_cache_inherit(&python->interpreter.codes, &parent->interpreter.codes) ?
		       0 :
		       -ENOMEM;
}

static int python_attach(struct runtime_process *process)
{
	struct python_process *python = calloc(1, sizeof(*python));

	if (!python)
		return -ENOMEM;
	process->state = python;
	if (process->parent && process->parent->state)
		return inherit(process, process->parent->state);
	python->identity = PY_NOT_READY;
	python->attached = process->now;
	python_code_cache_init(&python->interpreter.codes);
	return search(process);
}

static void python_detach(struct runtime_process *process)
{
	struct python_process *python = process->state;

	if (!python)
		return;
	python_code_cache_free(&python->interpreter.codes);
	array_free(&python->threads.list);
	free(python);
}

/* The C library puts a thread's struct pthread at the top of its stack, except the main thread's. */
static const struct python_thread *thread_of_stack(const struct python_threads *threads,
						   const struct record *event)
{
	const struct segment *segment = event->stack->segments;

	array_for_each(thread, &threads->list) {
		if (thread->pthread - segment->address < segment->size)
			return thread;
	}
	if (event->tid != event->pid || !threads->list.count)
		return NULL;
	return &threads->list.items[threads->list.count - 1];
}

/*
 * A thread that was blocked when the recording began has a stack from /proc, and no list. Its list
 * is read now, and is used if the thread's C stack is still the same afterwards.
 */
static int read_blocked_thread(struct runtime_process *process, const struct record *event,
			       struct managed_stack *stack)
{
	struct python_process *python = process->state;
	struct python_interpreter *interpreter = &python->interpreter;
	const struct segment *segment = event->stack->segments;
	size_t size = min((size_t)segment->size, COMPARED_STACK_BYTES);
	const struct python_thread *thread;
	struct tracecap_list_node *nodes;
	u8 bytes[COMPARED_STACK_BYTES];
	struct list_copy list;
	int ret = 0;

	if (!read_threads(process))
		return -ENOMEM;
	thread = thread_of_stack(&python->threads, event);
	if (!thread)
		return 0;
	if (thread->pthread - segment->address < size)
		size = thread->pthread - segment->address;
	nodes = malloc(TRACECAP_MAX_LIST_NODES * sizeof(*nodes));
	if (!nodes)
		return -ENOMEM;
	list = remote_list_copy(process, &interpreter->walk, &interpreter->layout.to_frame,
				thread->state, nodes);
	if (runtime_read(process, segment->address, bytes, size) &&
	    !memcmp(bytes, segment->data, size))
		ret = python_add_frames(interpreter, process, &list, stack);
	free(nodes);
	return ret;
}

static int python_read_stack(struct runtime_process *process, const struct record *event,
			     struct managed_stack *stack)
{
	struct python_process *python = process->state;
	struct list_copy list = {};
	bool copied = list_copy_of_stack(event->stack, &list);

	if (python->identity == PY_KNOWN && event->type == RECORD_SWITCH &&
	    event->cpu == ID_UNKNOWN && event->stack->nr_segments)
		return read_blocked_thread(process, event, stack);
	if (copied && list.count && list.header.walk <= TRACECAP_MAX_LIST_WALKS &&
	    python->walks[list.header.walk])
		return python_add_frames(&python->interpreter, process, &list, stack);
	python->wants_search = true;
	python->thread_pointer = list.header.thread_pointer ?: python->thread_pointer;
	return 0;
}

const struct runtime_reader python_reader = {
	.name = "CPython",
	.symbol = "_PyRuntime",
	.drain_interval_ns = STARTING_INTERVAL_NS,
	.attach = python_attach,
	.detach = python_detach,
	.read_stack = python_read_stack,
	.end_drain = python_end_drain,
};
