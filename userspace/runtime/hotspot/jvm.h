/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the reader knows of one HotSpot process. */
#ifndef RUNTIME_HOTSPOT_JVM_H
#define RUNTIME_HOTSPOT_JVM_H

#include "base/arena.h"
#include "base/table.h"
#include "runtime/hotspot/vm_structs.h"

#define MAX_CODE_HEAPS 8

struct address_range {
	u64 start;
	u64 size;
};

static inline bool range_has(struct address_range range, u64 address)
{
	return address - range.start < range.size;
}

struct code_heap {
	struct address_range memory;
	u64 segment_map;
	u32 log2_segment_size;
};

/**
 * struct jvm_cache - copies of the JVM's metadata. They are all freed together, between drains.
 * @arena: holds the blobs, the methods and the scopes
 * @blobs: those that are not known to be freed, by ascending address
 * @methods: by address
 * @sites: by address; see site.h
 * @functions: the names of all of them
 * @bytes: the size of all this
 * @dead_bytes: the part of it that the JVM is known to have freed
 */
struct jvm_cache {
	struct arena arena;
	ARRAY(struct code_blob *) blobs;
	struct table methods;
	struct table sites;
	ARRAY(struct managed_function *) functions;
	size_t bytes;
	size_t dead_bytes;
};

/**
 * struct jvm - one process
 * @process: the way to its memory
 * @layout: of its structures
 * @code_cache: where all generated code lies
 * @interpreter: the part of @code_cache that is the interpreter
 * @heaps: the parts of @code_cache
 * @nr_heaps: entries in @heaps
 * @call_stub_return: the return address of each call from native code into Java
 * @collected_heap: the address of the CollectedHeap
 * @collections: how many garbage collections have begun
 * @collections_since: when @collections was first seen to have this value
 * @quick_reuse_until: until then the JVM is taken to reuse memory soon after its last use
 * @cache: what has been read
 * @out_of_memory: an allocation has failed
 */
struct jvm {
	struct runtime_process *process;
	struct vm_layout layout;
	struct address_range code_cache;
	struct address_range interpreter;
	struct code_heap heaps[MAX_CODE_HEAPS];
	u32 nr_heaps;
	u64 call_stub_return;
	u64 collected_heap;
	u32 collections;
	u64 collections_since;
	u64 quick_reuse_until;
	struct jvm_cache cache;
	bool out_of_memory;
};

/* Reads where the code is. False until the JVM has generated its interpreter. */
bool jvm_find_code(struct jvm *jvm);

/* These allocate in the cache. They return NULL if it is full, or if memory ran out. */
void *jvm_alloc(struct jvm *jvm, size_t size);
struct managed_function *jvm_new_function(struct jvm *jvm, const char *name, const char *module,
					  const char *file);
void *jvm_table_add(struct jvm *jvm, struct table *table, const void *key);

/* Copies memory of the process into the cache. On failure the cursor has failed. */
struct cursor jvm_copy(struct jvm *jvm, u64 address, u64 size);

/* Is the cache so large, or so much of it dead, that it should be emptied? */
bool jvm_cache_is_wasteful(const struct jvm *jvm);
void jvm_empty_cache(struct jvm *jvm);

#endif
