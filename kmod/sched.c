// SPDX-License-Identifier: GPL-2.0-only
/*
 * The switches and wake-ups of targets.
 *
 * These tracepoint callbacks run under the scheduler's locks, for every switch in the system. The common case is
 * a test of the filter, a reading of the clock and a few stores; wait_budget.h limits the stacks.
 */
#include <linux/interrupt.h>
#include <trace/events/irq.h>
#include <trace/events/sched.h>

#include "compat.h"
#include "sched.h"
#include "stack.h"

static struct ring *sched_ring(struct session_cpu *cpu)
{
	return &cpu->rings[TRACECAP_RING_SCHED];
}

static void *begin_record(struct session_cpu *cpu, size_t size, struct ring_space *space)
{
	lockdep_assert_irqs_disabled();
	local64_inc(&cpu->sched);
	if (likely(ring_begin(sched_ring(cpu), size, space)))
		return space_take(space, size);
	local64_inc(&cpu->sched_lost);
	return NULL;
}

/* Appends a whole stack or none. @waiter is the thread that waits, also for its waker's stack. */
static bool add_stack(struct session *session, struct session_cpu *cpu, struct ring_space *space,
		      struct task_struct *waiter, unsigned long caller, bool user)
{
	const struct tracecap_header *header = space->start;
	const struct stack_request request = {
		.lists = &session->lists,
		.caller = caller,
		.user = user && header->pid != TRACECAP_PID_OTHER,
		.snapshot_limit = session->config.stack_size,
		.keep_free = policy_ring_reserve(sched_ring(cpu)->size),
	};
	u32 per_second = session->config.wait_stacks;
	void *end = space->pos;

	if (!per_second || !policy_room_for_wait_stack(space_left(space), sched_ring(cpu)->size) ||
	    !wait_budget_take(&cpu->budget, wait_budget_cost(per_second), waiter->pid,
			      header->type == TRACECAP_RECORD_WAKE, header->time))
		return false;
	if (!(stack_write(space, &request) & TRACECAP_STACK_SNAPSHOT_CUT))
		return true;
	space->pos = end;
	return false;
}

/* A record gives the ids only of targets and of idle tasks. */
static struct task_ids public_ids(struct session *session, struct task_struct *task, bool target)
{
	return target || !task->pid ? targets_ids(&session->targets, task) : OTHER_TASK;
}

static enum tracecap_task_state outgoing_state(struct task_struct *task, bool preempt,
					       unsigned int state)
{
	/* With a signal pending, the scheduler makes the task runnable but passes the old state. */
	if (preempt || state == TASK_RUNNING || compat_task_state(task) == TASK_RUNNING)
		return TRACECAP_STATE_RUNNABLE;
	if (state & TASK_DEAD)
		return TRACECAP_STATE_DEAD;
	if ((state & TASK_IDLE) == TASK_UNINTERRUPTIBLE)
		return TRACECAP_STATE_UNINTERRUPTIBLE;
	return TRACECAP_STATE_SLEEPING;
}

static void on_switch(void *data, bool preempt, struct task_struct *prev,
		      COMPAT_AND_PREV_STATE(struct task_struct *next))
{
	struct session *session = data;
	bool from_target = targets_contain(&session->targets, prev);
	bool to_target = targets_contain(&session->targets, next);
	struct session_cpu *cpu = this_cpu_ptr(session->cpus);
	enum tracecap_task_state state;
	struct tracecap_switch *record;
	struct ring_space space;
	struct task_ids from;

	if (!from_target && !to_target)
		return;

	from = public_ids(session, prev, from_target);
	/* A thread reaps itself, and so loses its ids in a namespace, before its last switch. */
	if (unlikely(prev->exit_state) && from_target && prev->pid == cpu->incoming_pid)
		from = cpu->incoming;
	cpu->incoming = public_ids(session, next, to_target);
	cpu->incoming_pid = next->pid;

	record = begin_record(cpu, sizeof(*record), &space);
	if (!record)
		return;
	state = outgoing_state(prev, preempt, compat_prev_state(prev));
	*record = (struct tracecap_switch){
		.header = record_header(TRACECAP_RECORD_SWITCH, from),
		.next_pid = cpu->incoming.pid,
		.next_tid = cpu->incoming.tid,
		.state = state,
	};
	if (from_target && prev->pid && state != TRACECAP_STATE_DEAD &&
	    !add_stack(session, cpu, &space, prev, _RET_IP_, true))
		local64_inc(&cpu->wait_stacks_skipped);
	ring_commit(sched_ring(cpu), &space);
}

static_assert(VECTOR_TIMER == TIMER_SOFTIRQ && VECTOR_HRTIMER == HRTIMER_SOFTIRQ &&
	      MAX_VECTORS >= NR_SOFTIRQS);

