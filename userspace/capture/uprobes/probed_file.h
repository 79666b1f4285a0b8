/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The file of a uprobe. The kernel probes an inode, so this must be the very file that the targets
 * map, which in a container is not the one that has its name here.
 */
#ifndef CAPTURE_UPROBES_PROBED_FILE_H
#define CAPTURE_UPROBES_PROBED_FILE_H

#include <limits.h>

#include "capture/events/event.h"
#include "image/elf/elf.h"

/**
 * struct probed_file - close it also after a failure to open it
 * @fd: the open file
 * @path: its name for the targets
 * @elf: its contents
 */
struct probed_file {
	int fd;
	char path[PATH_MAX];
	struct elf_file *elf;
};

/* @name is a path, the name of a program, or that of a library with or without ".so" and a version. */
int probed_file_open(struct probed_file *file, const char *name, const struct probe_scope *scope,
		     struct tracedec_error *err);
void probed_file_close(struct probed_file *file);

/* Translates an address into an offset in the file. False if no segment with @flags holds it. */
bool probed_file_offset(const struct probed_file *file, u64 address, u32 flags, u64 *offset);

/* Defines the uprobe of @event at each of its sites. */
int probed_file_define(const struct probed_file *file, struct event *event,
		       struct counter_spec *spec, struct tracedec_error *err);

#endif
