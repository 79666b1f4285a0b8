/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a .tdc file into memory, and reads one from memory into a record sink. */
#ifndef TESTS_MEMORY_TRACE_H
#define TESTS_MEMORY_TRACE_H

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/io.h"
#include "trace/tdc/reader.h"
#include "trace/tdc/writer.h"

struct memory_file {
	struct chunk_sink sink;
	struct buffer bytes;
};

static inline int memory_put(struct chunk_sink *sink, const void *data, size_t size,
			     struct tracedec_error *err)
{
	buffer_append(&container_of(sink, struct memory_file, sink)->bytes, data, size);
	return 0;
}

#define MEMORY_FILE ((struct memory_file){ .sink.put = memory_put })

/* Returns 0 at the end of the source, or a negative errno value. */
static inline int drain(struct source *source, struct record_sink *sink, struct tracedec_error *err)
{
	const struct source_ops *ops = source->ops;
	struct block *block;
	void *scratch = NULL;
	int ret;

	while ((ret = ops->read(source, sink, &block, err)) > 0) {
		ret = ops->decode(source, block, &scratch, sink, err);
		ret = ops->release(source, block, sink, err) ?: ret;
		if (ret)
			break;
	}
	ops->free_scratch(scratch);
	return ret || !ops->finish ? ret : ops->finish(source, sink, err);
}

static inline int read_back(const void *data, size_t size, struct record_sink *sink,
			    struct tracedec_error *err)
{
	int fd = memfd_create("trace", 0), ret = io_write(fd, data, size);
	struct source *source = NULL;
	struct input *input = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ret = ret ?: input_open(path, &input, err) ?: reader_open(input, &source, err);
	if (!ret) {
		ret = drain(source, sink, err);
		source->ops->free(source);
	}
	input_free(input);
	close(fd);
	return ret;
}

#endif
