// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>

#include "output/diff/matching.h"

#define ONLY_BEFORE BIT(0)
#define ONLY_AFTER BIT(1)
#define COMM_LENGTH 15

/* A label of the runs, on its way to the name under which it is compared. */
struct candidate {
	const char *name;
	const char *module;
	u32 kind;
	u8 sides;
};

struct matcher {
	const struct runs *runs;
	struct candidate *candidates; /* by label */
	struct candidate **sorted;
	size_t count;
	struct arena names;
};

/* Two modules that have a function name in common, and of which each is on one side only. */
struct module_pair {
	struct diff_module *before;
	struct diff_module *after;
	u64 shared;
};

static bool is_function(const struct candidate *candidate)
{
	return candidate->kind < LABEL_TEXT;
}

/* Stripped code is called "libfoo.so+0x1a40". */
static bool is_address(const struct candidate *candidate)
{
	size_t length = strlen(candidate->module);

	return is_function(candidate) && !strncmp(candidate->name, candidate->module, length) &&
	       !strncmp(candidate->name + length, "+0x", 3);
}

static bool find_sides(struct matcher *matcher)
{
	const struct tree *tree = &matcher->runs->tree;
	u8 *sides = calloc(tree->nodes.count, 1);

	if (!sides)
		return false;
	array_for_each(run, &matcher->runs->all) {
		array_for_each(stack, &run->stacks)
			sides[stack->node] |= BIT(run->side);
	}
	for (u32 i = tree->nodes.count - 1; i != TREE_ROOT; i--) {
		sides[tree_at(tree, i)->parent] |= sides[i];
		matcher->candidates[tree_at(tree, i)->label].sides |= sides[i];
	}
	free(sides);
	return true;
}

/* The length of a name without what a compiler appends to its clones and parts of a function. */
static size_t length_without_clone(const char *name)
{
	static const char *const suffixes[] = { " [clone ",   ".constprop.", ".isra.",
						".part.",     ".cold",	     ".llvm.",
						".lto_priv.", ".__uniq.",    ".specialized." };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *at = strstr(name, suffixes[i]);
		char next = at ? at[strlen(suffixes[i])] : 0;

		if (at && at > name && (!next || next == '.' || isdigit((u8)next)))
			length = min(length, (size_t)(at - name));
	}
	return length;
}

static bool drop_clone_suffixes(struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->count; i++) {
		struct candidate *candidate = &matcher->candidates[i];
		size_t length = length_without_clone(candidate->name);

		if (!is_function(candidate) || !candidate->name[length] || is_address(candidate))
			continue;
		candidate->name = arena_copy(&matcher->names, candidate->name, length);
		if (!candidate->name)
			return false;
	}
	return true;
}

static int by_name(const void *left, const void *right)
{
	const struct candidate *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->name, b->name) ?: compare(a, b);
}

static struct diff_module *module_on(const struct matcher *matcher,
				     const struct candidate *candidate, u8 sides)
{
	struct diff_module *module;

	if (!is_function(candidate) || candidate->sides != sides)
		return NULL;
	module = runs_find_module(matcher->runs, candidate->module);
	return module && module->sides == sides ? module : NULL;
}

/* Takes two candidates of one name, in either order. */
static bool count_pair(const struct matcher *matcher, struct table *pairs, struct candidate *a,
		       struct candidate *b)
{
	struct module_pair key = {
		.before = module_on(matcher, a->sides == ONLY_BEFORE ? a : b, ONLY_BEFORE),
		.after = module_on(matcher, a->sides == ONLY_BEFORE ? b : a, ONLY_AFTER),
	}, *pair;

	if (!key.before || !key.after || a->kind != b->kind || a->name[0] == '[')
		return true;
	pair = table_add(pairs, &key);
	if (pair)
		pair->shared++;
	return pair;
}

static const struct module_pair *best_pair(const struct table *pairs)
{
	const struct module_pair *pair, *best = NULL;

	table_for_each(pair, pairs) {
		if (pair->shared > (best ? best->shared : 0))
			best = pair;
	}
	return best;
}

