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
};

/* A plain move of one word, in terms of the registers before the instruction. */
struct insn_move {
	u8 kind;
	u8 reg;
	u8 base;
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
 * @moves: the ways in which compilers save and restore registers; other effects are left out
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
	struct insn_move moves[2];
};

#endif
