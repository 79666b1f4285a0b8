/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finding the file that a name in a probe means: among the mappings of running targets, and then as
 * the loader and the shell of the targets would, under their root directory.
 */
#ifndef CAPTURE_UPROBES_FILE_SEARCH_H
#define CAPTURE_UPROBES_FILE_SEARCH_H

#include <limits.h>

#include "capture/events/event.h"

/* Returns a descriptor, and sets @path to the name that the file has for the targets. */
int file_search(const char *name, const struct probe_scope *scope, char path[PATH_MAX],
		struct tracedec_error *err);

#endif
