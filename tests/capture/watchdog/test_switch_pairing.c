// SPDX-License-Identifier: GPL-2.0-only
/* The watchdog's pairing of switches, over a back end that the test plays. */
#include "capture/watchdog/watchdog.h"

#include <kselftest_harness.h>

#define NR_CPUS 2

FIXTURE(watched)
{
	struct backend backend;
	struct capture capture;
	struct perf_ring rings[NR_CPUS];
	bool present[NR_CPUS];
	struct event *event;
	struct watchdog *watchdog;
	struct record_queue queue;
	u64 sched_lost;
};

static void give_status(struct backend *backend, struct cpu_status *status)
{
	status[1].counters.sched_lost =
		container_of(backend, FIXTURE_DATA(watched), backend)->sched_lost;
}

FIXTURE_SETUP(watched)
{
	static const struct backend_ops ops = { .status = give_status };

	ASSERT_EQ(0, event_new(&(struct event_request){ .name = "page-faults",
							.rate.period = 1,
							.nr_cpus = NR_CPUS },
			       &self->event, NULL));
	memset(self->present, true, sizeof(self->present));
	self->backend.ops = &ops;
	self->capture = (struct capture){ .config.nr_cpus = NR_CPUS,
					  .backend = &self->backend,
					  .side_band.per_cpu = self->rings,
					  .events = { &self->event, 1, 1 },
					  .present = self->present };
	self->watchdog = watchdog_new(&self->capture, 0);
	ASSERT_NE(NULL, self->watchdog);
}

FIXTURE_TEARDOWN(watched)
{
	watchdog_free(self->watchdog);
	record_queue_free(&self->queue);
	free(self->event);
}

static void switch_on(FIXTURE_DATA(watched) * self, u32 cpu, u32 out, u32 in,
		      enum tracecap_task_state state)
{
	struct record record = { .type = RECORD_SWITCH, .cpu = cpu, .tid = out };

	record.sched = (struct switch_record){ .next_tid = in, .state = state };
	watchdog_track_switch(self->watchdog, &record);
}

static u64 missed(FIXTURE_DATA(watched) * self)
{
	struct watchdog_report report;

	watchdog_check(self->watchdog, &self->queue, &report);
	return report.lost[LOSS_SWITCH_INS];
}

TEST_F(watched, a_thread_that_leaves_twice_has_missed_a_switch_in)
{
	const struct record *loss;

	switch_on(self, 0, 7, ID_UNKNOWN, TRACECAP_STATE_RUNNABLE);
	switch_on(self, 1, 7, ID_UNKNOWN, TRACECAP_STATE_SLEEPING);
	ASSERT_EQ(1, missed(self));
	loss = self->queue.records.items;
	EXPECT_EQ(1, loss->cpu);
	EXPECT_EQ(LOSS_SWITCH_INS, loss->loss.cause);
	EXPECT_EQ(0, missed(self));
}

TEST_F(watched, migration_other_tasks_idle_cpus_and_reused_ids_miss_none)
{
	for (int life = 0; life < 2; life++) {
		switch_on(self, 0, 7, TRACECAP_PID_IDLE, TRACECAP_STATE_SLEEPING);
		switch_on(self, 1, ID_UNKNOWN, 7, TRACECAP_STATE_RUNNABLE);
		switch_on(self, 0, TRACECAP_PID_IDLE, 8, TRACECAP_STATE_RUNNABLE);
		switch_on(self, 0, 8, ID_UNKNOWN, TRACECAP_STATE_SLEEPING);
		switch_on(self, 1, 7, ID_UNKNOWN, TRACECAP_STATE_DEAD);
	}
	EXPECT_EQ(0, missed(self));
}

TEST_F(watched, the_kernel_is_not_blamed_for_a_full_ring)
{
	switch_on(self, 0, 7, ID_UNKNOWN, TRACECAP_STATE_RUNNABLE);
	self->sched_lost = 1;
	switch_on(self, 0, 7, ID_UNKNOWN, TRACECAP_STATE_RUNNABLE);
	EXPECT_EQ(0, missed(self));
}

TEST_HARNESS_MAIN
