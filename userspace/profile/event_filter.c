// SPDX-License-Identifier: GPL-2.0-only
#include "profile/event_filter.h"

#define MATCHES_FOCUS BIT(0)
#define MATCHES_IGNORE BIT(1)
#define TESTED BIT(2)

struct tested_name {
	const char *name;
	u64 matches;
};

static size_t list_length(const char *const *list)
{
	size_t count = 0;

	while (list && list[count])
		count++;
	return count;
}

static int add_patterns(struct event_filter *filter, const char *const *list, const char *option,
			struct tracedec_error *err)
{
	for (; list && *list; list++) {
		regex_t *pattern = &filter->patterns[filter->nr_patterns];
		int code = regcomp(pattern, *list, REG_EXTENDED | REG_NOSUB);
		char why[128];

		if (code == REG_ESPACE)
			return fail_memory(err);
		if (code) {
			regerror(code, pattern, why, sizeof(why));
			return fail(
				err, -EINVAL,
				"%s takes a regular expression, as \"grep -E\" does, and \"%.200s\" is none: %s",
				option, *list, why);
		}
		filter->nr_patterns++;
	}
	return 0;
}

static int add_cpus(struct event_filter *filter, const struct tracedec_open_opts *opts,
		    struct tracedec_error *err)
{
	filter->cpus = calloc(MAX_CPUS, sizeof(*filter->cpus));
	if (!filter->cpus)
		return fail_memory(err);
	for (size_t i = 0; i < opts->nr_cpus; i++) {
		if (opts->cpus[i] < 0 || opts->cpus[i] >= MAX_CPUS)
			return fail(err, -EINVAL, "there is no CPU %d; the highest can be %d",
				    opts->cpus[i], MAX_CPUS - 1);
		filter->cpus[opts->cpus[i]] = true;
	}
	return 0;
}

int event_filter_init(struct event_filter *filter, const struct tracedec_open_opts *opts,
		      struct tracedec_error *err)
{
	size_t count = list_length(opts->focus) + list_length(opts->ignore);
	int ret = opts->nr_cpus ? add_cpus(filter, opts, err) : 0;

	if (ret || !count)
		return ret;
	filter->names = TABLE(struct tested_name, name);
	filter->nr_focus = list_length(opts->focus);
	filter->patterns = calloc(count, sizeof(*filter->patterns));
	if (!filter->patterns)
		return fail_memory(err);
	return add_patterns(filter, opts->focus, "--focus", err) ?:
		       add_patterns(filter, opts->ignore, "--ignore", err);
}

void event_filter_free(struct event_filter *filter)
{
	for (size_t i = 0; i < filter->nr_patterns; i++)
		regfree(&filter->patterns[i]);
	free(filter->patterns);
	free(filter->cpus);
	table_free(&filter->names);
}

/* If memory runs out, the result is merely not remembered. */
static u64 test_name(struct event_filter *filter, const char *name)
{
	struct tested_name *known = table_add(&filter->names, &name);
	u64 matches = TESTED;

	if (known && known->matches)
		return known->matches;
	for (size_t i = 0; i < filter->nr_patterns; i++) {
		if (!regexec(&filter->patterns[i], name, 0, NULL, 0))
			matches |= i < filter->nr_focus ? MATCHES_FOCUS : MATCHES_IGNORE;
	}
	if (known)
		known->matches = matches;
	return matches;
}

bool event_filter_selects_stack(struct event_filter *filter, const struct tracedec_stack *stack)
{
	u64 matches = filter->nr_focus ? 0 : MATCHES_FOCUS;

	for (; stack && !(matches & MATCHES_IGNORE); stack = stack->caller)
		matches |= test_name(filter, stack->frame->name);
	return (matches & (MATCHES_FOCUS | MATCHES_IGNORE)) == MATCHES_FOCUS;
}
