// SPDX-License-Identifier: GPL-2.0-only
/* The list of events: gathered from each kind, filtered by a pattern, sorted and printed. */
#include <fnmatch.h>
#include <sys/stat.h>
#include <tracedec/list.h>

#include "base/nearest_names.h"
#include "base/opts.h"
#include "capture/events/pmu.h"
#include "capture/events/probes.h"
#include "output/json.h"
#include "output/text.h"

#define MAX_NAME_WIDTH 56

struct listed_event {
	const char *name;
	const char *kind;
	const char *detail;
	size_t section; /* the kinds stay in the order in which they were gathered */
};

/**
 * struct event_list - the list
 * @visitor: adds to it
 * @pattern: what a name must match
 * @prefix_size: the bytes at the start of a name that the pattern is not about
 * @events: those that match
 * @strings: what they point to
 * @nearest: the names that do not match, for an error
 * @no_tracepoints: why those could not be listed, if so
 */
struct event_list {
	struct event_visitor visitor;
	const char *pattern;
	size_t prefix_size;
	ARRAY(struct listed_event) events;
	struct arena strings;
	struct nearest_names nearest;
	struct tracedec_error no_tracepoints;
};

static bool matches(struct event_visitor *visitor, const char *name)
{
	const struct event_list *list = container_of(visitor, struct event_list, visitor);

	name += min(list->prefix_size, strlen(name));
	return strpbrk(list->pattern, "*?[") ? !fnmatch(list->pattern, name, 0) :
					       !!strstr(name, list->pattern);
}

static int add_event(struct event_visitor *visitor, const char *name, const char *kind,
		     const char *detail)
{
	struct event_list *list = container_of(visitor, struct event_list, visitor);
	const struct listed_event *last =
		list->events.count ? &list->events.items[list->events.count - 1] : NULL;
	struct listed_event event = { .kind = kind };

	if (!matches(visitor, name) && strcmp(kind, list->pattern)) {
		nearest_names_add_part(&list->nearest, name,
				       strrchr(name, ':') ? strrchr(name, ':') + 1 : name);
		return 0;
	}
	event.name = arena_strdup(&list->strings, name);
	event.detail = arena_strdup(&list->strings, detail);
	event.section = last ? last->section + !!strcmp(last->kind, kind) : 0;
	return event.name && event.detail && array_push(&list->events, event) ? 0 : -ENOMEM;
}

static int gather_machine(struct event_list *list)
{
	int ret =
		event_list_generic(&list->visitor) ?: pmu_list(&list->visitor, EVENT_PMU_DIRECTORY);

	if (!ret && tracepoint_list(&list->visitor, matches, &list->no_tracepoints) == -ENOMEM)
		return -ENOMEM;
	return ret;
}

/* @text is "FILE" or "FILE:PATTERN". */
static int gather_file(struct event_list *list, const char *text, typeof(uprobe_list) *gather,
		       const struct probe_scope *scope, struct tracedec_error *err)
{
	const char *colon = strchrnul(text, ':');
	const char *file = arena_copy(&list->strings, text, colon - text);

	list->prefix_size = colon - list->pattern + 1;
	list->nearest.wanted = list->pattern = colon + !!*colon;
	return file ? gather(&list->visitor, file, scope, err) : -ENOMEM;
}

static int gather(struct event_list *list, const struct probe_scope *scope,
		  struct tracedec_error *err)
{
	const char *pattern = list->pattern;
	struct stat st;

	if (starts_with(pattern, "uprobe:"))
		return gather_file(list, pattern + strlen("uprobe:"), uprobe_list, scope, err);
	if (starts_with(pattern, "usdt:"))
		return gather_file(list, pattern + strlen("usdt:"), usdt_list, scope, err);
	if (starts_with(pattern, "kprobe:") || !strcmp(pattern, "kprobe")) {
		list->prefix_size = strlen("kprobe:");
		list->nearest.wanted = list->pattern += min(list->prefix_size, strlen(pattern));
		return kprobe_list(&list->visitor, err);
	}
	if (!is_one_of(*pattern, "/.") && (stat(pattern, &st) || !S_ISREG(st.st_mode) ||
					   !(st.st_mode & S_IXUSR || strstr(pattern, ".so"))))
		return gather_machine(list);
	list->pattern = "";
	return usdt_list(&list->visitor, pattern, scope, err) ?:
		       uprobe_list(&list->visitor, pattern, scope, err);
}

