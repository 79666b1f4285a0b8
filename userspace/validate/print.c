// SPDX-License-Identifier: GPL-2.0-only
/* A validation as text and as JSON. */
#include <inttypes.h>
#include <tracedec/validate.h>

#include "base/opts.h"
#include "output/report/summary.h"

#define DEFAULT_ROWS 12
#define DEFAULT_FINDINGS 5 /* of each kind that is no fault */

static const char *const outcomes[] = { "passed", "failed", "inconclusive" };

static void json_rows(struct json *json, const char *key,
		      const struct tracedec_verdict_row *const *rows, size_t count, bool with_pid)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++) {
		json_object(json, NULL);
		json_string(json, "name", rows[i]->name);
		if (with_pid)
			json_s64(json, "pid", rows[i]->pid);
		summary_json_verdicts(json, rows[i]->verdicts);
		json_object_end(json);
	}
	json_array_end(json);
}

static void json_finding(struct json *json, const struct tracedec_finding *finding)
{
	json_object(json, NULL);
	json_string(json, "kind", finding->kind);
	json_string(json, "cause", finding->cause);
	json_string(json, "module", finding->module);
	json_string(json, "function", finding->function);
	json_u64(json, "offset", finding->offset);
	json_string(json, "file", finding->file);
	json_u64(json, "line", finding->line);
	json_u64(json, "samples", finding->samples);
	json_u64(json, "places", finding->places);
	json_array(json, "examples");
	for (size_t i = 0; i < finding->nr_examples; i++)
		json_u64(json, NULL, finding->examples[i]);
	json_array_end(json);
	json_string(json, "message", finding->message);
	json_string(json, "fix", finding->fix);
	json_array(json, "registers");
	for (size_t i = 0; i < finding->nr_registers; i++)
		json_string(json, NULL, finding->registers[i]);
	json_array_end(json);
	json_bool(json, "known", finding->known);
	json_bool(json, "fails", finding->is_fault);
	json_object_end(json);
}

static void json_stale(struct json *json, const struct tracedec_validation *result)
{
	json_array(json, "stale");
	for (size_t i = 0; i < result->nr_stale; i++) {
		json_object(json, NULL);
		json_string(json, "kind", result->stale[i]->kind);
		json_string(json, "cause", result->stale[i]->cause);
		json_string(json, "module", result->stale[i]->module);
		json_string(json, "function", result->stale[i]->function);
		json_object_end(json);
	}
	json_array_end(json);
}

static void json_functions(struct json *json, const struct tracedec_validation *result)
{
	json_u64(json, "functions", result->functions);
	json_u64(json, "functions_checked", result->functions_checked);
	json_array(json, "functions_unchecked");
	for (size_t i = 0; i < result->nr_unchecked; i++) {
		json_object(json, NULL);
		json_string(json, "name", result->unchecked[i]->name);
		json_string(json, "module", result->unchecked[i]->module);
		json_string(json, "reason", result->unchecked[i]->reason);
		json_object_end(json);
	}
	json_array_end(json);
}

static void json_coverage(struct json *json, const struct tracedec_validation *result)
{
	const struct tracedec_frame_pointers *walks = result->frame_pointers;

	json_object(json, "coverage");
	json_u64(json, "instructions", result->instructions);
	json_u64(json, "kernel_stacks", result->kernel_stacks);
	json_u64(json, "stacks_checked", result->stacks_checked);
	if (result->counts_functions)
		json_functions(json, result);
	json_array(json, "unseen");
	for (size_t i = 0; i < result->nr_unseen; i++)
		json_string(json, NULL, result->unseen[i]);
	json_array_end(json);
	json_object_end(json);

	json_object(json, "frame_pointers");
	json_u64(json, "agree", walks->agree);
	json_u64(json, "skip", walks->skip);
	json_u64(json, "astray", walks->astray);
	json_u64(json, "prologue", walks->prologue);
	json_u64(json, "epilogue", walks->epilogue);
	json_u64(json, "signal", walks->signal);
	json_object_end(json);
}

static void print_json(FILE *out, const struct tracedec_validation *result)
{
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_u64(&json, "version", 1);
	json_string(&json, "outcome", outcomes[result->outcome]);
	json_string(&json, "reason", result->reason);
	summary_json_verdicts(&json, result->verdicts);
	json_array(&json, "findings");
	for (size_t i = 0; i < result->nr_findings; i++)
		json_finding(&json, result->findings[i]);
	json_array_end(&json);
	json_stale(&json, result);
	json_coverage(&json, result);
	json_rows(&json, "processes", result->processes, result->nr_processes, true);
	json_rows(&json, "modules", result->modules, result->nr_modules, false);
	summary_json_health(&json, result->health, result->nr_health);
	if (result->stepped)
		json_s64(&json, "wait_status", result->command_status);
	json_object_end(&json);
	json_newline(&json);
}

