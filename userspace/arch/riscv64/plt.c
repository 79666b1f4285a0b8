// SPDX-License-Identifier: GPL-2.0-only
/* PLT stubs on RISC-V 64. Neither they nor the header touch the stack. */
#include "arch/riscv64/riscv64.h"

#define HEADER_SIZE 32
#define STUB_SIZE 16
#define IS_AUIPC_T2(word) (((word)&0xfff) == 0x397)
#define IS_AUIPC_T3(word) (((word)&0xfff) == 0xe17)
#define IS_LD_T3(word) (((word)&0xfffff) == 0xe3e03)

static void layout(struct cursor section, u64 *header_size, u64 *stub_size)
{
	*header_size = IS_AUIPC_T2(cursor_u32(&section)) ? HEADER_SIZE : 0;
	*stub_size = STUB_SIZE;
}

static u64 got_slot(struct cursor stub, u64 address, struct plt_tables tables)
{
	u32 auipc = cursor_u32(&stub), ld = cursor_u32(&stub);

	if (!IS_AUIPC_T3(auipc) || !IS_LD_T3(ld))
		return 0;
	return address + (s32)(auipc & 0xfffff000) + signed_field(ld, 20, 12);
}

static u64 push_end(struct cursor stub)
{
	return 0;
}

const struct arch_plt riscv64_plt = {
	.layout = layout,
	.got_slot = got_slot,
	.push_end = push_end,
};
