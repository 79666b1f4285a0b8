// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a session, and CPUs that come and go during it.
 *
 * Teardown goes in stages: stop the producers, wait for those that are still running, then free.
 */
#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/vmalloc.h>

#include "faults.h"
#include "hit_writer.h"
#include "sampler.h"
#include "sched.h"
#include "session.h"

static enum cpuhp_state hotplug_state __ro_after_init;

static int alloc_rings(struct session *session, int cpu)
{
	int kind, err = 0;

	for (kind = 0; kind < TRACECAP_RING_KINDS && !err; kind++)
		err = ring_alloc(session_ring(session, cpu, kind), cpu_to_node(cpu));
	return err;
}

/* A failure here shows in the CPU's counts, as records that are lost or overflows that stop. */
static void set_up_new_cpus(struct work_struct *work)
{
	struct session *session = container_of(work, struct session, online_work);
	int cpu;

	mutex_lock(&session->lock);
	for_each_possible_cpu(cpu) {
		if (!cpumask_test_and_clear_cpu(cpu, session->new_cpus) ||
		    session->state == SESSION_STOPPED)
			continue;
		alloc_rings(session, cpu);
		sampler_reopen_cpu(session, cpu);
	}
	mutex_unlock(&session->lock);
}

/*
 * perf turns off the events of a CPU that goes away, for good. New ones cannot be made from here,
 * because some kinds of event flip a static key, which takes the hotplug lock.
 */
static int on_cpu_online(unsigned int cpu, struct hlist_node *node)
{
	struct session *session = hlist_entry(node, struct session, hotplug);

	cpumask_set_cpu(cpu, session->new_cpus);
	queue_work(system_highpri_wq, &session->online_work);
	return 0;
}

static int init_cpus(struct session *session)
{
	const u32 *sizes = session->config.ring_size;
	u64 bytes = (u64)sizes[TRACECAP_RING_SAMPLES] + sizes[TRACECAP_RING_SCHED];
	int cpu, kind;

	if (bytes * num_present_cpus() >> PAGE_SHIFT > totalram_pages() / 2)
		return -ENOMEM;
	session->controls =
		vmalloc_user(nr_cpu_ids * TRACECAP_RING_KINDS * sizeof(*session->controls));
	if (!session->controls)
		return -ENOMEM;
	session->cpus = alloc_percpu_gfp(struct session_cpu, GFP_KERNEL_ACCOUNT);
	if (!session->cpus)
		return -ENOMEM;

	for_each_possible_cpu(cpu)
		for (kind = 0; kind < TRACECAP_RING_KINDS; kind++)
			ring_init(session_ring(session, cpu, kind), sizes[kind],
				  &session->controls[cpu * TRACECAP_RING_KINDS + kind],
				  &session->readers);
	return 0;
}

/* A virtual machine may have hundreds of possible CPUs that never come. They get no memory. */
static int set_up_present_cpus(struct session *session)
{
	int cpu, err;

	err = cpuhp_state_add_instance_nocalls(hotplug_state, &session->hotplug);
	if (err)
		return err;

	mutex_lock(&session->lock);
	for_each_cpu(cpu, cpu_present_mask) {
		err = alloc_rings(session, cpu);
		if (err)
			break;
	}
	mutex_unlock(&session->lock);
	return err;
}

struct session *session_create(const struct tracecap_config *config)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	int err;

	if (!session)
		return ERR_PTR(-ENOMEM);
	session->config = *config;
	session->creator = current->tgid;
	init_waitqueue_head(&session->readers);
	mutex_init(&session->lock);
	INIT_LIST_HEAD(&session->counters);
	INIT_WORK(&session->online_work, set_up_new_cpus);
	faults_add_session(session);

	err = targets_init(&session->targets, config);
	if (!err && !zalloc_cpumask_var(&session->new_cpus, GFP_KERNEL_ACCOUNT))
		err = -ENOMEM;
	if (!err)
		err = init_cpus(session);
	if (!err)
		err = set_up_present_cpus(session);
	if (err) {
		session_destroy(session);
		return ERR_PTR(err);
	}
	return session;
}

int session_start(struct session *session)
{
	int err = 0;

	lockdep_assert_held(&session->lock);
	if (session->state != SESSION_READY)
		return -EBADFD;
	if (session->config.flags & TRACECAP_SESSION_SCHED)
		err = sched_attach(session);
	if (err)
		return err;
	WRITE_ONCE(session->state, SESSION_RUNNING);
	sampler_enable(session);
	return 0;
}

static void stop_producers(struct session *session)
{
	WRITE_ONCE(session->state, SESSION_STOPPED);
	sampler_remove_all(session);
	sched_detach(session);
	lists_detach(&session->lists);
	targets_detach(&session->targets);
	tracepoint_synchronize_unregister();
}

int session_stop(struct session *session)
{
	lockdep_assert_held(&session->lock);
	if (session->state != SESSION_RUNNING)
		return -EBADFD;
	stop_producers(session);
	hit_writer_flush(session);
	return 0;
}

/* It also accepts a session that is only half built. */
void session_destroy(struct session *session)
{
	int cpu, kind;

	faults_remove_session(session);
	if (!hlist_unhashed(&session->hotplug))
		cpuhp_state_remove_instance_nocalls(hotplug_state, &session->hotplug);
	cancel_work_sync(&session->online_work);

	mutex_lock(&session->lock);
	if (session->state != SESSION_STOPPED)
		stop_producers(session);
	mutex_unlock(&session->lock);

	if (session->cpus)
		for_each_possible_cpu(cpu)
			for (kind = 0; kind < TRACECAP_RING_KINDS; kind++)
				ring_destroy(session_ring(session, cpu, kind));
	free_percpu(session->cpus);
	vfree(session->controls);
	free_cpumask_var(session->new_cpus);
	lists_destroy(&session->lists);
	targets_destroy(&session->targets);
	mutex_destroy(&session->lock);
	kfree(session);
}

int session_status(struct session *session, struct tracecap_status *status)
{
	struct session_cpu *counts;

	lockdep_assert_held(&session->lock);
	if (status->reserved || status->cpu >= nr_cpu_ids || !cpu_possible(status->cpu))
		return -EINVAL;

	counts = per_cpu_ptr(session->cpus, status->cpu);
	status->off_pmu_ns = sampler_off_pmu_ns(session, status->cpu);
	status->counters = (struct tracecap_counters){
		.overflows = local64_read(&counts->overflows),
		.samples = local64_read(&counts->samples),
		.samples_lost = local64_read(&counts->samples_lost),
		.snapshots_cut = local64_read(&counts->snapshots_cut),
		.throttles = local64_read(&counts->throttles),
		.sched = local64_read(&counts->sched),
		.sched_lost = local64_read(&counts->sched_lost),
		.wait_stacks_skipped = local64_read(&counts->wait_stacks_skipped),
	};
	return 0;
}

int __init sessions_init(void)
{
	int ret = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "misc/tracecap:online",
					  on_cpu_online, NULL);

	if (ret < 0)
		return ret;
	hotplug_state = ret;
	return 0;
}

void sessions_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
}
