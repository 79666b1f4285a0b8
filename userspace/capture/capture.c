// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/backend/side_band.h"
#include "capture/named_events.h"
#include "base/sysfile.h"

#define FALLBACK_EVENT "cpu-clock"
#define MAX_REPLACEMENTS 32
#define SHORTEST_FALLBACK_PERIOD (100 * NSEC_PER_USEC)

/* The kernel makes this directory anew each time that the CPU comes online. 0 while it is offline. */
static u64 hotplug_id(u32 cpu)
{
	char path[64];
	struct stat st;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/topology", cpu);
	return stat(path, &st) ? 0 : st.st_ino;
}

int capture_follow_hotplug(struct capture *capture, struct tracedec_error *err)
{
	int count = 0;

	for (u32 cpu = 0; cpu < capture->config.nr_cpus; cpu++) {
		u64 now = capture->present[cpu] ? hotplug_id(cpu) : 0;
		int ret;

		if (now == capture->hotplug_ids[cpu])
			continue;
		if (now) {
			ret = side_band_cpu_online(&capture->side_band, cpu, err);
			for (size_t i = 0; !ret && i < capture_nr_events(capture); i++) {
				struct backend *backend = capture_backend_at(capture, i);

				ret = backend->ops->cpu_online ?
					      backend->ops->cpu_online(backend, cpu, err) :
					      0;
			}
			if (ret)
				return ret;
			count++;
		}
		capture->hotplug_ids[cpu] = now;
	}
	return count;
}

static bool give_rings(struct capture *capture, u32 cpu)
{
	struct perf_rings *side_band = &capture->side_band;
	bool ok;

	/* A thread inherits only the events that were opened for the CPUs that there were. */
	if (capture->config.target == TARGET_PROCESSES && capture_is_inherited(capture))
		return false;
	if (side_band->target == TARGET_PROCESSES && !side_band_follow_all(side_band))
		return false;
	ok = !perf_rings_add_cpu(side_band, cpu);
	for (size_t i = 0; ok && i < capture_nr_events(capture); i++) {
		struct backend *backend = capture_backend_at(capture, i);

		ok = !backend->ops->add_cpu || !backend->ops->add_cpu(backend, cpu);
	}
	return ok;
}

int capture_add_cpus(struct capture *capture)
{
	struct capture_config *config = &capture->config;
	bool present[MAX_CPUS];

	if (config->nr_present == config->nr_cpus)
		return -1;
	memset(present, false, config->nr_cpus);
	sysfile_cpus(CPUS_PRESENT_PATH, present, config->nr_cpus);
	for (u32 cpu = 0; cpu < config->nr_cpus; cpu++) {
		if (!present[cpu] || capture->present[cpu])
			continue;
		if (!give_rings(capture, cpu))
			return cpu;
		capture->present[cpu] = true;
		config->nr_present++;
	}
	return -1;
}

static void close_backends(struct capture *capture)
{
	if (capture->backend)
		capture->backend->ops->close(capture->backend);
	capture->backend = NULL;
	for (struct extra_event *extra = capture->extras;
	     extra && extra < capture->extras + capture->nr_extras; extra++) {
		if (extra->backend)
			extra->backend->ops->close(extra->backend);
		extra->backend = NULL;
	}
}

static int open_for_each_event(struct capture *capture, const struct backend_ops *ops,
			       struct tracedec_error *err)
{
	int ret = ops->open(&capture->config, &capture->backend, err);

	for (size_t i = 0; !ret && i < capture->nr_extras; i++)
		ret = ops->open(&capture->extras[i].config, &capture->extras[i].backend, err);
	if (ret)
		close_backends(capture);
	return ret;
}

static int open_backend(struct capture *capture, const char *name, struct tracedec_error *err)
{
	static const struct backend_ops *const all[] = { &backend_kmod, &backend_bpf,
							 &backend_perf };
	bool any = !name || !strcmp(name, "auto");
	struct tracedec_error why = {};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (!any && strcmp(name, all[i]->name))
			continue;
		if (capture->config.kernel_stacks && all[i] != &backend_kmod)
			return fail(err, -EOPNOTSUPP, "--kernel-stacks needs the kmod back end: %s",
				    any ? why.message : "load tracecap.ko and use --backend kmod");
		if (!open_for_each_event(capture, all[i], &why))
			return 0;
		if (why.code == -ENOMEM)
			break;
		if (all[i] == &backend_bpf)
			capture->bpf_refused = why;
		else if (why.code != -ENOENT && why.code != -EACCES && why.code != -EPERM)
			capture->module_refused = why;
	}
	if (why.code)
		return fail(err, why.code, "%s", why.message);
	return fail(err, -EINVAL, "unknown back end \"%s\"; choose auto, kmod, bpf or perf", name);
}

