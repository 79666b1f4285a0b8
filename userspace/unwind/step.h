/* SPDX-License-Identifier: GPL-2.0-only */
/* One step up a stack: a frame's registers and a rule give the caller's registers. */
#ifndef UNWIND_STEP_H
#define UNWIND_STEP_H

#include <string.h>

#include "arch/arch.h"
#include "image/rules/rule.h"
#include "trace/record.h"

/* Why a step was not taken. */
enum step_fault {
	FAULT_NONE,
	FAULT_NO_BYTES, /* it needs a word that is not in the snapshot */
	FAULT_NO_REGISTER, /* it needs a register whose value is not known */
	FAULT_EXPRESSION, /* its DWARF expression cannot be evaluated */
	FAULT_SP_NOT_RISING,
	FAULT_NOT_CODE, /* the return address is not in executable memory */
	FAULT_NO_CALL, /* the return address does not follow a call */
	FAULT_NO_FRAME, /* there is no rule, and the frame pointer is not this function's */
	FAULT_WRONG_CALL, /* the call before the return address cannot lead to this function */
	FAULT_CONTRADICTED, /* the function's instructions give another caller */
	FAULT_FALSE_ROOT, /* the rule gives no caller, but the function returns to one */
};

struct frame_regs {
	u64 valid;
	u64 value[MAX_REGS];
};

/* The segments of one kind in a snapshot. */
struct memory {
	struct segment recent; /* the one that was last read */
	const struct segment *segments;
	struct partial_segment *partial;
	u32 nr_segments;
	enum segment_kind kind;
	u32 word_size;
};

/* What a step computed, as far as it got. */
struct step {
	u64 cfa;
	u64 return_address;
	u64 return_slot; /* where that was read; 0 if it was in a register */
};

/* @arch is NULL for a machine that we cannot unwind. */
static inline struct memory memory_of(const struct arch *arch, const struct raw_stack *stack,
				      enum segment_kind kind)
{
	return (struct memory){
		.segments = stack->segments,
		.partial = stack->partial,
		.nr_segments = stack->nr_segments,
		.kind = kind,
		.word_size = arch ? arch->word_size : sizeof(u64),
	};
}

/* Makes the segment that holds the word at @address the recent one. False if there is none. */
bool memory_seek(struct memory *memory, u64 address);

static inline bool segment_holds(const struct segment *segment, u64 address, u32 size)
{
	u64 at = address - segment->address;

	return at < segment->size && segment->size - at >= size;
}

static inline bool memory_word(struct memory *memory, u64 address, u64 *word)
{
	const u8 *data;
	u32 narrow;

	if (unlikely(!segment_holds(&memory->recent, address, memory->word_size)) &&
	    !memory_seek(memory, address))
		return false;
	data = memory->recent.data + (address - memory->recent.address);
	if (likely(memory->word_size == sizeof(*word))) {
		memcpy(word, data, sizeof(*word));
	} else {
		memcpy(&narrow, data, sizeof(narrow));
		*word = narrow;
	}
	return true;
}

/* False for NO_REG. */
static inline bool frame_regs_has(const struct frame_regs *regs, u8 reg)
{
	return reg < MAX_REGS && regs->valid & BIT(reg);
}

static inline void frame_regs_set(struct frame_regs *regs, u8 reg, u64 value)
{
	regs->value[reg] = value;
	regs->valid |= BIT(reg);
}

/* The registers that perf_get_regs_user() has filled with -1, as it does in an NMI on x86-64. */
u64 registers_lost_in_nmi(const struct arch *arch, const struct registers *regs);

void frame_regs_load(struct frame_regs *regs, const struct arch *arch,
		     const struct registers *from);

/* The first half of a step by a rule: finds the CFA and the return address. */
enum step_fault step_locate(const struct rule *rule, const struct frame_regs *regs,
			    struct memory *memory, struct step *step);

/* The second half, once the caller has checked @step: turns @regs into the caller's. */
void step_restore(const struct arch *arch, const struct rule *rule, const struct step *step,
		  struct memory *memory, struct frame_regs *regs);

/* The same after a step through a frame record, which held @caller_fp. */
static inline void step_restore_record(const struct arch *arch, const struct step *step,
				       u64 caller_fp, struct frame_regs *regs)
{
	/* Nothing says where the other registers were saved, if they were. */
	regs->valid &= arch->callee_saved;
	frame_regs_set(regs, arch->fp, caller_fp);
	frame_regs_set(regs, arch->sp, step->cfa);
	frame_regs_set(regs, arch->pc, step->return_address);
}

/* Loads the registers that the signal frame at SP saved. */
enum step_fault step_over_signal(const struct arch *arch, const struct sigreturn *trampoline,
				 struct memory *memory, struct frame_regs *regs, struct step *step);

#endif
