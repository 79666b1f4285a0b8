/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A marks file: one time in nanoseconds to a line, then an optional label.
 *
 * Programs write these and spreadsheets save them again, so the encoding, the line ends, the
 * separator, quotes, headings and the order are all free. What could be another time than it seems,
 * such as "12.5" or "1.2E+12", is refused with its line.
 */
#ifndef OUTPUT_REPORT_MARKS_H
#define OUTPUT_REPORT_MARKS_H

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

#define MAX_MARKS 2000000

struct mark {
	u64 time_ns;
	const char *label; /* or NULL */
	size_t line;
};

/* It starts zeroed. Call marks_free() even after a failure. */
struct marks {
	u64 start_ns; /* of the trace; set both before reading, for marks that are times of day */
	u64 realtime_ns; /* CLOCK_REALTIME then, or 0 */
	ARRAY(struct mark) all; /* by time, and at least two */
	struct arena labels;
};

int marks_read(struct marks *marks, const char *path, struct tracedec_error *err);

/* Takes UTF-8. @name is for messages. */
int marks_parse(struct marks *marks, const void *data, size_t size, const char *name,
		struct tracedec_error *err);
void marks_free(struct marks *marks);

#endif
