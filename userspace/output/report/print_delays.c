// SPDX-License-Identifier: GPL-2.0-only
#include "base/time_of_day.h"
#include "output/export/event_log.h"
#include "output/program_frames.h"
#include "output/report/print_delays.h"
#include "output/report/stack_line.h"

#define DELAYS_LISTED 5
#define OCCUPANTS_LISTED 10
#define NOT_RECORDED "[not recorded]"

static u64 bucket_start_us(u32 bucket)
{
	return bucket ? BIT(bucket - 1) : 0;
}

/* Finds the first and the last bucket that are not empty. */
static void used_buckets(const struct run_delays *delays, u32 *first, u32 *last)
{
	for (*first = 0; !delays->buckets[*first];)
		++*first;
	for (*last = DELAY_BUCKETS - 1; !delays->buckets[*last];)
		--*last;
}

static const char *name_of(const struct run_delays *delays, const struct occupant *occupant)
{
	if (occupant->thread)
		return occupant->thread->name;
	return delays->system_wide ? "[idle]" : NOT_RECORDED;
}

static void print_histogram(FILE *out, const struct view *view, const struct run_delays *delays)
{
	u32 first, last;
	u64 most = 0;

	used_buckets(delays, &first, &last);
	for (u32 i = first; i <= last; i++)
		most = max(most, delays->buckets[i]);
	fprintf(out, "\n%s%12s  %9s%s\n", view_style(view, STYLE_BOLD), "Length from", "Delays",
		view_style(view, STYLE_PLAIN));
	for (u32 i = first; i <= last; i++) {
		fprintf(out, "%12s  %9s", text_duration(bucket_start_us(i) * NSEC_PER_USEC).text,
			text_count(delays->buckets[i]).text);
		view_print_bar(out, delays->buckets[i], most);
	}
}

static size_t print_thread(FILE *out, const char *name, const struct tracedec_thread *thread)
{
	size_t width = text_print(out, name);

	return width + (thread ? fprintf(out, " (%d)", thread->tid) : 0);
}

static void print_delay(FILE *out, const struct view *view, const struct tracedec_status *status,
			const struct run_delays *delays, const struct long_delay *delay)
{
	const struct tracedec_event *span = &delay->span;
	const struct tracedec_entry entry = entry_of_event(span);
	u64 at = span->time_ns - status->start_ns;
	int indent = fprintf(out, "%10s %10s  ", text_duration(span->duration_ns).text,
			     text_duration(at).text);
	size_t used = indent + print_thread(out, span->thread->name, span->thread);

	used += fprintf(out, ": ");
	stack_print_line(out, stack_from_library_call(span->stack), entry_incomplete_label(&entry),
			 view_room(view, used));
	fprintf(out, "\n%*s", indent + 2, "");
	if (status->realtime_ns)
		fprintf(out, "%s, ", time_of_day_format(status->realtime_ns + at).text);
	if (span->cpu < 0)
		fputs("on a CPU that the trace does not give", out);
	else
		fprintf(out, "on CPU %d", span->cpu);
	for (u32 i = 0; i < OCCUPANTS_PER_DELAY && delay->occupants[i].ns; i++) {
		fputs(i ? ", " : ", which ran ", out);
		print_thread(out, name_of(delays, &delay->occupants[i]),
			     delay->occupants[i].thread);
		fprintf(out, " for %s", text_duration(delay->occupants[i].ns).text);
	}
	putc('\n', out);
}

