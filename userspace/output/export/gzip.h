/* SPDX-License-Identifier: GPL-2.0-only */
/* Compressing a stream as it is written. */
#ifndef OUTPUT_EXPORT_GZIP_H
#define OUTPUT_EXPORT_GZIP_H

#include <stdio.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"

struct gzip {
	FILE *out;
	z_stream stream;
};

/* Call gzip_free() even after a failure. Write errors stay in @out. */
int gzip_init(struct gzip *gzip, FILE *out, struct tracedec_error *err);
void gzip_free(struct gzip *gzip);

/* Takes all of @data, which it leaves empty. */
void gzip_write(struct gzip *gzip, struct buffer *data, bool is_last);

#endif
