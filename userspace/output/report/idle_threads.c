// SPDX-License-Identifier: GPL-2.0-only
#include "output/report/idle_threads.h"

#define IDLE_PERCENT 90 /* of the profile's length, in one wait */
#define LEAST_LEFT_PERCENT 2 /* of that length, in the waits of all other threads */

struct thread_key {
	u64 start_ns;
	s64 tid;
};

bool idle_threads_hold(const struct idle_threads *idle, const struct tracedec_thread *thread)
{
	return idle->threads.count &&
	       table_find(&idle->threads, &(struct thread_key){ thread->start_ns, thread->tid });
}

static u64 percent_of_length(const struct tracedec_profile *profile, u64 percent)
{
	return (profile->end_ns - profile->start_ns) / 100 * percent;
}

/* With @with_timeouts, a wait counts even if a timer ended it. */
static bool collect(struct idle_threads *idle, const struct tracedec_profile *profile,
		    bool with_timeouts)
{
	for (size_t i = 0; i < profile->nr_entries; i++) {
		const struct tracedec_entry *entry = profile->entries[i];
		const struct thread_key key = { entry->thread->start_ns, entry->thread->tid };

		if (entry->activity != TRACEDEC_SLEEPING || entry->count != 1 ||
		    entry->ns < percent_of_length(profile, IDLE_PERCENT) ||
		    (!with_timeouts && entry->waker && entry->waker->kind == TRACEDEC_WAKER_TIMER))
			continue;
		if (!table_add(&idle->threads, &key))
			return false;
	}
	return true;
}

static void split_weights(struct idle_threads *idle, const struct view *blocked)
{
	idle->others.total = 0;
	for (size_t i = 0; i < blocked->profile->nr_entries; i++) {
		bool is_idle = idle_threads_hold(idle, blocked->profile->entries[i]->thread);

		idle->view.weights[i] = is_idle ? blocked->weights[i] : 0;
		idle->others.weights[i] = blocked->weights[i] - idle->view.weights[i];
		idle->others.total += idle->others.weights[i];
	}
}

int idle_threads_find(struct idle_threads *idle, const struct view *blocked,
		      struct tracedec_error *err)
{
	const struct tracedec_profile *profile = blocked->profile;
	int ret = view_init(&idle->view, profile, &blocked->opts, err) ?:
			  view_init(&idle->others, profile, &blocked->opts, err);

	idle->threads = TABLE(struct thread_key, tid);
	for (int with_timeouts = 1; !ret && with_timeouts >= 0; with_timeouts--) {
		if (!collect(idle, profile, with_timeouts))
			return fail_memory(err);
		split_weights(idle, blocked);
		if (idle->others.total >
		    percent_of_length(profile, LEAST_LEFT_PERCENT) / NSEC_PER_USEC)
			break;
		table_clear(&idle->threads);
	}
	return ret;
}

void idle_threads_free(struct idle_threads *idle)
{
	table_free(&idle->threads);
	view_free(&idle->view);
	view_free(&idle->others);
}

void idle_threads_print_heading(FILE *out, const struct idle_threads *idle)
{
	u64 weight = idle->view.total - idle->others.total;
	bool one = idle->threads.count == 1;

	fprintf(out,
		"\nLeft out above: %s idle thread%s that slept through the trace in one wait%s (%s, %s of all blocked time).\n",
		text_count(idle->threads.count).text, one ? "" : "s", one ? "" : " each",
		view_format_weight(&idle->view, weight).text,
		text_percent(weight, idle->view.total).text);
}
