// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counters: one perf event on each CPU, whose overflows become samples.
 *
 * The events are not pinned. Another user's pinned events then only cost ours time on the PMU, which
 * the reader is told of. A pinned event that finds no free counter falls into an error state for good.
 *
 * A probe may instead have an event on each thread of the targets, which their children inherit.
 */
#include <linux/perf_event.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "hit_writer.h"
#include "sampler.h"
#include "stack.h"

#define COUNTER_FLAGS                                                 \
	(TRACECAP_COUNTER_FREQUENCY | TRACECAP_COUNTER_EXCLUDE_USER | \
	 TRACECAP_COUNTER_EXCLUDE_KERNEL | TRACECAP_COUNTER_EXCLUDE_HV)

#define PROBE_FLAGS                                                                              \
	(TRACECAP_COUNTER_PER_THREAD | TRACECAP_COUNTER_KPROBE | TRACECAP_COUNTER_SIGNED_VALUE | \
	 TRACECAP_COUNTER_LINK_REGISTER)

/* MAX_INTERRUPTS, which is private to kernel/events/core.c */
#define THROTTLED (~0ULL)

struct thread_event {
	struct list_head link;
	struct perf_event *event;
};

struct counter {
	struct list_head link;
	struct session *session;
	struct tracecap_counter spec;
	struct list_head threads; /* of struct thread_event */
	struct perf_event_attr attr;
	cpumask_var_t cpus;
	struct perf_event *events[]; /* by CPU; NULL where there is none */
};

static void write_sample(struct session *session, struct session_cpu *cpu, u32 id, u64 period,
			 struct pt_regs *regs)
{
	struct ring *ring = &cpu->rings[TRACECAP_RING_SAMPLES];
	struct task_ids ids = targets_ids(&session->targets, current);
	struct stack_request request = {
		.regs = regs,
		.lists = &session->lists,
		.user = ids.pid != TRACECAP_PID_OTHER,
		.raw_kernel = session->config.flags & TRACECAP_SESSION_KERNEL_STACKS,
		.snapshot_limit = session->config.stack_size,
		.keep_free = policy_ring_reserve(ring->size),
	};
	struct tracecap_sample *sample;
	struct ring_space space;

	local64_inc(&cpu->samples);
	if (!ring_begin(ring, sizeof(*sample) + STACK_MAX_CHAINS_SIZE, &space)) {
		local64_inc(&cpu->samples_lost);
		return;
	}
	sample = space_take(&space, sizeof(*sample));
	*sample = (struct tracecap_sample){
		.header = record_header(TRACECAP_RECORD_SAMPLE, ids),
		.period = period,
		.counter = id,
	};
	if (stack_write(&space, &request) & TRACECAP_STACK_SNAPSHOT_CUT)
		local64_inc(&cpu->snapshots_cut);
	ring_commit(ring, &space);
}

/* Runs in an NMI or an interrupt or, for some software events, in a task with preemption off. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct counter *counter = event->overflow_handler_context;
	struct session *session = counter->session;
	struct session_cpu *cpu = this_cpu_ptr(session->cpus);

	local64_inc(&cpu->overflows);
	if (unlikely(event->hw.interrupts == THROTTLED))
		local64_inc(&cpu->throttles);
	if (targets_contain(&session->targets, current))
		write_sample(session, cpu, counter->spec.id, data->period, regs);
}

/* Inherited events cannot be enabled from here, so those of threads run before the session does. */
static void on_hit(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct counter *counter = event->overflow_handler_context;
	struct session *session = counter->session;

	local64_inc(&this_cpu_ptr(session->cpus)->overflows);
	if (targets_contain(&session->targets, current) &&
	    READ_ONCE(session->state) == SESSION_RUNNING &&
	    cpumask_test_cpu(smp_processor_id(), counter->cpus))
		hit_writer_take(session, &counter->spec, data, regs);
}

static bool is_probe(const struct session *session)
{
	return session->config.flags & TRACECAP_SESSION_PROBE;
}

static bool wants_event_on(const struct counter *counter, int cpu)
{
	return !(counter->spec.flags & TRACECAP_COUNTER_PER_THREAD) &&
	       cpumask_test_cpu(cpu, counter->cpus);
}

static u64 event_off_pmu_ns(struct perf_event *event)
{
	u64 enabled, running;

	/* Reading interrupts the event's CPU, and a software event is never off the PMU. */
	if (!event || is_software_event(event))
		return 0;
	perf_event_read_value(event, &enabled, &running);
	return enabled > running ? enabled - running : 0;
}

