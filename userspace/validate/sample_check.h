/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Checking the samples of a trace. A worker unwinds a sample's kernel stack a second time, and looks
 * for frames to blame in the kernel and user stacks. The serial stage adds those to the findings.
 */
#ifndef VALIDATE_SAMPLE_CHECK_H
#define VALIDATE_SAMPLE_CHECK_H

#include "validate/findings.h"
#include "symbolize/inspector.h"
#include "validate/kernel_walk.h"
#include "validate/fp_divergence.h"

/* A wrong rule, a missing rule and a limit in each stack, a mismatch, and a frame pointer. */
#define MAX_SAMPLE_BLAMES (2 * MAX_WRONG_REGS + 6)

/**
 * struct sample_result - what a worker found in a sample
 * @divergence: enum fp_divergence
 * @has_second_walk: the kernel stack was unwound a second time
 * @chain_only: the sample has a kernel call chain, but no second walk was possible
 * @nr_blames: entries in @blames
 * @kernel_verdict: enum tracedec_verdict of the kernel half; unchecked if @chain_only
 * @user_verdict: and of the user half
 * @framed: one more than the index of a leaf in JIT code that had a frame, or 0
 * @nr_seen: with --coverage, the struct sampled_function that follow the blames
 * @blames: their frame indexes count from the leaf of the whole stack
 */
struct sample_result {
	u8 divergence;
	bool has_second_walk;
	bool chain_only;
	u8 nr_blames;
	u8 kernel_verdict;
	u8 user_verdict;
	u32 framed;
	u32 nr_seen;
	struct located_blame blames[MAX_SAMPLE_BLAMES];
};

struct sample_check_worker {
	struct blame_cache blame_cache;
	struct kernel_walk second_walk;
	struct sample_result result; /* of its last sample */
};

struct sample_check {
	struct inspector inspector;
	struct findings *findings;
	const char *vmlinux_path; /* or NULL */
	struct module_files *module_files;
	struct kernel_code *kernel;
	struct sample_check_worker *workers;
	unsigned int nr_workers;

	struct table stacks; /* each distinct stack, with its samples by verdict */
	u64 chains_only;
	u64 named_only;
	u32 host_flags;
	bool has_nmi;
};

/* sample_check_free() may be called even after a failure. These return 0 or -ENOMEM. */
int sample_check_init(struct sample_check *check, struct findings *findings,
		      struct tracedec_session *session);
int sample_check_finish(struct sample_check *check);
void sample_check_free(struct sample_check *check);

/* Skips @index frames, not counting inlined, managed and missing ones. Returns NULL if the stack has too few. */
const struct tracedec_stack *stack_skip_frames(const struct tracedec_stack *stack, size_t index);

#endif
