/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Loops of thousands of steps, without bpf_loop(), which came with Linux 5.17.
 *
 * The verifier follows every turn of a plain loop, but checks a global function only once. So a step
 * is such a function, and so is a block of steps. A step keeps its state in a map.
 */
#ifndef BPF_LOOP_H
#define BPF_LOOP_H

#include "kernel.h"

#define LOOP_BLOCK 64

/* Weak, or the compiler would not pass an argument that is unused, which the verifier demands. */
#define LOOP_STEP __weak __noinline int

/*
 * Defines STEP_loop(kind, count) for "LOOP_STEP STEP(__u32 kind, __u32 index)". It calls
 * that for each index below the count, which the verifier must know, until the result is not zero.
 */
#define DEFINE_LOOP(step)                                                  \
	__noinline int step##_block(__u32 kind, __u32 first, __u32 count)  \
	{                                                                  \
		_Pragma("nounroll") for (__u32 i = 0; i < LOOP_BLOCK; i++) \
		{                                                          \
			if (first + i == count || step(kind, first + i))   \
				return 1;                                  \
		}                                                          \
		return 0;                                                  \
	}                                                                  \
                                                                           \
	static __always_inline void step##_loop(__u32 kind, __u32 count)   \
	{                                                                  \
		__u32 first = 0;                                           \
                                                                           \
		while (first < count && !step##_block(kind, first, count)) \
			first += LOOP_BLOCK;                               \
	}

#endif
