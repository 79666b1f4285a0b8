// SPDX-License-Identifier: GPL-2.0-only
/*
 * A report is a summary followed by the sections that the options ask for. They are summed before
 * the first byte is written, so that bad input never leaves half a report.
 */
#include "output/report/calls.h"
#include "output/report/cpu_rows.h"
#include "output/report/event_columns.h"
#include "output/report/print_delays.h"
#include "output/report/print_table.h"
#include "output/report/slow_slices.h"
#include "output/report/regions.h"
#include "output/report/summary.h"
#include "output/report/wakers.h"
#include "session/inspect.h"

struct report {
	struct slices slices;
	struct tracedec_profile *own_profile;
	struct view view;
	const struct tracedec_status *status;
	enum tracedec_by by;
	struct rows rows;
	struct event_columns columns;
	struct calls *calls;
	struct wakers wakers;
	struct idle_threads idle;
	struct wakers idle_wakers;
	struct run_delays delays;
	struct slow_slices slow;
};

static bool is_json(const struct report *report)
{
	return report->view.opts.flags & TRACEDEC_VIEW_JSON;
}

static bool has_wakers(const struct report *report)
{
	u32 time = report->view.opts.time;

	return (time == TRACEDEC_TIME_BLOCKED || time == TRACEDEC_TIME_WALL) && !report->calls;
}

/* A report without a summary lists the rows of tracedec_table(), for a caller to choose from. */
static bool sets_idle_threads_apart(const struct report *report)
{
	return report->idle.threads.count && rows_are_code(report->by) && !report->slices.whole &&
	       !(report->view.opts.flags & (TRACEDEC_VIEW_JSON | TRACEDEC_VIEW_NO_SUMMARY));
}

/* perf's traces may have any number of events, and the scheduler's among them. */
static bool has_columns(const struct report *report)
{
	const struct view *view = &report->view;

	return view->profile->nr_others && *report->status->backend &&
	       view->opts.time == TRACEDEC_TIME_CPU && !report->calls && !report->slices.whole &&
	       report->by != TRACEDEC_BY_JIT && !(view->opts.flags & TRACEDEC_VIEW_NO_SUMMARY);
}

/* What the tables are made of. */
static const struct view *main_view(const struct report *report)
{
	return sets_idle_threads_apart(report) ? &report->idle.others : &report->view;
}

static int sum_sections(struct report *report, struct tracedec_error *err)
{
	const struct view *view = &report->view;
	int ret = 0;

	report->by = view->opts.by;
	/* With nothing to count, what the scheduler says of the threads is the best there is. */
	if (!view->total && !is_json(report) && rows_are_code(report->by))
		report->by = TRACEDEC_BY_THREAD;
	if (view->total && (view->opts.callers || view->opts.callees))
		ret = calls_new(view, &report->calls, err);
	if (view->opts.time == TRACEDEC_TIME_BLOCKED && !report->calls)
		ret = ret ?: idle_threads_find(&report->idle, view, err);
	if (sets_idle_threads_apart(report))
		ret = ret ?: wakers_sum(&report->idle_wakers, &report->idle.view, err);
	if (!report->calls || is_json(report))
		ret = ret ?: rows_sum(&report->rows, main_view(report), report->by, err);
	if (has_columns(report))
		ret = ret ?: event_columns_sum(&report->columns, view, report->by, err);
	if (report->slices.whole)
		ret = ret ?: slow_slices_init(&report->slow, view, &report->slices, err);
	if (has_wakers(report))
		ret = ret ?: wakers_sum(&report->wakers, main_view(report), err);
	return ret;
}

