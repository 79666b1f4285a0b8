// SPDX-License-Identifier: GPL-2.0-only
/* Who had what mapped, and when. */
#include "process/process_table.h"

#include <kselftest_harness.h>

FIXTURE(process_table)
{
	struct image_store *images;
	struct process_table *process_table;
	struct layout layout;
};

FIXTURE_SETUP(process_table)
{
	self->images = image_store_new(NULL, NULL);
	self->process_table = process_table_new(self->images);
	self->layout = (struct layout){};
}

FIXTURE_TEARDOWN(process_table)
{
	array_free(&self->layout.ranges);
	process_table_free(self->process_table);
	image_store_free(self->images);
}

#define APPLY(when, process, thread, ...)                                                    \
	do {                                                                                 \
		struct record record = {                                                     \
			.time = when, .pid = process, .tid = thread, __VA_ARGS__             \
		};                                                                           \
		u64 effective;                                                               \
		ASSERT_EQ(0, process_table_apply(self->process_table, &record, &effective)); \
	} while (0)

#define EXEC(when, pid, name) \
	APPLY(when, pid, pid, .type = RECORD_THREAD, .thread = { THREAD_EXEC, 0, name })
#define FORK(when, pid, tid, parent) \
	APPLY(when, pid, tid, .type = RECORD_FORK, .fork = { parent, parent })
#define EXIT(when, pid, tid) APPLY(when, pid, tid, .type = RECORD_EXIT)
#define MAP(when, pid, start, size, file)         \
	APPLY(when, pid, pid, .type = RECORD_MAP, \
	      .map = { MAP_KIND_CODE, start, size, 0, { file } })

static const struct mapping *mapping_at(FIXTURE_DATA(process_table) * self, u32 pid, u64 address,
					u64 time)
{
	struct task task;

	process_table_task(self->process_table, pid, pid, time, &task);
	if (!task.space ||
	    process_table_layout(self->process_table, task.space, time, &self->layout))
		return NULL;
	return layout_find(&self->layout, address);
}

static const char *file_at(FIXTURE_DATA(process_table) * self, u32 pid, u64 address, u64 time)
{
	const struct mapping *mapping = mapping_at(self, pid, address, time);

	return mapping ? image_id(mapping->image)->path : "nothing";
}

TEST_F(process_table, an_address_means_what_was_mapped_at_the_time)
{
	EXEC(1, 7, "host");
	MAP(10, 7, 0x1000, 0x3000, "/first");
	MAP(20, 7, 0x2000, 0x1000, "/second");
	EXPECT_STREQ("/second", file_at(self, 7, 0x2800, 20));
	EXPECT_STREQ("/first", file_at(self, 7, 0x2800, 19));
	EXPECT_STREQ("nothing", file_at(self, 7, 0x2800, 9));
	EXPECT_STREQ("/first", file_at(self, 7, 0x1fff, 25));
	EXPECT_EQ(0x2000, mapping_at(self, 7, 0x3000, 25)->offset);
	EXPECT_STREQ("nothing", file_at(self, 7, 0x4000, 25));
}

TEST_F(process_table, fork_copies_and_exec_empties)
{
	EXEC(1, 7, "parent");
	MAP(2, 7, 0x1000, 0x1000, "/parent");
	FORK(10, 8, 8, 7);
	MAP(15, 7, 0x5000, 0x1000, "/late");
	EXEC(20, 8, "child");
	EXPECT_STREQ("/parent", file_at(self, 8, 0x1000, 19));
	EXPECT_STREQ("nothing", file_at(self, 8, 0x5000, 19));
	EXPECT_STREQ("nothing", file_at(self, 8, 0x1000, 20));
}

