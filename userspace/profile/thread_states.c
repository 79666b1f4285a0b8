// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/intern_cache.h"
#include "profile/thread_states.h"

/* The thread exists, but what it is doing shows only with its next switch or sample. */
#define UNDECIDED TRACEDEC_SAMPLE

/* An NMI can sample a thread between its switch-out record and the switch itself. */
#define SWITCH_SLACK NSEC_PER_MSEC

struct thread_state {
	s32 tid;
	bool exited; /* it runs on until its last switch, which may not be recorded */
	bool presumed; /* the open span is from /proc, not from a switch */
	bool newborn; /* its first wake-up ends no sleep */
	bool woken_early;
	struct tracedec_event span; /* the open one */
};

void schedule_init(struct schedule *schedule, struct span_sink *sink, struct coverage *coverage)
{
	*schedule = (struct schedule){
		.sink = sink,
		.coverage = coverage,
		.threads = TABLE(struct thread_state, tid),
	};
}

void schedule_free(struct schedule *schedule)
{
	table_free(&schedule->threads);
	array_free(&schedule->on_cpu);
}

static bool is_blocked(const struct thread_state *state)
{
	return state->span.activity == TRACEDEC_SLEEPING ||
	       state->span.activity == TRACEDEC_UNINTERRUPTIBLE;
}

static int show(const struct schedule *schedule, const struct thread_state *state, u64 time,
		struct span_sink *sink)
{
	struct tracedec_event span = state->span;

	if (!schedule->has_switches || span.activity == UNDECIDED || time <= span.time_ns)
		return 0;
	span.duration_ns = time - span.time_ns;
	return sink->put(sink, &span);
}

/* Ends the open span, and opens one of @activity with the same stack. */
static int turn(struct schedule *schedule, struct thread_state *state, u64 time,
		enum tracedec_activity activity)
{
	int ret = show(schedule, state, time, schedule->sink);

	state->span.time_ns = max(state->span.time_ns, time);
	state->span.activity = activity;
	state->span.waker = NULL;
	state->presumed = false;
	return ret;
}

static void set_stack(struct thread_state *state, const struct decoded_event *decoded)
{
	state->span.stack = decoded ? decoded->stack : NULL;
	state->span.region = decoded ? decoded->region : NULL;
	state->span.verdict = decoded ? decoded->verdict : TRACEDEC_UNCHECKED;
}

static void start_life(struct thread_state *state, const struct tracedec_thread *thread, u64 time)
{
	*state = (struct thread_state){
		.tid = thread->tid,
		.span = { .time_ns = time, .thread = thread, .cpu = -1, .activity = UNDECIDED },
	};
	set_stack(state, NULL);
}

static struct thread_state *state_of(struct schedule *schedule,
				     const struct tracedec_thread *thread, u64 time)
{
	struct thread_state *state = table_add(&schedule->threads, &thread->tid);

	if (state && !state->span.thread)
		start_life(state, thread, time);
	return state;
}

/* In text, only a thread's own lines tell its process. */
static void rename_thread(struct thread_state *state, const struct tracedec_thread *thread)
{
	if (thread->pid >= 0 || state->span.thread->pid < 0)
		state->span.thread = thread;
}

/* Notes that @cpu runs @thread, or nothing of ours. */
static int occupy(struct schedule *schedule, s32 cpu, const struct tracedec_thread *thread,
		  u64 time)
{
	if (cpu < 0)
		return 0;
	while (schedule->on_cpu.count <= (size_t)cpu) {
		if (!array_push(&schedule->on_cpu, 0))
			return -ENOMEM;
	}
	schedule->on_cpu.items[cpu] = thread ? thread->tid : 0;
	return schedule->has_switches ? coverage_run(schedule->coverage, cpu, thread, time) : 0;
}

