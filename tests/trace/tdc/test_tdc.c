// SPDX-License-Identifier: GPL-2.0-only
/* Seeded properties of the .tdc writer, the reader and the live chunk queue. */
#include <poll.h>

#include "base/table.h"
#include "support/synthetic_records.h"
#include "support/memory_trace.h"
#include "trace/tdc/chunk.h"
#include "trace/live/chunk_queue.h"
#include "trace/tdc/history.h"

#include <kselftest_harness.h>

struct truth {
	u64 digest;
	bool seen;
};

/* The records that were written, and how those that were read compare. */
struct digests {
	struct record_sink sink;
	struct table truths;
	size_t samples;
	struct {
		size_t records, samples, unexpected, late_assets, others;
		u64 dropped_samples;
		char damaged[512], truncated[512];
	} read;
};

static int check_record(struct record_sink *sink, const struct record *r,
			struct tracedec_error *err)
{
	struct digests *digests = container_of(sink, struct digests, sink);
	struct truth *truth = table_find(&digests->truths, &(u64){ digest(r) });

	if (truth && !truth->seen) {
		truth->seen = true;
		digests->read.records++;
		digests->read.samples += r->type == RECORD_SAMPLE;
		digests->read.late_assets += record_is_asset(r->type) && digests->read.others;
		digests->read.others += !record_is_asset(r->type);
	} else if (r->type == RECORD_NOTE && !strcmp(r->note.code, "chunk-damaged")) {
		snprintf(digests->read.damaged, 512, "%s", r->note.message);
	} else if (r->type == RECORD_NOTE && !strcmp(r->note.code, "file-truncated")) {
		snprintf(digests->read.truncated, 512, "%s", r->note.message);
	} else if (r->type == RECORD_LOSS && r->tid == ID_UNKNOWN) {
		digests->read.dropped_samples +=
			r->loss.cause == LOSS_UNREAD_SAMPLES ? r->loss.count : 0;
	} else if (r->type != RECORD_END) {
		digests->read.unexpected++;
	}
	return 0;
}

static void expect_record(struct digests *digests, const struct record *record)
{
	table_add(&digests->truths, &(u64){ digest(record) });
	digests->samples += record->type == RECORD_SAMPLE;
}

static int write_synthetic(struct digests *digests, struct chunk_sink *sink, u64 seed, size_t count,
			   size_t batch)
{
	struct writer *writer = writer_new(sink, 1 + seed % 4);
	struct record_generator *gen = calloc(1, sizeof(*gen));
	int ret = 0;

	gen->state = seed << 32;
	for (size_t i = 1; !ret && i <= count; i++) {
		struct record record = generate_record(gen);

		expect_record(digests, &record);
		ret = writer_put(writer, &record, NULL);
		if (!ret && i % batch == 0)
			ret = writer_flush(writer, gen->time, NULL);
	}
	ret = ret ?: writer_finish(writer, gen->time, NULL);
	writer_free(writer);
	free(gen);
	return ret;
}

static int read_and_compare(struct digests *digests, const void *data, size_t size,
			    struct tracedec_error *err)
{
	struct truth *truth;

	table_for_each(truth, &digests->truths)
		truth->seen = false;
	memset(&digests->read, 0, sizeof(digests->read));
	return read_back(data, size, &digests->sink, err);
}

static size_t samples_said_lost(const struct digests *digests)
{
	const char *count = strstr(digests->read.damaged, "with them ");

	return count ? strtoul(count + strlen("with them "), NULL, 10) : 0;
}

FIXTURE(tdc)
{
	struct memory_file file;
	struct digests digests;
	struct tracedec_error err;
};

FIXTURE_SETUP(tdc)
{
	self->file = MEMORY_FILE;
	self->digests =
		(struct digests){ .sink.put = check_record, .truths = TABLE(struct truth, digest) };
}

FIXTURE_TEARDOWN(tdc)
{
	buffer_free(&self->file.bytes);
	table_free(&self->digests.truths);
}

