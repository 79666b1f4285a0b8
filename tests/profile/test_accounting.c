// SPDX-License-Identifier: GPL-2.0-only
/* Thread time and reconciliation, on schedules whose answers are worked out by hand. */
#include "symbolize/intern_cache.h"
#include "profile/accounting.h"
#include "profile/aggregate.h"

#include <kselftest_harness.h>

#define MS NSEC_PER_MSEC
#define START (1000 * MS)

static const struct thread alpha = { { "alpha", "alpha", NULL, 10, 10 }, true };
static const struct thread beta = { { "beta", "alpha", NULL, 10, 11 }, true };
static const struct tracedec_waker timer = { "[timer]", NULL, TRACEDEC_WAKER_TIMER, -1 };
static const struct tracedec_stack in_sleep;

#define A (&alpha.public)
#define B (&beta.public)

FIXTURE(accounting)
{
	struct tracedec_open_opts opts;
	struct accounting accounting;
	struct aggregate *aggregate;
	const struct tracedec_profile *profile;
};

FIXTURE_SETUP(accounting)
{
	const struct record host = { .type = RECORD_HOST, .time = START, .host.backend = "bpf" };
	const struct record counter = {
		.type = RECORD_COUNTER,
		.counter = { .flags = COUNTER_CLOCK | COUNTER_TICKS,
			     .frequency = 1000,
			     .name = "cpu-clock" },
	};

	self->opts = (struct tracedec_open_opts){};
	self->aggregate = aggregate_new(0, UINT64_MAX, true, false);
	accounting_init(&self->accounting, &self->opts);
	ASSERT_EQ(0, accounting_side_band(&self->accounting, &host));
	ASSERT_EQ(0, accounting_side_band(&self->accounting, &counter));
}

FIXTURE_TEARDOWN(accounting)
{
	aggregate_free(self->aggregate);
	accounting_free(&self->accounting);
}

#define AT(ms, ...)                                                                      \
	do {                                                                             \
		struct decoded_event decoded = { .time = START + (ms)*MS, __VA_ARGS__ }; \
		ASSERT_EQ(0, accounting_add(&self->accounting, &decoded, NULL));         \
	} while (0)

#define SWITCH(ms, from, how, to)                                                                \
	AT(ms, .type = RECORD_SWITCH, .thread = from, .state = TRACECAP_STATE_##how, .next = to, \
	   .stack = &in_sleep)
#define WAKE(ms, whom) AT(ms, .type = RECORD_WAKE, .thread = whom, .waker = &timer)
#define SAMPLES(from, until, whom)            \
	for (u64 ms = from; ms < until; ms++) \
	AT(ms, .type = RECORD_SAMPLE, .thread = whom, .period = MS)

static void finish(FIXTURE_DATA(accounting) * self, u64 ms)
{
	accounting_advance(&self->accounting, START + ms * MS);
	accounting_open_spans(&self->accounting);
	accounting_update_status(&self->accounting);
	array_for_each(event, &self->accounting.events)
		aggregate_add(self->aggregate, event);
	self->profile = aggregate_finish(self->aggregate, NULL);
}

#define EXPECT_TIME(index, running, runnable, sleeping, uninterruptible)                \
	do {                                                                            \
		const struct tracedec_thread_time *sum = self->profile->threads[index]; \
		EXPECT_EQ((running)*MS, sum->running_ns);                               \
		EXPECT_EQ((runnable)*MS, sum->runnable_ns);                             \
		EXPECT_EQ((sleeping)*MS, sum->sleeping_ns);                             \
		EXPECT_EQ((uninterruptible)*MS, sum->uninterruptible_ns);               \
	} while (0)

TEST_F(accounting, a_life_is_cut_into_running_runnable_and_blocked)
{
	AT(0, .type = RECORD_FORK, .thread = A);
	SWITCH(1, NULL, RUNNABLE, A);
	SWITCH(11, A, SLEEPING, NULL);
	WAKE(41, A);
	SWITCH(43, NULL, RUNNABLE, A);
	SWITCH(50, A, UNINTERRUPTIBLE, NULL);
	WAKE(55, A);
	SWITCH(55, NULL, RUNNABLE, A);
	SWITCH(60, A, DEAD, NULL);
	finish(self, 100);
	EXPECT_TIME(0, 22, 3, 30, 5);
	EXPECT_EQ(&timer, self->profile->entries[1]->waker);
	EXPECT_EQ(&in_sleep, self->profile->entries[1]->stack);
	EXPECT_EQ(30 * MS, self->profile->entries[1]->ns);
}

