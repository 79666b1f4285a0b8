/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A label is what a view calls a frame. Frames with the same text share a label, whatever their
 * addresses and lines. Labels are numbered in the order of their first use.
 *
 * If memory runs out, @failed is set and every call returns label 0, so a caller checks once.
 */
#ifndef OUTPUT_LABELS_H
#define OUTPUT_LABELS_H

#include <tracedec/model.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/table.h"

enum label_style {
	LABEL_FUNCTIONS, /* a name and a module */
	LABEL_LINES, /* a name, a module, a file and a line */
	LABEL_MODULES,
	LABEL_FOLDED, /* an escaped name with its suffix, and no module */
};

/* The kinds of label that enum tracedec_code lacks. */
enum {
	LABEL_TEXT = TRACEDEC_CODE_EMULATED + 1, /* takes the place of a frame: "[no stack]" */
	LABEL_INCOMPLETE, /* takes the place of the root: "[truncated]" */
	LABEL_THREAD,
	LABEL_GAP, /* takes the place of missing frames: "[gap]" */
};

struct label {
	u64 hash;
	u32 collisions;
	u32 size; /* of @name */
	const char *name;
	const char *module;
	const char *file; /* NULL but in the style LABEL_LINES */
	u32 line;
	u32 kind;
	bool called; /* seen other than inlined */
};

struct labels {
	struct table all;
	struct table known;
	struct arena names;
	struct buffer scratch;
	enum label_style style;
	bool failed;
};

void labels_init(struct labels *labels, enum label_style style);
void labels_free(struct labels *labels);

u32 labels_frame(struct labels *labels, const struct tracedec_frame *frame);

/* A label that is no frame. @text must outlive the set. */
u32 labels_text(struct labels *labels, const char *text, u32 kind);

/* Takes a label from another set, or one that the caller made up, and copies its name and module. */
u32 labels_copy(struct labels *labels, const struct label *label);

static inline struct label *labels_at(const struct labels *labels, u32 index)
{
	return table_at(&labels->all, index);
}

/* By name, then module, file, line and kind. */
int label_order(const struct label *a, const struct label *b);

#endif
