// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/multiply_divide.h"
#include "base/opts.h"
#include "output/view.h"
#include "trace/record.h"

#define KNOWN_FLAGS (TRACEDEC_VIEW_SOURCE * 2 - 1)
#define MIN_NAME_WIDTH 24
#define BAR_WIDTH 40

int view_copy_opts(struct tracedec_view_opts *ours, const struct tracedec_view_opts *theirs,
		   struct tracedec_error *err)
{
	int ret = opts_copy(ours, theirs, err);

	if (ret)
		return ret;
	if (ours->flags & ~KNOWN_FLAGS || ours->time > TRACEDEC_TIME_RUNNABLE ||
	    ours->weight > TRACEDEC_WEIGHT_VALUE || ours->by > TRACEDEC_BY_CONTEXT)
		return fail(err, -EINVAL, "a view's options hold a value that this library lacks");
	return 0;
}

bool view_counts_hits(const struct view *view)
{
	const struct tracedec_counter *counter = view->profile->counter;

	return counter && counter->flags & TRACEDEC_COUNTER_PROBE &&
	       view->opts.time == TRACEDEC_TIME_CPU &&
	       view->opts.weight == TRACEDEC_WEIGHT_SAMPLES &&
	       !(view->opts.flags & TRACEDEC_VIEW_UNWEIGHTED);
}

bool view_weighs_by_period(const struct view *view)
{
	if (view->opts.weight == TRACEDEC_WEIGHT_VALUE)
		return false;
	return view->opts.weight == TRACEDEC_WEIGHT_PERIOD || view_counts_hits(view) ||
	       (view->profile->periods_vary && !(view->opts.flags & TRACEDEC_VIEW_UNWEIGHTED));
}

static u64 raw_weight(const struct view *view, const struct tracedec_entry *entry)
{
	if (view->opts.time == TRACEDEC_TIME_WALL)
		return entry->wall_ns;
	if (view->opts.time == TRACEDEC_TIME_BLOCKED)
		return activity_is_blocked(entry->activity) ? entry->ns : 0;
	if (view->opts.time == TRACEDEC_TIME_RUNNABLE)
		return entry->activity == TRACEDEC_RUNNABLE ? entry->ns : 0;
	if (entry->activity != TRACEDEC_SAMPLE)
		return 0;
	if (view->opts.weight == TRACEDEC_WEIGHT_VALUE)
		return entry->value;
	if (view->profile->mixed)
		return entry->ns;
	return view_weighs_by_period(view) ? entry->period : entry->count;
}

/* Multiplies every weight by @numerator over @denominator. */
static void rescale(struct view *view, u64 numerator, u64 denominator)
{
	u64 carry = denominator / 2;

	view->total = 0;
	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		view->weights[i] =
			multiply_divide_carrying(view->weights[i], numerator, denominator, &carry);
		view->total += view->weights[i];
	}
}

static int check_value(const struct view *view, struct tracedec_error *err)
{
	const struct tracedec_counter *counter = view->profile->counter;

	if (view->opts.weight != TRACEDEC_WEIGHT_VALUE || !counter || counter->value)
		return 0;
	return fail(
		err, -EINVAL,
		"the samples of %s have no value; record a probe with --value, as in \"-e uprobe:libc:malloc --value arg0\"",
		counter->name);
}

int view_init(struct view *view, const struct tracedec_profile *profile,
	      const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	int ret;

	*view = (struct view){ .profile = profile, .unit = "samples" };
	ret = view_copy_opts(&view->opts, opts, err) ?: check_value(view, err);
	if (ret)
		return ret;
	view->weights = calloc(profile->nr_entries + 1, sizeof(*view->weights));
	if (!view->weights)
		return fail_memory(err);
	for (size_t i = 0; i < profile->nr_entries; i++) {
		view->weights[i] = raw_weight(view, profile->entries[i]);
		if (__builtin_add_overflow(view->total, view->weights[i], &view->total))
			return fail(
				err, -EOVERFLOW,
				"the trace's periods, values or times add up to more than 64 bits hold; count samples instead");
	}
	if (view->opts.time != TRACEDEC_TIME_CPU) {
		view->unit = "us";
		rescale(view, 1, NSEC_PER_USEC);
	} else if (view->opts.weight == TRACEDEC_WEIGHT_PERIOD) {
		view->unit = "period";
	} else if (view->opts.weight == TRACEDEC_WEIGHT_VALUE) {
		view->unit = "value";
	} else if (view_counts_hits(view)) {
		view->unit = "hits";
	} else if ((profile->mixed || view_weighs_by_period(view)) && view->total) {
		/* The samples are shared out by CPU time or period, and still add up to their number. */
		rescale(view, profile->samples, view->total);
	}
	return 0;
}

void view_free(struct view *view)
{
	free(view->weights);
}

struct number_text view_format_weight(const struct view *view, u64 weight)
{
	if (view->opts.time == TRACEDEC_TIME_CPU)
		return text_count(weight);
	return text_duration(weight * NSEC_PER_USEC);
}

const char *view_heading(const struct view *view)
{
	static const char *const times[] = { [TRACEDEC_TIME_BLOCKED] = "Blocked",
					     [TRACEDEC_TIME_WALL] = "Wall",
					     [TRACEDEC_TIME_RUNNABLE] = "Runnable" };

	if (view->opts.time != TRACEDEC_TIME_CPU)
		return times[view->opts.time];
	if (view->opts.weight == TRACEDEC_WEIGHT_VALUE)
		return "Value";
	if (view_counts_hits(view))
		return "Hits";
	return view->opts.weight == TRACEDEC_WEIGHT_PERIOD ? "Period" : "Samples";
}

const char *view_time_name(enum tracedec_time time)
{
	static const char *const names[] = { "cpu", "blocked", "wall", "runnable" };

	return names[time];
}

size_t view_limit(const struct view *view, size_t usual)
{
	if (view->opts.flags & TRACEDEC_VIEW_ALL)
		return SIZE_MAX;
	return view->opts.limit ? view->opts.limit : usual;
}

size_t view_room(const struct view *view, size_t used)
{
	if (!view->opts.width)
		return SIZE_MAX;
	return max((size_t)view->opts.width, used + MIN_NAME_WIDTH) - used;
}

void view_print_bar(FILE *out, u64 count, u64 most)
{
	fputs(count ? "  " : "", out);
	for (u64 column = 0; column * most < count * BAR_WIDTH; column++)
		putc('#', out);
	putc('\n', out);
}

void view_print_rest(const struct view *view, FILE *out, size_t count, u64 weight)
{
	fprintf(out, "%s(%s more, %s)%s\n", view_style(view, STYLE_FAINT), text_count(count).text,
		text_percent(weight, view->total).text, view_style(view, STYLE_PLAIN));
}

static const char *incomplete_label(u32 verdict, u32 stack_flags)
{
	if (verdict == TRACEDEC_BROKEN)
		return BROKEN_NAME;
	return verdict == TRACEDEC_TRUNCATED || stack_flags & TRACEDEC_STACK_NO_ROOT ?
		       TRUNCATED_NAME :
		       NULL;
}

const char *entry_incomplete_label(const struct tracedec_entry *entry)
{
	if (!entry->stack && entry->activity != TRACEDEC_SAMPLE)
		return NULL;
	return incomplete_label(entry->verdict, entry->stack_flags);
}

const char *waker_incomplete_label(const struct tracedec_waker *waker)
{
	return waker->stack ? incomplete_label(waker->verdict, waker->stack_flags) : NULL;
}
