/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files of a recording, as one sequence of records.
 *
 * Usually there is one. "perf record --threads" writes a directory instead: the file "data" has the
 * header and the synthesized records, and each of "data.0", "data.1" and so on has nothing but the
 * records that one of perf's threads read.
 */
#ifndef IMPORT_PERF_DATA_FILES_H
#define IMPORT_PERF_DATA_FILES_H

#include "import/perf_data/header.h"

struct perf_data_file {
	struct perf_file file;
	struct perf_stream *stream;
	u64 time; /* of the last record that was read from it */
	bool ended;
};

/* A zeroed one may be freed. The first file is the one with the header. */
struct perf_files {
	ARRAY(struct perf_data_file *) all;
	struct perf_data_file *current; /* the file of the last record */
	u32 turn_left; /* records to read from it before another file is chosen */
};

/* @pipe is the input of a pipe-mode file, or NULL once @header has been read from a seekable one. */
int perf_files_open(struct perf_files *files, const struct perf_header *header, struct input *pipe,
		    struct tracedec_error *err);
void perf_files_free(struct perf_files *files);

/*
 * Like perf_stream_next(), from the file that is furthest behind in time. The caller sets
 * @files->current->time when it has parsed the record.
 */
int perf_files_next(struct perf_files *files, struct perf_record *record,
		    struct tracedec_error *err);

#endif
