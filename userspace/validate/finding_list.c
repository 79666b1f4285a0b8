// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "validate/finding_list.h"

#define MAX_PROLOGUE_SIZE 32
#define MAX_FINGERPRINT_INSNS 256

static enum finding_kind kind_of(const struct finding_site *site)
{
	return advice_kind(site->located.blame.cause);
}

/* FNV-1a, since this hash is written to files and so must never change. */
static u32 fingerprint_add(u32 hash, u8 byte)
{
	return (hash ^ byte) * 0x01000193;
}

/*
 * The address of a stripped function changes with each build, and so do the displacements in its
 * code. The lengths of its instructions and the bytes that start them do not.
 */
static const char *fingerprint(struct findings *findings, const struct finding_site *site)
{
	const struct located_blame *located = &site->located;
	struct code_view code = { .arch = site->arch };
	u64 address = located->function_start;
	struct buffer text = {};
	u32 hash = 0x811c9dc5;
	struct insn insn = {};

	code.text = image_text(located->image, address, &code.start, &code.size);
	for (int i = 0; i < MAX_FINGERPRINT_INSNS && insn.kind != INSN_RETURN && !insn.traps &&
			code_view_decode(&code, address, &insn);
	     i++, address += insn.size) {
		hash = fingerprint_add(hash, insn.size);
		if (!insn.target)
			hash = fingerprint_add(hash, code.text[address - code.start] & 0x1f);
		if (insn.kind == INSN_JUMP && insn.target < located->function_start)
			break;
	}
	buffer_printf(&text, "[code %08" PRIx32 "]", hash);
	return findings_take_text(findings, &text);
}

void finding_site_resolve(struct findings *findings, struct finding_site *site)
{
	const struct located_blame *located = &site->located;
	struct source_line line;
	int found = 0;

	if (site->is_resolved)
		return;
	site->is_resolved = true;
	if (located->image)
		found = image_lines(located->image, located->address, &line, 1);
	else if (located->module_file)
		found = image_lines(located->module_file, located->module_address, &line, 1);
	else if (findings->vmlinux && !strcmp(site->module, "[kernel]"))
		found = vmlinux_lines(findings->vmlinux, site->function, located->function_start,
				      located->address, &line, 1);
	findings->failed |= found < 0;
	if (found > 0 && line.file) {
		site->file = findings_string(findings, line.file);
		site->line = line.line;
	}
	if (located->image && strstr(site->function, "+0x"))
		site->fingerprint = fingerprint(findings, site);
}

static int order_functions(const struct finding_site *a, const struct finding_site *b)
{
	return strcmp(a->module, b->module)		?:
		       strcmp(a->function, b->function) ?:
							  compare(a->start, b->start);
}

/* Sites of one finding compare equal: those of a cause in one function, or all that a limit cut. */
static int order_groups(const struct finding_site *a, const struct finding_site *b)
{
	int order = compare(kind_of(a), kind_of(b));

	if (!order && kind_of(a) != FINDING_DEPTH_LIMIT)
		order = order_functions(a, b);
	return order ?: compare(a->cause, b->cause);
}

static int order_sites(const void *first, const void *second)
{
	const struct finding_site *a = first, *b = second;
	int order = order_groups(a, b);

	/* A rule has to be fixed at the first instruction where it is wrong. */
	if (!order && kind_of(a) != FINDING_WRONG_RULE)
		order = compare(b->samples, a->samples);
	order = order ?: order_functions(a, b);
	return order ?: compare(a->offset, b->offset) ?: compare(a->variant, b->variant);
}

/* A failed check without a known cause belongs to the wrong rule that its function does have. */
static bool joins_group(const struct finding_site *first, const struct finding_site *site)
{
	return !order_groups(first, site) ||
	       (site->cause == CAUSE_FAULT && kind_of(first) == FINDING_WRONG_RULE &&
		!order_functions(first, site));
}

static void add_advice(struct findings *findings, const struct finding_site *site,
		       struct buffer *message, struct buffer *fix)
{
	struct advice_context context = findings->context;

