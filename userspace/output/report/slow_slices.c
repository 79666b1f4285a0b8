// SPDX-License-Identifier: GPL-2.0-only
#include "output/report/stack_line.h"
#include "output/report/print_table.h"
#include "output/report/slow_slices.h"

#define FEWEST_LISTED 5
#define MOST_LISTED 100
#define MOST_INTERVALS_LISTED 20
#define OUTLIER_PERCENT 125 /* of the median */
#define MOST_USUAL 21 /* slices around the median, whose mean is less noisy than it alone */
#define BUCKETS 10
#define BAR_WIDTH 40

static bool by_length(const struct ranking *ranking)
{
	return ranking->slices->marks.all.count;
}

static int highest_first(const void *left, const void *right)
{
	const struct ranked_slice *a = left, *b = right;

	return compare(b->score, a->score) ?: compare(a->slice, b->slice);
}

/* The lowest score that @percent of the slices do not exceed. */
static u64 percentile(const struct ranking *ranking, u32 percent)
{
	size_t count = ranking->all.count;

	return ranking->all.items[min(count * (100 - percent) / 100, count - 1)].score;
}

static int rank(struct ranking *ranking, struct tracedec_error *err)
{
	array_for_each(slice, &ranking->slices->all) {
		struct ranked_slice ranked = { slice, slice->traced_ns };

		if (!slice->traced_ns && !slice->profile->samples)
			continue;
		if (!by_length(ranking)) {
			struct view view;
			int ret = view_init(&view, slice->profile, &ranking->view->opts, err);

			ranked.score = view.total;
			view_free(&view);
			if (ret)
				return ret;
		}
		if (!array_push(&ranking->all, ranked))
			return fail_memory(err);
	}
	array_sort(&ranking->all, highest_first);
	return 0;
}

static size_t count_listed(const struct ranking *ranking)
{
	u64 outlier = (unsigned __int128)percentile(ranking, 50) * OUTLIER_PERCENT / 100;
	size_t most = by_length(ranking) ? MOST_LISTED : MOST_INTERVALS_LISTED;
	size_t count = min((size_t)FEWEST_LISTED, ranking->all.count);

	while (count < min(most, ranking->all.count) && ranking->all.items[count].score > outlier)
		count++;
	return min(ranking->all.count, view_limit(ranking->view, count));
}

int ranking_init(struct ranking *ranking, const struct view *view, const struct slices *slices,
		 struct tracedec_error *err)
{
	const struct slice *usual[MOST_USUAL];
	size_t nr_usual, listed;
	int ret;

	*ranking = (struct ranking){ .view = view,
				     .slices = slices,
				     .timed = causes_are_timed(slices->whole) };
	ret = rank(ranking, err);
	if (ret || !ranking->all.count)
		return ret;
	nr_usual = min(ranking->all.count / 5 | 1, ARRAY_SIZE(usual));
	for (size_t i = 0; i < nr_usual; i++)
		usual[i] = ranking->all.items[ranking->all.count / 2 - nr_usual / 2 + i].slice;
	listed = count_listed(ranking);
	for (size_t i = 0; !ret && i < listed; i++) {
		struct causes *causes = array_add(&ranking->causes);

		ret = causes ? causes_find(causes, ranking->all.items[i].slice, usual, nr_usual,
					   ranking->timed, err) :
			       fail_memory(err);
	}
	return ret;
}

void ranking_free(struct ranking *ranking)
{
	array_free(&ranking->all);
	array_free(&ranking->causes);
}

static struct figure score_figure(const struct ranking *ranking, u64 score)
{
	return by_length(ranking) ? text_duration(score) : view_figure(ranking->view, score);
}

static const char *score_heading(const struct ranking *ranking)
{
	return by_length(ranking) ? "Length" : view_heading(ranking->view);
}

static void print_histogram(FILE *out, const struct ranking *ranking)
{
	u64 lowest = percentile(ranking, 0), range = percentile(ranking, 100) - lowest;
	u64 step = range / BUCKETS + 1, counts[BUCKETS] = {}, most = 1;

	array_for_each(ranked, &ranking->all)
		most = max(most, ++counts[(ranked->score - lowest) / step]);
	fprintf(out, "\n%s%12s from  %9s%s\n", view_style(ranking->view, STYLE_BOLD),
		score_heading(ranking), "Slices", view_style(ranking->view, STYLE_PLAIN));
	for (u64 i = 0; i <= range / step; i++) {
		fprintf(out, "%17s  %9s%s", score_figure(ranking, lowest + i * step).text,
			text_count(counts[i]).text, counts[i] ? "  " : "");
		for (u64 column = 0; column * most < counts[i] * BAR_WIDTH; column++)
			putc('#', out);
		putc('\n', out);
	}
}

static void print_counts(FILE *out, const struct ranking *ranking)
{
	const struct slices *slices = ranking->slices;
	u64 unsliced = slices->whole->samples - slices->samples;

	fprintf(out, "%s slice%s", text_count(slices->all.count).text,
		slices->all.count == 1 ? "" : "s");
	if (!by_length(ranking))
		fprintf(out, " of %s", text_duration(ranking->view->opts.interval_ns).text);
	if (ranking->all.count < slices->all.count)
		fprintf(out, ", %s of them empty or outside the trace",
			text_count(slices->all.count - ranking->all.count).text);
	if (unsliced)
		fprintf(out, "; %s samples (%s) are in none", text_count(unsliced).text,
			text_percent(unsliced, slices->whole->samples).text);
	putc('\n', out);
}

