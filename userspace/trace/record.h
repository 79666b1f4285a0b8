/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The record model. Three back ends, two importers and the .tdc reader all yield these, and nothing
 * downstream asks where one came from. What a record points to is valid only during the call that
 * delivers it. A string is never NULL: one that is not known is "".
 */
#ifndef TRACE_RECORD_H
#define TRACE_RECORD_H

#include <tracedec/model.h>
#include <uapi/tracecap.h>

#include "base/error.h"

#define ID_UNKNOWN TRACECAP_PID_OTHER /* a pid, tid or CPU that the trace does not give */
#define MAX_BUILD_ID 32
#define MAX_COUNTERS 4096

/* The numbers are those of the .tdc format. */
enum record_type {
	/* Events: the bulk of a trace, which workers decode. */
	RECORD_SAMPLE = 1,
	RECORD_SWITCH = 2,
	RECORD_WAKE = 3,

	/* Side band: in time order, and before the events that need it. */
	RECORD_HOST = 16,
	RECORD_COUNTER = 17,
	RECORD_THREAD = 18,
	RECORD_FORK = 19,
	RECORD_EXIT = 20,
	RECORD_MAP = 21,
	RECORD_CGROUP = 22,
	RECORD_KERNEL_SYMBOL = 23,
	RECORD_LOSS = 24,
	RECORD_NOTE = 25,
	RECORD_END = 26, /* the recording stopped at this time */
	RECORD_UNMAP = 27,

	/* Assets: they may be written late, so the reader of a file delivers them first. */
	RECORD_FILE = 48,
	RECORD_JIT = 49,
	RECORD_KERNEL_CODE = 50,
	RECORD_FUNCTION = 51,
};

static inline bool record_is_event(enum record_type type)
{
	return type < RECORD_HOST;
}

static inline bool record_is_asset(enum record_type type)
{
	return type >= RECORD_FILE;
}

/* The numbers are those of the .tdc format and of the ring. A reader ignores kinds that it lacks. */
enum segment_kind {
	SEGMENT_USER_STACK = 0,
	SEGMENT_KERNEL_STACK = TRACECAP_SEGMENT_KERNEL,
	SEGMENT_LIST = TRACECAP_SEGMENT_LIST, /* only in a ring: a runtime's reader consumes it */

	/*
	 * The recorder adds these; see trace/managed.h. Their addresses mean nothing. They are odd,
	 * so that a reader that does not know them keeps them out of the user's stack.
	 */
	SEGMENT_MANAGED_FRAMES = 17,
	SEGMENT_MANAGED_STEPS = 19,
};

/* A run of memory that was copied at an event. */
struct segment {
	u64 address;
	const u8 *data;
	u32 size;
	enum segment_kind kind;
};

/*
 * Says that a stack's only segment has been read in part. Much of perf's snapshots lies above the
 * root, and to copy it from the file would take longer than the walk.
 */
struct partial_segment {
	u32 size; /* the bytes at its start that are there */

	/* Reads the rest, because the word at @address is needed. False if that failed. */
	bool (*read_rest)(struct partial_segment *partial, u64 address);
};

struct registers {
	const u64 *values; /* by DWARF number; those whose bit is clear in @valid may not exist */
	u64 valid;
};

/* The names of the placeholders that stand where a stack lacks frames. */
#define GAP_NAME "[gap]"
#define TRUNCATED_NAME "[truncated]"
#define BROKEN_NAME "[broken]"

/**
 * struct named_frame - a frame that another program, or an earlier run, has named
 * @name: "" if it has none; may be mangled
 * @path: of its module; "" if it has none
 * @module: the name of its module; "" to derive it from @path
 * @build_id: in hexadecimal
 * @file: its source file
 * @address: as in struct tracedec_frame
 * @line: its source line, or 0
 * @code: enum tracedec_code
 * @inlined: it was inlined into the next frame
 * @flags: the other TRACEDEC_FRAME_*
 * @interned: NULL in a new frame; the consumer sets it. A producer that hands the same frame to
 *	the same sink again leaves it set, which spares the consumer all work on the strings.
 */
struct named_frame {
	const char *name;
	const char *path;
	const char *module;
	const char *build_id;
	const char *file;
	u64 address;
	u32 line;
	u8 code;
	bool inlined;
	u8 flags;
	const void *interned;
};

/* Beside TRACECAP_STACK_*. */
#define STACK_NAMED (1U << 16) /* only @named, @nr_named and @verdict count */
#define STACK_NO_CHAIN (1U << 17) /* no user chain was asked for */
#define STACK_FOREIGN_CHAIN (1U << 18) /* the user chain is not from frame pointers, but the LBR */
#define STACK_NO_KERNEL_CHAIN (1U << 19) /* the kernel chain is just the sampled address */
#define STACK_NO_ROOT (1U << 20) /* a named stack stops short, although it may be unchecked */
#define STACK_MAY_END_AT_HOLE (1U << 21) /* the snapshot stops at the first missing page */

