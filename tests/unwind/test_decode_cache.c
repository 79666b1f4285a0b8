// SPDX-License-Identifier: GPL-2.0-only
/* The cache of decoded instructions, against the decoders behind it. */
#include <stdlib.h>

#include "unwind/code/decode_cache.h"

#include <kselftest_harness.h>

#define CODE_SIZE 100000

static bool is_same(const struct insn *a, const struct insn *b)
{
	return a->kind == b->kind && a->size == b->size && a->target == b->target &&
	       a->written == b->written && a->sp_change == b->sp_change && a->traps == b->traps &&
	       !memcmp(a->moves, b->moves, sizeof(a->moves));
}

/* With so few different bytes, many instructions repeat, and many differ only in their ends. */
static void fill_with_code(u8 *code)
{
	static const u8 bytes[] = { 0x00, 0x0f, 0x24, 0x48, 0x55, 0x66, 0x74,
				    0x81, 0x84, 0x8b, 0xc4, 0xe8, 0xec, 0xff };
	unsigned int seed = 1;

	for (size_t i = 0; i < CODE_SIZE; i++)
		code[i] = bytes[rand_r(&seed) % ARRAY_SIZE(bytes)];
}

TEST(cached_instructions_are_those_of_the_decoder)
{
	const struct arch *const machines[] = { &arch_x86_64, &arch_i386 };
	static u8 code[CODE_SIZE];

	fill_with_code(code);
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		struct decode_cache *cache = decode_cache_new(machines[i]);

		ASSERT_NE(NULL, cache);
		/* Each offset comes twice at one address, and then at another. */
		for (size_t turn = 0; turn < 3 * sizeof(code); turn++) {
			size_t at = turn / 3, size = CODE_SIZE - at;
			u64 address = at + (turn % 3 == 2 ? MIB : 0);
			struct insn cached, plain;
			bool valid = machines[i]->decode(code + at, size, address, &plain);

			ASSERT_EQ(valid,
				  decode_cache_decode(cache, code + at, size, address, &cached));
			ASSERT_TRUE(!valid || is_same(&cached, &plain));
		}
		free(cache);
	}
}

TEST_HARNESS_MAIN
