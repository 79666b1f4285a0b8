/* SPDX-License-Identifier: GPL-2.0-only */
/* Hashes for tables in memory. They may change between versions, so only a cache may store one. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/types.h"

u64 hash_bytes(const void *data, size_t size);

/* Mixes two words, such as two pointers, by folding their wide product. */
static inline u64 hash_pair(u64 a, u64 b)
{
#ifdef __SIZEOF_INT128__
	unsigned __int128 product =
		(unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd1b54a32d192ed03);

	return (u64)product ^ (u64)(product >> 64);
#else
	u64 sum = a * 0x9e3779b97f4a7c15 + b;

	sum = (sum ^ sum >> 32) * 0xd1b54a32d192ed03;
	return sum ^ sum >> 32;
#endif
}

#endif
