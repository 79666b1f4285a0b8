// SPDX-License-Identifier: GPL-2.0-only
/* The parts of a capture that need no kernel: rings, their merging, event names and versions. */
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "capture/backend/bpf_usercopy.h"
#include "capture/events/event.h"
#include "capture/backend/ring.h"
#include "capture/targets/lost_exits.h"
#include "support/ring_writer.h"

#include <kselftest_harness.h>

static const u64 words[] = { 11, 22, 33, 44 };
static const struct segment segment = { 0x7000, (const u8 *)words, sizeof(words), 0 };
static const struct raw_stack stack = {
	.nr_kernel = 1,
	.kernel = words + 3,
	.nr_chain = 2,
	.chain = words + 1,
	.nr_segments = 1,
	.segments = &segment,
	.user = { words, 7 },
};

static void sample_at(struct buffer *out, u64 time)
{
	append_sample(out, &(struct record){ .time = time, .pid = 5, .tid = 6, .stack = &stack });
}

TEST(a_drain_copies_nothing_and_stops_at_the_limit)
{
	struct record_queue queue = { .limit = 20 };
	struct buffer bytes = {};
	const struct raw_stack *read;
	struct ring ring;

	for (u64 time = 10; time <= 30; time += 10)
		sample_at(&bytes, time);
	ring = (struct ring){ .data = bytes.data, .size = 4096, .mapped = bytes.size };
	ASSERT_EQ(0, ring_drain(&ring, bytes.size, &queue, NULL));
	ASSERT_EQ(2, queue.records.count);
	EXPECT_EQ(bytes.size / 3 * 2, ring.tail);
	read = queue.records.items[1].stack;
	EXPECT_EQ(44, read->kernel[0]);
	EXPECT_EQ(33, read->chain[1]);
	EXPECT_EQ(7, read->user.valid);
	EXPECT_EQ(bytes.data + ring.tail - sizeof(words), read->segments[0].data);
	record_queue_free(&queue);
	buffer_free(&bytes);
}

TEST(a_record_may_run_into_the_overhang_but_not_past_the_mapping)
{
	struct record_queue queue = { .limit = UINT64_MAX };
	struct buffer bytes = {};
	struct ring ring;
	u8 unused[248] = {};
	u64 start = 3 * 256 + sizeof(unused), size;

	buffer_append(&bytes, unused, sizeof(unused));
	sample_at(&bytes, 1);
	size = bytes.size - sizeof(unused);
	ring = (struct ring){
		.data = bytes.data, .size = 256, .mapped = bytes.size - 8, .tail = start
	};
	EXPECT_EQ(-EBADMSG, ring_drain(&ring, start + size, &queue, NULL));
	ring.mapped = bytes.size;
	EXPECT_EQ(0, ring_drain(&ring, start + size, &queue, NULL));
	EXPECT_EQ(1, queue.records.count);
	record_queue_free(&queue);
	buffer_free(&bytes);
}

TEST(a_stack_that_claims_more_than_its_record_is_refused)
{
	struct record_queue queue = { .limit = UINT64_MAX };
	struct buffer bytes = {};
	struct ring ring;

	sample_at(&bytes, 1);
	sample_at(&bytes, 2);
	bytes.data[sizeof(struct tracecap_sample) + offsetof(struct tracecap_stack, nr_segments)]++;
	ring = (struct ring){ .data = bytes.data, .size = 4096, .mapped = bytes.size };
	EXPECT_EQ(-EBADMSG, ring_drain(&ring, bytes.size, &queue, NULL));
	EXPECT_EQ(0, queue.records.count);
	record_queue_free(&queue);
	buffer_free(&bytes);
}

TEST(the_merge_is_a_stable_sort)
{
	struct record_queue queue = {};
	unsigned int seed = 1;
	u64 sum = 0;

	for (u32 i = 0; i < 5000; i++)
		ASSERT_NE(NULL, record_queue_add(&queue, RECORD_SAMPLE, i % 80 + rand_r(&seed) % 3,
						 0, 0, i));
	ASSERT_TRUE(record_queue_sort(&queue));
	for (size_t i = 1; i < queue.records.count; i++) {
		const struct record *a = &queue.records.items[i - 1], *b = a + 1;

		ASSERT_TRUE(a->time < b->time || (a->time == b->time && a->tid < b->tid));
		sum += b->tid;
	}
	EXPECT_EQ(4999 * 5000 / 2, sum + queue.records.items[0].tid);
	record_queue_free(&queue);
}

FIXTURE(pmus)
{
	char directory[32];
	struct event *event;
};

FIXTURE_SETUP(pmus)
{
	snprintf(self->directory, sizeof(self->directory), "/tmp/pmus-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
}

static int remove_one(const char *path, const struct stat *st, int kind, struct FTW *walk)
{
	return remove(path);
}

FIXTURE_TEARDOWN(pmus)
{
	nftw(self->directory, remove_one, 4, FTW_DEPTH | FTW_PHYS);
	free(self->event);
}

static void write_file(const char *directory, const char *pmu, const char *name, const char *text)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, pmu);
	mkdir(path, 0700);
	snprintf(path, sizeof(path), "%s/%s/%s", directory, pmu, name);
	file = fopen(path, "we");
	if (file) {
		fputs(text, file);
		fclose(file);
	}
}

