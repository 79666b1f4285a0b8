// SPDX-License-Identifier: GPL-2.0-only
#include "output/report/print_table.h"
#include "output/report/summary.h"

const enum tracedec_verdict shown_verdicts[NR_SHOWN_VERDICTS] = {
	TRACEDEC_COMPLETE, TRACEDEC_RECOVERED, TRACEDEC_TRUNCATED,
	TRACEDEC_BROKEN,   TRACEDEC_UNCHECKED,
};

void summary_json_verdicts(struct json *json, const u64 *counts)
{
	json_object(json, "stacks");
	for (size_t i = 0; i < NR_SHOWN_VERDICTS; i++)
		json_u64(json, tracedec_verdict_name(shown_verdicts[i]), counts[shown_verdicts[i]]);
	json_object_end(json);
}

void summary_begin_line(FILE *out, const struct view *view, const char *style, const char *topic)
{
	fprintf(out, "%s%-8s%s ", view_style(view, style), topic, view_style(view, STYLE_PLAIN));
}

void summary_print_health(FILE *out, const struct tracedec_health *health)
{
	text_print(out, health->code);
	fputs(": ", out);
	text_print(out, health->message);
	putc('\n', out);
}

static void json_messages(struct json *json, const char *key,
			  const struct tracedec_health *const *health, size_t count)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++) {
		json_object(json, NULL);
		json_string(json, "code", health[i]->code);
		json_string(json, "message", health[i]->message);
		json_object_end(json);
	}
	json_array_end(json);
}

void summary_json_health(struct json *json, const struct tracedec_health *const *health,
			 size_t count)
{
	json_messages(json, "health", health, count);
}

static struct tracedec_row scheduler_time(const struct tracedec_profile *profile)
{
	struct tracedec_row sum = {};

	for (size_t i = 0; i < profile->nr_threads; i++)
		row_add_time(&sum, profile->threads[i]);
	return sum;
}

static bool is_counted(const struct view *view, const struct tracedec_counter *counter)
{
	return view->profile->counter && counter->group == view->profile->counter->group;
}

/* Returns NULL if every sample counts alike. */
static const char *weighted_by(const struct view *view)
{
	if (view->profile->mixed)
		return "CPU time";
	if (view_counts_hits(view))
		return NULL;
	if (view->opts.time != TRACEDEC_TIME_CPU || !view->profile->periods_vary)
		return NULL;
	return view_weighs_by_period(view) ? "period" : NULL;
}

/* The losses of the profile's event: all but those that the trace says are another's. */
static u64 lost_samples(const struct tracedec_profile *profile,
			const struct tracedec_status *status)
{
	u64 lost = status->lost;

	for (size_t i = 0; profile->counter && i < status->nr_counters; i++) {
		if (status->counters[i]->group != profile->counter->group)
			lost -= min(lost, status->counters[i]->lost);
	}
	return lost;
}

/* What the samples of a probe stand for, where that is more than their number. */
static void print_probe_total(FILE *out, const struct view *view)
{
	const struct tracedec_counter *counter = view->profile->counter;

	if (view_counts_hits(view) && view->total != view->profile->samples)
		fprintf(out, " (for %s hits)", text_count(view->total).text);
	if (view->opts.weight == TRACEDEC_WEIGHT_VALUE && counter) {
		fputs(" (", out);
		text_print(out, counter->value);
		fprintf(out, " sums to %s)", text_count(view->total).text);
	}
}

static void print_samples(FILE *out, const struct view *view, const struct tracedec_status *status)
{
	const struct tracedec_profile *profile = view->profile;
	const char *separator = " of ";

	summary_begin_line(out, view, STYLE_BOLD, "Samples");
	fputs(text_count(profile->samples).text, out);
	for (size_t i = 0; i < status->nr_counters; i++) {
		if (is_counted(view, status->counters[i]) && status->counters[i]->samples) {
			fputs(separator, out);
			text_print(out, status->counters[i]->name);
			separator = " and ";
		}
	}
	print_probe_total(out, view);
	if (weighted_by(view))
		fprintf(out, " (weighted by %s)", weighted_by(view));
	if (profile->end_ns > profile->start_ns)
		fprintf(out, " in %s", text_duration(profile->end_ns - profile->start_ns).text);
	fprintf(out, ", %s lost", text_count(lost_samples(profile, status)).text);
	if (profile->idle)
		fprintf(out, "; %s more on idle CPUs", text_count(profile->idle).text);
	putc('\n', out);
}

