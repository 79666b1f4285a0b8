/* SPDX-License-Identifier: GPL-2.0-only */
/* A decoded instruction, in terms that are the same for every machine. */
#ifndef ARCH_INSN_H
#define ARCH_INSN_H

#include "base/types.h"

#define MAX_INSN_SIZE 15

enum insn_kind {
	INSN_OTHER,
	INSN_CALL,
	INSN_RETURN,
	INSN_JUMP,
	INSN_BRANCH, /* a conditional jump */
	INSN_SYSCALL,
	INSN_PAD, /* a no-op, a landing pad or a trap */
	INSN_SET_FRAME, /* points the frame pointer into the stack: mov %rsp,%rbp; add x29,sp,#n */
	INSN_POP_FRAME, /* loads the frame pointer from the stack: pop %rbp; leave; ldp x29,x30 */
};

enum move_kind {
	MOVE_NONE,
	MOVE_COPY, /* reg = base + offset */
	MOVE_LOAD, /* reg = the word at base + offset */
	MOVE_STORE, /* the word at base + offset = reg, or something else if that is NO_REG */
	MOVE_SPILL, /* reg goes to a vector register, or to an address of any other form */
	MOVE_FILL, /* reg comes from such a place */
	MOVE_CONSTANT, /* reg = offset */
	MOVE_UPPER_HALF, /* reg = offset + the low 16 bits of base */
	MOVE_ADD, /* reg = base + index + offset; the index is NO_REG if it is scaled */
	MOVE_SUBTRACT, /* reg = base - index; likewise */
	MOVE_ALIGN, /* reg = base & -offset */
	MOVE_COMPARE, /* the flags say whether reg equals base, which is SP */
};

enum insn_condition {
	CONDITION_OTHER,
	CONDITION_EQUAL,
	CONDITION_NOT_EQUAL,
};

/* A plain move of one word, in terms of the registers before the instruction. */
struct insn_move {
	u8 kind;
	u8 reg;
	u8 base;
	u8 index;
	s32 offset;
};

static inline struct insn_move insn_move(enum move_kind kind, u8 reg, u8 base, s32 offset)
{
	return (struct insn_move){ .kind = kind, .reg = reg, .base = base, .offset = offset };
}

/* A load or store of several registers, the lowest first, to the words from base + offset on. */
struct insn_list {
	bool load;
	u8 base;
	u16 regs;
	s32 offset;
};

/**
 * struct insn - a decoded instruction
 * @kind: what it does to the flow of control or to the frame
 * @size: its length in bytes
 * @target: where a direct call, jump or branch goes; 0 for an indirect one
 * @written: a bit for each register that it writes, apart from the program counter
 * @sp_change: what it adds to SP if that is a constant, else 0; 0 for a call
 * @traps: it raises an exception, so what follows it may be anything
 * @repeats: it is a string instruction with a rep prefix
 * @authenticates: it only signs the return address, or checks or strips the signature
 * @leaves_kernel: it is a return from an exception or a system call, not from a call
 * @condition: enum insn_condition; when a branch is taken
 * @moves: the ways in which code saves registers and computes SP; other effects are left out
 * @list: the same for ARM's instructions that load or store a list of registers
 */
struct insn {
	enum insn_kind kind;
	u32 size;
	u64 target;
	u64 written;
	s64 sp_change;
	bool traps;
	bool repeats;
	bool authenticates;
	bool leaves_kernel;
	u8 condition;
	struct insn_move moves[2];
	struct insn_list list;
};

static inline void insn_set_trap(struct insn *insn)
{
	insn->kind = INSN_PAD;
	insn->traps = true;
}

#endif
