/* SPDX-License-Identifier: GPL-2.0-only */
/* The records of a perf.data file in the order in which they were written. */
#ifndef IMPORT_PERF_DATA_STREAM_H
#define IMPORT_PERF_DATA_STREAM_H

#include "base/buffer.h"
#include "perf/record.h"
#include "trace/input.h"

#define PERF_PIPE_HEADER_SIZE 16

/* The most that is read of one part of the header. */
#define MAX_PERF_SECTION (64 * MIB)

/* The records that the perf tool adds to the kernel's. */
enum perf_tool_record {
	PERF_TOOL_ATTR = 64,
	PERF_TOOL_TRACING_DATA = 66,
	PERF_TOOL_BUILD_ID = 67,
	PERF_TOOL_FINISHED_ROUND = 68,
	PERF_TOOL_AUXTRACE = 71,
	PERF_TOOL_THREAD_MAP = 73,
	PERF_TOOL_EVENT_UPDATE = 78,
	PERF_TOOL_TIME_CONV = 79,
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED = 81,
	PERF_TOOL_COMPRESSED2 = 83,
};

/* A seekable file, and the range of it that holds records. */
struct perf_file {
	const char *path;
	int fd;
	u64 data_start;
	u64 data_end;
};

/* Reads on any thread. Returns less than @size only at the end of the file, or an error. */
ssize_t perf_file_read_at(const struct perf_file *file, void *data, size_t size, u64 offset,
			  struct tracedec_error *err);

/* Heap memory that holds records. Only the reading thread takes and drops references. */
struct perf_chunk;

enum perf_stream_end {
	PERF_STREAM_WHOLE,
	PERF_STREAM_CUT, /* it ends inside a record */
	PERF_STREAM_GARBLED, /* it goes on with something that is no record */
};

struct perf_header;
struct perf_stream;

/* Reads a pipe-mode file from @input, whose header has been consumed. NULL if memory ran out. */
struct perf_stream *perf_stream_from_pipe(struct input *input);

/* Reads the records of @file, whose events are in @header. NULL if memory ran out. */
struct perf_stream *perf_stream_from_file(const struct perf_header *header,
					  const struct perf_file *file);

void perf_stream_free(struct perf_stream *stream);

/* Returns 1 with a record that is valid until the next call, 0 at the end, or an error. */
int perf_stream_next(struct perf_stream *stream, struct perf_record *record,
		     struct tracedec_error *err);

/* The chunk that holds the record that perf_stream_next() has just returned. */
struct perf_chunk *perf_stream_chunk(const struct perf_stream *stream);

/* A reference to a chunk keeps the records in it valid. */
void perf_chunk_get(struct perf_chunk *chunk);
void perf_chunk_put(struct perf_chunk *chunk);

/* The file that a chunk's records are from, or NULL in pipe mode. Any thread may ask. */
const struct perf_file *perf_chunk_file(const struct perf_chunk *chunk);

/* Why it ended, and at which byte of the file. */
enum perf_stream_end perf_stream_end(const struct perf_stream *stream, u64 *offset);

#endif
