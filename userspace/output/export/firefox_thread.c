// SPDX-License-Identifier: GPL-2.0-only
/*
 * A thread has its own tables, each stored as one array to a column. Our labels are at once its
 * strings, its functions and its frames, so a label has one number in all three; the nodes of the
 * call tree, without its root, are its stacks.
 */
#include "output/export/firefox_thread.h"
#include "output/tree.h"

#define PHASE_INTERVAL 1
#define RESOURCE_UNKNOWN 0 /* only a name; a library would invite the viewer to symbolise it */

struct row {
	const struct tracedec_event *event;
	u64 weight;
	u32 node; /* TREE_ROOT if it has no stack */
};

struct thread_writer {
	struct json *json;
	const struct view *view;
	u64 start_ns;
	struct labels labels;
	struct labels modules;
	struct tree tree;
	ARRAY(struct row) samples;
	ARRAY(struct row) waits;
};

/* After the labels and the modules come the names of the activities. */
static u32 activity_string(const struct thread_writer *writer, u32 activity)
{
	return writer->labels.all.count + writer->modules.all.count + activity;
}

static enum firefox_category category_of(const struct label *label)
{
	switch (label->kind) {
	case TRACEDEC_CODE_NATIVE:
		return FIREFOX_NATIVE;
	case TRACEDEC_CODE_KERNEL:
		return FIREFOX_KERNEL;
	case TRACEDEC_CODE_JIT:
		return FIREFOX_JIT;
	case TRACEDEC_CODE_EMULATED:
		return FIREFOX_EMULATED;
	case LABEL_INCOMPLETE:
	case LABEL_GAP:
		return FIREFOX_INCOMPLETE;
	default:
		return FIREFOX_OTHER;
	}
}

static int gather(struct thread_writer *writer, const struct event_log *log,
		  const struct firefox_track *track, struct tracedec_error *err)
{
	const struct label *label;

	array_for_each(index, &track->events) {
		const struct weighted_event *item = &log->events.items[*index];
		const struct tracedec_entry entry = entry_of_event(item->event);
		struct row row = { item->event, item->weight, TREE_ROOT };
		bool is_wait = entry.activity > TRACEDEC_RUNNING;

		if (row.weight || (is_wait && entry.stack))
			row.node = tree_place(&writer->tree, TREE_ROOT, &entry);
		if ((row.weight && !array_push(&writer->samples, row)) ||
		    (is_wait && !array_push(&writer->waits, row)))
			return fail_memory(err);
	}
	table_for_each(label, &writer->labels.all)
		if (label->module[0])
			labels_text(&writer->modules, label->module, LABEL_TEXT);
	return writer->modules.failed ? fail_memory(err) : tree_finish(&writer->tree, err);
}

static void table_start(struct json *json, const char *name, size_t length)
{
	json_object(json, name);
	json_u64(json, "length", length);
}

/* Runs the statement that follows for each row @i, to write that row's value. */
#define for_each_row(json, name, length, i)          \
	for (size_t i = (json_array(json, name), 0); \
	     i < (size_t)(length) || (json_array_end(json), false); i++)

static void null_column(struct json *json, const char *name, size_t length)
{
	for_each_row(json, name, length, i)
		json_null(json, NULL);
}

static void constant_column(struct json *json, const char *name, size_t length, s64 value)
{
	for_each_row(json, name, length, i)
		json_s64(json, NULL, value);
}

static void write_stack(struct json *json, const char *key, u32 node)
{
	if (node == TREE_ROOT)
		json_null(json, key);
	else
		json_u64(json, key, node - 1);
}

static void write_time(const struct thread_writer *writer, const char *key, u64 time)
{
	json_decimal(writer->json, key, time - writer->start_ns, FIREFOX_MS_DECIMALS);
}