static void print_line(FILE *out, const char *label, const char *text)
{
	fputs(label, out);
	text_print(out, text);
	fputc('\n', out);
}

static void print_rows(FILE *out, const char *heading,
		       const struct tracedec_verdict_row *const *rows, size_t count, size_t limit)
{
	if (!count)
		return;
	fputc('\n', out);
	for (size_t i = 0; i < NR_SHOWN_VERDICTS; i++)
		fprintf(out, "%11s", tracedec_verdict_name(shown_verdicts[i]));
	fprintf(out, "  %s\n", heading);
	for (size_t row = 0; row < min(count, limit); row++) {
		for (size_t i = 0; i < NR_SHOWN_VERDICTS; i++)
			fprintf(out, "%11s",
				text_count(rows[row]->verdicts[shown_verdicts[i]]).text);
		fputs("  ", out);
		text_print(out, rows[row]->name);
		if (rows[row]->pid >= 0)
			fprintf(out, " (%" PRId64 ")", rows[row]->pid);
		fputc('\n', out);
	}
	if (count > limit)
		fprintf(out, "  (%zu more; --all shows them)\n", count - limit);
}

static void print_frame_pointers(FILE *out, const struct tracedec_frame_pointers *walks)
{
	const struct {
		u64 stacks;
		const char *outcome;
	} cases[] = {
		{ walks->agree, "be right" },
		{ walks->skip, "skip the caller of a function that has no frame" },
		{ walks->astray,
		  "go astray in a function that uses the register for something else" },
		{ walks->prologue, "skip a caller in a prologue" },
		{ walks->epilogue, "skip a caller in an epilogue" },
		{ walks->signal, "skip a function that a signal interrupted" },
	};
	u64 total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		total += cases[i].stacks;
	if (!total)
		return;
	fprintf(out, "\nIn %s user stacks, a frame-pointer profiler would\n",
		text_count(total).text);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (cases[i].stacks)
			fprintf(out, "%11s  %s\n", text_percent(cases[i].stacks, total).text,
				cases[i].outcome);
}

static void print_place(FILE *out, const struct tracedec_finding *finding)
{
	fprintf(out, "%s: ", finding->kind);
	text_print(out, finding->function);
	fprintf(out, "+0x%" PRIx64 " in ", finding->offset);
	text_print(out, finding->module);
	if (finding->file) {
		fputs(" at ", out);
		text_print(out, finding->file);
		fprintf(out, ":%u", finding->line);
	}
}

static void print_extent(FILE *out, const struct tracedec_validation *result,
			 const struct tracedec_finding *finding)
{
	fprintf(out, "\n    %s %s%s", text_count(finding->samples).text,
		result->stepped ? "step" : "sample", finding->samples == 1 ? "" : "s");
	if (finding->samples <= result->stacks)
		fprintf(out, " (%s)", text_percent(finding->samples, result->stacks).text);
	if (finding->places > 1)
		fprintf(out, " at %s instructions", text_count(finding->places).text);
	for (size_t i = 0; i < finding->nr_examples; i++)
		fprintf(out, "%s%" PRIu64, i ? ", " : "; try --explain ", finding->examples[i]);
}

static void print_finding(FILE *out, const struct tracedec_validation *result,
			  const struct tracedec_finding *finding)
{
	fputs(finding->known ? "\nknown " : "\n", out);
	print_place(out, finding);
	if (!result->is_static)
		print_extent(out, result, finding);
	else if (finding->places > 1)
		fprintf(out, "\n    at %s instructions", text_count(finding->places).text);
	print_line(out, "\n    ", finding->message);
	print_line(out, "    fix: ", finding->fix);
}

/* The findings that fail nothing and may be many. */
struct minor_findings {
	const char *name;
	u64 limit;
	u64 count;
};

