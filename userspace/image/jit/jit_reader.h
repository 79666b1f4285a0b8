/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the bytes of a perf map or a jitdump, in pieces of any size, into RECORD_JIT. */
#ifndef IMAGE_JIT_JIT_READER_H
#define IMAGE_JIT_JIT_READER_H

#include <sys/stat.h>

#include "image/jit/jitdump.h"

/* The caller sets the first group of members, and zeroes the rest. */
struct jit_reader {
	struct record_sink *sink;
	const char *path; /* for messages */
	const struct jit_clock *clock;
	enum jit_origin origin;
	u32 pid;
	u64 space_time;
	s64 clock_offset; /* of the writer's time namespace */

	u64 skipped; /* lines or records that could not be read */
	bool unreadable;
	bool in_long_line;
	bool has_newlines; /* so a CR alone is part of a name */
	struct buffer pending;
	struct jitdump dump;
};

/*
 * The lines of a perf map are dated @time, except for a line that ends @data: it gets @last_time.
 */
int jit_reader_feed(struct jit_reader *reader, const void *data, size_t size, u64 time,
		    u64 last_time, struct tracedec_error *err);

/*
 * Ends the file, reports damage in a RECORD_NOTE, and resets the reader. A last line without a
 * newline may be incomplete: pass a late @time, so that it cannot override a complete line.
 */
int jit_reader_finish(struct jit_reader *reader, u64 time, struct tracedec_error *err);

void jit_reader_free(struct jit_reader *reader);

/* Tests for the name of a jitdump, which a runtime maps so that profilers can find it. */
bool is_jitdump_path(const char *path);

/*
 * These files lie in shared directories, where anyone could plant one. Returns why a file with this
 * lstat() result must not be read for a process of this @user, or NULL.
 */
const char *jit_file_distrust_reason(const struct stat *st, uid_t user);

/* Reports in a RECORD_NOTE that the reader's file is ignored, and @why. */
int jit_reader_warn_ignored(struct jit_reader *reader, u64 time, const char *why,
			    struct tracedec_error *err);

/*
 * Reads the whole file at the reader's path, for a trace that does not contain its JIT names, and
 * frees the reader. A missing file is not an error.
 */
int jit_read_local(struct jit_reader *reader, struct tracedec_error *err);

#endif
