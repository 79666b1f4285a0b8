// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdarg.h>

#include "base/opts.h"
#include "validate/coverage.h"
#include "validate/finding_list.h"
#include "validate/outcome.h"

#define DEFAULT_MAX_BROKEN 0.5
#define MAX_UNSEEN_SIZE 512

/* A string whose hash is taken by another one has the next free number. */
struct interned_string {
	u64 hash;
	const char *text;
};

struct verdict_counts {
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
					.strings = TABLE(struct interned_string, hash),
					.sites = TABLE(struct finding_site, variant),
					.framed = TABLE(struct framed_function, function),
					.processes = TABLE(struct verdict_counts, pid),
					.modules = TABLE(struct verdict_counts, pid),
					.seen_functions = TABLE(struct seen_function, start),
					.seen_images = TABLE(struct seen_image, image),
					.matched = TABLE_OF_KEYS(const char *) };
	ret = selection_init(&(*findings)->selection, &ours) ? outcome_prepare(*findings, err) :
							       fail_memory(err);
	if (ret)
		tracedec_validation_free(&(*findings)->result);
	return ret;
}

void tracedec_validation_free(struct tracedec_validation *validation)
{
	struct findings *findings;

	if (!validation)
		return;
	findings = container_of(validation, struct findings, result);
	vmlinux_close(findings->vmlinux);
	selection_free(&findings->selection);
	baseline_free(&findings->baseline);
	table_free(&findings->strings);
	table_free(&findings->sites);
	table_free(&findings->framed);
	table_free(&findings->processes);
	table_free(&findings->modules);
	table_free(&findings->seen_functions);
	table_free(&findings->seen_images);
	stripped_functions_free(&findings->stripped);
	table_free(&findings->matched);
	array_free(&findings->list);
	array_free(&findings->unchecked);
	array_free(&findings->stale);
	array_free(&findings->unseen);
	array_free(&findings->health);
	arena_free(&findings->arena);
	free(findings);
}

void *findings_alloc(struct findings *findings, size_t size)
{
	void *memory = arena_alloc(&findings->arena, size + 1);

	findings->failed |= !memory;
	return memory;
}

const char *findings_string(struct findings *findings, const char *text)
{
	for (u64 hash = hash_bytes(text, strlen(text));; hash++) {
		struct interned_string *string = table_add(&findings->strings, &hash);

		if (string && !string->text)
			string->text = arena_strdup(&findings->arena, text);
		if (!string || !string->text) {
			findings->failed = true;
			return "";
		}
		if (!strcmp(string->text, text))
			return string->text;
	}
}

const char *findings_take_text(struct findings *findings, struct buffer *text)
{
	const char *copy =
		findings_string(findings, text->failed || !text->size ? "" : (char *)text->data);

	findings->failed |= text->failed;
	buffer_free(text);
	*text = (struct buffer){};
	return copy;
}

bool findings_wants_module(const struct findings *findings, const struct tracedec_module *module)
{
	return selection_has_module(&findings->selection, module);
}

bool findings_wants(struct findings *findings, const struct tracedec_module *module,
		    const char *function)
{
	const struct selection *selection = &findings->selection;

	if (!selection_has_function(selection, function) ||
	    !selection_has_module(selection, module))
		return false;
	array_for_each(name, &selection->modules)
		if (selection_names_module(*name, module))
			findings->failed |= !table_add(&findings->matched, name);
	array_for_each(name, &selection->functions)
		if (selection_names_function(*name, function))
			findings->failed |= !table_add(&findings->matched, name);
	return true;
}

static void count_in_row(struct findings *findings, struct table *rows,
			 const struct verdict_counts *key, enum tracedec_verdict verdict,
			 s64 stacks)
{
	struct verdict_counts *row = table_add(rows, key);

	if (row)
		row->verdicts[verdict] += stacks;
	findings->failed |= !row;
}

void findings_count_process(struct findings *findings, const char *name, s32 pid,
			    enum tracedec_verdict verdict, s64 stacks)
{
	count_in_row(findings, &findings->processes,
		     &(struct verdict_counts){ .name = name, .pid = pid }, verdict, stacks);
	findings->result.verdicts[verdict] += stacks;
	findings->result.stacks += stacks;
}

