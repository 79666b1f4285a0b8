/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A baseline lists the findings that are known, one to a line:
 *
 *	wrong-rule saved-register libc.so __mpn_addmul_1
 *
 * It holds nothing that a rebuild changes: no offset, line, count, version or clone number. Lines
 * are sorted by module and function, so that a diff shows only what is new or fixed.
 */
#ifndef VALIDATE_BASELINE_H
#define VALIDATE_BASELINE_H

#include <tracedec/findings.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/strview.h"

/**
 * struct baseline_entry - a known finding; its names are spelled as in the file
 * @public: the four words of its line
 * @comment: the comment lines above it, each with its newline
 * @occurred: the validation has this finding
 */
struct baseline_entry {
	struct tracedec_baseline_entry public;
	const char *comment;
	bool occurred;
};

/* A zeroed baseline is empty. @entries is sorted, and has no duplicates. */
struct baseline {
	ARRAY(struct baseline_entry) entries;
	struct arena arena;
};

void baseline_free(struct baseline *baseline);

/* These add the entries of a file. */
int baseline_parse(struct baseline *baseline, struct strview text, const char *path,
		   struct tracedec_error *err);
int baseline_read(struct baseline *baseline, const char *path, struct tracedec_error *err);

/* Makes the entry that stands for a finding. False if memory ran out. */
bool baseline_entry_of(struct baseline *baseline, const struct tracedec_baseline_entry *finding,
		       struct baseline_entry *entry);

struct baseline_entry *baseline_find(const struct baseline *baseline,
				     const struct baseline_entry *entry);

/* Restores the order of @entries after some have been appended. */
void baseline_sort(struct baseline *baseline);

void baseline_format(const struct baseline *baseline, struct buffer *out);

/* Replaces the file as a whole, or leaves it alone. */
int baseline_write(const struct baseline *baseline, const char *path, struct tracedec_error *err);

#endif
