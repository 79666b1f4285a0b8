// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "runtime/v8/layout.h"

/* The two strings of digits are derived from Bytecodes::kBytecodeSizes in the binary. */
static const struct v8_layout layouts[] = {
	{
		/* Node 18 */
		.major = 10,
		.minor = 2,
		.types = { 194, 194, 195, 240, 240, 256, 170, 257 },
		.page = { .size = 0, .heap = 16 },
		.major_gc_count = 616,
		.function_shared = 24,
		.shared = { .name_or_scope_info = 16, .script = 32, .literal_id = 52 },
		.scope_locals = 32,
		.script_source_url = 104,
		.bytecode = { .positions = 32, .data = 56 },
		.code = { .deopt_data = 16,
			  .positions = 24,
			  .flags = 48,
			  .instruction_size = 40,
			  .header_size = 128 },
		.kind = { .regexp = 3, .baseline = 11 },
		.deopt = { .literals = 2, .shared = 6, .inlining_positions = 7 },
		.frame_type = { .wasm = 4, .wasm_to_js = 5 },
		.bytecode_sizes = "111112345562121111124422232221112333422442443443334444452333"
				  "333333333333333333333222211122255456534555644553333333322221"
				  "441241434233331113222222222222222222222242335211112112454412"
				  "211111111111111111",
		.scaled_operands = "000001234231010000013311121110000222311331331332223333331222"
				   "222222222222222222222111100011144345423442322442222222211110"
				   "220120222122220002111111111111111111111131224100001001343301"
				   "100000000000000000",
	},
	{
		/* Node 20 */
		.major = 11,
		.minor = 3,
		.types = { 190, 190, 191, 245, 252, 261, 167, 262 },
		.page = { .size = 0, .heap = 16 },
		.major_gc_count = 576,
		.function_shared = 24,
		.shared = { .name_or_scope_info = 16, .script = 32, .literal_id = 52 },
		.scope_locals = 32,
		.script_source_url = 112,
		.bytecode = { .positions = 32, .data = 54 },
		.code = { .deopt_data = 16,
			  .positions = 24,
			  .instruction_start = 40,
			  .flags = 48,
			  .instruction_size = 56,
			  .header_size = 64 },
		.kind = { .regexp = 3, .baseline = 11 },
		.deopt = { .literals = 2, .shared = 6, .inlining_positions = 7 },
		.frame_type = { .wasm = 4, .wasm_to_js = 5 },
		.bytecode_sizes = "111112345562121111124422232221112333422442443443334445453333"
				  "333333333333333333332222111222455456534555644553333333322221"
				  "541241434233331114222222222222222222222242335211112112454412"
				  "211111111111111111",
		.scaled_operands = "000001234231010000013311121110000222311331331332223333332222"
				   "222222222222222222221111000111344345423442322442222222211110"
				   "220120222122220003111111111111111111111131224100001001343301"
				   "100000000000000000",
	},
	{
		/* Node 22 */
		.major = 12,
		.minor = 4,
		.types = { 186, 212, 205, 206, 210, 272, 167, 274 },
		.page = { .metadata = 8, .size = 16, .heap = 24 },
		.major_gc_count = 432,
		.function_shared = 32,
		.shared = { .name_or_scope_info = 16, .script = 32, .literal_id = 52 },
		.scope_locals = 32,
		.script_source_url = 112,
		.bytecode = { .positions = 24, .data = 64 },
		.code = { .deopt_data = 8,
			  .positions = 16,
			  .instruction_start = 40,
			  .flags = 48,
			  .instruction_size = 52,
			  .header_size = 56 },
		.kind = { .regexp = 3, .baseline = 10 },
		.deopt = { .literals = 2, .shared = 6, .inlining_positions = 7 },
		.frame_type = { .wasm = 4, .wasm_to_js = 5 },
		.bytecode_sizes = "111112345562121111124422232221112333424224424434435334445453"
				  "333333333333333333333332222111222455456534555644553333333331"
				  "222115412414342333311142222222222222222222222423352111121124"
				  "54412211111111111111111",
		.scaled_operands = "000001234231010000013311121110000222313113313313324223333332"
				   "222222222222222222222221111000111344345423442322442222222220"
				   "111002201202221222200031111111111111111111111312241000010013"
				   "43301100000000000000000",
	},
	{
		/* Node 24 */
		.major = 13,
		.minor = 6,
		.types = { 217, 196, 186, 187, 192, 280, 167, 282 },
		.page = { .metadata = 8, .size = 16, .heap = 64 },
		.major_gc_count = 568,
		.function_shared = 32,
		.shared = { .name_or_scope_info = 24, .script = 40, .literal_id = 60 },
		.scope_locals = 48,
		.script_source_url = 112,
		.bytecode = { .positions = 24, .data = 64 },
		.code = { .deopt_data = 8,
			  .positions = 16,
			  .instruction_start = 40,
			  .flags = 52,
			  .instruction_size = 56,
			  .header_size = 64 },
		.kind = { .regexp = 3, .baseline = 10, .maglev = 11 },
		.deopt = { .literals = 3, .shared = 7, .inlining_positions = 8 },
		.frame_type = { .wasm = 4, .wasm_to_js = 5 },
		.bytecode_sizes = "111112345562121111124442222322211123334242244424443443533444"
				  "545333333333333333333333333222211222245545653455564455333333"
				  "333122211541241434233331114222222222242222222222224423521111"
				  "2112454412211111111111111111",
		.scaled_operands = "000001234231010000013331111211100002223131133313331332422333"
				   "333222222222222222222222222111100111134434542344232244222222"
				   "222011100220120222122220003111111111131111111111113312410000"
				   "1001343301100000000000000000",
	},
	{
		/* Node 26 */
		.major = 14,
		.minor = 6,
		.types = { 218, 196, 185, 186, 192, 286, 166, 288 },
		.page = { .metadata = 8, .size = 16, .heap = 64 },
		.major_gc_count = 576,
		.function_shared = 32,
		.shared = { .name_or_scope_info = 24, .script = 40, .literal_id = 60 },
		.scope_locals = 48,
		.script_source_url = 112,
		.bytecode = { .positions = 24, .data = 64 },
		.code = { .deopt_data = 8,
			  .positions = 16,
			  .instruction_start = 40,
			  .flags = 52,
			  .instruction_size = 56,
			  .header_size = 64 },
		.kind = { .regexp = 4, .baseline = 11, .maglev = 12 },
		.deopt = { .literals = 3, .shared = 7, .inlining_positions = 8 },
		.frame_type = { .wasm = 24, .wasm_to_js = 25 },
		.has_breakable_bit = true,
		.bytecode_sizes = "111112345562121111124442222322211123334242244424443443533444"
				  "545333333333333343333333333332222112222455456534555644553444"
				  "444331222115412414342333331114222222222242222222222224423525"
				  "11112112454412211111111111111111",
		.scaled_operands = "000001234231010000013331111211100002223131133313331332422333"
				   "333222222222222222222222222221111001111344345423442322442111"
				   "111220111002201202221222220003111111111131111111111113312414"
				   "00001001343301000000000000000000",
	},
};

