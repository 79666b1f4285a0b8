// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/nearest_names.h"
#include "base/strview.h"
#include "capture/events/dynamic_event.h"
#include "capture/events/probes.h"
#include "capture/events/pmu.h"
#include "capture/events/perf_event_open.h"
#include "capture/privilege.h"
#include "base/sysfile.h"

#define PMU_TYPE_SHIFT 32 /* PERF_PMU_TYPE_SHIFT, of Linux 5.13 */
#define SHORTEST_CLOCK_PERIOD (10 * NSEC_PER_USEC) /* perf_swevent_start_hrtimer() */
#define USUAL_HIGHEST_RATE 100000L /* DEFAULT_MAX_SAMPLE_RATE */
#define PROBE_NS (200 * NSEC_PER_USEC)
#define PROBE_ROTATION_NS (30 * NSEC_PER_MSEC) /* long enough for a multiplexed event's turn */

#define HARDWARE(what) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##what
#define SOFTWARE(what) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##what

static const struct event_name {
	const char *name;
	const char *alias;
	u32 type;
	u32 config;
	u32 flags;
} event_names[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), .flags = COUNTER_TICKS },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), .flags = COUNTER_TICKS },
	/* Only a target's samples are kept, so the two clocks come to the same. */
	{ "cpu-clock", "task-clock", SOFTWARE(CPU_CLOCK), .flags = COUNTER_CLOCK | COUNTER_TICKS },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), .flags = COUNTER_PROBE },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), .flags = COUNTER_PROBE },
	{ "cgroup-switches", SOFTWARE(CGROUP_SWITCHES), .flags = COUNTER_PROBE },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), .flags = COUNTER_PROBE },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS), .flags = COUNTER_PROBE },
};

struct name_search {
	struct event_visitor visitor;
	struct nearest_names *nearest;
};

static int add_nearest(struct event_visitor *visitor, const char *name, const char *kind,
		       const char *detail)
{
	const char *colon = strchr(name, ':');

	nearest_names_add_part(container_of(visitor, struct name_search, visitor)->nearest, name,
			       colon ? colon + 1 : name);
	return 0;
}

static int unknown_event(const char *text, struct tracedec_error *err)
{
	struct nearest_names nearest = { .wanted = text };
	struct name_search search = { { add_nearest }, &nearest };

	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++)
		nearest_names_add(&nearest, event_names[i].name);
	tracepoint_list(&search.visitor, NULL, NULL);
	return fail(
		err, -EINVAL,
		"unknown event \"%.64s\"%s; \"tracedec list\" shows the events of this machine, such as cpu-clock, and how to spell a probe",
		text, nearest_names_text(&nearest));
}

int event_list_generic(struct event_visitor *visitor)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(event_names); i++) {
		const struct event_name *known = &event_names[i];
		struct perf_event_attr attr = { .type = known->type,
						.config = known->config,
						.disabled = 1,
						.exclude_kernel = 1 };
		int fd = perf_event_open_retrying(attr, 0, -1, 0);

		if (fd >= 0)
			close(fd);
		if (known->type == PERF_TYPE_SOFTWARE ? fd != -ENOENT : fd >= 0)
			ret = visitor->visit(
				visitor, known->name,
				known->type == PERF_TYPE_SOFTWARE ? "software" : "hardware", "");
	}
	return ret;
}

static bool parse_name(const char *name, struct event *event, struct perf_event_attr *attr)
{
	size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++) {
		const struct event_name *known = &event_names[i];

		if (strcmp(name, known->name) && (!known->alias || strcmp(name, known->alias)))
			continue;
		attr->type = known->type;
		attr->config = known->config;
		event->flags = known->flags;
		return true;
	}
	if (!digits || digits > 16 || name[1 + digits])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(name + 1, NULL, 16);
	return true;
}

static int parse_modes(const char *modes, struct event *event, struct perf_event_attr *attr,
		       struct tracedec_error *err)
{
	const char *letters = modes + (*modes == ':');

