// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/hotspot/code_blob.h"

/* From this version on, the parts of a blob are offsets, and its debug information lies outside. */
#define FIRST_VERSION_WITH_OFFSETS 23

#define FREE_SEGMENT 0xff
#define MAP_WINDOW 1024
#define MAX_MAP_WINDOWS 64
#define MAX_FRAME_WORDS (128 * 1024)
#define MAX_BLOB_NAME 128

/* Each byte of a heap's segment map tells how many segments to go back towards the block's start. */
static bool find_block(struct jvm *jvm, const struct code_heap *heap, u64 address, u64 *block)
{
	u64 segment = (address - heap->memory.start) >> heap->log2_segment_size;
	u8 map[MAP_WINDOW];

	for (unsigned int i = 0; i < MAX_MAP_WINDOWS; i++) {
		u64 first = segment - min(segment, (u64)MAP_WINDOW - 1);

		if (!runtime_read(jvm->process, heap->segment_map + first, map,
				  segment - first + 1))
			return false;
		while (segment >= first) {
			u8 back = map[segment - first];

			if (back == FREE_SEGMENT || back > segment)
				return false;
			*block = heap->memory.start + (segment << heap->log2_segment_size);
			if (!back)
				return true;
			segment -= back;
		}
	}
	return false;
}

static struct cursor copy_between(struct jvm *jvm, u64 start, u64 end)
{
	return jvm_copy(jvm, start, end - start);
}

static void read_inner_parts(struct jvm *jvm, const struct vm_object *header, u64 start,
			     struct nmethod *nmethod)
{
	__auto_type at = &jvm->layout.nmethod;
	u64 scopes = vm_field(header, u64, at->scopes_data);
	u64 pcs = start + vm_field(header, u32, at->scopes_pcs_offset);

	nmethod->deopt_handlers[0] = vm_field(header, u64, at->deopt_handler);
	nmethod->deopt_handlers[1] = vm_field(header, u64, at->deopt_mh_handler);
	nmethod->pc_descs =
		copy_between(jvm, pcs, start + vm_field(header, u32, at->dependencies_offset));
	/* The wrapper of a native method has no debug information. */
	if (!cursor_left(&nmethod->pc_descs))
		return;
	nmethod->metadata =
		copy_between(jvm, start + vm_field(header, u32, at->metadata_offset), scopes);
	nmethod->scopes = copy_between(jvm, scopes, pcs);
}

static void read_outer_parts(struct jvm *jvm, const struct vm_object *header, u64 start,
			     struct nmethod *nmethod)
{
	const struct vm_layout *layout = &jvm->layout;
	__auto_type at = &layout->nmethod;
	u64 immutable = vm_field(header, u64, at->immutable_data);
	u64 mutable = vm_field(header, u64, layout->blob.mutable_data);
	u64 scopes = immutable + vm_field(header, u32, at->scopes_data);

	nmethod->deopt_handlers[0] = start + vm_field(header, u32, at->deopt_handler);
	nmethod->deopt_handlers[1] = start + vm_field(header, u32, at->deopt_mh_handler);
	nmethod->pc_descs =
		copy_between(jvm, immutable + vm_field(header, u32, at->scopes_pcs_offset), scopes);
	if (!cursor_left(&nmethod->pc_descs))
		return;
	nmethod->metadata =
		copy_between(jvm, mutable + vm_field(header, u32, layout->blob.relocation_size),
			     mutable + vm_field(header, u32, layout->blob.mutable_data_size));
	nmethod->scopes = copy_between(jvm, scopes,
				       immutable + vm_field(header, u32, at->immutable_data_size));
}

static void add_to_cookie(struct code_blob *blob, const struct vm_object *header, u64 offset,
			  size_t size)
{
	cookie_add(&blob->cookie, blob->extent.start + offset, header->bytes + offset, size);
}

static bool read_nmethod(struct jvm *jvm, const struct vm_object *header, struct code_blob *blob)
{
	const struct vm_layout *layout = &jvm->layout;
	struct nmethod *nmethod = &blob->nmethod;

	blob->cookie.is_code = true;
	add_to_cookie(blob, header, layout->nmethod.compile_id, sizeof(u32));
	nmethod->method = vm_field(header, u64, layout->nmethod.method);
	nmethod->osr_entry = vm_field(header, u64, layout->nmethod.osr_entry_point);
	nmethod->stubs = blob->extent.start + vm_field(header, u32, layout->nmethod.stub_offset);
	nmethod->orig_pc_offset = vm_field(header, s32, layout->nmethod.orig_pc_offset);
	nmethod->code = jvm_copy(jvm, blob->code.start, blob->code.size);
	if (layout->version >= FIRST_VERSION_WITH_OFFSETS)
		read_outer_parts(jvm, header, blob->extent.start, nmethod);
	else
		read_inner_parts(jvm, header, blob->extent.start, nmethod);
	return !nmethod->code.failed && !nmethod->pc_descs.failed && !nmethod->metadata.failed &&
	       !nmethod->scopes.failed;
}

