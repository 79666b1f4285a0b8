/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the bytes of a perf map or a jitdump, in pieces of any size, into RECORD_JIT. */
#ifndef IMAGE_JIT_JIT_READER_H
#define IMAGE_JIT_JIT_READER_H

#include <sys/stat.h>

#include "image/jit/jitdump.h"

/* Zero it, and set the members of the first group. */
struct jit_reader {
	struct record_sink *sink;
	const char *path; /* for messages */
	const struct jit_clock *clock;
	enum jit_origin origin;
	u32 pid;
	u64 space_time;

	u64 skipped; /* lines or records that could not be read */
	bool gave_up;
	bool in_long_line;
	bool has_newlines; /* so a CR alone is part of a name */
	struct buffer pending;
	struct jitdump dump;
};

/* The lines of a map get @time, except that one which ends the piece gets @last_time. */
int jit_reader_feed(struct jit_reader *reader, const void *data, size_t size, u64 time,
		    u64 last_time, struct tracedec_error *err);

/*
 * Ends the file, tells of damage in a RECORD_NOTE, and makes the reader ready for another. A last
 * line without a newline may be torn: give it a late @time, and it cannot override a whole one.
 */
int jit_reader_finish(struct jit_reader *reader, u64 time, struct tracedec_error *err);

void jit_reader_free(struct jit_reader *reader);

/* Is this the name that a runtime gives its dump, which it maps so that profilers learn of it? */
bool is_jitdump_path(const char *path);

/*
 * These files lie in shared directories, where anyone could plant one. Returns why a file with this
 * lstat() result must not be read for a process of this @user, or NULL.
 */
const char *jit_file_objection(const struct stat *st, uid_t user);

/* Tells, in a RECORD_NOTE, that the reader's file is ignored and @why. */
int jit_reader_refuse(struct jit_reader *reader, u64 time, const char *why,
		      struct tracedec_error *err);

/*
 * Reads the whole of the reader's path, for a trace that does not hold its JIT names, and frees the
 * reader. A file that is missing gives nothing.
 */
int jit_read_local(struct jit_reader *reader, struct tracedec_error *err);

#endif
