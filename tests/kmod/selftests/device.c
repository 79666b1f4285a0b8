// SPDX-License-Identifier: GPL-2.0-only
/* Who may open the device, and the error for each invalid request. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"

static int open_device(void)
{
	int fd = open(DEVICE, O_RDWR);

	must(fd >= 0);
	return fd;
}

static void keep_only_capabilities(__u64 mask)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = { { (__u32)mask, (__u32)mask },
						  { mask >> 32, mask >> 32 } };

	must(!syscall(SYS_capset, &header, data));
}

static int map_error(int fd, size_t size, int protection, int flags, __u64 offset)
{
	return mmap(NULL, size, protection, flags, fd, (off_t)offset) == MAP_FAILED ? errno : 0;
}

TEST(only_its_owner_may_open_the_device)
{
	struct stat device;

	ASSERT_EQ(0, stat(DEVICE, &device));
	EXPECT_EQ(S_IFCHR | 0600, device.st_mode);
}

TEST(opening_needs_cap_perfmon)
{
	keep_only_capabilities(~(1ULL << CAP_PERFMON | 1ULL << CAP_SYS_ADMIN) & 0x7fffffffffULL);
	EXPECT_EQ(-1, open(DEVICE, O_RDWR));
	EXPECT_EQ(EPERM, errno);
}

TEST(a_user_namespace_gives_no_capability)
{
	if (unshare(CLONE_NEWUSER))
		SKIP(return, "this kernel has no user namespaces");
	EXPECT_EQ(-1, open(DEVICE, O_RDWR));
	EXPECT_EQ(EPERM, errno);
}

TEST(cap_perfmon_is_enough_except_for_kernel_stacks)
{
	struct tracecap_config config = default_config();
	struct reader reader;
	struct record record;

	keep_only_capabilities(1ULL << CAP_PERFMON);
	config.flags = TRACECAP_SESSION_KERNEL_STACKS;
	EXPECT_EQ(EPERM, request(open_device(), TRACECAP_IOC_CONFIGURE, &config));

	reader_open(&reader, sched_config(0));
	reader_start(&reader, getpid(), true);
	while (!reader.read[TRACECAP_RING_SAMPLES])
		reader_next(&reader, &record);
	EXPECT_TRUE(reader_balances(&reader));
}

TEST(any_version_may_ask_for_the_version)
{
	struct tracecap_info info = { .request = { sizeof(info), 77 }, .reserved = 1 };

	ASSERT_EQ(0, request(open_device(), TRACECAP_IOC_INFO, &info));
	EXPECT_EQ(TRACECAP_ABI_VERSION, info.abi_version);
	EXPECT_EQ(sysconf(_SC_NPROCESSORS_CONF), info.nr_cpus);
	EXPECT_EQ(0, info.reserved);
}

TEST(cap_perfmon_alone_copies_no_list)
{
	struct tracecap_list_request list = { REQUEST(list), .pid = getpid() };
	struct reader reader;

	reader_open(&reader, default_config());
	EXPECT_EQ(0, request(reader.fd, TRACECAP_IOC_SET_LIST, &list));
	keep_only_capabilities(1ULL << CAP_PERFMON);
	EXPECT_EQ(EPERM, request(reader.fd, TRACECAP_IOC_SET_LIST, &list));
}

TEST(every_request_is_checked_for_address_size_and_version)
{
	static const struct {
		unsigned long command;
		__u32 size;
	} requests[] = {
		{ TRACECAP_IOC_INFO, 24 },	  { TRACECAP_IOC_CONFIGURE, 40 },
		{ TRACECAP_IOC_ADD_COUNTER, 48 }, { TRACECAP_IOC_REMOVE_COUNTER, 16 },
		{ TRACECAP_IOC_ADD_PROCESS, 16 }, { TRACECAP_IOC_START, 8 },
		{ TRACECAP_IOC_STOP, 8 },	  { TRACECAP_IOC_STATUS, 152 },
		{ TRACECAP_IOC_SET_LIST, 96 },
	};
	static union {
		struct tracecap_request request;
		char bytes[256];
	} arg;
	int fd = open_device();

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		unsigned long command = requests[i].command;
		__u32 size = requests[i].size;

		memset(&arg, 0, sizeof(arg));
		EXPECT_EQ(EFAULT, request(fd, command, NULL));
		arg.request = (struct tracecap_request){ size - 1, TRACECAP_ABI_VERSION };
		EXPECT_EQ(EINVAL, request(fd, command, &arg));
		arg.request.size = ~0U;
		EXPECT_EQ(E2BIG, request(fd, command, &arg));
		/* This one has grown since its first size was released. */
		if (command == TRACECAP_IOC_ADD_COUNTER)
			size = sizeof(struct tracecap_counter);
		arg.request.size = size + 1;
		arg.bytes[size] = 1;
		EXPECT_EQ(E2BIG, request(fd, command, &arg));
		arg.request = (struct tracecap_request){ size, TRACECAP_ABI_VERSION + 1 };
		EXPECT_EQ(command == TRACECAP_IOC_INFO ? 0 : EPROTO, request(fd, command, &arg));
	}
	EXPECT_EQ(ENOTTY, request(fd, TRACECAP_IOC_ADD_THREAD + 1, &arg));
}

