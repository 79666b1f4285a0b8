/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of a probed file, from all of its symbol tables and those of its debug file. */
#ifndef CAPTURE_UPROBES_FUNCTIONS_H
#define CAPTURE_UPROBES_FUNCTIONS_H

#include "capture/uprobes/probed_file.h"

/**
 * struct function_symbol - a name of a function
 * @name: as the file has it, but without a version
 * @original: if this is a copy that the compiler made, such as "parse.isra.0", the name that the
 *	function has in the source; otherwise @name
 * @address: of its first instruction
 * @size: of its code
 * @indirect: it is an IFUNC, so that code only chooses the real function
 * @superseded: it is an old version, which programs that are linked today do not get
 */
struct function_symbol {
	const char *name;
	const char *original;
	u64 address;
	u64 size;
	bool indirect;
	bool superseded;
};

/* A zeroed one may be freed. @debug is the separate debug file, or NULL. */
struct file_functions {
	ARRAY(struct function_symbol) symbols;
	struct arena names;
	struct elf_file *debug;
};

int file_functions_read(struct file_functions *functions, const struct probed_file *file,
			struct tracedec_error *err);
void file_functions_free(struct file_functions *functions);

#endif
