// SPDX-License-Identifier: GPL-2.0-only
/* The containers and readers of base/, against plain arrays and known bytes. */
#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/merge.h"
#include "base/opts.h"
#include "base/table.h"
#include "base/utf8.h"

#include <kselftest_harness.h>

struct pair {
	u32 key;
	u32 value;
};

TEST(table_agrees_with_an_array_through_adds_and_removals)
{
	struct table table = TABLE(struct pair, key);
	u32 model[500] = {}, count = 0;
	unsigned int seed = 1;

	for (u32 round = 1; round < 200000; round++) {
		u32 key = rand_r(&seed) % ARRAY_SIZE(model);
		struct pair *pair = table_find(&table, &key);

		ASSERT_EQ(model[key], pair ? pair->value : 0);
		if (pair && rand_r(&seed) % 2) {
			table_remove(&table, pair);
			model[key] = 0;
			count--;
		} else {
			count += !pair;
			pair = table_add(&table, &key);
			pair->value = round;
			model[key] = round;
		}
		ASSERT_EQ(count, table.count);
	}
	table_free(&table);
}

TEST(table_iterates_in_insertion_order)
{
	struct table table = TABLE(struct pair, key);
	const struct pair *pair;
	u32 expected = 1000;

	for (u32 key = expected; key; key--)
		ASSERT_NE(NULL, table_add(&table, &key));
	table_for_each(pair, &table)
		ASSERT_EQ(expected--, pair->key);
	EXPECT_EQ(0, expected);
	table_free(&table);
}

TEST(cursor_stays_failed_after_a_read_past_the_end)
{
	const u8 bytes[] = { 0x34, 0x12, 0xe5, 0x8e, 0x26, 'a', 'b' };
	struct cursor cur = cursor_over(bytes, sizeof(bytes));

	EXPECT_EQ(0x1234, cursor_u16(&cur));
	EXPECT_EQ(624485, cursor_varint(&cur));
	EXPECT_FALSE(cur.failed);
	EXPECT_STREQ("", cursor_string(&cur));
	EXPECT_TRUE(cur.failed);
	EXPECT_EQ(0, cursor_u8(&cur));

	cur = cursor_over(bytes, sizeof(bytes));
	EXPECT_EQ(NULL, cursor_take_array(&cur, BIT(61), 8));
}

TEST(buffer_prints_text_of_any_length)
{
	struct buffer buf = {};

	buffer_printf(&buf, "%s", "a");
	buffer_printf(&buf, "%5000d", 7);
	EXPECT_EQ(5001, buf.size);
	EXPECT_STREQ(" 7", (char *)buf.data + 4999);
	buffer_free(&buf);
}

TEST(arena_objects_stay_where_they_are)
{
	struct arena arena = {};
	const char *first = arena_strdup(&arena, "first");

	for (size_t size = 0; size < 100000; size += 997)
		memset(arena_alloc(&arena, size), 0xff, size);
	EXPECT_STREQ("first", first);
	arena_free(&arena);
}

TEST(sanitizing_replaces_controls_and_invalid_bytes)
{
	char text[] = "\xc3\xa9 \x1b[2J \xc2\x9b \xff \xc0\xaf \xed\xa0\x80 \xf0\x9f\x94\xa5";

	utf8_sanitize(text);
	EXPECT_STREQ("\xc3\xa9 ?[2J ?? ? ?? ??? \xf0\x9f\x94\xa5", text);
}

TEST(characters_take_the_columns_that_unicode_gives_them)
{
	EXPECT_EQ(1, utf8_width(0xe9)); /* e with acute */
	EXPECT_EQ(0, utf8_width(0x301)); /* combining acute */
	EXPECT_EQ(0, utf8_width(0x200d)); /* zero width joiner */
	EXPECT_EQ(2, utf8_width(0x4e2d)); /* a Han character */
	EXPECT_EQ(2, utf8_width(0x26a1)); /* high voltage sign */
}

TEST(merge_yields_items_by_time_and_ties_by_the_order_of_their_runs)
{
	static u64 runs[][4] = { { 2, 5, 9 }, { 1, 5 }, { 5, 5, 7 } };
	struct merge merge = {};
	struct buffer seen = {};

	for (size_t i = ARRAY_SIZE(runs); i--;)
		ASSERT_TRUE(array_push(&merge, ((struct merge_run){ runs[i][0], i, runs[i] })));
	for (merge_start(&merge); merge.count;) {
		struct merge_run *run = merge.items;
		u64 *next = run->data = (u64 *)run->data + 1;

		buffer_printf(&seen, "%d%c ", (int)run->time, (int)('a' + run->order));
		if (*next)
			merge_advance(&merge, *next);
		else
			merge_pop(&merge);
	}
	EXPECT_STREQ("1b 2a 5a 5b 5c 5c 7c 9a ", (char *)seen.data);
	buffer_free(&seen);
	array_free(&merge);
}

TEST(options_of_older_and_newer_callers_are_taken)
{
	struct {
		size_t size;
		u64 a;
		u64 b;
	} given = { .size = sizeof(size_t), .a = 5 };
	struct {
		size_t size;
		u64 a;
	} copy;

	ASSERT_EQ(0, opts_copy(&copy, &given, NULL));
	EXPECT_EQ(0, copy.a);
	given.size = sizeof(given);
	ASSERT_EQ(0, opts_copy(&copy, &given, NULL));
	EXPECT_EQ(5, copy.a);
	given.b = 1;
	EXPECT_EQ(-E2BIG, opts_copy(&copy, &given, NULL));
}

TEST_HARNESS_MAIN
