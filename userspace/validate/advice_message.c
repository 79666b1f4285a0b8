// SPDX-License-Identifier: GPL-2.0-only
/* The message of a finding, which says what is wrong. */
#include <inttypes.h>

#include "validate/advice.h"

static void format_misplaced(struct buffer *out, const struct advice_context *context,
			     const struct blame *blame)
{
	const char *name = advice_register(context, blame);

	if (blame->cause == CAUSE_REGISTER && blame->by_rule.base == blame->reg &&
	    !blame->by_rule.load) {
		buffer_printf(out, "takes %s to be unchanged, but the function has changed it",
			      name);
	} else if (blame->by_rule.base == NO_REG) {
		buffer_printf(out, "restores a %s from which a caller cannot be unwound", name);
	} else {
		if (blame->cause == CAUSE_REGISTER)
			buffer_printf(out, "takes the caller's %s from ", name);
		else
			buffer_printf(out, "takes the return address from ");
		advice_value(out, context->arch, blame->by_rule);
		buffer_printf(out, ", which holds something else");
	}
	if (blame->truth.base != NO_REG) {
		buffer_printf(out, "; the right value is in ");
		advice_value(out, context->arch, blame->truth);
	}
}

static void format_not_evaluable(struct buffer *out, const struct advice_context *context,
				 const struct blame *blame)
{
	buffer_printf(out, "cannot be evaluated, so the caller can only be guessed: ");
	if (blame->fault == FAULT_EXPRESSION)
		buffer_printf(out, "it is malformed, or has a DWARF operation that is not allowed");
	else if (blame->reg < context->arch->nr_regs)
		buffer_printf(out, "it needs %s, which a call does not preserve",
			      advice_register(context, blame));
	else
		buffer_printf(out, "it needs a register that no unwinder has");
}

static void format_tables(struct buffer *out, const struct advice_context *context,
			  const struct blame *blame)
{
	buffer_printf(out, "has %s at ",
		      blame->reg == NO_REG ? "the CFA" : advice_register(context, blame));
	advice_value(out, context->arch, blame->by_rule);
	buffer_printf(out, ", but the %s rule has it at ", advice_origin(blame->other_origin));
	advice_value(out, context->arch, blame->truth);
}

static void format_wrong_rule(struct buffer *out, const struct advice_context *context,
			      const struct blame *blame)
{
	if (blame->in_alternative)
		buffer_printf(out, "with a replacement from .altinstructions patched in, ");
	buffer_printf(out, "the %s rule ", advice_origin(blame->origin));
	switch (blame->cause) {
	case CAUSE_CFA:
		buffer_printf(out, "has the CFA at ");
		advice_value(out, context->arch, blame->by_rule);
		if (blame->truth.base == NO_REG) {
			buffer_printf(out, ", but the function has moved SP by a varying amount");
			break;
		}
		buffer_printf(out, ", but it is at ");
		advice_value(out, context->arch, blame->truth);
		if (blame->truth_addend)
			buffer_printf(out, "%+d", blame->truth_addend);
		break;
	case CAUSE_FALSE_ROOT:
		buffer_printf(out, "says that there is no caller, but the function returns to one");
		break;
	case CAUSE_NOT_EVALUABLE:
		format_not_evaluable(out, context, blame);
		break;
	case CAUSE_TABLES_DIFFER:
		format_tables(out, context, blame);
		break;
	case CAUSE_SCRATCH:
		buffer_printf(out, "finds the CFA by %s, which does not point into this frame here",
			      advice_register(context, blame));
		break;
	case CAUSE_OVERWRITTEN:
		buffer_printf(out, "fits the code, but the return address has been overwritten");
		if (!context->is_static)
			buffer_printf(out, " with 0x%" PRIx64, blame->value);
		break;
	case CAUSE_FAULT:
		buffer_printf(out, "has the CFA at ");
		advice_value(out, context->arch, blame->by_rule);
		buffer_printf(out, ", and then %s",
			      blame->fault ?
				      advice_fault(blame->fault) :
				      "the return address is one from a call of another function");
		break;
	default:
		format_misplaced(out, context, blame);
	}
}

static void format_mismatch(struct buffer *out, const struct blame *blame)
{
	if (blame->value)
		buffer_printf(out, "the kernel's unwinder goes on to 0x%" PRIx64, blame->value);
	else
		buffer_printf(out, "the kernel's unwinder stops here");
	if (blame->expected)
		buffer_printf(out, ", but the stack leads to 0x%" PRIx64, blame->expected);
	else
		buffer_printf(out, ", but the stack ends here");
}

static void format_limit(struct buffer *out, const struct advice_context *context,
			 const struct blame *blame)
{
	bool kernel = context->code == TRACEDEC_CODE_KERNEL;
	u32 limit =
		blame->fault == END_SNAPSHOT_LIMIT ? context->stack_limit : context->chain_limit;

	buffer_printf(out, "stacks were cut, most often in this function, by ");
	if (blame->fault == END_DEPTH_LIMIT) {
		buffer_printf(out, "the limit of %d frames in a walk",
			      kernel ? TRACECAP_MAX_KERNEL_CHAIN : MAX_FRAMES);
		return;
	}
	if (blame->fault == END_SNAPSHOT_LIMIT)
		buffer_printf(out, "the size limit of the stack snapshot");
	else
		buffer_printf(out, "the depth limit of the %s chain",
			      kernel ? "kernel's" : "frame-pointer");
	if (limit && !kernel)
		buffer_printf(out, ", %u %s", limit,
			      blame->fault == END_SNAPSHOT_LIMIT ? "bytes" : "frames");
}

void advice_message(struct buffer *out, const struct advice_context *context,
		    const struct blame *blame)
{
	switch (blame->cause) {
	case CAUSE_MISMATCH:
		format_mismatch(out, blame);
		break;
	case CAUSE_NO_RULE:
		buffer_printf(
			out,
			"there is neither an unwind rule nor a frame, so the caller can only be guessed");
		break;
	case CAUSE_NO_FRAME:
		buffer_printf(out,
			      "there is no frame here, so a frame-pointer walk skips the caller");
		break;
	case CAUSE_FP_CLOBBERED:
		buffer_printf(out,
			      "%s holds no frame pointer here, so a frame-pointer walk goes astray",
			      context->arch->reg_names[context->arch->fp]);
		break;
	case CAUSE_LIMIT:
		format_limit(out, context, blame);
		break;
	default:
		format_wrong_rule(out, context, blame);
	}
}
