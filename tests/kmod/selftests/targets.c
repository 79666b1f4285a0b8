// SPDX-License-Identifier: GPL-2.0-only
/* The target filter: who is recorded, under which ids, and that nobody else's memory is. */
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"

#define CGROUP "/sys/fs/cgroup/tracecap-selftest"
#define SECRET "the stranger's secret"
#define STORM 150

static volatile pid_t *shared_pid;

static void wait_for_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGWINCH);
	sigprocmask(SIG_BLOCK, &set, NULL);
	pin_to_cpu(1);
	for (;;) {
		sigwaitinfo(&set, NULL);
		for (volatile int i = 0; i < 20000; i++)
			;
	}
}

/* Shares a CPU with the target, wakes it, and is interrupted, with a secret on top of its stack. */
static void be_a_stranger(void)
{
	volatile char secret[] = SECRET;

	prctl(PR_SET_NAME, "stranger");
	pin_to_cpu(1);
	while (secret[0]) {
		kill(*shared_pid, SIGWINCH);
		for (volatile int i = 0; i < 20000; i++)
			;
		usleep(1);
	}
}

static void check_isolation(struct __test_metadata *_metadata, struct reader *reader, pid_t target)
{
	unsigned int wakes = 0;
	struct record record;
	pid_t stranger;

	shared_pid = shared_memory(sizeof(*shared_pid));
	*shared_pid = target;
	stranger = child_prepare(be_a_stranger);
	child_resume(target);
	child_resume(stranger);
	while (wakes < 30 || reader->read[TRACECAP_RING_SAMPLES] < 30) {
		reader_wait(reader, &record);
		ASSERT_EQ(NULL, memmem(record.header, record.header->size, SECRET, strlen(SECRET)));
		if (record.header->pid == target)
			continue;
		ASSERT_NE(TRACECAP_RECORD_SAMPLE, record.header->type);
		ASSERT_TRUE(record.header->pid == TRACECAP_PID_OTHER ||
			    record.header->pid == TRACECAP_PID_IDLE);
		ASSERT_EQ(0,
			  record.stack.nr_regs + record.stack.nr_chain + record.stack.nr_segments);
		wakes += record.header->type == TRACECAP_RECORD_WAKE && record.stack.nr_kernel &&
			 !strcmp(record.wake->comm, "stranger");
	}
	child_kill(stranger);
	child_kill(target);
	EXPECT_TRUE(reader_balances(reader));
	EXPECT_LT(reader_counters(reader).samples, reader_counters(reader).overflows);
}

TEST(a_stranger_gives_only_its_name_and_kernel_chain)
{
	pid_t target = child_prepare(wait_for_signals);
	struct reader reader;

	reader_open(&reader, sched_config(TRACECAP_WAIT_STACKS_ALL));
	reader_start(&reader, target, true);
	check_isolation(_metadata, &reader, target);
}

TEST(a_cgroup_includes_those_below_it_and_no_other)
{
	struct tracecap_config config = sched_config(TRACECAP_WAIT_STACKS_ALL);
	pid_t target = child_prepare(wait_for_signals);
	struct reader reader;
	char text[16];

	ASSERT_EQ(0, mkdir(CGROUP, 0700));
	ASSERT_EQ(0, mkdir(CGROUP "/below", 0700));
	config.target = TRACECAP_TARGET_CGROUP;
	config.cgroup_fd = open(CGROUP, O_RDONLY | O_DIRECTORY);
	reader_open(&reader, config);
	close(config.cgroup_fd);
	reader_start(&reader, 0, true);
	snprintf(text, sizeof(text), "%d", target);
	write_file(CGROUP "/below/cgroup.procs", text);

	check_isolation(_metadata, &reader, target);
	EXPECT_EQ(0, rmdir(CGROUP "/below"));
	EXPECT_EQ(0, rmdir(CGROUP));
}