static int parse(FIXTURE_DATA(pmus) * self, const char *text)
{
	free(self->event);
	self->event = NULL;
	return event_new(&(struct event_request){ .name = text,
						  .rate.period = 100000,
						  .pmu_directory = self->directory,
						  .nr_cpus = 8 },
			 &self->event, NULL);
}

static const struct perf_event_attr *attr_on(const struct event *event, u32 cpu)
{
	for (unsigned int i = 0; i < event->nr_specs; i++) {
		if (!event->specs[i].cpus || event->specs[i].cpus[cpu])
			return &event->specs[i].attr;
	}
	return NULL;
}

TEST_F(pmus, names_codes_and_modes_become_attributes)
{
	ASSERT_EQ(0, parse(self, "branch-misses:u"));
	EXPECT_EQ(PERF_COUNT_HW_BRANCH_MISSES, attr_on(self->event, 0)->config);
	EXPECT_TRUE(!!attr_on(self->event, 0)->exclude_kernel);
	EXPECT_FALSE(!!attr_on(self->event, 0)->exclude_user);
	ASSERT_EQ(0, parse(self, "r01C2:k"));
	EXPECT_EQ(PERF_TYPE_RAW, attr_on(self->event, 0)->type);
	EXPECT_EQ(0x1c2, attr_on(self->event, 0)->config);
	EXPECT_EQ(100000, attr_on(self->event, 0)->sample_period);
	EXPECT_TRUE(!!attr_on(self->event, 0)->exclude_user);
}

TEST_F(pmus, what_is_no_event_is_refused)
{
	static const char *const bad[] = {
		"",	  "r", "r1g", "r11112222333344445", "cycles:", "cycles:p", "cycles,faults",
		"Cycles", ":u"
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, parse(self, bad[i]));
}

TEST_F(pmus, each_kind_of_core_gets_a_counter_of_its_own)
{
	write_file(self->directory, "cpu_core", "type", "4\n");
	write_file(self->directory, "cpu_core", "cpus", "0-2,7\n");
	write_file(self->directory, "cpu_atom", "type", "10\n");
	write_file(self->directory, "cpu_atom", "cpus", "3-6\n");
	write_file(self->directory, "uncore_imc", "type", "11\n");

	ASSERT_EQ(0, parse(self, "instructions"));
	ASSERT_EQ(2, self->event->nr_specs);
	EXPECT_EQ(0x400000001, attr_on(self->event, 7)->config);
	EXPECT_EQ(0xa00000001, attr_on(self->event, 3)->config);
	ASSERT_EQ(0, parse(self, "r3c"));
	EXPECT_EQ(10, attr_on(self->event, 6)->type);
	ASSERT_EQ(0, parse(self, "cpu-clock"));
	EXPECT_EQ(1, self->event->nr_specs);
}

TEST(kernels_that_have_the_fix_of_user_copies_are_known_by_their_version)
{
	EXPECT_FALSE(bpf_usercopy_is_fixed("5.15.0-91-generic", "#101-Ubuntu SMP"));
	EXPECT_FALSE(bpf_usercopy_is_fixed("6.1.35", "#1 SMP"));
	EXPECT_TRUE(bpf_usercopy_is_fixed("6.1.36", "#1 SMP"));
	EXPECT_FALSE(bpf_usercopy_is_fixed("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"));
	EXPECT_TRUE(bpf_usercopy_is_fixed("6.1.0-10-amd64", "#1 SMP Debian 6.1.38-1 (2023-07-14)"));
	EXPECT_FALSE(bpf_usercopy_is_fixed("6.2.0-39-generic", "#40-Ubuntu SMP"));
	EXPECT_FALSE(bpf_usercopy_is_fixed("6.3.9", "#1"));
	EXPECT_TRUE(bpf_usercopy_is_fixed("6.3.10", "#1"));
	EXPECT_TRUE(bpf_usercopy_is_fixed("6.4-rc1", "#1"));
	EXPECT_TRUE(bpf_usercopy_is_fixed("10.0.0", "#1"));
}

static u32 ended_process(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	return waitpid(child, NULL, 0);
}

static bool track(struct lost_exits *exits, enum record_type type, u32 pid)
{
	return lost_exits_track(exits, &(struct record){ .type = type, .pid = pid, .tid = pid });
}

TEST(only_a_thread_that_ended_without_a_record_gets_a_late_exit)
{
	u32 lost = ended_process(), in_ring = ended_process();
	struct record_queue queue = {};
	struct lost_exits exits;

	lost_exits_init(&exits);
	ASSERT_TRUE(track(&exits, RECORD_THREAD, getpid()) && track(&exits, RECORD_FORK, lost) &&
		    track(&exits, RECORD_FORK, in_ring));
	ASSERT_TRUE(lost_exits_find(&exits, LOST_EXITS_INTERVAL_NS, &queue));
	ASSERT_TRUE(lost_exits_find(&exits, 2 * LOST_EXITS_INTERVAL_NS, &queue));
	EXPECT_EQ(0, queue.records.count);
	ASSERT_TRUE(track(&exits, RECORD_EXIT, in_ring));
	ASSERT_TRUE(lost_exits_find(&exits, 3 * LOST_EXITS_INTERVAL_NS, &queue));
	ASSERT_EQ(1, queue.records.count);
	EXPECT_EQ(RECORD_EXIT, queue.records.items[0].type);
	EXPECT_EQ(lost, queue.records.items[0].tid);
	record_queue_free(&queue);
	lost_exits_free(&exits);
}

TEST_HARNESS_MAIN
