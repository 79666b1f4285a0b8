// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/array.h"
#include "base/io.h"
#include "trace/live/checkpoint.h"
#include "trace/tdc/fields.h"
#include "trace/live/flight.h"
#include "trace/tdc/replay.h"

/*
 * Copies of files and kernel code are written once, so any later snapshot may need any of them. They
 * go to a temporary file. One that finds no room there is reported by the decoder as missing.
 */
#define MAX_ARCHIVE_IN_MEMORY (256 * KIB)
#define MAX_ARCHIVE_SIZE (2048 * MIB)

struct chunk {
	struct chunk *next;
	atomic_uint references;
	struct chunk_header header;
	u8 payload[];
};

struct archive {
	int fd; /* or -1 */
	u64 file_size;
	struct buffer chunks; /* those that come after the file's */
};

struct flight {
	struct chunk_sink sink;
	struct record_sink expired;
	u64 limit;
	u64 span_ns;
	bool forgets_copies;

	pthread_mutex_t lock; /* guards all below */
	struct chunk *head;
	struct chunk *tail;
	struct chunk *last_batch_end;
	u64 bytes;
	u64 start; /* when the last expired batch ended, or 0 */
	struct checkpoint *checkpoint;
	struct archive archive;
	struct buffer to_archive; /* records on their way to the archive */
	u32 nr_to_archive;
	struct replay replay;
	ZSTD_CCtx *zstd;
};

struct flight_snapshot {
	struct chunk_sink checkpoint_sink;
	struct buffer checkpoint; /* as chunks */
	struct archive archive;
	ARRAY(struct chunk *) chunks;
	u64 end;
};

static size_t size_of(const struct chunk *chunk)
{
	return sizeof(chunk->header) + chunk->header.stored_size;
}

static bool ends_batch(const struct chunk *chunk)
{
	return chunk->header.kind == CHUNK_BATCH_END || chunk->header.kind == CHUNK_END;
}

static void put_chunk(struct chunk *chunk)
{
	if (atomic_fetch_sub(&chunk->references, 1) == 1)
		free(chunk);
}

static void archive_clear(struct archive *archive)
{
	if (archive->fd >= 0)
		close(archive->fd);
	buffer_free(&archive->chunks);
}

static void archive_spill(struct archive *archive)
{
	if (archive->chunks.size < MAX_ARCHIVE_IN_MEMORY)
		return;
	if (archive->fd < 0)
		archive->fd = max(io_temporary(), -1);
	if (archive->fd >= 0 && archive->file_size < MAX_ARCHIVE_SIZE &&
	    lseek(archive->fd, archive->file_size, SEEK_SET) >= 0 &&
	    !io_write(archive->fd, archive->chunks.data, archive->chunks.size))
		archive->file_size += archive->chunks.size;
	buffer_clear(&archive->chunks);
}

static int take_expired(struct record_sink *sink, const struct record *record,
			struct tracedec_error *err)
{
	struct flight *flight = container_of(sink, struct flight, expired);

	if (record->type != RECORD_FILE && record->type != RECORD_KERNEL_CODE)
		return checkpoint_apply(flight->checkpoint, record) ? fail_memory(err) : 0;
	/* The vDSO is saved only once. */
	if (record->type == RECORD_FILE && flight->forgets_copies &&
	    record->file.file.path[0] != '[')
		return 0;
	fields_encode(&flight->to_archive, record);
	flight->nr_to_archive++;
	return 0;
}

static int expire_chunk(struct flight *flight, const struct chunk *chunk,
			struct tracedec_error *err)
{
	const struct chunk_header *header = &chunk->header;
	struct chunk_header archived = { .kind = CHUNK_ASSETS };
	struct replay_result result;
	int ret;

	if (ends_batch(chunk)) {
		flight->start = header->time;
		checkpoint_prune(flight->checkpoint, flight->start);
		return 0;
	}
	if (header->records == header->samples)
		return 0;
	buffer_clear(&flight->to_archive);
	flight->nr_to_archive = 0;
	ret = replay_chunk(&flight->replay, header, chunk->payload, &flight->expired, &result, err);
	if (ret || !flight->nr_to_archive)
		return ret;
	archived.records = flight->nr_to_archive;
	if (!chunk_pack(&flight->archive.chunks, archived, &flight->to_archive, 1, &flight->zstd))
		return fail_memory(err);
	archive_spill(&flight->archive);
	return 0;
}

/* The last chunk of the oldest batch if that batch is due to expire, else NULL. */
static const struct chunk *expiring_batch_end(const struct flight *flight)
{
	const struct chunk *end = flight->head, *newest = flight->last_batch_end;

	if (!newest)
		return NULL;
	while (!ends_batch(end))
		end = end->next;
	if (end == newest)
		return NULL;
	if (flight->span_ns && end->header.time + flight->span_ns <= newest->header.time)
		return end;
	return flight->bytes > flight->limit ? end : NULL;
}

