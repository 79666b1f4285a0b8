/* SPDX-License-Identifier: GPL-2.0-only */
/* What a perf.data file says of itself: its events, its machine and its build IDs. */
#ifndef IMPORT_PERF_DATA_HEADER_H
#define IMPORT_PERF_DATA_HEADER_H

#include <linux/perf_event.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/table.h"
#include "import/perf_data/stream.h"
#include "trace/record.h"

#define PERF_KERNEL_NAME "[kernel.kallsyms]"

enum perf_sched_tracepoint {
	PERF_SCHED_NONE,
	PERF_SCHED_SWITCH,
	PERF_SCHED_WAKING,
	PERF_SCHED_WAKEUP,
	PERF_SCHED_WAKEUP_NEW,
};

/* A number in the raw data of a tracepoint. */
struct perf_field {
	u16 offset;
	u16 size;
};

/**
 * struct perf_event - an event that perf opened
 * @attr: its attributes, cut or padded to the size that we know
 * @index: its place in the file, and the id of its counter
 * @name: as perf spells it, or NULL until the file has said
 * @role: which of the scheduler's tracepoints it is, if any
 * @flags: the tracepoint's common_flags
 * @tid: the thread that is switched to or woken
 * @prev_tid: the thread that is switched from
 * @prev_state: its state
 * @frozen: workers may be reading this struct, so it no longer changes
 */
struct perf_event {
	struct perf_event_attr attr;
	u32 index;
	const char *name;
	enum perf_sched_tracepoint role;
	struct perf_field flags;
	struct perf_field tid;
	struct perf_field prev_tid;
	struct perf_field prev_state;
	bool frozen;
};

/* Strings are "" until the file has given them. */
struct perf_header {
	const char *path;
	struct perf_file file; /* in file mode, as is @file_size */
	u64 file_size;
	struct arena arena;
	ARRAY(struct perf_event *) events;
	struct table ids;
	u64 nr_listed_ids; /* with those that repeat */
	struct table build_ids;
	const char *arch;
	const char *hostname;
	const char *release;
	const char *command;
	u32 nr_cpus;
	double tick_ns; /* of the CPU's own counter, or 0 */
	u64 time_at_tick_zero;
	u64 realtime_at_zero; /* CLOCK_REALTIME when the trace's clock was 0, or 0 */
	bool system_wide;
	bool is_directory; /* more records lie in other files */
	bool incomplete; /* the file is shorter than its header says, or was never finished */
};

void perf_header_init(struct perf_header *header, const char *path);
void perf_header_free(struct perf_header *header);

/* Reads the header of a file that is not in pipe mode, and finds its data section. */
int perf_header_read(struct perf_header *header, struct input *input, struct tracedec_error *err);

/* Takes one of the tool's own records, in which pipe mode spreads the header. */
int perf_header_update(struct perf_header *header, const struct perf_record *record,
		       struct tracedec_error *err);

/* The event that wrote one of the kernel's records, or NULL. */
struct perf_event *perf_header_event(const struct perf_header *header,
				     const struct perf_record *record);

/* Fills in the build ID of @file by its path, if the header has just one for it. */
void perf_header_build_id(const struct perf_header *header, struct file_id *file);

/* Was it recorded on this machine, under the kernel release that is running? */
bool perf_header_is_local(const struct perf_header *header);

/* EM_*, or 0. */
u16 perf_header_machine(const struct perf_header *header);

#endif
