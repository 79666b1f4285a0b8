/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Instructions as text for people. This is no part of struct arch, so that a program which only
 * records or unwinds links no formatter.
 */
#ifndef ARCH_DISASSEMBLE_H
#define ARCH_DISASSEMBLE_H

#include "base/error.h"

struct disassembler;

struct disassembly {
	u32 size;
	u64 operand; /* the address of a memory operand that is relative to the instruction, or 0 */
	char text[200];
};

/* @machine is an EM_* number. Fails with -ENOTSUP if its code cannot be shown. */
int disassembler_new(u16 machine, bool thumb, struct disassembler **result,
		     struct tracedec_error *err);
void disassembler_free(struct disassembler *disassembler);

/* Takes at least one of the @size bytes. Bytes that are no instruction are shown as data. */
void disassemble(struct disassembler *disassembler, const u8 *code, size_t size, u64 address,
		 struct disassembly *result);

#endif