static void print_occupants(FILE *out, const struct view *view, const struct run_delays *delays)
{
	size_t shown = view_limit(view, OCCUPANTS_LISTED);
	const struct occupant *occupant;
	u64 rest = 0;

	fprintf(out, "\n%s Share   Runnable  Who had the CPU meanwhile%s\n",
		view_style(view, STYLE_BOLD), view_style(view, STYLE_PLAIN));
	table_for_each(occupant, &delays->occupants) {
		if (table_index(&delays->occupants, occupant) >= shown) {
			rest += occupant->ns;
			continue;
		}
		fprintf(out, "%6s %10s  ", text_percent(occupant->ns, delays->total_ns).text,
			text_duration(occupant->ns).text);
		print_thread(out, name_of(delays, occupant), occupant->thread);
		if (!occupant->thread && !delays->system_wide)
			fputs(": another process, or the idle task; \"record -a\" names them", out);
		putc('\n', out);
	}
	if (rest)
		view_print_rest(view, out, delays->occupants.count - shown, rest / NSEC_PER_USEC);
}

void delays_print(FILE *out, const struct view *view, const struct tracedec_status *status,
		  const struct run_delays *delays)
{
	size_t shown = min(delays->longest.count, view_limit(view, DELAYS_LISTED));

	if (!delays->count)
		return;
	fprintf(out, "%s delay%s before a thread got a CPU: mean %s, longest %s\n",
		text_count(delays->count).text, delays->count == 1 ? "" : "s",
		text_duration(delays->total_ns / delays->count).text,
		text_duration(delays->longest.items[0].span.duration_ns).text);
	if (!delays->has_wakes)
		fputs("The trace has no wake-ups, so it shows only the delays after a preemption.\n",
		      out);
	print_histogram(out, view, delays);
	fprintf(out, "\n%s     Delay         At  The longest delays%s\n",
		view_style(view, STYLE_BOLD), view_style(view, STYLE_PLAIN));
	for (size_t i = 0; i < shown; i++)
		print_delay(out, view, status, delays, &delays->longest.items[i]);
	print_occupants(out, view, delays);
	putc('\n', out);
}

static void json_occupants(struct json *json, const struct run_delays *delays,
			   const struct occupant *list, size_t count)
{
	json_array(json, "meanwhile");
	for (size_t i = 0; i < count && list[i].ns; i++) {
		json_object(json, NULL);
		json_string(json, "thread", name_of(delays, &list[i]));
		json_s64(json, "pid", list[i].thread ? list[i].thread->pid : -1);
		json_s64(json, "tid", list[i].thread ? list[i].thread->tid : -1);
		json_u64(json, "us", list[i].ns / NSEC_PER_USEC);
		json_object_end(json);
	}
	json_array_end(json);
}

static void json_histogram(struct json *json, const struct run_delays *delays)
{
	u32 first, last;

	used_buckets(delays, &first, &last);
	json_array(json, "histogram");
	for (u32 i = first; i <= last; i++) {
		json_object(json, NULL);
		json_u64(json, "from_us", bucket_start_us(i));
		json_u64(json, "to_us", bucket_start_us(i + 1));
		json_u64(json, "count", delays->buckets[i]);
		json_object_end(json);
	}
	json_array_end(json);
}

void delays_json(struct json *json, const struct run_delays *delays)
{
	json_object(json, "delays");
	json_u64(json, "count", delays->count);
	json_histogram(json, delays);
	json_array(json, "longest");
	array_for_each(delay, &delays->longest) {
		const struct tracedec_entry entry = entry_of_event(&delay->span);

		json_object(json, NULL);
		json_string(json, "thread", entry.thread->name);
		json_s64(json, "pid", entry.thread->pid);
		json_s64(json, "tid", entry.thread->tid);
		json_s64(json, "cpu", delay->span.cpu);
		json_u64(json, "start_ns", delay->span.time_ns);
		json_u64(json, "us", delay->span.duration_ns / NSEC_PER_USEC);
		stack_json(json, "stack", entry.stack, entry_incomplete_label(&entry));
		json_occupants(json, delays, delay->occupants, OCCUPANTS_PER_DELAY);
		json_object_end(json);
	}
	json_array_end(json);
	json_occupants(json, delays, delays->occupants.entries, delays->occupants.count);
	json_object_end(json);
}