static void print_cause(FILE *out, const struct ranking *ranking, const struct cause *cause)
{
	size_t used = fprintf(out, "%12s", "");

	used += text_print(out, cause->thread);
	used += fprintf(out, " %s %s%s more", cause->state,
			(ranking->timed ? text_duration : text_count)(cause->excess).text,
			ranking->timed ? "" : " samples");
	if (cause->waker)
		used += fprintf(out, " for ") + text_print(out, cause->waker);
	if (cause->stack) {
		used += fprintf(out, " in ");
		stack_print_brief(out, cause->stack, view_room(ranking->view, used));
	}
	putc('\n', out);
}

void ranking_print(FILE *out, const struct ranking *ranking)
{
	const struct view *view = ranking->view;
	size_t listed = ranking->causes.count;

	print_counts(out, ranking);
	if (!listed)
		return;
	fprintf(out, "%s: least %s, median %s, 90%% %s, 99%% %s, most %s\n", score_heading(ranking),
		score_figure(ranking, percentile(ranking, 0)).text,
		score_figure(ranking, percentile(ranking, 50)).text,
		score_figure(ranking, percentile(ranking, 90)).text,
		score_figure(ranking, percentile(ranking, 99)).text,
		score_figure(ranking, percentile(ranking, 100)).text);
	print_histogram(out, ranking);
	fprintf(out, "\n%s%10s  The %s slices, and what they had more of than the median slice%s\n",
		view_style(view, STYLE_BOLD), score_heading(ranking),
		by_length(ranking) ? "slowest" : "busiest", view_style(view, STYLE_PLAIN));
	for (size_t i = 0; i < listed; i++) {
		const struct slice *slice = ranking->all.items[i].slice;
		const struct causes *causes = &ranking->causes.items[i];
		u64 start = max(slice->start_ns, view->profile->start_ns) - view->profile->start_ns;

		fprintf(out, "%10s  %s", score_figure(ranking, ranking->all.items[i].score).text,
			view_style(view, STYLE_BOLD));
		text_print(out, slice->label);
		fprintf(out, "%s  (at %s%s)\n", view_style(view, STYLE_PLAIN),
			text_duration(start).text,
			slice->traced_ns < slice->end_ns - slice->start_ns ?
				"; only partly traced" :
				"");
		for (u32 j = 0; j < causes->count; j++)
			print_cause(out, ranking, &causes->items[j]);
	}
	if (listed < ranking->all.count)
		fprintf(out, "(%s more, none above %s)\n",
			text_count(ranking->all.count - listed).text,
			score_figure(ranking, ranking->all.items[listed].score).text);
}

static int json_slice(struct json *json, const struct ranking *ranking, const struct slice *slice,
		      struct tracedec_error *err)
{
	struct rows rows = {};
	struct view view;
	int ret = view_init(&view, slice->profile, &ranking->view->opts, err);

	ret = ret ?: rows_sum(&rows, &view, view.opts.by, err);
	if (!ret) {
		json_object(json, NULL);
		json_string(json, "label", slice->label);
		json_u64(json, "start_ns", slice->start_ns);
		json_u64(json, "end_ns", slice->end_ns);
		json_u64(json, "samples", slice->profile->samples);
		json_u64(json, "total", view.total);
		listing_json(json, &rows, view.opts.by);
		json_object_end(json);
	}
	rows_free(&rows);
	view_free(&view);
	return ret;
}

static void json_causes(struct json *json, const struct ranking *ranking,
			const struct causes *causes)
{
	json_array(json, "causes");
	for (const struct cause *cause = causes->items; cause < causes->items + causes->count;
	     cause++) {
		json_object(json, NULL);
		json_string(json, "thread", cause->thread);
		json_string(json, "state", cause->state);
		if (ranking->timed)
			json_u64(json, "excess_us", cause->excess / NSEC_PER_USEC);
		else
			json_u64(json, "excess_samples", cause->excess);
		stack_json(json, "stack", cause->stack);
		json_string(json, "waker", cause->waker);
		json_object_end(json);
	}
	json_array_end(json);
}

int ranking_json(struct json *json, const struct ranking *ranking, struct tracedec_error *err)
{
	const struct slices *slices = ranking->slices;

	json_array(json, "slices");
	array_for_each(slice, &slices->all) {
		int ret = json_slice(json, ranking, slice, err);

		if (ret)
			return ret;
	}
	json_array_end(json);
	json_u64(json, "unsliced", slices->whole->samples - slices->samples);
	json_array(json, "slowest");
	for (size_t i = 0; i < ranking->causes.count; i++) {
		json_object(json, NULL);
		json_u64(json, "slice", ranking->all.items[i].slice - slices->all.items);
		json_causes(json, ranking, &ranking->causes.items[i]);
		json_object_end(json);
	}
	json_array_end(json);
	return 0;
}
