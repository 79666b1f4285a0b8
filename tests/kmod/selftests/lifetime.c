// SPDX-License-Identifier: GPL-2.0-only
/* A session holds a reference to the module, and leaks no memory. */
#include <fcntl.h>
#include <sys/syscall.h>

#include "harness.h"

#define ROUNDS 200

static int unload(void)
{
	return syscall(SYS_delete_module, "tracecap", O_NONBLOCK) ? errno : 0;
}

static int load(void)
{
	const char *path = getenv("TRACECAP_KO");
	int fd, err;

	must(path);
	fd = open(path, O_RDONLY);
	err = syscall(SYS_finit_module, fd, "", 0) ? errno : 0;
	close(fd);
	return err;
}

/* A value of /proc/meminfo, in KiB. */
static long memory(const char *name)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];

	must(file);
	do
		must(fgets(line, sizeof(line), file));
	while (strncmp(line, name, strlen(name)) != 0);
	fclose(file);
	return strtol(line + strlen(name), NULL, 10);
}

TEST(an_open_file_or_a_mapping_keeps_the_module)
{
	struct reader reader;
	struct record record;

	reader_open(&reader, sched_config(100));
	reader_start(&reader, getpid(), true);
	EXPECT_EQ(EWOULDBLOCK, unload());
	close(reader.fd);
	EXPECT_EQ(EWOULDBLOCK, unload());
	while (!reader.read[TRACECAP_RING_SAMPLES])
		reader_next(&reader, &record);

	reader_close(&reader);
	EXPECT_EQ(0, unload());
	EXPECT_EQ(0, load());
}

static void record_and_be_killed(void)
{
	struct tracecap_config config = sched_config(TRACECAP_WAIT_STACKS_ALL);
	struct reader reader;
	struct record record;

	config.target = TRACECAP_TARGET_SYSTEM;
	reader_open(&reader, config);
	reader_start(&reader, 0, true);
	while (reader.read[TRACECAP_RING_SAMPLES] < 20)
		reader_wait(&reader, &record);
	raise(SIGKILL);
}

TEST(a_killed_reader_ends_its_session)
{
	pid_t child = child_prepare(record_and_be_killed);
	int status;

	child_resume(child);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(SIGKILL, WTERMSIG(status));
	EXPECT_EQ(0, unload());
	EXPECT_EQ(0, load());
}

static void unload_load_and_record(int round)
{
	struct tracecap_config config = sched_config(100);
	struct reader reader;
	struct record record;

	config.ring_size[TRACECAP_RING_SAMPLES] = TRACECAP_MIN_RING_SIZE;
	config.ring_size[TRACECAP_RING_SCHED] = TRACECAP_MIN_RING_SIZE;
	config.target = round % 4 ? TRACECAP_TARGET_SYSTEM : TRACECAP_TARGET_PROCESSES;
	must(!unload() && !load());
	reader_open(&reader, config);
	reader_start(&reader, round % 4 ? 0 : getpid(), true);
	while (!reader.read[TRACECAP_RING_SAMPLES])
		reader_next(&reader, &record);
	/* The other half are closed while they run. */
	must(round % 2 || reader_balances(&reader));
	reader_close(&reader);
}

TEST(rounds_of_load_record_and_unload_leak_nothing)
{
	long available, mapped, per_cpu;

	for (int round = 0; round < 4; round++)
		unload_load_and_record(round);
	available = memory("MemAvailable:");
	mapped = memory("VmallocUsed:");
	per_cpu = memory("Percpu:");

	for (int round = 0; round < ROUNDS; round++)
		unload_load_and_record(round);

	/* Each bound is half of what a leak of the control page or the per-CPU state would add. */
	EXPECT_GT(ROUNDS * 4 / 2, memory("VmallocUsed:") - mapped);
	EXPECT_GT(ROUNDS * 2 / 2, memory("Percpu:") - per_cpu);
	/* The same for the rings. KASAN keeps freed memory, so there kmemleak checks them. */
	if (!kernel_has_kmemleak())
		EXPECT_GT(ROUNDS * 256 / 2, available - memory("MemAvailable:"));
}

TEST_HARNESS_MAIN
