// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <sys/stat.h>

#include "output/text.h"
#include "validate/outcome.h"

#define DEFAULT_FAIL_ON "wrong-rule,kernel-mismatch"
#define MAX_WORD_SIZE 32

/* Takes the first word of a list with commas. False at its end. */
static bool next_word(const char **list, char word[MAX_WORD_SIZE])
{
	size_t size;

	if (!*list)
		return false;
	size = strcspn(*list, ",");
	snprintf(word, MAX_WORD_SIZE, "%.*s", (int)min(size, (size_t)MAX_WORD_SIZE), *list);
	*list = (*list)[size] ? *list + size + 1 : NULL;
	return true;
}

static bool may_fail_on(const char *word)
{
	for (enum finding_kind kind = 0; kind < NR_FINDING_KINDS; kind++)
		if (!strcmp(word, advice_kind_name(kind)))
			return true;
	return !strcmp(word, "none") || advice_kind_of_cause(word) != NR_FINDING_KINDS;
}

/* A mistyped argument must not overwrite the trace or the binary that it names. */
static int check_replaceable(const char *path, struct tracedec_error *err)
{
	struct baseline old = {};
	struct stat st;
	int ret;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return 0;
	ret = baseline_read(&old, path, NULL);
	baseline_free(&old);
	if (ret == -EINVAL || ret == -EFBIG)
		return fail(
			err, -EEXIST,
			"%s exists and is no baseline; remove it, or give --write-baseline another name",
			path);
	return ret == -ENOMEM ? fail_memory(err) : 0;
}

int outcome_prepare(struct findings *findings, struct tracedec_error *err)
{
	struct tracedec_validate_opts *opts = &findings->opts;
	char word[MAX_WORD_SIZE];
	int ret = 0;

	opts->fail_on = opts->fail_on ?: DEFAULT_FAIL_ON;
	for (const char *list = opts->fail_on; next_word(&list, word);)
		if (!may_fail_on(word))
			return fail(
				err, -EINVAL,
				"--fail-on does not know \"%s\"; it takes wrong-rule, kernel-mismatch, no-rule, no-frame-pointer, depth-limit, a cause such as cfa, or none",
				word);
	for (const char *const *path = opts->baselines; !ret && path && *path; path++)
		ret = baseline_read(&findings->baseline, *path, err);
	return !ret && opts->write_baseline ? check_replaceable(opts->write_baseline, err) : ret;
}

static bool is_in_fail_on(const struct findings *findings, const char *kind, const char *cause)
{
	char word[MAX_WORD_SIZE];

	for (const char *list = findings->opts.fail_on; next_word(&list, word);)
		if (!strcmp(word, kind) || !strcmp(word, cause))
			return true;
	return false;
}

/* Marks what the baseline holds. Adds the other faults to @new_baseline if there is to be a new one. */
static void match_baseline(struct findings *findings, struct baseline *new_baseline)
{
	array_for_each(item, &findings->list) {
		struct tracedec_finding *finding = &(*item)->public;
		const struct tracedec_baseline_entry key = { finding->kind, finding->cause,
							     finding->module,
							     (*item)->fingerprint ?:
								     finding->function };
		struct baseline_entry entry, *known;

		if (!baseline_entry_of(&findings->baseline, &key, &entry)) {
			findings->failed = true;
			return;
		}
		known = baseline_find(&findings->baseline, &entry);
		finding->is_fault =
			!known && is_in_fail_on(findings, finding->kind, finding->cause);
		finding->known = known != NULL;
		if (known) {
			known->occurred = true;
		} else if (finding->is_fault && findings->opts.write_baseline) {
			findings->failed |= !array_push(&new_baseline->entries, entry);
			finding->is_fault = false;
			finding->known = true;
		}
	}
}

