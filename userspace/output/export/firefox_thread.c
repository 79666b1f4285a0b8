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

struct thread_writer {
	struct json *json;
	const struct event_log *log;
	const struct firefox_track *track;
	u64 start_ns;
	struct labels labels;
	struct labels modules;
	struct tree tree;
	size_t nr_samples;
	size_t nr_waits;
	bool has_cpu_time;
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

/* Whatever has a weight in the view is a sample to the viewer. */
static bool is_sample(const struct tracedec_event *event)
{
	return event->period;
}

static bool is_wait(const struct tracedec_event *event)
{
	return event->activity > TRACEDEC_RUNNING;
}

/* Only the first call for a stack adds to the tree. */
static u32 node_of(struct thread_writer *writer, const struct tracedec_event *event)
{
	const struct tracedec_entry entry = entry_of_event(event);

	return tree_place(&writer->tree, TREE_ROOT, &entry);
}

static int gather(struct thread_writer *writer, struct tracedec_error *err)
{
	const struct label *label;

	array_for_each(index, &writer->track->events) {
		const struct tracedec_event event = event_log_at(writer->log, *index);

		if (is_sample(&event) || (is_wait(&event) && event.stack))
			node_of(writer, &event);
		writer->nr_samples += is_sample(&event);
		writer->nr_waits += is_wait(&event);
		writer->has_cpu_time |= is_sample(&event) && event.counter && event.duration_ns;
	}
	table_for_each(label, &writer->labels.all)
		if (label->module[0])
			labels_text(&writer->modules, label->module, LABEL_TEXT);
	return writer->modules.failed || writer->labels.failed || writer->tree.failed ?
		       fail_memory(err) :
		       0;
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

typedef void (*write_cell_fn)(struct thread_writer *writer, const struct tracedec_event *event);

/* Writes a column that has a row for each of the thread's events that is @wanted. */
static void event_column(struct thread_writer *writer, const char *name,
			 bool (*wanted)(const struct tracedec_event *event),
			 write_cell_fn write_cell)
{
	json_array(writer->json, name);
	array_for_each(index, &writer->track->events) {
		const struct tracedec_event event = event_log_at(writer->log, *index);

		if (wanted(&event))
			write_cell(writer, &event);
	}
	json_array_end(writer->json);
}

static bool weighs_time(const struct thread_writer *writer)
{
	return writer->log->view.opts.time != TRACEDEC_TIME_CPU;
}

static void stack_cell(struct thread_writer *writer, const struct tracedec_event *event)
{
	write_stack(writer->json, NULL, node_of(writer, event));
}

static void start_cell(struct thread_writer *writer, const struct tracedec_event *event)
{
	write_time(writer, NULL, event->time_ns);
}

static void end_cell(struct thread_writer *writer, const struct tracedec_event *event)
{
	write_time(writer, NULL, event->time_ns + event->duration_ns);
}

static void weight_cell(struct thread_writer *writer, const struct tracedec_event *event)
{
	if (weighs_time(writer))
		json_decimal(writer->json, NULL, event->period, 3);
	else
		json_u64(writer->json, NULL, event->period);
}

static void cpu_time_cell(struct thread_writer *writer, const struct tracedec_event *event)
{
	json_u64(writer->json, NULL, event->counter ? event->duration_ns / NSEC_PER_USEC : 0);
}

static void activity_cell(struct thread_writer *writer, const struct tracedec_event *event)
{
	json_u64(writer->json, NULL, activity_string(writer, event->activity));
}

static void wait_cell(struct thread_writer *writer, const struct tracedec_event *wait)
{
	struct json *json = writer->json;

	json_object(json, NULL);
	json_string(json, "type", FIREFOX_WAIT_MARKER);
	if (wait->waker)
		json_string(json, "waker", wait->waker->name);
	if (wait->waker && wait->waker->tid >= 0)
		json_s64(json, "wakerTid", wait->waker->tid);
	if (wait->stack) {
		json_object(json, "cause");
		write_time(writer, "time", wait->time_ns);
		write_stack(json, "stack", node_of(writer, wait));
		json_object_end(json);
	}
	json_object_end(json);
}

static void write_samples(struct thread_writer *writer)
{
	table_start(writer->json, "samples", writer->nr_samples);
	json_string(writer->json, "weightType", weighs_time(writer) ? "tracing-ms" : "samples");
	event_column(writer, "stack", is_sample, stack_cell);
	event_column(writer, "time", is_sample, start_cell);
	event_column(writer, "weight", is_sample, weight_cell);

	/* Without this the viewer draws a thread as busy from each sample to the next. */
	if (writer->has_cpu_time)
		event_column(writer, "threadCPUDelta", is_sample, cpu_time_cell);
	json_object_end(writer->json);
}

static void write_markers(struct thread_writer *writer)
{
	table_start(writer->json, "markers", writer->nr_waits);
	event_column(writer, "name", is_wait, activity_cell);
	event_column(writer, "startTime", is_wait, start_cell);
	event_column(writer, "endTime", is_wait, end_cell);
	constant_column(writer->json, "phase", writer->nr_waits, PHASE_INTERVAL);
	constant_column(writer->json, "category", writer->nr_waits, FIREFOX_WAIT);
	event_column(writer, "data", is_wait, wait_cell);
	json_object_end(writer->json);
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
	json_bool(json, "showMarkersInTimeline", writer->nr_waits);
	null_column(json, "pausedRanges", 0);
}

int firefox_thread_write(struct json *json, const struct event_log *log,
			 const struct firefox_track *track, u64 start_ns,
			 struct tracedec_error *err)
{
	struct thread_writer writer = {
		.json = json, .log = log, .track = track, .start_ns = start_ns
	};
	u32 last = track->events.items[track->events.count - 1];
	int ret;

	labels_init(&writer.labels, LABEL_FUNCTIONS);
	labels_init(&writer.modules, LABEL_FUNCTIONS);
	ret = tree_init(&writer.tree, &writer.labels, err) ?: gather(&writer, err);
	if (!ret) {
		json_object(json, NULL);
		write_identity(&writer, track, event_log_at(log, last).thread);
		write_samples(&writer);
		write_markers(&writer);
		write_stacks(&writer);
		write_frames(&writer);
		write_functions(&writer);
		write_resources(&writer);
		write_strings(&writer);
		json_object_end(json);
	}
	if (!ret && (writer.modules.failed || writer.labels.failed || writer.tree.failed))
		ret = fail_memory(err);
	tree_free(&writer.tree);
	labels_free(&writer.labels);
	labels_free(&writer.modules);
	return ret;
}
