// SPDX-License-Identifier: GPL-2.0-only
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd_errors.h>

#include "trace/tdc/chunk.h"
#include "trace/tdc/words.h"

#define ZSTD_LEVEL 1
#define SHORTEST_MATCH 4 /* the level's own is for text; here a byte stands for a whole word */

/* zstd takes ever longer strides while it finds no match, and with these it finds few. */
#define QUICK_SHORTEST_MATCH 7
#define QUICK_HASH_LOG 8
#define MIN_QUICK_SIZE (16 * KIB)
#define MAX_QUICK_GROWTH_PERCENT 8
#define CHUNKS_BETWEEN_COMPARISONS 15

_Static_assert(sizeof(struct file_header) == 16 && sizeof(struct chunk_header) == 48,
	       "headers are stored as they lie in memory");

static u32 checksum(const void *data, size_t size)
{
	return XXH32(data ?: "", size, 0);
}

#define header_checksum(header) checksum(header, offsetof(typeof(*(header)), checksum))

bool file_header_parse(const void *data, size_t size, struct file_header *header)
{
	struct cursor cur = cursor_over(data, size);

	return cursor_read(&cur, header, sizeof(*header)) &&
	       !memcmp(header->magic, FILE_MAGIC, sizeof(header->magic)) &&
	       header->checksum == header_checksum(header);
}

bool chunk_header_parse(const void *data, size_t size, struct chunk_header *header)
{
	struct cursor cur = cursor_over(data, size);

	return cursor_read(&cur, header, sizeof(*header)) &&
	       !memcmp(header->magic, CHUNK_MAGIC, sizeof(header->magic)) &&
	       header->checksum == header_checksum(header);
}

/* Returns the compressed size, or an error of zstd's. */
static size_t compress(ZSTD_CCtx *zstd, u8 *to, size_t room, const struct buffer *part, bool quick)
{
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch,
			       quick ? QUICK_SHORTEST_MATCH : SHORTEST_MATCH);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, quick ? QUICK_HASH_LOG : 0);
	return ZSTD_compress2(zstd, to, room, part->data, part->size);
}

static size_t compress_adaptive(ZSTD_CCtx *zstd, u8 *to, size_t room, const struct buffer *part,
				struct compression_statistics *statistics)
{
	size_t quick, thorough;

	if (!statistics || part->size < MIN_QUICK_SIZE)
		return compress(zstd, to, room, part, false);
	if (statistics->chunks_until_comparison--)
		return compress(zstd, to, room, part, statistics->has_few_repeats);
	statistics->chunks_until_comparison = CHUNKS_BETWEEN_COMPARISONS;
	quick = compress(zstd, to, room, part, true);
	if (ZSTD_isError(quick))
		return quick;
	thorough = compress(zstd, to, room, part, false);
	statistics->has_few_repeats = quick <= thorough + thorough / 100 * MAX_QUICK_GROWTH_PERCENT;
	return thorough;
}

bool chunk_pack(struct buffer *out, struct chunk_header header, const struct buffer *parts,
		size_t nr_parts, ZSTD_CCtx **zstd)
{
	return chunk_pack_adaptive(out, header, parts, NULL, nr_parts, zstd);
}

bool chunk_pack_adaptive(struct buffer *out, struct chunk_header header, const struct buffer *parts,
			 struct compression_statistics *statistics, size_t nr_parts,
			 ZSTD_CCtx **zstd)
{
	size_t room = 0;
	u8 *start, *payload;

	for (size_t i = 0; i < nr_parts; i++) {
		if (parts[i].failed)
			return false;
		room += ZSTD_compressBound(parts[i].size);
	}
	if (!*zstd)
		*zstd = ZSTD_createCCtx();
	start = buffer_reserve(out, sizeof(header) + room);
	if (!start || !*zstd)
		return false;
	payload = start + sizeof(header);
	header.size = 0;
	header.stored_size = 0;
	for (size_t i = 0; i < nr_parts; i++) {
		size_t size;

		if (!parts[i].size)
			continue;
		size = compress_adaptive(*zstd, payload + header.stored_size,
					 room - header.stored_size, &parts[i],
					 statistics ? &statistics[i] : NULL);
		if (ZSTD_isError(size))
			return false;
		header.size += parts[i].size;
		header.stored_size += size;
	}
	header.payload_checksum = checksum(payload, header.stored_size);
	memcpy(start, &header, sizeof(header));
	out->size += sizeof(header) + header.stored_size;
	return true;
}

static int start_stream(struct chunk_stream *stream, struct tracedec_error *err)
{
	struct file_header header = { .version = TDC_VERSION };

	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	header.checksum = header_checksum(&header);
	stream->started = true;
	return stream->sink->put(stream->sink, &header, sizeof(header), err);
}

int chunk_stream_put(struct chunk_stream *stream, u8 *data, size_t size, struct tracedec_error *err)
{
	int ret = stream->started ? 0 : start_stream(stream, err);
	struct chunk_header header;

	for (size_t at = 0; !ret && at < size; at += sizeof(header) + header.stored_size) {
		memcpy(&header, data + at, sizeof(header));
		memcpy(header.magic, CHUNK_MAGIC, sizeof(header.magic));
		header.sequence = stream->sequence++;
		header.samples_before = stream->samples;
		header.checksum = header_checksum(&header);
		memcpy(data + at, &header, sizeof(header));
		stream->samples += header.samples;
		ret = stream->sink->put(stream->sink, data + at,
					sizeof(header) + header.stored_size, err);
	}
	return ret;
}

int chunk_stream_end_batch(struct chunk_stream *stream, enum chunk_kind kind, u64 time,
			   struct tracedec_error *err)
{
	struct chunk_header header = { .kind = kind,
				       .time = time,
				       .payload_checksum = checksum("", 0) };

	return chunk_stream_put(stream, (u8 *)&header, sizeof(header), err);
}

int chunk_unpack(struct inflater *inflater, const struct chunk_header *header, const void *payload,
		 struct cursor *bytes)
{
	size_t size;
	u8 *to;

	if (header->payload_checksum != checksum(payload, header->stored_size))
		return -EBADMSG;
	if (!inflater->zstd)
		inflater->zstd = ZSTD_createDCtx();
	to = buffer_reserve(&inflater->bytes, header->size + STREAM_PADDING);
	if (!to || !inflater->zstd)
		return -ENOMEM;
	size = ZSTD_decompressDCtx(inflater->zstd, to, header->size, payload, header->stored_size);
	if (size != header->size)
		return ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;
	memset(to + size, 0, STREAM_PADDING);
	*bytes = cursor_over(to, size);
	return 0;
}

void inflater_free(struct inflater *inflater)
{
	ZSTD_freeDCtx(inflater->zstd);
	buffer_free(&inflater->bytes);
	inflater->zstd = NULL;
}