	if (*modes && (!*letters || letters[strspn(letters, "uk")]))
		return fail(err, -EINVAL,
			    "unknown modifier in the event \"%s\"; use :u for user mode or :k for "
			    "kernel mode",
			    event->name);
	attr->exclude_user = *modes && !strchr(modes, 'u');
	attr->exclude_kernel = *modes && !strchr(modes, 'k');
	attr->exclude_hv = !!*modes;
	event->flags |= (attr->exclude_kernel ? COUNTER_USER_ONLY : 0) |
			(attr->exclude_user ? COUNTER_KERNEL_ONLY : 0);
	return 0;
}

/* "software/config=3/" is the same as the event of that name. */
static void describe_software_event(struct event *event, const struct perf_event_attr *attr)
{
	event->flags = attr->config == PERF_COUNT_SW_TASK_CLOCK ? COUNTER_CLOCK | COUNTER_TICKS :
								  COUNTER_PROBE;
	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++) {
		if (event_names[i].type == attr->type && event_names[i].config == attr->config)
			event->flags = event_names[i].flags;
	}
}

/* Returns 1 if the name is not that of one of perf's counters. */
static int parse_counter(const struct event_request *request, struct event *event,
			 struct counter_spec *spec, struct tracedec_error *err)
{
	const char *text = event->name, *modes = strchrnul(text, ':');
	struct perf_event_attr *attr = &spec->attr;
	char name[EVENT_NAME_SIZE];

	snprintf(name, sizeof(name), "%.*s", (int)(modes - text), text);
	if (strchr(name, '/')) {
		int ret = pmu_parse(event, request, spec, err);

		if (ret)
			return ret;
		modes = strrchr(text, '/') + 1;
		if (attr->type == PERF_TYPE_SOFTWARE)
			describe_software_event(event, attr);
	} else if (!parse_name(name, event, attr)) {
		return 1;
	}
	event->hardware = attr->type != PERF_TYPE_SOFTWARE;
	if (event->hardware && arch_of_host()->kernel->counters_raise_nmi)
		event->flags |= COUNTER_NMI;
	spec->probe.kind = event_is_probe(event) ? PROBE_SOFTWARE : PROBE_NONE;
	return parse_modes(modes, event, attr, err);
}

static int parse_event(const struct event_request *request, struct event *event,
		       struct counter_spec *spec, struct tracedec_error *err)
{
	static const struct {
		const char *prefix;
		probe_parse_fn *parse;
	} probes[] = {
		{ "kprobe:", kprobe_parse },
		{ "uprobe:", uprobe_parse },
		{ "usdt:", usdt_parse },
		{ "mem:", breakpoint_parse },
	};
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		if (starts_with(event->name, probes[i].prefix))
			return probes[i].parse(event, event->name + strlen(probes[i].prefix),
					       request, spec, err);
	}
	if (starts_with(event->name, "kretprobe:") || starts_with(event->name, "uretprobe:"))
		return fail(
			err, -EINVAL,
			"cannot record %s: a probe is on the entry of a function, not on its return; use kprobe: or uprobe:",
			event->name);
	ret = parse_counter(request, event, spec, err);
	if (ret <= 0)
		return ret;
	if (event->name[0] == ':' || !strchr(event->name, ':'))
		return unknown_event(event->name, err);
	return tracepoint_parse(event, event->name, request, spec, err);
}

static int check_value(const struct event *event, const struct counter_spec *spec,
		       struct tracedec_error *err)
{
	if (!*event->value || spec->probe.value_size)
		return 0;
	return fail(
		err, -EINVAL,
		"%s has no values; --value follows the -e of a tracepoint, a kprobe, a uprobe or a USDT probe",
		event->name);
}

static struct event_rate rate_for(const struct event *event, const struct event_request *request)
{
	if (request->rate.period || request->rate.frequency)
		return request->rate;
	return event_is_probe(event) ? (struct event_rate){ .period = 1 } : request->usual_rate;
}

static int set_rate(struct event *event, struct event_rate rate, struct perf_event_attr *attr,
		    struct tracedec_error *err)
{
	long highest = sysfile_kernel("perf_event_max_sample_rate", LONG_MAX);

