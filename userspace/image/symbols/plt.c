// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "image/symbols/plt.h"

#define X86_STUB_SIZE 16
#define X86_SHORT_STUB_SIZE 8
#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_BND "\xf2"
#define X86_JUMP_TO_SLOT "\xff\x25"
#define X86_PUSH_SLOT "\xff\x35"
#define X86_PUSH_NUMBER "\x68"

#define ARM64_HEADER_SIZE 32
#define ARM64_STUB_SIZE 16
#define ARM64_LONG_STUB_SIZE 24 /* with a landing pad or authentication */
#define ARM64_BTI_C 0xd503245f
#define ARM64_PUSH_X16_LR 0xa9bf7bf0
#define ARM64_BR_X17 0xd61f0220
#define ARM64_IS_ADRP_X16(insn) (((insn)&0x9f00001f) == 0x90000010)
#define ARM64_IS_LDR_X17(insn) (((insn)&0xffc003ff) == 0xf9400211)

static struct cursor code_at(const struct elf_section *section, u64 address)
{
	return span_cursor(&section->bytes, address - section->bytes.address);
}

static u64 address_of(const struct elf_section *section, const struct cursor *cur)
{
	return section->bytes.address + (cur->pos - section->bytes.data);
}

/* Steps over @opcode if it comes next. */
static bool x86_accept(struct cursor *cur, const char *opcode)
{
	size_t size = strlen(opcode);

	return cursor_left(cur) >= size && !memcmp(cur->pos, opcode, size) &&
	       cursor_take(cur, size);
}

static u32 arm64_first_insn(struct cursor *cur)
{
	u32 insn = cursor_u32(cur);

	return insn == ARM64_BTI_C ? cursor_u32(cur) : insn;
}

static void x86_layout(const struct elf_section *section, u64 *header_size, u64 *stub_size)
{
	struct cursor cur = span_cursor(&section->bytes, 0);
	bool padded = x86_accept(&cur, X86_ENDBR64);

	*header_size = x86_accept(&cur, X86_PUSH_SLOT) ? X86_STUB_SIZE : 0;
	*stub_size = X86_STUB_SIZE;
	/* A stub that is never bound lazily is a jump and padding, with no push. */
	if (!padded && x86_accept(&cur, X86_JUMP_TO_SLOT) && cursor_take(&cur, sizeof(s32)) &&
	    !x86_accept(&cur, X86_PUSH_NUMBER))
		*stub_size = X86_SHORT_STUB_SIZE;
}

static void arm64_layout(const struct elf_section *section, u64 *header_size, u64 *stub_size)
{
	struct cursor cur = span_cursor(&section->bytes, 0);

	*header_size = arm64_first_insn(&cur) == ARM64_PUSH_X16_LR ? ARM64_HEADER_SIZE : 0;
	cur = span_cursor(&section->bytes, *header_size + ARM64_STUB_SIZE - sizeof(u32));
	*stub_size = ARM64_LONG_STUB_SIZE;
	/* lld pads stubs to the long size even if they have no use for it. */
	if (cursor_u32(&cur) == ARM64_BR_X17 &&
	    (!cursor_left(&cur) || ARM64_IS_ADRP_X16(arm64_first_insn(&cur))))
		*stub_size = ARM64_STUB_SIZE;
}

bool plt_find(const struct elf_file *file, u64 address, struct plt_stub *stub)
{
	const struct elf_section *section = elf_section_at(file, address);
	u64 offset, header_size, stub_size;

	if (!section || !elf_is_unwindable(file) ||
	    (!starts_with(section->name, ".plt") && strcmp(section->name, ".iplt") != 0))
		return false;
	if (file->header.e_machine == EM_X86_64)
		x86_layout(section, &header_size, &stub_size);
	else
		arm64_layout(section, &header_size, &stub_size);
	offset = address - section->bytes.address;
	if (offset < header_size)
		*stub = (struct plt_stub){ section, section->bytes.address, header_size, true };
	else
		*stub = (struct plt_stub){ section, address - (offset - header_size) % stub_size,
					   stub_size, false };
	return true;
}

