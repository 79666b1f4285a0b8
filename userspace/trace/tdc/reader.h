/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a .tdc file. */
#ifndef TRACE_TDC_READER_H
#define TRACE_TDC_READER_H

#include "trace/input.h"
#include "trace/source.h"

bool reader_recognises(const u8 *start, size_t size);

/* @input stays the caller's, and must outlive the source. */
int reader_open(struct input *input, struct source **source, struct tracedec_error *err);

#endif