/* Could this validation have had the entry's finding? */
static bool is_selected(const struct findings *findings, const struct baseline_entry *entry)
{
	const struct selection *selection = &findings->selection;
	const char *name = entry->public.module;
	const struct tracedec_module module = {
		.name = name,
		.path = name,
		.code = name[0] == '[' ? TRACEDEC_CODE_KERNEL : TRACEDEC_CODE_NATIVE,
	};
	bool has_module = selection_has_module(selection, &module);

	/* The argument may be a path, or have the version that the entry lacks. */
	array_for_each(wanted, &selection->modules)
		has_module |= selection_names_module(
			name,
			&(struct tracedec_module){ .name = basename(*wanted), .path = *wanted });
	return has_module && selection_has_function(selection, entry->public.function);
}

/* An entry outside the selection is not stale, and so stays in the new baseline. */
static void find_stale_entries(struct findings *findings, struct baseline *new_baseline)
{
	array_for_each(entry, &findings->baseline.entries) {
		if (entry->occurred || !is_selected(findings, entry))
			findings->failed |= !array_push(&new_baseline->entries, *entry);
		else
			findings->failed |= !array_push(&findings->stale, &entry->public);
	}
	findings->result.stale = findings->stale.items;
	findings->result.nr_stale = findings->stale.count;
}

static int order_findings(const void *first, const void *second)
{
	const struct finding *x = *(void *const *)first, *y = *(void *const *)second;
	const struct tracedec_finding *a = &x->public, *b = &y->public;
	int order = compare(b->is_fault, a->is_fault) ?: compare(a->known, b->known);

	order = order ?:
			compare(x->kind > FINDING_KERNEL_MISMATCH,
				y->kind > FINDING_KERNEL_MISMATCH);
	order = order ?: compare(b->samples, a->samples);
	order = order ?: strcmp(a->module, b->module);
	order = order ?: strcmp(a->function, b->function);
	order = order ?: compare(a->offset, b->offset);
	return order ?: strcmp(a->cause, b->cause) ?: strcmp(a->message, b->message);
}

static const char *unit_of(const struct tracedec_validation *result)
{
	if (result->is_static)
		return "functions";
	return result->stepped ? "steps" : "stacks";
}

static bool has_faults(struct findings *findings, struct buffer *reason)
{
	struct table functions = TABLE_OF_KEYS(const char *[2]);
	size_t others = 0, count;

	array_for_each(item, &findings->list) {
		const struct tracedec_finding *finding = &(*item)->public;
		const char *key[] = { finding->module, finding->function };

		if (finding->is_fault && (*item)->kind > FINDING_KERNEL_MISMATCH)
			others++;
		else if (finding->is_fault)
			findings->failed |= !table_add(&functions, key);
	}
	count = functions.count;
	table_free(&functions);
	if (count)
		buffer_printf(reason, "%zu %s unwound wrongly%s", count,
			      count == 1 ? "function is" : "functions are", others ? ", and " : "");
	if (others)
		buffer_printf(reason, "%zu %s of a kind in --fail-on", others,
			      others == 1 ? "finding is" : "findings are");
	return count || others;
}

static bool is_below_min_checked(const struct findings *findings, u64 checked, u64 total,
				 const char *unit, struct buffer *reason)
{
	if (100.0 * checked >= findings->opts.min_checked * max(total, (u64)1))
		return false;
	buffer_printf(reason,
		      "%" PRIu64 " of %" PRIu64
		      " %s could be checked, less than %g%% (--min-checked)",
		      checked, total, unit, findings->opts.min_checked);
	return true;
}

/* A misspelled name in a list must not go unnoticed because the other names pass. */
static bool has_unmatched_name(const struct findings *findings, struct buffer *reason)
{
	const char *why = findings->result.is_static ? "is in none of the files" : "was never seen";

	array_for_each(name, &findings->selection.modules)
		if (!reason->size && !table_find(&findings->matched, name))
			buffer_printf(reason, "the module %s %s (--module)", *name, why);
	array_for_each(name, &findings->selection.functions)
		if (!reason->size && !table_find(&findings->matched, name))
			buffer_printf(reason, "the function %s %s (--function)", *name, why);
	return reason->size;
}