/* The slot of the global offset table that a stub jumps through, or 0. */
static u64 x86_slot(const struct elf_file *file, const struct plt_stub *stub)
{
	const struct elf_section *relocations = elf_section_named(file, ".rela.plt");
	struct cursor cur = code_at(stub->section, stub->start);

	x86_accept(&cur, X86_ENDBR64);
	x86_accept(&cur, X86_BND);
	if (x86_accept(&cur, X86_JUMP_TO_SLOT)) {
		s32 distance = (s32)cursor_u32(&cur);

		return address_of(stub->section, &cur) + distance;
	}
	/* With .plt.sec, the half that is left in .plt has only the number of its relocation. */
	if (!relocations || !x86_accept(&cur, X86_PUSH_NUMBER))
		return 0;
	cur = span_cursor(&relocations->bytes, cursor_u32(&cur) * sizeof(Elf64_Rela));
	return cursor_u64(&cur);
}

static u64 arm64_slot(const struct plt_stub *stub)
{
	struct cursor cur = code_at(stub->section, stub->start);
	u32 adrp = arm64_first_insn(&cur);
	u64 page = (address_of(stub->section, &cur) - sizeof(adrp)) & ~UINT64_C(0xfff);
	u64 pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
	u32 ldr = cursor_u32(&cur);

	if (!ARM64_IS_ADRP_X16(adrp) || !ARM64_IS_LDR_X17(ldr))
		return 0;
	return page + (((pages ^ BIT(20)) - BIT(20)) << 12) + (ldr >> 10 & 0xfff) * sizeof(u64);
}

static bool find_relocation(const struct elf_section *section, u64 slot, Elf64_Rela *relocation)
{
	struct cursor cur = span_cursor(&section->bytes, 0);

	if (section->header.sh_type != SHT_RELA || !(section->header.sh_flags & SHF_ALLOC))
		return false;
	while (cursor_read(&cur, relocation, sizeof(*relocation)))
		if (relocation->r_offset == slot)
			return true;
	return false;
}

struct plt_target plt_target(const struct elf_file *file, const struct plt_stub *stub)
{
	u64 slot = file->header.e_machine == EM_X86_64 ? x86_slot(file, stub) : arm64_slot(stub);
	Elf64_Rela relocation;

	/* Backwards, because .rela.plt comes after the far longer .rela.dyn. */
	for (size_t i = file->sections.count; slot && i--;) {
		if (!find_relocation(&file->sections.items[i], slot, &relocation))
			continue;
		if (ELF64_R_SYM(relocation.r_info))
			return (struct plt_target){ .symbol = ELF64_R_SYM(relocation.r_info) };
		return (struct plt_target){ .resolver = relocation.r_addend };
	}
	return (struct plt_target){};
}

/* The address after the one push that a stub may have, or 0. */
static u64 x86_push_end(const struct plt_stub *stub)
{
	struct cursor cur = code_at(stub->section, stub->start);

	x86_accept(&cur, X86_ENDBR64);
	if (x86_accept(&cur, X86_JUMP_TO_SLOT))
		cursor_take(&cur, sizeof(s32));
	if (!x86_accept(&cur, X86_PUSH_NUMBER) && !x86_accept(&cur, X86_PUSH_SLOT))
		return 0;
	return address_of(stub->section, &cur) + sizeof(s32);
}

static u64 arm64_push_end(const struct plt_stub *stub)
{
	struct cursor cur = code_at(stub->section, stub->start);

	return arm64_first_insn(&cur) == ARM64_PUSH_X16_LR ? address_of(stub->section, &cur) : 0;
}

void plt_rule(const struct elf_file *file, const struct plt_stub *stub, u64 address,
	      struct rule_builder *builder)
{
	bool x86 = file->header.e_machine == EM_X86_64;
	u64 push_end = x86 ? x86_push_end(stub) : arm64_push_end(stub);

	rule_builder_start(builder, arch_by_machine(file->header.e_machine), RULE_CONVENTION,
			   stub->start, stub->start + stub->size);
	/* On x86 the stub that jumped to the header has pushed its number. */
	if (x86 && stub->is_header)
		builder->cfa.offset += 8;
	if (address < push_end)
		builder->row_end = push_end;
	else if (push_end)
		builder->cfa.offset += x86 ? 8 : 16;
}
