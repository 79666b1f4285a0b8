// SPDX-License-Identifier: GPL-2.0-only
/* What a sample holds of a stack, compared with what the sampled child reports. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <sys/utsname.h>
#include <ucontext.h>

#include "harness.h"

#define MARK 0x5ac3d00dfeedc0deULL
#define DEPTH 40

/* Far from every top that the kernel knows, as Go's heap is. */
#define FAR_ADDRESS (1UL << (sizeof(long) == 8 ? 36 : 29))

#ifdef __arm__
#define HAS_FRAME_RECORD false
#else
#define HAS_FRAME_RECORD true
#endif

#if defined(__x86_64__) || defined(__aarch64__)
#define HAS_RAW_KERNEL_STACKS true
#else
#define HAS_RAW_KERNEL_STACKS false
#endif

/* The words of a frame record below the frame pointer. */
#ifdef __riscv
#define FRAME_RECORD_DEPTH 2
#else
#define FRAME_RECORD_DEPTH 0
#endif

/* Written by the child. Samples count once it has set @ready. */
static volatile struct truth {
	bool ready;
	__u64 mark, other_mark, top;
	__u64 returns[DEPTH];
} * truth;

extern void *__libc_stack_end; /* NOLINT: the name is glibc's */

static __attribute__((noinline)) void spin_when_ready(void)
{
	truth->ready = true;
	spin();
}

struct sampling {
	struct reader reader;
	struct record record;
	pid_t child;
};

static void start(struct sampling *sampling, struct tracecap_config config, void (*work)(void))
{
	struct record record;

	truth = shared_memory(sizeof(*truth));
	sampling->child = child_prepare(work);
	child_resume(sampling->child);
	while (!truth->ready)
		usleep(1000);
	reader_open(&sampling->reader, config);
	reader_start(&sampling->reader, sampling->child, true);
	/* By then the child has reached its loop. */
	for (int i = 0; i < 10; i++)
		reader_wait(&sampling->reader, &record);
}

/* One sample of @work with a user half. The child dies with the test. */
static const struct record *sample(struct tracecap_config config, void (*work)(void))
{
	static struct sampling sampling;

	start(&sampling, config, work);
	do
		reader_wait(&sampling.reader, &sampling.record);
	while (sampling.record.stack.flags &
	       (TRACECAP_STACK_NO_USER | TRACECAP_STACK_SNAPSHOT_CUT));
	reader_stop(&sampling.reader);
	child_kill(sampling.child);
	return &sampling.record;
}

static bool holds_mark(const struct record *record, __u64 address)
{
	const __u64 *copy = record_memory(record, address, sizeof(*copy));

	return copy && *copy == MARK;
}

/* A segment starts at a multiple of 8, which a 32-bit stack pointer need not be. */
static __u64 snapshot_start(const struct record *record)
{
	return (record->regs[REG_SP_NUMBER] - RED_ZONE) & ~7ULL;
}

static __u64 snapshot_end(const struct record *record)
{
	const struct tracecap_segment *last = record->segments[record->stack.nr_segments - 1];

	return last->address + last->size;
}

static __attribute__((noinline)) void descend(int depth)
{
	if (depth < DEPTH)
		truth->returns[depth] = (uintptr_t)__builtin_return_address(0);
	if (depth)
		descend(depth - 1);
	else if (truth)
		spin_when_ready();
	__asm__ volatile("");
}

static void marked_descent(void)
{
	volatile __u64 mark = MARK;

	truth->mark = (uintptr_t)&mark;
	descend(DEPTH);
}

static void deep_descent(void)
{
	descend(2 * TRACECAP_MAX_USER_CHAIN);
}

TEST(a_snapshot_runs_from_the_red_zone_to_below_the_environment)
{
	const struct record *record = sample(default_config(), marked_descent);
	__u64 start = snapshot_start(record);

	ASSERT_EQ(1, record->stack.nr_segments);
	/* Unless the red zone reaches into a page that was never touched. */
	EXPECT_TRUE(record->segments[0]->address == start ||
		    record->segments[0]->address % 4096 == 0);
	EXPECT_TRUE(holds_mark(record, truth->mark));
	EXPECT_LE((uintptr_t)__libc_stack_end, snapshot_end(record));
	EXPECT_GT((uintptr_t)environ, snapshot_end(record));
	EXPECT_EQ(0, record->stack.flags & (TRACECAP_STACK_NO_TOP | TRACECAP_STACK_SNAPSHOT_LIMIT));
}

