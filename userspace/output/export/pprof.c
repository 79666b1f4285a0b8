// SPDX-License-Identifier: GPL-2.0-only
/*
 * A gzipped perftools.profiles.Profile, as pprof's proto/profile.proto describes it.
 *
 * The fields of a message may come in any order, so each mapping, function and location is written
 * when a sample first needs it, and the strings come last. A module becomes one mapping for every
 * process, in which a location's address is the one that its ELF file gives it. pprof's versions
 * differ in how they relocate, but all leave alone a mapping that spans the whole address space.
 */
#include "base/strview.h"
#include "base/table.h"
#include "output/export/event_log.h"
#include "output/export/gzip.h"
#include "output/labels.h"
#include "output/export/pprof.h"
#include "output/export/protobuf.h"

#define FLUSH_SIZE (256 * KIB)

enum profile_field {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};

enum {
	TYPE_NAME = 1,
	TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3
};
enum {
	TAG_KEY = 1,
	TAG_TEXT = 2,
	TAG_NUMBER = 3
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5
};

enum mapping_field {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
};

struct mapping {
	const struct tracedec_module *module;
	u64 limit;
};

struct function {
	const struct tracedec_module *module;
	u32 name;
	u32 file;
};

/* A frame and those that are inlined into it. One that is no frame is keyed by its text. */
struct location {
	const void *source;
	u64 inner; /* the id of the location of the inlined frames, or 0 */
	bool written;
};

struct pprof {
	struct gzip gzip;
	struct labels strings;
	struct table mappings;
	struct table functions;
	struct table locations;
	struct buffer profile; /* what is not yet compressed */
	struct buffer sample;
	struct buffer list;
	struct buffer message;
	struct buffer part;
};

static u32 string_of(struct pprof *pprof, const char *text)
{
	return labels_text(&pprof->strings, text ?: "", LABEL_TEXT);
}

/* Finds or adds an entry. If memory runs out, the profile's buffer fails too. */
static void *entry_in(struct pprof *pprof, struct table *table, const void *key, u64 *id)
{
	void *entry = table_add(table, key);

	pprof->profile.failed |= !entry;
	*id = entry ? table_index(table, entry) + 1 : 0;
	return entry;
}

static u64 mapping_of(struct pprof *pprof, const struct tracedec_frame *frame)
{
	u64 id;
	struct mapping *mapping = entry_in(pprof, &pprof->mappings, &frame->module, &id);

	if (mapping && frame->elf_address)
		mapping->limit = UINT64_MAX;
	else if (mapping)
		mapping->limit =
			max(mapping->limit, frame->address + (frame->address < UINT64_MAX));
	return id;
}

/* Adds a line to the location that is being built. */
static void add_line(struct pprof *pprof, const struct tracedec_frame *frame)
{
	struct function key = { frame->module, string_of(pprof, frame->name),
				string_of(pprof, frame->file) };
	u32 known = pprof->functions.count;
	u64 id;

	entry_in(pprof, &pprof->functions, &key, &id);
	if (id > known) {
		/* With a system name that equals it, pprof would shorten the name. */
		proto_number(&pprof->part, FUNCTION_ID, id);
		proto_number(&pprof->part, FUNCTION_NAME, key.name);
		proto_number(&pprof->part, FUNCTION_FILE, key.file);
		proto_number(&pprof->part, FUNCTION_START_LINE, frame->start_line);
		proto_nest(&pprof->profile, PROFILE_FUNCTION, &pprof->part);
	}
	proto_number(&pprof->part, LINE_FUNCTION, id);
	proto_number(&pprof->part, LINE_NUMBER, frame->line);
	proto_nest(&pprof->message, LOCATION_LINE, &pprof->part);
}

static void add_text_location(struct pprof *pprof, const char *text)
{
	u64 id;
	struct location *location =
		entry_in(pprof, &pprof->locations, &(struct location){ .source = text }, &id);

	buffer_varint(&pprof->list, id);
	if (!location || location->written)
		return;
	location->written = true;
	proto_number(&pprof->message, LOCATION_ID, id);
	add_line(pprof, &(struct tracedec_frame){ .name = text });
	proto_nest(&pprof->profile, PROFILE_LOCATION, &pprof->message);
}

/* Adds the innermost location of a stack to the list, and returns the rest of the stack. */
static const struct tracedec_stack *add_location(struct pprof *pprof,
						 const struct tracedec_stack *stack)
{
	const struct tracedec_stack *outer = stack;
	struct location *location;
	u64 id = 0;

	if (stack->frame->flags & TRACEDEC_FRAME_GAP) {
		add_text_location(pprof, stack->frame->name);
		return stack->caller;
	}
	for (;; outer = outer->caller) {
		struct location key = { .source = outer->frame, .inner = id };

		location = entry_in(pprof, &pprof->locations, &key, &id);
		if (!(outer->frame->flags & TRACEDEC_FRAME_INLINED) || !outer->caller ||
		    outer->caller->frame->flags & TRACEDEC_FRAME_GAP ||
		    outer->caller->frame->address != outer->frame->address)
			break;
	}
	buffer_varint(&pprof->list, id);
	if (!location || location->written)
		return outer->caller;
	location->written = true;
	proto_number(&pprof->message, LOCATION_ID, id);
	proto_number(&pprof->message, LOCATION_MAPPING, mapping_of(pprof, outer->frame));
	proto_number(&pprof->message, LOCATION_ADDRESS,
		     outer->frame->elf_address ?: outer->frame->address);
	for (; stack != outer->caller; stack = stack->caller)
		add_line(pprof, stack->frame);
	proto_nest(&pprof->profile, PROFILE_LOCATION, &pprof->message);
	return stack;
}

