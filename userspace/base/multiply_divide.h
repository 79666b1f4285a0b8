/* SPDX-License-Identifier: GPL-2.0-only */
/* Scaling a number exactly, by way of a product of 128 bits. */
#ifndef BASE_MULTIPLY_DIVIDE_H
#define BASE_MULTIPLY_DIVIDE_H

#include "base/types.h"

/* (@a * @b + *@carry) / @divisor, with the remainder left in *@carry. For 32-bit machines. */
static inline u64 multiply_divide_by_halves(u64 a, u64 b, u64 divisor, u64 *carry)
{
	u64 low = (u32)a * (u64)(u32)b;
	u64 first = (a >> 32) * (u32)b + (low >> 32), second = (u32)a * (b >> 32) + (u32)first;
	u64 high = (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);

	high = (high + __builtin_add_overflow(a * b, *carry, &low)) % divisor;
	for (int bit = 0; bit < 64; bit++) {
		bool overflows = high >> 63;

		high = high << 1 | low >> 63;
		low <<= 1;
		if (overflows || high >= divisor) {
			high -= divisor;
			low |= 1;
		}
	}
	*carry = high;
	return low;
}

/* The same on any machine. */
static inline u64 multiply_divide_carrying(u64 a, u64 b, u64 divisor, u64 *carry)
{
#ifdef __SIZEOF_INT128__
	unsigned __int128 product = (unsigned __int128)a * b + *carry;

	*carry = product % divisor;
	return product / divisor;
#else
	return multiply_divide_by_halves(a, b, divisor, carry);
#endif
}

static inline u64 multiply_divide(u64 a, u64 b, u64 divisor)
{
	return multiply_divide_carrying(a, b, divisor, &(u64){ 0 });
}

#endif
