/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The functions of a file by name, to tell apart those whose names collide.
 *
 * A name is qualified with the least that makes it unique in the file: "parse(int)", "helper [a.c]",
 * "operator() [a.cc:7]". It does not depend on what was sampled, so it is the same in every view and
 * in every trace of that file. Demangling a whole symbol table would take too long, so functions are
 * hashed by the start of their mangled names, and only those that share a hash are demangled.
 */
#ifndef IMAGE_SYMBOLS_NAME_INDEX_H
#define IMAGE_SYMBOLS_NAME_INDEX_H

#include "base/arena.h"
#include "base/array.h"

/**
 * struct function_id - a function, as a symbol table or DWARF describes it
 * @name: mangled
 * @file: its source file, or NULL
 * @address: where it starts, or 0 if it has no one address
 * @line: where it is declared in @file, or 0
 * @instance: tells apart functions with the same @name, @file and @line. It counts only if
 *	@is_local.
 * @is_local: other source files may have other functions with this @name
 * @is_orphan: it is a part of some function that cannot be identified, so no name collides with it
 */
struct function_id {
	const char *name;
	const char *file;
	u64 address;
	u32 line;
	u32 instance;
	bool is_local;
	bool is_orphan;
};

/* Describes the function that was added as @number. */
typedef void (*describe_function_fn)(void *arg, u32 number, struct function_id *id);

/* A zeroed index is empty. The caller locks, except for look-ups after name_index_finish(). */
struct name_index {
	ARRAY(struct name_entry) entries;
	u32 *buckets; /* the index of a first entry, plus one */
	size_t nr_buckets;
};

void name_index_free(struct name_index *index);

/* Makes room for @count more functions. Returns false if memory ran out. */
bool name_index_reserve(struct name_index *index, size_t count);

/* Adds a function, before any look-up. Returns false if memory ran out. */
bool name_index_add(struct name_index *index, const char *name, u32 number);

/* Ends the adding, which the first look-up does otherwise. Returns false if memory ran out. */
bool name_index_finish(struct name_index *index);

/*
 * If another function has the name of function @number, which need not have been added, sets @name
 * to its qualified name in @arena and returns 1. Else returns 0, or -ENOMEM.
 */
int name_index_qualify(struct name_index *index, u32 number, describe_function_fn describe,
		       void *arg, struct arena *arena, const char **name);

/* Is it a Rust name whose instantiations differ only in a hash? */
bool name_has_hash(const char *name);

/* Is it in Rust's newer scheme, which spells out all that tells functions apart? */
bool name_is_unique(const char *name);

/* Does a symbol of this name, if its binding is local, belong to one source file? */
bool name_is_local(const char *name);

#endif
