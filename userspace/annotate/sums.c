// SPDX-License-Identifier: GPL-2.0-only
/* Choosing the function, and summing the stacks that hold it by line and by address. */
#include "annotate/annotation.h"
#include "output/function_match.h"
#include "output/tree.h"

#define CANDIDATES 5
#define MATCH_EXACT (MATCH_WHOLE + 1)

static int fit_of(const struct label *label, const struct tracedec_annotate_opts *what)
{
	size_t size;
	int match = function_match(label, what->function, &size);

	if (label->kind == LABEL_GAP || (what->module && strcmp(label->module, what->module) != 0))
		return MATCH_NONE;
	return match && !strcmp(label->name, what->function) ? MATCH_EXACT : match;
}

static int fail_ambiguous(const struct labels *labels, const struct tracedec_annotate_opts *what,
			  int best, struct tracedec_error *err)
{
	char choices[CANDIDATES * 170] = "";
	u32 count = 0;

	for (u32 i = 0; i < labels->all.count; i++) {
		const struct label *label = labels_at(labels, i);
		size_t used = strlen(choices);

		if (fit_of(label, what) == best && count++ < CANDIDATES)
			snprintf(choices + used, sizeof(choices) - used, "%s%.120s in %.40s",
				 used ? ", " : "", label->name, label->module);
	}
	return fail(err, -EINVAL, "\"%.120s\" fits %u functions; choose with %s: %s%s",
		    what->function, count, best == MATCH_EXACT ? "--module" : "a fuller name",
		    choices, count > CANDIDATES ? ", ..." : "");
}

static int choose_function(struct annotation *annotation, const struct tracedec_annotate_opts *what,
			   struct tracedec_error *err)
{
	const struct labels *labels = &annotation->labels;
	int best = MATCH_NONE;
	u32 count = 0;

	for (u32 i = 0; i < labels->all.count; i++) {
		int fit = fit_of(labels_at(labels, i), what);

		if (fit > best) {
			best = fit;
			annotation->label = i;
			count = 0;
		}
		count += fit == best;
	}
	if (best == MATCH_NONE)
		return fail(
			err, -ESRCH,
			"no sample is in or under a function called \"%s\"%s%s; \"report --inline --all\" lists those that have any",
			what->function, what->module ? " in " : "", what->module ?: "");
	return count == 1 ? 0 : fail_ambiguous(labels, what, best, err);
}

static void add_weight(struct weights *weights, size_t entry, u64 weight, bool is_leaf)
{
	if (weights->last_entry == entry + 1)
		return;
	weights->last_entry = entry + 1;
	weights->total += weight;
	weights->self += is_leaf ? weight : 0;
}

static bool is_chosen(struct annotation *annotation, const struct tracedec_frame *frame)
{
	return labels_frame(&annotation->labels, frame) == annotation->label;
}

/* @innermost is the deepest of the frames that are inlined into @chosen, or else @chosen. */
static bool add_frames(struct annotation *annotation, size_t entry,
		       const struct tracedec_stack *innermost, const struct tracedec_stack *chosen)
{
	const struct tracedec_stack *leaf = annotation->view.profile->entries[entry]->stack;
	const struct tracedec_stack *host = chosen;
	u64 weight = annotation->view.weights[entry];
	struct address_sum *address;

	annotation->frame = annotation->frame ?: chosen->frame;
	add_weight(&annotation->weights, entry, weight, innermost == leaf);
	for (const struct tracedec_stack *at = innermost; at != chosen->caller; at = at->caller) {
		struct line_sum key = { .file = at->frame->file, .line = at->frame->line }, *line;

		if (!key.file)
			continue;
		line = table_add(&annotation->lines, &key);
		if (!line)
			return false;
		line->own |= is_chosen(annotation, at->frame);
		add_weight(&line->weights, entry, weight, at == leaf);
	}
	while (host->frame->flags & TRACEDEC_FRAME_INLINED && host->caller)
		host = host->caller;
	address = table_add(&annotation->addresses, &host->frame);
	if (address)
		add_weight(&address->weights, entry, weight, innermost == leaf);
	return address;
}

static bool add_entry(struct annotation *annotation, size_t entry)
{
	const struct tracedec_stack *innermost = annotation->view.profile->entries[entry]->stack;

	for (const struct tracedec_stack *at = innermost; at; at = at->caller) {
		if (is_chosen(annotation, at->frame) &&
		    !add_frames(annotation, entry, innermost, at))
			return false;
		if (!(at->frame->flags & TRACEDEC_FRAME_INLINED))
			innermost = at->caller;
	}
	return true;
}

int annotation_sum(struct annotation *annotation, const struct tracedec_annotate_opts *what,
		   struct tracedec_error *err)
{
	const struct view *view = &annotation->view;
	struct tree stacks;
	int ret = tree_of_view(&stacks, &annotation->labels, view, err);

	tree_free(&stacks);
	ret = ret ?: choose_function(annotation, what, err);
	for (size_t i = 0; !ret && i < view->profile->nr_entries; i++) {
		if (view->weights[i] && (!add_entry(annotation, i) || annotation->labels.failed))
			ret = fail_memory(err);
	}
	return ret;
}