/*
 * The evidence for a stack, as in struct tracecap_stack. Arrays are aligned. If @user has no valid
 * program counter there is no user half.
 */
struct raw_stack {
	u32 flags;
	u32 nr_kernel;
	u32 nr_chain;
	u32 nr_segments;
	const u64 *kernel;
	const u64 *chain;
	const struct segment *segments;
	struct partial_segment *partial; /* or NULL; see &block.partial_segments */
	struct registers user;
	struct registers kernel_regs;

	struct named_frame *const *named; /* leaf first */
	u32 nr_named;
	enum tracedec_verdict verdict;
};

struct sample_record {
	u64 period;
	u32 counter; /* the id of a RECORD_COUNTER, unless @counter_name is set */
	const char *counter_name; /* NULL but in text, which announces no counters */
	u64 value; /* of a probe, summed over the @period hits that the sample stands for */
	u64 merged; /* how many more samples without a stack this one includes */
};

/* Either side may be ID_UNKNOWN, so a switch-in and a switch-out can be records of their own. */
struct switch_record {
	u32 next_pid;
	u32 next_tid;
	enum tracecap_task_state state;
	const char *next_comm; /* NULL but in text */
};

struct wake_record {
	u32 pid; /* of the task that is woken */
	u32 tid;
	u32 flags; /* TRACECAP_WAKE_* */
};

#define HOST_SYSTEM_WIDE (1U << 0) /* every task is a target */
#define HOST_USER_ONLY (1U << 1) /* no sample is taken while a CPU is in the kernel */
#define HOST_NO_WAKES (1U << 2) /* there are switches, but no wake-ups */
#define HOST_PER_TASK (1U << 3) /* counters belong to tasks, not to CPUs */
#define HOST_NO_SCHED (1U << 4) /* switches were not recorded */
#define HOST_NO_SWITCH_INS (1U << 5) /* a switch is recorded only if a target leaves the CPU */
#define HOST_SELECTED_SAMPLES (1U << 6) /* only the samples of some CPUs or stacks are there */
#define HOST_CONTINUES (1U << 7) /* the first batch only restates what the file before left */

/* Comes first among the side band. Its time is the start of the trace, or 0 if not known. */
struct host_record {
	u16 machine; /* EM_*, or 0 if not known */
	u32 flags;
	u32 page_size;
	u32 nr_cpus;
	u32 stack_limit; /* bytes in a snapshot */
	u32 chain_limit; /* depth of the user chain */
	u64 pointer_mask; /* bits of a user return address that hold an authentication code */
	u64 realtime; /* CLOCK_REALTIME at the record's time, even if that is 0; or 0 */
	const char *backend;
	const char *kernel_release;
	const char *kernel_build_id; /* in hexadecimal */
	const char *command;
	const char *name; /* of the machine; may be NULL */
	u64 recording; /* the same in all files of one recording; 0 if not known */
};

#define COUNTER_CLOCK (1U << 0) /* periods are nanoseconds */
#define COUNTER_USER_ONLY (1U << 1)
#define COUNTER_KERNEL_ONLY (1U << 2)
#define COUNTER_NMI (1U << 3) /* it samples code that runs with interrupts off */
#define COUNTER_TICKS (1U << 4) /* it advances whenever a CPU is busy: a clock, or cycles */
#define COUNTER_PROBE (1U << 5) /* periods are hits of a tracepoint, a breakpoint or the like */

struct counter_record {
	u32 id; /* below MAX_COUNTERS */
	u32 group; /* the id of an earlier counter that this one counts as one with, or its own */
	u32 flags;
	u64 frequency; /* in hertz, or 0 if @period is fixed */
	u64 period;
	const char *name;
	const char *value; /* what the values of its samples are, such as "arg0"; or NULL or "" */
};

enum thread_change {
	THREAD_PRESENT, /* it exists: found in /proc, or restated by a checkpoint */
	THREAD_RENAMED,
	THREAD_EXEC, /* the process has a new, empty address space */
};

struct thread_record {
	enum thread_change change;
	/* For THREAD_PRESENT, if it is known to be off the CPU: TRACEDEC_SLEEPING, and so on. */
	enum tracedec_activity activity;
	const char *comm;
	const char *command; /* of a main thread: the command line; NULL or "" if not known */
};

/* The record's own ids are the child's. A new process starts with its parent's mappings. */
struct fork_record {
	u32 parent_pid;
	u32 parent_tid;
};

/* Which file. Two with build IDs are the same if those are; others if all the rest is. */
struct file_id {
	const char *path; /* without " (deleted)"; "[vdso]" for the vDSO */
	u8 build_id[MAX_BUILD_ID];
	u8 build_id_size;
	u64 device; /* these four are 0 where they are not known */
	u64 inode;
	u64 size;
	u64 mtime_ns;
	u64 text_bias; /* the address of its code in the file less its offset; not a part of its identity */
};