TEST(the_chain_is_the_return_addresses)
{
	const struct record *record = sample(default_config(), marked_descent);
	const __u64 *found = memmem(record->chain, record->stack.nr_chain * sizeof(__u64),
				    (const void *)truth->returns, sizeof(truth->returns));

	if (!HAS_FRAME_RECORD)
		SKIP(return, "this machine has no frame record");
	ASSERT_NE(NULL, found);
	EXPECT_GE(2, found - record->chain);
}

TEST(limits_are_kept_and_flagged)
{
	struct tracecap_config config = default_config();
	const struct record *record;

	config.stack_size = 8 * KiB;
	record = sample(config, deep_descent);
	EXPECT_EQ(HAS_FRAME_RECORD ? TRACECAP_MAX_USER_CHAIN : 0, record->stack.nr_chain);
	EXPECT_EQ((HAS_FRAME_RECORD ? TRACECAP_STACK_CHAIN_LIMIT : 0) |
			  TRACECAP_STACK_SNAPSHOT_LIMIT,
		  record->stack.flags);
	EXPECT_EQ(snapshot_start(record) + 8 * KiB, snapshot_end(record));
}

TEST(a_stack_size_of_zero_takes_the_chain_alone)
{
	struct tracecap_config config = default_config();
	const struct record *record;

	config.stack_size = 0;
	record = sample(config, marked_descent);
	EXPECT_EQ(HAS_FRAME_RECORD, record->stack.nr_chain > DEPTH);
	EXPECT_EQ(0, record->stack.nr_segments);
}

static void *thread_main(void *unused)
{
	truth->top = (uintptr_t)__builtin_thread_pointer();
	marked_descent();
	return NULL;
}

static void descend_in_a_thread(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, thread_main, NULL));
	pthread_join(thread, NULL);
}

TEST(a_thread_is_copied_up_to_its_thread_pointer)
{
	const struct record *record = sample(default_config(), descend_in_a_thread);

	EXPECT_NE(record->header->pid, record->header->tid);
	EXPECT_TRUE(holds_mark(record, truth->mark));
	EXPECT_EQ(truth->top, snapshot_end(record));
	/* Whether the chain ends cleanly is up to the C library's start_thread(). */
	EXPECT_EQ(0, record->stack.flags & ~TRACECAP_STACK_CHAIN_ENDED);
}

static void on_signal(int number)
{
	marked_descent();
}

static void descend_on_the_signal_stack(void)
{
	static char memory[64 * KiB];
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	volatile __u64 mark = MARK;

	truth->other_mark = (uintptr_t)&mark;
	must(!sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, NULL));
	must(!sigaction(SIGUSR1, &action, NULL));
	raise(SIGUSR1);
}

TEST(the_stack_that_a_signal_interrupted_is_copied_too)
{
	const struct record *record = sample(default_config(), descend_on_the_signal_stack);

	EXPECT_TRUE(holds_mark(record, truth->mark));
	EXPECT_TRUE(holds_mark(record, truth->other_mark));
	EXPECT_EQ(0, record->stack.flags & TRACECAP_STACK_NO_TOP);
}

static void descend_below_a_hole(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	volatile __u64 mark = MARK;
	char *room = alloca(2 * page);

	truth->other_mark = (uintptr_t)&mark;
	truth->top = ((uintptr_t)room + page - 1) & -page;
	must(!madvise((void *)(uintptr_t)truth->top, page, MADV_DONTNEED));
	marked_descent();
}

/* fork() marks every page old, and the child does not touch those of its parent's frames. */
TEST(a_page_that_is_marked_old_is_copied)
{
	volatile __u64 marks[4 * KiB];
	const struct record *record;

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		marks[i] = MARK;
	record = sample(default_config(), marked_descent);
	EXPECT_TRUE(holds_mark(record, (uintptr_t)&marks[ARRAY_SIZE(marks) / 2]));
}

