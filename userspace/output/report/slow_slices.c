// SPDX-License-Identifier: GPL-2.0-only
#include "base/multiply_divide.h"
#include "base/time_of_day.h"
#include "output/report/stack_line.h"
#include "output/report/print_table.h"
#include "output/report/slow_slices.h"

#define FEWEST_LISTED 5
#define MOST_LISTED 100
#define MOST_INTERVALS_LISTED 20
#define OUTLIER_PERCENT 125 /* of the median */
#define MAX_USUAL_SLICES 21 /* slices around the median, whose mean is less noisy than it alone */
#define HISTOGRAM_BUCKETS 10

static bool by_length(const struct slow_slices *slow)
{
	return slow->slices->marks.all.count;
}

static int highest_first(const void *left, const void *right)
{
	const struct ranked_slice *a = left, *b = right;

	return compare(b->score, a->score) ?: compare(a->slice, b->slice);
}

/* The lowest score that @percent of the slices do not exceed. */
static u64 percentile(const struct slow_slices *slow, u32 percent)
{
	size_t count = slow->all.count;

	return slow->all.items[min(count * (100 - percent) / 100, count - 1)].score;
}

static int rank(struct slow_slices *slow, struct tracedec_error *err)
{
	array_for_each(slice, &slow->slices->all) {
		struct ranked_slice ranked = { slice,
					       by_length(slow) ? slice->traced_ns : slice->weight };

		if (!slice->traced_ns && !slice->samples)
			continue;
		if (!array_push(&slow->all, ranked))
			return fail_memory(err);
	}
	array_sort(&slow->all, highest_first);
	return 0;
}

static size_t count_listed(const struct slow_slices *slow)
{
	u64 outlier = multiply_divide(percentile(slow, 50), OUTLIER_PERCENT, 100);
	size_t most = by_length(slow) ? MOST_LISTED : MOST_INTERVALS_LISTED;
	size_t count = min((size_t)FEWEST_LISTED, slow->all.count);

	while (count < min(most, slow->all.count) && slow->all.items[count].score > outlier)
		count++;
	return min(slow->all.count, view_limit(slow->view, count));
}

static int add_diff(struct slow_slices *slow, const struct slice *slice,
		    const struct slice_profile *usual, size_t nr_usual, struct tracedec_error *err)
{
	struct slice_diff *diff = array_add(&slow->diffs);
	struct slice_profile actual;
	int ret;

	if (!diff)
		return fail_memory(err);
	ret = slice_profile_init(&actual, slow->slices, slice, err);
	ret = ret ?: slice_diff_compute(diff, &actual, usual, nr_usual, slow->timed, err);
	slice_profile_free(&actual);
	return ret;
}

int slow_slices_init(struct slow_slices *slow, const struct view *view, const struct slices *slices,
		     struct tracedec_error *err)
{
	struct slice_profile usual[MAX_USUAL_SLICES] = {};
	const struct ranked_slice *middle;
	size_t nr_usual, listed;
	int ret;

	*slow = (struct slow_slices){ .view = view,
				      .slices = slices,
				      .timed = slice_diff_is_timed(slices->whole) };
	ret = rank(slow, err);
	if (ret || !slow->all.count)
		return ret;
	nr_usual = min(slow->all.count / 5 | 1, ARRAY_SIZE(usual));
	middle = &slow->all.items[slow->all.count / 2 - nr_usual / 2];
	for (size_t i = 0; !ret && i < nr_usual; i++)
		ret = slice_profile_init(&usual[i], slices, middle[i].slice, err);
	listed = count_listed(slow);
	for (size_t i = 0; !ret && i < listed; i++)
		ret = add_diff(slow, slow->all.items[i].slice, usual, nr_usual, err);
	for (size_t i = 0; i < nr_usual; i++)
		slice_profile_free(&usual[i]);
	return ret;
}

void slow_slices_free(struct slow_slices *slow)
{
	array_free(&slow->all);
	array_free(&slow->diffs);
}

static struct number_text format_score(const struct slow_slices *slow, u64 score)
{
	return by_length(slow) ? text_duration(score) : view_format_weight(slow->view, score);
}

static const char *score_heading(const struct slow_slices *slow)
{
	return by_length(slow) ? "Length" : view_heading(slow->view);
}

static void print_histogram(FILE *out, const struct slow_slices *slow)
{
	u64 lowest = percentile(slow, 0), range = percentile(slow, 100) - lowest;
	u64 step = range / HISTOGRAM_BUCKETS + 1, counts[HISTOGRAM_BUCKETS] = {}, most = 1;

	array_for_each(ranked, &slow->all)
		most = max(most, ++counts[(ranked->score - lowest) / step]);
	fprintf(out, "\n%s%12s from  %9s%s\n", view_style(slow->view, STYLE_BOLD),
		score_heading(slow), "Slices", view_style(slow->view, STYLE_PLAIN));
	for (u64 i = 0; i <= range / step; i++) {
		fprintf(out, "%17s  %9s", format_score(slow, lowest + i * step).text,
			text_count(counts[i]).text);
		view_print_bar(out, counts[i], most);
	}
}

static void print_counts(FILE *out, const struct slow_slices *slow)
{
	const struct slices *slices = slow->slices;
	u64 unsliced = slices->whole->samples - slices->samples;

	fprintf(out, "%s slice%s", text_count(slices->all.count).text,
		slices->all.count == 1 ? "" : "s");
	if (!by_length(slow))
		fprintf(out, " of %s", text_duration(slow->view->opts.interval_ns).text);
	if (slow->all.count < slices->all.count)
		fprintf(out, ", %s of them empty or outside the trace",
			text_count(slices->all.count - slow->all.count).text);
	if (unsliced)
		fprintf(out, "; %s samples (%s) are in none", text_count(unsliced).text,
			text_percent(unsliced, slices->whole->samples).text);
	putc('\n', out);
}