#define EXPECT_ALL_READ(count)                                                       \
	do {                                                                         \
		ASSERT_EQ(0, read_and_compare(&self->digests, self->file.bytes.data, \
					      self->file.bytes.size, NULL));         \
		ASSERT_STREQ("", self->digests.read.damaged);                        \
		ASSERT_STREQ("", self->digests.read.truncated);                      \
		ASSERT_EQ(0, self->digests.read.unexpected);                         \
		ASSERT_EQ(count, self->digests.read.records);                        \
	} while (0)

TEST_F(tdc, what_is_written_reads_back_with_assets_first)
{
	for (u64 seed = 0; seed < 24; seed++) {
		buffer_clear(&self->file.bytes);
		table_clear(&self->digests.truths);
		ASSERT_EQ(0, write_synthetic(&self->digests, &self->file.sink, seed, 3000,
					     1 + seed * seed * 5));
		EXPECT_ALL_READ(3000);
		ASSERT_EQ(0, self->digests.read.late_assets);
	}
}

TEST_F(tdc, a_batch_too_large_for_one_chunk_reads_back)
{
	ASSERT_EQ(0, write_synthetic(&self->digests, &self->file.sink, 4, 120000, 120000));
	EXPECT_ALL_READ(120000);
}

TEST_F(tdc, parallel_shards_keep_every_switch_in_a_few_bytes)
{
	struct writer *writer = writer_new(&self->file.sink, 4);
	static struct record events[50000];

	for (u32 i = 0; i < ARRAY_SIZE(events); i++) {
		events[i] = (struct record){ RECORD_SWITCH,
					     i % 2,
					     i * 3000ULL + i * i % 997,
					     7,
					     10 + i % 16,
					     .sched = { 7, 10 + (i + 2) % 16, 1 } };
		expect_record(&self->digests, &events[i]);
	}
	ASSERT_EQ(0, writer_put_events(writer, events, ARRAY_SIZE(events), NULL));
	ASSERT_EQ(0, writer_finish(writer, UINT32_MAX, NULL));
	writer_free(writer);
	EXPECT_ALL_READ(ARRAY_SIZE(events));
	EXPECT_LT(self->file.bytes.size, 4 * ARRAY_SIZE(events));
}

TEST_F(tdc, a_file_cut_at_any_byte_gives_a_growing_subset_and_says_so)
{
	size_t before = 0;

	ASSERT_EQ(0, write_synthetic(&self->digests, &self->file.sink, 1, 60, 20));
	for (size_t size = strlen(FILE_MAGIC); size < self->file.bytes.size; size++) {
		ASSERT_EQ(0, read_and_compare(&self->digests, self->file.bytes.data, size, NULL));
		ASSERT_EQ(0, self->digests.read.unexpected);
		ASSERT_STRNE("", self->digests.read.truncated);
		ASSERT_STREQ("", self->digests.read.damaged);
		ASSERT_GE(self->digests.read.records, before);
		before = self->digests.read.records;
	}
	EXPECT_EQ(60, before);
}

TEST_F(tdc, any_changed_byte_costs_one_chunk_and_its_samples_are_counted)
{
	struct digests *digests = &self->digests;
	struct buffer *bytes = &self->file.bytes;

	ASSERT_EQ(0, write_synthetic(digests, &self->file.sink, 5, 60, 20));
	for (size_t at = 0; at < bytes->size; at++) {
		u8 flip = 1 + hash_pair(at, 0) % 255;

		bytes->data[at] ^= flip;
		ASSERT_TRUE(reader_recognises(bytes->data, bytes->size));
		ASSERT_EQ(0, read_and_compare(digests, bytes->data, bytes->size, NULL));
		ASSERT_EQ(0, digests->read.unexpected);
		ASSERT_TRUE(*digests->read.damaged || *digests->read.truncated);
		ASSERT_GE(digests->read.records, 40);
		ASSERT_EQ(digests->samples, digests->read.samples + samples_said_lost(digests));
		bytes->data[at] ^= flip;
	}
}