static bool parse_header(const struct vm_layout *layout, const struct vm_object *header,
			 struct code_blob *blob)
{
	u32 frame_words = vm_field(header, u32, layout->blob.frame_size);
	u64 end;

	blob->extent.size = vm_field(header, u32, layout->blob.size);
	blob->frame_size = frame_words <= MAX_FRAME_WORDS ? frame_words * sizeof(u64) : 0;
	if (layout->version >= FIRST_VERSION_WITH_OFFSETS) {
		blob->code.start =
			blob->extent.start + vm_field(header, u32, layout->blob.code_offset);
		end = blob->extent.start + vm_field(header, u32, layout->blob.data_offset);
		blob->frame_complete = vm_field(header, s16, layout->blob.frame_complete);
	} else {
		blob->code.start = vm_field(header, u64, layout->blob.code_begin);
		end = vm_field(header, u64, layout->blob.code_end);
		blob->frame_complete = vm_field(header, u32, layout->blob.frame_complete);
	}
	blob->code.size = end - blob->code.start;
	return end > blob->code.start && range_has(blob->extent, blob->code.start) &&
	       range_has(blob->extent, end - 1);
}

static struct code_blob *read_blob(struct jvm *jvm, u64 block, u64 address)
{
	const struct vm_layout *layout = &jvm->layout;
	struct code_blob blob = { .extent.start = block + layout->heap_block.size }, *copy;
	char name[MAX_BLOB_NAME];
	struct vm_object header;
	const u8 used = true;

	if (!vm_object_read(jvm->process, blob.extent.start, layout->nmethod.size, &header) ||
	    !parse_header(layout, &header, &blob) || !range_has(blob.extent, address) ||
	    !runtime_read_string(jvm->process, vm_field(&header, u64, layout->blob.name), name,
				 sizeof(name)))
		return NULL;
	cookie_add(&blob.cookie, block + layout->heap_block.used, &used, sizeof(used));
	if (!strcmp(name, "nmethod") || !strcmp(name, "native nmethod")) {
		if (!read_nmethod(jvm, &header, &blob))
			return NULL;
	} else {
		add_to_cookie(&blob, &header, layout->blob.name, sizeof(u64));
		add_to_cookie(&blob, &header, layout->blob.size, sizeof(u32));
		blob.stub = jvm_new_function(jvm, name, "", "");
		if (!blob.stub)
			return NULL;
	}
	copy = cookie_seal(jvm, &blob.cookie) ? jvm_alloc(jvm, sizeof(blob)) : NULL;
	return copy ? memcpy(copy, &blob, sizeof(blob)) : NULL;
}

/* The index of the first known blob that ends after @address. */
static size_t first_ending_after(const struct jvm *jvm, u64 address)
{
	size_t low = 0, high = jvm->cache.blobs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct address_range extent = jvm->cache.blobs.items[middle]->extent;

		if (extent.start + extent.size <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void remove_blob(struct jvm *jvm, size_t index)
{
	__auto_type blobs = &jvm->cache.blobs;
	struct code_blob *blob = blobs->items[index];

	blob->dead = true;
	jvm->cache.dead_bytes += sizeof(*blob) + (blob->stub ? 0 : blob->extent.size);
	blobs->count--;
	memmove(blobs->items + index, blobs->items + index + 1,
		(blobs->count - index) * sizeof(void *));
}

static void insert_blob(struct jvm *jvm, struct code_blob *blob)
{
	__auto_type blobs = &jvm->cache.blobs;
	size_t index = first_ending_after(jvm, blob->extent.start);

	while (index < blobs->count &&
	       blobs->items[index]->extent.start < blob->extent.start + blob->extent.size)
		remove_blob(jvm, index);
	if (!array_reserve(blobs, blobs->count + 1)) {
		jvm->out_of_memory = true;
		return;
	}
	memmove(blobs->items + index + 1, blobs->items + index,
		(blobs->count++ - index) * sizeof(void *));
	blobs->items[index] = blob;
}

static struct code_blob *find_blob(struct jvm *jvm, u64 address)
{
	size_t index = first_ending_after(jvm, address);
	struct code_blob *blob =
		index < jvm->cache.blobs.count ? jvm->cache.blobs.items[index] : NULL;
	u64 block;

	if (blob && range_has(blob->extent, address)) {
		if (cookie_holds(jvm, &blob->cookie))
			return blob;
		remove_blob(jvm, index);
	}
	for (const struct code_heap *heap = jvm->heaps; heap < jvm->heaps + jvm->nr_heaps; heap++) {
		if (!range_has(heap->memory, address) || !find_block(jvm, heap, address, &block))
			continue;
		blob = read_blob(jvm, block, address);
		if (blob)
			insert_blob(jvm, blob);
		return blob;
	}
	return NULL;
}

struct code_blob *code_blob_at(struct jvm *jvm, u64 address)
{
	struct code_blob *blob = find_blob(jvm, address);

	return blob && range_has(blob->code, address) ? blob : NULL;
}
