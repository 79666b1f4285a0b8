// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/strview.h"
#include "capture/events/event.h"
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
};

static int unknown_event(const char *text, struct tracedec_error *err)
{
	struct buffer names = {};
	int ret;

	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++)
		buffer_printf(&names, "%s, ", event_names[i].name);
	ret = fail(err, -EINVAL,
		   "unknown event \"%.64s\"; choose one of %sor a raw code such as r01c2, with "
		   ":u or :k for user or kernel mode alone",
		   text, names.failed ? "perf's generic events, " : (char *)names.data);
	buffer_free(&names);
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

static int parse_event(const char *text, struct event *event, struct perf_event_attr *attr,
		       struct tracedec_error *err)
{
	const char *modes = strchrnul(text, ':');
	char name[sizeof(event->name)];

	if (strchr(text, ','))
		return fail(err, -EINVAL,
			    "cannot sample \"%.64s\": a recording has one event; make one for each",
			    text);
	snprintf(name, sizeof(name), "%.*s", (int)(modes - text), text);
	if (strlen(text) >= sizeof(event->name) || !parse_name(name, event, attr))
		return unknown_event(text, err);
	if (*modes && (!modes[1] || modes[1 + strspn(modes + 1, "uk")]))
		return fail(err, -EINVAL,
			    "unknown modifier in the event \"%s\"; use :u for user mode or :k for "
			    "kernel mode",
			    text);
	snprintf(event->name, sizeof(event->name), "%s", text);

	attr->exclude_user = *modes && !strchr(modes, 'u');
	attr->exclude_kernel = *modes && !strchr(modes, 'k');
	attr->exclude_hv = !!*modes;
	event->hardware = attr->type != PERF_TYPE_SOFTWARE;
	event->flags |= (attr->exclude_kernel ? COUNTER_USER_ONLY : 0) |
			(attr->exclude_user ? COUNTER_KERNEL_ONLY : 0);
	if (event->hardware && arch_of_host()->kernel->counters_raise_nmi)
		event->flags |= COUNTER_NMI;
	return 0;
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
	if (!rate.period && rate.frequency > max(highest, USUAL_HIGHEST_RATE))
		return fail(
			err, -EINVAL,
			"cannot sample at %u Hz: kernel.perf_event_max_sample_rate is %ld; raise "
			"that with sysctl, or lower -F",
			rate.frequency, highest);
	/* The kernel lowers its limit by itself, even in the midst of a recording. */
	if (!rate.period && rate.frequency > highest) {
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
	DIR *dir = event->hardware ? opendir(pmu_directory) : NULL;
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

int event_new(const char *text, struct event_rate rate, const char *pmu_directory, u32 nr_cpus,
	      struct event **result, struct tracedec_error *err)
{
	struct event *event = calloc(1, sizeof(*event) + (size_t)MAX_CORE_PMUS * nr_cpus);
	struct counter_spec plain = { .attr.size = sizeof(plain.attr) };
	int ret;

	if (!event)
		return fail_memory(err);
	ret = parse_event(text, event, &plain.attr, err) ?: set_rate(event, rate, &plain.attr, err);
	if (ret) {
		free(event);
		return ret;
	}
	plain.name = event->name;
	split_by_pmu(event, &plain, pmu_directory, nr_cpus);
	*result = event;
	return 0;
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
	unsigned int cpu = 0;
	struct event *cycles;
	int fd;

	/* With two kinds of core, ask the PMU of the one that we are on. */
	getcpu(&cpu, NULL);
	if (!event_new("cycles", (struct event_rate){ .period = 1 }, EVENT_PMU_DIRECTORY, cpu + 1,
		       &cycles, NULL)) {
		for (unsigned int i = 0; i < cycles->nr_specs; i++) {
			if (cycles->specs[i].cpus && cycles->specs[i].cpus[cpu])
				attr.config = cycles->specs[i].attr.config;
		}
		free(cycles);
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
