// SPDX-License-Identifier: GPL-2.0-only
/* Switches, wake-ups and the budget for their stacks. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <time.h>

#include "harness.h"

#define NAPS 10
#define BUDGET 800
#define LONGEST_DEBT_NS 270000000 /* as Documentation/kmod-abi.md gives it */

static __u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static pid_t start_on(struct reader *reader, __u32 wait_stacks, void (*work)(void))
{
	pid_t child = child_prepare(work);

	reader_open(reader, sched_config(wait_stacks));
	reader_start(reader, child, false);
	child_resume(child);
	return child;
}

static bool is_switch_from(const struct record *record, pid_t tid)
{
	return record->header->type == TRACECAP_RECORD_SWITCH && record->header->tid == tid;
}

static void nap(void)
{
	for (int i = 0; i < NAPS; i++)
		usleep(2000);
}

static volatile __s64 *counted_switches;

static long own_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Notes a time and the count at that time, before and after. */
static void nap_and_count(void)
{
	for (int i = 0; i < 4; i += 2) {
		nap();
		do {
			counted_switches[i] = own_switches();
			counted_switches[i + 1] = (__s64)now();
		} while (counted_switches[i] != own_switches());
	}
}

TEST(every_switch_that_the_scheduler_counts_is_a_record)
{
	long switches_out = 0, switches_in = 0;
	struct reader reader;
	struct record record;
	pid_t child;

	counted_switches = shared_memory(4 * sizeof(*counted_switches));
	child = start_on(&reader, 0, nap_and_count);
	child_finish(child);
	reader_stop(&reader);
	while (reader_next(&reader, &record)) {
		ASSERT_FALSE(record.has_stack);
		if (record.header->type != TRACECAP_RECORD_SWITCH ||
		    record.header->time < counted_switches[1] ||
		    record.header->time > counted_switches[3])
			continue;
		switches_out += record.header->tid == child;
		switches_in += record.sched->next_tid == child;
	}
	EXPECT_LT(0, switches_out);
	EXPECT_EQ(counted_switches[2] - counted_switches[0], switches_out);
	EXPECT_EQ(switches_out, switches_in);
}

/* The parent of a vfork() waits uninterruptibly, though it can be killed. */
static void be_in_every_state(void)
{
	nap();
	pin_to_cpu(0);
	pin_to_cpu(1);
	if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		usleep(20000); /* NOLINT(clang-analyzer-unix.Vfork) */
		_exit(0);
	}
}

TEST(states_are_told_apart_and_all_but_the_last_have_stacks)
{
	struct reader reader;
	struct record record;
	pid_t child = start_on(&reader, TRACECAP_WAIT_STACKS_ALL, be_in_every_state);
	unsigned int seen = 0, whole_sleeps = 0;

	while (seen != 0xf) {
		reader_wait(&reader, &record);
		if (!is_switch_from(&record, child))
			continue;
		seen |= 1U << record.sched->state;
		ASSERT_EQ(record.sched->state != TRACECAP_STATE_DEAD, record.has_stack);
		if (record.stack.nr_regs && record.sched->state == TRACECAP_STATE_SLEEPING) {
			whole_sleeps++;
			EXPECT_LT(2, record.stack.nr_kernel);
			EXPECT_EQ(0, record.stack.flags & TRACECAP_STACK_KERNEL_ERROR);
			EXPECT_NE(NULL, record_memory(&record, record.regs[REG_SP_NUMBER], 8));
		}
	}
	EXPECT_LT(0, whole_sleeps);
	child_finish(child);
}

static sem_t ping, pong;

static void *answer_pings(void *unused)
{
	while (!sem_wait(&ping))
		sem_post(&pong);
	return NULL;
}

static void *send_pings(void *unused)
{
	while (!sem_post(&ping))
		sem_wait(&pong);
	return NULL;
}

/* On one CPU, two threads wake each other without a pause, while the main thread naps. */
static void nap_during_a_storm(void)
{
	pthread_t thread;

	pin_to_cpu(1);
	must(!sem_init(&ping, 0, 0) && !sem_init(&pong, 0, 0));
	must(!pthread_create(&thread, NULL, answer_pings, NULL));
	must(!pthread_create(&thread, NULL, send_pings, NULL));
	for (;;)
		usleep(50000);
}

TEST(a_thread_that_wakes_gives_its_stack_and_an_interrupt_only_the_kernels)
{
	struct reader reader;
	struct record record;
	pid_t child = start_on(&reader, BUDGET, nap_during_a_storm);
	unsigned int by_thread = 0, by_timer = 0;

	while (by_thread < 10 || by_timer < 3) {
		reader_wait(&reader, &record);
		if (record.header->type != TRACECAP_RECORD_WAKE || !record.has_stack)
			continue;
		ASSERT_EQ(child, record.wake->wakee_pid);
		ASSERT_LT(2, record.stack.nr_kernel);
		if (record.wake->flags & TRACECAP_WAKE_INTERRUPT) {
			ASSERT_TRUE(record.stack.flags & TRACECAP_STACK_NO_USER);
			by_timer += record.wake->wakee_tid == child;
		} else if (record.header->pid == child) {
			ASSERT_NE(0, record.stack.nr_regs);
			by_thread += record.wake->wakee_tid != record.header->tid;
		}
	}
	child_kill(child);
}

TEST(a_storm_stays_in_the_budget_and_takes_no_stack_from_a_quiet_thread)
{
	__u64 begun = now(), stacks = 0, naps = 0;
	struct reader reader;
	struct record record;
	pid_t child = start_on(&reader, BUDGET, nap_during_a_storm);

	while (naps < NAPS || reader_counters(&reader).wait_stacks_skipped < BUDGET) {
		usleep(10000);
		for (int i = 0; i < 100000 && reader_next(&reader, &record); i++) {
			stacks += record.has_stack && record.header->cpu == 1;
			if (is_switch_from(&record, child) &&
			    record.sched->state == TRACECAP_STATE_SLEEPING) {
				ASSERT_TRUE(record.has_stack);
				naps++;
			}
		}
	}
	EXPECT_GE((now() - begun + LONGEST_DEBT_NS) * BUDGET / 1000000000 + 1, stacks);
	child_kill(child);
}

TEST_HARNESS_MAIN
