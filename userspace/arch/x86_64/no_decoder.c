// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the place of both x86 decoders in the static recorder of another machine. No process runs
 * x86 code there, and the tables of Zydis would be a fifth of the program.
 */
#include "arch/i386/i386.h"
#include "arch/x86_64/x86_64.h"

bool x86_64_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	return false;
}

bool x86_64_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	return false;
}

bool i386_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	return false;
}

bool i386_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	return false;
}
