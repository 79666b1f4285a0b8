// SPDX-License-Identifier: GPL-2.0-only
/* A diff as text, which sets the noise apart, and as JSON, which has every row. */
#include <inttypes.h>
#include <math.h>

#include "output/diff/diff.h"
#include "output/report/summary.h"

#define SIGNIFICANT_ROWS 40
#define NOISE_ROWS 10
#define SMALLEST_BRANCH 50 /* text leaves out those under this fraction of the function's total */
#define MAX_INDENT 30

static const char *const side_names[NR_SIDES] = { "Before", "After" };

struct printer {
	FILE *out;
	const struct tracedec_diff *diff;
	struct view view; /* only for its options */
};

/* Numbers are written by hand, since printf() would follow the caller's locale. */
static struct number_text format_tenths(double percent, bool with_sign, const char *suffix)
{
	s64 tenths = llround(fmax(fmin(10 * percent, 1e15), -1e15));
	const char *sign = tenths < 0 ? "-" : with_sign && tenths ? "+" : "";
	struct number_text number;

	snprintf(number.text, sizeof(number.text), "%s%" PRId64 ".%d%s", sign, imaxabs(tenths) / 10,
		 (int)(imaxabs(tenths) % 10), suffix);
	return number;
}

static u64 whole_number(double value)
{
	return value < 0x1p63 ? (u64)llround(value) : UINT64_MAX;
}

static struct number_text format_amount(const struct runs *runs, double amount)
{
	if (!strcmp(runs->unit, "ns"))
		return text_duration(whole_number(amount));
	if (!strcmp(runs->unit, "us"))
		return text_duration(whole_number(amount * NSEC_PER_USEC));
	return text_count(whole_number(amount));
}

static struct number_text format_side(const struct tracedec_diff *diff,
				      const struct comparison *comparison, u8 side)
{
	if (!comparison->amount[side])
		return (struct number_text){ "-" };
	if (diff->absolute)
		return format_amount(&diff->runs, comparison->amount[side]);
	return format_tenths(100 * comparison->share[side], false, "%");
}

static void print_side(const struct printer *printer, u8 side)
{
	const struct runs *runs = &printer->diff->runs;
	FILE *out = printer->out;
	unsigned int count;
	struct diff_run sum = runs_sum_side(runs, side, &count);

	summary_begin_line(printer->out, &printer->view, STYLE_BOLD, side_names[side]);
	array_for_each(run, &runs->all) {
		if (run->side == side && count == 1)
			text_print(out, run->name);
	}
	if (count > 1)
		fprintf(out, "%u runs", count);
	fprintf(out, ": %s samples", text_count(sum.samples).text);
	if (runs->event) {
		fputs(" of ", out);
		text_print(out, runs->event);
	}
	if (sum.duration_ns)
		fprintf(out, " in %s", text_duration(sum.duration_ns).text);
	fprintf(out, ", %s lost", text_count(sum.lost).text);
	if (strcmp(runs->unit, "samples"))
		fprintf(out, "; %s compared%s", format_amount(runs, (double)sum.total / count).text,
			count > 1 ? " for each run" : "");
	if (sum.incomplete)
		fprintf(out, "; %s in stacks that are not whole",
			text_percent(sum.incomplete, sum.total).text);
	putc('\n', out);
}

static void print_summary(const struct printer *printer)
{
	const struct runs *runs = &printer->diff->runs;

	for (u8 side = 0; side < NR_SIDES; side++)
		print_side(printer, side);
	summary_begin_line(printer->out, &printer->view, STYLE_BOLD, "Noise");
	fputs(runs->all.count > NR_SIDES ?
		      "from sampling and from the spread between the runs\n" :
		      "from sampling alone; add runs with --before and --after to measure the rest\n",
	      printer->out);
	array_for_each(run, &runs->all) {
		array_for_each(health, &run->health) {
			summary_begin_line(printer->out, &printer->view, STYLE_WARNING, "Warning");
			text_print(printer->out, run->name);
			fputs(": ", printer->out);
			summary_print_health(printer->out, health);
		}
	}
	putc('\n', printer->out);
}

