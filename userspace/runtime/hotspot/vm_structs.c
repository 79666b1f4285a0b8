// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "runtime/hotspot/vm_structs.h"

/* The real tables have about a thousand entries. */
#define MAX_ENTRIES 4096
#define MAX_NAME 96

static const u32 known_versions[] = { 11, 17, 21, 25 };

/* A field, or without @field the size of a type, which the versions @since to @until have. */
struct wanted {
	const char *type;
	const char *field;
	size_t member;
	u32 since;
	u32 until;
};

#define BETWEEN(since, until, type, field, member)                            \
	{                                                                     \
		type, field, offsetof(struct vm_layout, member), since, until \
	}
#define ALWAYS(...) BETWEEN(0, UINT32_MAX, __VA_ARGS__)
#define UNTIL(version, ...) BETWEEN(0, version, __VA_ARGS__)
#define SINCE(version, ...) BETWEEN(version, UINT32_MAX, __VA_ARGS__)

static const struct wanted wanted[] = {
	ALWAYS("Abstract_VM_Version", "_vm_major_version", statics.major_version),
	ALWAYS("Abstract_VM_Version", "_s_vm_release", statics.release),
	ALWAYS("CodeCache", "_heaps", statics.code_heaps),
	ALWAYS("CodeCache", "_low_bound", statics.low_bound),
	ALWAYS("CodeCache", "_high_bound", statics.high_bound),
	ALWAYS("AbstractInterpreter", "_code", statics.interpreter_code),
	ALWAYS("StubRoutines", "_call_stub_return_address", statics.call_stub_return_address),
	ALWAYS("Universe", "_collectedHeap", statics.collected_heap),
	ALWAYS("CollectedHeap", "_total_collections", total_collections),
	UNTIL(11, "GenericGrowableArray", "_len", array.length),
	SINCE(17, "GrowableArrayBase", "_len", array.length),
	ALWAYS("GrowableArray<int>", "_data", array.data),
	ALWAYS("VirtualSpace", "_low_boundary", space.low_boundary),
	ALWAYS("VirtualSpace", "_high_boundary", space.high_boundary),
	ALWAYS("CodeHeap", NULL, code_heap.size),
	ALWAYS("CodeHeap", "_memory", code_heap.memory),
	ALWAYS("CodeHeap", "_segmap", code_heap.segmap),
	ALWAYS("CodeHeap", "_log2_segment_size", code_heap.log2_segment_size),
	ALWAYS("HeapBlock", NULL, heap_block.size),
	ALWAYS("HeapBlock::Header", "_used", heap_block.used),
	ALWAYS("StubQueue", "_stub_buffer", stub_queue.buffer),
	ALWAYS("StubQueue", "_buffer_limit", stub_queue.limit),
	ALWAYS("CodeBlob", "_name", blob.name),
	ALWAYS("CodeBlob", "_size", blob.size),
	ALWAYS("CodeBlob", "_frame_size", blob.frame_size),
	ALWAYS("CodeBlob", "_frame_complete_offset", blob.frame_complete),
	UNTIL(21, "CodeBlob", "_code_begin", blob.code_begin),
	UNTIL(21, "CodeBlob", "_code_end", blob.code_end),
	SINCE(25, "CodeBlob", "_code_offset", blob.code_offset),
	SINCE(25, "CodeBlob", "_data_offset", blob.data_offset),
	SINCE(25, "CodeBlob", "_mutable_data", blob.mutable_data),
	SINCE(25, "CodeBlob", "_mutable_data_size", blob.mutable_data_size),
	SINCE(25, "CodeBlob", "_relocation_size", blob.relocation_size),
	ALWAYS("nmethod", NULL, nmethod.size),
	ALWAYS("nmethod", "_compile_id", nmethod.compile_id),
	ALWAYS("nmethod", "_orig_pc_offset", nmethod.orig_pc_offset),
	ALWAYS("nmethod", "_stub_offset", nmethod.stub_offset),
	ALWAYS("nmethod", "_osr_entry_point", nmethod.osr_entry_point),
	ALWAYS("nmethod", "_scopes_pcs_offset", nmethod.scopes_pcs_offset),
	UNTIL(21, "CompiledMethod", "_method", nmethod.method),
	UNTIL(21, "CompiledMethod", "_deopt_handler_begin", nmethod.deopt_handler),
	UNTIL(21, "CompiledMethod", "_deopt_mh_handler_begin", nmethod.deopt_mh_handler),
	UNTIL(21, "CompiledMethod", "_scopes_data_begin", nmethod.scopes_data),
	UNTIL(21, "nmethod", "_metadata_offset", nmethod.metadata_offset),
	UNTIL(21, "nmethod", "_dependencies_offset", nmethod.dependencies_offset),
	SINCE(25, "nmethod", "_method", nmethod.method),
	SINCE(25, "nmethod", "_deopt_handler_offset", nmethod.deopt_handler),
	SINCE(25, "nmethod", "_deopt_mh_handler_offset", nmethod.deopt_mh_handler),
	SINCE(25, "nmethod", "_scopes_data_offset", nmethod.scopes_data),
	SINCE(25, "nmethod", "_immutable_data", nmethod.immutable_data),
	SINCE(25, "nmethod", "_immutable_data_size", nmethod.immutable_data_size),
	ALWAYS("Method", "_constMethod", method.const_method),
	ALWAYS("ConstMethod", NULL, const_method.size),
	ALWAYS("ConstMethod", "_constants", const_method.constants),
	ALWAYS("ConstMethod", "_constMethod_size", const_method.words),
	UNTIL(17, "ConstMethod", "_flags", const_method.flags),
	SINCE(21, "ConstMethod", "_flags._flags", const_method.flags),
	ALWAYS("ConstMethod", "_code_size", const_method.code_size),
	ALWAYS("ConstMethod", "_name_index", const_method.name_index),
	ALWAYS("ConstantPool", NULL, constant_pool.size),
	ALWAYS("ConstantPool", "_pool_holder", constant_pool.holder),
	SINCE(17, "ConstantPool", "_source_file_name_index", constant_pool.source_file_index),
	UNTIL(11, "InstanceKlass", "_source_file_name_index", klass.source_file_index),
	ALWAYS("Klass", "_name", klass.name),
	ALWAYS("Symbol", "_length", symbol.length),
	ALWAYS("Symbol", "_body", symbol.body),
};