/* Another thread has the CPU, so the one that had it left unseen, or took a new tid in exec. */
static int evict(struct schedule *schedule, const struct decoded_event *decoded)
{
	struct thread_state *state;
	s32 tid;

	if (decoded->cpu < 0 || (size_t)decoded->cpu >= schedule->on_cpu.count)
		return 0;
	tid = schedule->on_cpu.items[decoded->cpu];
	state = tid && (!decoded->thread || tid != decoded->thread->tid) ?
			table_find(&schedule->threads, &tid) :
			NULL;
	if (!state || state->span.activity != TRACEDEC_RUNNING || state->span.cpu != decoded->cpu)
		return 0;
	return turn(schedule, state, state->exited ? 0 : decoded->time, UNDECIDED);
}

/* The thread did something that only a running one can. */
static int found_running(struct schedule *schedule, struct thread_state *state,
			 const struct decoded_event *decoded)
{
	int ret = evict(schedule, decoded);

	if (state->span.activity == UNDECIDED && state->span.cpu < 0)
		state->span.activity = TRACEDEC_RUNNING;
	else if (!ret)
		ret = turn(schedule, state, decoded->time, TRACEDEC_RUNNING);
	set_stack(state, NULL);
	state->span.cpu = decoded->cpu;
	return ret ?: occupy(schedule, decoded->cpu, decoded->thread, state->span.time_ns);
}

static int on_sample(struct schedule *schedule, struct thread_state *state,
		     const struct decoded_event *decoded)
{
	rename_thread(state, decoded->thread);
	if (likely(state->span.activity == TRACEDEC_RUNNING) || state->exited ||
	    (state->span.activity != UNDECIDED &&
	     decoded->time < state->span.time_ns + SWITCH_SLACK))
		return 0;
	return found_running(schedule, state, decoded);
}

static int switch_out(struct schedule *schedule, struct thread_state *state,
		      const struct decoded_event *decoded)
{
	static const u8 activities[] = {
		[TRACECAP_STATE_RUNNABLE] = TRACEDEC_RUNNABLE,
		[TRACECAP_STATE_SLEEPING] = TRACEDEC_SLEEPING,
		[TRACECAP_STATE_UNINTERRUPTIBLE] = TRACEDEC_UNINTERRUPTIBLE,
	};
	bool lives = decoded->state < ARRAY_SIZE(activities);
	int ret = 0;

	rename_thread(state, decoded->thread);
	/* The recorder restates the wait of a thread that it finds asleep, to give it a stack. */
	if (state->presumed && is_blocked(state) && lives && !decoded->next) {
		state->presumed = false;
		set_stack(state, decoded);
		return 0;
	}
	if (state->span.activity == UNDECIDED)
		ret = found_running(schedule, state, decoded);
	ret = ret   ?:
		      turn(schedule, state, decoded->time,
			   lives ? activities[decoded->state] : UNDECIDED);
	set_stack(state, decoded);
	state->span.cpu = decoded->cpu;
	if (!lives)
		table_remove(&schedule->threads, state);
	return ret;
}

static int switch_in(struct schedule *schedule, const struct decoded_event *decoded)
{
	struct thread_state *state = state_of(schedule, decoded->next, decoded->time);
	int ret;

	if (!state)
		return -ENOMEM;
	rename_thread(state, decoded->next);
	/* Its wake-up overtook its switch-out, so it never slept. */
	if ((is_blocked(state) && state->woken_early) ||
	    (state->span.activity == UNDECIDED && state->span.cpu < 0))
		state->span.activity = TRACEDEC_RUNNABLE;
	ret = turn(schedule, state, decoded->time, TRACEDEC_RUNNING);
	set_stack(state, NULL);
	state->span.cpu = decoded->cpu;
	state->woken_early = false;
	return ret;
}

