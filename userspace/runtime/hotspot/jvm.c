// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/hotspot/jvm.h"

/* The cache is emptied above the first size, and takes nothing more above the second. */
#define LARGE_CACHE (64 * MIB)
#define MAX_CACHE (96 * MIB)
#define MIN_DEAD_BYTES MIB

/* HotSpot's own limit. */
#define MAX_CODE_CACHE BIT(31)

/* No part of a compiled method is as large. */
#define MAX_COPY (4 * MIB)

static bool read_code_heap(struct jvm *jvm, u64 address, struct code_heap *heap)
{
	const struct vm_layout *layout = &jvm->layout;
	u64 memory = address + layout->code_heap.memory, end;

	if (!runtime_read_word(jvm->process, memory + layout->space.low_boundary,
			       &heap->memory.start) ||
	    !runtime_read_word(jvm->process, memory + layout->space.high_boundary, &end) ||
	    !runtime_read_word(jvm->process,
			       address + layout->code_heap.segmap + layout->space.low_boundary,
			       &heap->segment_map) ||
	    !runtime_read(jvm->process, address + layout->code_heap.log2_segment_size,
			  &heap->log2_segment_size, sizeof(u32)))
		return false;
	heap->memory.size = end - heap->memory.start;
	return heap->memory.size <= MAX_CODE_CACHE && heap->log2_segment_size < 16;
}

static bool read_code_heaps(struct jvm *jvm)
{
	const struct vm_layout *layout = &jvm->layout;
	u64 array, data, heap;

	if (!runtime_read_word(jvm->process, layout->statics.code_heaps, &array) ||
	    !runtime_read(jvm->process, array + layout->array.length, &jvm->nr_heaps,
			  sizeof(u32)) ||
	    !runtime_read_word(jvm->process, array + layout->array.data, &data) ||
	    jvm->nr_heaps > MAX_CODE_HEAPS)
		return false;
	for (u64 i = 0; i < jvm->nr_heaps; i++) {
		if (!runtime_read_word(jvm->process, data + i * sizeof(u64), &heap) ||
		    !read_code_heap(jvm, heap, &jvm->heaps[i]))
			return false;
	}
	return true;
}

bool jvm_find_code(struct jvm *jvm)
{
	const struct vm_layout *layout = &jvm->layout;
	struct runtime_process *process = jvm->process;
	u64 queue, end;
	u32 size;

	if (!runtime_read_word(process, layout->statics.interpreter_code, &queue) || !queue ||
	    !runtime_read_word(process, queue + layout->stub_queue.buffer,
			       &jvm->interpreter.start) ||
	    !runtime_read(process, queue + layout->stub_queue.limit, &size, sizeof(size)) ||
	    !runtime_read_word(process, layout->statics.low_bound, &jvm->code_cache.start) ||
	    !runtime_read_word(process, layout->statics.high_bound, &end) ||
	    !runtime_read_word(process, layout->statics.call_stub_return_address,
			       &jvm->call_stub_return) ||
	    !runtime_read_word(process, layout->statics.collected_heap, &jvm->collected_heap))
		return false;
	jvm->interpreter.size = size;
	jvm->code_cache.size = end - jvm->code_cache.start;
	return jvm->code_cache.size <= 2 * MAX_CODE_CACHE &&
	       range_has(jvm->code_cache, jvm->interpreter.start) &&
	       range_has(jvm->code_cache, jvm->call_stub_return) && read_code_heaps(jvm);
}

static bool reserve(struct jvm *jvm, size_t size)
{
	if (jvm->cache.bytes + size > MAX_CACHE)
		return false;
	jvm->cache.bytes += size;
	return true;
}

static void *checked(struct jvm *jvm, void *allocated)
{
	jvm->out_of_memory |= !allocated;
	return allocated;
}

void *jvm_alloc(struct jvm *jvm, size_t size)
{
	return reserve(jvm, size) ? checked(jvm, arena_alloc(&jvm->cache.arena, size)) : NULL;
}

struct managed_function *jvm_new_function(struct jvm *jvm, const char *name, const char *module,
					  const char *file)
{
	struct managed_function *function;

	if (!reserve(jvm, sizeof(*function) + strlen(name) + strlen(module) + strlen(file)))
		return NULL;
	function = managed_function_new(name, module, file);
	if (function && array_push(&jvm->cache.functions, function))
		return function;
	free(function);
	return checked(jvm, NULL);
}

void *jvm_table_add(struct jvm *jvm, struct table *table, const void *key)
{
	return table_find(table, key) ?:
		       reserve(jvm, 2 * (size_t)table->entry_size) ?
		       checked(jvm, table_add(table, key)) :
		       NULL;
}

struct cursor jvm_copy(struct jvm *jvm, u64 address, u64 size)
{
	void *copy = size && size <= MAX_COPY ? jvm_alloc(jvm, size) : NULL;

	if (copy && runtime_read(jvm->process, address, copy, size))
		return cursor_over(copy, size);
	jvm->cache.dead_bytes += copy ? size : 0;
	return (struct cursor){ .failed = size };
}

bool jvm_cache_is_wasteful(const struct jvm *jvm)
{
	const struct jvm_cache *cache = &jvm->cache;

	return cache->bytes > LARGE_CACHE || cache->dead_bytes > MIN_DEAD_BYTES + cache->bytes / 3;
}

void jvm_empty_cache(struct jvm *jvm)
{
	struct jvm_cache *cache = &jvm->cache;

	array_for_each(function, &cache->functions)
		free(*function);
	array_free(&cache->functions);
	array_free(&cache->blobs);
	table_free(&cache->methods);
	table_free(&cache->sites);
	arena_free(&cache->arena);
	cache->bytes = cache->dead_bytes = 0;
}