static void print_findings(FILE *out, const struct tracedec_validation *result, bool all)
{
	bool has_faults = result->nr_findings && result->findings[0]->is_fault;
	struct minor_findings groups[] = {
		{ .name = "known" },
		{ .name = "no-rule", .limit = DEFAULT_FINDINGS },
		{ .name = "no-frame-pointer", .limit = has_faults ? 0 : DEFAULT_FINDINGS },
	}, *end = groups + ARRAY_SIZE(groups);
	const char *separator = "\n";

	for (size_t i = 0; i < result->nr_findings; i++) {
		const struct tracedec_finding *finding = result->findings[i];
		struct minor_findings *group = groups;

		while (group < end &&
		       strcmp(group->name, finding->known ? "known" : finding->kind) != 0)
			group++;
		if (all || finding->is_fault || group == end ||
		    (++group->count <= group->limit && !has_faults)) {
			print_finding(out, result, finding);
		} else if (group->count <= group->limit) {
			fputs(group->count == 1 ? "\n" : "", out);
			print_place(out, finding);
			fputc('\n', out);
		}
	}
	for (const struct minor_findings *group = groups; group < end; group++) {
		if (group->count <= group->limit)
			continue;
		fprintf(out, "%s(%s%s %s finding%s; --all shows every finding)\n", separator,
			text_count(group->count - group->limit).text, group->limit ? " more" : "",
			group->name, group->count - group->limit == 1 ? "" : "s");
		separator = "";
	}
}

static void print_stale(FILE *out, const struct tracedec_validation *result)
{
	if (result->nr_stale)
		fprintf(out, "\nStale entries of the baseline, which no longer occur%s:\n",
			result->is_static ? "" : " in the code that ran");
	for (size_t i = 0; i < result->nr_stale; i++) {
		fprintf(out, "    %s %s ", result->stale[i]->kind, result->stale[i]->cause);
		text_print(out, result->stale[i]->module);
		print_line(out, " ", result->stale[i]->function);
	}
}

static void print_unchecked(FILE *out, const struct tracedec_validation *result)
{
	if (result->nr_unchecked)
		fputs("\nFunctions that were not checked:\n", out);
	for (size_t i = 0; i < result->nr_unchecked; i++) {
		fputs("    ", out);
		text_print(out, result->unchecked[i]->name);
		fputs(" in ", out);
		text_print(out, result->unchecked[i]->module);
		print_line(out, ": ", result->unchecked[i]->reason);
	}
}

static void print_totals(FILE *out, const struct tracedec_validation *result, u64 flags)
{
	if (!result->is_static)
		fprintf(out, "%s %s, which cover %s distinct instructions\n",
			text_count(result->stacks).text, result->stepped ? "steps" : "stacks",
			text_count(result->instructions).text);
	if (result->kernel_stacks)
		fprintf(out, "%s kernel stacks were walked a second time\n",
			text_count(result->kernel_stacks).text);
	if (!result->counts_functions)
		return;
	fprintf(out, "%s of %s functions were checked", text_count(result->functions_checked).text,
		text_count(result->functions).text);
	if (result->functions)
		fprintf(out, " (%s)",
			text_percent(result->functions_checked, result->functions).text);
	if (result->nr_unchecked && !(flags & TRACEDEC_VALIDATE_COVERAGE))
		fputs("; --coverage lists the others", out);
	fputc('\n', out);
}

static void print_text(FILE *out, const struct tracedec_validation *result, u64 flags)
{
	bool all = flags & TRACEDEC_VALIDATE_ALL;
	size_t limit = all ? SIZE_MAX : DEFAULT_ROWS;

	print_totals(out, result, flags);
	for (size_t i = 0; i < result->nr_unseen; i++)
		print_line(out, "Not seen: ", result->unseen[i]);
	for (size_t i = 0; i < result->nr_health; i++) {
		fputs("Warning: ", out);
		summary_print_health(out, result->health[i]);
	}
	print_rows(out, "process", result->processes, result->nr_processes, limit);
	print_rows(out, result->stepped ? "module" : "through module", result->modules,
		   result->nr_modules, limit);
	print_frame_pointers(out, result->frame_pointers);
	if (flags & TRACEDEC_VALIDATE_COVERAGE)
		print_unchecked(out, result);
	print_findings(out, result, all);
	print_stale(out, result);
	fprintf(out, "\n%s", outcomes[result->outcome]);
	print_line(out, ": ", result->reason);
}

int tracedec_validation_print(const struct tracedec_validation *validation,
			      const struct tracedec_validate_opts *opts, FILE *out,
			      struct tracedec_error *err)
{
	struct tracedec_validate_opts ours;
	int ret = opts_copy(&ours, opts, err);

	if (ret)
		return ret;
	if (ours.flags & TRACEDEC_VALIDATE_JSON)
		print_json(out, validation);
	else
		print_text(out, validation, ours.flags);
	return text_flush(out, err);
}
