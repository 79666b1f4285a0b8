/* SPDX-License-Identifier: GPL-2.0-only */
/* The text of a source file that debug information names, and whether it can be trusted. */
#ifndef OUTPUT_SOURCE_FILE_H
#define OUTPUT_SOURCE_FILE_H

#include <tracedec/model.h>

#include "base/array.h"

struct source_file {
	char *text;
	ARRAY(const char *) lines; /* in @text, without their line endings */
	const char *problem; /* NULL, or why the text is missing or may not fit the code */
};

/*
 * Looks under @directory, which may be NULL, for ever shorter ends of @path, and then for @path
 * itself. @module has the code. Returns false only if memory ran out. Call source_file_free() in
 * any case.
 */
bool source_file_read(struct source_file *file, const char *path, const char *directory,
		      const struct tracedec_module *module);
void source_file_free(struct source_file *file);

/* Lines count from 1. Returns NULL for one that the file lacks. */
static inline const char *source_file_line(const struct source_file *file, u32 line)
{
	return line && line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

#endif