static void write_samples(const struct thread_writer *writer)
{
	bool is_time = writer->view->opts.time != TRACEDEC_TIME_CPU, has_cpu_time = false;
	const struct row *rows = writer->samples.items;
	size_t count = writer->samples.count;
	struct json *json = writer->json;

	table_start(json, "samples", count);
	json_string(json, "weightType", is_time ? "tracing-ms" : "samples");
	for_each_row(json, "stack", count, i)
		write_stack(json, NULL, rows[i].node);
	for_each_row(json, "time", count, i)
		write_time(writer, NULL, rows[i].event->time_ns);
	for_each_row(json, "weight", count, i) {
		if (is_time)
			json_decimal(json, NULL, rows[i].weight, 3);
		else
			json_u64(json, NULL, rows[i].weight);
		has_cpu_time |= rows[i].event->counter && rows[i].event->duration_ns;
	}

	/* Without this the viewer draws a thread as busy from each sample to the next. */
	if (has_cpu_time) {
		for_each_row(json, "threadCPUDelta", count, i)
			json_u64(json, NULL,
				 rows[i].event->counter ?
					 rows[i].event->duration_ns / NSEC_PER_USEC :
					 0);
	}
	json_object_end(json);
}

static void write_wait(const struct thread_writer *writer, const struct row *row)
{
	const struct tracedec_event *wait = row->event;
	struct json *json = writer->json;

	json_object(json, NULL);
	json_string(json, "type", FIREFOX_WAIT_MARKER);
	if (wait->waker)
		json_string(json, "waker", wait->waker->name);
	if (wait->waker && wait->waker->tid >= 0)
		json_s64(json, "wakerTid", wait->waker->tid);
	if (wait->stack) {
		json_object(json, "cause");
		write_time(writer, "time", row->event->time_ns);
		write_stack(json, "stack", row->node);
		json_object_end(json);
	}
	json_object_end(json);
}

static void write_markers(const struct thread_writer *writer)
{
	const struct row *rows = writer->waits.items;
	size_t count = writer->waits.count;
	struct json *json = writer->json;

	table_start(json, "markers", count);
	for_each_row(json, "name", count, i)
		json_u64(json, NULL, activity_string(writer, rows[i].event->activity));
	for_each_row(json, "startTime", count, i)
		write_time(writer, NULL, rows[i].event->time_ns);
	for_each_row(json, "endTime", count, i)
		write_time(writer, NULL, rows[i].event->time_ns + rows[i].event->duration_ns);
	constant_column(json, "phase", count, PHASE_INTERVAL);
	constant_column(json, "category", count, FIREFOX_WAIT);
	for_each_row(json, "data", count, i)
		write_wait(writer, &rows[i]);
	json_object_end(json);
}

static void write_stacks(const struct thread_writer *writer)
{
	const struct tree *tree = &writer->tree;
	size_t count = tree->nodes.count - 1;
	struct json *json = writer->json;

	table_start(json, "stackTable", count);
	for_each_row(json, "prefix", count, i)
		write_stack(json, NULL, tree_at(tree, i + 1)->parent);
	for_each_row(json, "frame", count, i)
		json_u64(json, NULL, tree_at(tree, i + 1)->label);
	for_each_row(json, "category", count, i)
		json_u64(json, NULL, category_of(tree_label(tree, i + 1)));
	constant_column(json, "subcategory", count, 0);
	json_object_end(json);
}

static void write_frames(const struct thread_writer *writer)
{
	size_t count = writer->labels.all.count;
	struct json *json = writer->json;

	table_start(json, "frameTable", count);
	for_each_row(json, "func", count, i)
		json_u64(json, NULL, i);
	for_each_row(json, "category", count, i)
		json_u64(json, NULL, category_of(labels_at(&writer->labels, i)));
	constant_column(json, "subcategory", count, 0);
	constant_column(json, "address", count, -1);
	constant_column(json, "inlineDepth", count, 0);
	null_column(json, "nativeSymbol", count);
	null_column(json, "innerWindowID", count);
	null_column(json, "implementation", count);
	null_column(json, "line", count);
	null_column(json, "column", count);
	json_object_end(json);
}