static void print_verdicts(FILE *out, const struct view *view)
{
	const struct tracedec_profile *profile = view->profile;

	summary_begin_line(out, view, STYLE_BOLD, "Stacks");
	for (size_t i = 0; i < NR_SHOWN_VERDICTS; i++) {
		u64 count = profile->verdicts[shown_verdicts[i]];

		if (shown_verdicts[i] == TRACEDEC_UNCHECKED && !count)
			continue;
		fprintf(out, "%s%s %s", i ? ", " : "", text_count(count).text,
			tracedec_verdict_name(shown_verdicts[i]));
		if (count)
			fprintf(out, " (%s)", text_percent(count, profile->samples).text);
	}
	if (profile->gaps)
		fprintf(out, "; %s with a gap (%s)", text_count(profile->gaps).text,
			text_percent(profile->gaps, profile->samples).text);
	putc('\n', out);
}

static void print_thread_time(FILE *out, const struct view *view)
{
	struct tracedec_row sum = scheduler_time(view->profile);

	summary_begin_line(out, view, STYLE_BOLD, "Threads");
	fprintf(out, "%s running, %s runnable, %s blocked", text_duration(sum.running_ns).text,
		text_duration(sum.runnable_ns).text, text_duration(row_blocked_ns(&sum)).text);
	if (sum.uninterruptible_ns)
		fprintf(out, " (%s uninterruptible)", text_duration(sum.uninterruptible_ns).text);
	putc('\n', out);
}

static void print_other_events(FILE *out, const struct view *view,
			       const struct tracedec_status *status, bool shows_all_events)
{
	bool any = false;

	for (size_t i = 0; i < status->nr_counters; i++) {
		const struct tracedec_counter *counter = status->counters[i];

		if (is_counted(view, counter) ||
		    (counter->samples ? shows_all_events :
					!(counter->flags & TRACEDEC_COUNTER_PROBE)))
			continue;
		if (!any)
			summary_begin_line(out, view, STYLE_BOLD, "Events");
		fputs(any ? ", " : "not counted here: ", out);
		text_print(out, counter->name);
		fprintf(out, " (%s)", text_count(counter->samples).text);
		any = true;
	}
	if (any)
		fputs("; choose one with --event\n", out);
}

static void print_summary(FILE *out, const struct view *view, const struct tracedec_status *status,
			  bool shows_all_events)
{
	print_samples(out, view, status);
	if (view->profile->samples)
		print_verdicts(out, view);
	if (status->switches)
		print_thread_time(out, view);
	print_other_events(out, view, status, shows_all_events);
	if (view->profile->expired_ns) {
		summary_begin_line(out, view, STYLE_WARNING, "Warning");
		fprintf(out, "the first %s asked for are no longer retained\n",
			text_duration(view->profile->expired_ns).text);
	}
	for (size_t i = 0; i < status->nr_health; i++) {
		summary_begin_line(out, view, STYLE_WARNING, "Warning");
		summary_print_health(out, status->health[i]);
	}
	for (size_t i = 0; view->opts.time == TRACEDEC_TIME_CPU && i < status->nr_notes; i++) {
		summary_begin_line(out, view, STYLE_BOLD, "Note");
		summary_print_health(out, status->notes[i]);
	}
	putc('\n', out);
}

void summary_print(FILE *out, const struct view *view, const struct tracedec_status *status)
{
	print_summary(out, view, status, false);
}

void summary_print_for_columns(FILE *out, const struct view *view,
			       const struct tracedec_status *status)
{
	print_summary(out, view, status, true);
}

static void json_counts(struct json *json, const struct tracedec_profile *profile,
			const struct tracedec_status *status)
{
	json_array(json, "events");
	for (size_t i = 0; i < status->nr_counters; i++) {
		json_object(json, NULL);
		json_string(json, "name", status->counters[i]->name);
		json_u64(json, "samples", status->counters[i]->samples);
		if (status->counters[i]->lost ||
		    status->counters[i]->flags & TRACEDEC_COUNTER_PROBE)
			json_u64(json, "lost", status->counters[i]->lost);
		if (status->counters[i]->value)
			json_string(json, "value", status->counters[i]->value);
		json_object_end(json);
	}
	json_array_end(json);
	json_string(json, "event", profile->counter ? profile->counter->name : NULL);

	json_object(json, "samples");
	json_u64(json, "total", profile->samples);
	json_u64(json, "lost", lost_samples(profile, status));
	json_u64(json, "idle", profile->idle);
	json_object_end(json);

	summary_json_verdicts(json, profile->verdicts);
	json_u64(json, "gaps", profile->gaps);
}

