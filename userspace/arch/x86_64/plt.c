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

/* Steps over @opcode if it comes next. */
static bool skip_opcode(struct cursor *cur, const char *opcode)
{
	size_t size = strlen(opcode);

	return cursor_left(cur) >= size && !memcmp(cur->pos, opcode, size) &&
	       cursor_take(cur, size);
}

static void layout(struct cursor cur, u64 *header_size, u64 *stub_size)
{
	bool padded = skip_opcode(&cur, ENDBR64);

	*header_size = skip_opcode(&cur, PUSH_SLOT) ? STUB_SIZE : 0;
	*stub_size = STUB_SIZE;
	/* A stub that is never bound lazily is a jump and padding, with no push. */
	if (!padded && skip_opcode(&cur, JUMP_TO_SLOT) && cursor_take(&cur, sizeof(s32)) &&
	    !skip_opcode(&cur, PUSH_NUMBER))
		*stub_size = SHORT_STUB_SIZE;
}

static u64 got_slot(struct cursor stub, u64 address, struct cursor relocations)
{
	struct cursor cur = stub;

	skip_opcode(&cur, ENDBR64);
	skip_opcode(&cur, BND);
	if (skip_opcode(&cur, JUMP_TO_SLOT)) {
		s32 distance = (s32)cursor_u32(&cur);

		return address + (cur.pos - stub.pos) + distance;
	}
	/* With .plt.sec, the half that is left in .plt has only the number of its relocation. */
	if (!skip_opcode(&cur, PUSH_NUMBER))
		return 0;
	cursor_take_array(&relocations, cursor_u32(&cur), sizeof(Elf64_Rela));
	return cursor_u64(&relocations);
}

static u64 push_end(struct cursor stub)
{
	struct cursor cur = stub;

	skip_opcode(&cur, ENDBR64);
	if (skip_opcode(&cur, JUMP_TO_SLOT))
		cursor_take(&cur, sizeof(s32));
	if (!skip_opcode(&cur, PUSH_NUMBER) && !skip_opcode(&cur, PUSH_SLOT))
		return 0;
	return cur.pos - stub.pos + sizeof(s32);
}

const struct arch_plt x86_64_plt = {
	.layout = layout,
	.got_slot = got_slot,
	.push_end = push_end,
	.push_size = 8,
	.pushed_before_header = 8, /* the number of the stub's relocation */
};
