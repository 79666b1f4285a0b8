/* SPDX-License-Identifier: GPL-2.0-only */
/* The code symbols of one ELF symbol table, by address. Names are not read until they are wanted. */
#ifndef IMAGE_SYMBOLS_SYMTAB_H
#define IMAGE_SYMBOLS_SYMTAB_H

#include "base/range.h"
#include "image/elf/elf.h"
#include "image/image.h"

/* A zeroed symtab is empty. */
struct symtab {
	const struct elf_file *file;
	Elf_Data *entries;
	u32 count; /* of @entries */
	struct span names;
	struct ranges ranges; /* their values are indices into @entries */
	ARRAY(u32) files; /* the indices of the STT_FILE entries */
};

/* @type is SHT_SYMTAB or SHT_DYNSYM. Returns 0, also if there is no such table, or -ENOMEM. */
int symtab_load(struct symtab *symtab, struct elf_file *file, u32 type);
void symtab_free(struct symtab *symtab);

/* The look-ups return mangled names. This one finds a symbol whose size covers @address. */
bool symtab_find(const struct symtab *symtab, u64 address, struct symbol *symbol);

/* The st_value of the function that holds @address. False if none does. */
bool symtab_function_value(const struct symtab *symtab, u64 address, u64 *value);

/* Finds a symbol without a size, as in assembly, and extends it to the next symbol. */
bool symtab_find_label(const struct symtab *symtab, u64 address, struct symbol *symbol);

bool symtab_find_name(const struct symtab *symtab, const char *name, struct symbol *symbol);

/* Returns the index of the entry that a look-up took for @symbol, or 0. */
u32 symtab_index_of(const struct symtab *symtab, const struct symbol *symbol);

/* Returns the index of the last STT_FILE entry before @index, or 0. */
u32 symtab_file_of(const struct symtab *symtab, u32 index);

static inline u32 symtab_count(const struct symtab *symtab)
{
	return symtab->count;
}

/* Returns zeros if there is no such entry. */
GElf_Sym symtab_entry(const struct symtab *symtab, u32 index);

/* Returns the name of entry number @index, or "". */
const char *symtab_name(const struct symtab *symtab, u32 index);

/* The same for an entry that has a range, and NULL for any other. */
const char *symtab_code_name(const struct symtab *symtab, u32 index);

#endif
