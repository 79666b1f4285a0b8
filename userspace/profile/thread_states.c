// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/intern_cache.h"
#include "profile/thread_states.h"

/* The thread exists, but what it is doing shows only with its next switch or sample. */
#define UNDECIDED TRACEDEC_SAMPLE

/* An NMI can sample a thread between its switch-out record and the switch itself. */
#define SWITCH_SLACK NSEC_PER_MSEC

struct thread_state {
	s32 tid;
	bool is_target; /* it has an event of its own; others' switches may name any thread */
	bool exited; /* it runs on until its last switch, which may not be recorded */
	bool from_proc; /* the open span is from /proc, not from a switch */
	bool just_forked; /* its first wake-up ends no sleep */
	bool woken_early;
	bool preempted; /* its last switch-out left it runnable */
	struct tracedec_event span; /* the open one */
};

void thread_states_init(struct thread_states *states, struct span_sink *sink,
			struct coverage *coverage)
{
	*states = (struct thread_states){
		.sink = sink,
		.coverage = coverage,
		.threads = TABLE(struct thread_state, tid),
	};
}

void thread_states_free(struct thread_states *states)
{
	table_free(&states->threads);
	array_free(&states->on_cpu);
}

static bool is_blocked(const struct thread_state *state)
{
	return state->span.activity == TRACEDEC_SLEEPING ||
	       state->span.activity == TRACEDEC_UNINTERRUPTIBLE;
}

static int put_span(const struct thread_states *states, const struct thread_state *state, u64 time,
		    struct span_sink *sink)
{
	struct tracedec_event span = state->span;

	if (!states->has_switches || span.activity == UNDECIDED || time <= span.time_ns ||
	    !(state->is_target || states->only_targets))
		return 0;
	span.duration_ns = time - span.time_ns;
	return sink->put(sink, &span);
}

/* Ends the open span, and opens one of @activity with the same stack. */
static int change_activity(struct thread_states *states, struct thread_state *state, u64 time,
			   enum tracedec_activity activity)
{
	int ret = put_span(states, state, time, states->sink);

	state->span.time_ns = max(state->span.time_ns, time);
	state->span.activity = activity;
	state->span.waker = NULL;
	state->from_proc = false;
	return ret;
}

static void set_stack(struct thread_state *state, const struct decoded_event *decoded)
{
	state->span.stack = decoded ? decoded->stack : NULL;
	state->span.region = decoded ? decoded->region : NULL;
	state->span.verdict = decoded ? decoded->verdict : TRACEDEC_UNCHECKED;
	state->span.stack_flags = decoded ? decoded->stack_flags : 0;
}

static void init_thread_state(struct thread_state *state, const struct tracedec_thread *thread,
			      u64 time)
{
	*state = (struct thread_state){
		.tid = thread->tid,
		.span = { .time_ns = time, .thread = thread, .cpu = -1, .activity = UNDECIDED },
	};
	set_stack(state, NULL);
}

static struct thread_state *state_of(struct thread_states *states,
				     const struct tracedec_thread *thread, u64 time)
{
	struct thread_state *state = table_add(&states->threads, &thread->tid);

	if (state && !state->span.thread)
		init_thread_state(state, thread, time);
	return state;
}

/* In text, only a thread's own lines tell its process. */
static void rename_thread(struct thread_state *state, const struct tracedec_thread *thread)
{
	if (thread->pid >= 0 || state->span.thread->pid < 0)
		state->span.thread = thread;
}

/* Records that @cpu runs @thread, or no target if that is NULL. */
static int set_on_cpu(struct thread_states *states, s32 cpu, const struct tracedec_thread *thread,
		      u64 time)
{
	if (cpu < 0)
		return 0;
	while (states->on_cpu.count <= (size_t)cpu) {
		if (!array_push(&states->on_cpu, 0))
			return -ENOMEM;
	}
	states->on_cpu.items[cpu] = thread ? thread->tid : 0;
	return states->has_switches ? coverage_run(states->coverage, cpu, thread, time) : 0;
}

/*
 * Another thread has the CPU, so the previous one left without a record, or exec changed its tid.
 */
