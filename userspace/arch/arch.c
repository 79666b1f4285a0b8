// SPDX-License-Identifier: GPL-2.0-only
/* Choosing a machine. */
#include <fnmatch.h>
#include "arch/arch.h"
#include "base/strview.h"

static const struct arch *const machines[] = { &arch_x86_64, &arch_arm64, &arch_riscv64,
					       &arch_i386,   &arch_arm,	  NULL };

#define for_each_arch(arch) \
	for (const struct arch *const *next = machines, *arch; (arch = *next); next++)

const struct arch *arch_by_machine(u16 machine)
{
	for_each_arch(arch) {
		if (arch->machine == machine)
			return arch;
	}
	return NULL;
}

const struct arch *arch_by_name(const char *name)
{
	for_each_arch(arch) {
		if (!strcmp(name, arch->name) || !fnmatch(arch->uname, name, 0))
			return arch;
	}
	return NULL;
}

/* perf asks i386 and ARM for the same registers, so neither is known by them. */
const struct arch *arch_by_perf_regs(u64 sample_regs_user)
{
	const struct arch *found = NULL;

	for_each_arch(arch) {
		u64 missing = arch->perf_record_regs & ~sample_regs_user;
		u64 extra = sample_regs_user & ~arch->perf_record_regs;

		if (missing || __builtin_popcountll(extra) > arch->nr_optional_perf_regs)
			continue;
		if (found)
			return NULL;
		found = arch;
	}
	return found;
}

u64 arch_function_address(u16 machine, u64 value)
{
	return value & ~arch_instruction_set_bits(arch_by_machine(machine));
}

bool arch_kernel_lists(const char *const *prefixes, const char *function)
{
	return prefixes && starts_with_any(function, prefixes);
}

bool arch_is_interrupt_entry(const char *function)
{
	for_each_arch(arch) {
		if (arch_kernel_lists(arch->kernel->interrupt_entries, function))
			return true;
	}
	return false;
}
