// SPDX-License-Identifier: GPL-2.0-only
/* Linux on arm64. */
#include "arch/arm64/arm64.h"

/* From arch/arm64/kernel/entry.S. */
static const char *const interrupt_entries[] = { "el1h_64_irq", "el0t_64_irq", "el1_irq", "el0_irq",
						 NULL };

static bool was_call(const u8 *code, size_t size)
{
	static const u8 nop[INSN_SIZE] = { 0x1f, 0x20, 0x03, 0xd5 };

	return size >= INSN_SIZE && !memcmp(code + size - INSN_SIZE, nop, INSN_SIZE);
}

/* Bit 55 tells the kernel's addresses from the user's. A signature lies above 48 or 39 bits. */
static u64 strip_signature(u64 address, bool narrow)
{
	return address & BIT(55) ? address | ~(BIT(narrow ? 39 : 48) - 1) : address;
}

const struct arch_kernel arm64_kernel = {
	.lowest_address = BIT(63),
	.frame_pointers = true,
	.interrupt_entries = interrupt_entries,
	.pt_regs = { .fp = FP * 8, .sp = SP * 8, .pc = PC * 8, .record = 38 * 8 },
	.was_call = was_call,
	.freed_code = 0xd4202000d4202000, /* AARCH64_BREAK_FAULT */
	.strip_signature = strip_signature,
};
