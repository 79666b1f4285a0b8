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
	u64 offset, header_size, stub_size;

	if (!section || !arch ||
	    (!starts_with(section->name, ".plt") && strcmp(section->name, ".iplt") != 0))
		return false;
	arch->plt->layout(span_cursor(&section->bytes, 0), &header_size, &stub_size);
	offset = address - section->bytes.address;
	if (offset < header_size)
		*stub = (struct plt_stub){ section, section->bytes.address, header_size, true };
	else
		*stub = (struct plt_stub){ section, address - (offset - header_size) % stub_size,
					   stub_size, false };
	return true;
}

/* The slot of the global offset table that a stub jumps through, or 0. */
static u64 got_slot(const struct elf_file *file, const struct plt_stub *stub)
{
	const struct elf_section *section = elf_section_named(file, ".rela.plt");
	struct cursor relocations =
		section ? span_cursor(&section->bytes, 0) : cursor_over(NULL, 0);

	return elf_arch(file)->plt->got_slot(code_at(stub->section, stub->start), stub->start,
					     relocations);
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

struct plt_target got_target(const struct elf_file *file, u64 slot)
{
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
	}
}
