// SPDX-License-Identifier: GPL-2.0-only
/*
 * The .tdc reader. No mutation gets past a checksum, so most inputs are taken as the contents of a
 * chunk and sealed here. Whatever events come out must survive being written and read again.
 */
#include <stdlib.h>

#include "support/synthetic_records.h"
#include "support/memory_trace.h"
#include "trace/tdc/events.h"
#include "trace/live/flight.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

struct copier {
	struct record_sink sink;
	struct writer *writer; /* or NULL */
	bool refused;
	u64 sum;
};

static int copy_record(struct record_sink *sink, const struct record *record,
		       struct tracedec_error *err)
{
	struct copier *copier = container_of(sink, struct copier, sink);
	u64 sum = digest(record);

	if (record->type != RECORD_END)
		copier->sum += sum;
	if (copier->writer && !copier->refused)
		copier->refused = writer_put(copier->writer, record, NULL);
	return 0;
}

static void seal(struct chunk_sink *sink, const u8 *data, size_t size)
{
	struct chunk_header header = { .kind = 1 + data[0] % 4 % 3,
				       .records = data[1],
				       .time = -1 };
	struct buffer payload = { .data = (u8 *)data + 2, .size = size - 2 }, packed = {};
	struct chunk_stream stream = { .sink = sink };
	static ZSTD_CCtx *zstd;

	chunk_pack(&packed, header, &payload, 1, &zstd);
	chunk_stream_put(&stream, packed.data, packed.size, NULL);
	chunk_stream_end_batch(&stream, CHUNK_BATCH_END, 1, NULL);
	chunk_stream_end_batch(&stream, CHUNK_END, 9, NULL);
	buffer_free(&packed);
}

static void check_round_trip(const u8 *data, size_t size)
{
	struct memory_file file = MEMORY_FILE;
	struct copier first = { .sink.put = copy_record, .writer = writer_new(&file.sink, 1) };
	struct copier second = { .sink.put = copy_record };

	if (!read_back(data, size, &first.sink, NULL) && !first.refused &&
	    (writer_finish(first.writer, 0, NULL) ||
	     read_back(file.bytes.data, file.bytes.size, &second.sink, NULL) ||
	     first.sum != second.sum))
		abort();
	writer_free(first.writer);
	buffer_free(&file.bytes);
}

static void fold_into_checkpoint(const u8 *data, size_t size)
{
	struct memory_file file = MEMORY_FILE;
	struct flight_snapshot *snapshot = NULL;
	struct flight *flight;

	if (flight_new(FLIGHT_MIN_SIZE, 1, &flight, NULL))
		abort();
	seal(flight_sink(flight), data, size);
	if (flight_snapshot(flight, &snapshot, NULL) ||
	    flight_snapshot_write(snapshot, &file.sink, NULL))
		abort();
	flight_snapshot_free(snapshot);
	flight_free(flight);
	buffer_free(&file.bytes);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct memory_file file = MEMORY_FILE;

	if (size < 2 || reader_recognises(data, size)) {
		check_round_trip(data, size);
		return 0;
	}
	seal(&file.sink, data, size);
	check_round_trip(file.bytes.data, file.bytes.size);
	if (1 + data[0] % 4 % 3 != CHUNK_EVENTS)
		fold_into_checkpoint(data, size);
	buffer_free(&file.bytes);
	return 0;
}