/* A program's threads bear the start of its file name, so they are renamed with it. */
static bool rename_module(struct matcher *matcher, const struct module_pair *pair)
{
	const char *from = pair->before->name, *to = pair->after->name;
	const char *comm = arena_copy(&matcher->names, to, strnlen(to, COMM_LENGTH));

	if (strcmp(pair->before->build_id, pair->after->build_id) || !*pair->after->build_id)
		pair->after->rebuilt = true;
	for (size_t i = 0; comm && i < matcher->count; i++) {
		struct candidate *candidate = &matcher->candidates[i];

		if (candidate->kind == LABEL_THREAD && !strncmp(candidate->name, from, COMM_LENGTH))
			candidate->name = comm;
		if (strcmp(candidate->module, from))
			continue;
		if (is_address(candidate)) {
			const char *offset = candidate->name + strlen(from);
			char *name = arena_alloc(&matcher->names, strlen(to) + strlen(offset) + 1);

			if (!name)
				return false;
			stpcpy(stpcpy(name, to), offset);
			candidate->name = name;
		}
		candidate->module = to;
	}
	return comm;
}

/* A module that vanished becomes the new module with which it shares the most names. */
static bool match_modules(struct matcher *matcher)
{
	struct table pairs = TABLE(struct module_pair, after);
	struct candidate **sorted = matcher->sorted;
	bool ok = true;

	for (size_t i = 1; ok && i < matcher->count; i++) {
		if (!strcmp(sorted[i - 1]->name, sorted[i]->name))
			ok = count_pair(matcher, &pairs, sorted[i - 1], sorted[i]);
	}
	while (ok && best_pair(&pairs)) {
		struct module_pair best = *best_pair(&pairs), *pair;

		ok = rename_module(matcher, &best);
		table_for_each(pair, &pairs) {
			if (pair->before == best.before || pair->after == best.after)
				pair->shared = 0;
		}
	}
	table_free(&pairs);
	return ok;
}

/*
 * A name has parameters or a place only in a build in which it would collide. So "parse" on one side
 * is "parse(int)" on the other, if that is the only such function there.
 */
static void match_qualified(struct matcher *matcher, size_t index)
{
	struct candidate *plain = matcher->sorted[index], *found = NULL;
	size_t length = strlen(plain->name);

	for (size_t i = index + 1; i < matcher->count; i++) {
		struct candidate *other = matcher->sorted[i];
		const char *rest = other->name + length;

		if (strncmp(other->name, plain->name, length) || (u8)*rest > '(')
			break;
		if (strcmp(other->module, plain->module) ||
		    (*rest != '(' && strncmp(rest, " [", 2)))
			continue;
		if (found || other->sides & plain->sides)
			return;
		found = other;
	}
	if (found)
		plain->name = found->name;
}

static u32 add_label(const struct matcher *matcher, const struct candidate *candidate,
		     bool by_module, struct labels *matched)
{
	struct label label = { .name = candidate->name,
			       .module = candidate->module,
			       .kind = candidate->kind };
	const struct diff_module *module =
		is_address(candidate) ? runs_find_module(matcher->runs, candidate->module) : NULL;

	if (by_module && is_function(candidate))
		label.name = candidate->module;
	else if (module && module->rebuilt)
		label.name = "[unnamed code]";
	return labels_copy(matched, &label);
}

static bool match(struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->count; i++) {
		const struct label *label = labels_at(&matcher->runs->labels, i);

		matcher->candidates[i] =
			(struct candidate){ label->name, label->module, label->kind, 0 };
		matcher->sorted[i] = &matcher->candidates[i];
	}
	if (!find_sides(matcher) || !drop_clone_suffixes(matcher))
		return false;
	qsort(matcher->sorted, matcher->count, sizeof(void *), by_name);
	if (!match_modules(matcher))
		return false;
	for (size_t i = 0; i < matcher->count; i++) {
		if (is_function(matcher->sorted[i]))
			match_qualified(matcher, i);
	}
	return true;
}

u32 *match_labels(const struct runs *runs, bool by_module, struct labels *matched)
{
	size_t count = runs->labels.all.count;
	struct matcher matcher = { .runs = runs,
				   .candidates = calloc(count, sizeof(struct candidate)),
				   .sorted = calloc(count, sizeof(void *)),
				   .count = count };
	u32 *result = calloc(count, sizeof(*result));
	bool ok = matcher.candidates && matcher.sorted && result && match(&matcher);

	for (size_t i = 0; ok && i < count; i++)
		result[i] = add_label(&matcher, &matcher.candidates[i], by_module, matched);
	arena_free(&matcher.names);
	free(matcher.sorted);
	free(matcher.candidates);
	if (ok && !matched->failed)
		return result;
	free(result);
	return NULL;
}