static int on_switch(struct schedule *schedule, const struct decoded_event *decoded)
{
	int ret;

	schedule->has_switches = true;
	ret = evict(schedule, decoded);
	if (!ret && decoded->thread) {
		struct thread_state *state = state_of(schedule, decoded->thread, decoded->time);

		ret = state ? switch_out(schedule, state, decoded) : -ENOMEM;
	}
	if (!ret && decoded->next)
		ret = switch_in(schedule, decoded);
	return ret ?: occupy(schedule, decoded->cpu, decoded->next, decoded->time);
}

static int on_wake(struct schedule *schedule, struct thread_state *state,
		   const struct decoded_event *decoded)
{
	if (state->span.activity == UNDECIDED && state->span.cpu < 0)
		state->span.activity = state->newborn ? TRACEDEC_RUNNABLE : TRACEDEC_SLEEPING;
	state->woken_early = !is_blocked(state);
	if (state->woken_early)
		return 0;
	state->span.waker = decoded->waker;
	return turn(schedule, state, decoded->time, TRACEDEC_RUNNABLE);
}

static int on_thread(struct schedule *schedule, struct thread_state *state,
		     const struct decoded_event *decoded)
{
	int ret = 0;

	if (state->span.activity == UNDECIDED) {
		state->span.activity =
			decoded->state <= TRACEDEC_UNINTERRUPTIBLE ? decoded->state : UNDECIDED;
		state->presumed = true;
	} else if (state->span.thread != decoded->thread) {
		ret = turn(schedule, state, decoded->time, state->span.activity);
	}
	state->span.thread = decoded->thread;
	state->exited = false;
	return ret;
}

static int on_exit_record(struct schedule *schedule, struct thread_state *state,
			  const struct decoded_event *decoded)
{
	int ret = 0;

	state->exited = true;
	/* Samples may stop here, as they do with counters that belong to tasks. */
	if (state->span.activity == TRACEDEC_RUNNING && state->span.cpu >= 0 &&
	    schedule->has_switches)
		ret = coverage_run(schedule->coverage, state->span.cpu, NULL, decoded->time);
	return ret ?: turn(schedule, state, decoded->time, state->span.activity);
}

int schedule_event(struct schedule *schedule, const struct decoded_event *decoded)
{
	struct thread_state *state;

	if (decoded->type == RECORD_SWITCH)
		return on_switch(schedule, decoded);
	if (!decoded->thread || decoded->thread->tid <= 0 ||
	    (decoded->type == RECORD_SAMPLE && !schedule->has_switches))
		return 0;
	state = state_of(schedule, decoded->thread, decoded->time);
	if (!state)
		return -ENOMEM;
	switch (decoded->type) {
	case RECORD_SAMPLE:
		return on_sample(schedule, state, decoded);
	case RECORD_WAKE:
		return on_wake(schedule, state, decoded);
	case RECORD_FORK:
		start_life(state, decoded->thread, decoded->time);
		state->newborn = true;
		return 0;
	case RECORD_EXIT:
		return on_exit_record(schedule, state, decoded);
	default:
		return on_thread(schedule, state, decoded);
	}
}

int schedule_open_spans(const struct schedule *schedule, u64 time, struct span_sink *sink)
{
	const struct thread_state *state;
	int ret = 0;

	table_for_each(state, &schedule->threads) {
		if (!ret && !state->exited)
			ret = show(schedule, state, time, sink);
	}
	return ret;
}

void schedule_expire(struct schedule *schedule, u64 time)
{
	for (u32 i = schedule->threads.count; i--;) {
		struct thread_state *state = table_at(&schedule->threads, i);
		bool vanished = state->span.activity == UNDECIDED && state->span.cpu >= 0;

		if ((state->exited || vanished) && state->span.time_ns < time)
			table_remove(&schedule->threads, state);
	}
}

void schedule_mark(const struct schedule *schedule)
{
	const struct thread_state *state;

	table_for_each(state, &schedule->threads) {
		mark_thread(state->span.thread);
		mark_stack(state->span.stack);
		mark_region(state->span.region);
	}
}
