// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/intern_cache.h"
#include "symbolize/thread_cache.h"
#include "profile/accounting.h"

/* A fixed period of cycles has no known length; take a cycle for a nanosecond. */
static u64 interval_of(const struct counter_record *counter)
{
	return counter->frequency ? NSEC_PER_SEC / counter->frequency : counter->period;
}

u64 accounting_from(const struct accounting *accounting)
{
	return add_capped(accounting->status.start_ns, accounting->filters->from_ns);
}

u64 accounting_until(const struct accounting *accounting)
{
	return add_capped(accounting->status.start_ns, accounting->filters->to_ns ?: UINT64_MAX);
}

u64 accounting_realtime(const struct accounting *accounting, u64 time)
{
	return accounting->realtime_at_zero ? accounting->realtime_at_zero + time : 0;
}

/* Adds the part of a span that is in the range. */
static int add_span(struct accounting *accounting, const struct tracedec_event *whole)
{
	u64 end = min(whole->time_ns + whole->duration_ns, accounting_until(accounting));
	struct tracedec_event span = *whole;

	span.time_ns = max(span.time_ns, accounting_from(accounting));
	if (span.time_ns >= end)
		return 0;
	span.duration_ns = end - span.time_ns;
	if (accounting->run_delays && span.activity == TRACEDEC_RUNNABLE &&
	    run_delays_add(accounting->run_delays, &span))
		return -ENOMEM;
	return array_push(&accounting->events, span) ? 0 : -ENOMEM;
}

static int put_span(struct span_sink *sink, const struct tracedec_event *span)
{
	struct accounting *accounting = container_of(sink, struct accounting, spans);
	struct event_filter *filter = &accounting->event_filter;

	if (!thread_is_wanted(span->thread) ||
	    (span->activity == TRACEDEC_RUNNING && filter->nr_patterns) ||
	    !event_filter_selects(filter, span->cpu, span->stack))
		return 0;
	return add_span(accounting, span);
}

/* Running time has no stack to select it by, so each selected sample stands for its own. */
static int add_running_time_of(struct accounting *accounting, const struct tracedec_event *sample)
{
	u64 duration = min(sample->duration_ns, sample->time_ns);

	return add_span(accounting, &(struct tracedec_event){ .time_ns = sample->time_ns - duration,
							      .duration_ns = duration,
							      .thread = sample->thread,
							      .cpu = sample->cpu,
							      .activity = TRACEDEC_RUNNING,
							      .verdict = TRACEDEC_UNCHECKED });
}

void accounting_init(struct accounting *accounting, const struct tracedec_open_opts *filters)
{
	*accounting = (struct accounting){
		.filters = filters,
		.status = { .format = "", .arch = "", .backend = "" },
		.spans.put = put_span,
		.imported = true,
	};
	thread_states_init(&accounting->thread_states, &accounting->spans, &accounting->coverage);
}

void accounting_free(struct accounting *accounting)
{
	event_filter_free(&accounting->event_filter);
	counters_free(&accounting->counters);
	coverage_free(&accounting->coverage);
	thread_states_free(&accounting->thread_states);
	health_free(&accounting->health);
	irq_pileup_free(&accounting->irq_pileup);
	array_free(&accounting->events);
}

static void start_at(struct accounting *accounting, u64 time)
{
	accounting->started = true;
	accounting->status.start_ns = time;
	accounting->status.retained_ns = time;
	accounting->status.realtime_ns = accounting_realtime(accounting, time);
	accounting->thread_states.start = time;
	accounting_advance(accounting, time);
}

static void take_host(struct accounting *accounting, const struct record *record)
{
	accounting->host_flags = record->host.flags;
	accounting->realtime_at_zero =
		record->host.realtime ? record->host.realtime - record->time : 0;
	accounting->coverage.is_partial = record->host.flags & HOST_SELECTED_SAMPLES;
	accounting->imported = !record->host.backend[0];
	accounting->user_only = record->host.flags & HOST_USER_ONLY;
	accounting->thread_states.has_switches =
		!accounting->imported && !(record->host.flags & HOST_NO_SCHED);
	accounting->thread_states.only_targets =
		!accounting->imported || record->host.flags & HOST_SYSTEM_WIDE;
	accounting->thread_states.lacks_switch_ins = record->host.flags & HOST_NO_SWITCH_INS;
	if (record->time)
		start_at(accounting, record->time);
}

