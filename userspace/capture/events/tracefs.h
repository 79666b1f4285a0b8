/* SPDX-License-Identifier: GPL-2.0-only */
/* tracefs, which gives each tracepoint's number for perf and the layout of its record. */
#ifndef CAPTURE_EVENTS_TRACEFS_H
#define CAPTURE_EVENTS_TRACEFS_H

#include <stdio.h>

#include "base/error.h"

#define MAX_TRACEPOINT_FIELDS 64

/* The subsystems of the kprobes and uprobes that recorders define start with this. */
#define OUR_SUBSYSTEM "tracedec_"

struct tracepoint_field {
	char name[64];
	u16 offset;
	u8 size;
	bool is_signed;
};

/* @fields has only the numbers and pointers, and none that all tracepoints have. */
struct tracepoint_format {
	u32 id;
	unsigned int nr_fields;
	struct tracepoint_field fields[MAX_TRACEPOINT_FIELDS];
};

/*
 * Returns a descriptor of its root. Where it is not mounted, a privileged caller gets a mount that is
 * attached nowhere, and that ends with the descriptor. @what is "record EVENT" or the like.
 */
int tracefs_open(const char *what, struct tracedec_error *err);

/* Opens a file in it for reading, or returns NULL and sets errno. */
FILE *tracefs_read(int tracefs, const char *path);

/* @name is "SUBSYSTEM:EVENT". Returns 0 or a negative errno value. */
int tracefs_format(int tracefs, const char *name, struct tracepoint_format *format);

#endif
