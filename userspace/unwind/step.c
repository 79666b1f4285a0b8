// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/expression.h"

/* Cuts the recent segment to the part that has been read, unless @address needs the rest. */
static bool seek_in_partial(struct memory *memory, u64 address)
{
	struct partial_segment *partial = memory->partial;

	memory->recent.size = partial->size;
	if (segment_holds(&memory->recent, address, memory->word_size))
		return true;
	if (!partial->read_rest(partial, address))
		return false;
	memory->recent.size = partial->size;
	return true;
}

bool memory_seek(struct memory *memory, u64 address)
{
	for (u32 i = 0; i < memory->nr_segments; i++) {
		const struct segment *segment = &memory->segments[i];

		if (segment->kind == memory->kind &&
		    segment_holds(segment, address, memory->word_size)) {
			memory->recent = *segment;
			return !memory->partial || seek_in_partial(memory, address);
		}
	}
	return false;
}

u64 registers_lost_in_nmi(const struct arch *arch, const struct registers *regs)
{
	u64 lost = arch->callee_saved & ~BIT(arch->fp) & regs->valid;

	for (u64 left = lost; left; left &= left - 1) {
		if (regs->values[__builtin_ctzll(left)] != UINT64_MAX)
			return 0;
	}
	return lost;
}

void frame_regs_load(struct frame_regs *regs, const struct arch *arch, const struct registers *from)
{
	regs->valid = from->valid & (BIT(arch->nr_regs) - 1) & ~registers_lost_in_nmi(arch, from);
	for (u8 reg = 0; reg < arch->nr_regs; reg++)
		regs->value[reg] = regs->valid & BIT(reg) ? from->values[reg] : 0;
}

/* Sets *@value, and if it is loaded, *@address to where from. */
static inline enum step_fault evaluate(const struct rule_value *how, const struct frame_regs *regs,
				       struct memory *memory, u64 cfa, u64 *value, u64 *address)
{
	u64 base;

	if (likely(how->base == RULE_BASE_CFA)) {
		base = cfa;
	} else if (frame_regs_has(regs, how->base)) {
		base = regs->value[how->base];
	} else if (how->base == RULE_BASE_EXPRESSION) {
		enum step_fault fault = expression_evaluate(how, regs, memory, cfa, &base);

		if (fault)
			return fault;
	} else {
		return FAULT_NO_REGISTER;
	}
	base += how->offset;
	if (!how->load) {
		*value = base;
		return FAULT_NONE;
	}
	*address = base;
	return memory_word(memory, base, value) ? FAULT_NONE : FAULT_NO_BYTES;
}

enum step_fault step_locate(const struct rule *rule, const struct frame_regs *regs,
			    struct memory *memory, struct step *step)
{
	enum step_fault fault;
	u64 unused;

	*step = (struct step){};
	fault = evaluate(&rule->cfa, regs, memory, 0, &step->cfa, &unused);
	if (fault)
		return fault;
	return evaluate(&rule->return_address, regs, memory, step->cfa, &step->return_address,
			&step->return_slot);
}

void step_restore(const struct arch *arch, const struct rule *rule, const struct step *step,
		  struct memory *memory, struct frame_regs *regs)
{
	u64 valid = (regs->valid & arch->callee_saved) | BIT(arch->sp) | BIT(arch->pc);
	u64 values[MAX_REGS], restored = 0;

	/* Every rule is in terms of the old registers, so none is changed until all are known. */
	for (unsigned int i = 0; i < rule->nr_saved; i++) {
		const struct rule_value *how = &rule->saved[i];
		u64 address = UINT64_MAX;

		if (how->reg >= arch->nr_regs)
			continue;
		if (likely(!evaluate(how, regs, memory, step->cfa, &values[how->reg], &address)))
			restored |= BIT(how->reg);
		else if (address >= regs->value[arch->sp])
			valid &= ~BIT(how->reg);
		/* Else an epilogue has popped it, and perf does not copy what lies below SP. */
	}
	regs->value[arch->sp] = step->cfa;
	regs->valid = valid | restored;
	for (; restored; restored &= restored - 1)
		regs->value[__builtin_ctzll(restored)] = values[__builtin_ctzll(restored)];
	regs->value[arch->pc] = step->return_address;
}

enum step_fault step_over_signal(const struct arch *arch, const struct sigreturn *trampoline,
				 struct memory *memory, struct frame_regs *regs, struct step *step)
{
	struct frame_regs saved = { .valid = BIT(arch->nr_regs) - 1 };
	u64 sp = regs->value[arch->sp];

	*step = (struct step){};
	/* The file has been written to since its code was recognised. */
	if (!trampoline)
		return FAULT_NO_BYTES;
	step->return_slot = sp + trampoline->offsets[arch->pc];
	for (u8 reg = 0; reg < arch->nr_regs; reg++) {
		if (!memory_word(memory, sp + trampoline->offsets[reg], &saved.value[reg]))
			return FAULT_NO_BYTES;
	}
	step->cfa = saved.value[arch->sp];
	step->return_address = saved.value[arch->pc];
	*regs = saved;
	return FAULT_NONE;
}