static int write_json(const struct report *report, FILE *out, struct tracedec_error *err)
{
	struct json json = { .out = out };
	struct tracedec_error why;
	int ret;

	json_object(&json, NULL);
	summary_json(&json, &report->view, report->status);
	if (summary_explain_empty(&report->view, report->status, &why))
		json_string(&json, "note", why.message);
	rows_json(&json, &report->rows, report->by);
	if (has_columns(report))
		event_columns_json(&json, &report->columns, report->by);
	if (report->calls)
		calls_json(&json, report->calls);
	if (has_wakers(report))
		wakers_json(&json, &report->wakers, &report->idle);
	if (report->delays.count)
		delays_json(&json, &report->delays);
	ret = report->slices.whole ? slow_slices_json(&json, &report->slow, err) : 0;
	if (ret)
		return ret;
	json_object_end(&json);
	json_newline(&json);
	return text_flush(out, err);
}

static int write_text(const struct report *report, FILE *out, struct tracedec_error *err)
{
	const struct view *view = main_view(report);
	struct tracedec_error why;

	if (has_columns(report))
		summary_print_for_columns(out, view, report->status);
	else if (!(view->opts.flags & TRACEDEC_VIEW_NO_SUMMARY))
		summary_print(out, view, report->status);
	if (summary_explain_empty(view, report->status, &why))
		fprintf(out, "Note: %s.\n%s", why.message, report->rows.all.count ? "\n" : "");
	if (!report->calls)
		delays_print(out, view, report->status, &report->delays);
	wakers_print(out, view, &report->wakers);
	if (report->calls)
		calls_print(out, report->calls);
	else if (report->slices.whole)
		slow_slices_print(out, &report->slow);
	else if (has_columns(report))
		event_columns_print(out, &report->columns, report->by);
	else if (report->by == TRACEDEC_BY_JIT)
		regions_print(out, view, &report->rows);
	else if (report->rows.all.count)
		rows_print(out, view, &report->rows, report->by, report->status->switches);
	if (report->by == TRACEDEC_BY_CONTEXT)
		context_rows_print_limits(out, view);
	if (sets_idle_threads_apart(report)) {
		idle_threads_print_heading(out, &report->idle);
		wakers_print(out, &report->idle.view, &report->idle_wakers);
	}
	return text_flush(out, err);
}

/* Sets up the view, of the caller's profile or of one that it reads. */
static int read_profile(struct report *report, struct tracedec_session *session,
			const struct tracedec_profile *profile,
			const struct tracedec_view_opts *user_opts, struct tracedec_error *err)
{
	struct tracedec_view_opts opts;
	int ret = view_copy_opts(&opts, user_opts, err);

	if (ret)
		return ret;
	if (profile && (opts.interval_ns || opts.marks))
		return fail(err, -EINVAL, "a profile has no times left to slice by; pass none");
	if (opts.time == TRACEDEC_TIME_RUNNABLE)
		session_collect_delays(session, &report->delays);
	if (opts.interval_ns || opts.marks) {
		ret = slices_read(&report->slices, session, &opts, err);
		profile = report->slices.whole;
	} else if (!profile) {
		ret = tracedec_profile(session, 0, 0, &report->own_profile, err);
		profile = report->own_profile;
	}
	session_collect_delays(session, NULL);
	report->delays.system_wide = session_is_system_wide(session);
	run_delays_finish(&report->delays);
	return ret ?: view_init(&report->view, profile, &opts, err);
}

int tracedec_report(struct tracedec_session *session, const struct tracedec_profile *profile,
		    const struct tracedec_view_opts *opts, FILE *out, struct tracedec_error *err)
{
	struct report report = {};
	int ret = read_profile(&report, session, profile, opts, err);

	ret = ret ?: tracedec_status(session, &report.status, err);
	ret = ret ?: sum_sections(&report, err);
	ret = ret ?: (is_json(&report) ? write_json : write_text)(&report, out, err);
	slow_slices_free(&report.slow);
	wakers_free(&report.wakers);
	wakers_free(&report.idle_wakers);
	idle_threads_free(&report.idle);
	run_delays_free(&report.delays);
	calls_free(report.calls);
	event_columns_free(&report.columns);
	rows_free(&report.rows);
	view_free(&report.view);
	tracedec_profile_free(report.own_profile);
	slices_free(&report.slices);
	return ret;
}
