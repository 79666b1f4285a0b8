/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading the running kernel's memory through /proc/kcore, and finding its ORC tables there. */
#ifndef CAPTURE_ASSETS_KCORE_H
#define CAPTURE_ASSETS_KCORE_H

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "image/rules/orc.h"

struct kcore_range {
	u64 address;
	u64 size;
	u64 offset;
};

struct orc_table {
	u64 ips;
	u64 entries;
	size_t count;
	u8 *copy; /* of what lies at @ips */
};

struct orc_rows {
	size_t count;
	u64 ips_address;
	struct buffer data; /* their addresses, then their entries */
};

/**
 * struct kcore - the running kernel
 * @fd: /proc/kcore, or -1
 * @ranges: where the file has each part of the address space
 * @init_start: the start of the text that was freed after boot
 * @init_end: its end
 * @ftrace_callers: the functions of which ftrace trampolines are copies, or 0
 * @orc: the table of the kernel itself; empty if it is built without ORC
 * @format: of every table
 */
struct kcore {
	int fd;
	ARRAY(struct kcore_range) ranges;
	u64 init_start;
	u64 init_end;
	u64 ftrace_callers[2];
	struct orc_table orc;
	enum orc_format format;
};

/* After a failure @kcore is still to be closed, and every read fails. */
int kcore_open(struct kcore *kcore, struct tracedec_error *err);
void kcore_close(struct kcore *kcore);

bool kcore_read(const struct kcore *kcore, u64 address, void *to, size_t size);

/*
 * Reads the rows that cover a part of a range in @module, which is "" for the kernel itself. BPF
 * programs have none. Returns 1, 0 if they cannot be read, or -ENOMEM.
 */
int kcore_orc_rows(const struct kcore *kcore, const char *module, u64 start, size_t size,
		   struct orc_rows *rows);

#endif
