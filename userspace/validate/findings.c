// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

#include "base/opts.h"
#include "validate/findings.h"

#define DEFAULT_MAX_BROKEN 0.5
#define MAX_UNSEEN_SIZE 512
#define MAX_PROLOGUE_SIZE 32

struct finding_site {
	const struct tracedec_module *module;
	const char *function;
	u64 offset;
	u64 cause; /* with the limit, for CAUSE_LIMIT */
	struct located_blame located; /* the first */
	u64 samples;
	u64 examples[TRACEDEC_MAX_EXAMPLES];
};

struct framed_function {
	const struct tracedec_module *module;
	const char *function;
};

struct row {
	const char *name;
	s64 pid;
	u64 verdicts[TRACEDEC_NR_VERDICTS];
};

int findings_new(const struct tracedec_validate_opts *opts, struct findings **findings,
		 struct tracedec_error *err)
{
	struct tracedec_validate_opts ours;
	int ret = opts_copy(&ours, opts, err);

	if (ret)
		return ret;
	if (!ours.max_broken && !(ours.flags & TRACEDEC_VALIDATE_MAX_BROKEN))
		ours.max_broken = DEFAULT_MAX_BROKEN;
	if (!ours.min_samples && !(ours.flags & TRACEDEC_VALIDATE_MIN_SAMPLES))
		ours.min_samples = 1;
	*findings = malloc(sizeof(**findings));
	if (!*findings)
		return fail_memory(err);
	**findings = (struct findings){ .opts = ours,
					.sites = TABLE(struct finding_site, cause),
					.framed = TABLE(struct framed_function, function),
					.processes = TABLE(struct row, pid),
					.modules = TABLE(struct row, pid) };
	return 0;
}

void tracedec_validation_free(struct tracedec_validation *validation)
{
	struct findings *findings;

	if (!validation)
		return;
	findings = container_of(validation, struct findings, result);
	vmlinux_close(findings->vmlinux);
	table_free(&findings->sites);
	table_free(&findings->framed);
	table_free(&findings->processes);
	table_free(&findings->modules);
	array_free(&findings->unseen);
	array_free(&findings->health);
	arena_free(&findings->arena);
	free(findings);
}

/* What follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

bool findings_wants_module(const struct findings *findings, const struct tracedec_module *module)
{
	const char *wanted = findings->opts.module, *rest;

	if (!wanted || !strcmp(module->path, wanted))
		return true;
	if (module->name[0] == '[' && (rest = after(module->name + 1, wanted)))
		return rest[0] == ']';
	rest = after(module->name, wanted);
	return rest && (!rest[0] || rest[0] == '.' || (rest[0] == '-' && isdigit((u8)rest[1])));
}

bool findings_wants(const struct findings *findings, const struct tracedec_module *module,
		    const char *function)
{
	const char *rest = findings->opts.function ? after(function, findings->opts.function) : "";

	return rest && strchr("(.@", rest[0]) && findings_wants_module(findings, module);
}

static void count(struct findings *findings, struct table *rows, const struct row *key,
		  enum tracedec_verdict verdict, s64 stacks)
{
	struct row *row = table_add(rows, key);

	if (row)
		row->verdicts[verdict] += stacks;
	findings->failed |= !row;
}

void findings_count_process(struct findings *findings, const char *name, s32 pid,
			    enum tracedec_verdict verdict, s64 stacks)
{
	count(findings, &findings->processes, &(struct row){ .name = name, .pid = pid }, verdict,
	      stacks);
	findings->result.verdicts[verdict] += stacks;
	findings->result.stacks += stacks;
}

void findings_count_module(struct findings *findings, const struct tracedec_module *module,
			   enum tracedec_verdict verdict, s64 stacks)
{
	count(findings, &findings->modules, &(struct row){ .name = module->name, .pid = -1 },
	      verdict, stacks);
}

void findings_add(struct findings *findings, const struct tracedec_module *module,
		  const char *function, const struct located_blame *located, u64 samples,
		  u64 example)
{
	const struct blame *blame = &located->blame;
	struct finding_site key = { .module = module,
				    .function = function,
				    .offset = located->offset,
				    .cause = blame->cause };
	struct finding_site *site;

	if (blame->cause == CAUSE_LIMIT)
		key.cause |= blame->fault << 8 | (module->code == TRACEDEC_CODE_KERNEL) << 16;
	else if (!findings_wants(findings, module, function))
		return;
	/* A mapping that the trace lost can cause FAULT_NOT_CODE, so count that fault separately. */
	if (blame->cause == CAUSE_OVERWRITTEN || blame->cause == CAUSE_FAULT)
		key.cause |= (blame->fault == FAULT_NOT_CODE) << 8;
	site = table_add(&findings->sites, &key);
	if (!site) {
		findings->failed = true;
		return;
	}
	if (!site->samples)
		site->located = *located;
	if (site->samples < TRACEDEC_MAX_EXAMPLES)
		site->examples[site->samples] = example;
	site->samples += samples;
}

