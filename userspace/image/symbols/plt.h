/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stubs of the procedure linkage table. They have no symbols, and lld gives them no unwind
 * table, so both are read from their instructions.
 */
#ifndef IMAGE_SYMBOLS_PLT_H
#define IMAGE_SYMBOLS_PLT_H

#include "image/elf/elf.h"
#include "image/rules/rule_builder.h"

#define PLT_SUFFIX "@plt"

struct plt_stub {
	const struct elf_section *section;
	u64 start;
	u64 size;
	bool is_header; /* the common tail of lazy binding, which enters the loader */
};

/* The target of a stub. Both members are 0 if it is unknown. */
struct plt_target {
	u32 symbol; /* an index into .dynsym */
	u64 resolver; /* for an indirect function of the same file, the address of its resolver */
};

bool plt_find(const struct elf_file *file, u64 address, struct plt_stub *stub);
struct plt_target plt_target(const struct elf_file *file, const struct plt_stub *stub);

/* The target of a slot of the global offset table, through which code without a PLT calls. */
struct plt_target got_target(const struct elf_file *file, u64 slot);

void plt_rule(const struct elf_file *file, const struct plt_stub *stub, u64 address,
	      struct rule_builder *builder);

#endif
