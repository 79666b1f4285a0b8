// SPDX-License-Identifier: GPL-2.0-only
/*
 * The flame graph page: the files of page/, which the build joins, around a profile.
 *
 * The profile is one tree of all stacks, and a list of entries that each point to a node and have
 * a thread, weights and a spread over time. The page does the filtering and the summing.
 * page/profile.js reads what encode_entry() writes.
 */
#include "output/html/page_data.h"
#include "output/html/page_source.h"
#include "output/program_frames.h"
#include "output/report/summary.h"
#include "profile/accumulator.h"
#include "session/inspect.h"

#define NR_TIMES (TRACEDEC_TIME_WALL + 1)

/* An entry's flags start with its verdict. Those of most samples fit in one digit. */
#define ONE_BUCKET BIT(3)
#define HAS_GAP BIT(4)
#define HAS_WAKER BIT(5)
#define ACTIVITY_SHIFT 6

PAGE_TEMPLATE(page_template, "page.html");

struct placed_entry {
	u32 name; /* the label of its thread's name */
	u32 end; /* the node at which its stack ends when its waker is shown */
	u32 index; /* in the profile */
	u32 thread;
	u32 node;
	u32 line_node;
};

struct page {
	struct tracedec_view_opts opts;
	struct accumulator *accumulator; /* NULL if the caller gave a profile */
	const struct tracedec_profile *profile;
	const struct tracedec_status *status;
	struct view views[NR_TIMES];
	struct page_tree functions;
	struct page_tree lines;
	struct table threads; /* of pointers */
	ARRAY(struct placed_entry) entries;
	struct buffer encoded; /* the entries, and then the running time of each thread */
};

static bool has_source(const struct page *page)
{
	return page->opts.flags & TRACEDEC_VIEW_SOURCE;
}

/* A trace without times has none. */
static const struct timeline *timeline_of(const struct page *page)
{
	if (!page->accumulator || !page->profile->end_ns || !page->accumulator->timeline.width_ns)
		return NULL;
	return &page->accumulator->timeline;
}

static u64 weight_of(const struct page *page, enum tracedec_time time, size_t index)
{
	return page->views[time].weights[index];
}

/* No entry is both a sample and a wait. */
static u64 own_weight(const struct page *page, size_t index)
{
	return weight_of(page, TRACEDEC_TIME_CPU, index) +
	       weight_of(page, TRACEDEC_TIME_BLOCKED, index);
}

static bool place_entry(struct page *page, size_t index)
{
	const struct tracedec_entry *entry = page->profile->entries[index];
	const void *thread = table_add(&page->threads, &entry->thread);
	struct tree *tree = &page->functions.tree;
	struct placed_entry placed = { .index = index };

	if (!thread)
		return false;
	placed.name = labels_text(tree->labels, entry->thread->name, LABEL_THREAD);
	placed.thread = table_index(&page->threads, thread);
	placed.node = tree_place(tree, TREE_ROOT, entry);
	placed.end = entry->waker ? tree_place_waker(tree, placed.node, entry->waker) : placed.node;
	if (has_source(page))
		placed.line_node = tree_place(&page->lines.tree, TREE_ROOT, entry);
	return array_push(&page->entries, placed);
}

static int entry_order(const void *left, const void *right)
{
	const struct placed_entry *a = left, *b = right;

	return compare(a->name, b->name) ?: compare(a->end, b->end) ?: compare(a->index, b->index);
}

/* Sorts the entries so that those of any box of the graph are adjacent. */
static int place_entries(struct page *page, struct tracedec_error *err)
{
	int ret;

	for (size_t i = 0; i < page->profile->nr_entries; i++) {
		if ((own_weight(page, i) || weight_of(page, TRACEDEC_TIME_WALL, i)) &&
		    !place_entry(page, i))
			return fail_memory(err);
	}
	ret = page_tree_number(&page->functions, &page->functions.tree, err);
	ret = ret ?: page_tree_number(&page->lines, &page->lines.tree, err);
	if (ret)
		return ret;
	array_for_each(entry, &page->entries) {
		entry->end = page->functions.numbers[entry->end];
		entry->node = page->functions.numbers[entry->node];
		entry->line_node = page->lines.numbers[entry->line_node];
	}
	array_sort(&page->entries, entry_order);
	return 0;
}

