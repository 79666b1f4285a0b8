/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A reader of /dev/tracecap for the driver's tests. It shares no code with tracedec's, and checks
 * every record that it reads. An unexpected failure ends the test with abort().
 */
#ifndef SELFTESTS_READER_H
#define SELFTESTS_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <uapi/tracecap.h>

#define DEVICE "/dev/tracecap"
#define REQUEST(type) .request = { sizeof(type), TRACECAP_ABI_VERSION }
#define KiB ((size_t)1024)

#define must(condition) ((condition) ? (void)0 : must_fail(#condition, __FILE__, __LINE__))
void must_fail(const char *condition, const char *file, int line) __attribute__((noreturn));

#ifdef __x86_64__
enum {
	REG_SP_NUMBER = 7,
	REG_PC_NUMBER = 16,
	RED_ZONE = 128
};
#elif defined(__arm__)
enum {
	REG_SP_NUMBER = 13,
	REG_PC_NUMBER = 15,
	RED_ZONE = 0
};
#elif defined(__riscv)
enum {
	REG_SP_NUMBER = 2,
	REG_PC_NUMBER = 32,
	RED_ZONE = 0
};
#else
enum {
	REG_SP_NUMBER = 31,
	REG_PC_NUMBER = 32,
	RED_ZONE = 0
};
#endif

/* A parsed record. @stack is zeroed if there is none. */
struct record {
	union {
		const struct tracecap_header *header;
		const struct tracecap_sample *sample;
		const struct tracecap_switch *sched;
		const struct tracecap_wake *wake;
	};
	bool has_stack;
	struct tracecap_stack stack;
	const __u64 *kernel, *regs, *kernel_regs, *chain;
	const struct tracecap_segment *segments[TRACECAP_MAX_SEGMENTS];
};

struct reader {
	int fd;
	unsigned int nr_cpus;
	struct tracecap_config config;
	struct tracecap_ring_control *controls;
	struct reader_ring {
		const char *data;
		__u64 tail;
	} * rings;
	unsigned int turn;
	__u64 read[TRACECAP_RING_KINDS];
};

/* Processes, with snapshots of 256 KiB and no scheduler records, unless a test changes that. */
struct tracecap_config default_config(void);
struct tracecap_config sched_config(__u32 wait_stacks);
struct tracecap_counter clock_counter(__u32 id);

/* Returns 0 or the errno. */
int request(int fd, unsigned long command, void *argument);
int request_plain(int fd, unsigned long command);
int request_id(int fd, unsigned long command, __u32 id);

void reader_open(struct reader *reader, struct tracecap_config config);
void reader_close(struct reader *reader);

/* Adds @pid unless it is zero, adds a cpu-clock counter with id 0 if @sample, and starts. */
void reader_start(struct reader *reader, pid_t pid, bool sample);
void reader_stop(struct reader *reader);

/* The record stays valid until the next call. reader_wait() returns only with one. */
bool reader_next(struct reader *reader, struct record *record);
void reader_wait(struct reader *reader, struct record *record);

struct tracecap_counters reader_cpu_counters(struct reader *reader, unsigned int cpu);
struct tracecap_counters reader_counters(struct reader *reader);

/* Stops, reads the rest, and tells whether all that was counted was either read or lost. */
bool reader_balances(struct reader *reader);

/* The copy of @size bytes at @address in one of the record's segments, or NULL. */
const void *record_memory(const struct record *record, __u64 address, size_t size);

/* Forks a child that stops itself before it calls @work, and dies with its parent. */
pid_t child_prepare(void (*work)(void));
void child_resume(pid_t pid);
void child_finish(pid_t pid);
void child_kill(pid_t pid);

bool kernel_has_kmemleak(void);
void spin(void) __attribute__((noreturn));
void pin_to_cpu(int cpu);
void write_file(const char *path, const char *text);

/* Zeroed memory that children share. */
void *shared_memory(size_t size);

#endif
