// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/code/code_view.h"
#include "unwind/code/decode_cache.h"

struct code_view code_view_of(struct pc_cache *pc_cache, const struct pc_info *info,
			      const struct kernel_code *kernel, u64 time)
{
	struct code_view code = { .arch = pc_instruction_set(pc_cache, info), .time = time };
	struct symbol symbol;

	if (info->kind == PC_KERNEL) {
		code.kernel = kernel;
		code.function_start = info->mapping ? info->mapping->start : 0;
		code.function_end = info->mapping ? info->mapping->end : 0;
		return code;
	}
	code.text = pc_text(info, &code.start, &code.size);
	if (code.text && code.arch && code.arch->has_slow_decoder && !pc_cache->decode_cache) {
		pc_cache->decode_cache = decode_cache_new(code.arch);
		pc_cache->failed |= !pc_cache->decode_cache;
	}
	code.decode_cache = pc_cache->decode_cache;
	if (pc_symbol(pc_cache, info, &symbol)) {
		code.function_start = symbol.start;
		code.function_end = symbol.start + symbol.size;
	}
	return code;
}

bool code_view_decode(const struct code_view *code, u64 address, struct insn *insn)
{
	u64 at = address - code->start;
	u8 bytes[MAX_INSN_SIZE];

	if (code->kernel)
		return code->arch->decode(
			bytes,
			kernel_code_read(code->kernel, address, code->time, bytes, sizeof(bytes)),
			address, insn);
	if (!code->text || at >= code->size)
		return false;
	if (code->decode_cache)
		return decode_cache_decode(code->decode_cache, code->text + at, code->size - at,
					   address, insn);
	return code->arch->decode(code->text + at, code->size - at, address, insn);
}