static int open_event(struct counter *counter, int cpu)
{
	perf_overflow_handler_t handler = is_probe(counter->session) ? on_hit : on_overflow;
	struct perf_event_attr attr = counter->attr;
	struct perf_event *event;

	attr.disabled = counter->session->state != SESSION_RUNNING;
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, handler, counter);
	/* Apple's PMU needs exclude_guest, and so does one that is shared with a guest. */
	if (event == ERR_PTR(-EOPNOTSUPP) && !attr.exclude_guest) {
		attr.exclude_guest = 1;
		event = perf_event_create_kernel_counter(&attr, cpu, NULL, handler, counter);
	}
	if (IS_ERR(event))
		return PTR_ERR(event);
	counter->events[cpu] = event;
	/* Only the system call makes this check. */
	return event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT ? -EOPNOTSUPP : 0;
}

static void close_event(struct counter *counter, int cpu)
{
	struct perf_event *event = counter->events[cpu];

	if (!event)
		return;
	per_cpu_ptr(counter->session->cpus, cpu)->past_off_pmu_ns += event_off_pmu_ns(event);
	perf_event_release_kernel(event);
	counter->events[cpu] = NULL;
}

static void destroy_counter(struct counter *counter)
{
	struct thread_event *thread, *next;
	int cpu;

	for_each_possible_cpu(cpu)
		close_event(counter, cpu);
	list_for_each_entry_safe(thread, next, &counter->threads, link) {
		perf_event_release_kernel(thread->event);
		kfree(thread);
	}
	/* A software event's handler may be running in a task that the removal interrupted. */
	synchronize_rcu_expedited();
	list_del(&counter->link);
	free_cpumask_var(counter->cpus);
	kfree(counter);
}

static int check_probe(struct session *session, const struct tracecap_counter *spec)
{
	bool tracepoint = spec->type == PERF_TYPE_TRACEPOINT;

	if (!is_probe(session))
		return spec->flags & PROBE_FLAGS || spec->value_offset || spec->value_size ||
				       spec->bp_type ?
			       -EINVAL :
			       0;
	if (!list_empty(&session->counters))
		return -ENOSPC;
	/* On arm64 only perf's own handler steps over a breakpoint, and the task would trap for ever. */
	if (spec->type == PERF_TYPE_BREAKPOINT && IS_ENABLED(CONFIG_ARM64))
		return -EOPNOTSUPP;
	if (!tracepoint && (spec->value_size || spec->flags & TRACECAP_COUNTER_KPROBE))
		return -EINVAL;
	if (spec->flags & TRACECAP_COUNTER_LINK_REGISTER &&
	    !(spec->flags & TRACECAP_COUNTER_KPROBE))
		return -EINVAL;
	/* A probe takes every hit, which for a clock or a hardware counter would be all that a CPU does. */
	if (spec->type == PERF_TYPE_SOFTWARE)
		return spec->config > PERF_COUNT_SW_TASK_CLOCK ? 0 : -EINVAL;
	return (tracepoint || spec->type == PERF_TYPE_BREAKPOINT) &&
			       spec->value_size <= sizeof(u64) ?
		       0 :
		       -EINVAL;
}

static int check_spec(struct session *session, const struct tracecap_counter *spec)
{
	u64 most = spec->flags & TRACECAP_COUNTER_FREQUENCY ? TRACECAP_MAX_FREQUENCY : S64_MAX;
	struct counter *counter;
	int count = 0;

	if (spec->flags & ~(COUNTER_FLAGS | PROBE_FLAGS) || !spec->period || spec->period > most)
		return -EINVAL;
	list_for_each_entry(counter, &session->counters, link) {
		if (counter->spec.id == spec->id)
			return -EEXIST;
		count++;
	}
	return count < TRACECAP_MAX_COUNTERS ? check_probe(session, spec) : -ENOSPC;
}

static struct perf_event_attr attr_of(const struct session *session,
				      const struct tracecap_counter *spec)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = spec->type,
		.config = spec->config,
		.config1 = spec->config1,
		.config2 = spec->config2,
		.bp_type = spec->bp_type,
		.sample_period = spec->period,
		.freq = !!(spec->flags & TRACECAP_COUNTER_FREQUENCY),
		.exclude_user = !!(spec->flags & TRACECAP_COUNTER_EXCLUDE_USER),
		.exclude_kernel = !!(spec->flags & TRACECAP_COUNTER_EXCLUDE_KERNEL),
		.exclude_hv = !!(spec->flags & TRACECAP_COUNTER_EXCLUDE_HV),
	};

	if (is_probe(session)) {
		/* An event that reports its period overflows once for each hit, and is never throttled. */
		attr.sample_type = PERF_SAMPLE_PERIOD |
				   (spec->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0);
		attr.sample_period = 1;
		attr.freq = 0;
	}
	return attr;
}