/* One of the two tables. Its own layout is in exported variables. */
struct vm_table {
	u64 entries;
	u64 stride;
	u64 type_name;
	u64 field_name;
	u64 value;
	u64 address;
	bool has_fields;
};

struct scan {
	struct runtime_process *process;
	struct vm_layout *layout;
	bool found[ARRAY_SIZE(wanted)];
};

static bool read_exported(struct runtime_process *process, const char *name, u64 limit, u64 *value)
{
	u64 address = runtime_symbol(process, name);

	return address && runtime_read_word(process, address, value) && *value < limit;
}

static bool open_structs(struct runtime_process *process, struct vm_table *table)
{
	*table = (struct vm_table){ .has_fields = true };
	return read_exported(process, VM_STRUCTS_SYMBOL, UINT64_MAX, &table->entries) &&
	       read_exported(process, "gHotSpotVMStructEntryArrayStride", MAX_VM_OBJECT,
			     &table->stride) &&
	       read_exported(process, "gHotSpotVMStructEntryTypeNameOffset", table->stride,
			     &table->type_name) &&
	       read_exported(process, "gHotSpotVMStructEntryFieldNameOffset", table->stride,
			     &table->field_name) &&
	       read_exported(process, "gHotSpotVMStructEntryOffsetOffset", table->stride,
			     &table->value) &&
	       read_exported(process, "gHotSpotVMStructEntryAddressOffset", table->stride,
			     &table->address);
}