TEST_F(accounting, waits_that_cross_the_ends_count_for_the_part_inside)
{
	self->opts.to_ns = 90 * MS;
	AT(0, .type = RECORD_THREAD, .thread = A);
	WAKE(20, A);
	SWITCH(20, NULL, RUNNABLE, A);
	SWITCH(30, A, SLEEPING, NULL);
	finish(self, 100);
	EXPECT_TIME(0, 10, 0, 80, 0);
}

TEST_F(accounting, a_wake_up_that_overtakes_its_switch_leaves_no_sleep)
{
	SWITCH(0, NULL, RUNNABLE, A);
	WAKE(9, A);
	SWITCH(10, A, SLEEPING, NULL);
	SWITCH(14, NULL, RUNNABLE, A);
	WAKE(15, A); /* it finds the thread running, and must not end the next wait */
	SWITCH(20, A, SLEEPING, NULL);
	WAKE(70, A);
	finish(self, 71);
	EXPECT_TIME(0, 16, 5, 50, 0);
}

TEST_F(accounting, a_lost_switch_does_not_leave_two_threads_on_one_cpu)
{
	SWITCH(0, NULL, RUNNABLE, A);
	SWITCH(10, NULL, RUNNABLE, B);
	finish(self, 30);
	EXPECT_TIME(0, 10, 0, 0, 0);
	EXPECT_TIME(1, 20, 0, 0, 0);
}

TEST_F(accounting, a_thread_that_takes_a_new_tid_in_exec_stops_running_under_the_old_one)
{
	SWITCH(0, NULL, RUNNABLE, B);
	SAMPLES(10, 20, A);
	finish(self, 20);
	EXPECT_TIME(0, 10, 0, 0, 0);
	EXPECT_TIME(1, 10, 0, 0, 0);
}

TEST_F(accounting, a_thread_that_the_scheduler_never_mentions_gets_no_time)
{
	AT(0, .type = RECORD_THREAD, .thread = A);
	AT(1, .type = RECORD_FORK, .thread = B);
	AT(900, .type = RECORD_EXIT, .thread = A);
	AT(900, .type = RECORD_EXIT, .thread = B);
	finish(self, 1000);
	EXPECT_EQ(0, self->profile->nr_threads);
	EXPECT_EQ(0, self->accounting.status.nr_health);
}

TEST_F(accounting, an_unsampled_run_is_named_and_its_time_gets_no_stack)
{
	SWITCH(0, NULL, RUNNABLE, A);
	SAMPLES(1, 201, A);
	SAMPLES(1200, 1300, A);
	finish(self, 1300);
	ASSERT_EQ(1, self->accounting.status.nr_health);
	EXPECT_STREQ("samples-missing", self->accounting.status.health[0]->code);
	EXPECT_NE(
		NULL,
		strstr(self->accounting.status.health[0]->message,
		       "1000 samples are missing on CPU 0 from 0.20 s to 1.20 s, where alpha (10)"));
	ASSERT_EQ(2, self->profile->nr_entries);
	EXPECT_EQ(300 * MS, self->profile->entries[0]->wall_ns);
	EXPECT_EQ(TRACEDEC_RUNNING, self->profile->entries[1]->activity);
	EXPECT_EQ(1000 * MS, self->profile->entries[1]->wall_ns);
}

TEST_F(accounting, an_unsampled_run_that_a_loss_explains_is_reported_as_that_loss)
{
	const struct record loss = {
		.type = RECORD_LOSS,
		.time = START + 900 * MS,
		.loss = { LOSS_SAMPLES, 800, START + 100 * MS, 0 },
	};

	SWITCH(0, NULL, RUNNABLE, A);
	SAMPLES(1, 100, A);
	accounting_side_band(&self->accounting, &loss);
	SAMPLES(900, 1000, A);
	finish(self, 1000);
	ASSERT_EQ(1, self->accounting.status.nr_health);
	EXPECT_STREQ("samples-lost", self->accounting.status.health[0]->code);
	EXPECT_EQ(800, self->accounting.status.lost);
}

TEST_F(accounting, a_short_run_and_a_throttled_idle_cpu_raise_no_alarm)
{
	const struct record throttle = { .type = RECORD_LOSS,
					 .time = START,
					 .loss = { LOSS_THROTTLED, 3 } };

	SWITCH(0, NULL, RUNNABLE, A);
	SWITCH(5, A, SLEEPING, NULL);
	accounting_side_band(&self->accounting, &throttle);
	finish(self, 10000);
	EXPECT_EQ(0, self->accounting.status.nr_health);
}

TEST_HARNESS_MAIN
