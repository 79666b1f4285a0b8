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

/* A sample that was taken in the tracepoint of its timer starts with the frames of that interrupt. */
static u32 count_interrupt_frames(struct layout *symbols, const struct raw_stack *stack)
{
	u32 count = 0;

	for (u32 i = 0; i < stack->nr_kernel; i++) {
		const struct mapping *mapping = layout_find(symbols, stack->kernel[i] - 1);

		if (mapping && arch_is_interrupt_entry(mapping->symbol))
			count = i + 1;
		else if (count)
			break;
	}
	return count;
}

static u32 count_own_frames(struct layout *symbols, const struct raw_stack *stack, bool in_probe)
{
	if (stack->flags & TRACECAP_STACK_TIMER)
		return count_interrupt_frames(symbols, stack);
	return in_probe ? count_probe_frames(symbols, stack) : 0;
}

/* A function's first byte may come after a symbol that only names its padding. */
static bool is_padding(const struct mapping *symbol)
{
	return starts_with(symbol->symbol, "__pfx_");
}

static bool frame_is_in(const struct unwind_frame *frame, const char *const *prefixes)
{
	return frame->info->mapping && arch_kernel_lists(prefixes, frame->info->mapping->symbol);
}

/*
 * Under an NMI the kernel's unwinder gives up in healthy code: where entry code or a retpoline has
 * no row, and at once in a context switch, where SP is already that of the next task. Only the
 * module says so, but no other function than entry code is a whole chain by itself.
 */
static bool lacks_outer_frames(const struct arch *arch, const struct raw_stack *stack,
			       const struct unwind_result *result)
{
	const struct arch_kernel *kernel = arch->kernel;
	const struct unwind_frame *last = &result->frames.items[result->frames.count - 1];
	const struct mapping *symbol = last->info->mapping;
	bool failed = stack->flags & TRACECAP_STACK_KERNEL_ERROR;

	if (!kernel->entry_code || !symbol || !symbol->symbol[0] || symbol->path[0] ||
	    stack->flags & (TRACECAP_STACK_KERNEL_LIMIT | STACK_NO_KERNEL_CHAIN))
		return false;
	if (frame_is_in(last, kernel->entry_code))
		return failed;
	/* From a retpoline it takes the target for a caller, and may get no further. */
	if (frame_is_in(last, kernel->thunks) ||
	    (result->frames.count == 2 && frame_is_in(last - 1, kernel->thunks)))
		return true;
	return result->frames.count == 1 && (failed || stack->user.valid & BIT(arch->sp));
}

/* At a function's first instruction its caller is in the link register, and in no frame record. */
static bool lacks_direct_caller(const struct arch *arch, const struct raw_stack *stack,
				const struct unwind_result *result)
{
	const struct unwind_frame *leaf = result->frames.items;
	const struct mapping *symbol = leaf->info->mapping;

	return arch->kernel->frame_pointers && result->frames.count > 1 && symbol &&
	       symbol->symbol[0] && leaf->pc == symbol->start &&
	       !(stack->flags & TRACECAP_STACK_LINK_REGISTER);
}

/*
 * perf takes the user's registers from the kernel stack even if the entry code has yet to put them
 * there, and so gives those of an earlier entry. Our own capture looks at SP first.
 */
bool kernel_chain_precedes_user_regs(const struct arch *arch, const struct raw_stack *stack,
				     const struct unwind_result *chain)
{
	const struct unwind_frame *leaf = chain->frames.items;

	if (!arch || !chain->frames.count || !frame_is_in(leaf, arch->kernel->entry_code))
		return false;
	/* Where perf has noticed, it gives no registers, but still starts its chain from them. */
	if (stack->user.valid == BIT(arch->pc))
		return !stack->nr_chain && !(stack->flags & STACK_NO_KERNEL_CHAIN);
	return registers_lost_in_nmi(arch, &stack->user) &&
	       !frame_is_in(leaf, arch->kernel->exit_code);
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
	in_probe |= stack->flags & (TRACECAP_STACK_TRACEPOINT | TRACECAP_STACK_TIMER);
	for (u32 i = count_own_frames(symbols, stack, in_probe); i < stack->nr_kernel; i++) {
		u64 pc = stack->kernel[i];
		const struct mapping *mapping = layout_find(symbols, pc - !!i);
		bool interrupted;

		if (i && mapping && is_padding(mapping))
			mapping = NULL;
		/* An interrupt can hit a function's first byte, and a new thread returns to one. */
		interrupted = !i || (!mapping && layout_find(symbols, pc));
		if (!mapping)
			mapping = layout_find(symbols, pc) ?: layout_find(modules, pc);
		result->frames.items[result->frames.count++] = (struct unwind_frame){
			.info = pc_info_in_kernel(pc_cache, mapping, pc - !interrupted),
			.pc = pc,
			.method = i + 1 < stack->nr_kernel ? METHOD_CHAIN : METHOD_NONE,
			.interrupted = interrupted,
		};
	}
	if (!in_probe && pc_cache->arch && lacks_direct_caller(pc_cache->arch, stack, result)) {
		result->frames.items[0].gap = true;
		result->verdict = TRACEDEC_RECOVERED;
	}
	if (!in_probe && pc_cache->arch && lacks_outer_frames(pc_cache->arch, stack, result)) {
		bool goes_on = !(stack->flags & TRACECAP_STACK_NO_USER);

		result->frames.items[result->frames.count - 1].gap = goes_on;
		result->end = END_NO_CALLER;
		result->verdict = goes_on ? TRACEDEC_RECOVERED : TRACEDEC_TRUNCATED;
	} else if (stack->flags & TRACECAP_STACK_KERNEL_ERROR) {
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
