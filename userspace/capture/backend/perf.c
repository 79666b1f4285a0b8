// SPDX-License-Identifier: GPL-2.0-only
/*
 * The perf back end: nothing but perf events, for users who may load neither a module nor BPF.
 *
 * The kernel copies a fixed amount of stack, whose top it does not know, and reports switches but
 * not of wake-ups. Samples and switches have rings of their own, so that their losses are told
 * apart.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/events/perf_event_open.h"
#include "perf/side_band.h"
#include "perf/stack.h"
#include "capture/privilege.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"
#include "capture/backend/perf_hits.h"

#define LARGEST_SNAPSHOT 65528 /* the size of a perf record has 16 bits */
#define SMALLEST_SNAPSHOT (8 * KIB)
#define PROBE_SNAPSHOT \
	(16 * KIB) /* unless the user asks for more, which leaves room for fewer hits */
#define SAMPLES_IN_RING 32 /* at least, if the snapshot can shrink so far */
#define SMALLEST_RING (32 * KIB)
#define LOCKED_SWITCH_RING (64 * KIB)

/**
 * struct perf_cpu - what is sampled on a CPU
 * @spec: the counter
 * @since: when that was added
 * @earlier: the counter of the samples before then
 * @overflows: how many samples have been read
 * @samples: how many of them were of targets
 */
struct perf_cpu {
	const struct counter_spec *spec;
	u64 since;
	const struct counter_spec *earlier;
	u64 overflows;
	u64 samples;
};

struct perf_backend {
	struct backend backend;
	const struct capture_config *config;
	enum target_kind target; /* the config's, until perf_sample_all_processes() */
	const struct arch *arch;
	u64 regs_mask;
	struct perf_rings samples;
	struct perf_rings switches;
	struct perf_hits hits;
	struct perf_cpu *cpus;
	ARRAY(const struct counter_spec *) specs;
	struct id_list pids;
	bool started;
	bool in_pid_namespace;
	char filter[32];
	char limits[320];
};

#define to_perf(base) container_of(base, struct perf_backend, backend)

static void perf_close(struct backend *backend)
{
	struct perf_backend *perf = to_perf(backend);

	perf_rings_close(&perf->samples);
	perf_rings_close(&perf->switches);
	perf_hits_close(&perf->hits);
	array_free(&perf->specs);
	array_free(&perf->pids);
	free(perf->cpus);
	free(perf);
}

static struct perf_ring_source source_for(const struct perf_backend *perf,
					  struct perf_event_attr attr, u32 tid, u32 cpu)
{
	attr.disabled = !perf->started;
	attr.enable_on_exec = !perf->started && perf->config->on_exec;
	return (struct perf_ring_source){
		.attr = attr,
		.only_cpu = cpu,
		.target = perf->target,
		.tid = tid,
	};
}

static int attach_switches(struct perf_backend *perf, u32 tid, u32 cpu)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.context_switch = 1,
	};
	struct perf_ring_source source = source_for(perf, attr, tid, cpu);

	return perf->config->sched ? perf_rings_attach(&perf->switches, &source) : 0;
}

/* The attributes that decide the layout of a counter's samples. */
static struct perf_event_attr sampling_attr(const struct perf_backend *perf,
					    const struct counter_spec *spec)
{
	struct perf_event_attr attr = spec->probe.kind ? perf_hits_attr(spec) : spec->attr;

	/* If it is to report its period, a software event ignores the one that it was given. */
	attr.sample_type |= PERF_RINGS_SAMPLE_TYPE | (attr.freq ? PERF_SAMPLE_PERIOD : 0) |
			    PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = perf->regs_mask;
	attr.sample_stack_user = perf->backend.stack_limit;
	attr.sample_max_stack = perf->backend.chain_limit;
	return attr;
}

static bool is_raised_in_kernel(const struct counter_spec *spec)
{
	return spec->probe.kind == PROBE_SOFTWARE || spec->probe.kind == PROBE_TRACEPOINT ||
	       spec->probe.kind == PROBE_KPROBE;
}

