/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writing one recording to numbered files. Each file but the first starts with a checkpoint, so it
 * opens alone, and each batch goes into exactly one.
 */
#ifndef CAPTURE_ROTATION_H
#define CAPTURE_ROTATION_H

#include "trace/tdc/writer.h"

struct rotation;

/* The files are "@base.N", from the first number above those that exist. @max_files may be 0. */
int rotation_new(const char *base, u64 max_files, struct rotation **result,
		 struct tracedec_error *err);
void rotation_free(struct rotation *rotation);

struct chunk_sink *rotation_sink(struct rotation *rotation);

/* Gives the first file its name. */
int rotation_start(struct rotation *rotation, struct tracedec_error *err);

/* Call this between batches, when the last one ended at @time. */
int rotation_next_file(struct rotation *rotation, u64 time, struct tracedec_error *err);

int rotation_finish(struct rotation *rotation, struct tracedec_error *err);

/* The bytes written to all files. */
u64 rotation_size(const struct rotation *rotation);

#endif
