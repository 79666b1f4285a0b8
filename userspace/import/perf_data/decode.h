/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning perf's samples and switch records into events. This runs on the workers. */
#ifndef IMPORT_PERF_DATA_DECODE_H
#define IMPORT_PERF_DATA_DECODE_H

#include "import/perf_data/order.h"

/* Each worker has one. */
struct perf_decoder;

/* NULL if memory ran out. */
struct perf_decoder *perf_decoder_new(u16 machine);
void perf_decoder_free(struct perf_decoder *decoder);

/*
 * Returns 1 if the record was damaged, and has been delivered without its stack; else 0. With
 * @in_part the stack may have a partial segment.
 */
int perf_decode(struct perf_decoder *decoder, const struct perf_item *item, bool in_part,
		struct record_sink *sink, struct tracedec_error *err);

#endif
