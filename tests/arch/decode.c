// SPDX-License-Identifier: GPL-2.0-only
/* Decodes each line "ADDRESS HEX-BYTES" of its input as code of a machine, or as "thumb". */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/arch.h"

int main(int argc, char **argv)
{
	static const char *const kinds[] = {
		[INSN_OTHER] = "other", [INSN_CALL] = "call",	    [INSN_RETURN] = "return",
		[INSN_JUMP] = "jump",	[INSN_BRANCH] = "branch",   [INSN_SYSCALL] = "syscall",
		[INSN_PAD] = "other",	[INSN_SET_FRAME] = "other", [INSN_POP_FRAME] = "other",
	};
	const struct arch *arch = strcmp(argv[1], "thumb") ? arch_by_name(argv[1]) : arch_arm.thumb;
	char line[100];

	while (fgets(line, sizeof(line), stdin)) {
		struct insn insn = {};
		u8 code[MAX_INSN_SIZE];
		size_t size = 0;
		char *next;
		u64 address = strtoull(line, &next, 16);

		while (*next == ' ' && size < sizeof(code))
			code[size++] = strtoul(next, &next, 16);
		arch->decode(code, size, address, &insn);
		printf("%u %s %" PRIu64 " %" PRId64, insn.size, kinds[insn.kind], insn.target,
		       insn.sp_change);
		for (u64 left = insn.written; left; left &= left - 1)
			printf(" %s", arch->reg_names[__builtin_ctzll(left)]);
		putchar('\n');
	}
	return 0;
}
