// SPDX-License-Identifier: GPL-2.0-only
/*
 * PLT stubs on 32-bit ARM. A stub is ARM code that sums the address of its slot in ip. GNU ld puts
 * "bx pc" before those that Thumb code jumps to, so stubs differ in size.
 */
#include "arch/arm/arm.h"

#define PUSH_LR 0xe52de004
#define HEADER_SIZE 20
#define LLD_PADDING 0xd4d4d4d4
#define LLD_HEADER_SIZE 32
#define STUB_SIZE 12
#define MAX_STUB_SIZE 20
#define PC_AHEAD 8
#define IS_BX_PC(word) ((u16)(word) == 0x4778)
#define IS_ADD_IP_PC(word) (((word)&0xfffff000) == 0xe28fc000)
#define IS_ADD_IP_IP(word) (((word)&0xfffff000) == 0xe28cc000)
#define IS_LDR_PC_IP(word) (((word)&0xfffff000) == 0xe5bcf000)

static u32 word_at(struct cursor section, u64 offset)
{
	cursor_take(&section, offset);
	return cursor_u32(&section);
}

static void layout(struct cursor section, u64 *header_size, u64 *stub_size)
{
	*header_size = word_at(section, HEADER_SIZE) == LLD_PADDING ? LLD_HEADER_SIZE : HEADER_SIZE;
	if (word_at(section, 0) != PUSH_LR)
		*header_size = 0;
	*stub_size = STUB_SIZE;
}

static bool starts_stub(struct cursor section, u64 offset)
{
	u32 word = word_at(section, offset);

	return IS_BX_PC(word) ||
	       (IS_ADD_IP_PC(word) && !IS_BX_PC(word_at(section, offset - WORD_SIZE)));
}

static void find_stub(struct cursor section, u64 offset, u64 *start, u64 *size)
{
	u64 first = offset - offset % WORD_SIZE, end = first + WORD_SIZE;

	while (first && offset - first < MAX_STUB_SIZE && !starts_stub(section, first))
		first -= WORD_SIZE;
	while (end - first < MAX_STUB_SIZE && end < cursor_left(&section) &&
	       !starts_stub(section, end))
		end += WORD_SIZE;
	if (starts_stub(section, first)) {
		*start = first;
		*size = end - first;
	}
}

static u64 got_slot(struct cursor stub, u64 address, struct plt_tables tables)
{
	u32 word = cursor_u32(&stub), slot = address + PC_AHEAD;

	if (IS_BX_PC(word)) {
		word = cursor_u32(&stub);
		slot += WORD_SIZE;
	}
	if (!IS_ADD_IP_PC(word))
		return 0;
	do {
		slot += arm_immediate(word);
		word = cursor_u32(&stub);
	} while (IS_ADD_IP_IP(word));
	return IS_LDR_PC_IP(word) ? slot + field(word, 0, 12) : 0;
}

static u64 push_end(struct cursor stub)
{
	return cursor_u32(&stub) == PUSH_LR ? WORD_SIZE : 0;
}

const struct arch_plt arm_plt = {
	.layout = layout,
	.find_stub = find_stub,
	.got_slot = got_slot,
	.push_end = push_end,
	.push_size = WORD_SIZE,
	.pushes_link_register = true,
};