TEST(a_page_that_is_not_resident_leaves_a_hole)
{
	const struct record *record = sample(default_config(), descend_below_a_hole);

	EXPECT_TRUE(holds_mark(record, truth->mark));
	EXPECT_EQ(NULL, record_memory(record, truth->top, 8));
	EXPECT_TRUE(holds_mark(record, truth->other_mark));
}

static void descend_in_a_fiber(void)
{
	char *memory = mmap((void *)FAR_ADDRESS, 256 * KiB, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	ucontext_t fiber;

	must(memory != MAP_FAILED && !getcontext(&fiber));
	fiber.uc_stack = (stack_t){ .ss_sp = memory, .ss_size = 64 * KiB };
	makecontext(&fiber, marked_descent, 0);
	setcontext(&fiber);
}

TEST(a_stack_with_no_known_top_gives_32_kib)
{
	const struct record *record = sample(default_config(), descend_in_a_fiber);

	EXPECT_TRUE(record->stack.flags & TRACECAP_STACK_NO_TOP);
	EXPECT_TRUE(holds_mark(record, truth->mark));
	ASSERT_EQ(1, record->stack.nr_segments);
	EXPECT_EQ(32 * KiB, record->segments[0]->size);
}

static uintptr_t wild_pointer;

static void spin_with_wild_pointers(void)
{
	truth->ready = true;
#ifdef __x86_64__
	__asm__ volatile("mov %0, %%rsp; mov %0, %%rbp; 1: jmp 1b" : : "a"(wild_pointer));
#elif defined(__arm__)
	__asm__ volatile("mov sp, %0; 1: b 1b" : : "r"(wild_pointer));
#elif defined(__riscv)
	__asm__ volatile("mv sp, %0; mv s0, %0; 1: j 1b" : : "r"(wild_pointer));
#else
	__asm__ volatile("mov sp, %0; mov x29, %0; 1: b 1b" : : "r"(wild_pointer));
#endif
}

static __u64 kernel_symbol(const char *wanted)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	char line[512];

	must(file);
	while (fgets(line, sizeof(line), file) && strcmp(strchr(line, ' ') + 3, wanted) != 0)
		;
	fclose(file);
	return strtoull(line, NULL, 16);
}

TEST(pointers_to_nonsense_or_into_the_kernel_yield_no_memory)
{
	void *unmapped = shared_memory(1024 * KiB);
	const __u64 pointers[] = { 0,
				   8,
				   0x123457,
				   1ULL << 63,
				   -8ULL,
				   (1ULL << 47) - 8,
				   kernel_symbol("_stext\n"),
				   (uintptr_t)unmapped + 4096 };

	must(!madvise(unmapped, 1024 * KiB, MADV_DONTFORK));
	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		const struct record *record;

		wild_pointer = pointers[i];
		record = sample(default_config(), spin_with_wild_pointers);
		EXPECT_EQ(wild_pointer, record->regs[REG_SP_NUMBER]);
		EXPECT_EQ(0, record->stack.nr_segments);
		EXPECT_EQ(0, record->stack.nr_chain);
	}
}

TEST(a_chain_that_loops_ends)
{
	static __u64 frames[4];

	frames[0] = (uintptr_t)(frames + 2 + FRAME_RECORD_DEPTH);
	frames[2] = (uintptr_t)(frames + FRAME_RECORD_DEPTH);
	wild_pointer = frames[2];
	EXPECT_GT(32, sample(default_config(), spin_with_wild_pointers)->stack.nr_chain);
}

static void *map_and_unmap_the_stack(void *unused)
{
	void *stack = (void *)(wild_pointer - 64 * KiB);

	for (;;) {
		must(mmap(stack, 128 * KiB, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) == stack);
		usleep(500);
		munmap(stack, 128 * KiB);
		usleep(500);
	}
}

static void spin_on_a_stack_that_comes_and_goes(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, map_and_unmap_the_stack, NULL));
	spin_with_wild_pointers();
}