	context.arch = site->arch;
	context.code = site->code;
	buffer_printf(message, "%s", message->size ? "; " : "");
	advice_message(message, &context, &site->located.blame);
	if (fix->size && site->located.blame.origin == RULE_ORC)
		return;
	buffer_printf(fix, "%s", fix->size ? "; " : "");
	advice_fix(fix, &context, &site->located.blame);
}

/* The message and the fix come from the first site, or from the first of each wrong register. */
static void advise(struct findings *findings, const struct finding_site *sites, size_t count,
		   struct tracedec_finding *finding)
{
	const char **names = sites->cause == CAUSE_REGISTER ?
				     findings_alloc(findings, MAX_REGS * sizeof(*names)) :
				     NULL;
	struct buffer message = {}, fix = {};
	u64 named = 0;

	for (const struct finding_site *site = sites; names && site < sites + count; site++) {
		u8 reg = site->located.blame.reg;

		if (site->cause != CAUSE_REGISTER || reg >= site->arch->nr_regs || named & BIT(reg))
			continue;
		named |= BIT(reg);
		names[finding->nr_registers++] = site->arch->reg_names[reg];
		add_advice(findings, site, &message, &fix);
	}
	if (!named)
		add_advice(findings, sites, &message, &fix);
	finding->registers = names;
	finding->message = findings_take_text(findings, &message);
	finding->fix = findings_take_text(findings, &fix);
}

static void add_finding(struct findings *findings, struct finding_site *sites, size_t count)
{
	struct finding *finding = findings_alloc(findings, sizeof(*finding));
	struct tracedec_finding *result;

	if (!finding)
		return;
	finding_site_resolve(findings, sites);
	*finding = (struct finding){ .kind = kind_of(sites), .fingerprint = sites->fingerprint };
	result = &finding->public;
	*result = (struct tracedec_finding){ .kind = advice_kind_name(finding->kind),
					     .cause = advice_cause_name(&sites->located.blame),
					     .module = sites->module,
					     .function = sites->function,
					     .file = sites->file,
					     .line = sites->line,
					     .offset = sites->offset };
	advise(findings, sites, count, result);
	for (const struct finding_site *site = sites; site < sites + count; site++) {
		result->places += site == sites || site->offset != site[-1].offset ||
				  site->function != site[-1].function;
		result->samples += site->samples;
		finding->broken += site->broken;
		for (size_t i = 0; i < TRACEDEC_MAX_EXAMPLES && site->examples[i] &&
				   result->nr_examples < TRACEDEC_MAX_EXAMPLES;
		     i++)
			result->examples[result->nr_examples++] = site->examples[i];
	}
	findings->failed |= !array_push(&findings->list, finding);
}

/* Does the rest of the trace explain this blame, so that it is no finding? */
static bool is_explained(struct findings *findings, const struct finding_site *site)
{
	struct tracedec_frame_pointers *walks = &findings->frame_pointers;
	const struct blame *blame = &site->located.blame;
	enum finding_kind kind = kind_of(site);

	if (kind == FINDING_WRONG_RULE)
		return findings->mappings_lost && blame->fault == FAULT_NOT_CODE;
	if ((kind != FINDING_NO_RULE && kind != FINDING_NO_FRAME_POINTER) ||
	    !table_find(&findings->framed,
			&(struct framed_function){ site->module, site->function }))
		return false;
	if (kind == FINDING_NO_FRAME_POINTER) {
		u64 *from = blame->cause == CAUSE_NO_FRAME ? &walks->skip : &walks->astray;
		u64 *to = site->offset < MAX_PROLOGUE_SIZE ? &walks->prologue : &walks->epilogue;

		*from -= site->samples;
		*to += site->samples;
	}
	return true;
}

void finding_list_build(struct findings *findings)
{
	ARRAY(struct finding_site) sites = {};
	const struct finding_site *site;

	table_for_each(site, &findings->sites)
		if (!is_explained(findings, site))
			findings->failed |= !array_push(&sites, *site);
	array_sort(&sites, order_sites);
	for (size_t start = 0, end = 0; start < sites.count; start = end) {
		while (end < sites.count && joins_group(&sites.items[start], &sites.items[end]))
			end++;
		add_finding(findings, &sites.items[start], end - start);
	}
	array_free(&sites);
}
