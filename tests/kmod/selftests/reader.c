// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reader.h"

void must_fail(const char *condition, const char *file, int line)
{
	fprintf(stderr, "# %s:%d: %s does not hold (errno: %m)\n", file, line, condition);
	abort();
}

struct tracecap_config default_config(void)
{
	return (struct tracecap_config){ REQUEST(struct tracecap_config), .stack_size = 256 * KiB,
					 .ring_size = { 2048 * KiB } };
}

struct tracecap_config sched_config(__u32 wait_stacks)
{
	struct tracecap_config config = default_config();

	config.flags = TRACECAP_SESSION_SCHED;
	config.wait_stacks = wait_stacks;
	config.ring_size[TRACECAP_RING_SCHED] = 4096 * KiB;
	return config;
}

bool kernel_has_kmemleak(void)
{
	return !access("/sys/kernel/debug/kmemleak", F_OK);
}

struct tracecap_counter clock_counter(__u32 id)
{
	/* An emulated kernel with all its checks would spend most of each millisecond on the sample. */
	__u64 period = kernel_has_kmemleak() ? 20000000 : 1000000;

	return (struct tracecap_counter){ REQUEST(struct tracecap_counter), .id = id,
					  .type = PERF_TYPE_SOFTWARE,
					  .config = PERF_COUNT_SW_CPU_CLOCK, .period = period };
}

int request(int fd, unsigned long command, void *argument)
{
	return ioctl(fd, command, argument) ? errno : 0;
}

int request_plain(int fd, unsigned long command)
{
	struct tracecap_request plain = { sizeof(plain), TRACECAP_ABI_VERSION };

	return request(fd, command, &plain);
}

int request_id(int fd, unsigned long command, __u32 id)
{
	return request(fd, command, &(struct tracecap_id){ REQUEST(struct tracecap_id), .id = id });
}

static unsigned int nr_rings(const struct reader *reader)
{
	return reader->nr_cpus * TRACECAP_RING_KINDS;
}

static size_t ring_size(const struct reader *reader, unsigned int index)
{
	return reader->config.ring_size[index % TRACECAP_RING_KINDS];
}

void reader_open(struct reader *reader, struct tracecap_config config)
{
	struct tracecap_info info = { REQUEST(info) };

	*reader = (struct reader){ .fd = open(DEVICE, O_RDWR | O_CLOEXEC), .config = config };
	must(reader->fd >= 0);
	must(!request(reader->fd, TRACECAP_IOC_INFO, &info));
	must(!request(reader->fd, TRACECAP_IOC_CONFIGURE, &config));
	reader->nr_cpus = info.nr_cpus;
	reader->controls = mmap(NULL, nr_rings(reader) * sizeof(*reader->controls),
				PROT_READ | PROT_WRITE, MAP_SHARED, reader->fd, 0);
	reader->rings = calloc(nr_rings(reader), sizeof(*reader->rings));
	must(reader->controls != MAP_FAILED && reader->rings);
	for (unsigned int i = 0; i < nr_rings(reader); i++) {
		off_t offset =
			TRACECAP_RING_OFFSET(i / TRACECAP_RING_KINDS, i % TRACECAP_RING_KINDS);

		if (ring_size(reader, i))
			reader->rings[i].data = mmap(NULL, 2 * ring_size(reader, i), PROT_READ,
						     MAP_SHARED, reader->fd, offset);
		must(reader->rings[i].data != MAP_FAILED);
	}
}

void reader_close(struct reader *reader)
{
	for (unsigned int i = 0; i < nr_rings(reader); i++)
		if (reader->rings[i].data)
			munmap((void *)reader->rings[i].data, 2 * ring_size(reader, i));
	munmap(reader->controls, nr_rings(reader) * sizeof(*reader->controls));
	free(reader->rings);
	close(reader->fd);
}

void reader_start(struct reader *reader, pid_t pid, bool sample)
{
	struct tracecap_counter counter = clock_counter(0);

	must(!pid || !request_id(reader->fd, TRACECAP_IOC_ADD_PROCESS, pid));
	must(!sample || !request(reader->fd, TRACECAP_IOC_ADD_COUNTER, &counter));
	must(!request_plain(reader->fd, TRACECAP_IOC_START));
}

void reader_stop(struct reader *reader)
{
	must(!request_plain(reader->fd, TRACECAP_IOC_STOP));
}

static const char *parse_fixed_part(const struct record *record)
{
	size_t length;

	switch (record->header->type) {
	case TRACECAP_RECORD_SAMPLE:
		must(!record->sample->reserved && record->sample->period);
		return (const char *)(record->sample + 1);
	case TRACECAP_RECORD_SWITCH:
		must(!record->sched->reserved && record->sched->state <= TRACECAP_STATE_DEAD);
		return (const char *)(record->sched + 1);
	default:
		must(record->header->type == TRACECAP_RECORD_WAKE && !record->wake->reserved);
		length = strnlen(record->wake->comm, TRACECAP_COMM_LEN - 1);
		while (length < TRACECAP_COMM_LEN)
			must(!record->wake->comm[length++]);
		return (const char *)(record->wake + 1);
	}
}

