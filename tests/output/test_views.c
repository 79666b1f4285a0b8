// SPDX-License-Identifier: GPL-2.0-only
/* What the views do with profiles that no imported trace can describe. */
#include "output/json.h"
#include "output/report/regions.h"

#include <kselftest_harness.h>

static const struct tracedec_module app = { "app", "/app", "", TRACEDEC_CODE_NATIVE };
static const struct tracedec_module jvm = { "libjvm.so", "/libjvm.so", "", TRACEDEC_CODE_NATIVE };
static const struct tracedec_module jit = { "JIT_main_app", "", "", TRACEDEC_CODE_JIT };
static const struct tracedec_frame frames[] = {
	{ .name = "early", .module = &app },
	{ .name = "late", .module = &app },
	{ .name = "call_stub", .module = &jvm },
	{ .name = "JIT_main_app", .module = &jit },
};
static const struct tracedec_stack early = { NULL, &frames[0] }, late = { NULL, &frames[1] };
static const struct tracedec_stack stub = { NULL, &frames[2] }, in_jit = { &stub, &frames[3] };
static const struct tracedec_stack from_jit = { &in_jit, &frames[0] };
static const struct tracedec_thread thread = { "main", "app", NULL, 1, 1, 0, 0 };

#define ENTRY(...) (&(const struct tracedec_entry){ .thread = &thread, __VA_ARGS__ })
#define PROFILE(list, ...)           \
	(&(struct tracedec_profile){ \
		.entries = (list), .nr_entries = ARRAY_SIZE(list), __VA_ARGS__ })

FIXTURE(stream)
{
	FILE *out;
	char *text;
	size_t size;
};

FIXTURE_SETUP(stream)
{
	self->out = open_memstream(&self->text, &self->size);
	ASSERT_NE(NULL, self->out);
}

FIXTURE_TEARDOWN(stream)
{
	fclose(self->out);
	free(self->text);
}

TEST_F(stream, an_event_and_its_fallback_share_the_samples_by_cpu_time)
{
	const struct tracedec_entry *entries[] = {
		ENTRY(.stack = &early, .count = 90, .period = 9000, .ns = 250),
		ENTRY(.stack = &late, .count = 10, .period = 750, .ns = 750),
	};

	ASSERT_EQ(0, tracedec_export_folded(PROFILE(entries, .mixed = 1, .samples = 100), NULL,
					    self->out, NULL));
	EXPECT_STREQ("main;early 25\nmain;late 75\n", self->text);
}

TEST_F(stream, waits_under_a_microsecond_are_not_rounded_away)
{
	const struct tracedec_view_opts opts = { sizeof(opts), .time = TRACEDEC_TIME_BLOCKED };
	const struct tracedec_entry *wait = ENTRY(.activity = TRACEDEC_SLEEPING, .ns = 400);
	const struct tracedec_entry *entries[1000];

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		entries[i] = wait;
	ASSERT_EQ(0, tracedec_export_folded(PROFILE(entries), &opts, self->out, NULL));
	EXPECT_STREQ("main;[no stack] 400\n", self->text);
}

TEST_F(stream, stacks_short_of_their_root_are_marked)
{
	const struct tracedec_entry *entries[] = {
		ENTRY(.stack = &early, .count = 1, .verdict = TRACEDEC_COMPLETE),
		ENTRY(.stack = &early, .count = 2, .verdict = TRACEDEC_RECOVERED),
		ENTRY(.stack = &early, .count = 4, .verdict = TRACEDEC_TRUNCATED),
		ENTRY(.stack = &early, .count = 8, .verdict = TRACEDEC_BROKEN),
	};

	ASSERT_EQ(0, tracedec_export_folded(PROFILE(entries), NULL, self->out, NULL));
	EXPECT_STREQ("main;[broken];early 8\nmain;[truncated];early 4\nmain;early 3\n", self->text);
}

TEST(periods_that_overflow_are_refused)
{
	const struct tracedec_view_opts opts = { sizeof(opts), .weight = TRACEDEC_WEIGHT_PERIOD };
	const struct tracedec_entry *entries[] = { ENTRY(.period = UINT64_MAX),
						   ENTRY(.period = 1) };
	struct tracedec_table *table;

	EXPECT_EQ(-EOVERFLOW, tracedec_table(PROFILE(entries), &opts, &table, NULL));
}

TEST(a_region_without_names_gets_the_flag_of_the_runtime_above_it)
{
	const struct tracedec_region region = { "", 0x1000, 0x2000, TRACEDEC_JIT_UNNAMED };
	const struct tracedec_entry *entries[] = {
		ENTRY(.stack = &in_jit, .region = &region, .count = 7),
		ENTRY(.stack = &from_jit, .region = &region, .count = 2),
		ENTRY(.stack = &late, .count = 1),
	};
	const struct tracedec_profile *profile = PROFILE(entries);
	struct rows rows = {};
	struct view view;

	ASSERT_EQ(0, view_init(&view, profile, NULL, NULL));
	ASSERT_EQ(0, rows_sum(&rows, &view, TRACEDEC_BY_JIT, NULL));
	ASSERT_EQ(2, rows.all.count);
	EXPECT_EQ(7, rows.all.items[0].public.self);
	EXPECT_EQ(9, rows.all.items[0].public.total);
	EXPECT_NE(NULL, strstr(rows.all.items[0].hint, "-XX:+DumpPerfMapAtExit"));
	EXPECT_STREQ("[not JIT]", rows.all.items[1].public.name);
	EXPECT_EQ(3, rows.all.items[1].public.self);
	rows_free(&rows);
	view_free(&view);
}

TEST_F(stream, json_numbers_are_exact_at_their_limits)
{
	struct json json = { .out = self->out };

	json_array(&json, NULL);
	json_u64(&json, NULL, UINT64_MAX);
	json_s64(&json, NULL, INT64_MIN);
	json_decimal(&json, NULL, -1050, 6);
	json_decimal(&json, NULL, 7000, 3);
	json_array_end(&json);
	ASSERT_EQ(0, text_flush(self->out, NULL));
	EXPECT_STREQ("[18446744073709551615,-9223372036854775808,-0.00105,7]", self->text);
}

TEST_F(stream, a_cut_name_fills_its_columns_with_whole_characters)
{
	text_print_fitted(self->out, "\u95a2\u6570\u95a2\u6570", 6);
	text_print_fitted(self->out, "ab\033cdef", 7);
	ASSERT_EQ(0, text_flush(self->out, NULL));
	EXPECT_STREQ("\u95a2... ab...  ", self->text);
}

TEST(a_share_is_all_or_nothing_only_if_it_is)
{
	EXPECT_EQ(0, strcmp("<0.1%", text_percent(1, 100000).text));
	EXPECT_EQ(0, strcmp("99.9%", text_percent(99999, 100000).text));
	EXPECT_EQ(0, strcmp("100.0%", text_percent(UINT64_MAX, UINT64_MAX).text));
}

TEST_HARNESS_MAIN