	if (rate.period > INT64_MAX)
		return fail(err, -EINVAL, "the period %" PRIu64 " is too long; the limit is 2^63-1",
			    rate.period);
	if (rate.period && event->flags & COUNTER_CLOCK && rate.period < SHORTEST_CLOCK_PERIOD)
		return fail(err, -EINVAL,
			    "the period of %s is in nanoseconds, and the kernel cannot keep one of "
			    "%" PRIu64 "; give -c %" PRIu64 " or more",
			    event->name, rate.period, SHORTEST_CLOCK_PERIOD);
	if (!rate.period && (s64)rate.frequency > max(highest, USUAL_HIGHEST_RATE))
		return fail(
			err, -EINVAL,
			"cannot sample at %u Hz: kernel.perf_event_max_sample_rate is %ld; raise "
			"that with sysctl, or lower -F",
			rate.frequency, highest);
	/* The kernel lowers its limit by itself, even in the midst of a recording. */
	if (!rate.period && (s64)rate.frequency > highest) {
		event->lowered_from = rate.frequency;
		rate.frequency = max(highest, 1L);
	}
	attr->freq = !rate.period;
	attr->sample_period = rate.period ?: rate.frequency;
	return 0;
}

/* Adds a counter if @pmu is that of some kind of core, which only those list the CPUs of. */
static void add_core_pmu(struct event *event, const struct counter_spec *plain,
			 const char *pmu_directory, const char *pmu, u32 nr_cpus)
{
	struct counter_spec *spec = &event->specs[event->nr_specs];
	bool *cpus = event->cpus + (size_t)event->nr_specs * nr_cpus;
	char path[PATH_MAX];
	long type;

	snprintf(path, sizeof(path), "%s/%s/type", pmu_directory, pmu);
	type = sysfile_number(path, -1);
	snprintf(path, sizeof(path), "%s/%s/cpus", pmu_directory, pmu);
	if (type < 0 || sysfile_cpus(path, cpus, nr_cpus) <= 0)
		return;
	*spec = *plain;
	spec->cpus = cpus;
	/* Arm finds the PMU of a generic event by its CPU, and before Linux 6.6 only so. */
	if (plain->attr.type == PERF_TYPE_RAW)
		spec->attr.type = type;
	else if (starts_with(pmu, "cpu_"))
		spec->attr.config |= (u64)type << PMU_TYPE_SHIFT;
	event->nr_specs++;
}

static void split_by_pmu(struct event *event, const struct counter_spec *plain,
			 const char *pmu_directory, u32 nr_cpus)
{
	DIR *dir = event->hardware && !strchr(event->name, '/') ? opendir(pmu_directory) : NULL;
	struct dirent *entry;

	while (dir && event->nr_specs < MAX_CORE_PMUS && (entry = readdir(dir)))
		add_core_pmu(event, plain, pmu_directory, entry->d_name, nr_cpus);
	if (dir)
		closedir(dir);
	if (event->nr_specs < 2) {
		event->specs[0] = *plain;
		event->nr_specs = 1;
	}
}

static int fill_event(struct event *event, const struct event_request *request,
		      struct tracedec_error *err)
{
	struct counter_spec plain = { .name = event->name,
				      .attr.size = sizeof(plain.attr),
				      .probe.sites = event->sites };
	const char *value = request->value ?: "";
	int ret;

	if (strlen(request->name) >= sizeof(event->name))
		return fail(err, -EINVAL,
			    "the name of the event \"%.64s...\" is too long; the limit is %d bytes",
			    request->name, EVENT_NAME_SIZE - 1);
	if (request->value && (!*value || strlen(value) >= sizeof(event->value)))
		return fail(
			err, -EINVAL,
			"--value: \"%.64s\" is no value; give arg0 to arg5, or a field of the tracepoint",
			value);
	snprintf(event->name, sizeof(event->name), "%s", request->name);
	snprintf(event->value, sizeof(event->value), "%s", value);
	ret = parse_event(request, event, &plain, err) ?: check_value(event, &plain, err);
	if (ret)
		return ret;
	event->flags |= plain.probe.kind ? COUNTER_PROBE : 0;
	ret = set_rate(event, rate_for(event, request), &plain.attr, err);
	if (!ret)
		split_by_pmu(event, &plain, request->pmu_directory, request->nr_cpus);
	return ret;
}

