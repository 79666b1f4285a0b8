/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The file that a trace is written to.
 *
 * It holds stack memory, so it is always a new file of mode 0600, never one that others may have
 * open. It has a temporary name until it is placed, so a recording that cannot start disturbs
 * nothing. It is made only when it is first needed, so one that is killed before leaves nothing.
 *
 * It is locked while it is open, so that a second recorder with the same output can tell.
 */
#ifndef TRACE_OUTPUT_FILE_H
#define TRACE_OUTPUT_FILE_H

#include "trace/tdc/writer.h"

/**
 * struct output_file - a zeroed one may be closed
 * @sink: writes to it
 * @path: its name, or "-" for standard output
 * @temporary: its name until it is placed, or NULL
 * @fd: its descriptor, or -1 until it is made
 * @size: bytes written
 */
struct output_file {
	struct chunk_sink sink;
	char *path;
	char *temporary;
	int fd;
	u64 size;
};

/* Fails with -EBUSY if another process is writing a trace to @path. */
int output_file_open(struct output_file *file, const char *path, struct tracedec_error *err);

/* Gives it its name. What had that name becomes "NAME.old". */
int output_file_place(struct output_file *file, struct tracedec_error *err);

/* Removes it if it was not placed. Some file systems report a failure to write only now. */
int output_file_close(struct output_file *file, struct tracedec_error *err);

/*
 * Ends a file that gets its name only when it is whole. @status is the result of opening and writing
 * it. The file is placed if that is 0, and closed in any case. Returns the first failure.
 */
int output_file_finish(struct output_file *file, int status, struct tracedec_error *err);

#endif