static int end_previous_run(struct thread_states *states, const struct decoded_event *decoded)
{
	struct thread_state *state;
	s32 tid;

	if (decoded->cpu < 0 || (size_t)decoded->cpu >= states->on_cpu.count)
		return 0;
	tid = states->on_cpu.items[decoded->cpu];
	state = tid && (!decoded->thread || tid != decoded->thread->tid) ?
			table_find(&states->threads, &tid) :
			NULL;
	if (!state || state->span.activity != TRACEDEC_RUNNING || state->span.cpu != decoded->cpu)
		return 0;
	return change_activity(states, state, state->exited ? 0 : decoded->time, UNDECIDED);
}

/* Handles an event that proves that the thread is running. */
static int set_running(struct thread_states *states, struct thread_state *state,
		       const struct decoded_event *decoded)
{
	int ret = end_previous_run(states, decoded);

	if (state->span.activity == UNDECIDED && state->span.cpu < 0 && !states->lacks_switch_ins) {
		state->span.activity = TRACEDEC_RUNNING;
		state->span.time_ns = max(state->span.time_ns, states->start);
	} else if (!ret) {
		ret = change_activity(states, state, decoded->time, TRACEDEC_RUNNING);
	}
	set_stack(state, NULL);
	state->span.cpu = decoded->cpu;
	return ret ?: set_on_cpu(states, decoded->cpu, decoded->thread, state->span.time_ns);
}

static int on_sample(struct thread_states *states, struct thread_state *state,
		     const struct decoded_event *decoded)
{
	rename_thread(state, decoded->thread);
	if (likely(state->span.activity == TRACEDEC_RUNNING) || state->exited ||
	    (state->span.activity != UNDECIDED &&
	     decoded->time < state->span.time_ns + SWITCH_SLACK))
		return 0;
	return set_running(states, state, decoded);
}

static int switch_out(struct thread_states *states, struct thread_state *state,
		      const struct decoded_event *decoded)
{
	static const u8 activities[] = {
		[TRACECAP_STATE_RUNNABLE] = TRACEDEC_RUNNABLE,
		[TRACECAP_STATE_SLEEPING] = TRACEDEC_SLEEPING,
		[TRACECAP_STATE_UNINTERRUPTIBLE] = TRACEDEC_UNINTERRUPTIBLE,
	};
	bool is_alive = decoded->state < ARRAY_SIZE(activities);
	int ret = 0;

	state->is_target = true;
	state->preempted = decoded->state == TRACECAP_STATE_RUNNABLE;
	rename_thread(state, decoded->thread);
	/*
	 * For a thread that it finds asleep, the recorder writes a switch to give the wait a stack.
	 */
	if (state->from_proc && is_blocked(state) && is_alive && !decoded->next) {
		state->from_proc = false;
		set_stack(state, decoded);
		return 0;
	}
	if (state->span.activity == UNDECIDED)
		ret = set_running(states, state, decoded);
	ret = ret   ?:
		      change_activity(states, state, decoded->time,
				      is_alive ? activities[decoded->state] : UNDECIDED);
	set_stack(state, decoded);
	state->span.cpu = decoded->cpu;
	if (!is_alive)
		table_remove(&states->threads, state);
	return ret;
}

static int switch_in(struct thread_states *states, const struct decoded_event *decoded)
{
	struct thread_state *state = state_of(states, decoded->next, decoded->time);
	int ret;

	if (!state)
		return -ENOMEM;
	/* perf's own record of a switch-in names no outgoing thread, and is written for targets. */
	state->is_target |= !decoded->thread;
	rename_thread(state, decoded->next);
	/* Its wake-up overtook its switch-out, so it never slept. */
	if ((is_blocked(state) && state->woken_early) ||
	    (state->span.activity == UNDECIDED && state->span.cpu < 0))
		state->span.activity = TRACEDEC_RUNNABLE;
	/* A thread that was woken has waited for the CPU that it gets. */
	if (state->span.activity == TRACEDEC_RUNNABLE && !state->preempted)
		state->span.cpu = decoded->cpu;
	ret = change_activity(states, state, decoded->time, TRACEDEC_RUNNING);
	set_stack(state, NULL);
	state->span.cpu = decoded->cpu;
	state->woken_early = false;
	return ret   ?:
		       set_on_cpu(states, decoded->cpu,
				  state->is_target || states->only_targets ? decoded->next : NULL,
				  decoded->time);
}

