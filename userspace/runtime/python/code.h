/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names and lines of a process's code objects. One is known by its address and its cookie, since
 * it may have been freed, and the address be in use again, by the time that it is read.
 */
#ifndef RUNTIME_PYTHON_CODE_H
#define RUNTIME_PYTHON_CODE_H

#include "runtime/python/line_table.h"
#include "runtime/python/qualified_names.h"

/**
 * struct python_code - a code object
 * @references: the caches that hold it; a forked child shares its parent's
 * @first_line: that of its definition
 * @internal: it belongs to the interpreter, and tracebacks leave it out
 * @function: its names
 * @lines: its line table
 */
struct python_code {
	u32 references;
	u32 first_line;
	bool internal;
	struct managed_function *function;
	struct python_line_table lines;
};

/**
 * struct python_code_cache - what has been read of one process
 * @entries: by address and cookie
 * @qualified_names: for versions before 3.11
 * @bytes: about how much memory they hold
 * @code_type: the address of PyCode_Type, as code objects have it
 * @last_miss: when a code object was last looked for in the process
 * @last_expiry: when unused entries were last dropped
 */
struct python_code_cache {
	struct table entries;
	struct python_qualified_names qualified_names;
	size_t bytes;
	u64 code_type;
	u64 last_miss;
	u64 last_expiry;
};

void python_code_cache_init(struct python_code_cache *cache);
void python_code_cache_free(struct python_code_cache *cache);

/* Gives the empty cache of a forked child what its parent knew. False if memory ran out. */
bool python_code_cache_inherit(struct python_code_cache *cache,
			       const struct python_code_cache *parent);

/* Drops what has not been used for a while. */
void python_code_cache_expire(struct python_code_cache *cache, u64 now);

/*
 * Sets *@code to the code object of a frame, or to NULL if it is gone. It is valid until the next
 * call. Returns 0 or -ENOMEM.
 */
int python_code_find(struct python_code_cache *cache, struct runtime_process *process,
		     const struct python_layout *layout, const struct tracecap_list_walk *walk,
		     const struct tracecap_list_node *node, const struct python_code **code);

#endif