static void add_text_tag(struct pprof *pprof, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	proto_number(&pprof->part, TAG_KEY, string_of(pprof, key));
	proto_number(&pprof->part, TAG_TEXT, string_of(pprof, text));
	proto_nest(&pprof->sample, SAMPLE_LABEL, &pprof->part);
}

static void add_id_tag(struct pprof *pprof, const char *key, s32 id)
{
	if (id <= 0)
		return;
	proto_number(&pprof->part, TAG_KEY, string_of(pprof, key));
	proto_number(&pprof->part, TAG_NUMBER, id);
	proto_nest(&pprof->sample, SAMPLE_LABEL, &pprof->part);
}

static bool flush(struct pprof *pprof, size_t threshold)
{
	if (pprof->profile.failed || pprof->strings.failed)
		return false;
	if (pprof->profile.size >= threshold)
		gzip_write(&pprof->gzip, &pprof->profile, !threshold);
	return true;
}

static void write_sample(struct pprof *pprof, const struct view *views, size_t nr_views,
			 size_t index)
{
	const struct tracedec_entry *entry = views->profile->entries[index];
	const struct tracedec_thread *thread = entry->thread;
	const char *incomplete = entry_incomplete_label(entry);

	for (const struct tracedec_stack *stack = entry->stack; stack;)
		stack = add_location(pprof, stack);
	if (!entry->stack)
		add_text_location(pprof, NO_STACK);
	if (incomplete)
		add_text_location(pprof, incomplete);
	proto_nest(&pprof->sample, SAMPLE_LOCATIONS, &pprof->list);
	for (size_t i = 0; i < nr_views; i++)
		buffer_varint(&pprof->list, views[i].weights[index]);
	proto_nest(&pprof->sample, SAMPLE_VALUES, &pprof->list);

	add_text_tag(pprof, "thread", thread->name);
	add_text_tag(pprof, "process", thread->process_name);
	add_text_tag(pprof, "cgroup", thread->cgroup);
	add_id_tag(pprof, "pid", thread->pid);
	add_id_tag(pprof, "tid", thread->tid);
	if (entry->stack || entry->activity == TRACEDEC_SAMPLE)
		add_text_tag(pprof, "verdict", tracedec_verdict_name(entry->verdict));
	if (views->opts.time != TRACEDEC_TIME_CPU)
		add_text_tag(pprof, "state", activity_name(entry->activity));
	if (entry->waker)
		add_text_tag(pprof, "waker", entry->waker->name);
	if (entry->waker)
		add_id_tag(pprof, "waker_tid", entry->waker->tid);
	proto_nest(&pprof->profile, PROFILE_SAMPLE, &pprof->sample);
}

static void write_type(struct pprof *pprof, u32 field, const char *name, const char *unit)
{
	proto_number(&pprof->part, TYPE_NAME, string_of(pprof, name));
	proto_number(&pprof->part, TYPE_UNIT, string_of(pprof, unit));
	proto_nest(&pprof->profile, field, &pprof->part);
}

/* CPU time has two values, samples and periods, of which the options choose the default. */
static void write_types(struct pprof *pprof, const struct view *views, u32 weight)
{
	const struct tracedec_profile *profile = views->profile;
	const char *event = profile->counter ? profile->counter->name : "period";
	bool is_clock = profile->mixed || starts_with(event, "cpu-clock") ||
			starts_with(event, "task-clock");
	const char *name = is_clock ? "cpu" : strcmp(event, "samples") ? event : "period";
	const char *unit = is_clock ? "nanoseconds" : "count";

	if (views->opts.time != TRACEDEC_TIME_CPU) {
		write_type(pprof, PROFILE_SAMPLE_TYPE, view_time_name(views->opts.time),
			   "microseconds");
		write_type(pprof, PROFILE_PERIOD_TYPE, view_time_name(views->opts.time),
			   "microseconds");
		proto_number(&pprof->profile, PROFILE_PERIOD, 1);
		return;
	}
	if (weight == TRACEDEC_WEIGHT_VALUE)
		name = "value";
	write_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	write_type(pprof, PROFILE_SAMPLE_TYPE, name, unit);
	write_type(pprof, PROFILE_PERIOD_TYPE, name, unit);
	proto_number(&pprof->profile, PROFILE_PERIOD, views[1].total / (views[0].total ?: 1));
	proto_number(&pprof->profile, PROFILE_DEFAULT_SAMPLE_TYPE,
		     string_of(pprof, weight == TRACEDEC_WEIGHT_SAMPLES ? "samples" : name));
}

