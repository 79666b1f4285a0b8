// SPDX-License-Identifier: GPL-2.0-only
/* Members of class templates whose mangled names differ, and whose plain names may not. */
#include "image/symbols/name_index.h"

#include <kselftest_harness.h>

static const struct {
	const char *mangled;
	const char *qualified; /* "" if it needs nothing */
} functions[] = {
	{ "_ZN3MapIPN2ns3KeyELj8EE4findEi", "Map<ns::Key*, 8u>::find(int)" },
	{ "_ZNK3MapIPN2ns3KeyELj8EE4findEl", "Map<ns::Key*, 8u>::find(long) const" },
	{ "_ZN3MapIPN2ns3KeyELj4EE4findEi", "" },
	{ "_ZN3MapIPN2ns3KeyELj8EE4growEi", "" },
	{ "_ZN3MapIPN2ns3KeyELj8EEngEv", "Map<ns::Key*, 8u>::operator-()" },
	{ "_ZN3MapIPN2ns3KeyELj8EEmiEi", "Map<ns::Key*, 8u>::operator-(int)" },
	{ "_ZN3MapIPN2ns3KeyELj8EEC1Ei", "Map<ns::Key*, 8u>::Map(int)" },
	{ "_ZN3MapIPN2ns3KeyELj8EEC2El", "Map<ns::Key*, 8u>::Map(long)" },
	{ "_ZN3MapIPN2ns3KeyELj8EE3putIiEEvc", "Map<ns::Key*, 8u>::put<int>(char)" },
	{ "_ZN3MapIPN2ns3KeyELj8EE3putIJiEEEvs", "Map<ns::Key*, 8u>::put<int>(short)" },
	{ "_ZN3MapIPN2ns3KeyELj", "" },
	{ "_ZN3MapIPN2ns3KeyES", "" },
};

static void describe(void *arg, u32 number, struct function_id *id)
{
	*id = (struct function_id){ .name = functions[number].mangled };
}

TEST(a_member_is_qualified_only_if_another_is_spelled_the_same)
{
	struct name_index index = {};
	struct arena arena = {};

	for (u32 i = 0; i < ARRAY_SIZE(functions); i++)
		ASSERT_TRUE(name_index_add(&index, functions[i].mangled, i));
	for (u32 i = 0; i < ARRAY_SIZE(functions); i++) {
		const char *name = "";

		ASSERT_LE(0, name_index_qualify(&index, i, describe, NULL, &arena, &name));
		EXPECT_STREQ(functions[i].qualified, name);
	}
	name_index_free(&index);
	arena_free(&arena);
}

TEST_HARNESS_MAIN
