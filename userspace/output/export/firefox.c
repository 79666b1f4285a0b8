// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Firefox Profiler's "processed" format, which unlike its Gecko format has weights.
 *
 * The viewer upgrades any version that it has ever had, so this stays at one. Its types are in
 * src/types/profile.ts of the viewer's source, and its history in docs-developer/CHANGELOG-formats.md.
 */
#include "base/table.h"
#include "output/export/firefox_thread.h"

#define PROCESSED_VERSION 49
#define GECKO_VERSION 24

static const struct {
	const char *name;
	const char *color;
} categories[] = {
	[FIREFOX_OTHER] = { "Other", "grey" },
	[FIREFOX_NATIVE] = { "Native", "yellow" },
	[FIREFOX_KERNEL] = { "Kernel", "orange" },
	[FIREFOX_JIT] = { "JIT", "green" },
	[FIREFOX_EMULATED] = { "Emulated", "purple" },
	[FIREFOX_INCOMPLETE] = { "Cut stack", "red" },
	[FIREFOX_WAIT] = { "Wait", "lightblue" },
};

/* A thread or a process. Where the trace has no ids, names tell threads apart. */
struct task {
	s64 id;
	u64 start_ns;
	const char *name;
	u32 reuses; /* how many earlier tasks had this id */
	u32 nr_events;
	struct firefox_track track;
};

struct id_count {
	s64 id;
	u32 count;
};

struct task_table {
	struct table tasks;
	struct table ids;
};

static struct task_table task_table_new(void)
{
	return (struct task_table){ TABLE(struct task, name), TABLE(struct id_count, id) };
}

static void task_table_free(struct task_table *table)
{
	table_free(&table->tasks);
	table_free(&table->ids);
}

static struct task *task_table_add(struct task_table *table, s32 id, u64 start_ns, const char *name)
{
	struct task key = { .id = id, .start_ns = start_ns, .name = id < 0 ? name : NULL };
	u32 known = table->tasks.count;
	struct task *task = table_add(&table->tasks, &key);
	struct id_count *seen;

	if (!task || table->tasks.count == known)
		return task;
	seen = table_add(&table->ids, &key.id);
	if (!seen)
		return NULL;
	task->reuses = seen->count++;
	return task;
}

/* The viewer merges tasks whose ids are the same. */
static void spell_id(char *text, size_t size, const struct task *task)
{
	if (task->reuses)
		snprintf(text, size, "%d.%u", (int)task->id, task->reuses);
	else
		snprintf(text, size, "%d", (int)task->id);
}

/* A thread of no known process stands alone. */
static struct task *process_of(struct task_table *processes, struct task *task,
			       const struct tracedec_thread *thread)
{
	return thread->pid < 0 ?
		       task :
		       task_table_add(processes, thread->pid, thread->process_start_ns, NULL);
}

static bool count_event(struct task_table *threads, struct task_table *processes,
			const struct tracedec_thread *thread)
{
	struct task *task = task_table_add(threads, thread->tid, thread->start_ns, thread->name);
	struct task *process = task ? process_of(processes, task, thread) : NULL;

	if (!process)
		return false;

	/* In text, only the main thread knows the name of its process. */
	if (!process->track.process_name || thread->pid == thread->tid || process == task)
		process->track.process_name = thread->process_name;
	task->nr_events++;
	return true;
}

/* The tracks overwrite the log's list of events, since a second list would be as large again. */
static bool make_tracks(struct task_table *threads, struct task_table *processes,
			struct event_log *log)
{
	u32 *next = log->by_time.items;
	struct task *task;

	array_for_each(index, &log->by_time) {
		if (!count_event(threads, processes, event_log_at(log, *index).thread))
			return false;
	}
	log->by_time.count = 0;
	table_for_each(task, &threads->tasks) {
		task->track.events.items = next;
		next += task->nr_events;
	}
	for (u32 i = 0; i < event_log_end(log); i++) {
		const struct tracedec_event event = event_log_at(log, i);
		const struct tracedec_thread *thread = event.thread;

		if (!event_log_holds(log, &event))
			continue;
		task = task_table_add(threads, thread->tid, thread->start_ns, thread->name);
		if (!task)
			return false;
		task->track.events.items[task->track.events.count++] = i;
	}
	table_for_each(task, &threads->tasks) {
		if (!event_log_sort(log, task->track.events.items, task->track.events.count))
			return false;
	}
	return true;
}

static int write_thread(struct json *json, const struct event_log *log,
			struct task_table *processes, struct task *task, u64 start_ns,
			struct tracedec_error *err)
{
	struct firefox_track *track = &task->track;
	const struct tracedec_thread *thread = event_log_at(log, track->events.items[0]).thread;
	const struct task *process = process_of(processes, task, thread);

	if (!process)
		return fail_memory(err);
	track->process_name = process->track.process_name;
	spell_id(track->pid, sizeof(track->pid), process);
	spell_id(track->tid, sizeof(track->tid), task);
	return firefox_thread_write(json, log, track, start_ns, err);
}

