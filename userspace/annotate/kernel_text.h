/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The traced kernel's code as it ran, without a vmlinux: the pages that the trace holds, or else
 * /proc/kcore, if the kernel that is running is the same build at the same addresses.
 */
#ifndef ANNOTATE_KERNEL_TEXT_H
#define ANNOTATE_KERNEL_TEXT_H

#include "image/kernel/module_files.h"
#include "image/image.h"

struct kernel_text;

struct kernel_text *kernel_text_new(void);
void kernel_text_free(struct kernel_text *text);

/* Takes any record that is not an event. */
int kernel_text_observe(struct kernel_text *text, const struct record *record,
			struct tracedec_error *err);

/* These find the function of a frame, and that at any address. They return 1, 0 or -ENOMEM. */
int kernel_text_function(struct kernel_text *text, const struct tracedec_frame *frame,
			 struct symbol *symbol, struct module_location *location);
int kernel_text_symbol(struct kernel_text *text, u64 address, struct symbol *symbol);

/* Reads a function, whose bytes are valid until the next call. Fails as code_find() does. */
int kernel_text_read(struct kernel_text *text, const struct symbol *symbol, const u8 **bytes,
		     struct tracedec_error *err);

#endif
