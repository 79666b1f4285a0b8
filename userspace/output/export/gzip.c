// SPDX-License-Identifier: GPL-2.0-only
#include "output/export/gzip.h"

#define GZIP_WRAPPER 16 /* added to the window's bits; its header has no time and no name */
#define LEVEL 3
#define MEMORY_LEVEL 8

int gzip_init(struct gzip *gzip, FILE *out, struct tracedec_error *err)
{
	*gzip = (struct gzip){ .out = out };
	if (deflateInit2(&gzip->stream, LEVEL, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail_memory(err);
	return 0;
}

void gzip_free(struct gzip *gzip)
{
	deflateEnd(&gzip->stream);
}

void gzip_write(struct gzip *gzip, struct buffer *data, bool is_last)
{
	z_stream *stream = &gzip->stream;
	u8 packed[16 * KIB];

	stream->next_in = data->data;
	stream->avail_in = data->size;
	do {
		stream->next_out = packed;
		stream->avail_out = sizeof(packed);
		deflate(stream, is_last ? Z_FINISH : Z_NO_FLUSH);
		fwrite(packed, 1, sizeof(packed) - stream->avail_out, gzip->out);
	} while (!stream->avail_out);
	data->size = 0;
}
