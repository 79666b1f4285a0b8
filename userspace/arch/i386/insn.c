// SPDX-License-Identifier: GPL-2.0-only
/*
 * i386. An instruction does to 32-bit registers what its x86-64 form does to 64-bit ones, so its
 * operands are widened, x86-64 describes it, and the registers of the result are renumbered.
 */
#include "arch/i386/i386.h"
#include "arch/x86_64/describe.h"
#include "arch/x86_64/x86_64.h"

#define SYSCALL_VECTOR 0x80

static ZydisRegister widen_register(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_EAX || reg > ZYDIS_REGISTER_EDI)
		return reg;
	return reg - ZYDIS_REGISTER_EAX + ZYDIS_REGISTER_RAX;
}

static void widen_operand(ZydisDecodedOperand *op)
{
	if (op->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		op->mem.base = widen_register(op->mem.base);
		op->mem.index = widen_register(op->mem.index);
	} else if (op->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		   widen_register(op->reg.value) != op->reg.value) {
		op->reg.value = widen_register(op->reg.value);
		op->size = 64;
	}
}

static ZydisMnemonic widen_mnemonic(const ZydisDecodedInstruction *raw,
				    const ZydisDecodedOperand *ops)
{
	switch (raw->mnemonic) {
	case ZYDIS_MNEMONIC_PUSHFD:
		return ZYDIS_MNEMONIC_PUSHFQ;
	case ZYDIS_MNEMONIC_POPFD:
		return ZYDIS_MNEMONIC_POPFQ;
	case ZYDIS_MNEMONIC_IRETD:
		return ZYDIS_MNEMONIC_IRETQ;
	case ZYDIS_MNEMONIC_ENDBR32:
		return ZYDIS_MNEMONIC_ENDBR64;
	case ZYDIS_MNEMONIC_MOVD:
		return ZYDIS_MNEMONIC_MOVQ;
	case ZYDIS_MNEMONIC_SYSENTER:
		return ZYDIS_MNEMONIC_SYSCALL;
	case ZYDIS_MNEMONIC_INT:
		return ops->imm.value.u == SYSCALL_VECTOR ? ZYDIS_MNEMONIC_SYSCALL : raw->mnemonic;
	default:
		return raw->mnemonic;
	}
}

static const u8 i386_numbers[] = { [RAX] = EAX, [RDX] = EDX, [RCX] = ECX, [RBX] = EBX,
				   [RSI] = ESI, [RDI] = EDI, [RBP] = EBP, [RSP] = ESP };

static u8 renumber(u8 reg)
{
	return reg < ARRAY_SIZE(i386_numbers) ? i386_numbers[reg] : NO_REG;
}

static void renumber_insn(struct insn *insn)
{
	u64 written = insn->written;

	insn->written = 0;
	for (size_t reg = 0; reg < ARRAY_SIZE(i386_numbers); reg++)
		insn->written |= written & BIT(reg) ? BIT(i386_numbers[reg]) : 0;
	for (struct insn_move *move = insn->moves; move < insn->moves + ARRAY_SIZE(insn->moves);
	     move++) {
		move->reg = renumber(move->reg);
		move->base = renumber(move->base);
		move->index = renumber(move->index);
	}
}

/* Older CPUs have no long nop, so assemblers pad with "lea 0(%esi),%esi" and "mov %esi,%esi". */
static bool is_padding(const struct insn *insn)
{
	const struct insn_move *move = insn->moves;

	return move->kind == MOVE_COPY && move->reg == move->base && !move->offset;
}

bool i386_decode(const u8 *code, size_t size, u64 address, struct insn *insn)
{
	ZydisDecodedOperand ops[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction raw;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
	if (!size || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &raw, ops)))
		return false;
	raw.mnemonic = widen_mnemonic(&raw, ops);
	for (u8 i = 0; i < raw.operand_count; i++)
		widen_operand(&ops[i]);
	x86_64_describe(&raw, ops, address, insn);
	insn->target = (u32)insn->target;

	/* The kernel keeps SP, and code finds its own address by a call to the next instruction. */
	if (insn->kind == INSN_SYSCALL) {
		insn->written = 0;
	} else if (insn->kind == INSN_CALL && insn->target == address + insn->size) {
		*insn = (struct insn){ .size = insn->size, .written = BIT(RSP), .sp_change = -4 };
		insn->moves[0] = insn_move(MOVE_STORE, NO_REG, RSP, -4);
	} else if (is_padding(insn)) {
		*insn = (struct insn){ .kind = INSN_PAD, .size = insn->size };
	}
	renumber_insn(insn);
	return true;
}

bool i386_call_before(const u8 *code, size_t size, u64 end_address, struct insn *insn)
{
	if (!x86_64_call_before(code, size, end_address, insn))
		return false;
	insn->target = (u32)insn->target;
	insn->written = BIT(ESP);
	return true;
}
