// SPDX-License-Identifier: GPL-2.0-only
/* PLT stubs on x86-64. */
#include <elf.h>

#include "arch/x86_64/x86_64.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND "\xf2"
#define JUMP_TO_SLOT "\xff\x25"
#define PUSH_SLOT "\xff\x35"
#define PUSH_NUMBER "\x68"

/* mold's stubs pass the number of their relocation in r11, and its header pushes that. */
#define MOVE_NUMBER "\x41\xbb"
#define PUSH_R11 "\x41\x53"
#define MOLD_HEADER_SIZE 32

/* With -z retpolineplt, lld's stubs load the slot into r11 and go through the header. */
#define LOAD_SLOT "\x4c\x8b\x1d"
#define CALL "\xe8"
#define RETPOLINE_STUB_SIZE 32
#define RETPOLINE_HEADER_SIZE 48
#define RETPOLINE_NOW_HEADER_SIZE 32

static bool loads_slot_at(struct cursor cur, u64 offset)
{
	return cursor_take(&cur, offset) && code_skip(&cur, LOAD_SLOT);
}

static void layout(struct cursor cur, u64 *header_size, u64 *stub_size)
{
	struct cursor section = cur;
	bool padded = code_skip(&cur, ENDBR64);

	*header_size = 0;
	*stub_size = STUB_SIZE;
	if (code_skip(&cur, PUSH_R11)) {
		*header_size = MOLD_HEADER_SIZE;
	} else if (code_skip(&cur, CALL) && loads_slot_at(section, RETPOLINE_NOW_HEADER_SIZE)) {
		*header_size = RETPOLINE_NOW_HEADER_SIZE;
	} else if (code_skip(&cur, PUSH_SLOT)) {
		bool is_retpoline = loads_slot_at(section, RETPOLINE_HEADER_SIZE);

		*header_size = is_retpoline ? RETPOLINE_HEADER_SIZE : STUB_SIZE;
		*stub_size = is_retpoline ? RETPOLINE_STUB_SIZE : STUB_SIZE;
	}
	/* A stub that is never bound lazily is a jump and padding, with no push. */
	if (!padded && !*header_size && code_skip(&cur, JUMP_TO_SLOT) &&
	    cursor_take(&cur, sizeof(s32)) && !code_skip(&cur, PUSH_NUMBER))
		*stub_size = SHORT_STUB_SIZE;
}

static u64 got_slot(struct cursor stub, u64 address, struct plt_tables tables)
{
	struct cursor cur = stub;

	code_skip(&cur, ENDBR64);
	if (code_skip(&cur, MOVE_NUMBER))
		cursor_take(&cur, sizeof(u32));
	code_skip(&cur, BND);
	if (code_skip(&cur, JUMP_TO_SLOT) || code_skip(&cur, LOAD_SLOT)) {
		s32 distance = (s32)cursor_u32(&cur);

		return address + (cur.pos - stub.pos) + distance;
	}
	/* With .plt.sec, the half that is left in .plt has only the number of its relocation. */
	if (!code_skip(&cur, PUSH_NUMBER))
		return 0;
	cursor_take_array(&tables.relocations, cursor_u32(&cur), sizeof(Elf64_Rela));
	return cursor_u64(&tables.relocations);
}

static u64 push_end(struct cursor stub)
{
	struct cursor cur = stub;

	code_skip(&cur, ENDBR64);
	if (code_skip(&cur, PUSH_R11))
		return cur.pos - stub.pos;
	if (code_skip(&cur, JUMP_TO_SLOT))
		cursor_take(&cur, sizeof(s32));
	if (!code_skip(&cur, PUSH_NUMBER) && !code_skip(&cur, PUSH_SLOT))
		return 0;
	return cur.pos - stub.pos + sizeof(s32);
}

/* A stub has pushed the number of its relocation, unless the header does that or binds nothing. */
static u8 pushed_before_header(struct cursor header)
{
	code_skip(&header, ENDBR64);
	return code_skip(&header, PUSH_SLOT) ? sizeof(u64) : 0;
}

const struct arch_plt x86_64_plt = {
	.layout = layout,
	.got_slot = got_slot,
	.push_end = push_end,
	.push_size = 8,
	.pushed_before_header = pushed_before_header,
};