static void print_heading(const struct printer *printer, const char *weight, const char *rows)
{
	fprintf(printer->out, "%s%5s %-6s %9s  %7s  %6d%% interval    %s%s\n",
		view_style(&printer->view, STYLE_BOLD), weight, "before", "after", "change",
		CONFIDENCE, rows, view_style(&printer->view, STYLE_PLAIN));
}

static void print_row(const struct printer *printer, const struct change *change,
		      const struct comparison *shown)
{
	const struct view *view = &printer->view;
	FILE *out = printer->out;
	size_t used;

	fputs(view_style(view, shown->significant ? STYLE_PLAIN : STYLE_FAINT), out);
	used = fprintf(out, "%12s %9s  %7s  %6s to %6s %c  %*s",
		       format_side(printer->diff, shown, TRACEDEC_BEFORE).text,
		       format_side(printer->diff, shown, TRACEDEC_AFTER).text,
		       format_tenths(100 * comparison_change(shown), true, "").text,
		       format_tenths(100 * shown->low, true, "").text,
		       format_tenths(100 * shown->high, true, "").text,
		       shown->significant ? '*' : ' ', (int)min(change->depth, (u32)MAX_INDENT),
		       "");
	text_print_cut(out, change->public.name,
		       view_room(view, used + text_width(change->public.module) + 2));
	if (*change->public.module && view->opts.by == TRACEDEC_BY_FUNCTION) {
		fprintf(out, "  %s", view_style(view, STYLE_FAINT));
		text_print(out, change->public.module);
	}
	fprintf(out, "%s\n", view_style(view, STYLE_PLAIN));
}

static void print_rest(const struct printer *printer, size_t count)
{
	if (count)
		fprintf(printer->out, "%s(%s more)%s\n", view_style(&printer->view, STYLE_FAINT),
			text_count(count).text, view_style(&printer->view, STYLE_PLAIN));
}

/* Prints the rows of one class. Returns how many there are. */
static size_t print_section(const struct printer *printer, const char *title, bool significant,
			    bool diluted)
{
	size_t limit = view_limit(&printer->view, significant ? SIGNIFICANT_ROWS : NOISE_ROWS);
	bool by_total = printer->view.opts.flags & TRACEDEC_VIEW_SORT_TOTAL;
	size_t count = 0;

	array_for_each(change, &printer->diff->functions.all) {
		const struct comparison *shown = by_total ? &change->total : &change->self;

		if (shown->significant != significant || shown->diluted != diluted ||
		    !(shown->amount[TRACEDEC_BEFORE] || shown->amount[TRACEDEC_AFTER]))
			continue;
		if (!count)
			fputs(title, printer->out);
		if (count++ < limit)
			print_row(printer, change, shown);
	}
	print_rest(printer, count - min(count, limit));
	return count;
}

static void print_table(const struct printer *printer)
{
	const struct tracedec_view_opts *opts = &printer->view.opts;

	print_heading(printer, opts->flags & TRACEDEC_VIEW_SORT_TOTAL ? "Total" : "Self",
		      opts->by == TRACEDEC_BY_MODULE ? "Module" : "Function");
	if (!print_section(printer, "", true, false))
		fputs("No change is significant.\n", printer->out);
	print_section(printer, "\nSmaller only because the others grew:\n", false, true);
	print_section(printer, "\nWithin the noise:\n", false, false);
}

static double larger_share(const struct change *change)
{
	return fmax(change->total.share[TRACEDEC_BEFORE], change->total.share[TRACEDEC_AFTER]);
}

/* Below a row that is noise, only its direct calls are worth a line. */
static void print_tree(const struct printer *printer)
{
	const struct change *changes = printer->diff->calls.all.items;
	size_t count = printer->diff->calls.all.count, shown = 0;
	size_t limit = view_limit(&printer->view, SIGNIFICANT_ROWS);
	u32 cut_depth = UINT32_MAX;

	print_heading(printer, "Total",
		      printer->view.opts.callers ? "Function, then its callers" :
						   "Function, then what it calls");
	for (size_t i = 0; i < count; i++) {
		const struct change *change = &changes[i];
		bool is_large = larger_share(change) * SMALLEST_BRANCH >= larger_share(changes);

		if (change->depth > cut_depth)
			continue;
		cut_depth = change->depth;
		if (limit != SIZE_MAX && !change->total.significant &&
		    !(is_large && change->depth <= 1))
			continue;
		if (shown >= limit && change->depth > 1)
			continue;
		cut_depth = UINT32_MAX;
		print_row(printer, change, &change->total);
		shown++;
	}
	print_rest(printer, count - shown);
}