void findings_count_module(struct findings *findings, const struct tracedec_module *module,
			   enum tracedec_verdict verdict, s64 stacks)
{
	count_in_row(findings, &findings->modules,
		     &(struct verdict_counts){ .name = module->name, .pid = -1 }, verdict, stacks);
}

void findings_add(struct findings *findings, const struct tracedec_module *module,
		  const char *function, const struct located_blame *located, u64 samples,
		  u64 example)
{
	const struct blame *blame = &located->blame;
	struct finding_site key = { .start = located->image ? located->function_start : 0,
				    .offset = located->offset,
				    .cause = blame->cause };
	size_t known = findings->sites.count;
	struct finding_site *site;

	if (blame->cause == CAUSE_LIMIT)
		key.cause |= blame->fault << 8 | (module->code == TRACEDEC_CODE_KERNEL) << 16;
	else if (!findings_wants(findings, module, function))
		return;
	/* A mapping that the trace lost can cause FAULT_NOT_CODE, so count that fault separately. */
	if (blame->cause == CAUSE_OVERWRITTEN || blame->cause == CAUSE_FAULT)
		key.variant = blame->fault == FAULT_NOT_CODE;
	else if (blame->cause == CAUSE_REGISTER)
		key.variant = blame->reg;
	key.module = findings_string(findings, module->name);
	key.function = findings_string(findings, function);
	site = table_add(&findings->sites, &key);
	if (!site) {
		findings->failed = true;
		return;
	}
	if (findings->sites.count > known) {
		site->code = module->code;
		site->arch = findings->context.arch;
		site->located = *located;
	}
	if (samples && site->samples < TRACEDEC_MAX_EXAMPLES)
		site->examples[site->samples] = example;
	site->samples += samples;
	site->broken += located->breaks_stack ? samples : 0;
}

const char *findings_stripped_name(struct findings *findings, const struct tracedec_module *module,
				   u64 start)
{
	struct buffer name = {};

	buffer_printf(&name, "%s+0x%" PRIx64, module->name, start);
	return findings_take_text(findings, &name);
}

void findings_release_images(struct findings *findings)
{
	for (; findings->nr_released < findings->sites.count; findings->nr_released++)
		finding_site_resolve(findings, table_at(&findings->sites, findings->nr_released));
}

void findings_add_framed_function(struct findings *findings, const struct tracedec_module *module,
				  const char *function)
{
	const struct framed_function key = { findings_string(findings, module->name),
					     findings_string(findings, function) };

	findings->failed |= !table_add(&findings->framed, &key);
}

void findings_add_unseen(struct findings *findings, const char *format, ...)
{
	char text[MAX_UNSEEN_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	findings->failed |= !array_push(&findings->unseen, findings_string(findings, text));
}

void findings_add_health(struct findings *findings, const char *code, const char *message)
{
	struct tracedec_health *health = findings_alloc(findings, sizeof(*health));

	if (!health)
		return;
	*health = (struct tracedec_health){ findings_string(findings, code),
					    findings_string(findings, message) };
	findings->failed |= !array_push(&findings->health, health);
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
	struct tracedec_verdict_row **list = findings_alloc(findings, rows->count * sizeof(void *));
	const struct verdict_counts *row;

	*count = 0;
	table_for_each(row, rows) {
		struct tracedec_verdict_row *copy = findings_alloc(findings, sizeof(*copy));

		if (!list || !copy)
			return NULL;
		*copy = (struct tracedec_verdict_row){ .name = findings_string(findings, row->name),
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

int findings_close(struct findings *findings, struct tracedec_error *err)
{
	struct tracedec_validation *result = &findings->result;
	int ret;

	finding_list_build(findings);
	coverage_close(findings);
	result->processes = list_rows(findings, &findings->processes, &result->nr_processes);
	result->modules = list_rows(findings, &findings->modules, &result->nr_modules);
	result->frame_pointers = &findings->frame_pointers;
	result->unseen = findings->unseen.items;
	result->nr_unseen = findings->unseen.count;
	result->health = findings->health.items;
	result->nr_health = findings->health.count;
	ret = outcome_decide(findings, err);
	return findings->failed || findings->stripped.failed ? fail_memory(err) : ret;
}
