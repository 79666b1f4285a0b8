/* SPDX-License-Identifier: GPL-2.0-only */
/* Formatting the messages of findings, and the fixes that they suggest. */
#ifndef VALIDATE_ADVICE_H
#define VALIDATE_ADVICE_H

#include "base/buffer.h"
#include "validate/blame.h"

enum finding_kind {
	FINDING_WRONG_RULE,
	FINDING_KERNEL_MISMATCH,
	FINDING_NO_RULE,
	FINDING_NO_FRAME_POINTER,
	FINDING_DEPTH_LIMIT,
	NR_FINDING_KINDS
};

/* What the text depends on besides the blame. A limit is 0 if the trace does not give it. */
struct advice_context {
	const struct arch *arch;
	enum tracedec_code code;
	u32 stack_limit;
	u32 chain_limit;
	bool is_static; /* nothing ran, so a blame has no values */
};

enum finding_kind advice_kind(enum blame_cause cause);
const char *advice_kind_name(enum finding_kind kind);
const char *advice_cause_name(const struct blame *blame);

/* The kind that has a cause of this name, or NR_FINDING_KINDS. */
enum finding_kind advice_kind_of_cause(const char *name);

const char *advice_origin(enum rule_origin origin);

/* A clause: "the return address does not follow a call". */
const char *advice_fault(enum step_fault fault);

/* "%rsp+16", "[CFA-8]". */
void advice_value(struct buffer *out, const struct arch *arch, struct symbolic_value value);

/* The name of the register that @blame is about, or "?". */
const char *advice_register(const struct advice_context *context, const struct blame *blame);

void advice_message(struct buffer *out, const struct advice_context *context,
		    const struct blame *blame);
void advice_fix(struct buffer *out, const struct advice_context *context,
		const struct blame *blame);

#endif
