/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the small files and the numbered directories of /proc and /sys. */
#ifndef BASE_SYSFILE_H
#define BASE_SYSFILE_H

#include <sys/types.h>

#include "base/array.h"

struct id_list {
	u32 *items; /* an ARRAY() */
	size_t count;
	size_t capacity;
};

/* Reads the start of a file as a string. Returns its length, or a negative errno value. */
ssize_t sysfile_read(char *text, size_t size, const char *format, ...) __printf(3, 4);

/* Returns the number in a file, or @fallback if it cannot be read. */
long sysfile_number(const char *path, long fallback);

/* Reads a sysctl under /proc/sys/kernel. */
#define sysfile_kernel(name, fallback) sysfile_number("/proc/sys/kernel/" name, fallback)

/* Appends the names in a directory that are numbers. Returns 0, or a negative errno value. */
int sysfile_list(struct id_list *ids, const char *format, ...) __printf(2, 3);

/*
 * Reads a list of CPUs such as "0-3,8", and marks those below @count in @set, which may be NULL.
 * Returns one more than the highest, 0 for an empty list, or a negative errno value.
 */
int sysfile_cpus(const char *path, bool *set, u32 count);

#endif
