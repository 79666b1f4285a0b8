// SPDX-License-Identifier: GPL-2.0-only
/* Linux on x86-64. */
#include "arch/x86_64/x86_64.h"

#define CALL_SIZE 5
#define INT3 0xcc

/* From arch/x86/entry. */
static const char *const interrupt_entries[] = {
	"asm_sysvec_",		"asm_common_interrupt", "asm_fred_entrypoint_kernel",
	"apic_timer_interrupt", "ret_from_intr",	NULL
};

/* The code segments of 64-bit and 32-bit user mode, and Xen's. */
static bool is_user_mode(u64 word)
{
	u16 cs = word;

	return cs == 0x33 || cs == 0x23 || cs == 0xe033;
}

static bool was_call(const u8 *code, size_t size)
{
	static const u8 nop[CALL_SIZE] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	static const u8 return_0[CALL_SIZE] = { 0x2e, 0x2e, 0x2e, 0x31, 0xc0 };

	if (size < CALL_SIZE)
		return false;
	code += size - CALL_SIZE;
	return !memcmp(code, nop, CALL_SIZE) || !memcmp(code, return_0, CALL_SIZE) ||
	       (code[0] == INT3 && memcmp(code, code + 1, CALL_SIZE - 1) != 0);
}

const struct arch_kernel x86_64_kernel = {
	.lowest_address = BIT(63),
	.counters_raise_nmi = true,
	.interrupt_entries = interrupt_entries,
	.pt_regs = { .fp = 4 * 8, .pc = 16 * 8, .sp = 19 * 8 },
	.pt_regs_tag = 1, /* ENCODE_FRAME_POINTER */
	.is_user_mode = is_user_mode,
	.was_call = was_call,
	.freed_code = 0xcccccccccccccccc,
};
