// SPDX-License-Identifier: GPL-2.0-only
/* The names of the kinds and causes of findings, and of the parts of a rule. */
#include "validate/advice.h"

enum finding_kind advice_kind(enum blame_cause cause)
{
	switch (cause) {
	case CAUSE_MISMATCH:
		return FINDING_KERNEL_MISMATCH;
	case CAUSE_NO_RULE:
		return FINDING_NO_RULE;
	case CAUSE_NO_FRAME:
	case CAUSE_FP_CLOBBERED:
		return FINDING_NO_FRAME_POINTER;
	case CAUSE_LIMIT:
		return FINDING_DEPTH_LIMIT;
	default:
		return FINDING_WRONG_RULE;
	}
}

const char *advice_kind_name(enum finding_kind kind)
{
	static const char *const names[] = { "wrong-rule", "kernel-mismatch", "no-rule",
					     "no-frame-pointer", "depth-limit" };

	return names[kind];
}

const char *advice_cause_name(const struct blame *blame)
{
	static const char *const names[] = {
		[CAUSE_CFA] = "cfa",
		[CAUSE_RETURN_RULE] = "return-address",
		[CAUSE_REGISTER] = "saved-register",
		[CAUSE_SCRATCH] = "scratch-register",
		[CAUSE_OVERWRITTEN] = "overwritten",
		[CAUSE_FALSE_ROOT] = "false-root",
		[CAUSE_NOT_EVALUABLE] = "not-evaluable",
		[CAUSE_TABLES_DIFFER] = "tables-differ",
		[CAUSE_FAULT] = "failed-check",
		[CAUSE_MISMATCH] = "mismatch",
		[CAUSE_NO_RULE] = "no-rule",
		[CAUSE_NO_FRAME] = "skips-caller",
		[CAUSE_FP_CLOBBERED] = "goes-astray",
	};

	if (blame->cause != CAUSE_LIMIT)
		return names[blame->cause];
	if (blame->fault == END_SNAPSHOT_LIMIT)
		return "stack-size";
	return blame->fault == END_CHAIN_LIMIT ? "chain-depth" : "frame-count";
}

enum finding_kind advice_kind_of_cause(const char *name)
{
	static const u8 limits[] = { END_SNAPSHOT_LIMIT, END_CHAIN_LIMIT, END_DEPTH_LIMIT };
	struct blame blame = {};

	for (; blame.cause < NR_CAUSES; blame.cause++) {
		for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
			blame.fault = limits[i];
			if (!strcmp(name, advice_cause_name(&blame)))
				return advice_kind(blame.cause);
		}
	}
	return NR_FINDING_KINDS;
}

const char *advice_origin(enum rule_origin origin)
{
	switch (origin) {
	case RULE_EH_FRAME:
		return ".eh_frame";
	case RULE_DEBUG_FRAME:
		return ".debug_frame";
	case RULE_GO_TABLE:
		return ".gopclntab";
	case RULE_JITDUMP:
		return "jitdump";
	case RULE_SFRAME:
		return ".sframe";
	case RULE_EXIDX:
		return ".ARM.exidx";
	case RULE_ORC:
		return "ORC";
	default:
		return "convention";
	}
}

const char *advice_fault(enum step_fault fault)
{
	switch (fault) {
	case FAULT_NONE:
		return "every check passes";
	case FAULT_NO_BYTES:
		return "it needs a word outside the recorded stack";
	case FAULT_NO_REGISTER:
		return "it needs a value that is not known";
	case FAULT_EXPRESSION:
		return "its expression cannot be evaluated";
	case FAULT_SP_NOT_RISING:
		return "the caller's SP is not above this one";
	case FAULT_NOT_CODE:
		return "the return address is not in executable memory";
	case FAULT_NO_CALL:
		return "the return address does not follow a call";
	case FAULT_WRONG_CALL:
		return "the call before the return address cannot lead to this function";
	case FAULT_CONTRADICTED:
		return "the function's instructions give another caller";
	case FAULT_FALSE_ROOT:
		return "it gives no caller, but the function returns to one";
	default:
		return "there is no rule, and the frame pointer is not this function's";
	}
}

void advice_value(struct buffer *out, const struct arch *arch, struct symbolic_value value)
{
	const char *base = "undefined";

	if (value.base < arch->nr_regs)
		base = arch->reg_names[value.base];
	else if (value.base == RULE_BASE_CFA)
		base = "CFA";
	else if (value.base == RULE_BASE_EXPRESSION)
		base = "an expression";
	buffer_printf(out, "%s%s", value.load ? "[" : "", base);
	if (value.offset)
		buffer_printf(out, "%+d", value.offset);
	buffer_printf(out, "%s", value.load ? "]" : "");
}

const char *advice_register(const struct advice_context *context, const struct blame *blame)
{
	return blame->reg < context->arch->nr_regs ? context->arch->reg_names[blame->reg] : "?";
}
