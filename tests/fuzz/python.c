// SPDX-License-Identifier: GPL-2.0-only
/*
 * CPython's reader on the memory of a process. An input is the thread pointer, the addresses of
 * SYMBOLS, and then ranges of memory: an address, a size in 32 bits, and the bytes.
 *
 * To make a seed, run tests/workloads/python/fuzz_seed.py with some version of Python. It runs this
 * program on itself, which then writes out all that the reader has read.
 */
#include <unistd.h>

#include "runtime/python/reader.h"
#include "runtime/remote_list.h"
#include "support/fake_runtime.h"
#include "support/live_memory.h"

#define SNAPSHOT_SIZE 512

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static const char *const symbols[] = { "_PyRuntime",	  "PyCode_Type",
				       "Py_Version",	  "PyIter_Send",
				       "PyFrame_GetCode", "_PyEval_EvalFrameDefault",
				       "PyFunction_Type" };

static struct tracecap_list_walk walk;

static int set_list(struct runtime_process *process, const struct tracecap_list_walk *wanted)
{
	walk = *wanted;
	return 1;
}

/* Does what the kernel side would, and gives the reader that sample. */
static void sample(struct fake_runtime *fake, u64 thread_pointer)
{
	static struct {
		struct tracecap_list header;
		struct tracecap_list_node nodes[TRACECAP_MAX_LIST_NODES];
	} list;
	static const u64 regs[MAX_REGS];
	struct list_copy copy = {};
	u8 snapshot[SNAPSHOT_SIZE] = {};
	struct segment segments[2];
	struct raw_stack stack = { .flags = TRACECAP_STACK_SNAPSHOT_LIMIT,
				   .nr_segments = ARRAY_SIZE(segments),
				   .segments = segments,
				   .user = { regs, BIT(MAX_REGS) - 1 } };
	struct record event = { .type = RECORD_SAMPLE, .pid = 1, .tid = 1, .stack = &stack };

	for (size_t i = 0; i < TRACECAP_LIST_HEADS && !copy.count; i++)
		copy = remote_list_copy(&fake->process, &walk, &walk.heads[i], thread_pointer,
					list.nodes);
	list.header =
		(struct tracecap_list){ thread_pointer, copy.header.head, 1, copy.header.end };
	runtime_read(&fake->process, copy.header.head, snapshot, sizeof(snapshot));
	segments[0] = (struct segment){ copy.header.head, snapshot, sizeof(snapshot) };
	segments[1] = (struct segment){ 0, (const u8 *)&list,
					sizeof(list.header) + copy.count * sizeof(*list.nodes),
					SEGMENT_LIST };
	if (fake_runtime_event(fake, &event) || fake->stack.frames.count > copy.count + 1)
		abort();

	/* The same thread, as one that was blocked when the recording began. */
	event.type = RECORD_SWITCH;
	event.cpu = ID_UNKNOWN;
	event.time = NSEC_PER_SEC;
	stack.nr_segments = 1;
	if (fake_runtime_event(fake, &event))
		abort();
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct cursor cur = cursor_over(data, size);
	u64 thread_pointer = cursor_u64(&cur);
	struct fake_runtime fake;
	struct runtime_host host;

	fake_runtime_init(&fake, &python_reader, &arch_x86_64);
	host = *fake.process.host;
	host.set_list = set_list;
	if (getenv("PYTHON_FUZZ_SEED")) {
		host.read = read_live_process;
		fake.process.pid = getppid();
	}
	fake.process.host = &host;
	fake.process.now = 1;
	walk = (struct tracecap_list_walk){};
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		fake_runtime_export(&fake, symbols[i], cursor_u64(&cur));
	while (cursor_left(&cur)) {
		u64 address = cursor_u64(&cur);
		u32 length = cursor_u32(&cur);
		const u8 *bytes = cursor_take(&cur, length);

		if (cur.failed)
			break;
		fake_runtime_map(&fake, address, bytes, length);
	}
	if (python_reader.attach(&fake.process))
		abort();
	sample(&fake, thread_pointer);
	if (fake.reads > MAX_READ_BUDGET + 2 * READS_PER_EVENT)
		abort();
	fake_runtime_free(&fake);
	return 0;
}
