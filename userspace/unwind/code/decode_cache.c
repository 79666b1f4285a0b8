// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/hash.h"
#include "unwind/code/decode_cache.h"

#define NR_RECENT 2048
#define NR_SIZES 65536
#define NR_INSNS 16384
#define PREFETCH_DISTANCE 128

/* The first three bytes: a prefix, the opcode and the ModRM byte settle most sizes. */
#define SIZE_KEY_MASK 0xffffff

/* The bytes of an instruction, padded with zeros. */
struct insn_bytes {
	u64 head;
	u64 tail;
};

struct cached_insn {
	struct insn_bytes bytes;
	struct insn insn;
};

struct recent_insn {
	const u8 *code;
	u64 address;
	struct insn insn; /* of size 0 if there is none */
};

struct decode_cache {
	const struct arch *arch;
	struct recent_insn
		recent[NR_RECENT]; /* by address, since nearby searches share their paths */
	u8 likely_sizes[NR_SIZES]; /* the size that the last instruction with such a start had */
	struct cached_insn insns[NR_INSNS];
};

struct decode_cache *decode_cache_new(const struct arch *arch)
{
	struct decode_cache *cache = calloc(1, sizeof(*cache));

	if (cache)
		cache->arch = arch;
	return cache;
}

static struct insn_bytes first_bytes(struct insn_bytes bytes, u32 size)
{
	u64 mask = BIT(8 * (size % sizeof(u64))) - 1;

	if (size < sizeof(u64))
		return (struct insn_bytes){ bytes.head & mask, 0 };
	return (struct insn_bytes){ bytes.head, bytes.tail & mask };
}

static struct cached_insn *slot_of(struct decode_cache *cache, struct insn_bytes bytes)
{
	return &cache->insns[hash_pair(bytes.head, bytes.tail) % NR_INSNS];
}

/* A direct jump to address 0 has no target either, so no jump or call is cached. */
static bool depends_on_address(const struct insn *insn)
{
	return insn->target || insn->kind == INSN_CALL || insn->kind == INSN_JUMP ||
	       insn->kind == INSN_BRANCH;
}

/* No instruction is the start of another, so a wrong guess at the size can only miss. */
static bool decode_by_bytes(struct decode_cache *cache, const u8 *code, size_t size, u64 address,
			    struct insn *insn)
{
	struct cursor cur = cursor_over(code, size);
	struct insn_bytes window, bytes;
	const struct cached_insn *cached;
	u8 *likely_size;

	if (!cursor_read(&cur, &window, sizeof(window)))
		return cache->arch->decode(code, size, address, insn);
	likely_size = &cache->likely_sizes[hash_pair(window.head & SIZE_KEY_MASK, 0) % NR_SIZES];
	bytes = first_bytes(window, *likely_size);
	cached = slot_of(cache, bytes);
	if (*likely_size && cached->insn.size == *likely_size && cached->bytes.head == bytes.head &&
	    cached->bytes.tail == bytes.tail) {
		*insn = cached->insn;
		return true;
	}
	if (!cache->arch->decode(code, size, address, insn))
		return false;
	if (!depends_on_address(insn)) {
		*likely_size = insn->size;
		bytes = first_bytes(window, insn->size);
		*slot_of(cache, bytes) = (struct cached_insn){ bytes, *insn };
	}
	return true;
}

bool decode_cache_decode(struct decode_cache *cache, const u8 *code, size_t size, u64 address,
			 struct insn *insn)
{
	struct recent_insn *recent = &cache->recent[address % NR_RECENT];

	/* Code is mostly read once and forwards, from memory that no cache of the CPU holds. */
	__builtin_prefetch(code + min(size, (size_t)PREFETCH_DISTANCE));
	if (cache->arch->decode_common && cache->arch->decode_common(code, size, address, insn))
		return true;
	if (recent->code != code || recent->address != address) {
		recent->code = code;
		recent->address = address;
		if (!decode_by_bytes(cache, code, size, address, &recent->insn))
			recent->insn.size = 0;
	}
	*insn = recent->insn;
	return insn->size;
}
