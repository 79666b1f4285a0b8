/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's short type names and the few macros that go with its style. */
#ifndef BASE_TYPES_H
#define BASE_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* The most that is read into one buffer: 4 GiB, or 1 GiB on a 32-bit machine. */
#define MAX_BUFFER_SIZE ((sizeof(size_t) > sizeof(u32) ? 4096 : 1024) * MIB)

#define MAX_CPUS 8192 /* the largest CONFIG_NR_CPUS */

#define BIT(n) (UINT64_C(1) << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))
#define container_of(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define __printf(string, first) __attribute__((format(printf, string, first)))

#define min(a, b)                              \
	({                                     \
		__auto_type min_a = (a);       \
		__auto_type min_b = (b);       \
		min_a < min_b ? min_a : min_b; \
	})

#define max(a, b)                              \
	({                                     \
		__auto_type max_a = (a);       \
		__auto_type max_b = (b);       \
		max_a > max_b ? max_a : max_b; \
	})

/* Saturating addition. */
static inline u64 add_capped(u64 a, u64 b)
{
	return a + min(b, UINT64_MAX - a);
}

/* -1, 0 or 1, for qsort(). */
#define compare(a, b) (((a) > (b)) - ((a) < (b)))

#endif
