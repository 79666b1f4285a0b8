// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "unwind/expression.h"

#define MAX_DEPTH 32
#define MAX_OPERATIONS 1024 /* branches can loop */

struct evaluation {
	const struct frame_regs *regs;
	struct memory *memory;
	enum step_fault fault;
	unsigned int depth;
	u64 stack[MAX_DEPTH];
};

static u64 set_fault(struct evaluation *evaluation, enum step_fault fault)
{
	evaluation->fault = evaluation->fault ?: fault;
	return 0;
}

static void push(struct evaluation *evaluation, u64 value)
{
	if (evaluation->depth < MAX_DEPTH)
		evaluation->stack[evaluation->depth++] = value;
	else
		set_fault(evaluation, FAULT_EXPRESSION);
}

static u64 pop(struct evaluation *evaluation)
{
	return evaluation->depth ? evaluation->stack[--evaluation->depth] :
				   set_fault(evaluation, FAULT_EXPRESSION);
}

static u64 pick(struct evaluation *evaluation, u64 index)
{
	if (index >= evaluation->depth)
		return set_fault(evaluation, FAULT_EXPRESSION);
	return evaluation->stack[evaluation->depth - 1 - index];
}

static u64 read_register(struct evaluation *evaluation, u64 reg)
{
	if (reg >= MAX_REGS || !(evaluation->regs->valid & BIT(reg)))
		return set_fault(evaluation, FAULT_NO_REGISTER);
	return evaluation->regs->value[reg];
}

static u64 read_memory(struct evaluation *evaluation, u64 address, u64 size)
{
	u64 word;

	if (!memory_word(evaluation->memory, address, &word))
		return set_fault(evaluation, FAULT_NO_BYTES);
	return size < sizeof(word) ? word & (BIT(size * 8) - 1) : word;
}

static u64 binary(struct evaluation *evaluation, u8 code)
{
	u64 b = pop(evaluation), a = pop(evaluation);

	switch (code) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (b == UINT64_MAX)
			return -a;
		return b ? (u64)((s64)a / (s64)b) : set_fault(evaluation, FAULT_EXPRESSION);
	case DW_OP_mod:
		return b ? a % b : set_fault(evaluation, FAULT_EXPRESSION);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (s64)a >> min(b, (u64)63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_lt:
		return (s64)a < (s64)b;
	case DW_OP_le:
		return (s64)a <= (s64)b;
	case DW_OP_gt:
		return (s64)a > (s64)b;
	case DW_OP_ge:
		return (s64)a >= (s64)b;
	default:
		return set_fault(evaluation, FAULT_EXPRESSION);
	}
}

/* The value that an operation pushes, after it has popped its operands. */
static u64 compute(struct evaluation *evaluation, const struct rule_op *op, u64 cfa)
{
	u64 value;

	switch (op->code) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->code - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->operand;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(evaluation, op->code - DW_OP_breg0) + op->operand;
	case DW_OP_bregx:
		return read_register(evaluation, op->operand) + op->operand2;
	case DW_OP_call_frame_cfa:
		return cfa;
	case DW_OP_dup:
		return pick(evaluation, 0);
	case DW_OP_over:
		return pick(evaluation, 1);
	case DW_OP_pick:
		return pick(evaluation, op->operand);
	case DW_OP_deref:
		return read_memory(evaluation, pop(evaluation), evaluation->memory->word_size);
	case DW_OP_deref_size:
		return read_memory(evaluation, pop(evaluation), op->operand);
	case DW_OP_plus_uconst:
		return pop(evaluation) + op->operand;
	case DW_OP_neg:
		return -pop(evaluation);
	case DW_OP_not:
		return ~pop(evaluation);
	case DW_OP_abs:
		value = pop(evaluation);
		return (s64)value < 0 ? -value : value;
	default:
		return binary(evaluation, op->code);
	}
}

/* Moves the top of the stack under the @count - 1 values below it. */
static void rotate(struct evaluation *evaluation, unsigned int count)
{
	u64 top = pick(evaluation, 0), *first;

	if (evaluation->depth < count) {
		set_fault(evaluation, FAULT_EXPRESSION);
		return;
	}
	first = &evaluation->stack[evaluation->depth - count];
	memmove(first + 1, first, (count - 1) * sizeof(*first));
	*first = top;
}

enum step_fault expression_evaluate(const struct rule_value *how, const struct frame_regs *regs,
				    struct memory *memory, u64 cfa, u64 *result)
{
	struct evaluation evaluation = { .regs = regs, .memory = memory };
	u64 next = 0;

	for (int done = 0; next < how->nr_ops && !evaluation.fault; done++) {
		const struct rule_op *op = &how->ops[next++];

		if (done == MAX_OPERATIONS)
			return FAULT_EXPRESSION;
		switch (op->code) {
		case DW_OP_nop:
		case DW_OP_stack_value:
			break;
		case DW_OP_drop:
			pop(&evaluation);
			break;
		case DW_OP_swap:
			rotate(&evaluation, 2);
			break;
		case DW_OP_rot:
			rotate(&evaluation, 3);
			break;
		case DW_OP_skip:
			next = op->operand;
			break;
		case DW_OP_bra:
			next = pop(&evaluation) ? op->operand : next;
			break;
		default:
			push(&evaluation, compute(&evaluation, op, cfa));
		}
	}
	*result = pop(&evaluation);
	return evaluation.fault;
}
