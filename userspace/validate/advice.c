// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>
#include <inttypes.h>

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

static const char *register_of(const struct advice_context *context, const struct blame *blame)
{
	return blame->reg < context->arch->nr_regs ? context->arch->reg_names[blame->reg] : "?";
}

static void format_misplaced(struct buffer *out, const struct advice_context *context,
			     const struct blame *blame)
{
	const char *name = register_of(context, blame);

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
			      register_of(context, blame));
	else
		buffer_printf(out, "it needs a register that no unwinder has");
}

static void format_tables(struct buffer *out, const struct advice_context *context,
			  const struct blame *blame)
{
	buffer_printf(out, "has %s at ",
		      blame->reg == NO_REG ? "the CFA" : register_of(context, blame));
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
			      register_of(context, blame));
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

static void fix_orc(struct buffer *out, const struct advice_context *context,
		    const struct blame *blame)
{
	buffer_printf(out, "correct or remove the UNWIND_HINT that covers this instruction");
	if (blame->cause == CAUSE_CFA && blame->truth.base == context->arch->sp &&
	    !blame->truth.load)
		buffer_printf(out, ": it needs sp_reg=ORC_REG_SP sp_offset=%d",
			      blame->truth.offset);
	buffer_printf(out, "; if there is none, see objtool's warnings for the file");
}

static void append_sleb128(struct buffer *code, s64 value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		buffer_byte(code, value | 0x80);
	buffer_byte(code, value & 0x7f);
}

/* Assemblers have no directive for an expression, so it is spelled as bytes. */
static void format_escape(struct buffer *out, const struct blame *blame, bool of_cfa)
{
	struct buffer code = {};

	buffer_byte(&code, DW_OP_breg0 + blame->truth.base);
	append_sleb128(&code, blame->truth.offset);
	if (of_cfa)
		buffer_byte(&code, DW_OP_deref);
	if (of_cfa && blame->truth_addend) {
		buffer_byte(&code, DW_OP_consts);
		append_sleb128(&code, blame->truth_addend);
		buffer_byte(&code, DW_OP_plus);
	}
	if (of_cfa)
		buffer_printf(out, "\".cfi_escape 0x%02x", DW_CFA_def_cfa_expression);
	else
		buffer_printf(out, "\".cfi_escape 0x%02x, 0x%02x", DW_CFA_expression, blame->reg);
	buffer_printf(out, ", 0x%02zx", code.size);
	for (size_t i = 0; i < code.size; i++)
		buffer_printf(out, ", 0x%02x", code.data[i]);
	buffer_printf(out, "\"");
	out->failed |= code.failed;
	buffer_free(&code);
}

static void fix_cfa(struct buffer *out, const struct advice_context *context,
		    const struct blame *blame)
{
	const struct arch *arch = context->arch;
	const char *base;

	if (blame->truth.base >= arch->nr_regs) {
		buffer_printf(
			out,
			"copy %s to %s before it is realigned or moved by a varying amount, and state .cfi_def_cfa_register there",
			arch->reg_names[arch->sp], arch->reg_names[arch->fp]);
		return;
	}
	base = arch->reg_names[blame->truth.base];
	if (blame->truth.load) {
		buffer_printf(out, "make ");
		format_escape(out, blame, true);
		buffer_printf(out, " hold here, which loads the CFA from ");
		advice_value(out, arch, blame->truth);
		return;
	}
	buffer_printf(out, "make \".cfi_def_cfa %s, %d\" hold here", base, blame->truth.offset);
	if (blame->by_rule.base == blame->truth.base && !blame->by_rule.load)
		buffer_printf(out,
			      ", as by \".cfi_adjust_cfa_offset %" PRId64
			      "\" after the last move of %s",
			      (s64)blame->truth.offset - blame->by_rule.offset, base);
}

static void fix_register(struct buffer *out, const struct advice_context *context,
			 const struct blame *blame)
{
	const char *name = register_of(context, blame);
	struct symbolic_value truth = blame->truth;

	if (truth.base == RULE_BASE_CFA) {
		buffer_printf(out,
			      "state \".cfi_offset %s, %d\" after the instruction that saves it",
			      name, truth.offset);
	} else if (truth.base >= context->arch->nr_regs) {
		buffer_printf(
			out,
			"say with .cfi_offset or .cfi_register where %s is saved; in inline assembly, list it as clobbered",
			name);
	} else if (truth.load) {
		buffer_printf(out, "state ");
		format_escape(out, blame, false);
		buffer_printf(out, " after the instruction that saves %s, since ", name);
		advice_value(out, context->arch, truth);
		buffer_printf(out, " is at no fixed distance from the CFA");
	} else if (truth.base == blame->reg) {
		buffer_printf(out,
			      "state \".cfi_restore %s\" after the instruction that restores it",
			      name);
	} else {
		buffer_printf(out,
			      "state \".cfi_register %s, %s\" after the instruction that copies it",
			      name, context->arch->reg_names[truth.base]);
	}
}

