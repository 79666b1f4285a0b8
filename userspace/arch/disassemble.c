// SPDX-License-Identifier: GPL-2.0-only
/*
 * Zydis, which the unwinder uses anyway, formats x86 code, and Capstone that of other machines.
 * Capstone takes longer to load than a short trace takes to decode, so it is loaded on first use.
 */
#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "arch/disassemble.h"

#define STRINGIFY(number) #number
#define SONAME(major) "libcapstone.so." STRINGIFY(major)

struct instruction_set {
	u16 machine;
	u8 unit; /* every instruction is a multiple of this long */
	int (*open)(struct disassembler *disassembler, struct tracedec_error *err);
	bool (*format)(struct disassembler *disassembler, const u8 *code, size_t size, u64 address,
		       struct disassembly *result);
	int family; /* ZydisMachineMode or cs_arch */
	int mode; /* ZydisStackWidth or cs_mode */
	bool thumb;
};

struct capstone {
	void *library;
	csh handle;
	typeof(cs_disasm) *disasm;
	typeof(cs_free) *free;
	typeof(cs_close) *close;
};

struct disassembler {
	const struct instruction_set *set;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	struct capstone capstone;
};

/* The style is as near to objdump's as Zydis allows. */
static int open_zydis(struct disassembler *disassembler, struct tracedec_error *err)
{
	static const struct {
		ZydisFormatterProperty property;
		ZyanUPointer value;
	} style[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	const struct instruction_set *set = disassembler->set;

	ZydisDecoderInit(&disassembler->decoder, set->family, set->mode);
	ZydisFormatterInit(&disassembler->formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(style); i++)
		ZydisFormatterSetProperty(&disassembler->formatter, style[i].property,
					  style[i].value);
	return 0;
}

static bool format_zydis(struct disassembler *disassembler, const u8 *code, size_t size,
			 u64 address, struct disassembly *result)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction insn;

	if (ZYAN_FAILED(
		    ZydisDecoderDecodeFull(&disassembler->decoder, code, size, &insn, operands)))
		return false;
	result->size = insn.length;
	for (u8 i = 0; i < insn.operand_count_visible; i++) {
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.base == ZYDIS_REGISTER_RIP)
			result->operand = address + insn.length + operands[i].mem.disp.value;
	}
	return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		&disassembler->formatter, &insn, operands, insn.operand_count_visible, result->text,
		sizeof(result->text), address, NULL));
}

static int open_capstone(struct disassembler *disassembler, struct tracedec_error *err)
{
	const struct instruction_set *set = disassembler->set;
	struct capstone *capstone = &disassembler->capstone;
	typeof(cs_open) *open;

	capstone->library = dlopen(SONAME(CS_API_MAJOR), RTLD_NOW);
	if (!capstone->library)
		return fail(err, -ENOTSUP, "the code of this machine needs Capstone: %s",
			    dlerror());
	open = dlsym(capstone->library, "cs_open");
	capstone->disasm = dlsym(capstone->library, "cs_disasm");
	capstone->free = dlsym(capstone->library, "cs_free");
	capstone->close = dlsym(capstone->library, "cs_close");
	if (open(set->family, set->mode, &capstone->handle) != CS_ERR_OK)
		return fail(err, -ENOTSUP, "%s was built without this machine",
			    SONAME(CS_API_MAJOR));
	return 0;
}

static bool format_capstone(struct disassembler *disassembler, const u8 *code, size_t size,
			    u64 address, struct disassembly *result)
{
	struct capstone *capstone = &disassembler->capstone;
	cs_insn *insn;

	if (!capstone->disasm(capstone->handle, code, size, address, 1, &insn))
		return false;
	result->size = insn->size;
	snprintf(result->text, sizeof(result->text), "%s%s%s", insn->mnemonic,
		 insn->op_str[0] ? " " : "", insn->op_str);
	capstone->free(insn, 1);
	return true;
}

static const struct instruction_set instruction_sets[] = {
	{ EM_X86_64, 1, open_zydis, format_zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64,
	  false },
	{ EM_386, 1, open_zydis, format_zydis, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32,
	  false },
	{ EM_AARCH64, 4, open_capstone, format_capstone, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN,
	  false },
	{ EM_ARM, 4, open_capstone, format_capstone, CS_ARCH_ARM, CS_MODE_ARM, false },
	{ EM_ARM, 2, open_capstone, format_capstone, CS_ARCH_ARM, CS_MODE_THUMB, true },
#if CS_API_MAJOR >= 5
	{ EM_RISCV, 2, open_capstone, format_capstone, CS_ARCH_RISCV,
	  CS_MODE_RISCV64 | CS_MODE_RISCVC, false },
#endif
};

int disassembler_new(u16 machine, bool thumb, struct disassembler **result,
		     struct tracedec_error *err)
{
	const struct instruction_set *found = instruction_sets;
	const struct instruction_set *end = found + ARRAY_SIZE(instruction_sets);
	int ret;

	while (found < end && (found->machine != machine || found->thumb != thumb))
		found++;
	if (found == end && machine == EM_RISCV)
		return fail(err, -ENOTSUP, "RISC-V code needs a build with Capstone 5 or later");
	if (found == end)
		return fail(err, -ENOTSUP, "there is no disassembler for ELF machine %u", machine);
	*result = calloc(1, sizeof(**result));
	if (!*result)
		return fail_memory(err);
	(*result)->set = found;
	ret = found->open(*result, err);
	if (ret) {
		disassembler_free(*result);
		*result = NULL;
	}
	return ret;
}

void disassembler_free(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler->capstone.handle)
		disassembler->capstone.close(&disassembler->capstone.handle);
	if (disassembler->capstone.library)
		dlclose(disassembler->capstone.library);
	free(disassembler);
}

void disassemble(struct disassembler *disassembler, const u8 *code, size_t size, u64 address,
		 struct disassembly *result)
{
	u32 value = 0;

	*result = (struct disassembly){};
	if (disassembler->set->format(disassembler, code, size, address, result))
		return;
	*result = (struct disassembly){ .size = min(size, (size_t)disassembler->set->unit) };
	for (u32 i = 0; i < result->size; i++)
		value |= (u32)code[i] << 8 * i;
	snprintf(result->text, sizeof(result->text), "%s 0x%0*x",
		 result->size == 1 ? ".byte" : ".inst", 2 * (int)result->size, value);
}
