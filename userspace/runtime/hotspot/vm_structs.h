/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The layout of HotSpot's structures. libjvm describes them for debuggers in gHotSpotVMStructs and
 * gHotSpotVMTypes, so no offset is built in.
 */
#ifndef RUNTIME_HOTSPOT_VM_STRUCTS_H
#define RUNTIME_HOTSPOT_VM_STRUCTS_H

#include "runtime/reader.h"

#define VM_STRUCTS_SYMBOL "gHotSpotVMStructs"

/* Every offset and size in a struct vm_layout is below this. */
#define MAX_VM_OBJECT 512

/* Members are named after HotSpot's. Each is an offset, but for the sizes and @statics. */
struct vm_layout {
	u32 version; /* the feature release: 17 */
	struct {
		u64 major_version, release, code_heaps, low_bound, high_bound, interpreter_code;
		u64 call_stub_return_address, collected_heap;
	} statics; /* addresses */
	struct {
		u64 length, data;
	} array;
	struct {
		u64 low_boundary, high_boundary;
	} space;
	struct {
		u64 size, memory, segmap, log2_segment_size;
	} code_heap;
	struct {
		u64 size, used;
	} heap_block;
	struct {
		u64 buffer, limit;
	} stub_queue;
	struct {
		u64 name, size, frame_size, frame_complete, code_begin, code_end, code_offset;
		u64 data_offset, mutable_data, mutable_data_size, relocation_size;
	} blob;
	struct {
		u64 size, method, compile_id, orig_pc_offset, osr_entry_point, deopt_handler;
		u64 deopt_mh_handler, stub_offset, metadata_offset, scopes_data, scopes_pcs_offset;
		u64 dependencies_offset, immutable_data, immutable_data_size;
	} nmethod;
	struct {
		u64 const_method;
	} method;
	struct {
		u64 size, constants, words, flags, code_size, name_index;
	} const_method;
	struct {
		u64 size, holder, source_file_index;
	} constant_pool;
	struct {
		u64 name, source_file_index;
	} klass;
	struct {
		u64 length, body;
	} symbol;
	u64 total_collections;
};

enum vm_layout_result {
	VM_LAYOUT_READ,
	VM_LAYOUT_NOT_READY, /* the library's constructors may not have run yet */
	VM_LAYOUT_REFUSED, /* the process has had its warning */
};

enum vm_layout_result vm_layout_read(struct runtime_process *process, struct vm_layout *layout);

/* A copy of the start of one structure, with zeros after it. */
struct vm_object {
	u8 bytes[MAX_VM_OBJECT + sizeof(u64)];
};

static inline bool vm_object_read(struct runtime_process *process, u64 address, u64 size,
				  struct vm_object *object)
{
	memset(object->bytes + size, 0, sizeof(object->bytes) - size);
	return runtime_read(process, address, object->bytes, size);
}

/* The field of @type at @offset, which is from a struct vm_layout. */
#define vm_field(object, type, offset)                                          \
	({                                                                      \
		type field_value;                                               \
		memcpy(&field_value, (object)->bytes + (offset), sizeof(type)); \
		field_value;                                                    \
	})

/* Reads a number in HotSpot's UNSIGNED5 coding, which avoids zero bytes from version 20 on. */
static inline u32 vm_unsigned5(const struct vm_layout *layout, struct cursor *cur)
{
	u32 excluded = layout->version >= 20, value = 0;

	for (unsigned int i = 0; i < 5; i++) {
		u32 byte = cursor_u8(cur);

		value += (byte - excluded) << (6 * i);
		if (byte < 192)
			break;
	}
	return value;
}

#endif
