// SPDX-License-Identifier: GPL-2.0-only
/* A snapshot that is read in part gives the unwinder the same words as the file holds. */
#include "base/io.h"
#include "import/perf_data/snapshot.h"
#include "unwind/step.h"

#include <kselftest_harness.h>

#define NR_WORDS 1024
#define OFFSET 104
#define SP 0x7f0000000000

FIXTURE(snapshot)
{
	struct perf_file file;
	struct snapshot_reader reader;
	struct perf_stack *stack;
	struct memory memory;
};

/* Each word of the file's snapshot holds its own address. */
FIXTURE_SETUP(snapshot)
{
	u64 words[NR_WORDS];

	for (size_t i = 0; i < NR_WORDS; i++)
		words[i] = SP + i * sizeof(u64);
	self->file = (struct perf_file){ .fd = io_temporary(), .path = "snapshot" };
	ASSERT_EQ(sizeof(words), pwrite(self->file.fd, words, sizeof(words), OFFSET));
	self->stack = calloc(1, sizeof(*self->stack));
	snapshot_reader_init(&self->reader);
}

FIXTURE_TEARDOWN(snapshot)
{
	close(self->file.fd);
	free(self->stack);
}

static void take_sample(FIXTURE_DATA(snapshot) * self)
{
	const struct perf_sample sample = { .stack_size = NR_WORDS * sizeof(u64) };
	struct perf_stack *stack = self->stack;

	memset(self->reader.words, 0xff, sizeof(self->reader.words));
	self->reader.file = &self->file;
	self->reader.offset = OFFSET;
	stack->segment = (struct segment){ SP, (const u8 *)(self->reader.words + 1),
					   sample.stack_size, SEGMENT_USER_STACK };
	stack->raw = (struct raw_stack){ .segments = &stack->segment, .nr_segments = 1 };
	snapshot_read(&self->reader, &sample, stack, true);
	self->memory = memory_of(NULL, &stack->raw, SEGMENT_USER_STACK);
}

TEST_F(snapshot, every_word_is_right_however_far_the_last_walk_went)
{
	u64 word;

	for (u64 count = 1; count <= NR_WORDS; count += 31) {
		take_sample(self);
		for (u64 at = SP; at < SP + count * sizeof(u64); at += sizeof(u64)) {
			ASSERT_TRUE(memory_word(&self->memory, at, &word));
			ASSERT_EQ(at, word);
		}
	}
	EXPECT_FALSE(memory_word(&self->memory, SP + NR_WORDS * sizeof(u64), &word));
}

TEST_F(snapshot, a_walk_that_goes_no_further_than_the_last_leaves_the_top_unread)
{
	u64 word;

	for (int i = 0; i < 2; i++) {
		take_sample(self);
		ASSERT_TRUE(memory_word(&self->memory, SP + 4 * KIB, &word));
	}
	EXPECT_GT(6 * KIB, self->reader.partial.size);
}

TEST_F(snapshot, a_file_that_is_cut_meanwhile_gives_no_stale_word)
{
	u64 word;

	take_sample(self);
	ASSERT_EQ(0, ftruncate(self->file.fd, 2 * KIB));
	EXPECT_FALSE(memory_word(&self->memory, SP + 4 * KIB, &word));
	EXPECT_EQ(1, self->reader.status);
}

TEST_HARNESS_MAIN
