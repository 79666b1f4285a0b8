// SPDX-License-Identifier: GPL-2.0-only
/* Sampling events: their options, replacing them while recording, and CPU hotplug. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "harness.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"
#define MAX_SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"
#define MAX_PERCENT "/proc/sys/kernel/perf_cpu_time_max_percent"
#define PAGES 300

static void start_system_wide(struct reader *reader, struct tracecap_counter counter)
{
	struct tracecap_config config = sched_config(100);

	config.target = TRACECAP_TARGET_SYSTEM;
	reader_open(reader, config);
	must(!request(reader->fd, TRACECAP_IOC_ADD_COUNTER, &counter));
	reader_start(reader, 0, false);
}

static void wait_for_sample(struct reader *reader, struct record *record)
{
	do
		reader_wait(reader, record);
	while (record->header->type != TRACECAP_RECORD_SAMPLE);
}

static void call_the_kernel_now_and_then(void)
{
	for (;;) {
		syscall(SYS_getppid);
		for (volatile int i = 0; i < 100; i++)
			;
	}
}

TEST(user_or_kernel_mode_can_be_left_out)
{
	pid_t child = child_prepare(call_the_kernel_now_and_then);

	child_resume(child);
	for (int kernel_only = 0; kernel_only < 2; kernel_only++) {
		struct tracecap_counter counter = clock_counter(0);
		struct reader reader;
		struct record record;

		counter.flags = kernel_only ? TRACECAP_COUNTER_EXCLUDE_USER :
					      TRACECAP_COUNTER_EXCLUDE_KERNEL;
		start_system_wide(&reader, counter);
		for (int i = 0; i < 50; i++) {
			wait_for_sample(&reader, &record);
			ASSERT_EQ(kernel_only, record.stack.nr_kernel > 0);
		}
		reader_close(&reader);
	}
	child_kill(child);
}

TEST(a_frequency_becomes_a_period)
{
	struct tracecap_counter counter = clock_counter(7);
	struct reader reader;
	struct record record;

	counter.flags = TRACECAP_COUNTER_FREQUENCY;
	counter.period = 250;
	start_system_wide(&reader, counter);
	wait_for_sample(&reader, &record);
	EXPECT_EQ(4000000, record.sample->period);
	EXPECT_EQ(7, record.sample->counter);
}

TEST(a_fixed_period_samples_every_nth_event)
{
	struct tracecap_counter counter = clock_counter(0);
	size_t page = sysconf(_SC_PAGESIZE);
	volatile char *memory = shared_memory(PAGES * page);
	struct reader reader;
	__u64 before;

	pin_to_cpu(0);
	counter.config = PERF_COUNT_SW_PAGE_FAULTS;
	counter.period = 10;
	reader_open(&reader, default_config());
	ASSERT_EQ(0, request(reader.fd, TRACECAP_IOC_ADD_COUNTER, &counter));
	reader_start(&reader, getpid(), false);
	reader_counters(&reader);

	before = reader_counters(&reader).samples;
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
	EXPECT_EQ(PAGES / 10, reader_counters(&reader).samples - before);
}

TEST(each_kind_of_core_can_have_a_counter_of_its_own)
{
	static const char only[2][2] = { { 1, 0 }, { 0, 1 } };
	struct tracecap_counter counters[2] = { clock_counter(0), clock_counter(1) };
	unsigned int seen[2] = {};
	struct reader reader;
	struct record record;

	for (int i = 0; i < 2; i++) {
		counters[i].cpus = (uintptr_t)only[i];
		counters[i].nr_cpus = 2;
	}
	start_system_wide(&reader, counters[0]);
	ASSERT_EQ(0, request(reader.fd, TRACECAP_IOC_ADD_COUNTER, &counters[1]));
	while (seen[0] < 20 || seen[1] < 20) {
		wait_for_sample(&reader, &record);
		ASSERT_EQ(record.sample->counter, record.header->cpu);
		seen[record.header->cpu]++;
	}
}

TEST(a_counter_can_be_replaced_in_mid_session)
{
	struct tracecap_counter fallback = clock_counter(1);
	struct reader reader;
	struct record record;
	__u64 old;

	start_system_wide(&reader, clock_counter(0));
	wait_for_sample(&reader, &record);
	ASSERT_EQ(0, request_id(reader.fd, TRACECAP_IOC_REMOVE_COUNTER, 0));
	old = reader_counters(&reader).overflows;
	usleep(20000);
	EXPECT_EQ(old, reader_counters(&reader).overflows);
	while (reader_next(&reader, &record))
		;

	ASSERT_EQ(0, request(reader.fd, TRACECAP_IOC_ADD_COUNTER, &fallback));
	wait_for_sample(&reader, &record);
	EXPECT_EQ(1, record.sample->counter);
	EXPECT_TRUE(reader_balances(&reader));
}

FIXTURE(low_rate_limit)
{
	char rate[32], percent[32];
};

FIXTURE_SETUP(low_rate_limit)
{
	ASSERT_LT(0, read(open(MAX_SAMPLE_RATE, O_RDONLY), self->rate, sizeof(self->rate) - 1));
	ASSERT_LT(0, read(open(MAX_PERCENT, O_RDONLY), self->percent, sizeof(self->percent) - 1));
	/* With a percentage of zero, the rate cannot be set. */
	write_file(MAX_PERCENT, "25");
	write_file(MAX_SAMPLE_RATE, "1");
}

