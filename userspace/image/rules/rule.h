/* SPDX-License-Identifier: GPL-2.0-only */
/* An unwind rule: how to find the caller's registers at one address, whatever table it is from. */
#ifndef IMAGE_RULES_RULE_H
#define IMAGE_RULES_RULE_H

#include "base/types.h"

enum rule_origin {
	RULE_EH_FRAME,
	RULE_DEBUG_FRAME,
	RULE_GO_TABLE,
	RULE_JITDUMP,
	RULE_ORC,
	RULE_CONVENTION, /* no table, but the code's shape is known: a PLT entry, a trampoline */
	RULE_SFRAME,
	RULE_EXIDX, /* holds only where the function makes a call */
};

/* One operation of a DWARF expression. The operand of a branch is the index of its target. */
struct rule_op {
	u8 code; /* DW_OP_* */
	u64 operand;
	u64 operand2;
};

#define RULE_BASE_CFA 0xfe
#define RULE_BASE_EXPRESSION 0xfd
#define RULE_BASE_UNDEFINED 0xfc

/**
 * struct rule_value - how to compute one value: base + offset, or the word at that address
 * @reg: in &rule.saved, the caller's register that it yields
 * @base: a register of this frame, RULE_BASE_CFA, RULE_BASE_EXPRESSION or RULE_BASE_UNDEFINED
 * @load: the sum is the address of the value
 * @nr_ops: operations in @ops
 * @offset: added to the base
 * @ops: the expression; it starts on an empty stack, and DW_OP_call_frame_cfa pushes the CFA
 */
struct rule_value {
	u8 reg;
	u8 base;
	bool load;
	u8 nr_ops;
	s32 offset;
	const struct rule_op *ops;
};

/**
 * struct rule - the row of an unwind table
 * @origin: which table
 * @signal: a signal frame: the caller was interrupted at its address, and made no call
 * @nr_saved: entries in @saved
 * @function_start: the first address that the row's table entry covers
 * @function_end: the address after its last
 * @cfa: the canonical frame address, which is the caller's SP unless @saved restores that
 * @return_address: undefined in a thread's root
 * @saved: the registers that differ in the caller; other callee-saved ones are unchanged
 */
struct rule {
	enum rule_origin origin;
	bool signal;
	u8 nr_saved;
	u64 function_start;
	u64 function_end;
	struct rule_value cfa;
	struct rule_value return_address;
	struct rule_value saved[];
};

#endif
