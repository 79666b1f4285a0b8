/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A view is a profile, the options that it is shown with, and the weight that these give to each
 * of its entries.
 *
 * Weights are whole numbers in the unit of the output. They are rounded here, once, with each
 * remainder carried to the next entry, so that every sum in every view adds up to the same total.
 */
#ifndef OUTPUT_VIEW_H
#define OUTPUT_VIEW_H

#include <tracedec/views.h>

#include "output/text.h"

#define NO_STACK "[no stack]"

struct view {
	struct tracedec_view_opts opts;
	const struct tracedec_profile *profile;
	const char *unit; /* as in struct tracedec_table */
	u64 *weights; /* by entry; 0 for those that are no part of the view */
	u64 total;
};

/* Copies and checks a caller's options. */
int view_copy_opts(struct tracedec_view_opts *ours, const struct tracedec_view_opts *theirs,
		   struct tracedec_error *err);

/* Call view_free() even after a failure. */
int view_init(struct view *view, const struct tracedec_profile *profile,
	      const struct tracedec_view_opts *opts, struct tracedec_error *err);
void view_free(struct view *view);

/* Whether a sample weighs as much as its period, unless the profile is mixed. */
bool view_weighs_by_period(const struct view *view);

/* Whether the weights are the hits of a probe, which is the default for one. */
bool view_counts_hits(const struct view *view);

/* A weight for people: a count, or a time with its unit. */
struct number_text view_format_weight(const struct view *view, u64 weight);

/* The heading of a column of weights. */
const char *view_heading(const struct view *view);

/* As --time spells it. */
const char *view_time_name(enum tracedec_time time);

/* How many rows text shows of a list that is cut at @usual unless the options say otherwise. */
size_t view_limit(const struct view *view, size_t usual);

/* The columns that are left for a name after @used, or SIZE_MAX. */
size_t view_room(const struct view *view, size_t used);

#define STYLE_PLAIN "\033[m"
#define STYLE_BOLD "\033[1m"
#define STYLE_FAINT "\033[2m"
#define STYLE_WARNING "\033[1;33m"

static inline const char *view_style(const struct view *view, const char *style)
{
	return view->opts.flags & TRACEDEC_VIEW_COLOR ? style : "";
}

/* Ends a line of a histogram whose largest count is @most. */
void view_print_bar(FILE *out, u64 count, u64 most);

/* Ends a list that was cut: "(37 more, 4.1%)". */
void view_print_rest(const struct view *view, FILE *out, size_t count, u64 weight);

static inline bool activity_is_blocked(u32 activity)
{
	return activity == TRACEDEC_SLEEPING || activity == TRACEDEC_UNINTERRUPTIBLE;
}

/* These return "[truncated]" or "[broken]" if the stack did not reach its root, or else NULL. */
const char *entry_incomplete_label(const struct tracedec_entry *entry);
const char *waker_incomplete_label(const struct tracedec_waker *waker);

#endif
