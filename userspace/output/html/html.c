// SPDX-License-Identifier: GPL-2.0-only
/*
 * The flame graph page: the files of page/, which the build joins, around a profile in JSON.
 *
 * The profile is one tree of all stacks, under their threads' names, and a list of entries that
 * each point to a node and carry a weight for every kind of time. The page does the filtering and
 * the summing. Both are written as columns, which parse much faster than objects.
 */
#include "output/report/summary.h"
#include "output/tree.h"

#define PLACEHOLDER "@PROFILE@"
#define NR_TIMES (TRACEDEC_TIME_WALL + 1)

__asm__(".pushsection .rodata\n"
	"page_template: .incbin \"page.html\"\n"
	".byte 0\n"
	".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

struct placed_entry {
	u32 index; /* in the profile */
	u32 thread;
	u32 node;
	u32 waker_node; /* where the stack ends when its waker is shown */
};

struct page {
	struct view views[NR_TIMES];
	const struct tracedec_status *status;
	struct labels labels;
	struct tree tree;
	struct table threads; /* of pointers */
	ARRAY(struct placed_entry) entries;
};

static const char *const time_names[NR_TIMES] = { "cpu", "blocked", "wall" };

static bool has_weight(const struct page *page, size_t index)
{
	for (u32 time = 0; time < NR_TIMES; time++) {
		if (page->views[time].weights[index])
			return true;
	}
	return false;
}

static int place_entries(struct page *page, const struct tracedec_profile *profile,
			 struct tracedec_error *err)
{
	struct tree *tree = &page->tree;

	for (size_t i = 0; i < profile->nr_entries; i++) {
		const struct tracedec_entry *entry = profile->entries[i];
		struct placed_entry *placed;
		const void *thread;

		if (!has_weight(page, i))
			continue;
		thread = table_add(&page->threads, &entry->thread);
		placed = array_add(&page->entries);
		if (!thread || !placed)
			return fail_memory(err);
		placed->index = i;
		placed->thread = table_index(&page->threads, thread);
		placed->node = tree_place(tree, tree_thread(tree, entry->thread), entry);
		placed->waker_node = entry->waker ?
					     tree_place_waker(tree, placed->node, entry->waker) :
					     TREE_ROOT;
	}
	return tree_finish(tree, err);
}

static void write_tree(struct json *json, const struct page *page)
{
	const struct label *label;

	json_array(json, "labels");
	table_for_each(label, &page->labels.all) {
		json_array(json, NULL);
		json_string(json, NULL, label->name);
		json_string(json, NULL, label->module);
		json_u64(json, NULL, label->kind);
		json_array_end(json);
	}
	json_array_end(json);

	/* How far back each node's parent is, which is mostly 1, and its label. */
	json_array(json, "nodes");
	for (u32 i = 1; i < page->tree.nodes.count; i++) {
		json_u64(json, NULL, i - tree_at(&page->tree, i)->parent);
		json_u64(json, NULL, tree_at(&page->tree, i)->label);
	}
	json_array_end(json);
}

static void write_entries(struct json *json, const struct page *page)
{
	const struct tracedec_thread **thread;

	json_array(json, "threads");
	table_for_each(thread, &page->threads) {
		json_object(json, NULL);
		json_string(json, "name", (*thread)->name);
		json_string(json, "process", (*thread)->process_name);
		json_s64(json, "pid", (*thread)->pid);
		json_s64(json, "tid", (*thread)->tid);
		json_object_end(json);
	}
	json_array_end(json);

	json_array(json, "entries");
	array_for_each(entry, &page->entries) {
		json_u64(json, NULL, entry->thread);
		json_u64(json, NULL, entry->node);
		json_u64(json, NULL, entry->waker_node);
	}
	json_array_end(json);
}

static void write_time(struct json *json, const struct page *page, enum tracedec_time time)
{
	const struct view *view = &page->views[time];
	struct tracedec_error why;

	json_object(json, time_names[time]);
	json_string(json, "unit", view->unit);
	if (summary_explain_empty(view, page->status, &why))
		json_string(json, "note", why.message);
	json_array(json, "weights");
	for (size_t i = 0; view->total && i < page->entries.count; i++)
		json_u64(json, NULL, view->weights[page->entries.items[i].index]);
	json_array_end(json);
	json_object_end(json);
}

static void write_page(FILE *out, const struct page *page, const struct tracedec_view_opts *opts)
{
	const char *placeholder = strstr(page_template, PLACEHOLDER);
	struct json json = { .out = out };

	fwrite(page_template, 1, placeholder - page_template, out);
	json_object(&json, NULL);
	summary_json(&json, &page->views[TRACEDEC_TIME_CPU], page->status);
	json_string(&json, "title", opts->title ? opts->title : "Profile");
	json_string(&json, "time", time_names[min(opts->time, (u32)TRACEDEC_TIME_WALL)]);
	json_bool(&json, "wakers", opts->flags & TRACEDEC_VIEW_WAKERS);
	write_tree(&json, page);
	write_entries(&json, page);
	json_object(&json, "times");
	for (u32 time = 0; time < NR_TIMES; time++)
		write_time(&json, page, time);
	json_object_end(&json);
	json_object_end(&json);
	fputs(placeholder + strlen(PLACEHOLDER), out);
}

int tracedec_export_html(struct tracedec_session *session, const struct tracedec_profile *profile,
			 const struct tracedec_view_opts *user_opts, FILE *out,
			 struct tracedec_error *err)
{
	struct page page = { .threads = { .key_size = sizeof(void *),
					  .entry_size = sizeof(void *) } };
	struct tracedec_view_opts opts;
	int ret = view_copy_opts(&opts, user_opts, err);

	labels_init(&page.labels, LABEL_FUNCTIONS);
	for (u32 time = 0; !ret && time < NR_TIMES; time++) {
		struct tracedec_view_opts timed = opts;

		timed.time = time;
		ret = view_init(&page.views[time], profile, &timed, err);
	}
	ret = ret ?: tracedec_status(session, &page.status, err);
	ret = ret ?: tree_init(&page.tree, &page.labels, err);
	ret = ret ?: place_entries(&page, profile, err);
	if (!ret) {
		write_page(out, &page, &opts);
		ret = text_flush(out, err);
	}
	array_free(&page.entries);
	table_free(&page.threads);
	tree_free(&page.tree);
	labels_free(&page.labels);
	for (u32 time = 0; time < NR_TIMES; time++)
		view_free(&page.views[time]);
	return ret;
}
