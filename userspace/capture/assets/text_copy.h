/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program may replace its text with a copy in anonymous memory, to have it on huge pages. The
 * kernel then reports a mapping like a JIT's, and so it does when a JIT takes the place of a library
 * that was closed. Only the bytes tell the two apart.
 */
#ifndef CAPTURE_ASSETS_TEXT_COPY_H
#define CAPTURE_ASSETS_TEXT_COPY_H

#include "trace/record.h"

enum text_comparison {
	TEXT_SAME,
	TEXT_DIFFERENT,
	TEXT_UNKNOWN, /* the process is gone, may not be read, or has not yet made the copy */
};

/* Compares some pieces of the memory that @map describes in process @pid with the file @fd. */
enum text_comparison text_copy_compare(u32 pid, const struct map_record *map, int fd);

#endif
