// SPDX-License-Identifier: GPL-2.0-only
/* The BPF back end's programs: they write the records of include/uapi/tracecap.h. */
#include "context.h"
#include "probe.h"
#include "stack.h"
#include "target.h"
#include "withheld.h"

char LICENSE[] SEC("license") = "GPL";

/* The loader runs this once, on its own thread, with the argument of arch_init(). */
SEC("raw_tp")
int init_from_loader(__u64 *ctx)
{
	struct task_struct *task = current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	namespace_level = level;
	namespace_address = (__u64)BPF_CORE_READ(upid, ns);
	arch_init(ctx[0]);
	return 0;
}

/* Every new process gets its parent's field and list, set or not, so an exit leaves nothing to undo. */
SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *ctx)
{
	struct task_struct *parent = (void *)ctx[0], *child = (void *)ctx[1];
	__u64 ids, parent_ids;

	if (child->pid != child->tgid)
		return 0;
	ids = task_ids(child);
	if (ids == IDS_OTHER)
		return 0;
	parent_ids = task_ids(parent);
	if (settings.lists)
		inherit_list(IDS_PID(parent_ids), IDS_PID(ids));
	if (settings.filter == FILTER_PROCESSES)
		set_target(IDS_PID(ids), is_target(parent, parent_ids));
	return 0;
}

/* @regs are those that were interrupted, or NULL in the tracepoint of the clock's timer. */
static __always_inline void put_sample(void *ctx, struct cpu_state *cpu, __u64 ids, __u64 period,
				       const __u64 *regs, enum stack_start start)
{
	struct tracecap_sample *sample;
	struct writer w;

	cpu->counters.samples++;
	sample = writer_begin(&w, cpu, RING_SAMPLES, sizeof(*sample), RECORD_BASE_SIZE);
	if (!sample) {
		cpu->counters.samples_lost++;
		return;
	}
	*sample = (struct tracecap_sample){
		.header = header_for(TRACECAP_RECORD_SAMPLE, ids),
		.period = period,
		.counter = cpu->counter,
	};
	if (start == START_AT_REGISTERS)
		copy_registers(w.pending->regs, regs);
	if (put_stack(ctx, &w, RING_SAMPLES, start, start == START_HERE ? TRACECAP_STACK_TIMER : 0,
		      true) &
	    TRACECAP_STACK_SNAPSHOT_CUT)
		cpu->counters.snapshots_cut++;
	writer_commit(&w, &sample->header);
}

/* Returning 0 keeps the sample out of the event's own ring. */
SEC("perf_event")
int on_overflow(struct overflow *ctx)
{
	struct task_struct *task = current_task();
	struct cpu_state *cpu = this_cpu();
	bool target;
	__u64 ids;

	if (!cpu || !enabled)
		return 0;
	cpu->counters.overflows++;
	ids = running_task_ids(task, cpu);
	target = is_target(task, ids);
	withheld_track_overflow(ctx, cpu, target && ids != IDS_IDLE);
	if (target)
		put_sample(ctx, cpu, ids, ctx->period, ctx->regs, START_AT_REGISTERS);
	return 0;
}

SEC("perf_event")
int on_probe_overflow(struct overflow *ctx)
{
	take_hit(ctx, START_AT_REGISTERS);
	return 0;
}

/* These return 1, since 0 would hide the hit from everyone else's perf events too. */
SEC("tracepoint")
int on_tracepoint(void *ctx)
{
	take_hit(ctx, START_HERE);
	return 1;
}

/* The program of a uprobe has the same type. */
SEC("kprobe")
int on_kprobe(void *ctx)
{
	take_hit(ctx, START_AT_REGISTERS);
	return 1;
}

extern void bpf_preempt_disable(void) __weak __ksym;
extern void bpf_preempt_enable(void) __weak __ksym;

/* A program of its own, since Linux 5.15 refuses a call of an unknown function even in dead code. */
SEC("kprobe")
int on_uprobe_unpreempted(void *ctx)
{
	bpf_preempt_disable();
	take_hit(ctx, START_AT_REGISTERS);
	bpf_preempt_enable();
	return 1;
}

static __always_inline void *begin_sched(struct writer *w, struct cpu_state *cpu, __u32 size)
{
	void *record = writer_begin(w, cpu, RING_SCHED, size, size);

	cpu->counters.sched++;
	if (!record)
		cpu->counters.sched_lost++;
	return record;
}

/* A global function, so that the verifier checks its loop once. */
__noinline int budget_grants(__u32 tid, __u32 waker, __u64 now)
{
	struct cpu_state *cpu = this_cpu();

	return cpu && wait_budget_take(&cpu->budget, settings.wait_stack_cost, tid, waker, now);
}

/* Appends a whole stack or none. @tid is the thread that waits, also for its waker's stack. */
static __always_inline bool put_wait_stack(void *ctx, const struct writer *w, __u32 tid, bool waker,
					   bool user, __u64 now)
{
	__u32 end = w->pending->next;

	if (!policy_room_for_wait_stack(writer_room(w), w->size) || !budget_grants(tid, waker, now))
		return false;
	if (!(put_stack(ctx, w, RING_SCHED, START_HERE, 0, user) & TRACECAP_STACK_SNAPSHOT_CUT))
		return true;
	w->pending->next = end;
	return false;
}

