// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <errno.h>

#include "image/rules/cfi_expression.h"
#include "image/rules/cfi_program.h"

#define OPERAND_MASK 0x3f
#define CFA_NEGATE_RA_STATE_WITH_PC 0x2c /* arm64's, which elfutils 0.188 does not name */

static const struct rule_value undefined = { .base = RULE_BASE_UNDEFINED };

/* Vector registers have columns too, which are read and dropped. */
static void set_column(struct cfi_program *program, u64 reg, struct rule_value value)
{
	if (reg >= program->arch->nr_regs)
		return;
	value.reg = reg;
	program->now.regs[reg] = value;
	program->now.changed |= BIT(reg);
}

static void keep_value(struct cfi_program *program, u64 reg)
{
	if (reg < program->arch->nr_regs)
		program->now.changed &= ~BIT(reg);
}

static void restore_column(struct cfi_program *program, u64 reg)
{
	if (reg < program->arch->nr_regs && (program->initial.changed & BIT(reg)))
		set_column(program, reg, program->initial.regs[reg]);
	else
		keep_value(program, reg);
}

static s32 read_offset(struct cfi_program *program, bool is_signed, u64 factor)
{
	struct cursor *code = &program->code;
	u64 offset = (is_signed ? (u64)cursor_signed_varint(code) : cursor_varint(code)) * factor;

	if ((s64)offset != (s32)offset)
		cursor_fail(code);
	return (s32)offset;
}

static void set_offset(struct cfi_program *program, u64 reg, u8 op)
{
	bool is_signed = op == DW_CFA_offset_extended_sf || op == DW_CFA_val_offset_sf;
	u64 factor = program->fde->data_alignment;

	set_column(program, reg,
		   (struct rule_value){
			   .base = RULE_BASE_CFA,
			   .load = op != DW_CFA_val_offset && op != DW_CFA_val_offset_sf,
			   .offset = read_offset(
				   program, is_signed,
				   op == DW_CFA_GNU_negative_offset_extended ? -factor : factor),
		   });
}

static u8 read_base(struct cfi_program *program)
{
	u64 reg = cursor_varint(&program->code);

	return reg < program->arch->nr_regs ? reg : RULE_BASE_UNDEFINED;
}

static bool read_expression(struct cfi_program *program, enum cfi_expression_use use,
			    struct rule_value *value)
{
	struct cursor code = cursor_split(&program->code, cursor_varint(&program->code));

	return cfi_expression_parse(program->arch, code, use, program->builder, value);
}

/* An expression that cannot be parsed must not make the return address undefined, as in a root. */
static void set_expression(struct cfi_program *program, u64 reg, enum cfi_expression_use use)
{
	struct rule_value value;

	if (read_expression(program, use, &value))
		set_column(program, reg, value);
	else if (reg != program->fde->return_column)
		set_column(program, reg, undefined);
	else
		cursor_fail(&program->code);
}

static void set_column_by(struct cfi_program *program, u8 op)
{
	u64 reg = cursor_varint(&program->code);

	switch (op) {
	case DW_CFA_restore_extended:
		restore_column(program, reg);
		break;
	case DW_CFA_undefined:
		set_column(program, reg, undefined);
		break;
	case DW_CFA_same_value:
		keep_value(program, reg);
		break;
	case DW_CFA_register:
		set_column(program, reg, (struct rule_value){ .base = read_base(program) });
		break;
	case DW_CFA_expression:
		set_expression(program, reg, EXPRESSION_OF_ADDRESS);
		break;
	case DW_CFA_val_expression:
		set_expression(program, reg, EXPRESSION_OF_VALUE);
		break;
	default:
		set_offset(program, reg, op);
	}
}

/* DWARF forbids a new register alone after an expression; libgcc then takes the last offset. */
static void set_cfa(struct cfi_program *program, u8 op)
{
	bool is_signed = op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_offset_sf;
	struct cfi_columns *now = &program->now;

	if (op != DW_CFA_def_cfa_offset && op != DW_CFA_def_cfa_offset_sf) {
		now->cfa.base = read_base(program);
		now->cfa_expression = undefined;
	}
	if (op != DW_CFA_def_cfa_register)
		now->cfa.offset = read_offset(program, is_signed,
					      is_signed ? program->fde->data_alignment : 1);
}

static void remember_or_restore(struct cfi_program *program, bool remembers)
{
	if (program->depth == (remembers ? MAX_REMEMBERED_ROWS : 0))
		cursor_fail(&program->code);
	else if (remembers)
		program->remembered[program->depth++] = program->now;
	else
		program->now = program->remembered[--program->depth];
}