TEST_F(process_table, children_share_their_mappings_until_one_changes_them)
{
	EXEC(1, 7, "parent");
	MAP(2, 7, 0x2000, 0x3000, "/parent");
	FORK(10, 8, 8, 7);
	FORK(11, 9, 9, 7);
	MAP(12, 8, 0x1000, 0x1000, "/beside");
	FORK(13, 10, 10, 8);
	FORK(14, 11, 11, 9);
	EXPECT_EQ(mapping_at(self, 8, 0x2000, 15), mapping_at(self, 11, 0x2000, 15));
	MAP(20, 8, 0x3000, 0x1000, "/over");
	APPLY(21, 9, 9, .type = RECORD_UNMAP, .unmap = { 0, 0x10000, 21 });
	EXPECT_STREQ("/parent", file_at(self, 8, 0x3000, 19));
	EXPECT_STREQ("/over", file_at(self, 8, 0x3000, 20));
	EXPECT_STREQ("/parent", file_at(self, 8, 0x4000, 20));
	EXPECT_STREQ("/beside", file_at(self, 8, 0x1000, 20));
	EXPECT_STREQ("/parent", file_at(self, 9, 0x3000, 20));
	EXPECT_STREQ("nothing", file_at(self, 9, 0x3000, 21));
	EXPECT_STREQ("/beside", file_at(self, 10, 0x1000, 30));
	EXPECT_STREQ("/parent", file_at(self, 10, 0x3000, 30));
	EXPECT_STREQ("/parent", file_at(self, 11, 0x3000, 30));
	EXPECT_STREQ("nothing", file_at(self, 11, 0x1000, 30));
}

TEST_F(process_table, a_reused_pid_is_another_process)
{
	struct task first, second;

	EXEC(1, 7, "shell");
	FORK(10, 8, 8, 7);
	EXEC(11, 8, "first");
	EXIT(12, 8, 8);
	FORK(20, 8, 8, 7);
	process_table_task(self->process_table, 8, 8, 13, &first);
	process_table_task(self->process_table, ID_UNKNOWN, 8, 20, &second);
	EXPECT_STREQ("first", first.comm);
	EXPECT_EQ(10, first.process_start);
	EXPECT_EQ(20, first.until);
	EXPECT_STREQ("shell", second.comm);
	EXPECT_EQ(20, second.process_start);
}

TEST_F(process_table, a_late_record_does_not_change_what_workers_may_have_seen)
{
	EXEC(1, 7, "host");
	process_table_seal(self->process_table, 100);
	MAP(50, 7, 0x1000, 0x1000, "/late");
	EXPECT_STREQ("nothing", file_at(self, 7, 0x1000, 100));
	EXPECT_STREQ("/late", file_at(self, 7, 0x1000, 101));
}

TEST_F(process_table, expiry_frees_the_dead_and_keeps_a_process_whose_main_thread_left)
{
	struct task task;

	EXEC(1, 7, "host");
	MAP(2, 7, 0x1000, 0x1000, "/host");
	FORK(3, 7, 9, 7);
	for (u32 pid = 100; pid < 200; pid++) {
		FORK(pid, pid, pid, 7);
		EXIT(pid, pid, pid);
	}
	EXIT(300, 7, 7);
	process_table_expire(self->process_table, 1000);
	EXPECT_EQ(4, process_table_count(
			     self->process_table)); /* two threads, a space and a mapping */
	process_table_task(self->process_table, 7, 9, 2000, &task);
	EXPECT_STREQ("host", task.process_comm);
	EXIT(2000, 7, 9);
	process_table_expire(self->process_table, 3000);
	EXPECT_EQ(0, process_table_count(self->process_table));
}

TEST_F(process_table, a_thread_that_returns_after_its_exit_does_not_expire)
{
	struct task task;

	EXEC(1, 7, "host");
	FORK(2, 7, 9, 7);
	EXIT(3, 7, 9);
	APPLY(4, 7, 9, .type = RECORD_THREAD, .thread = { THREAD_PRESENT, 0, "again" });
	process_table_expire(self->process_table, 1000);
	process_table_task(self->process_table, 7, 9, 2000, &task);
	ASSERT_NE(NULL, task.comm);
	EXPECT_STREQ("again", task.comm);
}

TEST_HARNESS_MAIN
