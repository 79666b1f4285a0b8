// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/code/code_view.h"

#define INSN_CACHE_SIZE 32768

/* Decoding costs far more than emulation, and the searches from nearby addresses share their paths. */
struct cached_insn {
	const struct arch *arch;
	const u8 *text;
	u64 address;
	struct insn insn; /* of size 0 if there is none */
};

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
	if (code.text && !pc_cache->insn_cache) {
		pc_cache->insn_cache = calloc(INSN_CACHE_SIZE, sizeof(*pc_cache->insn_cache));
		pc_cache->failed |= !pc_cache->insn_cache;
	}
	code.insn_cache = pc_cache->insn_cache;
	if (pc_symbol(pc_cache, info, &symbol)) {
		code.function_start = symbol.start;
		code.function_end = symbol.start + symbol.size;
	}
	return code;
}

static bool decode_cached(const struct code_view *code, u64 address, struct insn *insn)
{
	struct cached_insn *cached = &code->insn_cache[address / 2 % INSN_CACHE_SIZE];
	u64 at = address - code->start;

	if (cached->text != code->text + at || cached->address != address ||
	    cached->arch != code->arch) {
		cached->arch = code->arch;
		cached->text = code->text + at;
		cached->address = address;
		if (!code->arch->decode(cached->text, code->size - at, address, &cached->insn))
			cached->insn.size = 0;
	}
	*insn = cached->insn;
	return insn->size;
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
	if (code->insn_cache)
		return decode_cached(code, address, insn);
	return code->arch->decode(code->text + at, code->size - at, address, insn);
}
