/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The sections of debug information in the form that every libdw reads. Older ones know neither
 * zstd nor DWARF packages, so we inflate and cut the sections, and hand them over as a file of
 * their own.
 */
#ifndef IMAGE_ELF_DWARF_SECTIONS_H
#define IMAGE_ELF_DWARF_SECTIONS_H

#include "image/elf/elf.h"

/* Those that lines and inlined calls need. */
enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_TYPES,
	DEBUG_CU_INDEX,
	NR_DWARF_SECTIONS
};

/* Zeroed, it is empty. */
struct dwarf_sections {
	struct span bytes[NR_DWARF_SECTIONS];
	void *inflated[NR_DWARF_SECTIONS]; /* on the heap */
	struct span mapped[NR_DWARF_SECTIONS]; /* inflated into a temporary file */
};

/*
 * Gives the contents of a section. If it is compressed they are in *@inflated, which the caller
 * frees even after a failure. Returns 1, 0 or -ENOMEM.
 */
int elf_section_inflate(const struct elf_file *file, const struct elf_section *section,
			struct span *bytes, void **inflated);

/*
 * Finds and inflates the sections of @file, also those that end in ".dwo". Returns 1, 0 if one
 * cannot be inflated, or -ENOMEM. Call dwarf_sections_free() in any case.
 */
int dwarf_sections_load(struct dwarf_sections *sections, const struct elf_file *file);
void dwarf_sections_free(struct dwarf_sections *sections);

/* As elf_file_drop_pages(), for the sections in temporary files. */
void dwarf_sections_drop_pages(const struct dwarf_sections *sections);

/* Makes a file for dwarf_begin_elf() that refers to @bytes. Close it even after a failure. */
int dwarf_sections_wrap(const struct span bytes[NR_DWARF_SECTIONS], const struct elf_file *like,
			struct elf_file **file);

#endif