static void print_excess(FILE *out, const struct slow_slices *slow, const struct excess *excess)
{
	size_t used = fprintf(out, "%12s", "");

	used += text_print(out, excess->thread);
	used += fprintf(out, " %s %s%s more", excess->state,
			(slow->timed ? text_duration : text_count)(excess->amount).text,
			slow->timed ? "" : " samples");
	if (excess->waker)
		used += fprintf(out, " for ") + text_print(out, excess->waker);
	if (excess->stack) {
		used += fprintf(out, " in ");
		stack_print_line(out, excess->stack, excess->incomplete,
				 view_room(slow->view, used));
	}
	putc('\n', out);
}

void slow_slices_print(FILE *out, const struct slow_slices *slow)
{
	const struct view *view = slow->view;
	size_t listed = slow->diffs.count;

	print_counts(out, slow);
	if (!listed)
		return;
	fprintf(out, "%s: least %s, median %s, 90%% %s, 99%% %s, most %s\n", score_heading(slow),
		format_score(slow, percentile(slow, 0)).text,
		format_score(slow, percentile(slow, 50)).text,
		format_score(slow, percentile(slow, 90)).text,
		format_score(slow, percentile(slow, 99)).text,
		format_score(slow, percentile(slow, 100)).text);
	print_histogram(out, slow);
	fprintf(out, "\n%s%10s  The %s slices, and what they had more of than the median slice%s\n",
		view_style(view, STYLE_BOLD), score_heading(slow),
		by_length(slow) ? "slowest" : "busiest", view_style(view, STYLE_PLAIN));
	for (size_t i = 0; i < listed; i++) {
		const struct slice *slice = slow->all.items[i].slice;
		const struct slice_diff *diff = &slow->diffs.items[i];
		u64 start = max(slice->start_ns, view->profile->start_ns) - view->profile->start_ns;

		fprintf(out, "%10s  %s", format_score(slow, slow->all.items[i].score).text,
			view_style(view, STYLE_BOLD));
		text_print(out, slice->label);
		fprintf(out, "%s  (at %s", view_style(view, STYLE_PLAIN),
			text_duration(start).text);
		if (slice->realtime_ns)
			fprintf(out, ", %s", time_of_day_format(slice->realtime_ns).text);
		fprintf(out, "%s)\n",
			slice->traced_ns < slice->end_ns - slice->start_ns ?
				"; only partly traced" :
				"");
		for (u32 j = 0; j < diff->count; j++)
			print_excess(out, slow, &diff->items[j]);
	}
	if (listed < slow->all.count)
		fprintf(out, "(%s more, none above %s)\n",
			text_count(slow->all.count - listed).text,
			format_score(slow, slow->all.items[listed].score).text);
}

static int json_slice(struct json *json, const struct slow_slices *slow, const struct slice *slice,
		      struct tracedec_error *err)
{
	struct rows rows = {};
	struct view view = {};
	struct slice_profile sum;
	int ret = slice_profile_init(&sum, slow->slices, slice, err);

	ret = ret ?: view_init(&view, sum.profile, &slow->view->opts, err);
	ret = ret ?: rows_sum(&rows, &view, view.opts.by, err);
	if (!ret) {
		json_object(json, NULL);
		json_string(json, "label", slice->label);
		json_u64(json, "start_ns", slice->start_ns);
		json_u64(json, "end_ns", slice->end_ns);
		if (slice->realtime_ns)
			json_string(json, "time", time_of_day_format_date(slice->realtime_ns).text);
		json_u64(json, "samples", slice->samples);
		json_u64(json, "total", view.total);
		rows_json(json, &rows, view.opts.by);
		json_object_end(json);
	}
	rows_free(&rows);
	view_free(&view);
	slice_profile_free(&sum);
	return ret;
}

static void json_excesses(struct json *json, const struct slow_slices *slow,
			  const struct slice_diff *diff)
{
	json_array(json, "causes");
	for (const struct excess *excess = diff->items; excess < diff->items + diff->count;
	     excess++) {
		json_object(json, NULL);
		json_string(json, "thread", excess->thread);
		json_string(json, "state", excess->state);
		if (slow->timed)
			json_u64(json, "excess_us", excess->amount / NSEC_PER_USEC);
		else
			json_u64(json, "excess_samples", excess->amount);
		stack_json(json, "stack", excess->stack, excess->stack ? excess->incomplete : NULL);
		json_string(json, "waker", excess->waker);
		json_object_end(json);
	}
	json_array_end(json);
}

int slow_slices_json(struct json *json, const struct slow_slices *slow, struct tracedec_error *err)
{
	const struct slices *slices = slow->slices;

	json_array(json, "slices");
	array_for_each(slice, &slices->all) {
		int ret = json_slice(json, slow, slice, err);

		if (ret)
			return ret;
	}
	json_array_end(json);
	json_u64(json, "unsliced", slices->whole->samples - slices->samples);
	json_array(json, "slowest");
	for (size_t i = 0; i < slow->diffs.count; i++) {
		json_object(json, NULL);
		json_u64(json, "slice", slow->all.items[i].slice - slices->all.items);
		json_excesses(json, slow, &slow->diffs.items[i]);
		json_object_end(json);
	}
	json_array_end(json);
	return 0;
}
