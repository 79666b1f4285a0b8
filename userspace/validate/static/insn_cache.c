// SPDX-License-Identifier: GPL-2.0-only
#include "validate/static/insn_cache.h"

#define PREFIX_SIZE 3
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

static u64 first_bytes(u64 word, unsigned int size)
{
	return word & UINT64_MAX >> (64 - 8 * size);
}

static size_t index_of(u64 bytes, unsigned int bits)
{
	return bytes * GOLDEN_RATIO >> (64 - bits);
}

bool insn_cache_decode(struct insn_cache *cache, const struct arch *arch, struct cursor code,
		       u64 address, struct insn *insn)
{
	struct cursor peek = code;
	u64 word = cursor_u64(&peek), bytes;
	u8 *size = &cache->sizes[index_of(first_bytes(word, PREFIX_SIZE), INSN_CACHE_PREFIX_BITS)];
	struct cached_insn *entry;

	/* The same bytes mean another thing in the second instruction set. */
	if (arch->thumb)
		return arch->decode(code.pos, cursor_left(&code), address, insn);
	if (*size && !peek.failed) {
		bytes = first_bytes(word, *size);
		entry = &cache->entries[index_of(bytes, INSN_CACHE_BITS)];
		if (entry->bytes == bytes && entry->insn.size == *size) {
			*insn = entry->insn;
			insn->target += entry->has_target ? address : 0;
			return true;
		}
	}
	if (!arch->decode(code.pos, cursor_left(&code), address, insn))
		return false;
	if (peek.failed || insn->size > sizeof(word))
		return true;
	*size = insn->size;
	bytes = first_bytes(word, *size);
	entry = &cache->entries[index_of(bytes, INSN_CACHE_BITS)];
	*entry = (struct cached_insn){ bytes, insn->target, *insn };
	entry->insn.target -= entry->has_target ? address : 0;
	return true;
}