int event_new(const struct event_request *request, struct event **result,
	      struct tracedec_error *err)
{
	struct event *event = calloc(1, sizeof(*event) + (size_t)MAX_CORE_PMUS * request->nr_cpus);
	int ret = event ? fill_event(event, request, err) : fail_memory(err);

	if (ret) {
		event_free(event);
		return ret;
	}
	*result = event;
	return 0;
}

void event_free(struct event *event)
{
	if (event)
		dynamic_event_remove(event->definition);
	free(event);
}

void event_restrict_cpus(struct event *event, const bool *set, u32 nr_cpus)
{
	for (unsigned int i = 0; i < event->nr_specs; i++) {
		struct counter_spec *spec = &event->specs[i];

		for (u32 cpu = 0; spec->cpus && cpu < nr_cpus; cpu++)
			event->cpus[spec->cpus - event->cpus + cpu] &= set[cpu];
		spec->cpus = spec->cpus ?: set;
	}
}

int event_explain(const struct event *event, int code, struct tracedec_error *err)
{
	char what[sizeof(event->name) + 8];

	if (event_is_probe(event) && probe_explain(event, code, err))
		return code;
	if (strchr(event->name, '/') && event->hardware && (code == -EINVAL || code == -EOPNOTSUPP))
		return fail(
			err, code,
			"cannot sample %s: its PMU does not know this event, or can only count it, as those outside the cores do; use \"perf stat\" for such an event",
			event->name);
	if (event->hardware && (code == -ENOENT || code == -ENODEV || code == -EINVAL))
		return fail(
			err, code,
			"cannot sample %s: this machine has no PMU that counts it, as is usual in "
			"a virtual machine; use -e cpu-clock",
			event->name);
	if (event->hardware && code == -EOPNOTSUPP)
		return fail(
			err, code,
			"cannot sample %s: the PMU has no overflow interrupt, or cannot tell the "
			"modes apart; use -e cpu-clock",
			event->name);
	if (code == -EBUSY)
		return fail(err, code,
			    "cannot sample %s: another driver holds the PMU; unload it, or use "
			    "-e cpu-clock",
			    event->name);
	if (code == -EACCES && event->flags & COUNTER_KERNEL_ONLY)
		return fail(err, code,
			    "cannot sample %s: this user may not see the kernel; run with sudo, or "
			    "leave out :k",
			    event->name);
	snprintf(what, sizeof(what), "sample %s", event->name);
	return privilege_explain(code, what, err);
}

enum pmu_state event_probe_pmu(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
	};
	struct {
		u64 cycles, enabled, running;
	} reading = {};
	struct event_request request = { .name = "cycles",
					 .rate.period = 1,
					 .pmu_directory = EVENT_PMU_DIRECTORY };
	unsigned int cpu = 0;
	struct event *cycles;
	int fd;

	/* With two kinds of core, ask the PMU of the one that we are on. */
	getcpu(&cpu, NULL);
	request.nr_cpus = cpu + 1;
	if (!event_new(&request, &cycles, NULL)) {
		for (unsigned int i = 0; i < cycles->nr_specs; i++) {
			if (cycles->specs[i].cpus && cycles->specs[i].cpus[cpu])
				attr.config = cycles->specs[i].attr.config;
		}
		event_free(cycles);
	}

	fd = perf_event_open_retrying(attr, 0, -1, 0);
	if (fd < 0)
		return fd == -EACCES || fd == -EPERM ? PMU_FORBIDDEN :
		       fd == -EBUSY		     ? PMU_TAKEN :
						       PMU_ABSENT;
	while (!reading.cycles && reading.enabled < PROBE_ROTATION_NS) {
		u64 enabled = reading.enabled;

		for (u64 end = clock_now() + PROBE_NS; clock_now() < end;)
			;
		if (read(fd, &reading, sizeof(reading)) <= 0 || reading.enabled == enabled)
			break;
	}
	close(fd);
	return reading.cycles ? PMU_COUNTS : reading.running ? PMU_STOPPED : PMU_TAKEN;
}