static int by_name(const void *left, const void *right)
{
	const struct listed_event *a = left, *b = right;

	return compare(a->section, b->section) ?: strcmp(a->name, b->name);
}

static void sort_uniquely(struct event_list *list)
{
	size_t kept = 0;

	array_sort(&list->events, by_name);
	array_for_each(event, &list->events) {
		if (!kept || by_name(event, &list->events.items[kept - 1]))
			list->events.items[kept++] = *event;
	}
	list->events.count = kept;
}

static void print_json(const struct event_list *list, FILE *out)
{
	struct json json = { .out = out };

	json_object(&json, NULL);
	json_array(&json, "events");
	array_for_each(event, &list->events) {
		json_object(&json, NULL);
		json_string(&json, "name", event->name);
		json_string(&json, "kind", event->kind);
		json_string(&json, "detail", event->detail);
		json_object_end(&json);
	}
	json_array_end(&json);
	if (list->no_tracepoints.code)
		json_string(&json, "note", list->no_tracepoints.message);
	json_object_end(&json);
	json_newline(&json);
}

static void print_text(const struct event_list *list, bool everything, FILE *out)
{
	size_t width = 0;

	array_for_each(event, &list->events)
		width = max(width, min(text_width(event->name), (size_t)MAX_NAME_WIDTH));
	array_for_each(event, &list->events) {
		size_t used = text_print(out, event->name);

		fprintf(out, "%*s  %s%s", (int)(width - min(used, width)), "", event->kind,
			*event->detail ? ": " : "");
		text_print(out, event->detail);
		putc('\n', out);
	}
	if (list->no_tracepoints.code)
		fprintf(out, "\nNote: %s.\n", list->no_tracepoints.message);
	if (everything)
		fputs("\nThere are also these:\n"
		      "  kprobe:FUNCTION[+OFFSET]     tracedec list kprobe:vfs_\n"
		      "  uprobe:FILE:FUNCTION         tracedec list uprobe:libc:alloc\n"
		      "  usdt:FILE:PROVIDER:NAME      tracedec list usdt:libstdc++\n"
		      "  mem:ADDRESS[/LENGTH][:rwx]   a hardware breakpoint\n"
		      "  PMU/TERMS/ and rNNN          any event of a PMU\n",
		      out);
}

static int explain_empty(struct event_list *list, const char *pattern, struct tracedec_error *err)
{
	if (list->no_tracepoints.code)
		return fail(err, list->no_tracepoints.code, "%s", list->no_tracepoints.message);
	return fail(err, -ESRCH, "no event matches \"%s\"%s%s", pattern,
		    *list->pattern ? nearest_names_text(&list->nearest) : "",
		    list->prefix_size ?
			    "" :
			    "; for functions, give kprobe:PATTERN or uprobe:FILE:PATTERN");
}

int tracedec_list_events(const struct tracedec_list_opts *opts, FILE *out,
			 struct tracedec_error *err)
{
	struct event_list list = { .visitor.visit = add_event };
	struct tracedec_list_opts ours;
	int ret = opts_copy(&ours, opts, err);
	u32 pid;

	if (ret)
		return ret;
	if (ours.flags & ~TRACEDEC_LIST_JSON)
		return fail(err, -EINVAL, "a flag needs a newer libtracedec than this one");
	pid = ours.pid;
	ours.pattern = list.nearest.wanted = list.pattern = ours.pattern ?: "";
	ret = gather(&list, &(struct probe_scope){ .pids = &pid, .nr_pids = !!pid }, err);
	if (ret == -ENOMEM)
		ret = fail_memory(err);
	if (!ret && !list.events.count)
		ret = explain_empty(&list, ours.pattern, err);
	sort_uniquely(&list);
	if (!ret && ours.flags & TRACEDEC_LIST_JSON)
		print_json(&list, out);
	else if (!ret)
		print_text(&list, !*ours.pattern, out);
	array_free(&list.events);
	arena_free(&list.strings);
	return ret ?: text_flush(out, err);
}
