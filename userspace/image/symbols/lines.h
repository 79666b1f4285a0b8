/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Source lines and inlined functions from DWARF. libdw's own search by address needs
 * .debug_aranges, which clang leaves out, and reads a whole unit for each address; so units, and
 * the functions of those that are asked about, are indexed here.
 */
#ifndef IMAGE_SYMBOLS_LINES_H
#define IMAGE_SYMBOLS_LINES_H

#include "image/elf/elf.h"
#include "image/elf/locate.h"
#include "image/image.h"

struct line_index;

bool has_line_info(const struct elf_file *file);

/* Where the debug information of a binary is, and where to look for more. */
struct debug_files {
	struct elf_file *debug;
	struct elf_file *supplement; /* dwz's file, or NULL */
	const struct locator *locator; /* for its sysroots */
	const char *mapped_path;
	const char *binary_path; /* where the binary was found, or NULL */
};

/* Returns 1 or -ENOMEM. If the DWARF cannot be read, the index is empty. */
int line_index_open(const struct debug_files *files, struct line_index **result);
void line_index_close(struct line_index *index);

/* As image_lines_state(). */
enum image_state line_index_state(struct line_index *index, u64 address);

/*
 * As image_lines(), but a name is mangled unless it had to be qualified. The real function has a
 * name only in that case. Any thread may call.
 */
int line_index_find(struct line_index *index, u64 address, struct source_line *lines,
		    int max_lines);

#endif
