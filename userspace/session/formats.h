/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling the format of a trace from its first bytes. */
#ifndef SESSION_FORMATS_H
#define SESSION_FORMATS_H

#include "trace/input.h"
#include "trace/source.h"

/* @input stays the caller's, and must outlive the source. */
int formats_open(struct input *input, struct source **source, struct tracedec_error *err);

/*
 * Opens one file, or with @others the files of a recording. *@input starts as NULL, and the caller
 * frees it after the source, even on failure.
 */
int formats_open_files(const char *path, const char *const *others, struct input **input,
		       struct source **source, struct tracedec_error *err);

#endif