static void fix_not_evaluable(struct buffer *out, const struct advice_context *context,
			      const struct blame *blame)
{
	if (blame->truth.base < context->arch->nr_regs)
		fix_cfa(out, context, blame);
	else if (blame->truth.base == RULE_BASE_CFA)
		fix_register(out, context, blame);
	else if (blame->fault == FAULT_EXPRESSION)
		buffer_printf(
			out,
			"correct the .cfi_escape; \"readelf --debug-dump=frames\" shows what it says");
	else
		buffer_printf(
			out,
			"across a call, keep the CFA and the return address in the frame or in callee-saved registers");
}

static const char *fix_no_rule(const struct advice_context *context)
{
	switch (context->code) {
	case TRACEDEC_CODE_KERNEL:
		return "give assembly SYM_FUNC_START or an UNWIND_HINT so that objtool can follow it; generated code, such as BPF programs and trampolines, has no ORC rows";
	case TRACEDEC_CODE_NATIVE:
		return "put assembly between .cfi_startproc and .cfi_endproc and describe each move of SP; compile with -fasynchronous-unwind-tables";
	default:
		return "make the runtime keep frame pointers, as -XX:+PreserveFramePointer does for Java, or write unwind tables to its jitdump";
	}
}

static const char *fix_limit(const struct advice_context *context, const struct blame *blame)
{
	if (context->code == TRACEDEC_CODE_KERNEL)
		return "raise kernel.perf_event_max_stack, or record with --backend kmod";
	if (blame->fault == END_SNAPSHOT_LIMIT)
		return "record with a larger --stack-size";
	if (blame->fault == END_CHAIN_LIMIT)
		return "record with \"tracedec record --call-graph dwarf\", which does not depend on the chain";
	return "look for runaway recursion";
}

void advice_fix(struct buffer *out, const struct advice_context *context, const struct blame *blame)
{
	enum finding_kind kind = advice_kind(blame->cause);
	const char *fix = NULL;

	if (kind == FINDING_KERNEL_MISMATCH)
		fix = "compare the two walks with --explain; look at the kernel's unwinder, and at how the entry code on this stack switches stacks";
	else if (kind == FINDING_NO_RULE)
		fix = fix_no_rule(context);
	else if (kind == FINDING_NO_FRAME_POINTER)
		fix = "compile with -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer; in assembly, set up a frame and leave the frame pointer alone";
	else if (kind == FINDING_DEPTH_LIMIT)
		fix = fix_limit(context, blame);
	else if (blame->cause == CAUSE_OVERWRITTEN)
		fix = "look for a stray store here or in a callee, with -fsanitize=address or -fstack-protector-all; if it is meant, say with .cfi_register or .cfi_offset where the address is kept";
	else if (blame->cause == CAUSE_TABLES_DIFFER)
		fix = "correct the table that does not fit the code, or the tool that made one from the other";
	else if (blame->origin == RULE_ORC)
		fix_orc(out, context, blame);
	else if (blame->cause == CAUSE_CFA)
		fix_cfa(out, context, blame);
	else if (blame->cause == CAUSE_FALSE_ROOT)
		fix = "remove the .cfi_undefined of the return address; it belongs only where a thread or a fiber starts";
	else if (blame->cause == CAUSE_NOT_EVALUABLE)
		fix_not_evaluable(out, context, blame);
	else if (blame->cause == CAUSE_SCRATCH)
		buffer_printf(
			out,
			"use another scratch register than %s, or find the CFA by SP with .cfi_def_cfa while it is not set",
			register_of(context, blame));
	else if (blame->cause == CAUSE_FAULT)
		fix = "check the .cfi directives against each move of SP, and mark a function without a caller with .cfi_undefined; \"tracedec validate --step\" gives the right rule";
	else
		fix_register(out, context, blame);
	if (fix)
		buffer_printf(out, "%s", fix);
}
