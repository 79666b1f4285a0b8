// SPDX-License-Identifier: GPL-2.0-only
#include "import/perf_data/snapshot.h"

/* This much is read above the highest word that a walk is known to have needed. */
#define MARGIN KIB

/* An end that is further from SP is that of another thread, or of the stack before an exec. */
#define MAX_STACK_SIZE (64 * MIB)

static u8 *bytes_of(struct snapshot_reader *reader)
{
	return (u8 *)(reader->words + 1);
}

static bool read_range(struct snapshot_reader *reader, size_t start, size_t end)
{
	ssize_t got = perf_file_read_at(reader->file, bytes_of(reader) + start, end - start,
					reader->offset + start, reader->err);

	reader->status = got < 0 ? (int)got : (size_t)got != end - start;
	return !reader->status;
}

static bool read_rest(struct partial_segment *partial, u64 address)
{
	struct snapshot_reader *reader = container_of(partial, struct snapshot_reader, partial);

	if (reader->status || !read_range(reader, partial->size, reader->segment->size))
		return false;
	partial->size = reader->segment->size;
	*reader->walk_end = address + MARGIN;
	return true;
}

void snapshot_reader_init(struct snapshot_reader *reader)
{
	reader->partial.read_rest = read_rest;
	memset(reader->walk_ends, 0, sizeof(reader->walk_ends));
}

void snapshot_begin(struct snapshot_reader *reader, const struct perf_item *item,
		    struct perf_sample *sample, struct tracedec_error *err)
{
	reader->status = 0;
	reader->offset = item->record.stack_offset;
	reader->file = reader->offset ? perf_chunk_file(item->chunk) : NULL;
	reader->err = err;
	reader->words[0] = 0;
	if (reader->file)
		sample->stack = bytes_of(reader);
}

static void read_start(struct snapshot_reader *reader, u32 tid, struct perf_stack *stack)
{
	const struct segment *segment = &stack->segment;
	u64 size;

	reader->segment = segment;
	reader->walk_end = &reader->walk_ends[tid % NR_WALK_ENDS];
	size = *reader->walk_end - segment->address;
	reader->partial.size = min(size <= MAX_STACK_SIZE ? size : MARGIN, (u64)segment->size);
	stack->raw.partial = &reader->partial;
	read_range(reader, 0, reader->partial.size);
}

void snapshot_read(struct snapshot_reader *reader, const struct perf_sample *sample,
		   struct perf_stack *stack, bool in_part)
{
	struct segment *segment = &stack->segment;

	if (reader->file && in_part && segment->data == bytes_of(reader))
		read_start(reader, sample->origin.tid, stack);
	else if (reader->file)
		read_range(reader, 0, sample->stack_size);
	if ((uintptr_t)segment->data % sizeof(u64))
		segment->data = memmove(reader->words, segment->data, segment->size);
}
