/* SPDX-License-Identifier: GPL-2.0-only */
/* The payload of an event chunk: samples, switches and wake-ups, with their stacks. */
#ifndef TRACE_TDC_EVENTS_H
#define TRACE_TDC_EVENTS_H

#include "trace/tdc/chunk.h"

/* Which optional fields an event has. */
#define EVENT_CPU (1U << 0)
#define EVENT_STACK (1U << 1)
#define EVENT_COMM (1U << 2)
#define EVENT_PERIOD (1U << 3)
#define EVENT_COUNTER (1U << 4)
#define EVENT_NAME (1U << 5) /* of a sample's counter, or of the thread that is switched to */
#define EVENT_VALUE \
	(1U << 6) /* a sample has a value and a count of merged samples in STREAM_VALUES */

struct encoder;
struct decoder;

/* NULL if memory ran out. */
struct encoder *encoder_new(void);
void encoder_free(struct encoder *encoder);

/* After a failure the encoder can only be freed. */
int encoder_put(struct encoder *encoder, const struct record *event, struct tracedec_error *err);

/* The bytes that the open chunk holds before compression. */
size_t encoder_size(const struct encoder *encoder);

/* Must the chunk end before the next event? */
bool encoder_is_full(const struct encoder *encoder);

/* Appends the open chunk, if it has events, to @out and starts afresh. False if memory ran out. */
bool encoder_pack(struct encoder *encoder, struct buffer *out);

struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);

/* Starts on a payload from chunk_unpack(), which must stay until its events have been read. */
void decoder_start(struct decoder *decoder, struct cursor payload);

/*
 * Reads an event, which is valid until the next call. Returns 1, 0 for one of a later version,
 * -ENOMEM, -EBADMSG, or -E2BIG if it is past a limit.
 */
int decoder_next(struct decoder *decoder, struct record *event);

#endif