enum map_kind {
	MAP_KIND_CODE, /* an executable mapping of a file or the vDSO */
	MAP_KIND_JIT, /* executable memory that is anonymous, a memfd or shared memory */
	MAP_KIND_DATA, /* an ELF file mapped without PROT_EXEC, as an emulator maps its guest's */
	MAP_KIND_KERNEL, /* the kernel or a module, in an imported trace; the pid is ID_UNKNOWN */
};

/* Replaces whatever the process had in the range. */
struct map_record {
	enum map_kind kind;
	u64 start;
	u64 size;
	u64 offset;
	struct file_id file;
	u8 unchecked; /* nobody has compared this MAP_KIND_JIT with the text that it replaces */
};

/* The mappings that lie within the range, and were last reported before @before, are gone. */
struct unmap_record {
	u64 start;
	u64 size;
	u64 before;
};

/* The thread is in this cgroup from now on, and so are the children that it makes. */
struct cgroup_record {
	const char *path;
};

struct kernel_symbol_record {
	u64 start;
	u64 size;
	const char *name;
	const char *module; /* as in /proc/kallsyms, without brackets; "" for the kernel itself */
	const char *build_id; /* of the module, in hexadecimal; may be NULL */
};

enum loss_cause {
	LOSS_SAMPLES, /* the ring was full */
	LOSS_SNAPSHOTS, /* samples stored without their snapshot */
	LOSS_SCHED, /* switches and wake-ups */
	LOSS_WAIT_STACKS,
	LOSS_SIDE_BAND,
	LOSS_TARGETS,
	LOSS_THROTTLED, /* @count times */
	LOSS_MULTIPLEXED, /* @count nanoseconds for which the counter was off the PMU */
	LOSS_SILENT, /* @count nanoseconds in which the watchdog saw a busy CPU and no overflow */
	LOSS_SWITCH_INS, /* that the kernel did not tell of, though the rings had room */
	LOSS_WITHHELD, /* samples for which the kernel did not run the BPF program */
	LOSS_UNREAD_SAMPLES, /* that a live session dropped, since its reader fell behind */
	LOSS_UNREAD_SCHED, /* likewise */
	NR_LOSS_CAUSES
};

/* What the record's CPU lost between @since and the record's time. */
struct loss_record {
	enum loss_cause cause;
	u64 count;
	u64 since;
	u32 counter; /* one more than the id of the counter that lost them, or 0 if not known */
};

/* A warning that only the producer can format, such as "event-fallback" or "file-truncated". */
struct note_record {
	const char *code;
	const char *message;
};

/* A piece of a copy of an ELF file. Pieces come in order, and end when they add up to @total. */
struct file_record {
	struct file_id file;
	u64 total;
	u64 offset;
	const u8 *data;
	size_t size;
};

enum jit_origin {
	JIT_PERF_MAP,
	JIT_DUMP,
};

/*
 * A name for JIT code in the address space that the process had at @space_time. From a jitdump it
 * holds from the record's time on. A perf map has no times, so there the record's time is when the
 * line was read.
 */
struct jit_record {
	enum jit_origin origin;
	u64 space_time;
	u64 start;
	u64 size;
	const char *name;
	const u8 *details; /* code bytes, lines and unwind tables, laid out by image/ */
	size_t details_size;
};

/* The names of a function of a managed language, which a struct managed_frame refers to by @id. */
struct function_record {
	u32 id;
	const char *name;
	const char *module;
	const char *file;
};

enum kernel_code_kind {
	KERNEL_TEXT,
	KERNEL_ORC_IPS,
	KERNEL_ORC_ENTRIES,
};

/* A piece of kernel memory that a second walk over a raw kernel stack needs. */
struct kernel_code_record {
	enum kernel_code_kind kind;
	u32 format; /* enum orc_format, or for KERNEL_TEXT the KERNEL_PAGE_* flags */
	u64 address;
	const char *module;
	const u8 *data;
	size_t size;
};

/**
 * struct record - anything that a trace holds
 * @type: selects the member of the union
 * @cpu: where it happened, or ID_UNKNOWN
 * @time: in nanoseconds
 * @pid: the process; of the outgoing task in a switch, of the waker in a wake-up
 * @tid: the thread, likewise
 * @comm: in an event, the name of that thread if the side band does not give it; else NULL
 * @stack: in an event, the stack of that thread; NULL if none was taken
 */
struct record {
	enum record_type type;
	u32 cpu;
	u64 time;
	u32 pid;
	u32 tid;
	const char *comm;
	const struct raw_stack *stack;
	union {
		struct sample_record sample;
		struct switch_record sched;
		struct wake_record wake;
		struct host_record host;
		struct counter_record counter;
		struct thread_record thread;
		struct fork_record fork;
		struct map_record map;
		struct unmap_record unmap;
		struct cgroup_record cgroup;
		struct kernel_symbol_record symbol;
		struct loss_record loss;
		struct note_record note;
		struct file_record file;
		struct jit_record jit;
		struct kernel_code_record code;
		struct function_record function;
	};
};

/* Takes records. Embed one in the consumer's own state. */
struct record_sink {
	int (*put)(struct record_sink *sink, const struct record *record,
		   struct tracedec_error *err);
};

#endif