FIXTURE_TEARDOWN(low_rate_limit)
{
	write_file(MAX_SAMPLE_RATE, self->rate);
	write_file(MAX_PERCENT, self->percent);
}

TEST_F(low_rate_limit, throttling_is_counted)
{
	struct reader reader;
	struct record record;

	start_system_wide(&reader, clock_counter(0));
	while (reader_counters(&reader).throttles < 5)
		reader_next(&reader, &record);
	EXPECT_TRUE(reader_balances(&reader));
}

static void wait_for_new_samples_on_cpu1(struct reader *reader)
{
	__u64 before = reader_cpu_counters(reader, 1).samples;
	struct record record;

	while (reader_cpu_counters(reader, 1).samples < before + 5)
		reader_wait(reader, &record);
}

TEST(sampling_follows_a_cpu_that_goes_offline_and_returns)
{
	struct tracecap_counter faults = clock_counter(1);
	struct reader early, late;

	/* Making this event takes the hotplug lock. */
	faults.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
	start_system_wide(&early, clock_counter(0));
	ASSERT_EQ(0, request(early.fd, TRACECAP_IOC_ADD_COUNTER, &faults));
	for (int round = 0; round < 2; round++) {
		write_file(CPU1_ONLINE, "0");
		start_system_wide(&late, clock_counter(0));
		write_file(CPU1_ONLINE, "1");
		wait_for_new_samples_on_cpu1(&early);
		wait_for_new_samples_on_cpu1(&late);
		EXPECT_TRUE(reader_balances(&late));
		reader_close(&late);
	}
	write_file(CPU1_ONLINE, "0");
	EXPECT_TRUE(reader_balances(&early));
	reader_close(&early);
	write_file(CPU1_ONLINE, "1");
}

static void toggle_cpu1(void)
{
	for (int round = 0; round < 5; round++) {
		write_file(CPU1_ONLINE, "0");
		write_file(CPU1_ONLINE, "1");
	}
}

TEST(sessions_may_start_and_end_during_hotplug)
{
	pid_t child = child_prepare(toggle_cpu1);
	struct reader reader;
	int status;

	child_resume(child);
	while (!waitpid(child, &status, WNOHANG)) {
		start_system_wide(&reader, clock_counter(0));
		EXPECT_TRUE(reader_balances(&reader));
		reader_close(&reader);
	}
	EXPECT_EQ(0, status);
}

TEST_HARNESS_MAIN
