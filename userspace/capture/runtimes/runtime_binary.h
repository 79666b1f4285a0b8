/* SPDX-License-Identifier: GPL-2.0-only */
/* Which mapped files hold a managed runtime, and the symbols that those export. */
#ifndef CAPTURE_RUNTIMES_RUNTIME_BINARY_H
#define CAPTURE_RUNTIMES_RUNTIME_BINARY_H

#include "base/table.h"
#include "runtime/reader.h"

struct runtime_binary;

/* What has been found out about each file, so that none is read twice. */
struct runtime_binaries {
	struct table files;
	size_t nr_runtimes; /* the files that hold a runtime */
};

void runtime_binaries_init(struct runtime_binaries *binaries);
void runtime_binaries_free(struct runtime_binaries *binaries);

/*
 * Returns 1 if the file of a RECORD_MAP holds a runtime, 0 if not, or -ENOMEM. *@binary is valid
 * until the next call, unless the caller takes a reference.
 */
int runtime_binaries_find(struct runtime_binaries *binaries, const struct record *map,
			  struct runtime_binary **binary);

struct runtime_binary *runtime_binary_get(struct runtime_binary *binary);
void runtime_binary_put(struct runtime_binary *binary);

const struct runtime_reader *runtime_binary_reader(const struct runtime_binary *binary);
const char *runtime_binary_path(const struct runtime_binary *binary);

/* What is added to the file's addresses in a process that has mapped its code as @map says. */
bool runtime_binary_bias(const struct runtime_binary *binary, const struct map_record *map,
			 u64 *bias);

/* The address in the file of a symbol that it defines and exports, or 0. */
u64 runtime_binary_symbol(const struct runtime_binary *binary, const char *name);

#endif
