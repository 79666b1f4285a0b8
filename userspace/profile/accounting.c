// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/intern_cache.h"
#include "profile/accounting.h"

/* A fixed period of cycles has no known length; take a cycle for a nanosecond. */
static u64 interval_of(const struct counter_record *counter)
{
	return counter->frequency ? NSEC_PER_SEC / counter->frequency : counter->period;
}

u64 ledger_from(const struct ledger *ledger)
{
	return add_capped(ledger->status.start_ns, ledger->filters->from_ns);
}

u64 ledger_until(const struct ledger *ledger)
{
	return add_capped(ledger->status.start_ns, ledger->filters->to_ns ?: UINT64_MAX);
}

static int put_span(struct span_sink *sink, const struct tracedec_event *whole)
{
	struct ledger *ledger = container_of(sink, struct ledger, spans);
	u64 end = min(whole->time_ns + whole->duration_ns, ledger_until(ledger));
	struct tracedec_event span = *whole;

	span.time_ns = max(span.time_ns, ledger_from(ledger));
	if (span.time_ns >= end || !thread_is_wanted(span.thread))
		return 0;
	span.duration_ns = end - span.time_ns;
	return array_push(&ledger->events, span) ? 0 : -ENOMEM;
}

void ledger_init(struct ledger *ledger, const struct tracedec_open_opts *filters)
{
	*ledger = (struct ledger){
		.filters = filters,
		.status = { .format = "", .arch = "", .backend = "" },
		.spans.put = put_span,
		.imported = true,
	};
	schedule_init(&ledger->schedule, &ledger->spans, &ledger->coverage);
}

void ledger_free(struct ledger *ledger)
{
	counters_free(&ledger->counters);
	coverage_free(&ledger->coverage);
	schedule_free(&ledger->schedule);
	health_free(&ledger->health);
	array_free(&ledger->events);
}

static void start_at(struct ledger *ledger, u64 time)
{
	ledger->started = true;
	ledger->status.start_ns = time;
	ledger->status.retained_ns = time;
	ledger_advance(ledger, time);
}

static void take_host(struct ledger *ledger, const struct record *record)
{
	ledger->host_flags = record->host.flags;
	ledger->imported = !record->host.backend[0];
	ledger->user_only = record->host.flags & HOST_USER_ONLY;
	ledger->schedule.has_switches = !ledger->imported && !(record->host.flags & HOST_NO_SCHED);
	if (record->time)
		start_at(ledger, record->time);
}

static int take_counter(struct ledger *ledger, const struct counter_record *counter)
{
	if (counter->flags & COUNTER_TICKS && !(counter->flags & COUNTER_KERNEL_ONLY) &&
	    !ledger->coverage.interval_ns) {
		ledger->coverage.interval_ns = interval_of(counter);
		ledger->coverage.by_timer = counter->flags & COUNTER_CLOCK;
		ledger->user_only |= counter->flags & COUNTER_USER_ONLY;
	}
	return counters_define(&ledger->counters, counter);
}

int ledger_side_band(struct ledger *ledger, const struct record *record)
{
	switch (record->type) {
	case RECORD_HOST:
		take_host(ledger, record);
		return 0;
	case RECORD_COUNTER:
		return take_counter(ledger, &record->counter);
	case RECORD_LOSS:
		return health_add_loss(&ledger->health, record);
	case RECORD_NOTE:
		return health_add_note(&ledger->health, record->note.code, record->note.message);
	default:
		return 0;
	}
}

static bool is_wanted(const struct ledger *ledger, const struct tracedec_event *sample)
{
	const struct tracedec_open_opts *filters = ledger->filters;

	if (filters->from_ns && sample->time_ns < ledger_from(ledger))
		return false;
	if (filters->to_ns && sample->time_ns >= ledger_until(ledger))
		return false;
	if (filters->event && !counter_answers_to(sample->counter, filters->event))
		return false;
	if (!sample->thread)
		return !filters->nr_pids && !filters->comm && !filters->cgroup;
	return thread_is_wanted(sample->thread);
}

