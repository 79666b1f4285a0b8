/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Saving what will be gone when the trace is decoded: kernel symbols, the vDSO, build IDs, files
 * that are deleted or out of reach, JIT names and cgroups.
 *
 * The recorder shows every record to this stage, which writes what they need to a sink.
 */
#ifndef CAPTURE_ASSETS_ASSETS_H
#define CAPTURE_ASSETS_ASSETS_H

#include "trace/tdc/writer.h"

struct assets;
struct held_files;

/*
 * With @kernel_code it also saves the kernel's text and ORC tables. @held is NULL unless the decoder
 * is in this process. Returns NULL if memory ran out.
 */
struct assets *assets_new(struct record_sink *sink, bool kernel_code, struct held_files *held);
void assets_free(struct assets *assets);

/*
 * Does the slow work before the rings start to fill: gets at the kernel's symbols if there will be
 * @kernel frames, and opens the files that @records map. It writes nothing to the sink.
 */
int assets_prepare(struct assets *assets, bool kernel, const struct record *records, size_t count,
		   struct tracedec_error *err);

/*
 * Passes a side-band record on to the sink. A RECORD_MAP comes with the kernel's own path, device
 * and inode, as MAP_KIND_CODE if it is executable and MAP_KIND_DATA if not. It is classified and
 * completed here, and dropped if nothing could need it.
 */
int assets_side_band(struct assets *assets, struct record *record, struct tracedec_error *err);

/* Looks at an event, which the caller writes afterwards. */
int assets_event(struct assets *assets, const struct record *event, struct tracedec_error *err);

/*
 * Would assets_flush() have nothing to wait for? Returns 1, 0 while symbols or files are being read
 * in the background, or a negative errno value. Copies of files go straight to @writer.
 */
int assets_ready(struct assets *assets, struct writer *writer, u64 time,
		 struct tracedec_error *err);

/* Catches up with JIT maps and changed files, before a batch ends. @last is the final batch. */
int assets_flush(struct assets *assets, struct writer *writer, u64 time, bool last,
		 struct tracedec_error *err);

/* Puts the sampled binaries that the trace does not hold into the build-ID cache. */
int assets_cache_binaries(struct assets *assets, struct tracedec_error *err);

/*
 * For the start of a new file: the binaries that are sampled from now on are copied again. Returns 1,
 * 0 if copies for the old file are still to be written, or a negative errno value.
 */
int assets_restart(struct assets *assets, u64 time, struct tracedec_error *err);

#endif
