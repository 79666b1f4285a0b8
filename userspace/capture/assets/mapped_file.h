/* SPDX-License-Identifier: GPL-2.0-only */
/* Opens the exact file that a process has mapped, whatever has become of its name. */
#ifndef CAPTURE_ASSETS_MAPPED_FILE_H
#define CAPTURE_ASSETS_MAPPED_FILE_H

#include <libelf.h>

#include "trace/record.h"

/* The modification time of a file that could not be identified: no file at its path has it. */
#define MTIME_OF_NO_FILE 1

/* The file offsets between which an ELF file has its code. */
struct text_range {
	u64 start;
	u64 end;
	u64 distance; /* of @start from the start of the file, once that is loaded */
};

/*
 * Opens the file of a RECORD_MAP, or returns -1. The process may have gone, so the view of
 * @parent, which may be ID_UNKNOWN, is tried too.
 */
int mapped_file_open(const struct record *map, u32 parent);

/* Fills in all of @file but its path. False if @fd is not an ELF file. */
bool mapped_file_identify(int fd, struct file_id *file, struct text_range *text);

void mapped_file_build_id(Elf *elf, struct file_id *file);

/* Has @fd the contents that it had when it was identified? */
bool mapped_file_is_intact(int fd, const struct file_id *file);

/* Will a decoder on this machine find the file at its path? */
bool mapped_file_is_in_place(const struct file_id *file);

/* Was the file written between @time, which is on CLOCK_MONOTONIC, and now? */
bool mapped_file_is_newer(const struct file_id *file, u64 time);

#endif
