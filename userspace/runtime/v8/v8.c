// SPDX-License-Identifier: GPL-2.0-only
/* Node.js, and any other program that embeds a V8 of one of Node's versions. */
#include "base/strview.h"
#include "runtime/runtime.h"
#include "runtime/v8/v8.h"

/* The old copy of a young closure lasts for one minor collection, which may be milliseconds. */
#define DRAIN_INTERVAL_NS (5 * NSEC_PER_MSEC)

#define MAX_CACHED_BYTES (24 * MIB)

/* While the loader maps a library, the addresses of its variables briefly hold other bytes. */
#define LOADING_NS (20 * NSEC_PER_MSEC)

/* A heap is polled at each drain for this long after its last frame. */
#define ACTIVE_NS NSEC_PER_SEC

static void empty_cache(struct v8 *v8)
{
	v8_codes_free(v8);
	v8_functions_free(v8);
	v8_heaps_free(v8);
	table_free(&v8->map_types);
	table_free(&v8->interpreter_pcs);
	v8->stream_map = 0;
	v8->cached_bytes = 0;
}

static int v8_attach(struct runtime_process *process)
{
	struct v8 *v8 = calloc(1, sizeof(*v8));

	if (!v8)
		return -ENOMEM;
	process->state = v8;
	v8->process = process;
	v8->interpreter_pcs = TABLE_OF_KEYS(u64);
	v8_objects_init(v8);
	v8_heaps_init(v8);
	v8_functions_init(v8);
	v8_codes_init(v8);
	v8->regexp = managed_function_new("[regexp]", "", "");
	return v8->regexp ? 0 : -ENOMEM;
}

static void v8_detach(struct runtime_process *process)
{
	struct v8 *v8 = process->state;

	if (!v8)
		return;
	empty_cache(v8);
	free(v8->regexp);
	free(v8);
}

static void find_version(struct v8 *v8)
{
	struct runtime_process *process = v8->process;
	char reason[64];

	if (v8->refused_since == NEVER ||
	    (v8->refused_since && process->now - v8->refused_since < LOADING_NS))
		return;
	v8->ready = v8_find_layout(process, &v8->layout, reason, sizeof(reason));
	if (v8->ready || !*reason)
		return;
	if (v8->refused_since)
		runtime_warn(process, RUNTIME_UNKNOWN_VERSION, "%s", reason);
	v8->refused_since = v8->refused_since ? NEVER : process->now;
}

static int v8_read_stack(struct runtime_process *process, const struct record *event,
			 struct managed_stack *stack)
{
	struct v8 *v8 = process->state;

	if (!v8->ready)
		find_version(v8);
	if (!v8->ready)
		return 0;
	if (v8->cached_bytes > MAX_CACHED_BYTES)
		empty_cache(v8);
	v8_read_frames(v8, event, stack);
	return v8->out_of_memory ? -ENOMEM : 0;
}

/* The sooner a collection is noticed, the fewer events are in doubt. */
static int v8_begin_drain(struct runtime_process *process)
{
	struct v8 *v8 = process->state;

	array_for_each(heap, &v8->heaps) {
		if (process->now - (*heap)->used < ACTIVE_NS)
			v8_poll_heap(v8, *heap);
	}
	return 0;
}

static const struct runtime_reader v8_reader = {
	.name = "V8",
	.symbol = V8_MAJOR_SYMBOL,
	.drain_interval_ns = DRAIN_INTERVAL_NS,
	.attach = v8_attach,
	.detach = v8_detach,
	.read_stack = v8_read_stack,
	.begin_drain = v8_begin_drain,
};

/* In a perf map or a jitdump, a name begins with the kind of its code. */
static enum jit_claim claim_code(const char *name)
{
	static const char *const kinds[] = { "JS:",   "LazyCompile:", "Function:", "Script:",
					     "Eval:", "Stub:",	      NULL };

	return starts_with_any(name, kinds) ? JIT_CLAIM_THIS : JIT_CLAIM_NONE;
}

const struct runtime runtime_v8 = {
	.name = "Node.js",
	.file_prefixes = { "node", "libnode." },
	.jit_hint = "run node with --perf-basic-prof, or --perf-prof for a jitdump",
	.jit = { .claim = claim_code, .links_frame_records = true },
	.reader = &v8_reader,
};
