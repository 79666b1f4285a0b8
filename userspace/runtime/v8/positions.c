// SPDX-License-Identifier: GPL-2.0-only
/* The tables that lead from an offset in bytecode or machine code to a line. */
#include "runtime/v8/v8.h"

/* The fields of a SourcePosition. The last two are stored with 1 added, and 0 means none. */
#define POSITION_EXTERNAL 1
#define POSITION_SCRIPT_OFFSET(position) ((u32)((position) >> 1) & (BIT(30) - 1))
#define POSITION_INLINING(position) ((u16)((position) >> 31))

#define WEAK_TAG 2

#define OUTERMOST_FUNCTION UINT32_MAX

/* The first opcodes are prefixes, which double or quadruple the size of operands in turn. */
#define NR_PREFIXES 4

static s64 from_zigzag(u64 value)
{
	return (s64)(value >> 1) ^ -(s64)(value & 1);
}

void v8_add_position(struct v8 *v8, struct v8_code *code, struct v8_position position)
{
	const struct v8_position *known = code->positions.items;
	size_t count = code->positions.count;

	if (count && known[count - 1].line == position.line &&
	    known[count - 1].inlining == position.inlining)
		return;
	v8->out_of_memory |= !array_push(&code->positions, position);
}

/* An inlining that has not been read yet is not valid, so the inlinings can form no cycle. */
static struct v8_position decode_position(const struct v8_code *code, u32 offset, u64 source)
{
	struct v8_position position = { offset, 0, POSITION_INLINING(source) };
	const struct v8_function *function = code->function;

	if (position.inlining > code->inlinings.count)
		return (struct v8_position){ .offset = offset };
	if (position.inlining)
		function = code->inlinings.items[position.inlining - 1].function;
	if (function && !(source & POSITION_EXTERNAL) && POSITION_SCRIPT_OFFSET(source))
		position.line = v8_line_of(function->script, POSITION_SCRIPT_OFFSET(source) - 1);
	return position;
}

/* Each entry holds its difference from the one before. The offsets begin at @first. */
static void read_source_positions(struct v8 *v8, struct v8_code *code, u64 table, s64 first)
{
	size_t size;
	void *bytes = v8_read_byte_array(v8, table, &size);
	struct cursor cur = cursor_over(bytes, size);
	s64 offset = first;
	u64 source = 0;

	while (cursor_left(&cur)) {
		u32 change = cursor_varint(&cur);

		/* The other encoding has a sign for its one flag, which takes one bit too. */
		offset += change >> (v8->layout.has_breakable_bit ? 2 : 1);
		source += from_zigzag(cursor_varint(&cur));
		if (cur.failed || offset > code->size)
			break;
		v8_add_position(v8, code, decode_position(code, max(offset, (s64)0), source));
	}
	free(bytes);
}

struct v8_position v8_position_at(const struct v8_code *code, u32 offset)
{
	size_t low = 1, high = code->positions.count;

