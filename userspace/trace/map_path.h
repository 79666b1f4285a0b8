/* SPDX-License-Identifier: GPL-2.0-only */
/* The paths that the kernel gives to mappings that are not of an ordinary file. */
#ifndef TRACE_MAP_PATH_H
#define TRACE_MAP_PATH_H

#include "base/strview.h"

/* The kernel appends this to the path of a file that has been unlinked. */
#define MAP_PATH_DELETED " (deleted)"

/* Tests for the names that perf_event_mmap_event() gives to memory that no file backs. */
static inline bool map_path_is_anonymous(struct strview path)
{
	strview_chop(&path, MAP_PATH_DELETED);
	return strview_starts(path, "//anon") || strview_is(path, "/dev/zero") ||
	       strview_is(path, "/anon_hugepage") || strview_starts(path, "/SYSV");
}

/* A memfd usually holds JIT code. It may hold an ELF file, but only a recorder can look. */
static inline bool map_path_is_memfd(struct strview path)
{
	return strview_starts(path, "/memfd:");
}

#endif