static enum context_level context_level(void)
{
	if (in_nmi() || hardirq_count())
		return LEVEL_HARDIRQ;
	return in_serving_softirq() ? LEVEL_SOFTIRQ : LEVEL_TASK;
}

/* On PREEMPT_RT a callback may be preemptible, but a softirq's task cannot leave its CPU. */
static struct wake_context *this_wake_context(struct session *session)
{
	return &raw_cpu_ptr(session->cpus)->wake_context;
}

static void on_softirq_raise(void *data, unsigned int vector)
{
	wake_context_raise_softirq(this_wake_context(data), vector, context_level(),
				   (unsigned long)current);
}

static void on_softirq_entry(void *data, unsigned int vector)
{
	wake_context_enter_softirq(this_wake_context(data), vector, (unsigned long)current);
}

static void on_hrtimer_entry(void *data, struct hrtimer *timer, COMPAT_HRTIMER_NOW_TYPE now)
{
	wake_context_expire_hrtimer(this_wake_context(data), context_level(), (unsigned long)timer);
}

static void on_hrtimer_exit(void *data, struct hrtimer *timer)
{
	wake_context_expire_hrtimer(this_wake_context(data), context_level(), 0);
}

static void write_wake(struct session *session, struct task_struct *task, u32 flags,
		       unsigned long caller)
{
	struct session_cpu *cpu = this_cpu_ptr(session->cpus);
	bool by_target = targets_contain(&session->targets, current);
	struct task_ids wakee = targets_ids(&session->targets, task);
	struct tracecap_wake *record;
	struct ring_space space;

	record = begin_record(cpu, sizeof(*record), &space);
	if (!record)
		return;
	flags |= wake_context_flags(&cpu->wake_context, context_level(), (unsigned long)current);
	*record = (struct tracecap_wake){
		.header = record_header(TRACECAP_RECORD_WAKE,
					public_ids(session, current, by_target)),
		.wakee_pid = wakee.pid,
		.wakee_tid = wakee.tid,
		.flags = flags,
	};
	if (!by_target && session->config.flags & TRACECAP_SESSION_WAKER_TIDS) {
		u32 tid = targets_ids(&session->targets, current).tid;

		record->waker_tid = tid == TRACECAP_PID_OTHER ? 0 : tid;
	}
	/* Without the task's lock a name that is being changed may be torn, but it ends in a NUL. */
	memcpy(record->comm, current->comm, strnlen(current->comm, sizeof(record->comm) - 1));
	/* The first wake-up ends no wait. */
	if (!(flags & TRACECAP_WAKE_NEW))
		add_stack(session, cpu, &space, task, caller,
			  by_target && !(flags & TRACECAP_WAKE_INTERRUPT));
	ring_commit(sched_ring(cpu), &space);
}

static void wake(struct session *session, struct task_struct *task, u32 flags, unsigned long caller)
{
	unsigned long irq_flags;

	if (!targets_contain(&session->targets, task))
		return;
	/* A task that wakes itself does so with interrupts on, and their wake-ups would nest. */
	local_irq_save(irq_flags);
	write_wake(session, task, flags, caller);
	local_irq_restore(irq_flags);
}

/* sched_waking runs in the waker; sched_wakeup may run later, on the CPU of the wakee. */
static void on_waking(void *data, struct task_struct *task)
{
	wake(data, task, 0, _RET_IP_);
}

static void on_wakeup_new(void *data, struct task_struct *task)
{
	wake(data, task, TRACECAP_WAKE_NEW, _RET_IP_);
}

int sched_attach(struct session *session)
{
	struct probe *probes = session->sched_probes;
	int err;

	lockdep_assert_held(&session->lock);
	/* Each end event is attached before its start, so no timer or wait is seen only to start. */
	err = probe_attach(&probes[0], hrtimer_expire_exit, on_hrtimer_exit, session);
	if (!err)
		err = probe_attach(&probes[1], hrtimer_expire_entry, on_hrtimer_entry, session);
	if (!err)
		err = probe_attach(&probes[2], softirq_entry, on_softirq_entry, session);
	if (!err)
		err = probe_attach(&probes[3], softirq_raise, on_softirq_raise, session);
	if (!err)
		err = probe_attach(&probes[4], sched_waking, on_waking, session);
	if (!err)
		err = probe_attach(&probes[5], sched_wakeup_new, on_wakeup_new, session);
	if (!err)
		err = probe_attach(&probes[6], sched_switch, on_switch, session);
	if (err)
		sched_detach(session);
	return err;
}

void sched_detach(struct session *session)
{
	int i = ARRAY_SIZE(session->sched_probes);

	lockdep_assert_held(&session->lock);
	while (i--)
		probe_detach(&session->sched_probes[i]);
}