static void remove_counters(struct backend *backend, const struct event *event, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		backend->ops->remove_counter(backend, event->specs[i].id);
}

static int add_counters(struct backend *backend, const struct event *event,
			struct tracedec_error *err)
{
	for (unsigned int i = 0; i < event->nr_specs; i++) {
		int ret = backend->ops->add_counter(backend, &event->specs[i], err);

		if (ret) {
			remove_counters(backend, event, i);
			return event_explain(event, ret, err);
		}
	}
	return 0;
}

static void number_counters(struct capture *capture, struct event *event)
{
	for (unsigned int i = 0; i < event->nr_specs; i++)
		event->specs[i].id = capture->nr_counters++;
	if (capture->sampled_cpus)
		event_restrict_cpus(event, capture->sampled_cpus, capture->config.nr_cpus);
}

/* Makes an event that the user has not named the first one, without opening it. */
static int push_event(struct capture *capture, const char *name, struct event_rate rate,
		      struct tracedec_error *err)
{
	const struct event_request request = { .name = name,
					       .rate = rate,
					       .pmu_directory = EVENT_PMU_DIRECTORY,
					       .nr_cpus = capture->config.nr_cpus };
	struct event *event;
	int ret;

	if (!array_reserve(&capture->events, capture->events.count + 1))
		return fail_memory(err);
	ret = event_new(&request, &event, err);
	if (ret)
		return ret;
	number_counters(capture, event);
	capture->events.items[capture->events.count++] = event;
	return 0;
}

/* A probe has the rings that suit it, and only the first event records the scheduler. */
static bool configure_events(struct capture *capture, const struct tracedec_record_opts *opts)
{
	size_t nr_probes = 0;

	for (size_t i = 0; i < capture_nr_events(capture); i++) {
		const struct event *event = capture_event_at(capture, i);

		nr_probes += event_is_probe(event);
		capture->config.beside_probes |= event_is_probe(event);
	}
	for (size_t i = capture_nr_events(capture); i--;) {
		struct capture_config *config =
			i ? &capture->extras[i - 1].config : &capture->config;
		const struct event *event = capture_event_at(capture, i);

		if (i) {
			*config = capture->config;
			config->sched = false;
			config->wait_stacks = 0;
		}
		if (event_is_probe(event)) {
			config->probe = event->specs;
			capture_configure_probe(config, opts, nr_probes);
		}
		if (probe_is_per_thread(config) && config->probe->probe.kind == PROBE_UPROBE &&
		    !array_push(&capture->inheritance.uprobes, config->probe))
			return false;
	}
	return true;
}

/* The watchdog watches the first event, so that is one that measures time if there is any. */
static int take_named_events(struct capture *capture, const struct tracedec_record_opts *opts,
			     struct tracedec_error *err)
{
	struct event *events[TRACEDEC_MAX_EVENTS];
	size_t count, first = 0;
	int ret;

	capture->extras = calloc(TRACEDEC_MAX_EVENTS, sizeof(*capture->extras));
	if (!capture->extras || !array_reserve(&capture->events, 1))
		return fail_memory(err);
	ret = named_events_parse(capture, opts, events, &count, err);
	if (ret)
		return ret;
	for (size_t i = 0; i < count; i++) {
		events[i]->group = capture->nr_counters;
		number_counters(capture, events[i]);
		if (events[i]->flags & ~events[first]->flags & COUNTER_TICKS)
			first = i;
	}
	for (size_t i = 0; i < count; i++) {
		if (i == first)
			capture->events.items[capture->events.count++] = events[i];
		else
			capture->extras[capture->nr_extras++].event = events[i];
	}
	return configure_events(capture, opts) ? 0 : fail_memory(err);
}

static void pop_event(struct capture *capture)
{
	struct event *event = capture->events.items[--capture->events.count];

	capture->nr_counters -= event->nr_specs;
	event_free(event);
}

static const char *default_event(struct capture *capture)
{
	switch (event_probe_pmu()) {
	case PMU_COUNTS:
		return "cycles";
	case PMU_TAKEN:
		capture->no_cycles =
			"pinned events or another driver hold every counter of the PMU";
		break;
	case PMU_STOPPED:
		capture->no_cycles = "the PMU's cycle counter stands still";
		break;
	default:
		break;
	}
	return FALLBACK_EVENT;
}