/* The parts must add up to the size exactly, so that no byte is left uninitialized. */
static void parse_record(const char *start, struct record *record)
{
	const char *at, *end;

	*record = (struct record){ .header = (const void *)start };
	end = start + record->header->size;
	at = parse_fixed_part(record);
	record->has_stack = at < end;
	if (record->has_stack) {
		const struct tracecap_stack *stack = (const void *)at;

		must(!stack->reserved && stack->nr_kernel <= TRACECAP_MAX_KERNEL_CHAIN &&
		     stack->nr_chain <= TRACECAP_MAX_USER_CHAIN &&
		     stack->nr_segments <= TRACECAP_MAX_SEGMENTS);
		must(stack->nr_regs ==
		     (stack->flags & TRACECAP_STACK_NO_USER ? 0 : REG_PC_NUMBER + 1));
		record->stack = *stack;
		record->kernel = (const __u64 *)(stack + 1);
		record->regs = record->kernel + stack->nr_kernel;
		record->kernel_regs = record->regs + stack->nr_regs;
		record->chain = record->kernel_regs + stack->nr_kernel_regs;
		at = (const char *)(record->chain + stack->nr_chain);
	}
	for (unsigned int i = 0; i < record->stack.nr_segments; i++) {
		const struct tracecap_segment *segment = (const void *)at;

		must(at < end && segment->size && (segment->address | segment->size) % 8 == 0);
		must(segment->flags == TRACECAP_SEGMENT_KERNEL ? record->stack.nr_kernel_regs :
								 record->stack.nr_regs);
		record->segments[i] = segment;
		at += sizeof(*segment) + segment->size;
	}
	must(at == end);
}

bool reader_next(struct reader *reader, struct record *record)
{
	for (unsigned int tries = 0; tries < nr_rings(reader); tries++) {
		unsigned int i = reader->turn++ % nr_rings(reader);
		struct reader_ring *ring = &reader->rings[i];
		__u64 head;

		__atomic_store_n(&reader->controls[i].tail, ring->tail, __ATOMIC_RELEASE);
		head = __atomic_load_n(&reader->controls[i].head, __ATOMIC_ACQUIRE);
		if (head == ring->tail)
			continue;
		must(head - ring->tail <= ring_size(reader, i));
		parse_record(ring->data + ring->tail % ring_size(reader, i), record);
		must(record->header->size <= head - ring->tail);
		must(record->header->cpu == i / TRACECAP_RING_KINDS);
		must((record->header->type == TRACECAP_RECORD_SAMPLE) ==
		     (i % TRACECAP_RING_KINDS == TRACECAP_RING_SAMPLES));
		ring->tail += record->header->size;
		reader->read[i % TRACECAP_RING_KINDS]++;
		return true;
	}
	return false;
}

void reader_wait(struct reader *reader, struct record *record)
{
	while (!reader_next(reader, record))
		poll(&(struct pollfd){ .fd = reader->fd, .events = POLLIN }, 1, 5);
}

struct tracecap_counters reader_cpu_counters(struct reader *reader, unsigned int cpu)
{
	struct tracecap_status status = { REQUEST(status), .cpu = cpu };

	must(!request(reader->fd, TRACECAP_IOC_STATUS, &status));
	return status.counters;
}

struct tracecap_counters reader_counters(struct reader *reader)
{
	union {
		struct tracecap_counters counters;
		__u64 words[sizeof(struct tracecap_counters) / sizeof(__u64)];
	} sum = {}, one;

	for (unsigned int cpu = 0; cpu < reader->nr_cpus; cpu++) {
		one.counters = reader_cpu_counters(reader, cpu);
		for (size_t i = 0; i < sizeof(sum) / sizeof(__u64); i++)
			sum.words[i] += one.words[i];
	}
	return sum.counters;
}

bool reader_balances(struct reader *reader)
{
	struct tracecap_counters counted;
	struct record record;

	reader_stop(reader);
	while (reader_next(reader, &record))
		;
	counted = reader_counters(reader);
	return counted.samples == reader->read[TRACECAP_RING_SAMPLES] + counted.samples_lost &&
	       counted.sched == reader->read[TRACECAP_RING_SCHED] + counted.sched_lost;
}

const void *record_memory(const struct record *record, __u64 address, size_t size)
{
	for (unsigned int i = 0; i < record->stack.nr_segments; i++) {
		const struct tracecap_segment *segment = record->segments[i];

		if (address >= segment->address &&
		    address + size <= segment->address + segment->size)
			return (const char *)(segment + 1) + (address - segment->address);
	}
	return NULL;
}

pid_t child_prepare(void (*work)(void))
{
	pid_t pid = fork();
	int status;

	must(pid >= 0);
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close_range(3, ~0U, 0);
		raise(SIGSTOP);
		work();
		_exit(0);
	}
	must(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
	return pid;
}

void child_resume(pid_t pid)
{
	must(!kill(pid, SIGCONT));
}

void child_finish(pid_t pid)
{
	int status;

	must(waitpid(pid, &status, 0) == pid && !status);
}

void child_kill(pid_t pid)
{
	must(!kill(pid, SIGKILL) && waitpid(pid, NULL, 0) == pid);
}

void spin(void)
{
#ifdef __riscv
	/* Or GCC would leave the return address out of a leaf's frame record. */
	__asm__ volatile("" : : : "ra");
#endif
	for (;;)
		__asm__ volatile("" : : : "memory");
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(!sched_setaffinity(0, sizeof(set), &set));
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	must(fd >= 0 && write(fd, text, strlen(text)) > 0);
	close(fd);
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(memory != MAP_FAILED);
	return memory;
}
