/* SPDX-License-Identifier: GPL-2.0-only */
/* Side-band and asset records as bytes. Each stands alone, so it can be kept and moved as bytes. */
#ifndef TRACE_TDC_FIELDS_H
#define TRACE_TDC_FIELDS_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "trace/record.h"

/* Appends a record; @out tells if memory ran out. */
void fields_encode(struct buffer *out, const struct record *record);

/*
 * Reads the next record, which points into the bytes. Returns false for one to skip, which only a
 * later version knows, and for damage, which fails the cursor.
 */
bool fields_decode(struct cursor *cur, struct record *record);

#endif
