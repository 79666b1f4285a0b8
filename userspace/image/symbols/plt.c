// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "image/symbols/plt.h"

static struct cursor code_at(const struct elf_section *section, u64 address)
{
	return span_cursor(&section->bytes, address - section->bytes.address);
}

bool plt_find(const struct elf_file *file, u64 address, struct plt_stub *stub)
{
	const struct elf_section *section = elf_section_at(file, address);
	const struct arch *arch = elf_arch(file);
	u64 offset, start, header_size, stub_size;

	if (!section || !arch ||
	    (!starts_with(section->name, ".plt") && strcmp(section->name, ".iplt") != 0))
		return false;
	arch->plt->layout(span_cursor(&section->bytes, 0), &header_size, &stub_size);
	offset = address - section->bytes.address;
	start = offset - (offset - header_size) % stub_size;
	if (offset < header_size) {
		*stub = (struct plt_stub){ section, section->bytes.address, header_size, true };
		return true;
	}
	if (arch->plt->find_stub)
		arch->plt->find_stub(span_cursor(&section->bytes, 0), offset, &start, &stub_size);
	*stub = (struct plt_stub){ section, section->bytes.address + start, stub_size, false };
	return true;
}

/* The slot of the global offset table that a stub jumps through, or 0. */
static u64 got_slot(const struct elf_file *file, const struct plt_stub *stub)
{
	const struct elf_section *section =
		elf_section_named(file, ".rela.plt") ?: elf_section_named(file, ".rel.plt");
	struct plt_tables tables = { section ? span_cursor(&section->bytes, 0) :
					       cursor_over(NULL, 0),
				     0 };

	elf_dynamic_value(file, DT_PLTGOT, &tables.got);
	return elf_arch(file)->plt->got_slot(code_at(stub->section, stub->start), stub->start,
					     tables);
}

/* A relocation without an addend has it in the slot. */
static bool find_relocation(const struct elf_file *file, const struct elf_section *section,
			    u64 slot, struct plt_target *target)
{
	struct cursor cur = span_cursor(&section->bytes, 0), contents = elf_cursor_at(file, slot);
	bool has_addend = section->header.sh_type == SHT_RELA;
	const struct arch *arch = elf_arch(file);

	if ((!has_addend && section->header.sh_type != SHT_REL) ||
	    !(section->header.sh_flags & SHF_ALLOC))
		return false;
	while (arch && cursor_left(&cur)) {
		u64 place = arch_cursor_word(arch, &cur), info = arch_cursor_word(arch, &cur);
		u64 addend = has_addend ? arch_cursor_word(arch, &cur) : 0;

		if (place != slot || cur.failed)
			continue;
		addend = has_addend ? addend : arch_cursor_word(arch, &contents);
		target->symbol =
			arch->word_size == sizeof(u64) ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
		target->resolver =
			target->symbol ? 0 : arch_function_address(arch->machine, addend);
		return true;
	}
	return false;
}

struct plt_target got_target(const struct elf_file *file, u64 slot)
{
	struct plt_target target = {};

	/* Backwards, because .rela.plt comes after the far longer .rela.dyn. */
	for (size_t i = file->sections.count; slot && i--;) {
		if (find_relocation(file, &file->sections.items[i], slot, &target))
			break;
	}
	return target;
}

struct plt_target plt_target(const struct elf_file *file, const struct plt_stub *stub)
{
	return got_target(file, got_slot(file, stub));
}

void plt_rule(const struct elf_file *file, const struct plt_stub *stub, u64 address,
	      struct rule_builder *builder)
{
	const struct arch *arch = elf_arch(file);
	u64 end = stub->start + stub->size;

	rule_builder_start(builder, arch, RULE_CONVENTION, stub->start, end);
	if (stub->is_header && arch->plt->pushed_before_header)
		builder->cfa.offset +=
			arch->plt->pushed_before_header(code_at(stub->section, stub->start));
	for (u64 at = stub->start; at < end;) {
		struct cursor code = code_at(stub->section, at);
		u64 size = arch->plt->push_end(
			cursor_split(&code, min(end - at, (u64)cursor_left(&code))));

		if (!size)
			return;
		at += size;
		if (address < at) {
			builder->row_end = at;
			return;
		}
		builder->cfa.offset += arch->plt->push_size;
		if (arch->plt->pushes_link_register)
			builder->return_address = (struct rule_value){
				.base = RULE_BASE_CFA, .load = true, .offset = -arch->plt->push_size
			};
	}
}