static bool open_types(struct runtime_process *process, struct vm_table *table)
{
	*table = (struct vm_table){};
	return read_exported(process, "gHotSpotVMTypes", UINT64_MAX, &table->entries) &&
	       read_exported(process, "gHotSpotVMTypeEntryArrayStride", MAX_VM_OBJECT,
			     &table->stride) &&
	       read_exported(process, "gHotSpotVMTypeEntryTypeNameOffset", table->stride,
			     &table->type_name) &&
	       read_exported(process, "gHotSpotVMTypeEntrySizeOffset", table->stride,
			     &table->value);
}

static bool is_static(const struct wanted *want)
{
	return want->member - offsetof(struct vm_layout, statics) <
	       sizeof(((struct vm_layout *)0)->statics);
}

static void take_entry(struct scan *scan, const struct vm_table *table,
		       const struct vm_object *entry, const char *type)
{
	char field[MAX_NAME] = "";

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		const struct wanted *want = &wanted[i];
		u64 value;

		if (!want->field == table->has_fields || strcmp(want->type, type) != 0)
			continue;
		if (want->field && !field[0] &&
		    !runtime_read_string(scan->process, vm_field(entry, u64, table->field_name),
					 field, sizeof(field)))
			return;
		value = vm_field(entry, u64, is_static(want) ? table->address : table->value);
		if ((want->field && strcmp(want->field, field) != 0) ||
		    (is_static(want) ? !value : value >= MAX_VM_OBJECT))
			continue;
		memcpy((u8 *)scan->layout + want->member, &value, sizeof(value));
		scan->found[i] = true;
	}
}

static bool scan_table(struct scan *scan, const struct vm_table *table)
{
	char type[MAX_NAME] = "";
	struct vm_object entry;
	u64 last_name = 0;

	for (u64 i = 0; i < MAX_ENTRIES; i++) {
		u64 name;

		if (!vm_object_read(scan->process, table->entries + i * table->stride,
				    table->stride, &entry))
			return false;
		name = vm_field(&entry, u64, table->type_name);
		if (!name)
			return true;
		if (name != last_name &&
		    !runtime_read_string(scan->process, name, type, sizeof(type)))
			type[0] = '\0';
		last_name = name;
		take_entry(scan, table, &entry, type);
	}
	return false;
}

static bool is_known(const struct scan *scan)
{
	u32 version = scan->layout->version;
	bool known = false;

	for (size_t i = 0; i < ARRAY_SIZE(known_versions); i++)
		known |= version == known_versions[i];
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		known &= scan->found[i] || version < wanted[i].since || version > wanted[i].until;
	return known;
}

/* HotSpot's own version was 25 in Java 8, so messages give the whole string. */
static void refuse(struct runtime_process *process, const struct vm_layout *layout)
{
	char release[MAX_NAME];
	u64 address;

	if (!runtime_read_word(process, layout->statics.release, &address) ||
	    !runtime_read_string(process, address, release, sizeof(release)))
		snprintf(release, sizeof(release), "%u", layout->version);
	runtime_warn(process, RUNTIME_UNKNOWN_VERSION,
		     "its version, %s, is not that of Java 11, 17, 21 or 25", release);
}

enum vm_layout_result vm_layout_read(struct runtime_process *process, struct vm_layout *layout)
{
	struct scan scan = { .process = process, .layout = layout };
	struct vm_table structs, types;

	/* The variables that describe a table are set after the table. */
	*layout = (struct vm_layout){};
	if (!open_structs(process, &structs) || !open_types(process, &types) ||
	    !scan_table(&scan, &structs) || !scan_table(&scan, &types) ||
	    !runtime_read(process, layout->statics.major_version, &layout->version,
			  sizeof(layout->version)) ||
	    !layout->version)
		return VM_LAYOUT_NOT_READY;
	if (is_known(&scan))
		return VM_LAYOUT_READ;
	refuse(process, layout);
	return VM_LAYOUT_REFUSED;
}
