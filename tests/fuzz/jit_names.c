// SPDX-License-Identifier: GPL-2.0-only
/* A perf map or a jitdump, read in two pieces; then all that the decoder would ask of its names. */
#include <stdlib.h>

#include "image/jit/jit_names.h"
#include "image/jit/jit_reader.h"
#include "runtime/runtime.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

struct consumer {
	struct record_sink sink;
	struct jit_names *names;
};

static void ask(struct jit_names *names, u64 address, u64 time)
{
	struct jit_owner owner = { .until = UINT64_MAX };
	struct source_line line;
	const struct rule *rule;
	struct jit_match match;
	struct symbol symbol;
	size_t size;
	u64 start;

	jit_names_find(names, &owner, address, time, &match);
	if (!match.code)
		return;
	jit_code_symbol(match.code, &symbol);
	if (address - symbol.start >= symbol.size || match.from > time || match.until < time)
		abort();
	jit_code_rule_on(match.code, &arch_x86_64, address, &rule);
	jit_code_line(match.code, address, &line);
	jit_code_text(match.code, &start, &size);
}

static int put(struct record_sink *sink, const struct record *record, struct tracedec_error *err)
{
	struct jit_names *names = container_of(sink, struct consumer, sink)->names;
	int ret;

	if (record->type != RECORD_JIT)
		return 0;
	ret = jit_names_add(names, record, err);
	ask(names, record->jit.start, record->time);
	ask(names, record->jit.start + record->jit.size / 2, record->time / 2);
	return ret;
}

static bool never_gone(void *arg, u32 pid, u64 space_time, u64 address)
{
	return false;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct consumer consumer = { { put }, jit_names_new(runtime_claim_jit) };
	struct jit_clock clock = { .monotonic = true, .tick_ns = 0.4, .time = NSEC_PER_SEC };
	struct jit_reader reader = {
		.sink = &consumer.sink,
		.path = "input",
		.clock = &clock,
		.origin = size > 1 && data[1] == 'T' ? JIT_DUMP : JIT_PERF_MAP,
	};

	if (jit_reader_feed(&reader, data, size / 2, 1, 2, NULL) ||
	    jit_reader_feed(&reader, data + size / 2, size - size / 2, 3, 4, NULL) ||
	    jit_reader_finish(&reader, 5, NULL))
		abort();
	jit_names_expire(consumer.names, 4, never_gone, NULL);
	jit_names_free(consumer.names);
	return 0;
}