static void write_functions(struct thread_writer *writer)
{
	size_t count = writer->labels.all.count;
	struct json *json = writer->json;

	table_start(json, "funcTable", count);
	for_each_row(json, "name", count, i)
		json_u64(json, NULL, i);
	for_each_row(json, "resource", count, i) {
		const char *module = labels_at(&writer->labels, i)->module;

		json_s64(json, NULL,
			 module[0] ? (s64)labels_text(&writer->modules, module, LABEL_TEXT) : -1);
	}
	for_each_row(json, "isJS", count, i)
		json_bool(json, NULL, false);
	for_each_row(json, "relevantForJS", count, i)
		json_bool(json, NULL, false);
	null_column(json, "fileName", count);
	null_column(json, "lineNumber", count);
	null_column(json, "columnNumber", count);
	json_object_end(json);
}

static void write_resources(const struct thread_writer *writer)
{
	static const char *const symbol_columns[] = { "address", "functionSize", "libIndex",
						      "name" };
	size_t count = writer->modules.all.count;
	struct json *json = writer->json;

	table_start(json, "resourceTable", count);
	for_each_row(json, "name", count, i)
		json_u64(json, NULL, writer->labels.all.count + i);
	constant_column(json, "type", count, RESOURCE_UNKNOWN);
	null_column(json, "lib", count);
	null_column(json, "host", count);
	json_object_end(json);

	table_start(json, "nativeSymbols", 0);
	for (size_t i = 0; i < ARRAY_SIZE(symbol_columns); i++)
		null_column(json, symbol_columns[i], 0);
	json_object_end(json);
}

static void write_strings(const struct thread_writer *writer)
{
	struct json *json = writer->json;
	const struct label *label;

	json_array(json, "stringArray");
	table_for_each(label, &writer->labels.all)
		json_string(json, NULL, label->name);
	table_for_each(label, &writer->modules.all)
		json_string(json, NULL, label->name);
	for (u32 activity = 0; activity <= TRACEDEC_UNINTERRUPTIBLE; activity++)
		json_string(json, NULL, activity_name(activity));
	json_array_end(json);
}

static void write_identity(const struct thread_writer *writer, const struct firefox_track *track,
			   const struct tracedec_thread *thread)
{
	struct json *json = writer->json;

	json_string(json, "name", thread->name);
	json_string(json, "processName", track->process_name);
	json_string(json, "processType", "default");
	json_string(json, "pid", track->pid);
	json_string(json, "tid", track->tid);
	json_bool(json, "isMainThread", thread->pid == thread->tid || thread->pid < 0);
	write_time(writer, "processStartupTime", max(thread->process_start_ns, writer->start_ns));
	json_null(json, "processShutdownTime");
	write_time(writer, "registerTime", max(thread->start_ns, writer->start_ns));
	json_null(json, "unregisterTime");
	json_bool(json, "showMarkersInTimeline", writer->waits.count);
	null_column(json, "pausedRanges", 0);
}

int firefox_thread_write(struct json *json, const struct event_log *log,
			 const struct firefox_track *track, u64 start_ns,
			 struct tracedec_error *err)
{
	struct thread_writer writer = { .json = json, .view = &log->view, .start_ns = start_ns };
	size_t last = track->events.items[track->events.count - 1];
	int ret;

	labels_init(&writer.labels, LABEL_FUNCTIONS);
	labels_init(&writer.modules, LABEL_FUNCTIONS);
	ret = tree_init(&writer.tree, &writer.labels, err) ?: gather(&writer, log, track, err);
	if (!ret) {
		json_object(json, NULL);
		write_identity(&writer, track, log->events.items[last].event->thread);
		write_samples(&writer);
		write_markers(&writer);
		write_stacks(&writer);
		write_frames(&writer);
		write_functions(&writer);
		write_resources(&writer);
		write_strings(&writer);
		json_object_end(json);
	}
	if (!ret && writer.modules.failed)
		ret = fail_memory(err);
	array_free(&writer.samples);
	array_free(&writer.waits);
	tree_free(&writer.tree);
	labels_free(&writer.labels);
	labels_free(&writer.modules);
	return ret;
}
