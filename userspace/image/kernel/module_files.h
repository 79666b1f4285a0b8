/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of the kernel's loadable modules, for source lines. They are found by build ID. */
#ifndef IMAGE_KERNEL_MODULE_FILES_H
#define IMAGE_KERNEL_MODULE_FILES_H

#include "image/elf/locate.h"

struct module_files;

/* An instruction of a loaded module. @build_id is in hexadecimal, or "" if it is not known. */
struct module_location {
	const char *module;
	const char *build_id;
	const char *function;
	u64 offset;
};

/*
 * Modules are also looked for in the build directory that holds @vmlinux, which may be NULL. Both
 * arguments must outlive the result, which is NULL if memory ran out.
 */
struct module_files *module_files_new(struct locator *locator, const char *vmlinux);
void module_files_free(struct module_files *files);

/* Finds the instruction in the module's file, from any thread. Returns 1, 0 or -ENOMEM. */
int module_files_find(struct module_files *files, const struct module_location *location,
		      struct image **image, u64 *address);

#endif
