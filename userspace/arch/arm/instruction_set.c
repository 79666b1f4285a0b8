// SPDX-License-Identifier: GPL-2.0-only
/*
 * Telling Thumb from ARM code that has no symbol. perf does not record the status register, which
 * would say.
 *
 * Most words of ARM code are data processing, loads and stores under the condition "always", and so
 * start with 0xe0 to 0xe5. In Thumb code only some branches do. The evidence of the words on either
 * side of an address is summed towards it. Each sum is capped, so that a few near words outweigh
 * any number of far ones, as they must next to a function of the other kind.
 */
#include "arch/arm/arm.h"

#define CONTEXT_WORDS 32 /* on each side */
#define MAX_EVIDENCE 12

/* About the logarithm of the odds that @word is ARM code. */
static int evidence(u32 word)
{
	u8 top = word >> 24;

	if ((word & 0xffff4000) == 0xe92d4000 || (word & 0xffff8000) == 0xe8bd8000 ||
	    word == 0xe12fff1e) /* push, pop and bx lr, which Thumb's 32-bit forms can resemble */
		return top == 0xe1 ? MAX_EVIDENCE : 1;
	if (top >= 0xe0 && top <= 0xe5)
		return 5;
	/* Small numbers in a literal pool, ARM's branches and vector code say nothing. */
	if (top < 0x10 || top >= 0xe8 || (top & 0x0f) == 0x0a)
		return 0;
	return -2;
}

static int add_evidence(int sum, const u8 *text, size_t size, size_t offset)
{
	struct cursor cur = cursor_over(text, size);

	cursor_take(&cur, offset);
	return max(min(sum + evidence(cursor_u32(&cur)), MAX_EVIDENCE), -MAX_EVIDENCE);
}

bool arm_looks_like_thumb(const u8 *text, size_t size, size_t offset)
{
	int before = 0, after = 0;

	offset -= offset % WORD_SIZE;
	for (size_t distance = CONTEXT_WORDS * (size_t)WORD_SIZE; distance; distance -= WORD_SIZE) {
		before = add_evidence(before, text, size, offset - distance);
		after = add_evidence(after, text, size, offset + distance);
	}
	return before + after + add_evidence(0, text, size, offset) <= 0;
}
