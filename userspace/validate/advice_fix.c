// SPDX-License-Identifier: GPL-2.0-only
/* The fix that a finding suggests: a CFI directive, an unwind hint or an option. */
#include <dwarf.h>
#include <inttypes.h>

#include "validate/advice.h"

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
	const char *name = advice_register(context, blame);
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
			advice_register(context, blame));
	else if (blame->cause == CAUSE_FAULT)
		fix = "check the .cfi directives against each move of SP, and mark a function without a caller with .cfi_undefined; \"tracedec validate --step\" gives the right rule";
	else
		fix_register(out, context, blame);
	if (fix)
		buffer_printf(out, "%s", fix);
}
