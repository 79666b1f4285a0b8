/* SPDX-License-Identifier: GPL-2.0-only */
/* For the error about an unknown name: the known names that are most like it. */
#ifndef BASE_NEAREST_NAMES_H
#define BASE_NEAREST_NAMES_H

#include "base/types.h"

#define MAX_NEAREST_NAMES 5
#define NEAREST_NAME_SIZE 128

/* Start with { .wanted = name }. */
struct nearest_names {
	const char *wanted;
	unsigned int count;
	struct near_name {
		size_t distance;
		char name[NEAREST_NAME_SIZE];
	} best[MAX_NEAREST_NAMES];
	char text[MAX_NEAREST_NAMES * (NEAREST_NAME_SIZE + 2) + 32];
};

/* Considers a name. It is near if it holds the wanted one, or if a few edits make the two equal. */
void nearest_names_add(struct nearest_names *nearest, const char *name);

/* Likewise, but judges @name by @part of it, such as a tracepoint without its subsystem. */
void nearest_names_add_part(struct nearest_names *nearest, const char *name, const char *part);

/* Returns " (the nearest: a, b)", or "" if no name is near. */
const char *nearest_names_text(struct nearest_names *nearest);

#endif
