/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of the running kernel, its modules and its BPF programs, at one moment. */
#ifndef IMAGE_KERNEL_KALLSYMS_H
#define IMAGE_KERNEL_KALLSYMS_H

#include <stdio.h>

#include "base/arena.h"
#include "base/array.h"

struct kallsym {
	u64 start;
	const char *name;
	const char *module; /* "" for the kernel itself */
	u32 size;
	u16 rank; /* of aliases, the lowest is kept */
	bool written; /* set by the caller once the symbol is in the trace */
};

/* Where a module or a BPF function lies. /proc/kallsyms gives no sizes. */
struct code_range {
	u64 start;
	u64 size;
};

/* The table is empty if it is zeroed, or if the kernel hides its addresses. */
struct kallsyms {
	ARRAY(struct kallsym) symbols; /* two runs, each by address */
	size_t nr_builtin; /* the first run: the kernel itself, which the file lists in order */
	ARRAY(struct code_range) ranges;
	struct arena names;
	struct code_range core; /* the kernel's own text, which never changes */
	u64 modules_hash;
	u32 last_program; /* the highest id of a BPF program that is known */
};

/* Returns false if /proc/kallsyms shows this process only zero addresses. */
bool kallsyms_shows_addresses(void);

/*
 * These return 0 or -ENOMEM. kallsyms_parse() reads the text of /proc/kallsyms; fill @ranges first.
 */
int kallsyms_load(struct kallsyms *kallsyms);
int kallsyms_parse(struct kallsyms *kallsyms, FILE *file);

void kallsyms_clear(struct kallsyms *kallsyms);

struct kallsym *kallsyms_find(const struct kallsyms *kallsyms, u64 address);

/* These two are much cheaper than a reload. The second returns 0 or -ENOMEM. */
bool kallsyms_modules_changed(const struct kallsyms *kallsyms);
int kallsyms_add_new_programs(struct kallsyms *kallsyms);

#endif
