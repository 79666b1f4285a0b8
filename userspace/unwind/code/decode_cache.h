/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decoded instructions of one machine, cached by address and by their bytes. Decoding x86 costs far more than
 * emulating it, and a compiler uses the same few thousand instructions all over a program.
 */
#ifndef UNWIND_CODE_DECODE_CACHE_H
#define UNWIND_CODE_DECODE_CACHE_H

#include "arch/arch.h"

struct decode_cache;

/* Returns NULL if memory ran out. Free it with free(). */
struct decode_cache *decode_cache_new(const struct arch *arch);

/* Gives the same result as &arch.decode. The bytes at @code must not change while the cache lives. */
bool decode_cache_decode(struct decode_cache *cache, const u8 *code, size_t size, u64 address,
			 struct insn *insn);

#endif
