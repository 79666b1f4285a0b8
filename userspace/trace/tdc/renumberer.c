// SPDX-License-Identifier: GPL-2.0-only
#include "trace/tdc/renumberer.h"

static int put_chunks(struct chunk_sink *sink, const void *data, size_t size,
		      struct tracedec_error *err)
{
	struct renumberer *renumberer = container_of(sink, struct renumberer, sink);

	if (size < sizeof(struct chunk_header))
		return 0;
	buffer_clear(&renumberer->copy);
	buffer_append(&renumberer->copy, data, size);
	if (renumberer->copy.failed)
		return fail_memory(err);
	return chunk_stream_put(&renumberer->stream, renumberer->copy.data, size, err);
}

void renumberer_init(struct renumberer *renumberer, struct chunk_sink *out)
{
	*renumberer = (struct renumberer){ .sink.put = put_chunks, .stream.sink = out };
}

void renumberer_free(struct renumberer *renumberer)
{
	buffer_free(&renumberer->copy);
}

int renumberer_end_trace(struct renumberer *renumberer, u64 time, struct tracedec_error *err)
{
	struct writer *writer = writer_new(&renumberer->sink, 1);
	int ret = writer ? writer_finish(writer, time, err) : fail_memory(err);

	writer_free(writer);
	return ret;
}
