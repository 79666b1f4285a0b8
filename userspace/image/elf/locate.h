/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding a binary and its debug file on this machine. A file is taken only if it is the one that
 * was recorded: by build ID, or where there is none by size and time, or by the debug link's CRC.
 */
#ifndef IMAGE_ELF_LOCATE_H
#define IMAGE_ELF_LOCATE_H

#include "image/elf/elf.h"
#include "image/image.h"

struct held_files;
struct locator;

/* @sysroot may be NULL. Returns NULL if memory ran out. */
struct locator *locator_new(const char *sysroot);
void locator_free(struct locator *locator);

void locator_use_held_files(struct locator *locator, struct held_files *files);

/* Adds a sysroot after the others, before any search. Returns 0 or -ENOMEM. */
int locator_add_sysroot(struct locator *locator, const char *directory);

/* The directory of one sysroot, or NULL after the last. */
const char *locator_root(const struct locator *locator, size_t index);

/* The functions below are thread-safe. This one returns an enum image_state, or -ENOMEM. */
int locate_binary(struct locator *locator, const struct file_id *id, struct elf_file **file);

/* Finds the debug file of @binary, which was mapped from @path. Returns 1, 0 or -ENOMEM. */
int locate_debug(struct locator *locator, const char *path, const struct elf_file *binary,
		 struct elf_file **file);

/* Finds a file with DWARF and the build ID of @id, whose path is only a guess. Returns likewise. */
int locate_dwarf(struct locator *locator, const struct file_id *id, struct elf_file **file);

bool needs_supplement(const struct elf_file *debug);

/* Finds the supplementary file that dwz made for @debug. Returns 1, 0 or -ENOMEM. */
int locate_supplement(struct locator *locator, const struct elf_file *debug,
		      struct elf_file **file);

/* Opens a copy of the running kernel's vDSO. Returns as elf_file_open(). */
int locate_own_vdso(struct elf_file **file);

/* Fills in the build ID of that vDSO, if it has one. Returns 0 or -ENOMEM. */
int locate_own_vdso_id(struct file_id *id);

/* NULL if no server is set. */
struct debuginfod *locator_debuginfod(struct locator *locator);

#endif
