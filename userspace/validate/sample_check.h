/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Auditing the samples of a trace. On its worker a sample's kernel stack is walked again and both
 * halves are searched for blame; then, in time order, the charges go to the findings.
 */
#ifndef VALIDATE_AUDIT_H
#define VALIDATE_AUDIT_H

#include "validate/findings.h"
#include "symbolize/inspector.h"
#include "validate/kernel_walk.h"
#include "validate/fp_divergence.h"

/* For each half a wrong rule, a missing one and a limit; then a mismatch and a frame pointer. */
#define MAX_CHARGES 8

/**
 * struct audit_notes - what a worker found in a sample
 * @divergence: enum fp_divergence
 * @second_walk: the kernel half was walked again
 * @chain_only: it has a kernel half that could not be
 * @framed: one more than the index of a leaf in JIT code that had a frame, or 0
 * @nr_charges: entries in @charges
 * @charges: their frames count from the leaf of the whole stack
 */
struct audit_notes {
	u8 divergence;
	bool second_walk;
	bool chain_only;
	u8 nr_charges;
	u32 framed;
	struct charge charges[MAX_CHARGES];
};

struct audit_worker {
	struct blamer blamer;
	struct kernel_walk second;
	struct audit_notes notes; /* of its last sample */
};

struct audit {
	struct inspector inspector;
	struct findings *findings;
	const char *vmlinux_path; /* or NULL */
	struct kernel_code *kernel;
	struct audit_worker *workers;
	unsigned int nr_workers;

	struct table stacks; /* each distinct one, with its samples by verdict */
	u64 chains_only;
	u64 named_only;
	u32 host_flags;
	bool has_nmi;
};

/* audit_free() may follow even a failure. Both return 0 or -ENOMEM. */
int audit_init(struct audit *audit, struct findings *findings, unsigned int workers,
	       const char *vmlinux);
int audit_finish(struct audit *audit);
void audit_free(struct audit *audit);

/* A stack from its frame at @index on, not counting inlined ones; NULL if it has fewer. */
const struct tracedec_stack *audit_frame(const struct tracedec_stack *stack, size_t index);

#endif