TEST(a_request_from_a_newer_program_works_if_it_asks_nothing_new)
{
	struct {
		struct tracecap_config config;
		__u64 later;
	} longer = { default_config() };

	longer.config.request.size = sizeof(longer);
	EXPECT_EQ(0, request(open_device(), TRACECAP_IOC_CONFIGURE, &longer));
}

TEST(requests_are_taken_only_in_order)
{
	struct tracecap_status status = { REQUEST(status) };
	struct tracecap_config config = default_config();
	struct tracecap_counter counter = clock_counter(0);
	struct pollfd poller = { .fd = open_device(), .events = POLLIN };
	int fd = poller.fd;

	EXPECT_EQ(EBADFD, request(fd, TRACECAP_IOC_ADD_COUNTER, &counter));
	EXPECT_EQ(EBADFD, request_id(fd, TRACECAP_IOC_REMOVE_COUNTER, 0));
	EXPECT_EQ(EBADFD, request_id(fd, TRACECAP_IOC_ADD_PROCESS, getpid()));
	EXPECT_EQ(EBADFD, request_plain(fd, TRACECAP_IOC_START));
	EXPECT_EQ(EBADFD, request_plain(fd, TRACECAP_IOC_STOP));
	EXPECT_EQ(EBADFD, request(fd, TRACECAP_IOC_STATUS, &status));
	EXPECT_EQ(EBADFD, map_error(fd, 1, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(1, poll(&poller, 1, 0));
	EXPECT_EQ(POLLERR, poller.revents);

	ASSERT_EQ(0, request(fd, TRACECAP_IOC_CONFIGURE, &config));
	EXPECT_EQ(EBADFD, request(fd, TRACECAP_IOC_CONFIGURE, &config));
	EXPECT_EQ(EBADFD, request_plain(fd, TRACECAP_IOC_STOP));

	ASSERT_EQ(0, request_plain(fd, TRACECAP_IOC_START));
	EXPECT_EQ(EBADFD, request_plain(fd, TRACECAP_IOC_START));

	ASSERT_EQ(0, request_plain(fd, TRACECAP_IOC_STOP));
	EXPECT_EQ(EBADFD, request_plain(fd, TRACECAP_IOC_STOP));
	EXPECT_EQ(EBADFD, request_plain(fd, TRACECAP_IOC_START));
	EXPECT_EQ(EBADFD, request(fd, TRACECAP_IOC_ADD_COUNTER, &counter));
	EXPECT_EQ(EBADFD, request_id(fd, TRACECAP_IOC_ADD_PROCESS, getpid()));
	EXPECT_EQ(0, request(fd, TRACECAP_IOC_STATUS, &status));
}

/* The error for a copy of @good, called "wrong", after the given assignments to its fields. */
#define answer(fd, command, good, ...)        \
	({                                    \
		typeof(good) wrong = good;    \
		__VA_ARGS__;                  \
		request(fd, command, &wrong); \
	})

TEST(a_wrong_configuration_is_refused_and_the_file_stays_usable)
{
	int fd = open_device();

#define configure(...) answer(fd, TRACECAP_IOC_CONFIGURE, default_config(), __VA_ARGS__)
	EXPECT_EQ(EINVAL, configure(wrong.flags = 1U << 31));
	EXPECT_EQ(EINVAL, configure(wrong.reserved = 1));
	EXPECT_EQ(EINVAL, configure(wrong.target = TRACECAP_TARGET_SYSTEM + 1));
	EXPECT_EQ(EINVAL, configure(wrong.cgroup_fd = 1));
	EXPECT_EQ(EINVAL, configure(wrong.stack_size = 4097));
	EXPECT_EQ(EINVAL, configure(wrong.stack_size = TRACECAP_MAX_STACK_SIZE + 8));
	EXPECT_EQ(EINVAL, configure(wrong.ring_size[0] = 0));
	EXPECT_EQ(EINVAL, configure(wrong.ring_size[0] = TRACECAP_MIN_RING_SIZE / 2));
	EXPECT_EQ(EINVAL, configure(wrong.ring_size[0] = TRACECAP_MIN_RING_SIZE * 3));
	EXPECT_EQ(EINVAL, configure(wrong.ring_size[0] = TRACECAP_MAX_RING_SIZE * 2));
	EXPECT_EQ(EINVAL, configure(wrong.ring_size[1] = TRACECAP_MIN_RING_SIZE));
	EXPECT_EQ(EINVAL, configure(wrong.flags = TRACECAP_SESSION_SCHED));
	EXPECT_EQ(EBADF, configure(wrong.target = TRACECAP_TARGET_CGROUP, wrong.cgroup_fd = -1));
	EXPECT_EQ(EBADF, configure(wrong.target = TRACECAP_TARGET_CGROUP, wrong.cgroup_fd = fd));
	if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < 2L * TRACECAP_MAX_RING_SIZE)
		EXPECT_EQ(ENOMEM, configure(wrong.ring_size[0] = TRACECAP_MAX_RING_SIZE));
	EXPECT_EQ(0, configure());
}

TEST(a_wrong_counter_is_refused)
{
	static const char no_cpu[2];
	struct reader reader;

	reader_open(&reader, default_config());
#define add(...) answer(reader.fd, TRACECAP_IOC_ADD_COUNTER, clock_counter(0), __VA_ARGS__)
	EXPECT_EQ(EINVAL, add(wrong.flags = 1U << 31));
	EXPECT_EQ(EINVAL, add(wrong.period = 0));
	EXPECT_EQ(EINVAL, add(wrong.period = 1ULL << 63));
	EXPECT_EQ(EINVAL, add(wrong.flags = TRACECAP_COUNTER_FREQUENCY,
			      wrong.period = TRACECAP_MAX_FREQUENCY + 1));
	EXPECT_EQ(ENOENT, add(wrong.type = 12345));
	EXPECT_EQ(ENOENT, add(wrong.config = 12345));
	EXPECT_EQ(EFAULT, add(wrong.nr_cpus = 1));
	EXPECT_EQ(EINVAL, add(wrong.cpus = (uintptr_t)no_cpu));
	EXPECT_EQ(EINVAL, add(wrong.cpus = (uintptr_t)no_cpu, wrong.nr_cpus = sizeof(no_cpu)));
	EXPECT_EQ(EINVAL, add(wrong.cpus = (uintptr_t)no_cpu, wrong.nr_cpus = ~0U));
	EXPECT_EQ(ENOENT, request_id(reader.fd, TRACECAP_IOC_REMOVE_COUNTER, 0));

	for (__u32 id = 0; id < TRACECAP_MAX_COUNTERS; id++)
		ASSERT_EQ(0, add(wrong.id = id));
	EXPECT_EQ(EEXIST, add());
	EXPECT_EQ(ENOSPC, add(wrong.id = TRACECAP_MAX_COUNTERS));
}

TEST(a_wrong_process_or_cpu_is_refused)
{
	struct tracecap_id id = { REQUEST(id), .id = getpid(), .reserved = 1 };
	struct tracecap_config system = default_config();
	struct tracecap_status good = { REQUEST(good) };
	struct reader reader;

	reader_open(&reader, default_config());
	EXPECT_EQ(ESRCH, request_id(reader.fd, TRACECAP_IOC_ADD_PROCESS, 0));
	EXPECT_EQ(ESRCH, request_id(reader.fd, TRACECAP_IOC_ADD_PROCESS, ~0U));
	EXPECT_EQ(ESRCH, request_id(reader.fd, TRACECAP_IOC_ADD_PROCESS, 1 << 23));
	EXPECT_EQ(EINVAL, request(reader.fd, TRACECAP_IOC_ADD_PROCESS, &id));
	EXPECT_EQ(EINVAL, request(reader.fd, TRACECAP_IOC_REMOVE_COUNTER, &id));
	EXPECT_EQ(EINVAL, answer(reader.fd, TRACECAP_IOC_STATUS, good, wrong.cpu = reader.nr_cpus));
	EXPECT_EQ(EINVAL, answer(reader.fd, TRACECAP_IOC_STATUS, good, wrong.reserved = 1));

	system.target = TRACECAP_TARGET_SYSTEM;
	reader_open(&reader, system);
	EXPECT_EQ(EINVAL, request_id(reader.fd, TRACECAP_IOC_ADD_PROCESS, getpid()));
}

TEST(rings_are_mapped_whole_shared_and_for_reading_only)
{
	__u64 first = TRACECAP_RING_OFFSET(0, 0), page = sysconf(_SC_PAGESIZE);
	size_t size = 2 * (size_t)default_config().ring_size[0];
	struct reader reader;
	int fd;

	reader_open(&reader, default_config());
	fd = reader.fd;
	EXPECT_EQ(EPERM, map_error(fd, size, PROT_READ | PROT_WRITE, MAP_SHARED, first));
	EXPECT_EQ(-1, mprotect((void *)reader.rings[0].data, size, PROT_READ | PROT_WRITE));
	EXPECT_EQ(EINVAL, map_error(fd, size, PROT_READ, MAP_PRIVATE, first));
	EXPECT_EQ(EINVAL, map_error(fd, size + page, PROT_READ, MAP_SHARED, first));
	EXPECT_EQ(EINVAL, map_error(fd, size, PROT_READ, MAP_SHARED, first + page));
	EXPECT_EQ(EINVAL, map_error(fd, size, PROT_READ, MAP_SHARED, page));
	EXPECT_EQ(EINVAL, map_error(fd, size, PROT_READ, MAP_SHARED, TRACECAP_RING_OFFSET(0, 1)));
	EXPECT_EQ(EINVAL, map_error(fd, size, PROT_READ, MAP_SHARED,
				    TRACECAP_RING_OFFSET(reader.nr_cpus, 0)));
	EXPECT_EQ(EINVAL, map_error(fd, size, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(MAP_FAILED, mremap((void *)reader.rings[0].data, size, 2 * size, MREMAP_MAYMOVE));
}

TEST_HARNESS_MAIN
