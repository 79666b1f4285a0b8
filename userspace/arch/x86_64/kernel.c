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

/* clang-format off */
static const char *const entry_code[] = {
	"entry_SYS", "__entry_text_start", "syscall_return_via_sysret", "sysret32_from_system_call",
	"asm_exc_", "asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt", "asm_int80_",
	"asm_fred_entry", "irq_entries_start", "__irqentry_text_start", "spurious_entries_start",
	"error_entry", "xen_error_entry", "paranoid_entry", "sync_regs", "fixup_bad_iret",
	"error_return", "paranoid_exit", "common_interrupt_return", "swapgs_restore_regs",
	"restore_regs_and_return", "native_irq_return", "native_iret", "ret_from_fork", NULL
};

static const char *const exit_code[] = {
	"entry_SYSCALL_64_after_hwframe", "syscall_return_via_sysret", "entry_SYSRET", "error_return",
	"common_interrupt_return", "swapgs_restore_regs", "restore_regs_and_return", "native_i",
	"ret_from_fork", NULL
};

static const char *const register_pushers[] = {
	"error_entry", "xen_error_entry", "paranoid_entry", NULL
};

/* From arch/x86/lib/retpoline.S. */
static const char *const thunks[] = {
	"__x86_indirect_", "__x86_return_thunk", "__indirect_thunk_start", "srso_", "retbleed_",
	"zen_untrain_ret", "its_return_thunk", "call_depth_return_thunk", "__x86_return_skl", NULL
};
/* clang-format on */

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
	.entry_code = entry_code,
	.exit_code = exit_code,
	.register_pushers = register_pushers,
	.thunks = thunks,
	.pt_regs = { .fp = 4 * 8, .pc = 16 * 8, .sp = 19 * 8 },
	.pt_regs_tag = 1, /* ENCODE_FRAME_POINTER */
	.is_user_mode = is_user_mode,
	.was_call = was_call,
	.freed_code = 0xcccccccccccccccc,
};