void summary_json(struct json *json, const struct view *view, const struct tracedec_status *status)
{
	const struct tracedec_profile *profile = view->profile;
	struct tracedec_row sum = scheduler_time(profile);

	json_u64(json, "version", 1);
	json_counts(json, profile, status);
	summary_json_health(json, status->health, status->nr_health);
	if (status->nr_notes)
		json_messages(json, "notes", status->notes, status->nr_notes);
	if (status->realtime_ns)
		json_u64(json, "realtime_ns",
			 status->realtime_ns + profile->start_ns - status->start_ns);
	json_u64(json, "start_ns", profile->start_ns);
	json_u64(json, "end_ns", profile->end_ns);
	if (profile->expired_ns)
		json_u64(json, "expired_ns", profile->expired_ns);
	json_object(json, "scheduler");
	json_u64(json, "switches", status->switches);
	row_json_times(json, &sum);
	json_object_end(json);
	json_string(json, "unit", view->unit);
	json_u64(json, "total", view->total);
	if (weighted_by(view))
		json_string(json, "weighted_by", weighted_by(view));
}

/* Returns a probe if the trace has only probes, and none has a sample. */
static const struct tracedec_counter *unhit_probe(const struct tracedec_status *status)
{
	for (size_t i = 0; i < status->nr_counters; i++) {
		if (status->counters[i]->samples ||
		    !(status->counters[i]->flags & TRACEDEC_COUNTER_PROBE))
			return NULL;
	}
	return status->nr_counters ? status->counters[0] : NULL;
}

int summary_explain_empty(const struct view *view, const struct tracedec_status *status,
			  struct tracedec_error *why)
{
	const struct tracedec_profile *profile = view->profile;
	u64 running_ns = scheduler_time(profile).running_ns;
	bool cpu = view->opts.time == TRACEDEC_TIME_CPU;

	if (view->total)
		return 0;
	if (!cpu && !status->switches)
		return fail(
			why, -ENODATA,
			"the trace has no context switches, so no waits; record with tracedec and without --no-sched, or use --time cpu");
	if (cpu && profile->samples && view->opts.weight == TRACEDEC_WEIGHT_VALUE)
		return fail(
			why, -ENODATA,
			"the values of all %s samples are zero or negative; record another --value, or drop --weight",
			text_count(profile->samples).text);
	if (cpu && !profile->samples && unhit_probe(status))
		return fail(
			why, -ENODATA,
			"%s was not hit; check that the targets run that code, and for a uprobe that they map that very file",
			unhit_probe(status)->name);
	if (cpu && profile->samples)
		return fail(why, -ENODATA,
			    "the trace gives no period for its %s samples; use --weight samples",
			    text_count(profile->samples).text);
	if (cpu && running_ns)
		return fail(
			why, -ENODATA,
			"there are no samples, but the scheduler saw %s of CPU time; \"report --by thread\" and --time wall show whose",
			text_duration(running_ns).text);
	if (view->opts.time == TRACEDEC_TIME_RUNNABLE && profile->nr_threads)
		return fail(why, -ENODATA,
			    "no thread waited for a CPU; use --time cpu or --time blocked");
	if (!cpu && profile->nr_threads)
		return fail(why, -ENODATA, "no thread blocked; use --time cpu or --time wall");
	if (cpu && profile->nr_threads && status->switches)
		return fail(
			why, -ENODATA,
			"there are no samples because no thread ran; use --time blocked to see the waits");
	if (cpu && profile->idle)
		return fail(why, -ENODATA,
			    "all %s samples are of idle CPUs; record while there is work",
			    text_count(profile->idle).text);
	if (status->samples || status->switches)
		return fail(
			why, -ENODATA,
			"nothing of the trace's %s samples in %s is left; widen --from and --to, or check --pid, --tid, --cpu, --comm, --cgroup, --focus, --ignore and --event",
			text_count(status->samples).text,
			text_duration(status->end_ns - status->start_ns).text);
	return fail(
		why, -ENODATA,
		"the trace has no samples; record for longer or at a higher rate (-F), or run \"tracedec doctor\"");
}

int tracedec_explain_empty(struct tracedec_session *session, const struct tracedec_profile *profile,
			   const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	const struct tracedec_status *status;
	struct view view;
	int ret = view_init(&view, profile, opts, err);

	ret = ret ?: tracedec_status(session, &status, err);
	ret = ret ?: summary_explain_empty(&view, status, err);
	view_free(&view);
	return ret;
}