TEST(a_stack_may_be_unmapped_while_it_is_copied)
{
	unsigned int with = 0, without = 0;
	struct sampling sampling;

	wild_pointer = FAR_ADDRESS;
	start(&sampling, default_config(), spin_on_a_stack_that_comes_and_goes);
	while (with < 50 || without < 50) {
		reader_wait(&sampling.reader, &sampling.record);
		if (sampling.record.header->tid == sampling.child)
			++*(sampling.record.stack.nr_segments ? &with : &without);
	}
	EXPECT_TRUE(reader_balances(&sampling.reader));
	child_kill(sampling.child);
}

#ifdef __x86_64__
static void run_32_bit_program(void)
{
	char path[PATH_MAX] = {};

	must(readlink("/proc/self/exe", path, sizeof(path) - 1) > 0 && !chdir(dirname(path)));
	truth->ready = true;
	execl("./spin32", "spin32", NULL);
	abort();
}

TEST(a_32_bit_chain_is_widened)
{
	const struct record *record;
	struct sampling sampling;

	start(&sampling, default_config(), run_32_bit_program);
	record = &sampling.record;
	do
		reader_wait(&sampling.reader, &sampling.record);
	while (!(record->stack.flags & TRACECAP_STACK_COMPAT) || record->stack.nr_chain < 2);
	/* spin32.S leaves its two return addresses in %eax and %edx. */
	EXPECT_EQ(TRACECAP_STACK_COMPAT | TRACECAP_STACK_CHAIN_ENDED, record->stack.flags);
	EXPECT_EQ(2, record->stack.nr_chain);
	EXPECT_EQ(record->regs[0], record->chain[0]);
	EXPECT_EQ(record->regs[1], record->chain[1]);
	EXPECT_EQ(1, record->stack.nr_segments);
	child_kill(sampling.child);
}
#endif

/* Closing files queues RCU callbacks, which run in a soft interrupt on the interrupt stack. */
static void open_and_close(void)
{
	truth->ready = true;
	for (;;)
		close(open("/dev/null", O_RDONLY));
}

static bool kernel_is_realtime(void)
{
	struct utsname names;

	must(!uname(&names));
	return strstr(names.version, "PREEMPT_RT");
}

static bool kernel_memory_holds(const struct record *record, __u64 address)
{
	for (unsigned int i = 0; i < record->stack.nr_segments; i++) {
		const __u64 *words = (const __u64 *)(record->segments[i] + 1);

		/* The upper bits may be a signature. */
		for (size_t at = 0; at < record->segments[i]->size / 8; at++)
			if (record->segments[i]->flags && (__u32)words[at] == (__u32)address)
				return true;
	}
	return false;
}

TEST(raw_kernel_stacks_hold_the_whole_chain_also_across_the_interrupt_stack)
{
	struct tracecap_config config = default_config();
	/* With PREEMPT_RT, soft interrupts run in threads. */
	unsigned int wanted_nested = kernel_is_realtime() ? 0 : 3;
	unsigned int plain = 0, nested = 0;
	const struct record *record;
	struct sampling sampling;

	if (!HAS_RAW_KERNEL_STACKS)
		SKIP(return, "the module copies no kernel stack on this machine");
	config.flags = TRACECAP_SESSION_KERNEL_STACKS;
	config.stack_size = 0;
	start(&sampling, config, open_and_close);
	record = &sampling.record;
	while (plain < 50 || nested < wanted_nested) {
		reader_wait(&sampling.reader, &sampling.record);
		ASSERT_EQ(!record->stack.nr_kernel, !record->stack.nr_kernel_regs);
		if (!record->stack.nr_kernel || record->stack.flags & TRACECAP_STACK_SNAPSHOT_CUT)
			continue;
		ASSERT_EQ(record->kernel[0], record->kernel_regs[REG_PC_NUMBER]);
		ASSERT_NE(NULL, record_memory(record, record->kernel_regs[REG_SP_NUMBER], 8));
		for (unsigned int i = 1; i < record->stack.nr_kernel; i++)
			ASSERT_TRUE(kernel_memory_holds(record, record->kernel[i]));
		/* The task's stack ends in the registers that it saved on entry. */
		ASSERT_TRUE(kernel_memory_holds(record, record->regs[REG_PC_NUMBER]));
		if (record->stack.nr_kernel > 2)
			++*(record->stack.nr_segments > 1 ? &nested : &plain);
	}
	child_kill(sampling.child);
}

TEST_HARNESS_MAIN
