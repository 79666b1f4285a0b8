/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Copying the names of JIT code into the trace.
 *
 * A process is watched from its first JIT region on. The directories of its files are opened at once,
 * as it sees them, so that a map which it writes only as it exits is found even if its container
 * is gone by then.
 */
#ifndef CAPTURE_ASSETS_JIT_FILES_H
#define CAPTURE_ASSETS_JIT_FILES_H

#include "trace/record.h"

struct jit_files;

/* @sink gets RECORD_JIT and RECORD_NOTE. NULL if memory ran out. */
struct jit_files *jit_files_new(struct record_sink *sink);
void jit_files_free(struct jit_files *files);

/* Looks at a side-band record; at a RECORD_MAP once it has its kind. */
int jit_files_side_band(struct jit_files *files, const struct record *record,
			struct tracedec_error *err);

/* Reads what is new. The more often, the better the times of a map's lines. */
int jit_files_poll(struct jit_files *files, bool last, struct tracedec_error *err);

#endif
