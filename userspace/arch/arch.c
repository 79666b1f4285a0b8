// SPDX-License-Identifier: GPL-2.0-only
/* Choosing a machine. */
#include <elf.h>

#include "arch/arch.h"
#include "base/strview.h"

static const struct arch *const machines[] = { &arch_x86_64, &arch_arm64, NULL };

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
		if (!strcmp(name, arch->name) || !strcmp(name, arch->uname))
			return arch;
	}
	return NULL;
}

const struct arch *arch_by_perf_regs(u64 sample_regs_user)
{
	for_each_arch(arch) {
		u64 missing = arch->perf_record_regs & ~sample_regs_user;
		u64 extra = sample_regs_user & ~arch->perf_record_regs;

		if (!missing && __builtin_popcountll(extra) <= arch->nr_optional_perf_regs)
			return arch;
	}
	return NULL;
}

u64 arch_function_address(u16 machine, u64 value)
{
	/* On 32-bit Arm the lowest bit says that a function is Thumb code. */
	return machine == EM_ARM ? value & ~BIT(0) : value;
}

bool arch_kernel_lists(const char *const *prefixes, const char *function)
{
	for (; prefixes && *prefixes; prefixes++) {
		if (starts_with(function, *prefixes))
			return true;
	}
	return false;
}

bool arch_is_interrupt_entry(const char *function)
{
	for_each_arch(arch) {
		if (arch_kernel_lists(arch->kernel->interrupt_entries, function))
			return true;
	}
	return false;
}
