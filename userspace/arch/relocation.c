// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/relocation.h"

static const struct relocation_type types[] = {
	{ EM_X86_64, R_X86_64_PC32, true, 4, 0, 0, 32 },
	{ EM_X86_64, R_X86_64_PLT32, true, 4, 0, 0, 32 },
	{ EM_X86_64, R_X86_64_32, false, 4, 0, 0, 32 },
	{ EM_X86_64, R_X86_64_32S, false, 4, 0, 0, 32 },
	{ EM_X86_64, R_X86_64_64, false, 8, 0, 0, 64 },
	{ EM_X86_64, R_X86_64_PC64, true, 8, 0, 0, 64 },
	{ EM_X86_64, R_X86_64_PC8, true, 1, 0, 0, 8 },
	{ EM_AARCH64, R_AARCH64_CALL26, true, 4, 2, 0, 26 },
	{ EM_AARCH64, R_AARCH64_JUMP26, true, 4, 2, 0, 26 },
	{ EM_AARCH64, R_AARCH64_CONDBR19, true, 4, 2, 5, 19 },
	{ EM_AARCH64, R_AARCH64_TSTBR14, true, 4, 2, 5, 14 },
	{ EM_AARCH64, R_AARCH64_PREL32, true, 4, 0, 0, 32 },
	{ EM_AARCH64, R_AARCH64_PREL64, true, 8, 0, 0, 64 },
	{ EM_AARCH64, R_AARCH64_ABS32, false, 4, 0, 0, 32 },
	{ EM_AARCH64, R_AARCH64_ABS64, false, 8, 0, 0, 64 },
};

const struct relocation_type *arch_relocation_type(u16 machine, u32 type)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i].machine == machine && types[i].type == type)
			return &types[i];
	return NULL;
}