/* The numbers of the types also depend on the features that V8 was built with. */
static const char *const type_symbols[NR_V8_TYPES] = {
	[V8_BYTE_ARRAY] = "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE",
	[V8_TRUSTED_BYTE_ARRAY] = "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE",
	[V8_BYTECODE_ARRAY] = "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
	[V8_CODE] = "v8dbg_type_Code__CODE_TYPE",
	[V8_INSTRUCTION_STREAM] = "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE",
	[V8_SCOPE_INFO] = "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
	[V8_SCRIPT] = "v8dbg_type_Script__SCRIPT_TYPE",
	[V8_SHARED_FUNCTION_INFO] = "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
};

static u32 read_constant(struct runtime_process *process, const char *symbol, u32 otherwise)
{
	u64 address = runtime_symbol(process, symbol);
	u32 value;

	return address && runtime_read(process, address, &value, sizeof(value)) ? value : otherwise;
}

bool v8_find_layout(struct runtime_process *process, struct v8_layout *layout, char *reason,
		    size_t size)
{
	u32 major = read_constant(process, V8_MAJOR_SYMBOL, 0);
	u32 minor = read_constant(process, V8_MINOR_SYMBOL, 0);

	*reason = '\0';
	if (!major)
		return false;
	if (read_constant(process, "v8dbg_TaggedSize", sizeof(u64)) != sizeof(u64)) {
		snprintf(reason, size, "it was built with pointer compression");
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].major != major || layouts[i].minor != minor)
			continue;
		*layout = layouts[i];
		for (size_t type = 0; type < NR_V8_TYPES; type++)
			layout->types[type] =
				read_constant(process, type_symbols[type], layout->types[type]);
		return true;
	}
	snprintf(reason, size, "its version, %u.%u, is not known", major, minor);
	return false;
}
