/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Vector instructions that only some CPUs of the host's kind have. A loop that gains by them is
 * compiled twice, once in a function that is marked WIDE_VECTORS.
 */
#ifndef ARCH_WIDE_VECTORS_H
#define ARCH_WIDE_VECTORS_H

#include "base/types.h"

/* The first x86-64 CPUs cannot compare vectors of 64-bit words. Every arm64 one can. */
#ifdef __x86_64__
#define WIDE_VECTORS __attribute__((target("avx2,bmi,bmi2")))

static inline bool host_has_wide_vectors(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
	       __builtin_cpu_supports("bmi2");
}
#else
#define WIDE_VECTORS

static inline bool host_has_wide_vectors(void)
{
	return false;
}
#endif

#endif
