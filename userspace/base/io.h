/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads and writes that retry when they are short or interrupted. Errors are negative errno values.
 */
#ifndef BASE_IO_H
#define BASE_IO_H

#include <sys/types.h>

#include "base/types.h"

/* Returns less than @size only at the end of the file. */
ssize_t io_read_at(int fd, void *data, size_t size, u64 offset);

/* Starts reading a range into the page cache, unless its last byte is cached already. */
void io_prefetch(int fd, u64 offset, size_t size);

int io_write(int fd, const void *data, size_t size);

/* Whether RLIMIT_FSIZE allows a file of @size bytes. A write past it raises SIGXFSZ. */
bool io_may_write_file(u64 size);

/* Opens an unlinked temporary file in $TMPDIR or /tmp. */
int io_temporary(void);

#endif