TEST_F(tdc, bytes_that_are_removed_or_repeated_never_double_a_sample)
{
	struct buffer *bytes = &self->file.bytes, spliced = {};
	struct digests *digests = &self->digests;

	ASSERT_EQ(0, write_synthetic(digests, &self->file.sink, 2, 400, 20));
	for (u64 i = 0; i < 300; i++) {
		size_t end = 16 + hash_pair(i, 1) % (bytes->size / 2);
		size_t resume = 16 + hash_pair(i, 2) % (bytes->size / 2);

		buffer_clear(&spliced);
		buffer_append(&spliced, bytes->data, end);
		buffer_append(&spliced, bytes->data + resume, bytes->size - resume);
		ASSERT_EQ(0, read_and_compare(digests, spliced.data, spliced.size, NULL));
		ASSERT_EQ(0, digests->read.unexpected);
		ASSERT_EQ(end != resume, *digests->read.damaged != 0);
		ASSERT_EQ(digests->samples, digests->read.samples + samples_said_lost(digests));
	}
	buffer_free(&spliced);
}

/* Writes a file of one chunk that holds @payload. */
static void forge(struct memory_file *file, struct chunk_header header, struct buffer payload,
		  u32 claimed_size)
{
	struct chunk_stream stream = { .sink = &file->sink };
	struct buffer packed = {};
	ZSTD_CCtx *zstd = NULL;

	buffer_clear(&file->bytes);
	chunk_pack(&packed, header, &payload, 1, &zstd);
	if (claimed_size)
		((struct chunk_header *)packed.data)->size = claimed_size;
	chunk_stream_put(&stream, packed.data, packed.size, NULL);
	chunk_stream_end_batch(&stream, CHUNK_END, 0, NULL);
	buffer_free(&packed);
	ZSTD_freeCCtx(zstd);
}

#define BYTES(text) ((struct buffer){ .data = (u8 *)text, .size = sizeof(text) - 1 })

TEST_F(tdc, later_and_earlier_side_band_is_read_as_far_as_it_is_known)
{
	expect_record(&self->digests,
		      &(struct record){ RECORD_FORK, 0, 5, 7, 8, .fork = { 1, 2 } });
	expect_record(&self->digests,
		      &(struct record){ RECORD_THREAD, 0, 6, 7, 8, .thread = { 1, 0, "" } });
	forge(&self->file, (struct chunk_header){ .kind = CHUNK_SIDE_BAND, .records = 4 },
	      BYTES("\x28\3new" /* an unknown type */
		    "\x13\x09\5\1\x08\x09\2\3new" /* a fork with one more field */
		    "\x15\5\5\1\x08\x09\x70" /* an unknown kind of mapping */
		    "\x12\5\6\1\x08\x09\1" /* a thread without its last two fields */),
	      0);
	EXPECT_ALL_READ(2);
}

TEST_F(tdc, later_events_streams_and_chunks_are_skipped)
{
	expect_record(&self->digests, &(struct record){ RECORD_SAMPLE, ID_UNKNOWN, 5, 7, 8 });
	forge(&self->file, (struct chunk_header){ .kind = CHUNK_EVENTS, .records = 2, .time = 5 },
	      BYTES("\x0c\x0f\1\0\0\0\0\0\0\0\0\0\3" /* twelve streams */
		    "\x09\3new" /* an unknown type */
		    "\1\x08\0\x08\1\x80\2new" /* a sample with an unknown field */
		    "\x0a" /* its time */
		    "new"),
	      0);
	EXPECT_ALL_READ(1);
	forge(&self->file, (struct chunk_header){ .kind = 99, .records = 1 }, BYTES("new"), 0);
	EXPECT_ALL_READ(0);
}

TEST_F(tdc, a_chunk_past_a_limit_is_refused_by_name)
{
	struct chunk_header header = { .kind = CHUNK_EVENTS, .records = 1 };
	struct buffer *bytes = &self->file.bytes;

	forge(&self->file, header, BYTES("x"), 0xf0000000);
	EXPECT_EQ(-EFBIG, read_and_compare(&self->digests, bytes->data, bytes->size, &self->err));
	EXPECT_NE(NULL, strstr(self->err.message, "chunk size limit of 64 MiB"));
	header.records = MAX_CHUNK_RECORDS + 1;
	forge(&self->file, header, BYTES("x"), 0);
	EXPECT_EQ(-EFBIG, read_and_compare(&self->digests, bytes->data, bytes->size, &self->err));
	EXPECT_NE(NULL, strstr(self->err.message, "65536 records"));
}

