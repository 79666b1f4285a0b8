/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The private state of an image. Each part is written once, under its struct once, and is read-only
 * after that. Threads that need different parts of one file therefore load them in parallel.
 */
#ifndef IMAGE_PARTS_H
#define IMAGE_PARTS_H

#include "base/buffer.h"
#include "base/once.h"
#include "image/analysis_cache.h"
#include "image/elf/locate.h"
#include "image/function_table.h"
#include "image/rules/cfi.h"
#include "image/rules/row_cache.h"
#include "image/rules/sframe.h"
#include "image/store.h"
#include "image/symbols/lines.h"
#include "image/symbols/name_index.h"
#include "image/symbols/symtab.h"

/* A file that the trace holds. */
struct image_copy {
	struct buffer bytes;
	bool complete;
};

struct image_parts {
	struct once binary_once;
	enum image_state state;
	struct elf_file *binary;
	struct cfi *eh_frame;
	struct function_table *functions; /* or NULL */

	struct once debug_once;
	struct elf_file *debug; /* a separate file, or NULL */

	struct once debug_frame_once;
	struct cfi *debug_frame;

	struct once sframe_once;
	struct sframe sframe;

	struct once symbols_once;
	struct elf_file *minidebug;
	struct symtab symtab;

	struct once dynsym_once;
	struct symtab dynsym;

	struct once lines_once;
	struct elf_file *supplement;
	struct line_index *lines;

	struct once functions_by_name_once;
	struct name_index functions_by_name;

	struct once imports_once;
	struct name_index imports; /* what PLT stubs may be named after */

	struct row_cache rows;
	struct analysis_cache analyses;

	pthread_mutex_t names_lock;
	struct table names; /* struct demangled_name */
	struct table qualified; /* struct qualified_name */
	struct arena name_text;
};

struct image {
	struct file_id id;
	struct locator *locator;
	function_table_open_fn open_function_table; /* or NULL */
	struct image *next; /* in the store, among those with the same hash */
	size_t references;
	struct image_copy binary_copy;
	struct image_copy debug_copy;
	struct image_parts parts;
};

/* The entry of &image_parts.names. */
struct demangled_name {
	const char *mangled;
	const char *suffix;
	const char *demangled;
};

/* The entry of &image_parts.qualified. */
struct qualified_name {
	u32 number;
	u32 is_stub;
	const char *name;
};

/* Neither may be called while another thread uses the image. */
void image_parts_init(struct image_parts *parts);
void image_parts_free(struct image_parts *parts);

/* These load a part and the ones that it needs, and return 1 if it exists, 0, or -ENOMEM. */
int image_need_binary(struct image *image);
int image_need_debug(struct image *image);
int image_need_debug_frame(struct image *image);
int image_need_sframe(struct image *image);
int image_need_symbols(struct image *image);
int image_need_dynsym(struct image *image);
int image_need_lines(struct image *image);

/* The function table, if it lists a function at @address; else NULL. The binary must be loaded. */
static inline const struct function_table *image_function_table(const struct image *image,
								u64 address, struct symbol *symbol)
{
	const struct function_table *table = image->parts.functions;

	return table && table->ops->symbol(table, address, symbol) ? table : NULL;
}

/* As fde_find(), over all unwind tables. Returns 1, 0 or -ENOMEM. */
int image_bounds(struct image *image, u64 address, struct fde_bounds *bounds);

/* As image_symbol(), but the name is not demangled, and a PLT stub has none. */
int image_raw_symbol(struct image *image, u64 address, struct symbol *symbol);

#endif