static int expire_until(struct flight *flight, const struct chunk *end, struct tracedec_error *err)
{
	int ret = 0;

	for (const struct chunk *after = end->next; !ret && flight->head != after;) {
		struct chunk *chunk = flight->head;

		ret = expire_chunk(flight, chunk, err);
		flight->head = chunk->next;
		flight->bytes -= size_of(chunk) + offsetof(struct chunk, header);
		put_chunk(chunk);
	}
	return ret;
}

static int expire(struct flight *flight, struct tracedec_error *err)
{
	int ret = 0;

	for (const struct chunk *end; !ret && (end = expiring_batch_end(flight));)
		ret = expire_until(flight, end, err);
	return ret;
}

static int flight_put(struct chunk_sink *sink, const void *data, size_t size,
		      struct tracedec_error *err)
{
	struct flight *flight = container_of(sink, struct flight, sink);
	struct chunk_header header;
	struct chunk *chunk;
	int ret = 0;

	if (!chunk_header_parse(data, size, &header))
		return 0; /* the file header */
	chunk = malloc(sizeof(*chunk) + header.stored_size);
	if (!chunk)
		return fail_memory(err);
	*chunk = (struct chunk){ .references = 1, .header = header };
	memcpy(chunk->payload, (const u8 *)data + sizeof(header), header.stored_size);

	pthread_mutex_lock(&flight->lock);
	*(flight->head ? &flight->tail->next : &flight->head) = chunk;
	flight->tail = chunk;
	flight->bytes += size_of(chunk) + offsetof(struct chunk, header);
	if (ends_batch(chunk)) {
		flight->last_batch_end = chunk;
		ret = expire(flight, err);
	}
	pthread_mutex_unlock(&flight->lock);
	return ret;
}

int flight_new(u64 bytes, u64 span_ns, struct flight **result, struct tracedec_error *err)
{
	struct flight *flight;

	if (bytes < FLIGHT_MIN_SIZE)
		return fail(err, -EINVAL,
			    "cannot keep a trace in %" PRIu64 " bytes; the minimum is %zuM", bytes,
			    FLIGHT_MIN_SIZE / MIB);
	flight = malloc(sizeof(*flight));
	if (!flight)
		return fail_memory(err);
	*flight = (struct flight){ .sink.put = flight_put,
				   .expired.put = take_expired,
				   .limit = bytes,
				   .span_ns = span_ns,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .checkpoint = checkpoint_new(),
				   .archive.fd = -1 };
	if (!flight->checkpoint) {
		flight_free(flight);
		return fail_memory(err);
	}
	*result = flight;
	return 0;
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;
	while (flight->head) {
		struct chunk *chunk = flight->head;

		flight->head = chunk->next;
		put_chunk(chunk);
	}
	checkpoint_free(flight->checkpoint);
	archive_clear(&flight->archive);
	buffer_free(&flight->to_archive);
	replay_clear(&flight->replay);
	ZSTD_freeCCtx(flight->zstd);
	pthread_mutex_destroy(&flight->lock);
	free(flight);
}

struct chunk_sink *flight_sink(struct flight *flight)
{
	return &flight->sink;
}

void flight_forget_copies(struct flight *flight)
{
	flight->forgets_copies = true;
}

u64 flight_start(struct flight *flight)
{
	u64 start;

	pthread_mutex_lock(&flight->lock);
	start = flight->start;
	pthread_mutex_unlock(&flight->lock);
	return start;
}

size_t flight_size(struct flight *flight)
{
	size_t size;

	pthread_mutex_lock(&flight->lock);
	size = flight->bytes + flight->archive.chunks.size + checkpoint_size(flight->checkpoint);
	pthread_mutex_unlock(&flight->lock);
	return size;
}

static int checkpoint_put(struct chunk_sink *sink, const void *data, size_t size,
			  struct tracedec_error *err)
{
	struct buffer *checkpoint =
		&container_of(sink, struct flight_snapshot, checkpoint_sink)->checkpoint;

	if (size >= sizeof(struct chunk_header))
		buffer_append(checkpoint, data, size);
	return checkpoint->failed ? fail_memory(err) : 0;
}

static int write_checkpoint(struct flight *flight, u32 host_flags, struct chunk_sink *out,
			    struct tracedec_error *err)
{
	struct writer *writer = writer_new(out, 1);
	int ret;

	if (!writer)
		return fail_memory(err);
	ret = checkpoint_write(flight->checkpoint, flight->start, host_flags, writer, err);
	if (!ret)
		ret = writer_flush(writer, flight->start, err);
	writer_free(writer);
	return ret;
}

static int take_snapshot(struct flight *flight, struct flight_snapshot *snapshot,
			 struct tracedec_error *err)
{
	const struct archive *archive = &flight->archive;

