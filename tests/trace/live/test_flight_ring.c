// SPDX-License-Identifier: GPL-2.0-only
/* The flight ring, judged by what a reader finds in its snapshots. */
#include <stdlib.h>

#include "base/hash.h"
#include "support/memory_trace.h"
#include "trace/live/flight.h"
#include "trace/whole.h"

#include <kselftest_harness.h>

#define TICK (10 * NSEC_PER_MSEC)

/* One line for each record that is no event. */
struct listing {
	struct record_sink sink;
	struct buffer text;
	u64 samples, first_sample, last_sample, start, file_bytes, file_hash;
};

static void list_thread_record(struct buffer *text, const struct record *r)
{
	if (r->type == RECORD_THREAD)
		buffer_printf(text, "thread %u/%u %s %d\n", r->pid, r->tid, r->thread.comm,
			      r->thread.activity);
	else if (r->type == RECORD_MAP)
		buffer_printf(text, "map %u %s\n", r->pid, r->map.file.path);
	else if (r->type == RECORD_CGROUP)
		buffer_printf(text, "cgroup %u %s\n", r->tid, r->cgroup.path);
	else if (r->type == RECORD_JIT)
		buffer_printf(text, "jit %u %s\n", r->pid, r->jit.name);
	else if (r->type == RECORD_EXIT)
		buffer_printf(text, "exit %u\n", r->tid);
}

static int list_record(struct record_sink *sink, const struct record *r, struct tracedec_error *err)
{
	struct listing *listing = container_of(sink, struct listing, sink);

	if (r->type == RECORD_SAMPLE) {
		listing->first_sample = listing->samples++ ? listing->first_sample : r->time;
		listing->last_sample = r->time;
	} else if (r->type == RECORD_HOST) {
		listing->start = r->time;
	} else if (r->type == RECORD_FILE) {
		listing->file_bytes += r->file.size;
		listing->file_hash ^= hash_bytes(r->file.data, r->file.size);
	} else if (r->type == RECORD_KERNEL_SYMBOL) {
		buffer_printf(&listing->text, "symbol %s\n", r->symbol.name);
	} else if (r->type == RECORD_NOTE) {
		buffer_printf(&listing->text, "note %s\n", r->note.code);
	} else {
		list_thread_record(&listing->text, r);
	}
	return 0;
}

FIXTURE(ring)
{
	struct flight *flight;
	struct writer *writer;
	struct listing listing;
	size_t file_size;
	u64 time;
	int failures;
};

typedef FIXTURE_DATA(ring) ring_t;

static void put(ring_t *self, u32 pid, u32 tid, struct record record)
{
	record.pid = pid;
	record.tid = tid;
	record.time = self->time;
	self->failures += writer_put(self->writer, &record, NULL) != 0;
}

#define PUT(pid, tid, kind, ...) put(self, pid, tid, (struct record){ .type = kind, __VA_ARGS__ })
#define NAME(pid, tid, how, name) \
	PUT(pid, tid, RECORD_THREAD, .thread = { .change = how, .comm = name })
#define FORK(pid, tid, parent) PUT(pid, tid, RECORD_FORK, .fork = { parent, parent })
#define MAP(pid, at, name) \
	PUT(pid, pid, RECORD_MAP, .map = { .start = at, .size = 4096, .file.path = name })
#define JIT(pid, at, text)        \
	PUT(pid, pid, RECORD_JIT, \
	    .jit = { .space_time = self->time, .start = at, .size = 64, .name = text })
#define LISTS(line) (strstr((char *)self->listing.text.data, line "\n") != NULL)

static void open_ring(ring_t *self, u64 span_ns)
{
	self->failures += flight_new(FLIGHT_MIN_SIZE, span_ns, &self->flight, NULL) != 0;
	self->writer = writer_new(flight_sink(self->flight), 1);
	self->time = NSEC_PER_SEC;
	PUT(ID_UNKNOWN, ID_UNKNOWN, RECORD_HOST, .host.nr_cpus = 1);
	NAME(1, 1, THREAD_PRESENT, "init");
	MAP(1, 0x1000, "/sbin/init");
}

