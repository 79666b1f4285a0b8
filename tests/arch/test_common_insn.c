// SPDX-License-Identifier: GPL-2.0-only
/* The short decoder of common x86-64 instructions, against Zydis. */
#include <stdlib.h>
#include <string.h>

#include "arch/x86_64/describe.h"
#include "arch/x86_64/x86_64.h"

#include <kselftest_harness.h>

#define ADDRESS 0x100000000

static bool is_same(const struct insn *a, const struct insn *b)
{
	return a->kind == b->kind && a->size == b->size && a->target == b->target &&
	       a->written == b->written && a->sp_change == b->sp_change && a->traps == b->traps &&
	       a->repeats == b->repeats && a->leaves_kernel == b->leaves_kernel &&
	       a->condition == b->condition && !memcmp(a->moves, b->moves, sizeof(a->moves));
}

/* Returns 1 if the two agree, 0 if the short decoder declines, and -1 if it is wrong. */
static int check(const u8 *code)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;
	struct insn ours, truth;
	ZydisDecoder decoder;

	if (!x86_64_decode_common(code, MAX_INSN_SIZE, ADDRESS, &ours))
		return 0;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, MAX_INSN_SIZE, &raw, ops)))
		return -1;
	x86_64_describe(&raw, ops, ADDRESS, &truth);
	if (!is_same(&ours, &truth) || x86_64_decode_common(code, truth.size - 1, ADDRESS, &ours))
		return -1;
	return 1;
}

/* Half of the time the bytes make the extremes of a displacement or a constant. */
static void fill(u8 *from, const u8 *end, unsigned int *seed)
{
	static const u8 extremes[] = { 0x00, 0x00, 0x00, 0x00, 0x00, 0x80, 0xff, 0x24 };
	bool extreme = rand_r(seed) % 2;

	while (from < end)
		*from++ = extreme ? extremes[rand_r(seed) % ARRAY_SIZE(extremes)] : rand_r(seed);
}

TEST(each_prefix_opcode_and_modrm_byte_is_declined_or_decoded_as_by_zydis)
{
	unsigned int seed = 1, agreed = 0;

	for (u32 turn = 0; turn < 17 * 2 * 256 * 256; turn++) {
		u8 code[MAX_INSN_SIZE], *at = code;
		int result;

		if (turn >> 17)
			*at++ = 0x40 + (turn >> 17) - 1;
		if (turn >> 16 & 1)
			*at++ = 0x0f;
		*at++ = turn >> 8;
		*at++ = turn;
		fill(at, code + sizeof(code), &seed);
		result = check(code);
		ASSERT_LE(0, result)
		{
			TH_LOG("%02x %02x %02x %02x %02x", code[0], code[1], code[2], code[3],
			       code[4]);
		}
		agreed += result;
	}
	EXPECT_LT(400000, agreed);
}

TEST(each_sib_byte_is_decoded_as_by_zydis)
{
	static const u8 opcodes[] = { 0x03, 0x89, 0x8b, 0x8d };
	unsigned int seed = 1;

	for (u32 turn = 0; turn < 16 * ARRAY_SIZE(opcodes) * 3 * 256; turn++) {
		u8 code[MAX_INSN_SIZE] = { 0x40 | (turn >> 8 & 15), opcodes[turn >> 12 & 3],
					   (turn >> 14) << 6 | 4, turn };

		fill(code + 4, code + sizeof(code), &seed);
		ASSERT_EQ(1, check(code));
	}
}

TEST_HARNESS_MAIN
