/* SPDX-License-Identifier: GPL-2.0-only */
/* Decoded instructions, by their bytes. Decoding is most of the work, and most instructions recur. */
#ifndef VALIDATE_STATIC_INSN_CACHE_H
#define VALIDATE_STATIC_INSN_CACHE_H

#include "arch/arch.h"
#include "base/cursor.h"

#define INSN_CACHE_PREFIX_BITS 16
#define INSN_CACHE_BITS 13

struct cached_insn {
	u64 bytes;
	bool has_target; /* then @insn has its distance from the instruction */
	struct insn insn;
};

/* A zeroed cache is empty. It serves one machine. */
struct insn_cache {
	/* By a hash of the first bytes: the size of the last instruction that started with them. */
	u8 sizes[1 << INSN_CACHE_PREFIX_BITS];
	struct cached_insn entries[1 << INSN_CACHE_BITS];
};

/* As &arch.decode. */
bool insn_cache_decode(struct insn_cache *cache, const struct arch *arch, struct cursor code,
		       u64 address, struct insn *insn);

#endif