TEST(two_sessions_at_once_see_their_own_targets)
{
	pid_t children[2] = { child_prepare(spin), child_prepare(spin) };
	struct reader readers[2];
	struct record record;

	for (int i = 0; i < 2; i++) {
		reader_open(&readers[i], default_config());
		reader_start(&readers[i], children[i], true);
		child_resume(children[i]);
	}
	for (int i = 0; i < 100; i++) {
		reader_wait(&readers[i % 2], &record);
		ASSERT_EQ(children[i % 2], record.header->pid);
	}
	EXPECT_TRUE(reader_balances(&readers[0]));
	reader_close(&readers[0]);

	for (__u64 before = reader_counters(&readers[1]).samples;
	     readers[1].read[TRACECAP_RING_SAMPLES] < before + 20;)
		reader_wait(&readers[1], &record);
	EXPECT_TRUE(reader_balances(&readers[1]));
}

static void do_nothing(void)
{
}

TEST(a_process_that_reuses_a_targets_id_is_a_stranger)
{
	pid_t pid = child_prepare(do_nothing), again;
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };
	struct reader reader;

	reader_open(&reader, default_config());
	ASSERT_EQ(0, request_id(reader.fd, TRACECAP_IOC_ADD_PROCESS, pid));
	child_kill(pid);
	again = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
	if (!again)
		spin();
	ASSERT_EQ(pid, again);

	reader_start(&reader, 0, true);
	while (reader_counters(&reader).overflows < 200)
		usleep(10000);
	EXPECT_EQ(0, reader_counters(&reader).samples);
	child_kill(pid);
}

static void *return_at_once(void *unused)
{
	return NULL;
}

static void storm(void)
{
	for (int i = 0; i < STORM; i++) {
		pid_t pid = fork();
		pthread_t thread;

		must(pid >= 0);
		if (!pid) {
			must(!pthread_create(&thread, NULL, return_at_once, NULL));
			pthread_join(thread, NULL);
			_exit(0);
		}
		if (i % 8 == 7 || i == STORM - 1)
			while (wait(NULL) > 0)
				;
	}
}

static void check_storm(struct __test_metadata *_metadata, bool every_death)
{
	unsigned int born = 0, died = 0;
	pid_t child = child_prepare(storm);
	struct reader reader;
	struct record record;

	reader_open(&reader, sched_config(100));
	reader_start(&reader, child, true);
	child_resume(child);
	/* A task that is preempted after it was reaped has no id left in a namespace. */
	while (born < 2 * STORM || died < (every_death ? 2 * STORM + 1 : 3 * STORM / 2)) {
		reader_wait(&reader, &record);
		if (record.header->type == TRACECAP_RECORD_WAKE &&
		    record.wake->flags & TRACECAP_WAKE_NEW) {
			/* Ids are handed out in order, and this test is alone in its namespace. */
			ASSERT_LT(child, record.wake->wakee_pid);
			ASSERT_TRUE(every_death || record.wake->wakee_tid <= child + 2 * STORM);
			born++;
		}
		died += record.header->type == TRACECAP_RECORD_SWITCH &&
			record.sched->state == TRACECAP_STATE_DEAD &&
			record.header->pid != TRACECAP_PID_OTHER;
	}
	child_finish(child);
	EXPECT_EQ(2 * STORM, born);
	EXPECT_TRUE(reader_balances(&reader));
}

TEST(every_task_of_a_storm_is_seen_to_start_and_end)
{
	check_storm(_metadata, true);
}

TEST(ids_are_those_of_the_readers_namespace)
{
	pid_t pid;

	if (unshare(CLONE_NEWPID))
		SKIP(return, "this kernel has no PID namespaces");
	pid = fork();
	if (!pid) {
		check_storm(_metadata, false);
		_exit(_metadata->exit_code);
	}
	child_finish(pid);
}

TEST(a_system_wide_session_sees_idle_cpus_without_a_user_half)
{
	struct tracecap_config config = default_config();
	struct reader reader;
	struct record record;

	config.target = TRACECAP_TARGET_SYSTEM;
	reader_open(&reader, config);
	reader_start(&reader, 0, true);
	do
		reader_wait(&reader, &record);
	while (record.header->tid != TRACECAP_PID_IDLE);
	EXPECT_TRUE(record.stack.flags & TRACECAP_STACK_NO_USER);
	EXPECT_LT(0, record.stack.nr_kernel);
	EXPECT_TRUE(reader_balances(&reader));
	EXPECT_EQ(reader_counters(&reader).overflows, reader_counters(&reader).samples);
}

TEST_HARNESS_MAIN