static int take_counter(struct accounting *accounting, const struct counter_record *counter)
{
	if (counter->flags & COUNTER_TICKS && !(counter->flags & COUNTER_KERNEL_ONLY) &&
	    !accounting->coverage.interval_ns) {
		accounting->coverage.interval_ns = interval_of(counter);
		accounting->coverage.by_timer = counter->flags & COUNTER_CLOCK;
		accounting->user_only |= counter->flags & COUNTER_USER_ONLY;
	}
	return counters_define(&accounting->counters, counter);
}

int accounting_side_band(struct accounting *accounting, const struct record *record)
{
	switch (record->type) {
	case RECORD_HOST:
		take_host(accounting, record);
		return 0;
	case RECORD_COUNTER:
		return take_counter(accounting, &record->counter);
	case RECORD_LOSS:
		return health_add_loss(&accounting->health, record,
				       counters_count_loss(&accounting->counters, &record->loss));
	case RECORD_NOTE:
		return health_add_note(&accounting->health, record);
	default:
		return 0;
	}
}

static bool is_wanted(struct accounting *accounting, const struct tracedec_event *sample)
{
	const struct tracedec_open_opts *filters = accounting->filters;

	if (filters->from_ns && sample->time_ns < accounting_from(accounting))
		return false;
	if (filters->to_ns && sample->time_ns >= accounting_until(accounting))
		return false;
	if (filters->event && !counter_answers_to(sample->counter, filters->event))
		return false;
	if (sample->thread ? !thread_is_wanted(sample->thread) : opts_select_threads(filters))
		return false;
	return event_filter_selects(&accounting->event_filter, sample->cpu, sample->stack);
}

/* Whether a counter cannot sample code that has interrupts off. perf's files do not say. */
static bool waits_for_interrupts(const struct accounting *accounting, const struct counter *counter)
{
	return counter->flags & COUNTER_CLOCK ||
	       (!accounting->imported &&
		(counter->flags & (COUNTER_TICKS | COUNTER_NMI)) == COUNTER_TICKS);
}

static int add_sample(struct accounting *accounting, const struct decoded_event *decoded,
		      const struct counter *counter)
{
	const struct tracedec_event sample = {
		.time_ns = decoded->time,
		.duration_ns = counter_duration(counter, decoded->period),
		.thread = decoded->thread,
		.stack = decoded->stack,
		.region = decoded->region,
		.counter = &counter->public,
		.period = decoded->period,
		.number = ++accounting->number,
		.cpu = decoded->cpu,
		.activity = TRACEDEC_SAMPLE,
		.verdict = decoded->verdict,
		.stack_flags = decoded->stack_flags,
		.merged = decoded->merged,
		.value = decoded->value,
	};
	bool idle = !sample.thread || sample.thread->tid == TRACECAP_PID_IDLE;

	accounting->status.idle += sample.thread ? 0 : 1ULL + sample.merged;
	accounting->status.samples += sample.thread ? 1ULL + sample.merged : 0;
	accounting->has_cpus |= sample.cpu >= 0;
	accounting->coverage.is_partial |= sample.cpu < 0 && counter->flags & COUNTER_TICKS;
	if (!idle && sample.cpu >= 0 && counter->flags & COUNTER_TICKS &&
	    coverage_sample(&accounting->coverage, sample.cpu, sample.time_ns,
			    sample.duration_ns ?: accounting->coverage.interval_ns))
		return -ENOMEM;
	if (!is_wanted(accounting, &sample))
		return 0;
	if (sample.thread)
		stack_quality_add(&accounting->health.stacks, &sample);
	if (!idle && waits_for_interrupts(accounting, counter) &&
	    irq_pileup_add(&accounting->irq_pileup, &sample, decoded->kernel_pc))
		return -ENOMEM;
	if (accounting->event_filter.nr_patterns && accounting->thread_states.has_switches &&
	    !idle && add_running_time_of(accounting, &sample))
		return -ENOMEM;
	return array_push(&accounting->events, sample) ? 0 : -ENOMEM;
}

int accounting_add(struct accounting *accounting, const struct decoded_event *decoded,
		   struct tracedec_error *err)
{
	const struct counter *counter;
	int ret;