	if (!high)
		return (struct v8_position){};
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (code->positions.items[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	/* What comes before the first entry is the prologue, which belongs to no inlined function. */
	if (offset < code->positions.items[0].offset && code->positions.items[0].inlining)
		return (struct v8_position){};
	return code->positions.items[low - 1];
}

void v8_read_bytecode_positions(struct v8 *v8, struct v8_code *code,
				const struct v8_object *bytecode)
{
	/* The entry of the function has the offset -1. */
	read_source_positions(v8, code, v8_field(bytecode, v8->layout.bytecode.positions), -1);
}

static void skip_bytecode(const struct v8_layout *layout, size_t nr_opcodes, struct cursor *cur)
{
	u8 opcode = cursor_u8(cur);
	size_t added = 0;

	if (opcode < NR_PREFIXES) {
		added = opcode % 2 ? 3 : 1;
		opcode = cursor_u8(cur);
	}
	if (opcode < nr_opcodes)
		cursor_take(cur, layout->bytecode_sizes[opcode] - '1' +
					 added * (layout->scaled_operands[opcode] - '0'));
	else
		cursor_fail(cur);
}

/* @sizes has the size of the prologue, and then that of the machine code for each bytecode. */
static void join_baseline_positions(struct v8 *v8, struct v8_code *code,
				    const struct v8_code *source, struct cursor bytecodes,
				    struct cursor sizes)
{
	size_t nr_opcodes = strlen(v8->layout.bytecode_sizes);
	u32 offset = cursor_varint(&sizes);

	if (source->positions.count)
		v8_add_position(v8, code, source->positions.items[0]);
	while (cursor_left(&bytecodes)) {
		struct v8_position position =
			v8_position_at(source, source->size - cursor_left(&bytecodes));

		position.offset = offset;
		v8_add_position(v8, code, position);
		offset += cursor_varint(&sizes);
		skip_bytecode(&v8->layout, nr_opcodes, &bytecodes);
	}
	if (bytecodes.failed || sizes.failed || cursor_left(&sizes))
		code->positions.count = 0;
}

void v8_read_baseline_positions(struct v8 *v8, struct v8_code *code, const struct v8_object *object)
{
	const struct v8_layout *layout = &v8->layout;
	struct v8_code source = { .function = code->function };
	struct v8_object bytecode;
	void *bytecodes, *sizes;
	size_t size;

	if (!v8_read(v8, v8_field(object, layout->code.deopt_data), V8_BYTECODE_ARRAY,
		     layout->bytecode.data, &bytecode))
		return;
	source.size = v8_smi(v8_field(&bytecode, ARRAY_LENGTH));
	v8_read_bytecode_positions(v8, &source, &bytecode);
	bytecodes = v8_read_bytes(v8, bytecode.address + layout->bytecode.data, source.size);
	sizes = v8_read_byte_array(v8, v8_field(object, layout->code.positions), &size);
	if (bytecodes && sizes)
		join_baseline_positions(v8, code, &source, cursor_over(bytecodes, source.size),
					cursor_over(sizes, size));
	free(sizes);
	free(bytecodes);
	array_free(&source.positions);
}

struct v8_function *v8_literal_function(struct v8 *v8, struct v8_heap *heap, u64 literals,
					u32 index)
{
	return v8_function_of(v8, heap, v8_read_element(v8, literals, index) & ~(u64)WEAK_TAG);
}

/* Each entry has the position of the call, and the index of the callee among the literals. */
static void read_inlinings(struct v8 *v8, struct v8_code *code, u64 deopt_data)
{
	u64 literals = v8_read_element(v8, deopt_data, v8->layout.deopt.literals);
	size_t size;
	void *bytes = v8_read_byte_array(
		v8, v8_read_element(v8, deopt_data, v8->layout.deopt.inlining_positions), &size);
	struct cursor cur = cursor_over(bytes, size);

	while (cursor_left(&cur) && code->inlinings.count < V8_MAX_INLININGS) {
		struct v8_inlining inlining = { code->function,
						decode_position(code, 0, cursor_u64(&cur)) };
		u32 index = cursor_u64(&cur);

		if (index != OUTERMOST_FUNCTION)
			inlining.function = v8_literal_function(v8, code->heap, literals, index);
		v8->out_of_memory |= !array_push(&code->inlinings, inlining);
	}
	free(bytes);
}

void v8_read_optimized_positions(struct v8 *v8, struct v8_code *code,
				 const struct v8_object *object)
{
	u64 deopt_data = v8_field(object, v8->layout.code.deopt_data);

	if (v8->layout.kind.maglev && v8_code_kind(v8, object) == v8->layout.kind.maglev) {
		v8_read_maglev_positions(v8, code, deopt_data);
		return;
	}
	read_inlinings(v8, code, deopt_data);
	read_source_positions(v8, code, v8_field(object, v8->layout.code.positions), -1);
}