TEST_F(tdc, the_largest_snapshot_reads_back_and_a_larger_one_is_refused)
{
	struct writer *writer = writer_new(&self->file.sink, 1);
	u64 *words = calloc(MAX_SNAPSHOT_SIZE / 8 + 1, 8);
	struct segment segment = { 0x10000000, (u8 *)words, MAX_SNAPSHOT_SIZE };
	struct raw_stack stack = { .nr_segments = 1, .segments = &segment };
	struct record sample = { .type = RECORD_SAMPLE, .stack = &stack };

	for (size_t i = 0; i < MAX_SNAPSHOT_SIZE / 8; i++)
		words[i] = hash_pair(i, i);
	for (; sample.time < 2; sample.time++, segment.address -= 4096) {
		expect_record(&self->digests, &sample);
		ASSERT_EQ(0, writer_put(writer, &sample, NULL));
	}
	ASSERT_EQ(0, writer_finish(writer, 9, NULL));
	EXPECT_ALL_READ(2);
	segment.size += 8;
	EXPECT_EQ(-E2BIG, writer_put(writer, &sample, &self->err));
	EXPECT_NE(NULL, strstr(self->err.message, "16 MiB"));
	writer_free(writer);
	free(words);
}

static bool is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0);
}

TEST_F(tdc, a_chunk_queue_delivers_all_and_is_readable_only_while_it_has_some)
{
	struct source *queue = chunk_queue_new(64 * MIB);
	struct writer *writer = writer_new(chunk_queue_sink(queue), 1);

	EXPECT_FALSE(is_readable(chunk_queue_fd(queue)));
	ASSERT_EQ(0, writer_flush(writer, 0, NULL));
	EXPECT_TRUE(is_readable(chunk_queue_fd(queue)));
	EXPECT_EQ(-EAGAIN, drain(queue, &self->digests.sink, NULL));
	EXPECT_FALSE(is_readable(chunk_queue_fd(queue)));
	ASSERT_EQ(0, write_synthetic(&self->digests, chunk_queue_sink(queue), 3, 2000, 50));
	EXPECT_EQ(0, drain(queue, &self->digests.sink, NULL));
	EXPECT_EQ(2000, self->digests.read.records);
	writer_free(writer);
	queue->ops->free(queue);
}

TEST_F(tdc, a_chunk_queue_that_is_not_read_counts_what_it_drops)
{
	struct source *queue = chunk_queue_new(16 * KIB);
	struct digests *digests = &self->digests;

	ASSERT_EQ(0, write_synthetic(digests, chunk_queue_sink(queue), 3, 5000, 50));
	EXPECT_EQ(0, drain(queue, &digests->sink, NULL));
	EXPECT_LT(digests->read.samples, digests->samples / 4);
	EXPECT_EQ(digests->samples, digests->read.samples + digests->read.dropped_samples);
	queue->ops->free(queue);
}

TEST(the_search_for_repeats_is_cut_short_only_where_it_finds_few)
{
	struct buffer parts[2] = {}, adaptive = {}, plain = {};
	struct compression_statistics statistics[2] = {};
	ZSTD_CCtx *zstd = NULL;

	/* The first part is noise, and the second has 500 different words of six bytes. */
	for (u64 i = 0; i < 64 * KIB; i++) {
		u64 noise = hash_bytes(&i, sizeof(i)), word = noise % 500;

		buffer_byte(&parts[0], noise % 100);
		word = hash_bytes(&word, sizeof(word));
		buffer_append(&parts[1], &word, 6);
	}
	for (int i = 0; i < 20; i++) {
		ASSERT_TRUE(chunk_pack_adaptive(&adaptive, (struct chunk_header){}, parts,
						statistics, 2, &zstd));
		ASSERT_TRUE(chunk_pack(&plain, (struct chunk_header){}, parts, 2, &zstd));
	}
	EXPECT_TRUE(statistics[0].has_few_repeats);
	EXPECT_FALSE(statistics[1].has_few_repeats);
	EXPECT_LT(adaptive.size, plain.size + plain.size / 20);
	buffer_free(&parts[0]);
	buffer_free(&parts[1]);
	buffer_free(&adaptive);
	buffer_free(&plain);
	ZSTD_freeCCtx(zstd);
}

TEST_HARNESS_MAIN
