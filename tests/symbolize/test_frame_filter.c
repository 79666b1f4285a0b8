// SPDX-License-Identifier: GPL-2.0-only
/* Which frames each choice of --frames keeps. A letter stands for a frame, leaf first. */
#include "symbolize/frame_filter.h"

#include <kselftest_harness.h>

static const struct tracedec_module app = { "app", "/app", "", TRACEDEC_CODE_NATIVE };
static const struct tracedec_module jit = { "u", "", "", TRACEDEC_CODE_JIT };

static const char *filtered(const char *letters, enum tracedec_frames mode)
{
	const struct tracedec_frame kinds[] = {
		{ "n", &app },
		{ "i", &app, .flags = TRACEDEC_FRAME_INTERPRETER },
		{ "M", &jit, .flags = TRACEDEC_FRAME_MANAGED },
		{ "J", &jit }, /* named by a perf map */
		{ jit.name, &jit }, /* without a name */
		{ "-", &app, .flags = TRACEDEC_FRAME_GAP },
	};
	const struct tracedec_frame *frames[32];
	size_t count = 0;
	static char text[33];

	for (; *letters; letters++) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			if (kinds[i].name[0] == *letters)
				frames[count++] = &kinds[i];
		}
	}
	count = filter_frames(frames, count, mode);
	for (size_t i = 0; i < count; i++)
		text[i] = frames[i]->name[0];
	text[count] = 0;
	return text;
}

TEST(each_mode_keeps_its_frames)
{
	EXPECT_STREQ("nMMnJMn", filtered("nMMinJMin", TRACEDEC_FRAMES_ALL));
	EXPECT_STREQ("MMM", filtered("nMMinJMin", TRACEDEC_FRAMES_LANGUAGE));
	EXPECT_STREQ("ninJin", filtered("nMMinJMin", TRACEDEC_FRAMES_NATIVE));
}

TEST(a_stack_without_a_language_stays_whole)
{
	EXPECT_STREQ("nin", filtered("nin", TRACEDEC_FRAMES_ALL));
	EXPECT_STREQ("nu-n", filtered("nu-n", TRACEDEC_FRAMES_LANGUAGE));
}

TEST(named_jit_code_counts_as_the_language_where_no_frame_is_managed)
{
	EXPECT_STREQ("JJ", filtered("nuJJn", TRACEDEC_FRAMES_LANGUAGE));
	EXPECT_STREQ("nuJJn", filtered("nuJJn", TRACEDEC_FRAMES_NATIVE));
}

TEST(a_gap_stays_only_between_two_frames_that_stay)
{
	EXPECT_STREQ("M-M", filtered("n-M-n-Mi-n", TRACEDEC_FRAMES_LANGUAGE));
}

TEST_HARNESS_MAIN
