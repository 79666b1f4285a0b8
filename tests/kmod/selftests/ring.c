// SPDX-License-Identifier: GPL-2.0-only
/* The ring protocol with readers that stall or corrupt it, and with writers that nest. */
#include <linux/perf_event.h>
#include <poll.h>

#include "harness.h"

static struct tracecap_config small_rings(void)
{
	struct tracecap_config config = sched_config(TRACECAP_WAIT_STACKS_ALL);

	config.ring_size[TRACECAP_RING_SAMPLES] = TRACECAP_MIN_RING_SIZE;
	config.ring_size[TRACECAP_RING_SCHED] = TRACECAP_MIN_RING_SIZE;
	return config;
}

static void work_and_nap(void)
{
	pin_to_cpu(1);
	for (;;) {
		for (volatile int i = 0; i < 5000; i++)
			;
		usleep(1);
	}
}

static pid_t start_on(struct reader *reader, struct tracecap_config config, void (*work)(void))
{
	pid_t child = child_prepare(work);

	reader_open(reader, config);
	reader_start(reader, child, true);
	child_resume(child);
	return child;
}

static void stall_until_both_rings_lose(struct reader *reader)
{
	struct tracecap_counters before = reader_counters(reader), now;

	do {
		usleep(5000);
		now = reader_counters(reader);
	} while (now.samples_lost == before.samples_lost || now.sched_lost == before.sched_lost);
}

TEST(records_written_are_records_read_plus_records_lost)
{
	struct reader reader;
	struct record record;
	pid_t child = start_on(&reader, small_rings(), work_and_nap);

	/* Until records have run over the end of both rings of the child's CPU, twice. */
	for (int kind = 0; kind < TRACECAP_RING_KINDS; kind++) {
		const struct reader_ring *ring = &reader.rings[TRACECAP_RING_KINDS + kind];

		stall_until_both_rings_lose(&reader);
		while (ring->tail < 2 * TRACECAP_MIN_RING_SIZE)
			reader_wait(&reader, &record);
	}
	EXPECT_TRUE(reader_balances(&reader));
	child_kill(child);
}

TEST(snapshots_and_wait_stacks_go_before_records_do)
{
	__u64 whole = 0, cut = 0, bare_waits = 0;
	struct tracecap_counters counted;
	struct reader reader;
	struct record record;
	pid_t child = start_on(&reader, small_rings(), work_and_nap);

	stall_until_both_rings_lose(&reader);
	reader_stop(&reader);
	while (reader_next(&reader, &record)) {
		if (record.header->type == TRACECAP_RECORD_SWITCH)
			bare_waits += record.header->pid == child && !record.has_stack;
		if (record.header->type != TRACECAP_RECORD_SAMPLE)
			continue;
		if (record.stack.flags & TRACECAP_STACK_SNAPSHOT_CUT) {
			EXPECT_EQ(0, record.stack.nr_segments);
			EXPECT_NE(0, record.stack.nr_regs);
			cut++;
		}
		whole += record.stack.nr_segments > 0;
	}
	counted = reader_counters(&reader);
	EXPECT_LT(0, whole);
	EXPECT_LT(0, cut);
	EXPECT_EQ(cut, counted.snapshots_cut);
	EXPECT_LT(0, bare_waits);
	EXPECT_EQ(bare_waits, counted.wait_stacks_skipped);
	child_kill(child);
}

TEST(poll_wakes_at_a_quarter_and_rests_when_the_ring_is_read)
{
	struct tracecap_config config = default_config();
	struct pollfd poller = { .events = POLLIN };
	pid_t child = child_prepare(spin);
	struct reader reader;
	struct record record;
	__u64 fullest = 0;

	config.ring_size[TRACECAP_RING_SAMPLES] = TRACECAP_MIN_RING_SIZE;
	reader_open(&reader, config);
	poller.fd = reader.fd;
	reader_start(&reader, child, true);
	EXPECT_EQ(0, poll(&poller, 1, 20));

	child_resume(child);
	ASSERT_EQ(1, poll(&poller, 1, -1));
	for (unsigned int i = 0; i < reader.nr_cpus * TRACECAP_RING_KINDS; i++)
		if (reader.controls[i].head > fullest)
			fullest = reader.controls[i].head;
	EXPECT_LE(TRACECAP_MIN_RING_SIZE / 4, fullest);

	reader_stop(&reader);
	while (reader_next(&reader, &record))
		;
	EXPECT_EQ(0, poll(&poller, 1, 0));
	child_kill(child);
}

TEST(a_reader_that_scribbles_harms_no_other)
{
	struct reader vandal, honest;
	pid_t child = start_on(&vandal, small_rings(), work_and_nap);
	size_t nr_rings = (size_t)vandal.nr_cpus * TRACECAP_RING_KINDS;
	struct record record;

	reader_open(&honest, sched_config(100));
	reader_start(&honest, child, true);
	while (honest.read[TRACECAP_RING_SAMPLES] < 300) {
		for (size_t i = 0; i < nr_rings; i++) {
			struct tracecap_ring_control *control = &vandal.controls[i];
			/* Near the head, the module uses the tail: ahead, behind, or unaligned. */
			__u64 near = control->head - TRACECAP_MIN_RING_SIZE - 100 +
				     random() % (TRACECAP_MIN_RING_SIZE + 200);

			memset(control, (int)random(), sizeof(*control));
			if (random() % 4)
				control->tail = near;
		}
		poll(&(struct pollfd){ .fd = vandal.fd, .events = POLLIN }, 1, 0);
		reader_wait(&honest, &record);
	}
	EXPECT_TRUE(reader_balances(&honest));
	EXPECT_LT(reader_counters(&vandal).sched_lost, reader_counters(&vandal).sched);
	child_kill(child);
}

static void work_and_nap_below_a_hole(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *room = alloca(2 * page);

	must(!madvise(room + (-(uintptr_t)room & (page - 1)), page, MADV_DONTNEED));
	work_and_nap();
}

/*
 * This nests writers as an NMI would: the copy of a stack faults on the hole, and the fault is
 * itself sampled, in the middle of the record.
 */
TEST(a_sample_in_the_middle_of_a_record_is_written_or_counted)
{
	FILE *id = fopen("/sys/kernel/tracing/events/exceptions/page_fault_kernel/id", "r");
	struct tracecap_counter faults = clock_counter(1);
	unsigned int intruders = 0;
	struct reader reader;
	struct record record;
	char text[16];
	pid_t child;

	if (!id)
		SKIP(return, "this kernel has no tracepoint for page faults");
	ASSERT_NE(NULL, fgets(text, sizeof(text), id));
	fclose(id);
	faults.type = PERF_TYPE_TRACEPOINT;
	faults.config = strtoull(text, NULL, 10);
	faults.period = 1;
	child = start_on(&reader, sched_config(400), work_and_nap_below_a_hole);
	ASSERT_EQ(0, request(reader.fd, TRACECAP_IOC_ADD_COUNTER, &faults));

	/* A sample inside a switch uses another ring. One inside a sample is dropped. */
	while (intruders < 20 || reader_counters(&reader).samples_lost < 20) {
		reader_wait(&reader, &record);
		intruders +=
			record.header->type == TRACECAP_RECORD_SAMPLE && record.sample->counter;
	}
	EXPECT_TRUE(reader_balances(&reader));
	child_kill(child);
}

TEST_HARNESS_MAIN
