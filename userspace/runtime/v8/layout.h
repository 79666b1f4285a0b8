/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where V8 keeps what we read. Its v8dbg_* symbols describe only part of this, and some of their
 * offsets are wrong, so each version has an entry in a table. Only 64-bit builds without pointer
 * compression are covered, which is how Node is built.
 */
#ifndef RUNTIME_V8_LAYOUT_H
#define RUNTIME_V8_LAYOUT_H

#include "runtime/reader.h"

#define V8_MAJOR_SYMBOL "_ZN2v88internal7Version6major_E"
#define V8_MINOR_SYMBOL "_ZN2v88internal7Version6minor_E"

/* Offsets from the frame pointer of a JavaScript frame. The last two are the interpreter's. */
#define FRAME_CONTEXT (-8)
#define FRAME_FUNCTION (-16)
#define FRAME_EXIT_SP (-16) /* in the frame of a builtin that calls native code */
#define FRAME_WASM_INSTANCE (-16) /* in a frame of WebAssembly */
#define FRAME_BYTECODE (-32)
#define FRAME_BYTECODE_OFFSET (-40)

/* Offsets in objects that are the same in all versions. */
#define MAP_INSTANCE_TYPE 12
#define ARRAY_LENGTH 8
#define ARRAY_DATA 16
#define SHARED_FUNCTION_DATA 8
#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_ID 64
#define INSTRUCTION_STREAM_CODE 8

/* The instance types of strings are below this. */
#define FIRST_NONSTRING_TYPE 128

enum v8_type {
	V8_BYTE_ARRAY,
	V8_TRUSTED_BYTE_ARRAY, /* before 12.4 there is only one kind */
	V8_BYTECODE_ARRAY,
	V8_CODE,
	V8_INSTRUCTION_STREAM, /* holds the instructions; before 11.3 that is the Code itself */
	V8_SCOPE_INFO,
	V8_SCRIPT,
	V8_SHARED_FUNCTION_INFO,
	NR_V8_TYPES
};

/**
 * struct v8_layout - one version of V8. Members that are named after a field are its offset.
 * @major: of the version
 * @minor: of the version
 * @types: the instance types, for a binary that does not export them
 * @page: the header of a page of the heap, or the metadata that the header points to
 * @page.metadata: where that pointer is, or 0 if there is none
 * @major_gc_count: where Heap::ms_count_ is in a build for x86-64 with glibc
 * @function_shared: JSFunction::shared
 * @shared: SharedFunctionInfo
 * @scope_locals: where the names of the local variables begin in a ScopeInfo
 * @script_source_url: Script::source_url
 * @bytecode: BytecodeArray
 * @code: Code. Without @code.instruction_start, the instructions follow its header.
 * @kind: values of CodeKind. The optimising compilers have those above the baseline compiler's.
 * @kind.maglev: 0 where Maglev's table of source positions can be trusted
 * @deopt: indices in DeoptimizationData
 * @frame_type: values of StackFrame::Type
 * @has_breakable_bit: an entry of a source position table has two flags, and not just one
 * @bytecode_sizes: a digit for each opcode: the size of the instruction without a prefix
 * @scaled_operands: a digit for each opcode: how many of its operands a prefix widens
 */
struct v8_layout {
	u32 major;
	u32 minor;
	u16 types[NR_V8_TYPES];
	struct {
		u8 metadata, size, heap;
	} page;
	u16 major_gc_count;
	u8 function_shared;
	struct {
		u8 name_or_scope_info, script, literal_id;
	} shared;
	u8 scope_locals;
	u8 script_source_url;
	struct {
		u8 positions, data;
	} bytecode;
	struct {
		u8 deopt_data, positions, instruction_start, flags, instruction_size, header_size;
	} code;
	struct {
		u8 regexp, baseline, maglev;
	} kind;
	struct {
		u8 literals, shared, inlining_positions;
	} deopt;
	struct {
		u8 wasm, wasm_to_js;
	} frame_type;
	bool has_breakable_bit;
	const char *bytecode_sizes;
	const char *scaled_operands;
};

/*
 * Fills in @layout for the process. If that fails, *@reason says why, or is "" if the version cannot
 * be read yet. @reason has room for @size bytes.
 */
bool v8_find_layout(struct runtime_process *process, struct v8_layout *layout, char *reason,
		    size_t size);

#endif