/* Each tick is a batch of one sample with 4 KiB that do not compress. */
static void run_ticks(ring_t *self, int count)
{
	u64 words[512];
	struct segment segment = { 0x7000, (u8 *)words, sizeof(words), 0 };
	struct raw_stack stack = { .nr_segments = 1, .segments = &segment };

	while (count--) {
		self->time += TICK;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = hash_pair(self->time, hash_pair(i, 0));
		PUT(1, 1, RECORD_SAMPLE, .stack = &stack);
		self->failures += writer_flush(self->writer, self->time, NULL) != 0;
	}
}

static int read_snapshot(ring_t *self, struct flight_snapshot *snapshot)
{
	struct memory_file file = MEMORY_FILE;
	int ret = flight_snapshot_write(snapshot, &file.sink, NULL);

	buffer_free(&self->listing.text);
	self->listing = (struct listing){ .sink.put = list_record };
	buffer_printf(&self->listing.text, "\n");
	ret = ret ?: read_back(file.bytes.data, file.bytes.size, &self->listing.sink, NULL);
	self->file_size = file.bytes.size;
	self->failures += flight_snapshot_samples(snapshot) != self->listing.samples;
	self->failures += LISTS("note file-truncated") || LISTS("note chunk-damaged");
	flight_snapshot_free(snapshot);
	buffer_free(&file.bytes);
	return ret ?: self->failures;
}

static int list_snapshot(ring_t *self)
{
	struct flight_snapshot *snapshot;

	return flight_snapshot(self->flight, &snapshot, NULL) ?: read_snapshot(self, snapshot);
}

FIXTURE_SETUP(ring)
{
	*self = (ring_t){};
}

FIXTURE_TEARDOWN(ring)
{
	writer_free(self->writer);
	flight_free(self->flight);
	buffer_free(&self->listing.text);
}

TEST_F(ring, too_small_a_size_is_refused_with_the_minimum)
{
	struct tracedec_error err;

	ASSERT_EQ(-EINVAL, flight_new(FLIGHT_MIN_SIZE - 1, 0, &self->flight, &err));
	EXPECT_NE(NULL, strstr(err.message, "minimum is 1M"));
}

TEST_F(ring, it_holds_all_until_it_is_full_and_then_the_newest_bytes)
{
	open_ring(self, 0);
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_EQ(0, self->listing.samples);
	run_ticks(self, 100);
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_EQ(100, self->listing.samples);
	EXPECT_EQ(NSEC_PER_SEC, self->listing.start);

	run_ticks(self, 900);
	ASSERT_EQ(0, writer_finish(self->writer, self->time, NULL));
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_LE(self->file_size, FLIGHT_MIN_SIZE);
	EXPECT_GT(self->file_size, FLIGHT_MIN_SIZE * 9 / 10);
	EXPECT_EQ(self->time, self->listing.last_sample);
	EXPECT_EQ(self->time - self->listing.samples * TICK, self->listing.start);
	EXPECT_EQ(self->listing.start + TICK, self->listing.first_sample);
}

TEST_F(ring, it_holds_the_time_asked_for)
{
	open_ring(self, 20 * TICK);
	run_ticks(self, 100);
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_EQ(20, self->listing.samples);
}

TEST_F(ring, a_snapshot_is_not_touched_by_what_comes_later)
{
	struct flight_snapshot *snapshot;
	u64 taken;

	open_ring(self, 5 * TICK);
	run_ticks(self, 10);
	ASSERT_EQ(0, flight_snapshot(self->flight, &snapshot, NULL));
	taken = self->time;
	run_ticks(self, 50);
	flight_free(self->flight);
	self->flight = NULL;
	ASSERT_EQ(0, read_snapshot(self, snapshot));
	EXPECT_EQ(5, self->listing.samples);
	EXPECT_EQ(taken, self->listing.last_sample);
}