void findings_add_framed_function(struct findings *findings, const struct tracedec_module *module,
				  const char *function)
{
	findings->failed |=
		!table_add(&findings->framed, &(struct framed_function){ module, function });
}

static void *allocate(struct findings *findings, size_t size)
{
	void *memory = arena_alloc(&findings->arena, size + 1);

	findings->failed |= !memory;
	return memory;
}

static const char *keep(struct findings *findings, const char *text)
{
	const char *copy = arena_strdup(&findings->arena, text);

	findings->failed |= !copy;
	return copy ?: "";
}

static const char *keep_buffer(struct findings *findings, struct buffer *text)
{
	const char *copy = keep(findings, text->failed || !text->size ? "" : (char *)text->data);

	findings->failed |= text->failed;
	buffer_free(text);
	*text = (struct buffer){};
	return copy;
}

void findings_add_unseen(struct findings *findings, const char *format, ...)
{
	char text[MAX_UNSEEN_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	findings->failed |= !array_push(&findings->unseen, keep(findings, text));
}

void findings_add_health(struct findings *findings, const char *code, const char *message)
{
	struct tracedec_health *health = allocate(findings, sizeof(*health));

	if (!health)
		return;
	*health = (struct tracedec_health){ keep(findings, code), keep(findings, message) };
	findings->failed |= !array_push(&findings->health, health);
}

static enum finding_kind kind_of(const struct finding_site *site)
{
	return advice_kind(site->located.blame.cause);
}

static int order_functions(const struct finding_site *a, const struct finding_site *b)
{
	return strcmp(a->module->name, b->module->name) ?: strcmp(a->function, b->function);
}

/* Sites of one finding compare equal: those in one function, or all that one limit cut. */
static int order_groups(const struct finding_site *a, const struct finding_site *b)
{
	if (kind_of(a) != kind_of(b))
		return compare(kind_of(a), kind_of(b));
	return kind_of(a) == FINDING_DEPTH_LIMIT ? compare(a->cause, b->cause) :
						   order_functions(a, b);
}

static int order_sites(const void *first, const void *second)
{
	const struct finding_site *a = first, *b = second;
	int order = order_groups(a, b);

	/* A rule has to be fixed at the first instruction where it is wrong. */
	if (!order && kind_of(a) != FINDING_WRONG_RULE)
		order = compare(b->samples, a->samples);

	order = order ?: order_functions(a, b);
	order = order ?: compare(a->offset, b->offset);
	order = order ?: compare(a->cause, b->cause);
	return order ?: compare(a->examples[0], b->examples[0]);
}

static int order_findings(const void *first, const void *second)
{
	const struct tracedec_finding *a = *(void *const *)first, *b = *(void *const *)second;
	int order = compare(b->is_fault, a->is_fault) ?: compare(b->samples, a->samples);

	order = order ?: strcmp(a->module, b->module);
	order = order ?: strcmp(a->function, b->function);
	return order ?: strcmp(a->cause, b->cause);
}

static void find_line(struct findings *findings, const struct finding_site *site,
		      struct tracedec_finding *finding)
{
	const struct located_blame *located = &site->located;
	struct source_line line;
	int found = 0;

	if (located->image)
		found = image_lines(located->image, located->address, &line, 1);
	else if (findings->vmlinux && !strcmp(site->module->name, "[kernel]"))
		found = vmlinux_lines(findings->vmlinux, site->function, located->function_start,
				      located->address, &line, 1);
	findings->failed |= found < 0;
	if (found > 0 && line.file) {
		finding->file = keep(findings, line.file);
		finding->line = line.line;
	}
}

/* The first site gives the finding its offset, message and fix. */
static void describe(struct findings *findings, const struct finding_site *sites, size_t count,
		     struct tracedec_finding *finding)
{
	const struct blame *blame = &sites->located.blame;
	struct advice_context context = findings->context;
	struct buffer text = {};

	*finding = (struct tracedec_finding){
		.kind = advice_kind_name(kind_of(sites)),
		.cause = advice_cause_name(blame),
		.module = keep(findings, sites->module->name),
		.function = keep(findings, sites->function),
		.offset = sites->offset,
		.places = count,
		.is_fault = kind_of(sites) <= FINDING_KERNEL_MISMATCH,
	};
	context.code = sites->module->code;
	advice_message(&text, &context, blame);
	finding->message = keep_buffer(findings, &text);
	advice_fix(&text, &context, blame);
	finding->fix = keep_buffer(findings, &text);
	find_line(findings, sites, finding);
	for (const struct finding_site *site = sites; site < sites + count; site++) {
		finding->samples += site->samples;
		for (size_t i = 0; i < TRACEDEC_MAX_EXAMPLES && site->examples[i] &&
				   finding->nr_examples < TRACEDEC_MAX_EXAMPLES;
		     i++)
			finding->examples[finding->nr_examples++] = site->examples[i];
	}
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

static void list_findings(struct findings *findings)
{
	struct finding_site *sites = allocate(findings, findings->sites.count * sizeof(*sites)),
			    *site;
	struct tracedec_finding **list = allocate(findings, findings->sites.count * sizeof(void *));
	size_t nr_sites = 0, count = 0;

	if (!sites || !list)
		return;
	table_for_each(site, &findings->sites)
		if (!is_explained(findings, site))
			sites[nr_sites++] = *site;
	qsort(sites, nr_sites, sizeof(*sites), order_sites);
	for (size_t start = 0, end = 0; start < nr_sites; start = end) {
		while (end < nr_sites && !order_groups(&sites[start], &sites[end]))
			end++;
		list[count] = allocate(findings, sizeof(**list));
		if (!list[count])
			return;
		describe(findings, &sites[start], end - start, list[count++]);
	}
	qsort(list, count, sizeof(void *), order_findings);
	findings->result.findings = (const struct tracedec_finding *const *)list;
	findings->result.nr_findings = count;
}

static int order_rows(const void *first, const void *second)
{
	const struct tracedec_verdict_row *a = *(void *const *)first, *b = *(void *const *)second;
	int order = compare(b->stacks, a->stacks) ?: strcmp(a->name, b->name);

	return order ?: compare(a->pid, b->pid);
}

static const struct tracedec_verdict_row *const *list_rows(struct findings *findings,
							   const struct table *rows, size_t *count)
{
	struct tracedec_verdict_row **list = allocate(findings, rows->count * sizeof(void *));
	const struct row *row;

	*count = 0;
	table_for_each(row, rows) {
		struct tracedec_verdict_row *copy = allocate(findings, sizeof(*copy));

		if (!list || !copy)
			return NULL;
		*copy = (struct tracedec_verdict_row){ .name = keep(findings, row->name),
						       .pid = row->pid };
		for (int verdict = 0; verdict < TRACEDEC_NR_VERDICTS; verdict++) {
			copy->verdicts[verdict] = row->verdicts[verdict];
			copy->stacks += row->verdicts[verdict];
		}
		list[(*count)++] = copy;
	}
	if (*count)
		qsort(list, *count, sizeof(void *), order_rows);
	return (const struct tracedec_verdict_row *const *)list;
}

/* A fault fails the validation, however few stacks were checked. */
static void decide(struct findings *findings)
{
	const struct tracedec_validate_opts *opts = &findings->opts;
	struct tracedec_validation *result = &findings->result;
	u64 checked = result->stacks - result->verdicts[TRACEDEC_UNCHECKED];
	u64 broken = result->verdicts[TRACEDEC_BROKEN], faults = 0;
	const char *unit = result->stepped ? "steps" : "stacks";
	struct buffer text = {};

	while (faults < result->nr_findings && result->findings[faults]->is_fault)
		faults++;
	result->outcome = TRACEDEC_FAILED;
	if (faults) {
		buffer_printf(&text, "%" PRIu64 " %s unwound wrongly", faults,
			      faults == 1 ? "function is" : "functions are");
	} else if (checked < opts->min_samples) {
		result->outcome = TRACEDEC_INCONCLUSIVE;
		buffer_printf(&text, "%" PRIu64 " of %" PRIu64 " %s", checked, result->stacks,
			      unit);
		if (opts->function)
			buffer_printf(&text, " in the function %s", opts->function);
		if (opts->module)
			buffer_printf(&text, " in the module %s", opts->module);
		buffer_printf(&text, " could be checked, and it takes %" PRIu64 " (--min-samples)",
			      opts->min_samples);
	} else if (100.0 * broken > opts->max_broken * result->stacks) {
		buffer_printf(&text,
			      "%" PRIu64 " of %" PRIu64
			      " %s are broken, more than %g%% (--max-broken)",
			      broken, result->stacks, unit, opts->max_broken);
	} else {
		result->outcome = TRACEDEC_PASSED;
		buffer_printf(&text, "no wrong rule in the %" PRIu64 " %s checked", checked, unit);
	}
	result->reason = keep_buffer(findings, &text);
}

int findings_close(struct findings *findings, struct tracedec_error *err)
{
	struct tracedec_validation *result = &findings->result;

	list_findings(findings);
	result->processes = list_rows(findings, &findings->processes, &result->nr_processes);
	result->modules = list_rows(findings, &findings->modules, &result->nr_modules);
	result->frame_pointers = &findings->frame_pointers;
	result->unseen = findings->unseen.items;
	result->nr_unseen = findings->unseen.count;
	result->health = findings->health.items;
	result->nr_health = findings->health.count;
	decide(findings);
	return findings->failed ? fail_memory(err) : 0;
}
