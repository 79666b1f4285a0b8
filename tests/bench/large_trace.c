// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes a trace of a shape that costs the decoder much memory, in less time than a recording of it
 * would take.
 *
 * Usage: large_trace SHAPE COUNT >FILE
 *   forks    a server with 300 mappings forks COUNT children, which have one sample each
 *   threads  COUNT threads take turns for two seconds, and each runs for 100 µs at a time
 *   samples  four threads, each on its own CPU, have COUNT samples of 4,096 different stacks
 */
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "trace/tdc/writer.h"

#define PID 1000
#define TEXT 0x400000
#define MAPPING_SIZE MIB
#define NR_MAPPINGS 300
#define STEP_NS (100 * NSEC_PER_USEC)
#define BATCH_NS (250 * NSEC_PER_MSEC)
#define NR_CPUS 4
#define DEPTH 12
#define X86_64_PC 16

struct trace {
	struct writer *writer;
	u64 time;
	u32 cpu;
};

static int write_chunk(struct chunk_sink *sink, const void *data, size_t size,
		       struct tracedec_error *err)
{
	return fwrite(data, size, 1, stdout) ? 0 : fail(err, -errno, "cannot write: %m");
}

static void check(int ret, const struct tracedec_error *err)
{
	if (!ret)
		return;
	fprintf(stderr, "large_trace: %s\n", err->message);
	exit(1);
}

static void put(struct trace *trace, u32 pid, u32 tid, struct record record)
{
	struct tracedec_error err;

	record.time = trace->time;
	record.cpu = trace->cpu;
	record.pid = pid;
	record.tid = tid;
	check(writer_put(trace->writer, &record, &err), &err);
}

static void advance(struct trace *trace)
{
	struct tracedec_error err;

	trace->time += STEP_NS;
	if (trace->time % BATCH_NS == 0)
		check(writer_flush(trace->writer, trace->time, &err), &err);
}

/* Each bit of @path chooses one of two call sites. */
static void put_with_stack(struct trace *trace, u32 pid, u32 tid, struct record record, u64 path)
{
	const u64 regs[X86_64_PC + 1] = { [X86_64_PC] = TEXT };
	u64 chain[DEPTH];
	const struct raw_stack stack = { .user = { regs, BIT(X86_64_PC) },
					 .chain = chain,
					 .nr_chain = DEPTH };

	for (u64 i = 0; i < DEPTH; i++)
		chain[i] = TEXT + 0x100 * (2 * i + 1 + (path >> i & 1));
	record.stack = &stack;
	put(trace, pid, tid, record);
}

static void put_sample(struct trace *trace, u32 pid, u32 tid, u64 path)
{
	put_with_stack(trace, pid, tid,
		       (struct record){ .type = RECORD_SAMPLE, .sample.period = STEP_NS }, path);
}

static void put_fork(struct trace *trace, u32 pid, u32 tid)
{
	put(trace, pid, tid, (struct record){ .type = RECORD_FORK, .fork = { PID, PID } });
}

static void start(struct trace *trace)
{
	const struct host_record host = { .machine = EM_X86_64,
					  .nr_cpus = NR_CPUS,
					  .backend = "bpf",
					  .kernel_release = "",
					  .kernel_build_id = "",
					  .command = "server" };
	const struct counter_record clock = { .flags = COUNTER_CLOCK,
					      .period = STEP_NS,
					      .name = "cpu-clock" };
	char path[32];

	put(trace, ID_UNKNOWN, ID_UNKNOWN, (struct record){ .type = RECORD_HOST, .host = host });
	put(trace, ID_UNKNOWN, ID_UNKNOWN,
	    (struct record){ .type = RECORD_COUNTER, .counter = clock });
	put(trace, PID, PID, (struct record){ .type = RECORD_THREAD, .thread.comm = "server" });
	for (unsigned int i = 0; i < NR_MAPPINGS; i++) {
		const struct map_record map = { .start = TEXT + i * MAPPING_SIZE,
						.size = MAPPING_SIZE,
						.file.path = path };

		snprintf(path, sizeof(path), "/nonexistent/lib%u.so", i);
		put(trace, PID, PID, (struct record){ .type = RECORD_MAP, .map = map });
	}
}

static void write_forks(struct trace *trace, u32 count)
{
	for (u32 child = PID + 1; child <= PID + count; child++) {
		put_fork(trace, child, child);
		advance(trace);
		put_sample(trace, child, child, 0);
		advance(trace);
		put(trace, child, child, (struct record){ .type = RECORD_EXIT });
	}
}

static void write_threads(struct trace *trace, u32 count)
{
	for (u32 i = 1; i < count; i++)
		put_fork(trace, PID, PID + i);
	for (u32 turn = 0; turn < 2 * NSEC_PER_SEC / STEP_NS; turn++) {
		const struct switch_record sched = { PID, PID + (turn + 1) % count,
						     TRACECAP_STATE_SLEEPING, NULL };

		put_sample(trace, PID, PID + turn % count, turn % 4);
		advance(trace);
		put_with_stack(trace, PID, PID + turn % count,
			       (struct record){ .type = RECORD_SWITCH, .sched = sched }, 0);
	}
}

static void write_samples(struct trace *trace, u32 count)
{
	for (u32 i = 1; i < NR_CPUS; i++)
		put_fork(trace, PID, PID + i);
	for (u32 i = 0; i < count; i++) {
		trace->cpu = i % NR_CPUS;
		put_sample(trace, PID, PID + trace->cpu, hash_pair(i, 0));
		advance(trace);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*write)(struct trace *trace, u32 count);
	} shapes[] = { { "forks", write_forks },
		       { "threads", write_threads },
		       { "samples", write_samples } };
	u32 count = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
	struct chunk_sink sink = { write_chunk };
	struct trace trace = { .time = NSEC_PER_SEC };
	struct tracedec_error err;

	for (size_t i = 0; count && i < ARRAY_SIZE(shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) != 0)
			continue;
		trace.writer = writer_new(&sink, 1);
		check(trace.writer ? 0 : fail_memory(&err), &err);
		start(&trace);
		shapes[i].write(&trace, count);
		check(writer_finish(trace.writer, trace.time + 1, &err), &err);
		writer_free(trace.writer);
		return !!fflush(stdout);
	}
	fputs("usage: large_trace forks|threads|samples COUNT >FILE\n", stderr);
	return 2;
}