static u64 greatest_common_divisor(u64 a, u64 b)
{
	while (b) {
		u64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/*
 * A series is a list of runs of buckets with equal amounts, ended by 0. A run is twice its distance
 * from the previous one plus 1, or plus 2 if its length follows; and then its amount. Amounts are
 * in microseconds for spans, and in proportion for samples.
 */
static void encode_series(struct buffer *out, const struct timeline *timeline,
			  const struct timeline_cell *cells, size_t count)
{
	u64 next = timeline->first_ns / timeline->width_ns, unit = 0;

	for (size_t i = 0; i < count; i++)
		unit = cells[i].is_span ? NSEC_PER_USEC :
					  greatest_common_divisor(unit, cells[i].amount);
	for (size_t i = 0, length; unit && i < count; i += length) {
		for (length = 1; i + length < count &&
				 cells[i + length].amount == cells[i].amount &&
				 cells[i + length].bucket == cells[i].bucket + length;)
			length++;
		page_add_number(out, 2 * (cells[i].bucket - next) + (length > 1 ? 2 : 1));
		if (length > 1)
			page_add_number(out, length);
		page_add_number(out, max(add_capped(cells[i].amount, unit / 2) / unit, (u64)1));
		next = cells[i].bucket + length;
	}
	page_add_number(out, 0);
}

static void encode_entry(struct page *page, const struct placed_entry *placed, u32 previous_end)
{
	const struct tracedec_entry *entry = page->profile->entries[placed->index];
	const struct timeline *timeline = timeline_of(page);
	const struct timeline_cell *cells = NULL;
	struct buffer *out = &page->encoded;
	size_t count = 0;

	if (timeline)
		cells = timeline_series(timeline,
					aggregate_series_of_entry(page->accumulator->whole, entry),
					&count);
	page_add_number(out, entry->verdict | entry->activity << ACTIVITY_SHIFT |
				     (count == 1 ? ONE_BUCKET : 0) |
				     (entry->waker ? HAS_WAKER : 0) |
				     (entry->stack_flags & TRACEDEC_STACK_GAP ? HAS_GAP : 0));
	page_add_number(out, placed->thread);
	page_add_number(out, placed->end - previous_end);
	if (entry->waker)
		page_add_number(out, placed->end - placed->node);
	if (entry->activity != TRACEDEC_SAMPLE)
		page_add_number(out, entry_frames_below_self(entry));
	if (has_source(page))
		page_add_number(out, placed->line_node);
	page_add_number(out, own_weight(page, placed->index));
	page_add_number(out, weight_of(page, TRACEDEC_TIME_WALL, placed->index));
	if (count == 1)
		page_add_number(out, cells->bucket - timeline->first_ns / timeline->width_ns);
	else if (timeline)
		encode_series(out, timeline, cells, count);
}

/* Nodes are differences from the previous entry's, and begin anew with each thread name. */
static int encode_entries(struct page *page, struct tracedec_error *err)
{
	const struct timeline *timeline = timeline_of(page);
	const struct tracedec_thread **thread;

	page_add_number(&page->encoded, page->entries.count);
	array_for_each(entry, &page->entries) {
		bool continues = entry > page->entries.items && entry[-1].name == entry->name;

		encode_entry(page, entry, continues ? entry[-1].end : TREE_ROOT);
	}
	table_for_each(thread, &page->threads) {
		const struct timeline_cell *cells;
		size_t count;

		if (!timeline)
			break;
		cells = timeline_series(
			timeline, aggregate_series_of_thread(page->accumulator->whole, *thread),
			&count);
		encode_series(&page->encoded, timeline, cells, count);
	}
	return page->encoded.failed ? fail_memory(err) : 0;
}

static void write_threads(struct json *json, struct page *page)
{
	const struct tracedec_thread **thread;

	json_array(json, "threads");
	table_for_each(thread, &page->threads) {
		json_object(json, NULL);
		json_u64(json, "label",
			 labels_text(&page->functions.labels, (*thread)->name, LABEL_THREAD));
		json_string(json, "process", (*thread)->process_name);
		json_s64(json, "pid", (*thread)->pid);
		json_s64(json, "tid", (*thread)->tid);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_times(struct json *json, const struct page *page)
{
	json_object(json, "times");
	for (u32 time = 0; time < NR_TIMES; time++) {
		struct tracedec_error why;

		json_object(json, view_time_name(time));
		json_string(json, "unit", page->views[time].unit);
		if (summary_explain_empty(&page->views[time], page->status, &why))
			json_string(json, "note", why.message);
		json_object_end(json);
	}
	json_object_end(json);
}

static void write_timeline(struct json *json, const struct timeline *timeline)
{
	u64 first = timeline->first_ns / timeline->width_ns;

	json_object(json, "timeline");
	json_u64(json, "width_us", timeline->width_ns / NSEC_PER_USEC);
	json_u64(json, "first", first);
	json_u64(json, "buckets", timeline->last_ns / timeline->width_ns - first + 1);
	json_object_end(json);
}

static int write_page(FILE *out, struct page *page, struct tracedec_error *err)
{
	struct json json = { .out = out };

	page_begin(&json, page_template);
	summary_json(&json, &page->views[TRACEDEC_TIME_CPU], page->status);
	json_string(&json, "title", page->opts.title ?: "Profile");
	json_string(&json, "filters", page->opts.filters);
	json_string(&json, "time", view_time_name(page->opts.time));
	json_bool(&json, "wakers", page->opts.flags & TRACEDEC_VIEW_WAKERS);
	write_times(&json, page);
	write_threads(&json, page);
	if (timeline_of(page))
		write_timeline(&json, timeline_of(page));
	page_write_tree(&json, "tree", &page->functions, &page->functions.labels);
	page_write_numbers(&json, "entries", &page->encoded);
	if (has_source(page)) {
		page_write_tree(&json, "line_tree", &page->lines, &page->lines.labels);
		if (!page_write_sources(&json, &page->views[TRACEDEC_TIME_CPU]))
			return fail_memory(err);
	}
	return page_end(&json, page_template, err);
}

static int read_profile(struct page *page, struct tracedec_session *session,
			struct tracedec_error *err)
{
	page->accumulator = accumulator_new();
	if (!page->accumulator)
		return fail_memory(err);
	page->accumulator->timeline.enabled = true;
	page->profile = &page->accumulator->profile;
	return session_accumulate(session, page->accumulator, err);
}

int tracedec_export_html(struct tracedec_session *session, const struct tracedec_profile *profile,
			 const struct tracedec_view_opts *opts, FILE *out,
			 struct tracedec_error *err)
{
	struct page page = { .profile = profile, .threads = TABLE_OF_KEYS(void *) };
	int ret = view_copy_opts(&page.opts, opts, err);

	if (!profile)
		ret = ret ?: read_profile(&page, session, err);
	for (u32 time = 0; !ret && time < NR_TIMES; time++) {
		struct tracedec_view_opts timed = page.opts;

		timed.time = time;
		ret = view_init(&page.views[time], page.profile, &timed, err);
	}
	ret = ret ?: tracedec_status(session, &page.status, err);
	ret = ret ?: page_tree_init(&page.functions, LABEL_FUNCTIONS, err);
	ret = ret ?: page_tree_init(&page.lines, LABEL_LINES, err);
	ret = ret ?: place_entries(&page, err);
	ret = ret ?: encode_entries(&page, err);
	ret = ret ?: write_page(out, &page, err);
	buffer_free(&page.encoded);
	array_free(&page.entries);
	table_free(&page.threads);
	page_tree_free(&page.lines);
	page_tree_free(&page.functions);
	for (u32 time = 0; time < NR_TIMES; time++)
		view_free(&page.views[time]);
	accumulator_free(page.accumulator);
	return ret;
}