/* pprof takes the first mapping for the program: let it be the heaviest that is no library. */
static void choose_program(struct pprof *pprof, const struct view *view)
{
	const struct tracedec_frame *best = NULL;
	u64 best_weight = 0;

	for (size_t i = 0; i < view->profile->nr_entries; i++) {
		const struct tracedec_stack *stack = view->profile->entries[i]->stack;

		for (; stack && view->weights[i] > best_weight; stack = stack->caller) {
			const struct tracedec_module *module = stack->frame->module;

			if (module->code == TRACEDEC_CODE_NATIVE && module->name[0] != '[' &&
			    !strstr(module->name, ".so")) {
				best = stack->frame;
				best_weight = view->weights[i];
			}
		}
	}
	if (best)
		mapping_of(pprof, best);
}

static void write_mappings(struct pprof *pprof)
{
	const struct mapping *mapping;

	table_for_each(mapping, &pprof->mappings) {
		struct buffer *to = &pprof->message;

		proto_number(to, MAPPING_ID, table_index(&pprof->mappings, mapping) + 1);
		proto_number(to, MAPPING_LIMIT, mapping->limit);
		proto_number(to, MAPPING_FILE, string_of(pprof, mapping->module->path));
		proto_number(to, MAPPING_BUILD_ID, string_of(pprof, mapping->module->build_id));
		proto_number(to, MAPPING_HAS_FUNCTIONS, true);
		proto_nest(&pprof->profile, PROFILE_MAPPING, to);
	}
}

static bool write_profile(struct pprof *pprof, const struct view *views, size_t nr_views,
			  const struct tracedec_status *status, u32 weight)
{
	const struct tracedec_profile *profile = views->profile;

	string_of(pprof, ""); /* string 0 */
	write_types(pprof, views, weight);
	if (status->realtime_ns)
		proto_number(&pprof->profile, PROFILE_TIME,
			     status->realtime_ns + profile->start_ns - status->start_ns);
	proto_number(&pprof->profile, PROFILE_DURATION, profile->end_ns - profile->start_ns);
	for (size_t i = 0; i < status->nr_health; i++)
		proto_number(&pprof->profile, PROFILE_COMMENT,
			     string_of(pprof, status->health[i]->message));
	choose_program(pprof, views);
	for (size_t i = 0; i < profile->nr_entries; i++) {
		if (views[0].weights[i] || views[nr_views - 1].weights[i])
			write_sample(pprof, views, nr_views, i);
		if (!flush(pprof, FLUSH_SIZE))
			return false;
	}
	write_mappings(pprof);
	for (u32 i = 0; i < pprof->strings.all.count && flush(pprof, FLUSH_SIZE); i++) {
		text_append(&pprof->part, labels_at(&pprof->strings, i)->name);
		proto_nest(&pprof->profile, PROFILE_STRING, &pprof->part);
	}
	return flush(pprof, 0);
}

static void pprof_free(struct pprof *pprof)
{
	gzip_free(&pprof->gzip);
	labels_free(&pprof->strings);
	table_free(&pprof->mappings);
	table_free(&pprof->functions);
	table_free(&pprof->locations);
	buffer_free(&pprof->profile);
	buffer_free(&pprof->sample);
	buffer_free(&pprof->list);
	buffer_free(&pprof->message);
	buffer_free(&pprof->part);
}

int pprof_write(const struct tracedec_profile *profile, const struct tracedec_status *status,
		const struct tracedec_view_opts *opts, FILE *out, struct tracedec_error *err)
{
	struct pprof pprof = {
		.mappings = TABLE(struct mapping, module),
		.functions = TABLE(struct function, file),
		.locations = TABLE(struct location, inner),
	};
	struct tracedec_view_opts ours;
	struct view views[2] = {};
	size_t nr_views;
	int ret = view_copy_opts(&ours, opts, err);

	if (ret)
		return ret;
	labels_init(&pprof.strings, LABEL_FUNCTIONS);
	nr_views = ours.time == TRACEDEC_TIME_CPU ? 2 : 1;
	for (size_t i = 0; i < nr_views && !ret; i++) {
		struct tracedec_view_opts column = {
			.size = sizeof(column),
			.flags = ours.flags & TRACEDEC_VIEW_UNWEIGHTED,
			.time = ours.time,
			.weight =
				i ? ours.weight ?: TRACEDEC_WEIGHT_PERIOD : TRACEDEC_WEIGHT_SAMPLES,
		};

		ret = view_init(&views[i], profile, &column, err);
	}
	ret = ret ?: gzip_init(&pprof.gzip, out, err);
	if (!ret && !write_profile(&pprof, views, nr_views, status, ours.weight))
		ret = fail_memory(err);
	view_free(&views[0]);
	view_free(&views[1]);
	pprof_free(&pprof);
	return ret ?: text_flush(out, err);
}

int tracedec_export_pprof(struct tracedec_session *session, const struct tracedec_profile *profile,
			  const struct tracedec_view_opts *opts, FILE *out,
			  struct tracedec_error *err)
{
	const struct tracedec_status *status;

	return tracedec_status(session, &status, err) ?:
							pprof_write(profile, status, opts, out, err);
}
