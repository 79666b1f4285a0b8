/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A jitdump, as tools/perf/Documentation/jitdump-specification.txt has it: a header, then records
 * of code that was loaded or moved. Lines and unwind tables come before the code that they are for.
 */
#ifndef IMAGE_JIT_JITDUMP_H
#define IMAGE_JIT_JITDUMP_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/table.h"
#include "trace/record.h"

#define MAX_JITDUMP_RECORD_SIZE (64 * MIB)

/*
 * Converts the timestamps of a jitdump to the trace's clock. Any that cannot be converted become 0.
 */
struct jit_clock {
	bool monotonic; /* the trace is on CLOCK_MONOTONIC, as most dumps are */
	double tick_ns; /* the length of a tick of the CPU's counter, or 0 if not known */
	u64 ticks; /* a reading of that counter */
	u64 time; /* and of the trace's clock at the same moment */
};

/* The parser's state. It is zeroed at the start of a file. */
struct jitdump {
	bool has_header;
	bool counts_ticks;
	u16 machine;
	struct table lines; /* waiting for their code */
	struct buffer eh_frame; /* waiting for the next code */
	struct buffer details;
	struct buffer name;
};

enum jitdump_result {
	JITDUMP_NEEDS_MORE, /* the bytes end inside a record; none was taken */
	JITDUMP_NOTHING, /* a record that yields no RECORD_JIT by itself */
	JITDUMP_CODE,
	JITDUMP_SKIPPED, /* a record that contradicts its own size */
	JITDUMP_UNREADABLE, /* nothing from here on can be read */
};

/*
 * Takes one record from @cur. With JITDUMP_CODE it sets the time of @record and its code, name and
 * details, which last until the next call. Returns an enum jitdump_result, or -ENOMEM.
 */
int jitdump_read(struct jitdump *dump, struct cursor *cur, const struct jit_clock *clock,
		 struct record *record);

/* Frees the state and zeroes it. */
void jitdump_free(struct jitdump *dump);

#endif
