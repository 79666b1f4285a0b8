/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's own ELF file, for source lines. The kernel ran at its addresses plus a random slide. */
#ifndef IMAGE_KERNEL_VMLINUX_H
#define IMAGE_KERNEL_VMLINUX_H

#include "image/store.h"

struct vmlinux;

/* @build_id is the traced kernel's, in hexadecimal, or "". A file with another one is refused. */
int vmlinux_open(const char *path, const char *build_id, struct vmlinux **vmlinux,
		 struct tracedec_error *err);
void vmlinux_close(struct vmlinux *vmlinux);

/*
 * As image_lines(), from any thread, for an address in the function @name, which started at @start
 * in the traced kernel.
 */
int vmlinux_lines(struct vmlinux *vmlinux, const char *name, u64 start, u64 address,
		  struct source_line *lines, int max_lines);

/* Translates such an address into one of the file. Returns 1, 0 or -ENOMEM. */
int vmlinux_address(struct vmlinux *vmlinux, const char *name, u64 start, u64 address,
		    struct image **image, u64 *file_address);

#endif