static int attach_counter(struct perf_backend *perf, const struct counter_spec *spec, u32 tid,
			  u32 cpu)
{
	struct perf_ring_source source = source_for(perf, sampling_attr(perf, spec), tid, cpu);
	struct perf_event_attr *attr = &source.attr;
	int ret;

	if (perf->backend.host_flags & HOST_USER_ONLY) {
		if (attr->exclude_user || is_raised_in_kernel(spec))
			return -EACCES;
		attr->exclude_kernel = attr->exclude_hv = 1;
		/* Later stable kernels refuse a call chain without this, even of user mode alone. */
		attr->exclude_callchain_kernel = 1;
	}
	source.tag = spec->id;
	source.cpus = spec->cpus;
	source.filter = attr->type == PERF_TYPE_TRACEPOINT && *perf->filter ? perf->filter : NULL;
	ret = perf_rings_attach(&perf->samples, &source);
	if (ret || !perf->hits.spec)
		return ret;
	attr->sample_type = perf_hits_attr(spec).sample_type;
	attr->sample_regs_user = attr->sample_stack_user = 0;
	return perf_rings_attach(&perf->hits.rings, &source);
}

/*
 * Attaches a counter, or with NULL the switches. The threads are listed only once: one that is born
 * later may have inherited the events, and would be counted twice.
 */
static int attach_threads(struct perf_backend *perf, const struct counter_spec *spec,
			  const struct id_list *tids)
{
	array_for_each(tid, tids) {
		int ret = spec ? attach_counter(perf, spec, *tid, PERF_RINGS_ALL) :
				 attach_switches(perf, *tid, PERF_RINGS_ALL);

		if (ret && ret != -ESRCH)
			return ret;
	}
	return 0;
}

static int perf_add_process(struct backend *backend, u32 pid, struct tracedec_error *err)
{
	struct perf_backend *perf = to_perf(backend);
	struct id_list tids = {};
	char what[48];
	int ret;

	if (perf->target != TARGET_PROCESSES)
		return 0;
	array_for_each(known, &perf->pids) {
		if (*known == pid)
			return 0;
	}
	ret = proc_list_threads(pid, perf->config->on_exec && !perf->started, &tids);
	if (!ret && !array_push(&perf->pids, pid))
		ret = -ENOMEM;
	if (!ret && !perf->started)
		ret = attach_threads(perf, NULL, &tids);
	for (size_t i = 0; !ret && i < perf->specs.count; i++)
		ret = attach_threads(perf, perf->specs.items[i], &tids);
	array_free(&tids);
	snprintf(what, sizeof(what), "record process %u", pid);
	return ret ? privilege_explain(ret, what, err) : 0;
}

static void perf_remove_counter(struct backend *backend, u32 id)
{
	struct perf_backend *perf = to_perf(backend);

	perf_rings_detach(&perf->samples, id, PERF_RINGS_ALL);
	for (size_t i = perf->specs.count; i--;) {
		if (perf->specs.items[i]->id == id)
			perf->specs.items[i] = perf->specs.items[--perf->specs.count];
	}
	/* The events of descendants have gone with their parents', so all must be added anew. */
	perf->pids.count = 0;
}

/* Events of tasks come with add_process(). Try one on ourselves now, to fail where others do. */
static int try_counter(struct perf_backend *perf, const struct counter_spec *spec)
{
	int ret = attach_counter(perf, spec, gettid(), PERF_RINGS_ALL);

	perf_rings_detach(&perf->samples, spec->id, PERF_RINGS_ALL);
	return ret;
}

static int perf_add_counter(struct backend *backend, const struct counter_spec *spec,
			    struct tracedec_error *err)
{
	struct perf_backend *perf = to_perf(backend);
	u64 now = clock_now();
	int ret = 0;

	if (perf->target != TARGET_PROCESSES)
		ret = attach_counter(perf, spec, 0, PERF_RINGS_ALL);
	else if (!perf->started && !spec->probe.kind)
		ret = try_counter(perf, spec);
	if (!ret && !array_push(&perf->specs, spec))
		ret = -ENOMEM;
	if (ret) {
		perf_rings_detach(&perf->samples, spec->id, PERF_RINGS_ALL);
		return fail(err, ret, "cannot open the event %s: %m", spec->name);
	}
	for (u32 i = 0; i < perf->config->nr_cpus; i++) {
		struct perf_cpu *cpu = &perf->cpus[i];

		if (spec->cpus && !spec->cpus[i])
			continue;
		cpu->earlier = perf->started && cpu->spec ? cpu->spec : spec;
		cpu->spec = spec;
		cpu->since = now;
	}
	return 0;
}

