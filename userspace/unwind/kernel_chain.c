// SPDX-License-Identifier: GPL-2.0-only
/* The kernel half of a stack, as the kernel's own unwinder gave it. */
#include "base/strview.h"
#include "unwind/unwind.h"

#define MAX_PROBE_FRAMES 6U

/* A chain that was taken in a scheduler probe starts with the probe's own frames. */
static u32 count_probe_frames(struct layout *symbols, const struct raw_stack *stack)
{
	static const char *const prefixes[] = { "bpf_prog_",	"bpf_trace_run", "__bpf_trace_",
						"__traceiter_", "bpf_get_stack", "perf_trace_" };
	u32 count = 0;

	for (u32 i = 0; i < min(stack->nr_kernel, MAX_PROBE_FRAMES); i++) {
		const struct mapping *mapping = layout_find(symbols, stack->kernel[i] - 1);

		for (size_t j = 0; mapping && j < ARRAY_SIZE(prefixes); j++) {
			if (starts_with(mapping->symbol, prefixes[j]))
				count = i + 1;
		}
	}
	return count;
}

int unwind_kernel_chain(struct pc_cache *pc_cache, struct layout *symbols, struct layout *modules,
			const struct raw_stack *stack, bool in_probe, struct unwind_result *result)
{
	result->frames.count = 0;
	result->verdict = TRACEDEC_COMPLETE;
	result->end = END_ROOT;
	if (!stack->nr_kernel)
		return 0;
	if (!array_reserve(&result->frames, stack->nr_kernel))
		return -ENOMEM;
	for (u32 i = in_probe ? count_probe_frames(symbols, stack) : 0; i < stack->nr_kernel; i++) {
		u64 pc = stack->kernel[i];
		const struct mapping *mapping = layout_find(symbols, pc - !!i);
		/* An interrupt can hit a function's first byte, and a new thread returns to one. */
		bool interrupted = !i || (!mapping && layout_find(symbols, pc));

		if (!mapping)
			mapping = layout_find(symbols, pc) ?: layout_find(modules, pc);
		result->frames.items[result->frames.count++] = (struct unwind_frame){
			.info = pc_info_in_kernel(pc_cache, mapping, pc - !interrupted),
			.pc = pc,
			.method = i + 1 < stack->nr_kernel ? METHOD_CHAIN : METHOD_NONE,
			.interrupted = interrupted,
		};
	}
	if (stack->flags & TRACECAP_STACK_KERNEL_ERROR) {
		result->end = END_FAULT;
		result->verdict = TRACEDEC_BROKEN;
	} else if (stack->flags & TRACECAP_STACK_KERNEL_LIMIT) {
		result->end = END_CHAIN_LIMIT;
		result->verdict = TRACEDEC_TRUNCATED;
	} else if (stack->flags & STACK_NO_KERNEL_CHAIN) {
		result->end = END_NO_EVIDENCE;
		result->verdict = TRACEDEC_UNCHECKED;
	}
	return pc_cache->failed ? -ENOMEM : 0;
}
