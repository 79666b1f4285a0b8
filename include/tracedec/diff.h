/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A diff compares the profiles of runs before a change with those of runs after it, and tells the
 * differences from the noise. Add every run first, and then ask for any of the results.
 */
#ifndef TRACEDEC_DIFF_H
#define TRACEDEC_DIFF_H

#include <tracedec/views.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tracedec_diff;

enum tracedec_side {
	TRACEDEC_BEFORE,
	TRACEDEC_AFTER,
};

#define TRACEDEC_DIFF_ABSOLUTE (1U << 0) /* compare time or event counts, not shares */

/**
 * struct tracedec_change - how one function or module differs; it may grow
 * @name: its name
 * @module: the module of a function, or the name of a module
 * @before: its self weight, in percent of the runs before
 * @after: the same for the runs after; with TRACEDEC_DIFF_ABSOLUTE, in percent of the runs before
 * @before_total: like @before, of the stacks that hold it
 * @after_total: like @after, of the stacks that hold it
 * @low: the lower end of the confidence interval of @after minus @before
 * @high: its upper end
 * @significant: nonzero if noise does not explain the change of the self weight
 */
struct tracedec_change {
	const char *name;
	const char *module;
	double before;
	double after;
	double before_total;
	double after_total;
	double low;
	double high;
	uint64_t significant;
};

/**
 * tracedec_diff_new() - begin a comparison
 * @opts: what to count and to show, or NULL; its strings must outlive the diff
 * @flags: TRACEDEC_DIFF_*
 * @result: set on success
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_diff_new(const struct tracedec_view_opts *opts, uint32_t flags,
		      struct tracedec_diff **result, struct tracedec_error *err);

/**
 * tracedec_diff_free() - free a diff and all that it handed out
 * @diff: the diff, or NULL
 */
void tracedec_diff_free(struct tracedec_diff *diff);

/**
 * tracedec_diff_add() - add one run to a side
 * @diff: the diff, which copies what it needs, so that @session may be closed afterwards
 * @side: enum tracedec_side
 * @name: what to call the run
 * @session: the session
 * @profile: a profile of @session
 * @err: the failure, or NULL
 *
 * Return: 0, -ENODATA if the run has nothing to count, -EINVAL if it counts another event than the
 * runs before it, or another negative errno value.
 */
int tracedec_diff_add(struct tracedec_diff *diff, uint32_t side, const char *name,
		      struct tracedec_session *session, const struct tracedec_profile *profile,
		      struct tracedec_error *err);

/**
 * tracedec_diff_changes() - list every row: the significant ones first, then by the size of change
 * @diff: the diff
 * @changes: set to the list, which belongs to @diff
 * @count: set to its length
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_diff_changes(struct tracedec_diff *diff, const struct tracedec_change *const **changes,
			  size_t *count, struct tracedec_error *err);

/**
 * tracedec_diff_report() - write the comparison as text or JSON
 * @diff: the diff
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, -ESRCH if no stack holds the function of a tree, or another negative errno value.
 */
int tracedec_diff_report(struct tracedec_diff *diff, FILE *out, struct tracedec_error *err);

/**
 * tracedec_diff_export_folded() - write one line for each stack: "thread;root;...;leaf BEFORE AFTER"
 * @diff: the diff
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_diff_export_folded(struct tracedec_diff *diff, FILE *out, struct tracedec_error *err);

/**
 * tracedec_diff_export_html() - write a differential flame graph as one page that works offline
 * @diff: the diff
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_diff_export_html(struct tracedec_diff *diff, FILE *out, struct tracedec_error *err);

#ifdef __cplusplus
}
#endif

#endif
