/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The container of a .tdc file: a file header, then chunks that are checked and decoded alone.
 * Documentation/file-format.md is the specification.
 */
#ifndef TRACE_TDC_CHUNK_H
#define TRACE_TDC_CHUNK_H

#include <zstd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "trace/tdc/writer.h"

#define TDC_VERSION 1
#define FILE_MAGIC "\x89TDC\r\n\x1a\n"
#define CHUNK_MAGIC "\xc7TDK"

#define MAX_CHUNK_SIZE (64 * MIB) /* stored, and decompressed */
#define MAX_CHUNK_RECORDS 65536
#define MAX_BATCH_EVENTS (1U << 21)
#define MAX_BATCH_CHUNKS 4096

struct file_header {
	char magic[8];
	u32 version;
	u32 checksum;
};

enum chunk_kind {
	CHUNK_ASSETS = 1,
	CHUNK_SIDE_BAND = 2,
	CHUNK_EVENTS = 3,
	CHUNK_BATCH_END = 4,
	CHUNK_END = 5, /* ends a batch, and the trace */
};

/**
 * struct chunk_header - what precedes each payload
 * @magic: CHUNK_MAGIC
 * @kind: enum chunk_kind; a reader skips one that it does not know
 * @stored_size: bytes of zstd frames that follow
 * @size: bytes that they hold
 * @sequence: counts the chunks from 0
 * @records: records in the chunk
 * @samples: how many of those are samples
 * @samples_before: samples in all earlier chunks, modulo 2^32; tells what a gap has cost
 * @time: that of the latest record; at the end of a batch, the time before which all records are in
 * @payload_checksum: of the stored bytes
 * @checksum: of the members above
 */
struct chunk_header {
	char magic[4];
	u32 kind;
	u32 stored_size;
	u32 size;
	u32 sequence;
	u32 records;
	u32 samples;
	u32 samples_before;
	u64 time;
	u32 payload_checksum;
	u32 checksum;
};

/* Numbers chunks on their way to a sink, and puts the file header before the first. */
struct chunk_stream {
	struct chunk_sink *sink;
	bool started;
	u32 sequence;
	u32 samples;
};

/* Decompresses one payload at a time. A zeroed one is ready for use. */
struct inflater {
	ZSTD_DCtx *zstd;
	struct buffer bytes;
};

/* These return false unless the magic and the checksum are right. */
bool file_header_parse(const void *data, size_t size, struct file_header *header);
bool chunk_header_parse(const void *data, size_t size, struct chunk_header *header);

/*
 * Appends a chunk to @out. Each of @parts becomes a zstd frame, and so gets entropy tables of its
 * own. @header gives the kind, the counts and the time. False if memory ran out.
 */
bool chunk_pack(struct buffer *out, struct chunk_header header, const struct buffer *parts,
		size_t nr_parts, ZSTD_CCtx **zstd);

/* What earlier chunks have shown of one of their parts. It starts zeroed. */
struct compression_statistics {
	u8 chunks_until_comparison;
	bool has_few_repeats;
};

/*
 * The same for a series of like chunks, with an entry of @statistics for each part. The search for
 * repeats is most of zstd's time, so it is cut short in the parts where it has saved little.
 */
bool chunk_pack_adaptive(struct buffer *out, struct chunk_header header, const struct buffer *parts,
			 struct compression_statistics *statistics, size_t nr_parts,
			 ZSTD_CCtx **zstd);

/* Numbers the packed chunks in @data, in place, and hands them to the sink one by one. */
int chunk_stream_put(struct chunk_stream *stream, u8 *data, size_t size,
		     struct tracedec_error *err);

/* Writes a CHUNK_BATCH_END or a CHUNK_END. */
int chunk_stream_end_batch(struct chunk_stream *stream, enum chunk_kind kind, u64 time,
			   struct tracedec_error *err);

/* Checks a payload and points @bytes to its contents. Returns 0, -EBADMSG or -ENOMEM. */
int chunk_unpack(struct inflater *inflater, const struct chunk_header *header, const void *payload,
		 struct cursor *bytes);

void inflater_free(struct inflater *inflater);

#endif
