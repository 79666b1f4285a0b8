/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for the kernel that a perf.data file was recorded on. */
#ifndef IMPORT_PERF_DATA_KERNEL_H
#define IMPORT_PERF_DATA_KERNEL_H

#include "image/kernel/kallsyms.h"
#include "import/perf_data/order.h"

#define NAMED_SLOTS 2048

struct perf_module {
	char name[64];
	u64 start;
};

/* A zeroed one is empty. */
struct perf_kernel {
	char build_id[2 * MAX_BUILD_ID + 1];
	char anchor[32]; /* the symbol whose address perf noted */
	u64 anchor_address;
	ARRAY(struct perf_module) modules;
	bool searched;
	struct kallsyms symbols;
	bool lacks_modules; /* @symbols are from the cache */
	u64 listed_anchor; /* where @symbols have the anchor; 0 if there are none */
	u64 named[NAMED_SLOTS]; /* addresses that have been looked up, by their hashes */
};

/* Notes where the kernel or a module was. @name is what perf called the mapping. */
int perf_kernel_add_map(struct perf_kernel *kernel, const char *name, const struct map_record *map,
			struct tracedec_error *err);

/* Delivers the symbols that a sample is the first to need, or once a note that there are none. */
int perf_kernel_name_sample(struct perf_kernel *kernel, const struct perf_header *header,
			    const struct perf_item *item, struct record_sink *sink,
			    struct tracedec_error *err);

void perf_kernel_free(struct perf_kernel *kernel);

#endif