	buffer_append(&snapshot->archive.chunks, archive->chunks.data, archive->chunks.size);
	if (snapshot->archive.chunks.failed)
		return fail_memory(err);
	if (archive->file_size) {
		snapshot->archive.file_size = archive->file_size;
		snapshot->archive.fd = fcntl(archive->fd, F_DUPFD_CLOEXEC, 0);
		if (snapshot->archive.fd < 0)
			return fail_errno(err, "cannot take a snapshot: %m");
	}
	for (struct chunk *chunk = flight->head; flight->last_batch_end; chunk = chunk->next) {
		if (!array_push(&snapshot->chunks, chunk))
			return fail_memory(err);
		atomic_fetch_add(&chunk->references, 1);
		snapshot->end = chunk->header.time;
		if (chunk == flight->last_batch_end)
			break;
	}
	return flight->start ? write_checkpoint(flight, 0, &snapshot->checkpoint_sink, err) : 0;
}

int flight_snapshot(struct flight *flight, struct flight_snapshot **result,
		    struct tracedec_error *err)
{
	struct flight_snapshot *snapshot = calloc(1, sizeof(*snapshot));
	int ret;

	if (!snapshot)
		return fail_memory(err);
	snapshot->checkpoint_sink.put = checkpoint_put;
	snapshot->archive.fd = -1;
	pthread_mutex_lock(&flight->lock);
	ret = take_snapshot(flight, snapshot, err);
	pthread_mutex_unlock(&flight->lock);
	if (ret)
		flight_snapshot_free(snapshot);
	else
		*result = snapshot;
	return ret;
}

static int copy_archive(struct renumberer *renumberer, const struct archive *archive,
			struct tracedec_error *err)
{
	int ret = 0;

	for (u64 offset = 0; !ret && offset < archive->file_size;) {
		struct chunk_header header = {};
		ssize_t got = io_read_at(archive->fd, &header, sizeof(header), offset);
		ssize_t size = sizeof(header) + header.stored_size;
		u8 *data = buffer_reserve(&renumberer->copy, size);

		if (!data)
			return fail_memory(err);
		if (got != sizeof(header) || io_read_at(archive->fd, data, size, offset) != size)
			return fail(err, -EIO, "cannot read back the binaries in a temporary file");
		ret = chunk_stream_put(&renumberer->stream, data, size, err);
		offset += size;
	}
	return ret   ?:
		       renumberer->sink.put(&renumberer->sink, archive->chunks.data,
					    archive->chunks.size, err);
}

int flight_write_continuation(struct flight *flight, struct renumberer *out,
			      struct tracedec_error *err)
{
	int ret;

	pthread_mutex_lock(&flight->lock);
	ret = flight->last_batch_end ? expire_until(flight, flight->last_batch_end, err) : 0;
	flight->last_batch_end = NULL;
	ret = ret ?: copy_archive(out, &flight->archive, err);
	ret = ret ?: write_checkpoint(flight, HOST_CONTINUES, &out->sink, err);
	pthread_mutex_unlock(&flight->lock);
	return ret;
}

int flight_snapshot_append(const struct flight_snapshot *snapshot, struct renumberer *out,
			   struct tracedec_error *err)
{
	struct chunk_sink *sink = &out->sink;
	int ret = copy_archive(out, &snapshot->archive, err);
	bool ended = false;

	ret = ret ?: sink->put(sink, snapshot->checkpoint.data, snapshot->checkpoint.size, err);
	for (size_t i = 0; !ret && i < snapshot->chunks.count; i++) {
		const struct chunk *chunk = snapshot->chunks.items[i];

		ended = chunk->header.kind == CHUNK_END;
		ret = sink->put(sink, (const u8 *)chunk + offsetof(struct chunk, header),
				size_of(chunk), err);
	}
	return ret || ended ? ret : renumberer_end_trace(out, snapshot->end, err);
}

int flight_snapshot_write(const struct flight_snapshot *snapshot, struct chunk_sink *out,
			  struct tracedec_error *err)
{
	struct renumberer renumberer;
	int ret;

	renumberer_init(&renumberer, out);
	ret = flight_snapshot_append(snapshot, &renumberer, err);
	renumberer_free(&renumberer);
	return ret;
}

u64 flight_snapshot_samples(const struct flight_snapshot *snapshot)
{
	u64 samples = 0;

	array_for_each(chunk, &snapshot->chunks)
		samples += (*chunk)->header.samples;
	return samples;
}

void flight_snapshot_free(struct flight_snapshot *snapshot)
{
	if (!snapshot)
		return;
	array_for_each(chunk, &snapshot->chunks)
		put_chunk(*chunk);
	array_free(&snapshot->chunks);
	archive_clear(&snapshot->archive);
	buffer_free(&snapshot->checkpoint);
	free(snapshot);
}
