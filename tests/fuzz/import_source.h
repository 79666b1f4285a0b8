/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives an importer over some bytes as a session would, and reads all that it delivers. */
#ifndef TESTS_FUZZ_IMPORT_SOURCE_H
#define TESTS_FUZZ_IMPORT_SOURCE_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/synthetic_records.h"
#include "import/import.h"

struct observer {
	struct record_sink sink;
	u64 digest;
	u64 samples;
	u64 last_time;
	bool sorted;
};

static int observe(struct record_sink *sink, const struct record *record,
		   struct tracedec_error *err)
{
	struct observer *observer = container_of(sink, struct observer, sink);

	observer->digest += digest(record);
	observer->samples += record->type == RECORD_SAMPLE;
	if (!record_is_event(record->type))
		return 0;
	if (observer->sorted && record->time < observer->last_time)
		abort();
	observer->last_time = record->time;
	return 0;
}

static void drain(struct source *source, struct observer *observer)
{
	const struct source_ops *ops = source->ops;
	struct tracedec_error err;
	void *scratch = NULL;
	struct block *block;

	while (ops->read(source, &observer->sink, &block, &err) > 0) {
		observer->sorted = !block->unsorted;
		if (ops->decode(source, block, &scratch, &observer->sink, &err) ||
		    ops->release(source, block, &observer->sink, &err))
			abort();
	}
	ops->finish(source, &observer->sink, &err);
	ops->free_scratch(scratch);
	ops->free(source);
}

/* Returns the number of samples. */
static u64 import_bytes(const u8 *data, size_t size)
{
	struct observer observer = { .sink.put = observe };
	int fd = memfd_create("fuzz", MFD_CLOEXEC);
	struct tracedec_error err;
	struct source *source;
	struct input *input;
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!input_open(path, &input, &err)) {
		if (!import_open(input, &source, &err))
			drain(source, &observer);
		input_free(input);
	}
	close(fd);
	return observer.samples;
}

#endif
