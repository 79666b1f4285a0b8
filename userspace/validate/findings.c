// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>

#include "base/opts.h"
#include "validate/findings.h"

#define DEFAULT_MAX_BROKEN 0.5
#define MAX_NOTE_SIZE 512
#define MAX_PROLOGUE_SIZE 32

struct place {
	const struct tracedec_module *module;
	const char *function;
	u64 offset;
	u64 cause; /* with the limit, for CAUSE_LIMIT */
	struct charge charge; /* the first */
	u64 samples;
	u64 examples[TRACEDEC_MAX_EXAMPLES];
};

struct framed {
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
					.places = TABLE(struct place, cause),
					.framed = TABLE(struct framed, function),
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
	table_free(&findings->places);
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

void findings_charge(struct findings *findings, const struct tracedec_module *module,
		     const char *function, const struct charge *charge, u64 samples, u64 example)
{
	const struct blame *blame = &charge->blame;
	struct place key = { .module = module,
			     .function = function,
			     .offset = charge->offset,
			     .cause = blame->cause };
	struct place *place;

	if (blame->cause == CAUSE_LIMIT)
		key.cause |= blame->fault << 8 | (module->code == TRACEDEC_CODE_KERNEL) << 16;
	else if (!findings_wants(findings, module, function))
		return;
	/* Only this cause can come of a mapping that the trace lost, so keep the two apart. */
	if (blame->cause == CAUSE_OVERWRITTEN || blame->cause == CAUSE_FAULT)
		key.cause |= (blame->fault == FAULT_NOT_CODE) << 8;
	place = table_add(&findings->places, &key);
	if (!place) {
		findings->failed = true;
		return;
	}
	if (!place->samples)
		place->charge = *charge;
	if (place->samples < TRACEDEC_MAX_EXAMPLES)
		place->examples[place->samples] = example;
	place->samples += samples;
}

void findings_note_frame(struct findings *findings, const struct tracedec_module *module,
			 const char *function)
{
	findings->failed |= !table_add(&findings->framed, &(struct framed){ module, function });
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

static const char *keep_buffer(struct findings *findings, struct buffer *words)
{
	const char *copy = keep(findings, words->failed || !words->size ? "" : (char *)words->data);

	findings->failed |= words->failed;
	buffer_free(words);
	*words = (struct buffer){};
	return copy;
}

void findings_note_unseen(struct findings *findings, const char *format, ...)
{
	char text[MAX_NOTE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	findings->failed |= !array_push(&findings->unseen, keep(findings, text));
}

void findings_note_health(struct findings *findings, const char *code, const char *message)
{
	struct tracedec_health *health = allocate(findings, sizeof(*health));

	if (!health)
		return;
	*health = (struct tracedec_health){ keep(findings, code), keep(findings, message) };
	findings->failed |= !array_push(&findings->health, health);
}

static enum finding_kind kind_of(const struct place *place)
{
	return advice_kind(place->charge.blame.cause);
}

static int order_functions(const struct place *a, const struct place *b)
{
	return strcmp(a->module->name, b->module->name) ?: strcmp(a->function, b->function);
}

/* Places that make one finding compare equal: those of a function, or all that a limit cut. */
static int order_groups(const struct place *a, const struct place *b)
{
	if (kind_of(a) != kind_of(b))
		return compare(kind_of(a), kind_of(b));
	return kind_of(a) == FINDING_DEPTH_LIMIT ? compare(a->cause, b->cause) :
						   order_functions(a, b);
}

static int order_places(const void *first, const void *second)
{
	const struct place *a = first, *b = second;
	int order = order_groups(a, b);

	/* A rule is mended where it first goes wrong. */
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

static void find_line(struct findings *findings, const struct place *place,
		      struct tracedec_finding *finding)
{
	const struct charge *charge = &place->charge;
	struct source_line line;
	int found = 0;

	if (charge->image)
		found = image_lines(charge->image, charge->address, &line, 1);
	else if (findings->vmlinux && !strcmp(place->module->name, "[kernel]"))
		found = vmlinux_lines(findings->vmlinux, place->function, charge->function_start,
				      charge->address, &line, 1);
	findings->failed |= found < 0;
	if (found > 0 && line.file) {
		finding->file = keep(findings, line.file);
		finding->line = line.line;
	}
}

/* The first place speaks for all. */
static void describe(struct findings *findings, const struct place *places, size_t count,
		     struct tracedec_finding *finding)
{
	const struct blame *blame = &places->charge.blame;
	struct setting setting = findings->setting;
	struct buffer words = {};

	*finding = (struct tracedec_finding){
		.kind = advice_kind_name(kind_of(places)),
		.cause = advice_cause_name(blame),
		.module = keep(findings, places->module->name),
		.function = keep(findings, places->function),
		.offset = places->offset,
		.places = count,
		.is_fault = kind_of(places) <= FINDING_KERNEL_MISMATCH,
	};
	setting.code = places->module->code;
	advice_message(&words, &setting, blame);
	finding->message = keep_buffer(findings, &words);
	advice_fix(&words, &setting, blame);
	finding->fix = keep_buffer(findings, &words);
	find_line(findings, places, finding);
	for (const struct place *place = places; place < places + count; place++) {
		finding->samples += place->samples;
		for (size_t i = 0; i < TRACEDEC_MAX_EXAMPLES && place->examples[i] &&
				   finding->nr_examples < TRACEDEC_MAX_EXAMPLES;
		     i++)
			finding->examples[finding->nr_examples++] = place->examples[i];
	}
}

/* Drops a charge that the rest of the trace explains. */
static bool acquit(struct findings *findings, const struct place *place)
{
	struct tracedec_frame_pointers *walks = &findings->frame_pointers;
	const struct blame *blame = &place->charge.blame;
	enum finding_kind kind = kind_of(place);

	if (kind == FINDING_WRONG_RULE)
		return findings->mappings_lost && blame->fault == FAULT_NOT_CODE;
	if ((kind != FINDING_NO_RULE && kind != FINDING_NO_FRAME_POINTER) ||
	    !table_find(&findings->framed, &(struct framed){ place->module, place->function }))
		return false;
	if (kind == FINDING_NO_FRAME_POINTER) {
		u64 *from = blame->cause == CAUSE_NO_FRAME ? &walks->skip : &walks->astray;
		u64 *to = place->offset < MAX_PROLOGUE_SIZE ? &walks->prologue : &walks->epilogue;

		*from -= place->samples;
		*to += place->samples;
	}
	return true;
}

static void list_findings(struct findings *findings)
{
	struct place *places = allocate(findings, findings->places.count * sizeof(*places)), *place;
	struct tracedec_finding **list =
		allocate(findings, findings->places.count * sizeof(void *));
	size_t nr_places = 0, count = 0;

	if (!places || !list)
		return;
	table_for_each(place, &findings->places)
		if (!acquit(findings, place))
			places[nr_places++] = *place;
	qsort(places, nr_places, sizeof(*places), order_places);
	for (size_t start = 0, end = 0; start < nr_places; start = end) {
		while (end < nr_places && !order_groups(&places[start], &places[end]))
			end++;
		list[count] = allocate(findings, sizeof(**list));
		if (!list[count])
			return;
		describe(findings, &places[start], end - start, list[count++]);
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

/* A fault that was found stands, however few stacks it took. */
static void decide(struct findings *findings)
{
	const struct tracedec_validate_opts *opts = &findings->opts;
	struct tracedec_validation *result = &findings->result;
	u64 checked = result->stacks - result->verdicts[TRACEDEC_UNCHECKED];
	u64 broken = result->verdicts[TRACEDEC_BROKEN], faults = 0;
	const char *unit = result->stepped ? "steps" : "stacks";
	struct buffer words = {};

	while (faults < result->nr_findings && result->findings[faults]->is_fault)
		faults++;
	result->outcome = TRACEDEC_FAILED;
	if (faults) {
		buffer_printf(&words, "%" PRIu64 " %s unwound wrongly", faults,
			      faults == 1 ? "function is" : "functions are");
	} else if (checked < opts->min_samples) {
		result->outcome = TRACEDEC_INCONCLUSIVE;
		buffer_printf(&words, "%" PRIu64 " of %" PRIu64 " %s", checked, result->stacks,
			      unit);
		if (opts->function)
			buffer_printf(&words, " in the function %s", opts->function);
		if (opts->module)
			buffer_printf(&words, " in the module %s", opts->module);
		buffer_printf(&words, " could be checked, and it takes %" PRIu64 " (--min-samples)",
			      opts->min_samples);
	} else if (100.0 * broken > opts->max_broken * result->stacks) {
		buffer_printf(&words,
			      "%" PRIu64 " of %" PRIu64
			      " %s are broken, more than %g%% (--max-broken)",
			      broken, result->stacks, unit, opts->max_broken);
	} else {
		result->outcome = TRACEDEC_PASSED;
		buffer_printf(&words, "no wrong rule in the %" PRIu64 " %s checked", checked, unit);
	}
	result->reason = keep_buffer(findings, &words);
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