TEST_F(ring, a_snapshot_starts_with_what_lived_at_its_start)
{
	open_ring(self, TICK);
	PUT(1, 1, RECORD_CGROUP, .cgroup.path = "/top");
	PUT(0, 0, RECORD_KERNEL_SYMBOL, .symbol = { 0x100, 8, "schedule", "" });
	PUT(0, 0, RECORD_NOTE, .note = { "event-fallback", "" });
	FORK(2, 2, 1);
	FORK(3, 3, 1);
	NAME(3, 3, THREAD_EXEC, "server");
	MAP(3, 0x1000, "/bin/server");
	MAP(3, 0x9000, "/lib/old.so");
	MAP(3, 0x9000, "/lib/new.so");
	JIT(3, 0x5000, "hot");
	FORK(3, 4, 3);
	NAME(3, 4, THREAD_RENAMED, "worker");
	PUT(3, 3, RECORD_EXIT);
	FORK(5, 5, 1);
	JIT(5, 0x5000, "cold");
	PUT(5, 5, RECORD_EXIT);
	PUT(3, 4, RECORD_SWITCH, .sched = { 2, 2, TRACECAP_STATE_SLEEPING });
	run_ticks(self, 5);
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_STREQ(
		"\njit 3 hot\nsymbol schedule\nnote event-fallback\n"
		"map 1 /sbin/init\nmap 2 /sbin/init\nmap 3 /bin/server\nmap 3 /lib/new.so\n"
		"thread 1/1 init 0\ncgroup 1 /top\nthread 2/2 init 0\ncgroup 2 /top\n"
		"thread 3/3 server 0\ncgroup 3 /top\nthread 3/4 worker 3\ncgroup 4 /top\nexit 3\n",
		(char *)self->listing.text.data);
}

TEST_F(ring, a_reused_tid_keeps_nothing_of_the_thread_that_had_it)
{
	open_ring(self, TICK);
	NAME(2, 3, THREAD_PRESENT, "old");
	PUT(2, 3, RECORD_CGROUP, .cgroup.path = "/old");
	PUT(2, 3, RECORD_SWITCH, .sched = { 1, 1, TRACECAP_STATE_SLEEPING });
	run_ticks(self, 1);
	FORK(2, 3, 99); /* its exit was lost, and its parent is not known */
	run_ticks(self, 5);
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_STREQ("\nmap 1 /sbin/init\nthread 1/1 init 0\nthread 2/3  0\n",
		     (char *)self->listing.text.data);
}

TEST_F(ring, copies_of_files_outlast_the_ring_but_not_in_memory)
{
	static u64 words[64 * KIB];
	u64 hash = 0;

	open_ring(self, TICK);
	for (u64 piece = 0; piece < 9; piece++) {
		size_t size = piece < 8 ? sizeof(words) : 800;

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = hash_pair(piece, hash_pair(i, 0));
		hash ^= hash_bytes(words, size);
		PUT(0, 0, RECORD_FILE, .file = { .data = (u8 *)words, .size = size });
		run_ticks(self, 2);
	}
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_EQ(8 * sizeof(words) + 800, self->listing.file_bytes);
	EXPECT_EQ(hash, self->listing.file_hash);
	EXPECT_LT(flight_size(self->flight), 64 * KIB);
}

TEST_F(ring, memory_stays_flat_under_endless_new_tasks_and_names)
{
	size_t early = 0, late = 0;
	char name[32];

	open_ring(self, 3 * TICK);
	for (u32 i = 0; i < 60000; i++) {
		u32 pid = 100 + 3 * i;

		snprintf(name, sizeof(name), "name-%05u", i);
		FORK(pid, pid, 1);
		FORK(pid, pid + 1, pid);
		NAME(pid, pid, THREAD_EXEC, name);
		MAP(pid, 0x1000, name);
		JIT(pid, 0x5000, name);
		PUT(pid, pid, RECORD_EXIT);
		FORK(1, pid + 2, 1);
		PUT(1, pid + 2, RECORD_EXIT);
		MAP(1, 0x10000 + i % 7 * 4096, name);
		JIT(1, 0x80000 + hash_pair(i, 0) % 20000, name);
		if (i % 100 == 99)
			run_ticks(self, 1);
		*(i < 20000 ? &early : &late) =
			max(i < 20000 ? early : late, flight_size(self->flight));
	}
	EXPECT_LT(late, early + early / 8);
	EXPECT_LT(late, 512 * KIB);
	ASSERT_EQ(0, list_snapshot(self));
	EXPECT_TRUE(LISTS("jit 1 name-59699"));
}

TEST_HARNESS_MAIN
