// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "image/rules/cfi_expression.h"

static void read_operands(struct cursor *cur, struct rule_op *op)
{
	switch (op->code) {
	case DW_OP_const1u:
	case DW_OP_pick:
	case DW_OP_deref_size:
		op->operand = cursor_u8(cur);
		break;
	case DW_OP_const1s:
		/* NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is to be extended */
		op->operand = (s8)cursor_u8(cur);
		break;
	case DW_OP_const2u:
		op->operand = cursor_u16(cur);
		break;
	case DW_OP_const2s:
	case DW_OP_skip:
	case DW_OP_bra:
		op->operand = (s16)cursor_u16(cur);
		break;
	case DW_OP_const4u:
		op->operand = cursor_u32(cur);
		break;
	case DW_OP_const4s:
		op->operand = (s32)cursor_u32(cur);
		break;
	case DW_OP_const8u:
	case DW_OP_const8s:
		op->operand = cursor_u64(cur);
		break;
	case DW_OP_constu:
	case DW_OP_plus_uconst:
		op->operand = cursor_varint(cur);
		break;
	case DW_OP_consts:
	case DW_OP_breg0 ... DW_OP_breg31:
		op->operand = cursor_signed_varint(cur);
		break;
	case DW_OP_bregx:
		op->operand = cursor_varint(cur);
		op->operand2 = cursor_signed_varint(cur);
		break;
	case DW_OP_deref:
	case DW_OP_dup ... DW_OP_over:
	case DW_OP_swap ... DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
	case DW_OP_eq ... DW_OP_ne:
	case DW_OP_lit0 ... DW_OP_lit31:
	case DW_OP_nop:
		break;
	default:
		cursor_fail(cur);
	}
}

/* Turns the distances of branches into indexes. @ends has the offset after each operation. */
static void resolve_branches(struct rule_op *ops, const u64 *ends, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t target = 0;

		if (ops[i].code != DW_OP_skip && ops[i].code != DW_OP_bra)
			continue;
		while (target < count &&
		       (target ? ends[target - 1] : 0) != ends[i] + ops[i].operand)
			target++;
		/* The CFA that is pushed first has no bytes, and is not pushed again. */
		ops[i].operand = target + (!target && !ends[0]);
	}
}

/* Does @op push the CFA or a register, plus a constant? */
static bool pushes_base(const struct arch *arch, const struct rule_op *op, u8 *base, u64 *offset)
{
	u64 reg = op->code == DW_OP_bregx ? op->operand : (u64)op->code - DW_OP_breg0;

	if (op->code == DW_OP_call_frame_cfa) {
		*base = RULE_BASE_CFA;
		*offset = 0;
		return true;
	}
	if ((op->code != DW_OP_bregx && reg > DW_OP_breg31 - DW_OP_breg0) || reg >= arch->nr_regs)
		return false;
	*base = reg;
	*offset = op->code == DW_OP_bregx ? op->operand2 : op->operand;
	return true;
}

/* Most expressions are a base, an offset and at most one load, and need no interpreter. */
static bool simplify(const struct arch *arch, const struct rule_op *op, const struct rule_op *end,
		     struct rule_value *value)
{
	bool load = value->load;
	u64 offset;
	u8 base;

	if (!pushes_base(arch, op++, &base, &offset))
		return false;
	if (base == RULE_BASE_CFA && op < end && pushes_base(arch, op, &base, &offset))
		op++;
	if (op < end && op->code == DW_OP_plus_uconst)
		offset += op++->operand;
	if (op < end && op->code == DW_OP_deref && !load) {
		load = true;
		op++;
	}
	if (op != end || (s64)offset != (s32)offset)
		return false;
	*value = (struct rule_value){ .base = base, .load = load, .offset = (s32)offset };
	return true;
}

bool cfi_expression_parse(const struct arch *arch, struct cursor code, enum cfi_expression_use use,
			  struct rule_builder *builder, struct rule_value *value)
{
	struct rule_op *ops = &builder->ops[builder->nr_ops];
	size_t count = 0, room = MAX_RULE_OPS - builder->nr_ops;
	const u8 *start = code.pos;
	u64 ends[MAX_RULE_OPS];

	if (use != EXPRESSION_OF_CFA && room) {
		ops[0] = (struct rule_op){ .code = DW_OP_call_frame_cfa };
		ends[count++] = 0;
	}
	for (; cursor_left(&code) && count < room; count++) {
		ops[count] = (struct rule_op){ .code = cursor_u8(&code) };
		read_operands(&code, &ops[count]);
		ends[count] = code.pos - start;
	}
	if (code.failed || cursor_left(&code) || !count)
		return false;
	*value = (struct rule_value){ .base = RULE_BASE_EXPRESSION,
				      .load = use == EXPRESSION_OF_ADDRESS,
				      .nr_ops = count,
				      .ops = ops };
	if (simplify(arch, ops, ops + count, value))
		return true;
	resolve_branches(ops, ends, count);
	builder->nr_ops += count;
	return true;
}
