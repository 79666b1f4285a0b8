// SPDX-License-Identifier: GPL-2.0-only
/* PLT stubs on i386. In position-independent code they address the GOT through %ebx. */
#include <elf.h>

#include "arch/i386/i386.h"

#define STUB_SIZE 16
#define SHORT_STUB_SIZE 8
#define ENDBR32 "\xf3\x0f\x1e\xfb"
#define JUMP_TO_ADDRESS "\xff\x25"
#define JUMP_BY_EBX "\xff\xa3"
#define PUSH_ADDRESS "\xff\x35"
#define PUSH_BY_EBX "\xff\xb3"
#define PUSH_NUMBER "\x68"

static bool skip_jump(struct cursor *cur)
{
	return (code_skip(cur, JUMP_TO_ADDRESS) || code_skip(cur, JUMP_BY_EBX)) &&
	       cursor_take(cur, sizeof(u32));
}

static bool skip_slot_push(struct cursor *cur)
{
	return code_skip(cur, PUSH_ADDRESS) || code_skip(cur, PUSH_BY_EBX);
}

static void layout(struct cursor cur, u64 *header_size, u64 *stub_size)
{
	*header_size = skip_slot_push(&cur) ? STUB_SIZE : 0;
	/* A stub that is never bound lazily is a jump and padding, with no push. */
	*stub_size = !*header_size && skip_jump(&cur) && !code_skip(&cur, PUSH_NUMBER) ?
			     SHORT_STUB_SIZE :
			     STUB_SIZE;
}

static u64 got_slot(struct cursor stub, u64 address, struct plt_tables tables)
{
	code_skip(&stub, ENDBR32);
	if (code_skip(&stub, JUMP_TO_ADDRESS))
		return cursor_u32(&stub);
	if (code_skip(&stub, JUMP_BY_EBX))
		return (u32)(tables.got + cursor_u32(&stub));

	/* With .plt.sec, the half that is left in .plt has only the offset of its relocation. */
	if (!code_skip(&stub, PUSH_NUMBER))
		return 0;
	cursor_take(&tables.relocations, cursor_u32(&stub));
	return cursor_u32(&tables.relocations);
}

static u64 push_end(struct cursor stub)
{
	struct cursor cur = stub;

	code_skip(&cur, ENDBR32);
	skip_jump(&cur);
	if (!code_skip(&cur, PUSH_NUMBER) && !skip_slot_push(&cur))
		return 0;
	return cur.pos - stub.pos + sizeof(u32);
}

static u8 pushed_before_header(struct cursor header)
{
	return sizeof(u32);
}

const struct arch_plt i386_plt = {
	.layout = layout,
	.got_slot = got_slot,
	.push_end = push_end,
	.pushed_before_header = pushed_before_header,
	.push_size = 4,
};