/* A period that was meant for cycles serves as nanoseconds, if it is not too short. */
static struct event_rate fallback_rate(const struct capture *capture)
{
	struct event_rate rate = capture->rate;

	if (rate.period)
		rate.period = max(rate.period, SHORTEST_FALLBACK_PERIOD);
	return rate;
}

static int open_event(struct capture *capture, struct tracedec_error *err)
{
	int ret = add_counters(capture->backend, capture_event(capture), err);

	if (!ret || ret == -ENOMEM || capture->named || !capture_event(capture)->hardware)
		return ret;
	capture->no_cycles = "the PMU counts cycles, but cannot sample them";
	pop_event(capture);
	ret = push_event(capture, FALLBACK_EVENT, fallback_rate(capture), err);
	return ret ?: add_counters(capture->backend, capture_event(capture), err);
}

int capture_open(struct capture *capture, const struct tracedec_record_opts *opts,
		 struct tracedec_error *err)
{
	u32 nr_cpus = capture->config.nr_cpus;
	int ret;

	capture->hotplug_ids = calloc(nr_cpus, sizeof(*capture->hotplug_ids));
	if (!capture->hotplug_ids)
		return fail_memory(err);
	for (u32 cpu = 0; cpu < nr_cpus; cpu++)
		capture->hotplug_ids[cpu] = capture->present[cpu] ? hotplug_id(cpu) : 0;

	capture->named = opts->event || opts->nr_events;
	ret = capture->named ? take_named_events(capture, opts, err) :
			       push_event(capture, default_event(capture), capture->rate, err);
	if (!ret)
		ret = side_band_open(&capture->side_band, &capture->config, err);
	if (!ret)
		ret = open_backend(capture, opts->backend, err);
	if (!ret)
		ret = open_event(capture, err);
	for (size_t i = 0; !ret && i < capture->nr_extras; i++)
		ret = add_counters(capture->extras[i].backend, capture->extras[i].event, err);
	return ret;
}

int capture_fall_back(struct capture *capture, struct tracedec_error *err)
{
	const struct event *old = capture_event(capture);
	int ret;

	if (capture->events.count >= MAX_REPLACEMENTS)
		return fail(err, -E2BIG, "the event has been replaced %d times", MAX_REPLACEMENTS);
	ret = push_event(capture, FALLBACK_EVENT, fallback_rate(capture), err);
	if (ret)
		return ret;
	remove_counters(capture->backend, old, old->nr_specs);
	ret = add_counters(capture->backend, capture_event(capture), err);
	if (ret) {
		pop_event(capture);
		add_counters(capture->backend, old, NULL);
	}
	return ret;
}

static u32 flags_of(const struct capture *capture, const struct event *event)
{
	return event->flags |
	       (capture->backend->host_flags & HOST_USER_ONLY ? COUNTER_USER_ONLY : 0);
}

u32 capture_event_flags(const struct capture *capture)
{
	return flags_of(capture, capture_event(capture));
}

static bool add_counter_records(const struct capture *capture, const struct event *event,
				struct record_queue *queue)
{
	for (unsigned int i = 0; i < event->nr_specs; i++) {
		const struct perf_event_attr *attr = &event->specs[i].attr;
		struct record *record = record_queue_add_global(queue, RECORD_COUNTER, ID_UNKNOWN);

		if (!record)
			return false;
		record->counter = (struct counter_record){
			.id = event->specs[i].id,
			.group = event->group,
			.flags = flags_of(capture, event),
			.frequency = attr->freq ? attr->sample_freq : 0,
			.period = attr->freq ? 0 : attr->sample_period,
			.name = event->name,
			.value = event->value,
		};
	}
	return true;
}

bool capture_add_counter_records(const struct capture *capture, struct record_queue *queue)
{
	for (size_t i = 0; i < capture_nr_events(capture); i++) {
		if (!add_counter_records(capture, capture_event_at(capture, i), queue))
			return false;
	}
	return true;
}

void capture_close(struct capture *capture)
{
	close_backends(capture);
	uprobe_inheritance_free(&capture->inheritance);
	perf_rings_close(&capture->side_band);
	if (capture->cgroup_path && capture->config.cgroup_fd >= 0)
		close(capture->config.cgroup_fd);
	array_for_each(event, &capture->events)
		event_free(*event);
	for (size_t i = 0; i < capture->nr_extras; i++)
		event_free(capture->extras[i].event);
	free(capture->extras);
	array_free(&capture->events);
	free(capture->hotplug_ids);
	free(capture->present);
	free(capture->sampled_cpus);
	free(capture->cgroup_path);
}