static int on_switch(struct thread_states *states, const struct decoded_event *decoded)
{
	int ret;

	states->has_switches = true;
	ret = end_previous_run(states, decoded);
	if (!ret && decoded->thread) {
		struct thread_state *state = state_of(states, decoded->thread, decoded->time);

		ret = state ? switch_out(states, state, decoded) : -ENOMEM;
	}
	if (!ret && decoded->next)
		return switch_in(states, decoded);
	return ret ?: set_on_cpu(states, decoded->cpu, NULL, decoded->time);
}

static int on_wake(struct thread_states *states, struct thread_state *state,
		   const struct decoded_event *decoded)
{
	if (state->span.activity == UNDECIDED && state->span.cpu < 0)
		state->span.activity = state->just_forked ? TRACEDEC_RUNNABLE : TRACEDEC_SLEEPING;
	state->woken_early = !is_blocked(state);
	if (state->woken_early)
		return 0;
	state->span.waker = decoded->waker;
	return change_activity(states, state, decoded->time, TRACEDEC_RUNNABLE);
}

static int on_thread(struct thread_states *states, struct thread_state *state,
		     const struct decoded_event *decoded)
{
	int ret = 0;

	/* It is listed again after a gap in the trace, in which nothing is known of it. */
	if (state->exited && decoded->state <= TRACEDEC_UNINTERRUPTIBLE) {
		init_thread_state(state, decoded->thread, decoded->time);
		state->is_target = true;
	}
	if (state->span.activity == UNDECIDED) {
		state->span.activity =
			decoded->state <= TRACEDEC_UNINTERRUPTIBLE ? decoded->state : UNDECIDED;
		state->from_proc = true;
	} else if (state->span.thread != decoded->thread) {
		ret = change_activity(states, state, decoded->time, state->span.activity);
	}
	state->span.thread = decoded->thread;
	state->exited = false;
	return ret;
}

static int on_exit_record(struct thread_states *states, struct thread_state *state,
			  const struct decoded_event *decoded)
{
	int ret = 0;

	state->exited = true;
	/* Samples may stop here, as they do with counters that belong to tasks. */
	if (state->span.activity == TRACEDEC_RUNNING && state->span.cpu >= 0 &&
	    states->has_switches)
		ret = coverage_run(states->coverage, state->span.cpu, NULL, decoded->time);
	return ret ?: change_activity(states, state, decoded->time, state->span.activity);
}

int thread_states_add(struct thread_states *states, const struct decoded_event *decoded)
{
	struct thread_state *state;

	if (decoded->type == RECORD_SWITCH)
		return on_switch(states, decoded);
	if (!decoded->thread || decoded->thread->tid <= 0 ||
	    (decoded->type == RECORD_SAMPLE && !states->has_switches))
		return 0;
	state = state_of(states, decoded->thread, decoded->time);
	if (!state)
		return -ENOMEM;
	state->is_target |= decoded->type != RECORD_WAKE;
	switch (decoded->type) {
	case RECORD_SAMPLE:
		return on_sample(states, state, decoded);
	case RECORD_WAKE:
		return on_wake(states, state, decoded);
	case RECORD_FORK:
		init_thread_state(state, decoded->thread, decoded->time);
		state->is_target = true;
		state->just_forked = true;
		return 0;
	case RECORD_EXIT:
		return on_exit_record(states, state, decoded);
	default:
		return on_thread(states, state, decoded);
	}
}

int thread_states_open_spans(const struct thread_states *states, u64 time, struct span_sink *sink)
{
	const struct thread_state *state;
	int ret = 0;

	table_for_each(state, &states->threads) {
		if (!ret && !state->exited)
			ret = put_span(states, state, time, sink);
	}
	return ret;
}

void thread_states_expire(struct thread_states *states, u64 time)
{
	for (u32 i = states->threads.count; i--;) {
		struct thread_state *state = table_at(&states->threads, i);
		bool vanished = state->span.activity == UNDECIDED && state->span.cpu >= 0;

		if ((state->exited || vanished) && state->span.time_ns < time)
			table_remove(&states->threads, state);
	}
}

void thread_states_mark_reachable(const struct thread_states *states)
{
	const struct thread_state *state;

	table_for_each(state, &states->threads) {
		mark_thread(state->span.thread);
		mark_stack(state->span.stack);
		mark_region(state->span.region);
	}
}
