// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "base/opts.h"
#include "capture/named_events.h"
#include "capture/targets/proc.h"
#include "capture/targets/targets.h"

static int list_targets(const struct capture *capture, const struct tracedec_record_opts *opts,
			struct id_list *pids, struct tracedec_error *err)
{
	for (size_t i = 0; i < opts->nr_pids; i++) {
		if (!array_push(pids, opts->pids[i]))
			return fail_memory(err);
	}
	return capture->cgroup_path && targets_list_cgroup(capture->cgroup_path, pids) == -ENOMEM ?
		       fail_memory(err) :
		       0;
}

static int fill_request(struct event_request *request, const struct tracedec_record_event *given,
			struct tracedec_error *err)
{
	struct tracedec_record_event event;
	int ret = opts_copy(&event, given, err);

	if (ret)
		return ret;
	if (!event.name)
		return fail(err, -EINVAL, "an event has no name");
	if (event.period && event.frequency)
		return fail(err, -EINVAL, "-F and -c both set the rate of %s; give only one",
			    event.name);
	request->name = event.name;
	request->value = event.value;
	request->rate = (struct event_rate){ min(event.frequency, (u64)UINT32_MAX), event.period };
	return 0;
}

static int check_event(struct event *const *events, size_t index,
		       const struct tracedec_record_opts *opts, struct tracedec_error *err)
{
	const struct event *event = events[index];

	for (size_t i = 0; i < index; i++) {
		if (!strcmp(events[i]->name, event->name))
			return fail(
				err, -EINVAL,
				"the event %s is given twice; a report could not tell the two apart",
				event->name);
	}
	for (size_t i = 0; i < opts->nr_pids && event_is_probe(event); i++) {
		if (opts->pids[i] > 0 && proc_process_of(opts->pids[i]) == (u32)getpid())
			return fail(
				err, -EINVAL,
				"cannot record %s in the recorder's own process, where it would count its own work; record from another process",
				event->name);
	}
	return 0;
}

static void warn_of_unused_rate(struct event *const *events, size_t count,
				const struct tracedec_record_opts *opts)
{
	for (size_t i = 0; i < count; i++) {
		if (!event_is_probe(events[i]))
			return;
	}
	if ((opts->frequency || opts->period) && opts->notify)
		opts->notify(
			"rate-unused",
			"-F or -c comes before -e, and so is for no probe; put it after the -e that it is for",
			opts->notify_arg);
}

int named_events_parse(const struct capture *capture, const struct tracedec_record_opts *opts,
		       struct event *events[TRACEDEC_MAX_EVENTS], size_t *count,
		       struct tracedec_error *err)
{
	struct event_request request = {
		.name = opts->event,
		.rate = { opts->frequency, opts->period },
		.usual_rate = capture->rate,
		.pmu_directory = EVENT_PMU_DIRECTORY,
		.nr_cpus = capture->config.nr_cpus,
	};
	struct id_list pids = {};
	int ret;

	if (opts->event && opts->nr_events)
		return fail(
			err, -EINVAL,
			"the options have both one event and a list of them; give only the list");
	if (opts->nr_events > TRACEDEC_MAX_EVENTS)
		return fail(err, -E2BIG,
			    "%zu events are too many for one recording; the limit is %d",
			    opts->nr_events, TRACEDEC_MAX_EVENTS);
	ret = list_targets(capture, opts, &pids, err);
	request.scope = (struct probe_scope){ opts->command ? opts->command[0] : NULL, pids.items,
					      pids.count };
	for (*count = 0; !ret && *count < (opts->nr_events ?: 1);) {
		ret = opts->nr_events ? fill_request(&request, opts->events[*count], err) : 0;
		ret = ret ?: event_new(&request, &events[*count], err);
		ret = ret ?: check_event(events, (*count)++, opts, err);
	}
	if (!ret && opts->nr_events)
		warn_of_unused_rate(events, *count, opts);
	while (ret && *count)
		event_free(events[--*count]);
	array_free(&pids);
	return ret;
}