static int perf_add_cpu(struct backend *backend, u32 cpu)
{
	struct perf_backend *perf = to_perf(backend);
	int ret = perf_rings_add_cpu(&perf->samples, cpu);

	ret = ret ?: perf_rings_add_cpu(&perf->switches, cpu);
	return ret ?: perf_rings_add_cpu(&perf->hits.rings, cpu);
}

static int perf_cpu_online(struct backend *backend, u32 cpu, struct tracedec_error *err)
{
	struct perf_backend *perf = to_perf(backend);
	int ret;

	if (perf->target == TARGET_PROCESSES)
		return 0;
	perf_rings_detach(&perf->samples, PERF_RINGS_ALL, cpu);
	perf_rings_detach(&perf->switches, PERF_RINGS_ALL, cpu);
	perf_rings_detach(&perf->hits.rings, PERF_RINGS_ALL, cpu);
	ret = attach_switches(perf, 0, cpu);
	for (size_t i = 0; !ret && i < perf->specs.count; i++)
		ret = attach_counter(perf, perf->specs.items[i], 0, cpu);
	return ret ? privilege_explain(ret, "sample a CPU that came online", err) : 0;
}

static bool may_sample_kernel(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	int fd = perf_event_open_retrying(attr, 0, -1, 0);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static void describe(struct perf_backend *perf)
{
	const struct capture_config *config = perf->config;
	struct backend *backend = &perf->backend;
	u64 fits = max(perf->samples.ring_size / SAMPLES_IN_RING, SMALLEST_SNAPSHOT);

	backend->poll_fd = perf->samples.poll_fd;
	backend->host_flags = (config->sched ? HOST_NO_WAKES : 0) |
			      (perf->target == TARGET_SYSTEM ? 0 : HOST_PER_TASK) |
			      (may_sample_kernel() ? 0 : HOST_USER_ONLY);
	backend->stack_limit = min(fits, (u64)LARGEST_SNAPSHOT);
	backend->stack_limit = min(backend->stack_limit, config->stack_size);
	if (config->probe && !config->stack_size_given)
		backend->stack_limit = min(backend->stack_limit, (u32)PROBE_SNAPSHOT);
	/* The recorder's own hits are dropped when they are read, but would keep it busy. */
	if (config->probe && perf->target != TARGET_PROCESSES && !perf->in_pid_namespace)
		snprintf(perf->filter, sizeof(perf->filter), "common_pid != %d", gettid());
	backend->chain_limit =
		min(sysfile_kernel("perf_event_max_stack", PERF_MAX_STACK_DEPTH), UINT16_MAX);
	snprintf(perf->limits, sizeof(perf->limits),
		 "the perf back end sees %s%u KiB of each stack%s",
		 backend->host_flags & HOST_USER_ONLY ? "user mode only and " : "",
		 (backend->stack_limit + 1023) / 1024,
		 config->sched ? ", and neither wakers nor the stacks of waits" : "");
	backend->limits = perf->limits;
}

static int open_rings(struct perf_backend *perf, struct tracedec_error *err)
{
	const struct capture_config *config = perf->config;
	u64 switch_ring = privilege_has(CAP_IPC_LOCK) ? config->ring_size / 2 : LOCKED_SWITCH_RING;
	int ret;

	ret = perf_rings_open(&perf->switches, config, config->sched ? switch_ring : 0, 0, err);
	if (!ret)
		ret = perf_rings_open(&perf->samples, config, config->ring_size, SMALLEST_RING,
				      err);
	if (!ret)
		ret = perf_rings_join(&perf->samples, &perf->switches, err);
	if (!ret && config->probe)
		ret = perf_hits_open(&perf->hits, config, err);
	if (!ret && perf->hits.spec)
		ret = perf_rings_join(&perf->samples, &perf->hits.rings, err);
	if (ret || config->target == TARGET_PROCESSES)
		return ret;
	ret = attach_switches(perf, 0, PERF_RINGS_ALL);
	if (ret == -ENOENT && config->target == TARGET_CGROUP)
		return fail(
			err, ret,
			"the perf back end cannot record a cgroup without the perf_event controller; "
			"it needs CONFIG_CGROUP_PERF, and may appear after \"echo +pids > "
			"/sys/fs/cgroup/cgroup.subtree_control\". Or use --backend bpf");
	return ret ? privilege_explain(ret, "record context switches", err) : 0;
}

static int perf_open(const struct capture_config *config, struct backend **backend,
		     struct tracedec_error *err)
{
	struct perf_backend *perf = calloc(1, sizeof(*perf));
	int ret;

	if (!perf)
		return fail_memory(err);
	perf->backend.ops = &backend_perf;
	perf->config = config;
	perf->target = config->target;
	perf->in_pid_namespace = proc_in_pid_namespace();
	perf->arch = arch_of_host();
	perf->regs_mask = perf_regs_mask(perf->arch);
	perf->cpus = calloc(config->nr_cpus, sizeof(*perf->cpus));
	ret = perf->cpus ? open_rings(perf, err) : fail_memory(err);
	if (ret) {
		perf_close(&perf->backend);
		return ret;
	}
	describe(perf);
	*backend = &perf->backend;
	return 0;
}

static int perf_sample_all_processes(struct backend *backend, struct tracedec_error *err)
{
	struct perf_backend *perf = to_perf(backend);
	int ret;

	perf->target = TARGET_SYSTEM;
	describe(perf);
	ret = attach_switches(perf, 0, PERF_RINGS_ALL);
	for (size_t i = 0; !ret && i < perf->specs.count; i++)
		ret = attach_counter(perf, perf->specs.items[i], 0, PERF_RINGS_ALL);
	return ret ? privilege_explain(ret, "record so many threads", err) : 0;
}

static int perf_start(struct backend *backend, struct tracedec_error *err)
{
	struct perf_backend *perf = to_perf(backend);

	perf->started = true;
	if (!perf->config->on_exec) {
		perf_rings_enable(&perf->switches);
		perf_rings_enable(&perf->hits.rings);
		perf_rings_enable(&perf->samples);
		perf->hits.start = clock_now();
	}
	return 0;
}

static void perf_stop(struct backend *backend)
{
	to_perf(backend)->hits.end = clock_now();
	perf_rings_stop(&to_perf(backend)->samples);
	perf_rings_stop(&to_perf(backend)->hits.rings);
	perf_rings_stop(&to_perf(backend)->switches);
}

/* Returns NULL if memory ran out. */
static struct raw_stack *parse_stack(const struct perf_backend *perf,
				     const struct perf_event_attr *attr,
				     const struct perf_sample *sample, struct arena *arena)
{
	struct perf_stack *stack = arena_alloc(arena, perf_stack_size(sample));
	struct raw_stack *raw;

	if (!stack)
		return NULL;
	perf_stack_parse(perf->arch, attr, sample, stack);
	raw = &stack->raw;
	raw->nr_kernel = min(raw->nr_kernel, (u32)TRACECAP_MAX_KERNEL_CHAIN);
	raw->nr_chain = min(raw->nr_chain, (u32)TRACECAP_MAX_USER_CHAIN);
	/* The kernel stops at the first page that it cannot read, which need not be the top. */
	if (sample->regs_abi && attr->sample_stack_user && !sample->stack_full)
		raw->flags |= TRACECAP_STACK_NO_TOP;
	return raw;
}

static int parse_sample(void *arg, const struct perf_record *from, const struct perf_origin *origin,
			struct record_queue *queue)
{
	struct perf_backend *perf = arg;
	struct perf_cpu *cpu = &perf->cpus[origin->cpu];
	const struct counter_spec *spec = origin->time >= cpu->since ? cpu->spec : cpu->earlier;
	struct perf_event_attr attr;
	struct perf_sample sample;
	struct raw_stack *stack;
	struct record *record;

	if (from->type != PERF_RECORD_SAMPLE || !spec ||
	    (spec->probe.kind && !perf_hits_wanted(&perf->hits, origin)))
		return 0;
	cpu->overflows++;
	/* A task outside our namespace is no target, and has the ids of an idle CPU. */
	if (perf->in_pid_namespace && origin->tid == TRACECAP_PID_IDLE)
		return 0;
	attr = sampling_attr(perf, spec);
	if (!perf_sample_parse(&attr, from, &sample))
		return -EBADMSG;
	record = record_queue_add(queue, RECORD_SAMPLE, origin->time, origin->cpu, origin->pid,
				  origin->tid);
	if (!record)
		return -ENOMEM;
	cpu->samples++;
	record->sample.counter = spec->id;
	record->sample.period = sample.period;
	record->stack = stack = parse_stack(perf, &attr, &sample, &queue->arena);
	if (!stack || (spec->probe.kind && !perf_hits_take(&perf->hits, spec, &sample, record)))
		return -ENOMEM;
	if (spec->probe.kind == PROBE_TRACEPOINT || spec->probe.kind == PROBE_SOFTWARE)
		stack->flags |= TRACECAP_STACK_TRACEPOINT;
	return 0;
}

static int parse_switch(void *arg, const struct perf_record *from, const struct perf_origin *origin,
			struct record_queue *queue)
{
	struct record *record;

	if (!perf_record_is_switch(from) || origin->tid == ID_UNKNOWN ||
	    origin->tid == TRACECAP_PID_IDLE)
		return 0;
	record = record_queue_add(queue, RECORD_SWITCH, origin->time, origin->cpu, origin->pid,
				  origin->tid);
	if (!record)
		return -ENOMEM;
	perf_switch_parse(from, record);
	/* The next task need not be a target. If it is one, it reports its own half of the switch. */
	if (record->tid != ID_UNKNOWN)
		record->sched.next_pid = record->sched.next_tid = ID_UNKNOWN;
	return 0;
}

static int perf_drain(struct backend *backend, struct record_queue *queue,
		      struct tracedec_error *err)
{
	struct perf_backend *perf = to_perf(backend);
	int ret;

	ret = perf_rings_drain(&perf->switches, queue, parse_switch, NULL, err);
	ret = ret ?: perf_rings_drain(&perf->samples, queue, parse_sample, perf, err);
	return ret || !perf->hits.spec ? ret : perf_hits_drain(&perf->hits, queue, err);
}

static void perf_release(struct backend *backend)
{
	perf_rings_release(&to_perf(backend)->samples);
	perf_rings_release(&to_perf(backend)->switches);
}

static void perf_status(struct backend *backend, struct cpu_status *status)
{
	struct perf_backend *perf = to_perf(backend);

	for (u32 cpu = 0; cpu < perf->config->nr_cpus; cpu++) {
		struct tracecap_counters *counters = &status[cpu].counters;

		counters->samples_lost =
			perf_rings_lost(perf->hits.spec ? &perf->hits.rings : &perf->samples, cpu);
		counters->snapshots_cut = perf->hits.spec ? perf->hits.cpus[cpu].without_stacks : 0;
		counters->samples = perf->cpus[cpu].samples + counters->samples_lost;
		counters->overflows = perf->cpus[cpu].overflows + counters->samples_lost;
		counters->throttles = perf->samples.per_cpu[cpu].throttles;
		counters->sched_lost = perf_rings_lost(&perf->switches, cpu);
	}
	/* The event of a task counts as enabled, but not running, while that is on another CPU. */
	if (perf->target == TARGET_SYSTEM)
		perf_rings_off_pmu(&perf->samples, status);
}

const struct backend_ops backend_perf = {
	.name = "perf",
	.open = perf_open,
	.close = perf_close,
	.add_counter = perf_add_counter,
	.remove_counter = perf_remove_counter,
	.add_process = perf_add_process,
	.sample_all_processes = perf_sample_all_processes,
	.start = perf_start,
	.stop = perf_stop,
	.drain = perf_drain,
	.release = perf_release,
	.status = perf_status,
	.add_cpu = perf_add_cpu,
	.cpu_online = perf_cpu_online,
};