static bool checked_too_little(const struct findings *findings, struct buffer *reason)
{
	const struct tracedec_validation *result = &findings->result;
	u64 checked = result->is_static ? result->functions_checked : result->stacks_checked;
	u64 total = result->is_static ? result->functions : result->stacks;
	u64 least = findings->opts.min_samples;

	if (checked < (result->is_static ? min(least, (u64)1) : least)) {
		buffer_printf(reason, "%" PRIu64 " of %" PRIu64 " %s", checked, total,
			      unit_of(result));
		selection_describe(&findings->selection, reason);
		buffer_printf(reason, " could be checked");
		if (!result->is_static)
			buffer_printf(reason, ", and it takes %" PRIu64 " (--min-samples)", least);
		return true;
	}
	return (least && has_unmatched_name(findings, reason)) ||
	       is_below_min_checked(findings, checked, total, unit_of(result), reason) ||
	       (result->counts_functions &&
		is_below_min_checked(findings, result->functions_checked, result->functions,
				     "functions", reason));
}

/* A finding that is known or not in --fail-on must not fail it by the stacks that it breaks either. */
static bool has_too_many_broken(const struct findings *findings, struct buffer *reason)
{
	const struct tracedec_validation *result = &findings->result;
	u64 broken = result->verdicts[TRACEDEC_BROKEN];

	array_for_each(item, &findings->list)
		if ((*item)->public.known || (*item)->kind <= FINDING_KERNEL_MISMATCH)
			broken -= min(broken, (*item)->broken);
	if (100.0 * broken <= findings->opts.max_broken * result->stacks)
		return false;
	buffer_printf(reason,
		      "%" PRIu64 " of %" PRIu64 " %s are broken, more than %g%% (--max-broken)",
		      broken, result->stacks, unit_of(result), findings->opts.max_broken);
	return true;
}

static void describe_pass(const struct findings *findings, struct buffer *reason)
{
	const struct tracedec_validation *result = &findings->result;
	size_t known = 0, tolerated = 0;

	array_for_each(item, &findings->list) {
		known += (*item)->public.known;
		tolerated += !(*item)->public.known && (*item)->kind <= FINDING_KERNEL_MISMATCH;
	}
	buffer_printf(reason, "no %s%s in the %" PRIu64 " %s checked", known ? "new " : "",
		      tolerated ? "finding of a kind in --fail-on" : "wrong rule",
		      result->is_static ? result->functions_checked : result->stacks_checked,
		      unit_of(result));
	if (known)
		buffer_printf(reason, "; the baseline holds %zu %s", known,
			      known == 1 ? "finding" : "findings");
}

/* A fault fails the validation, however little was checked. */
static enum tracedec_outcome decide(struct findings *findings, struct buffer *reason)
{
	if (has_faults(findings, reason))
		return TRACEDEC_FAILED;
	if (checked_too_little(findings, reason))
		return TRACEDEC_INCONCLUSIVE;
	if (has_too_many_broken(findings, reason))
		return TRACEDEC_FAILED;
	describe_pass(findings, reason);
	return TRACEDEC_PASSED;
}

int outcome_decide(struct findings *findings, struct tracedec_error *err)
{
	struct tracedec_validation *result = &findings->result;
	const char *path = findings->opts.write_baseline;
	struct baseline new_baseline = {};
	struct buffer reason = {};
	int ret = 0;

	match_baseline(findings, &new_baseline);
	find_stale_entries(findings, &new_baseline);
	array_sort(&findings->list, order_findings);
	result->findings = (const struct tracedec_finding *const *)findings->list.items;
	result->nr_findings = findings->list.count;
	result->stacks_checked =
		result->stacks - result->verdicts[TRACEDEC_UNCHECKED] - findings->chain_only_stacks;
	result->outcome = decide(findings, &reason);
	if (path && result->outcome == TRACEDEC_INCONCLUSIVE) {
		buffer_printf(&reason, "; %s was not written", path);
	} else if (path && !findings->failed) {
		baseline_sort(&new_baseline);
		ret = baseline_write(&new_baseline, path, err);
	}
	result->reason = findings_take_text(findings, &reason);
	baseline_free(&new_baseline);
	return ret;
}