	if (record_is_event(decoded->type)) {
		if (unlikely(!accounting->started))
			start_at(accounting, decoded->time);
		accounting_advance(accounting, decoded->time);
	}
	accounting->nr_decoded++;
	accounting->status.switches += decoded->type == RECORD_SWITCH;
	if ((accounting->run_delays && run_delays_track(accounting->run_delays, decoded)) ||
	    thread_states_add(&accounting->thread_states, decoded) ||
	    (decoded->missing &&
	     health_add_missing_file(&accounting->health, decoded->missing, decoded->time)))
		return fail_memory(err);
	if (decoded->type != RECORD_SAMPLE)
		return 0;
	ret = counters_count(&accounting->counters, decoded, &counter, err);
	if (ret)
		return ret;
	return add_sample(accounting, decoded, counter) ? fail_memory(err) : 0;
}

void accounting_advance(struct accounting *accounting, u64 time)
{
	if (accounting->started)
		accounting->status.end_ns = max(accounting->status.end_ns, time);
}

int accounting_open_spans(struct accounting *accounting)
{
	return thread_states_open_spans(&accounting->thread_states, accounting->status.end_ns,
					&accounting->spans);
}

static int check_event(const struct accounting *accounting, struct tracedec_error *err)
{
	const char *event = accounting->filters->event;
	const struct tracedec_counter *probe = NULL;
	bool found = false;
	struct buffer names = {};
	int ret;

	if (!event)
		return 0;
	array_for_each(counter, &accounting->counters.list) {
		if (!counter_answers_to(*counter, event))
			continue;
		found = true;
		if (!((*counter)->flags & TRACEDEC_COUNTER_PROBE))
			continue;
		if (probe && !counters_named(&accounting->counters, event))
			return fail(err, -EINVAL,
				    "both %s and %s are called \"%s\"; give --event the whole name",
				    probe->name, (*counter)->name, event);
		probe = *counter;
	}
	if (found)
		return 0;
	array_for_each(counter, &accounting->counters.list)
		buffer_printf(&names, "%s%s", names.size ? ", " : "", (*counter)->name);
	ret = fail(err, -ENOENT, "the trace has no event called \"%s\"; it has %s", event,
		   names.size && !names.failed ? (const char *)names.data : "none");
	buffer_free(&names);
	return ret;
}

int accounting_check_filters(const struct accounting *accounting, struct tracedec_error *err)
{
	if (accounting->event_filter.cpus && accounting->number && !accounting->has_cpus)
		return fail(
			err, -EINVAL,
			"the trace does not say on which CPU its samples were taken; drop --cpu, or record with \"perf record --sample-cpu\"");
	return check_event(accounting, err);
}

void accounting_expire_health(struct accounting *accounting)
{
	u64 now = accounting->status.end_ns, oldest = now - min(now, accounting->health_ns);

	health_expire(&accounting->health, oldest);
	coverage_expire(&accounting->coverage, oldest);
	/* The totals must not outlive the losses that explain them. */
	if (now - accounting->coverage.aged >= accounting->health_ns / 3)
		coverage_age(&accounting->coverage, now);
	if (accounting->stacks_aged > oldest)
		return;
	accounting->stacks_aged = now;
	health_age_stacks(&accounting->health);
}

int accounting_update_status(struct accounting *accounting)
{
	u64 now = accounting->status.end_ns;
	int ret = accounting_status_of_range(accounting, now - min(now, accounting->health_ns),
					     UINT64_MAX);

	accounting->status.lost = health_samples_lost(&accounting->health);
	return ret;
}

int accounting_status_of_range(struct accounting *accounting, u64 from, u64 until)
{
	struct tracedec_status *status = &accounting->status;
	const struct health_context context = {
		.coverage = &accounting->coverage,
		.start = status->start_ns,
		.samples = accounting->number,
		.switches = status->switches,
		.host_flags = accounting->host_flags,
		.user_only = accounting->user_only,
		.imported = accounting->imported,
		.several_events = counters_groups(&accounting->counters) > 1,
	};
	int ret;

	coverage_catch_up(&accounting->coverage, status->end_ns);
	if (accounting->health.by_interval)
		ret = health_format_range(&accounting->health, &context, from, until,
					  &status->lost);
	else
		ret = health_format(&accounting->health, &context);
	status->counters = accounting->counters.list.items;
	status->nr_counters = accounting->counters.list.count;
	status->health = accounting->health.entries.items;
	status->nr_health = accounting->health.entries.count;
	status->notes = irq_pileup_note(&accounting->irq_pileup);
	status->nr_notes = !!status->notes;
	return ret;
}
