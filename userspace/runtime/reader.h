/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A reader is the part of a managed runtime that runs in the recorder. It turns what an event
 * captured into managed frames, by reading the process's memory soon afterwards. It never stops the
 * process, and it trusts nothing that it reads.
 */
#ifndef RUNTIME_READER_H
#define RUNTIME_READER_H

#include "arch/arch.h"
#include "base/array.h"
#include "base/error.h"
#include "trace/managed.h"

/* Longer names are cut. */
#define MAX_MANAGED_NAME 1024

/* The most frames and the most steps in one stack. A gap stands for the frames beyond that. */
#define MAX_MANAGED_FRAMES 65536

/* One piece of the memory of a process, and where to copy it to. */
struct remote_range {
	u64 address;
	void *to;
	size_t size;
};

struct runtime_process;

/* What a reader needs from the system. The recorder provides it; tests and fuzzers fake it. */
struct runtime_host {
	/* Returns how many of the ranges, counted from the first, it has read in full. */
	size_t (*read)(struct runtime_process *process, const struct remote_range *ranges,
		       size_t count);

	/* The address of a dynamic symbol of the runtime's binary in this process, or 0. */
	u64 (*symbol)(struct runtime_process *process, const char *name);

	/* Puts a warning into the trace. */
	void (*warn)(struct runtime_process *process, const char *code, const char *message);

	/*
	 * Has the kernel side copy a list with each stack of the process. Returns the id by which
	 * the copies name @walk. If that is not possible it warns, and returns 0.
	 */
	int (*set_list)(struct runtime_process *process, const struct tracecap_list_walk *walk);
};

/**
 * struct runtime_process - one address space that runs a managed runtime
 * @host: the way to its memory
 * @arch: its machine
 * @pid: its id, as the recorder sees it
 * @path: of the runtime's binary
 * @parent: during attach(), the process that has forked it, or NULL
 * @state: the reader's own
 * @now: when the current drain began. Its events are earlier, and all its reads are later.
 * @read_budget: how many more reads it may make; each event adds to it
 * @drain_interval_ns: starts as the reader's, which may change it
 * @polling: the reader sets this while it wants frequent drains although there are no events
 */
struct runtime_process {
	const struct runtime_host *host;
	const struct arch *arch;
	u32 pid;
	const char *path;
	const struct runtime_process *parent;
	void *state;
	u64 now;
	u64 read_budget;
	u64 drain_interval_ns;
	bool polling;
};

/*
 * A function's names. The reader keeps it for as long as it likes, and releases it with free(). It
 * goes into the trace when a frame refers to it.
 */
struct managed_function {
	u32 id;
	u64 saved_until;
	const char *name;
	const char *module; /* the class, or the source file */
	const char *file;
};

/**
 * struct managed_stack - what a reader makes of one event
 * @frames: leaf first
 * @steps: in ascending order of their slots
 * @sink: takes the names of the functions
 * @err: takes the failure of @sink
 * @event: the event
 * @last_id: the id that was last given to a function
 * @error: the first failure, or 0
 */
struct managed_stack {
	ARRAY(struct managed_frame) frames;
	ARRAY(struct managed_step) steps;
	struct record_sink *sink;
	struct tracedec_error *err;
	const struct record *event;
	u32 last_id;
	int error;
};

/* The functions that return an int return 0 or -ENOMEM. Those after @read_stack may be NULL. */
struct runtime_reader {
	/* For messages: "HotSpot". */
	const char *name;

	/* A binary that exports this symbol holds the runtime. */
	const char *symbol;

	/* The longest time between two drains while such a process is running. */
	u64 drain_interval_ns;

	/*
	 * The process has mapped the binary, or is the forked child of one that has. The runtime
	 * may not be initialised yet. detach() follows even if this fails.
	 */
	int (*attach)(struct runtime_process *process);

	/* The process has ended or called exec, or the recording is over. */
	void (*detach)(struct runtime_process *process);

	/* Called for each sample, switch and wake-up that has a user stack, in time order. */
	int (*read_stack)(struct runtime_process *process, const struct record *event,
			  struct managed_stack *stack);

	/* Called before and after the events of each drain, even if the process has none. */
	int (*begin_drain)(struct runtime_process *process);
	int (*end_drain)(struct runtime_process *process);
};

/*
 * A read of a page or less costs one unit of the budget. So whatever a process has in its memory,
 * the time that it takes from the recorder is proportional to the number of its events.
 */
#define READS_PER_EVENT 128
#define MAX_READ_BUDGET 50000

static inline void runtime_refill_budget(struct runtime_process *process)
{
	process->read_budget = min(process->read_budget + READS_PER_EVENT, (u64)MAX_READ_BUDGET);
}

/* These fail if any byte cannot be read, or if the process has used up its budget. */
bool runtime_read(struct runtime_process *process, u64 address, void *to, size_t size);
bool runtime_read_word(struct runtime_process *process, u64 address, u64 *word);

/* Reads a string that ends with a NUL within @size bytes. */
bool runtime_read_string(struct runtime_process *process, u64 address, char *to, size_t size);

/* Reads many ranges with one system call. Returns how many, from the first, it has read. */
size_t runtime_read_ranges(struct runtime_process *process, const struct remote_range *ranges,
			   size_t count);

static inline u64 runtime_symbol(struct runtime_process *process, const char *name)
{
	return process->host->symbol(process, name);
}

/* The codes of the warnings. The recorder adds the runtime, the process and the consequence. */
#define RUNTIME_UNKNOWN_VERSION "runtime-unknown-version"
#define RUNTIME_UNSUPPORTED "runtime-unsupported"

/* Says why the process keeps its native frames: "its version, 3.7, is not known". */
void __printf(3, 4)
	runtime_warn(struct runtime_process *process, const char *code, const char *format, ...);

/* Copies the three strings. Returns NULL if memory ran out. */
struct managed_function *managed_function_new(const char *name, const char *module,
					      const char *file);

/* Adds a frame at the outer end. @function is NULL if its name was not read in time. */
void managed_stack_add_frame(struct managed_stack *stack, u64 anchor,
			     struct managed_function *function, u32 line, unsigned int flags);
void managed_stack_add_step(struct managed_stack *stack, struct managed_step step);

#endif
