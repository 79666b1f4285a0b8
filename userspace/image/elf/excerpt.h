/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The part of an ELF file that a trace holds: itself an ELF file, with the text, unwind tables and
 * symbols of the original. What is loaded keeps its offset, so mappings of the original apply.
 * An excerpt is only a plan, and is read piece by piece: none is ever in memory as a whole.
 */
#ifndef IMAGE_ELF_EXCERPT_H
#define IMAGE_ELF_EXCERPT_H

#include "trace/record.h"

struct excerpt;

/* Does a section of this name show that the file's .data and .rodata are needed to decode it? */
typedef bool (*needs_data_fn)(const char *section_name);

/*
 * These plan an excerpt of a file, which must stay open or in memory. With @debug_info it has the
 * DWARF sections too. They return 0 or -ENOMEM.
 */
int excerpt_of_file(int fd, u64 size, needs_data_fn needs_data, struct excerpt **excerpt);
int excerpt_of_bytes(const u8 *data, size_t size, bool debug_info, needs_data_fn needs_data,
		     struct excerpt **excerpt);
void excerpt_free(struct excerpt *excerpt);

/* The bytes that excerpt_put() has yet to deliver. */
u64 excerpt_left(const struct excerpt *excerpt);

/*
 * Puts the next piece into @sink, as a copy of @record with the piece filled in. Returns its size,
 * 0 if the file can no longer be read, or a negative errno value.
 */
int excerpt_put(struct excerpt *excerpt, const struct record *record, struct record_sink *sink,
		struct tracedec_error *err);

#endif