int sampler_add(struct session *session, const struct tracecap_counter *spec,
		const struct cpumask *cpus)
{
	struct counter *counter;
	int cpu, err;

	lockdep_assert_held(&session->lock);
	err = check_spec(session, spec);
	if (err)
		return err;
	counter = kzalloc(struct_size(counter, events, nr_cpu_ids), GFP_KERNEL_ACCOUNT);
	if (!counter || !zalloc_cpumask_var(&counter->cpus, GFP_KERNEL_ACCOUNT)) {
		kfree(counter);
		return -ENOMEM;
	}
	counter->session = session;
	counter->spec = *spec;
	counter->attr = attr_of(session, spec);
	INIT_LIST_HEAD(&counter->threads);
	cpumask_copy(counter->cpus, cpus);
	list_add_tail(&counter->link, &session->counters);

	for_each_online_cpu(cpu) {
		err = wants_event_on(counter, cpu) ? open_event(counter, cpu) : 0;
		/* A CPU that is going offline or coming online gets its event once it is online. */
		if (err && (err != -ENODEV || cpu_active(cpu))) {
			destroy_counter(counter);
			return err;
		}
	}
	return 0;
}

static int open_thread_event(struct counter *counter, struct task_struct *task)
{
	struct thread_event *thread = kmalloc(sizeof(*thread), GFP_KERNEL_ACCOUNT);
	struct perf_event_attr attr = counter->attr;
	int err;

	if (!thread)
		return -ENOMEM;
	attr.inherit = 1;
	thread->event = perf_event_create_kernel_counter(&attr, -1, task, on_hit, counter);
	err = PTR_ERR_OR_ZERO(thread->event);
	if (err)
		kfree(thread);
	else
		list_add(&thread->link, &counter->threads);
	return err;
}

/* Opens the session's probe on a thread of a target. */
int sampler_add_thread(struct session *session, u32 tid)
{
	struct counter *counter =
		list_first_entry_or_null(&session->counters, struct counter, link);
	struct task_struct *task;
	int err;

	lockdep_assert_held(&session->lock);
	if (!counter || !(counter->spec.flags & TRACECAP_COUNTER_PER_THREAD))
		return -EINVAL;
	rcu_read_lock();
	task = get_pid_task(find_pid_ns(tid, session->targets.ns), PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return -ESRCH;
	err = targets_contain(&session->targets, task) ? open_thread_event(counter, task) : -ESRCH;
	put_task_struct(task);
	return err;
}

int sampler_remove(struct session *session, u32 id)
{
	struct counter *counter;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(counter, &session->counters, link) {
		if (counter->spec.id == id) {
			destroy_counter(counter);
			return 0;
		}
	}
	return -ENOENT;
}

void sampler_remove_all(struct session *session)
{
	struct counter *counter, *next;

	lockdep_assert_held(&session->lock);
	list_for_each_entry_safe(counter, next, &session->counters, link)
		destroy_counter(counter);
}

void sampler_enable(struct session *session)
{
	struct counter *counter;
	int cpu;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(counter, &session->counters, link)
		for_each_online_cpu(cpu)
			if (counter->events[cpu])
				perf_event_enable(counter->events[cpu]);
}

#ifdef TRACECAP_TEST
void sampler_disable_cpu(struct session *session, int cpu)
{
	struct counter *counter;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(counter, &session->counters, link)
		if (counter->events[cpu])
			perf_event_disable(counter->events[cpu]);
}
#endif

void sampler_reopen_cpu(struct session *session, int cpu)
{
	struct counter *counter;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(counter, &session->counters, link) {
		close_event(counter, cpu);
		if (wants_event_on(counter, cpu))
			open_event(counter, cpu);
	}
}

u64 sampler_off_pmu_ns(struct session *session, int cpu)
{
	u64 total = per_cpu_ptr(session->cpus, cpu)->past_off_pmu_ns;
	struct counter *counter;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(counter, &session->counters, link)
		total += event_off_pmu_ns(counter->events[cpu]);
	return total;
}
