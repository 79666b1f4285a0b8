/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Source lines and inlined functions from DWARF. libdw's own search by address needs
 * .debug_aranges, which clang leaves out, and reads a whole unit for each address; so units, and
 * the functions of those that are asked about, are indexed here.
 */
#ifndef IMAGE_SYMBOLS_LINES_H
#define IMAGE_SYMBOLS_LINES_H

#include "image/elf/elf.h"
#include "image/image.h"

struct line_index;

bool has_line_info(const struct elf_file *file);

/* @supplement is dwz's file, or NULL. Returns 1, 0 if the DWARF cannot be read, or -ENOMEM. */
int line_index_open(struct elf_file *file, struct elf_file *supplement, struct line_index **result);
void line_index_close(struct line_index *index);

/* As image_lines(), but with mangled names. Any thread may call. */
int line_index_find(struct line_index *index, u64 address, struct source_line *lines,
		    int max_lines);

#endif