/* Executes one instruction. Returns the address of the row that is being defined after it. */
static u64 execute(struct cfi_program *program)
{
	struct cursor *code = &program->code;
	u64 unit = program->fde->code_alignment, address = program->address;
	u8 op = cursor_u8(code);

	switch (op) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_MASK:
		return address + (op & OPERAND_MASK) * unit;
	case DW_CFA_advance_loc1:
		return address + cursor_u8(code) * unit;
	case DW_CFA_advance_loc2:
		return address + cursor_u16(code) * unit;
	case DW_CFA_advance_loc4:
		return address + cursor_u32(code) * unit;
	case DW_CFA_set_loc:
		return eh_read_pointer(code, program->fde->address_encoding,
				       &program->fde->section);
	case DW_CFA_offset ... DW_CFA_offset + OPERAND_MASK:
		set_offset(program, op & OPERAND_MASK, DW_CFA_offset);
		break;
	case DW_CFA_restore ... DW_CFA_restore + OPERAND_MASK:
		restore_column(program, op & OPERAND_MASK);
		break;
	case DW_CFA_offset_extended ... DW_CFA_register:
	case DW_CFA_expression:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_val_offset ... DW_CFA_val_expression:
	case DW_CFA_GNU_negative_offset_extended:
		set_column_by(program, op);
		break;
	case DW_CFA_remember_state:
	case DW_CFA_restore_state:
		remember_or_restore(program, op == DW_CFA_remember_state);
		break;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		set_cfa(program, op);
		break;
	case DW_CFA_def_cfa_expression:
		if (!read_expression(program, EXPRESSION_OF_CFA, &program->now.cfa_expression))
			cursor_fail(code);
		break;
	case DW_CFA_GNU_args_size:
		program->args_size = cursor_varint(code);
		break;
	/* The signature is stripped from every return address, so its state does not matter. */
	case DW_CFA_AARCH64_negate_ra_state:
	case CFA_NEGATE_RA_STATE_WITH_PC:
	case DW_CFA_nop:
		break;
	default:
		cursor_fail(code);
	}
	return address;
}

void cfi_program_start(struct cfi_program *program, const struct arch *arch,
		       enum rule_origin origin, const struct fde *fde, struct rule_builder *builder)
{
	memset(program, 0, offsetof(struct cfi_program, now.regs));
	program->arch = arch;
	program->fde = fde;
	program->builder = builder;
	program->address = fde->start;
	program->now.cfa = undefined;
	program->now.cfa_expression = undefined;
	program->initial.changed = 0;
	rule_builder_start(builder, arch, origin, fde->start, fde->end);
	builder->signal = fde->signal;

	program->code = fde->initial_instructions;
	while (cursor_left(&program->code))
		execute(program);
	program->initial = program->now;
	if (!program->code.failed)
		program->code = fde->instructions;
}

static bool leaves_sp_at_cfa(const struct rule_value *value)
{
	return value->base == RULE_BASE_UNDEFINED ||
	       (value->base == RULE_BASE_CFA && !value->load && !value->offset);
}

static bool build_row(const struct cfi_program *program)
{
	const struct cfi_columns *now = &program->now;
	struct rule_builder *builder = program->builder;
	const struct arch *arch = program->arch;
	u64 column = program->fde->return_column;

	if (column >= arch->nr_regs)
		return false;
	builder->cfa =
		now->cfa_expression.base == RULE_BASE_UNDEFINED ? now->cfa : now->cfa_expression;
	/* With no rule it is still in the register that the call left it in, if there is one. */
	if (now->changed & BIT(column))
		builder->return_address = now->regs[column];
	else
		builder->return_address = (struct rule_value){ .base = column };
	builder->return_address.reg = 0;
	builder->nr_saved = 0;
	for (u64 regs = now->changed & ~BIT(column) & (BIT(arch->pc) - 1); regs; regs &= regs - 1) {
		const struct rule_value *value = &now->regs[__builtin_ctzll(regs)];

		if (value->reg != arch->sp || !leaves_sp_at_cfa(value))
			builder->saved[builder->nr_saved++] = *value;
	}
	/* A root needs no CFA. */
	if (builder->return_address.base == RULE_BASE_UNDEFINED &&
	    builder->cfa.base == RULE_BASE_UNDEFINED)
		builder->cfa.base = arch->sp;
	return builder->cfa.base != RULE_BASE_UNDEFINED && builder->return_address.base != arch->pc;
}

int cfi_program_next(struct cfi_program *program, u64 address)
{
	u64 end = program->fde->end;

	while (program->address < end) {
		u64 start = program->address,
		    next = cursor_left(&program->code) ? execute(program) : end;

		if (program->code.failed || next < start)
			return -EINVAL;
		program->address = next;
		if (next == start || min(next, end) <= address)
			continue;
		program->builder->row_start = start;
		program->builder->row_end = min(next, end);
		return build_row(program) ? 1 : -EINVAL;
	}
	return 0;
}
