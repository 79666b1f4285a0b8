/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading and compressing copies of files for the trace, as a background job: a disk may take its time. */
#ifndef CAPTURE_ASSETS_COPIER_H
#define CAPTURE_ASSETS_COPIER_H

#include "base/array.h"
#include "base/background_job.h"
#include "trace/tdc/chunk.h"

#define COPY_SHARE (4 * MIB) /* the bytes that one background job reads */

struct open_file {
	struct file_id id;
	int fd;
};

/**
 * struct copier - a zeroed one is idle
 * @job: while it runs, it owns every other member
 * @sink: turns pieces into @chunks
 * @files: to be copied, in order
 * @nr_done: how many of them have been copied or given up
 * @excerpt: the excerpt of the next file, if its copy has begun
 * @time: for the records
 * @copied: bytes read
 * @piece: a record on its way to @chunks
 * @chunks: the compressed output
 * @zstd: compresses @chunks
 * @failed: memory ran out
 */
struct copier {
	struct background_job job;
	struct record_sink sink;
	ARRAY(const struct open_file *) files;
	size_t nr_done;
	struct excerpt *excerpt;
	u64 time;
	size_t copied;
	struct buffer piece;
	struct buffer chunks;
	ZSTD_CCtx *zstd;
	bool failed;
};

/*
 * Copies the next share of @files, which must start with those that the last background job was not
 * done
 * with. They stay as they are until copier_collect(). False if memory ran out.
 */
bool copier_start(struct copier *copier, struct open_file *const *files, size_t count, u64 time);

/* Call this only while the job is idle. It writes the new chunks, and adds its size to @copied. Returns the files done. */
int copier_collect(struct copier *copier, struct writer *writer, size_t *copied,
		   struct tracedec_error *err);

void copier_free(struct copier *copier);

#endif
