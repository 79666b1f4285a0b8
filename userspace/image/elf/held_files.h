/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The binaries that the recorder of a live session holds open for its decoder. Both are in one
 * process, so a file that is deleted or in a container needs no copy: the decoder maps the
 * recorder's descriptor. All functions are thread-safe.
 */
#ifndef IMAGE_ELF_HELD_FILES_H
#define IMAGE_ELF_HELD_FILES_H

#include "trace/record.h"

struct held_files;

struct held_files *held_files_new(void);
void held_files_free(struct held_files *files);

/*
 * Holds a duplicate of @fd for @owner, if there is a descriptor to spare. Of the files that have
 * been released, the oldest make room beyond @limit. Returns false if memory ran out.
 */
bool held_files_add(struct held_files *files, const void *owner, const struct file_id *id, int fd,
		    size_t limit);

/* No process maps the file of @owner any more, so only the events up to now can need it. */
void held_files_release(struct held_files *files, const void *owner);

/* Closes the files that were released before @time. */
void held_files_expire(struct held_files *files, u64 time);

/* Returns a new descriptor of a file, or -1. */
int held_files_open(struct held_files *files, const struct file_id *id);

/* Calls @fn for each file, without holding up the recorder, until it returns something but 0. */
int held_files_for_each(struct held_files *files,
			int (*fn)(const struct file_id *id, int fd, void *arg), void *arg);

#endif
