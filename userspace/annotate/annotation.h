/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The weights of one function, by source line and by instruction.
 *
 * Self weight goes to the innermost line of the sampled instruction, as in perf, so the lines add
 * up to the function. Total weight also goes to each line through which that code was inlined, and
 * to the line and the instruction of a call.
 */
#ifndef ANNOTATE_ANNOTATION_H
#define ANNOTATE_ANNOTATION_H

#include <tracedec/annotate.h>

#include "base/array.h"
#include "image/image.h"
#include "output/labels.h"
#include "output/source_file.h"
#include "output/view.h"

struct code_finder;

#define NO_JUMP SIZE_MAX

struct weights {
	u64 self;
	u64 total;
	size_t last_entry; /* plus one; a recursive stack is counted once */
};

struct line_sum {
	const char *file; /* interned */
	u64 line;
	struct weights weights;
	bool own; /* of the function itself, not of one that is inlined into it */
};

struct address_sum {
	const struct tracedec_frame *frame; /* never an inlined one */
	struct weights weights;
};

/**
 * struct instruction - one of the function, or of a copy that is inlined elsewhere
 * @address: as objdump shows it
 * @size: in bytes
 * @text: with the name of its target
 * @host: the function that it lies in
 * @innermost: its source line; @file is NULL if that is not known
 * @own: the function's own line through which it got here
 * @jump: the index of the instruction that it jumps to, or NO_JUMP
 * @self: the weight of the stacks that end in it
 * @total: the weight of the stacks that hold it
 */
struct instruction {
	u64 address;
	u32 size;
	const char *text;
	const char *host;
	struct source_line innermost;
	struct source_line own;
	size_t jump;
	u64 self;
	u64 total;
};

struct annotated_file {
	const char *path;
	struct source_file source;
};

/**
 * struct annotation - starts zeroed
 * @view: what is counted
 * @labels: every function of @view
 * @label: the one that is annotated
 * @frame: one of its frames
 * @weights: its own, with the code that is inlined into it
 * @lines: of struct line_sum
 * @addresses: of struct address_sum
 * @instructions: in order of address within each function that holds any
 * @files: of @lines; the function's own comes first
 * @notes: what is missing, and why
 * @strings: holds the texts of @instructions and @notes
 */
struct annotation {
	struct view view;
	struct labels labels;
	u32 label;
	const struct tracedec_frame *frame;
	struct weights weights;
	struct table lines;
	struct table addresses;
	ARRAY(struct instruction) instructions;
	ARRAY(struct annotated_file) files;
	ARRAY(const char *) notes;
	struct arena strings;
};

/* Finds the function in @annotation->view, and sums its lines and addresses. */
int annotation_sum(struct annotation *annotation, const struct tracedec_annotate_opts *what,
		   struct tracedec_error *err);

/* Lists the instructions around the addresses. Code that is not at hand gives a note. */
int annotation_disassemble(struct annotation *annotation, struct code_finder *finder,
			   struct tracedec_error *err);

/* Adds a note, unless it is there already. Returns false if memory ran out. */
bool annotation_note(struct annotation *annotation, const char *format, ...) __printf(2, 3);

/* The file of a line that has any weight, or NULL. */
const struct source_file *annotation_file(const struct annotation *annotation, const char *path);

int annotation_print(const struct annotation *annotation, bool instructions, FILE *out,
		     struct tracedec_error *err);

#endif