static int enter_sample(struct ledger *ledger, const struct moment *moment,
			const struct counter *counter)
{
	const struct tracedec_event sample = {
		.time_ns = moment->time,
		.duration_ns = counter_duration(counter, moment->period),
		.thread = moment->thread,
		.stack = moment->stack,
		.region = moment->region,
		.counter = &counter->public,
		.period = moment->period,
		.number = ++ledger->number,
		.cpu = moment->cpu,
		.activity = TRACEDEC_SAMPLE,
		.verdict = moment->verdict,
	};
	bool idle = !sample.thread || sample.thread->tid == TRACECAP_PID_IDLE;

	ledger->status.idle += !sample.thread;
	ledger->status.samples += !!sample.thread;
	if (!idle && sample.cpu >= 0 && counter->flags & COUNTER_TICKS &&
	    coverage_sample(&ledger->coverage, sample.cpu, sample.time_ns,
			    sample.duration_ns ?: ledger->coverage.interval_ns))
		return -ENOMEM;
	if (!is_wanted(ledger, &sample))
		return 0;
	return array_push(&ledger->events, sample) ? 0 : -ENOMEM;
}

int ledger_enter(struct ledger *ledger, const struct moment *moment, struct tracedec_error *err)
{
	const struct counter *counter;
	int ret;

	if (record_is_event(moment->type)) {
		if (unlikely(!ledger->started))
			start_at(ledger, moment->time);
		ledger_advance(ledger, moment->time);
	}
	ledger->entered++;
	ledger->status.switches += moment->type == RECORD_SWITCH;
	if (schedule_moment(&ledger->schedule, moment) ||
	    (moment->missing && health_add_absent(&ledger->health, moment->missing)))
		return fail_memory(err);
	if (moment->type != RECORD_SAMPLE)
		return 0;
	ret = counters_count(&ledger->counters, moment, &counter, err);
	if (ret)
		return ret;
	return enter_sample(ledger, moment, counter) ? fail_memory(err) : 0;
}

void ledger_advance(struct ledger *ledger, u64 time)
{
	if (ledger->started)
		ledger->status.end_ns = max(ledger->status.end_ns, time);
}

int ledger_open_spans(struct ledger *ledger)
{
	return schedule_open_spans(&ledger->schedule, ledger->status.end_ns, &ledger->spans);
}

int ledger_check_event(const struct ledger *ledger, struct tracedec_error *err)
{
	const char *event = ledger->filters->event;
	struct buffer names = {};
	int ret;

	if (!event)
		return 0;
	array_for_each(counter, &ledger->counters.list) {
		if (counter_answers_to(*counter, event))
			return 0;
	}
	array_for_each(counter, &ledger->counters.list)
		buffer_printf(&names, "%s%s", names.size ? ", " : "", (*counter)->name);
	ret = fail(err, -ENOENT, "the trace has no event called \"%s\"; it has %s", event,
		   names.size && !names.failed ? (const char *)names.data : "none");
	buffer_free(&names);
	return ret;
}

int ledger_update_status(struct ledger *ledger)
{
	struct tracedec_status *status = &ledger->status;
	const struct health_context context = {
		.coverage = &ledger->coverage,
		.start = status->start_ns,
		.samples = ledger->number,
		.switches = status->switches,
		.host_flags = ledger->host_flags,
		.user_only = ledger->user_only,
		.imported = ledger->imported,
	};
	int ret;

	coverage_catch_up(&ledger->coverage, status->end_ns);
	ret = health_word(&ledger->health, &context);
	status->lost = ledger->health.totals[LOSS_SAMPLES];
	status->counters = ledger->counters.list.items;
	status->nr_counters = ledger->counters.list.count;
	status->health = ledger->health.entries.items;
	status->nr_health = ledger->health.entries.count;
	return ret;
}
