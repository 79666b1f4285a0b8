/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the names of the JIT code in a perf.data file, which holds none itself. */
#ifndef IMPORT_PERF_DATA_JIT_H
#define IMPORT_PERF_DATA_JIT_H

#include "import/perf_data/header.h"

struct perf_jit {
	struct table read; /* which files each address space has had read */
};

void perf_jit_init(struct perf_jit *jit);
void perf_jit_free(struct perf_jit *jit);

/* Delivers the names that a RECORD_MAP calls for: those of a perf map, or of a jitdump. */
int perf_jit_follow_map(struct perf_jit *jit, const struct perf_header *header,
			const struct record *map, struct record_sink *sink,
			struct tracedec_error *err);

/* The process has a new address space, or its number is another's now. */
void perf_jit_forget(struct perf_jit *jit, u32 pid);

#endif
