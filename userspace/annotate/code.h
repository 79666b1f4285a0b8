/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding the machine code of a frame's function: in its ELF file, in a jitdump, or for the kernel
 * in vmlinux or a module's file, in the trace's copies of pages, or in /proc/kcore.
 */
#ifndef ANNOTATE_CODE_H
#define ANNOTATE_CODE_H

#include <tracedec/session.h>

#include "image/image.h"

struct code_finder;

/**
 * struct code - the bytes of one function
 * @machine: its EM_* number
 * @thumb: it is in the second instruction set of that machine
 * @start: its address, as objdump shows it
 * @size: its length
 * @text: its bytes, valid until the next code_find()
 * @address: where in it the frame is
 * @image: the file that has its lines and the names of its targets, or NULL
 * @jit: for JIT code
 * @in_kernel: it is the kernel's, and has the addresses at which it ran
 */
struct code {
	u16 machine;
	u64 start;
	size_t size;
	const u8 *text;
	u64 address;
	struct image *image;
	const struct jit_code *jit;
	bool in_kernel;
	bool thumb;
};

/*
 * Watches the records of a session that has not been read yet. Of JIT code it keeps only the
 * functions whose names hold @name. Returns NULL if memory ran out.
 */
struct code_finder *code_finder_new(struct tracedec_session *session, const char *name);
void code_finder_free(struct code_finder *finder);

/* Returns 0, -ENOENT with the cause and the way out if the code is not at hand, or -ENOMEM. */
int code_find(struct code_finder *finder, const struct tracedec_frame *frame, struct code *code,
	      struct tracedec_error *err);

/* As image_lines(). */
int code_lines(const struct code *code, u64 address, struct source_line *lines, int max_lines);

/* The function at the target of a jump or call in @code. Returns 1, 0 or -ENOMEM. */
int code_symbol(struct code_finder *finder, const struct code *code, u64 address,
		struct symbol *symbol);

#endif