static __always_inline enum tracecap_task_state state_of(struct task_struct *task, bool preempted,
							 __u32 state)
{
	/* A task with a signal pending stays runnable, though the tracepoint may not say so. */
	if (preempted || !state || !task_state(task))
		return TRACECAP_STATE_RUNNABLE;
	if (state & TASK_DEAD)
		return TRACECAP_STATE_DEAD;
	if ((state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
		return TRACECAP_STATE_UNINTERRUPTIBLE;
	return TRACECAP_STATE_SLEEPING;
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *ctx)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	struct cpu_state *cpu = this_cpu();
	struct tracecap_switch *record;
	bool prev_target, next_target;
	__u64 prev_ids, next_ids;
	struct writer w;
	__u32 state;

	if (!cpu)
		return 0;
	prev_ids = running_task_ids(prev, cpu);
	next_ids = task_ids(next);
	if (namespace_level) {
		cpu->task = (__u64)next;
		cpu->task_ids = next_ids;
	}
	prev_target = prev_ids != IDS_IDLE && is_target(prev, prev_ids);
	next_target = next_ids != IDS_IDLE && is_target(next, next_ids);
	if (!enabled || (!prev_target && !next_target))
		return 0;

	record = begin_sched(&w, cpu, sizeof(*record));
	if (!record)
		return 0;
	next_ids = public_ids(next_ids, next_target);
	state = settings.switch_has_state ? READ_ONCE(ctx[3]) : task_state(prev);
	*record = (struct tracecap_switch){
		.header = header_for(TRACECAP_RECORD_SWITCH, public_ids(prev_ids, prev_target)),
		.next_pid = IDS_PID(next_ids),
		.next_tid = IDS_TID(next_ids),
		.state = state_of(prev, (__u8)ctx[0], state),
	};
	if (settings.wait_stacks && prev_target && record->state != TRACECAP_STATE_DEAD &&
	    !put_wait_stack(ctx, &w, IDS_TID(prev_ids), false, true, record->header.time))
		cpu->counters.wait_stacks_skipped++;
	writer_commit(&w, &record->header);
	return 0;
}

static __always_inline int put_wake(__u64 *ctx, __u32 flags)
{
	struct task_struct *wakee = (void *)ctx[0], *task;
	__u64 wakee_ids = task_ids(wakee), ids;
	struct tracecap_wake *record;
	struct cpu_state *cpu;
	struct writer w;
	bool target;

	if (!enabled || !is_target(wakee, wakee_ids))
		return 0;
	cpu = this_cpu();
	record = cpu ? begin_sched(&w, cpu, sizeof(*record)) : NULL;
	if (!record)
		return 0;
	task = current_task();
	ids = running_task_ids(task, cpu);
	target = is_target(task, ids);
	flags |=
		wake_context_flags(&cpu->wake_context, context_level(task), bpf_get_current_task());
	*record = (struct tracecap_wake){
		.header = header_for(TRACECAP_RECORD_WAKE, public_ids(ids, target)),
		.wakee_pid = IDS_PID(wakee_ids),
		.wakee_tid = IDS_TID(wakee_ids),
		.flags = flags,
		.waker_tid = target || ids == IDS_OTHER ? 0 : IDS_TID(ids),
	};
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	/* The first wake-up ends no wait. */
	if (settings.wait_stacks && !(flags & TRACECAP_WAKE_NEW))
		put_wait_stack(ctx, &w, IDS_TID(wakee_ids), true,
			       target && !(flags & TRACECAP_WAKE_INTERRUPT), record->header.time);
	writer_commit(&w, &record->header);
	return 0;
}

SEC("tp_btf/sched_waking")
int on_waking(__u64 *ctx)
{
	return put_wake(ctx, 0);
}

SEC("tp_btf/sched_wakeup_new")
int on_new_task(__u64 *ctx)
{
	return put_wake(ctx, TRACECAP_WAKE_NEW);
}

SEC("tp_btf/softirq_raise")
int on_softirq_raise(__u64 *ctx)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu)
		wake_context_raise_softirq(&cpu->wake_context, ctx[0],
					   context_level(current_task()), bpf_get_current_task());
	return 0;
}

SEC("tp_btf/softirq_entry")
int on_softirq_entry(__u64 *ctx)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu)
		wake_context_enter_softirq(&cpu->wake_context, ctx[0], bpf_get_current_task());
	return 0;
}

SEC("tp_btf/hrtimer_expire_entry")
int on_hrtimer_entry(__u64 *ctx)
{
	struct task_struct *task = current_task();
	struct cpu_state *cpu = this_cpu();
	__u64 timer = ctx[0], ids;

	if (!cpu)
		return 0;
	wake_context_expire_hrtimer(&cpu->wake_context, context_level(task), timer);
	if (!enabled || !withheld_at_expiry(cpu, task, timer))
		return 0;
	ids = running_task_ids(task, cpu);
	if (!is_target(task, ids))
		return 0;
	if (settings.beside_probes) {
		cpu->counters.overflows++;
		put_sample(ctx, cpu, ids, cpu->withheld.period, NULL, START_HERE);
	} else {
		cpu->counters.samples_withheld++;
	}
	return 0;
}

SEC("tp_btf/hrtimer_expire_exit")
int on_hrtimer_exit(__u64 *ctx)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu)
		wake_context_expire_hrtimer(&cpu->wake_context, context_level(current_task()), 0);
	return 0;
}