static int write_threads(struct json *json, struct event_log *log, u64 start_ns,
			 struct tracedec_error *err)
{
	struct task_table threads = task_table_new(), processes = task_table_new();
	struct task *task;
	int ret = make_tracks(&threads, &processes, log) ? 0 : fail_memory(err);

	json_array(json, "threads");
	table_for_each(task, &threads.tasks)
		ret = ret ?: write_thread(json, log, &processes, task, start_ns, err);
	json_array_end(json);
	task_table_free(&threads);
	task_table_free(&processes);
	return ret;
}

static void write_strings(struct json *json, const char *key, const char *const *strings)
{
	json_array(json, key);
	for (; strings && *strings; strings++)
		json_string(json, NULL, *strings);
	json_array_end(json);
}

static void write_categories(struct json *json)
{
	json_array(json, "categories");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++) {
		json_object(json, NULL);
		json_string(json, "name", categories[i].name);
		json_string(json, "color", categories[i].color);
		write_strings(json, "subcategories", (const char *const[]){ "Other", NULL });
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_marker_schema(struct json *json)
{
	static const char *const places[] = { "marker-chart", "marker-table", "timeline-overview",
					      NULL };

	json_array(json, "markerSchema");
	json_object(json, NULL);
	json_string(json, "name", FIREFOX_WAIT_MARKER);
	json_string(json, "tableLabel", "{marker.data.waker}");
	write_strings(json, "display", places);
	json_array(json, "data");
	json_object(json, NULL);
	json_string(json, "key", "waker");
	json_string(json, "label", "Woken by");
	json_string(json, "format", "string");
	json_bool(json, "searchable", true);
	json_object_end(json);
	json_object(json, NULL);
	json_string(json, "key", "wakerTid");
	json_string(json, "label", "Waker's TID");
	json_string(json, "format", "tid");
	json_object_end(json);
	json_array_end(json);
	json_object_end(json);
	json_array_end(json);
}

/* The viewer shows these in its "Profile Info" panel. */
static void write_health(struct json *json, const struct tracedec_status *status)
{
	if (!status->nr_health)
		return;
	json_array(json, "extra");
	json_object(json, NULL);
	json_string(json, "label", "Health");
	json_array(json, "entries");
	for (size_t i = 0; i < status->nr_health; i++) {
		json_object(json, NULL);
		json_string(json, "label", status->health[i]->code);
		json_string(json, "format", "string");
		json_string(json, "value", status->health[i]->message);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
	json_array_end(json);
}

/* The mean CPU time of a sample, or a millisecond if the trace does not say. */
static u64 interval_ns(const struct event_log *log)
{
	u64 sum = 0;

	array_for_each(index, &log->by_time) {
		const struct tracedec_event event = event_log_at(log, *index);

		sum += event.counter ? event.duration_ns : 0;
	}
	return min(sum / (log->view.profile->samples ?: 1), NSEC_PER_SEC) ?: NSEC_PER_MSEC;
}

static void write_meta(struct json *json, const struct event_log *log,
		       const struct tracedec_status *status)
{
	json_object(json, "meta");
	json_u64(json, "version", GECKO_VERSION);
	json_u64(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", log->view.opts.title ?: "tracedec");
	json_string(json, "importedFrom", "tracedec");
	json_decimal(json, "interval", interval_ns(log), FIREFOX_MS_DECIMALS);
	json_u64(json, "startTime", 0);
	json_u64(json, "processType", 0);
	json_u64(json, "stackwalk", 1);
	json_bool(json, "symbolicated", true);
	json_bool(json, "symbolicationNotSupported", true);
	json_bool(json, "usesOnlyOneStackType", true);
	json_bool(json, "doesNotUseFrameImplementation", true);
	json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_object(json, "sampleUnits");
	json_string(json, "time", "ms");
	json_string(json, "eventDelay", "ms");
	json_string(json, "threadCPUDelta", "\xc2\xb5s");
	json_object_end(json);
	write_categories(json);
	write_marker_schema(json);
	write_health(json, status);
	json_object_end(json);
}

int tracedec_export_firefox(struct tracedec_session *session, const struct tracedec_view_opts *opts,
			    FILE *out, struct tracedec_error *err)
{
	const struct tracedec_status *status;
	struct event_log log = {};
	struct json json = { .out = out };
	int ret =
		event_log_read(&log, session, opts, err) ?: tracedec_status(session, &status, err);

	if (!ret) {
		u64 first = log.by_time.count ? event_log_at(&log, *log.by_time.items).time_ns : 0;

		json_object(&json, NULL);
		write_meta(&json, &log, status);
		write_strings(&json, "libs", NULL);
		write_strings(&json, "pages", NULL);
		write_strings(&json, "counters", NULL);
		ret = write_threads(&json, &log, min(status->start_ns, first), err);
		json_object_end(&json);
		json_newline(&json);
	}
	event_log_free(&log);
	return ret ?: text_flush(out, err);
}
