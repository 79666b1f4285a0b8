/* SPDX-License-Identifier: GPL-2.0-only */
/* Identifies the ELF files that the targets map, and copies those that will be gone. */
#ifndef CAPTURE_ASSETS_BINARIES_H
#define CAPTURE_ASSETS_BINARIES_H

#include "trace/tdc/writer.h"

struct binaries;
struct held_files;

/* With @held, the sampled files go there and are never copied. */
struct binaries *binaries_new(struct held_files *held);
void binaries_free(struct binaries *binaries);

enum binary_kind {
	BINARY_UNREADABLE,
	BINARY_NOT_ELF,
	BINARY_NO_CODE, /* an ELF file, but the mapping has none of its text */
	BINARY_CODE,
};

/* Completes the file of a RECORD_MAP. Returns enum binary_kind, or -ENOMEM. */
int binaries_map(struct binaries *binaries, struct record *record);

/* If the anonymous mapping @record holds a file's text in its usual place, describes that part. */
bool binaries_find_copied_text(struct binaries *binaries, const struct record *record,
			       struct map_record *copy);

/* Takes a RECORD_FORK, a RECORD_EXIT or the record of an exec. Returns 0 or -ENOMEM. */
int binaries_task(struct binaries *binaries, const struct record *record);

void binaries_unmap(struct binaries *binaries, const struct record *record);

/* As assets_restart(). */
int binaries_restart(struct binaries *binaries, u64 time);

/* A user stack of the process is in the trace, so the decoder will want its files. */
void binaries_sampled(struct binaries *binaries, u32 pid);

/* Are this batch's copies ready, or with @last all copies? If not, they are being made. */
int binaries_ready(struct binaries *binaries, struct writer *writer, u64 time, bool last,
		   struct tracedec_error *err);

/* Waits until binaries_ready() would return true. */
int binaries_flush(struct binaries *binaries, struct writer *writer, u64 time, bool last,
		   struct tracedec_error *err);

int binaries_fill_cache(struct binaries *binaries, struct tracedec_error *err);

#endif