static void json_percent(struct json *json, const char *key, double share)
{
	json_decimal(json, key, llround(fmax(fmin(share * 1e6, 1e18), -1e18)), 4);
}

/* The test of a row of the table is of its self weight, and that of a tree's is of its total. */
static void json_changes(struct json *json, const char *key, const struct changes *changes,
			 bool is_tree)
{
	json_array(json, key);
	array_for_each(change, &changes->all) {
		const struct comparison *tested = is_tree ? &change->total : &change->self;

		json_object(json, NULL);
		json_string(json, "name", change->public.name);
		json_string(json, "module", change->public.module);
		if (is_tree) {
			json_s64(json, "parent", change->parent);
			json_u64(json, "depth", change->depth);
		}
		json_percent(json, "before", tested->share[TRACEDEC_BEFORE]);
		json_percent(json, "after", tested->share[TRACEDEC_AFTER]);
		json_percent(json, "before_total", change->total.share[TRACEDEC_BEFORE]);
		json_percent(json, "after_total", change->total.share[TRACEDEC_AFTER]);
		json_u64(json, "before_amount", whole_number(tested->amount[TRACEDEC_BEFORE]));
		json_u64(json, "after_amount", whole_number(tested->amount[TRACEDEC_AFTER]));
		json_percent(json, "low", tested->low);
		json_percent(json, "high", tested->high);
		json_bool(json, "significant", tested->significant);
		json_bool(json, "total_significant", change->total.significant);
		json_bool(json, "diluted", tested->diluted);
		json_object_end(json);
	}
	json_array_end(json);
}

static void json_run(struct json *json, const struct diff_run *run)
{
	json_object(json, NULL);
	json_string(json, "name", run->name);
	json_string(json, "side", run->side == TRACEDEC_BEFORE ? "before" : "after");
	json_u64(json, "samples", run->samples);
	json_u64(json, "lost", run->lost);
	json_u64(json, "total", run->total);
	json_u64(json, "incomplete", run->incomplete);
	json_array(json, "health");
	array_for_each(health, &run->health) {
		json_object(json, NULL);
		json_string(json, "code", health->code);
		json_string(json, "message", health->message);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
}

void diff_json(struct json *json, const struct tracedec_diff *diff)
{
	json_u64(json, "version", 1);
	json_string(json, "event", diff->runs.event);
	json_string(json, "unit", diff->runs.unit);
	json_bool(json, "absolute", diff->absolute);
	json_u64(json, "confidence", CONFIDENCE);
	json_array(json, "runs");
	array_for_each(run, &diff->runs.all)
		json_run(json, run);
	json_array_end(json);
	json_changes(json, "rows", &diff->functions, false);
	if (diff->calls.all.count)
		json_changes(json, diff->opts.callers ? "callers" : "callees", &diff->calls, true);
}

int tracedec_diff_report(struct tracedec_diff *diff, FILE *out, struct tracedec_error *err)
{
	const struct printer printer = { out, diff, { .opts = diff->opts } };
	struct json json = { .out = out };
	int ret = diff_finish(diff, err);

	if (ret)
		return ret;
	if (diff->opts.flags & TRACEDEC_VIEW_JSON) {
		json_object(&json, NULL);
		diff_json(&json, diff);
		json_object_end(&json);
		json_newline(&json);
		return text_flush(out, err);
	}
	if (!(diff->opts.flags & TRACEDEC_VIEW_NO_SUMMARY))
		print_summary(&printer);
	if (diff->calls.all.count)
		print_tree(&printer);
	else
		print_table(&printer);
	return text_flush(out, err);
}
