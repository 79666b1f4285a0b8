// SPDX-License-Identifier: GPL-2.0-only
#include "base/table.h"
#include "output/program_frames.h"
#include "output/report/stack_line.h"
#include "output/report/wakers.h"

#define DEFAULT_WAITS 10

/* Text merges what it would show alike: waiters of one name, and kernel paths under one call. */
static struct wait_group group_of(const struct view *view, const struct tracedec_entry *entry)
{
	const struct tracedec_waker *waker = entry->waker;

	if (view->opts.flags & TRACEDEC_VIEW_JSON)
		return (struct wait_group){ .key = { entry->thread, entry->stack, waker } };
	return (struct wait_group){ .key = { entry->thread->name,
					     stack_from_library_call(entry->stack),
					     waker ? waker->name : NULL,
					     waker ? stack_from_library_call(waker->stack) : NULL },
				    .waker_tid = waker ? waker->tid : -1 };
}

static int longest_first(const void *left, const void *right)
{
	const struct wait_group *a = left, *b = right;

	return compare(b->weight, a->weight) ?: compare(a->order, b->order);
}

int wakers_sum(struct wakers *wakers, const struct view *view, struct tracedec_error *err)
{
	struct table groups = TABLE(struct wait_group, waker_tid);
	struct wait_group *group;
	bool ok = true;

	for (size_t i = 0; ok && i < view->profile->nr_entries; i++) {
		const struct tracedec_entry *entry = view->profile->entries[i];
		struct wait_group key;

		if (!activity_is_blocked(entry->activity) ||
		    !(view->weights[i] || view->opts.flags & TRACEDEC_VIEW_JSON))
			continue;
		key = group_of(view, entry);
		group = table_add(&groups, &key);
		ok = group;
		if (!ok)
			break;
		if (!group->first) {
			group->first = entry;
			group->order = i;
		}
		group->weight += view->weights[i];
		group->count += entry->count;
	}
	table_for_each(group, &groups)
		ok = ok && array_push(&wakers->groups, *group);
	table_free(&groups);
	array_sort(&wakers->groups, longest_first);
	return ok ? 0 : fail_memory(err);
}

void wakers_free(struct wakers *wakers)
{
	array_free(&wakers->groups);
}

/* Whether another thread that waits or wakes has the name of @waker. */
static bool name_is_ambiguous(const struct wakers *wakers, const struct tracedec_waker *waker)
{
	array_for_each(group, &wakers->groups) {
		const struct tracedec_thread *thread = group->first->thread;
		const struct tracedec_waker *other = group->first->waker;

		if ((thread->name == waker->name && thread->tid != waker->tid) ||
		    (other && other->name == waker->name && other->tid != waker->tid))
			return true;
	}
	return false;
}

/* @tid is printed unless it is negative. */
static void print_thread_stack(FILE *out, const struct view *view, size_t used, const char *name,
			       s32 tid, const struct tracedec_stack *stack, const char *incomplete)
{
	used += text_print(out, name);
	if (tid >= 0)
		used += fprintf(out, " (%d)", tid);
	used += fprintf(out, ": ");
	stack_print_line(out, stack_from_library_call(stack), incomplete, view_room(view, used));
	putc('\n', out);
}

void wakers_print(FILE *out, const struct view *view, const struct wakers *wakers)
{
	size_t shown = min(wakers->groups.count, view_limit(view, DEFAULT_WAITS));
	u64 rest = 0;

	if (!shown)
		return;
	fprintf(out, "%s Share    Blocked      Waits  Who waited, and the waker%s\n",
		view_style(view, STYLE_BOLD), view_style(view, STYLE_PLAIN));
	for (size_t i = 0; i < shown; i++) {
		const struct wait_group *group = &wakers->groups.items[i];
		const struct tracedec_waker *waker = group->first->waker;
		int indent = fprintf(out, "%6s %10s %10s  ",
				     text_percent(group->weight, view->total).text,
				     view_format_weight(view, group->weight).text,
				     text_count(group->count).text);

		print_thread_stack(out, view, indent, group->first->thread->name, -1,
				   group->first->stack, entry_incomplete_label(group->first));
		if (waker)
			print_thread_stack(out, view, fprintf(out, "%*s  woken by ", indent, ""),
					   waker->name,
					   name_is_ambiguous(wakers, waker) ? waker->tid : -1,
					   waker->stack, waker_incomplete_label(waker));
		else
			fprintf(out, "%*s  no wake-up was recorded\n", indent, "");
	}
	for (size_t i = shown; i < wakers->groups.count; i++)
		rest += wakers->groups.items[i].weight;
	if (shown < wakers->groups.count)
		view_print_rest(view, out, wakers->groups.count - shown, rest);
	fputc('\n', out);
}

static void json_function(struct json *json, const struct tracedec_stack *stack)
{
	json_string(json, "function", stack ? stack_program_part(stack)->frame->name : NULL);
}

static void json_waker(struct json *json, const struct tracedec_waker *waker)
{
	static const char *const kinds[] = { "thread", "interrupt", "timer" };

	if (!waker) {
		json_null(json, "waker");
		return;
	}
	json_object(json, "waker");
	json_string(json, "name", waker->name);
	json_string(json, "kind", kinds[waker->kind]);
	json_s64(json, "tid", waker->tid);
	json_function(json, waker->stack);
	stack_json(json, "stack", waker->stack, waker_incomplete_label(waker));
	json_object_end(json);
}

void wakers_json(struct json *json, const struct wakers *wakers, const struct idle_threads *idle)
{
	json_array(json, "wakers");
	array_for_each(group, &wakers->groups) {
		const struct tracedec_entry *entry = group->first;

		json_object(json, NULL);
		json_string(json, "thread", entry->thread->name);
		json_s64(json, "pid", entry->thread->pid);
		json_s64(json, "tid", entry->thread->tid);
		json_u64(json, "blocked_us", group->weight);
		json_u64(json, "waits", group->count);
		json_bool(json, "idle", idle_threads_hold(idle, entry->thread));
		json_function(json, entry->stack);
		stack_json(json, "stack", entry->stack, entry_incomplete_label(entry));
		json_waker(json, entry->waker);
		json_object_end(json);
	}
	json_array_end(json);
}
