// SPDX-License-Identifier: GPL-2.0-only
#include "perf/stack.h"
#include "base/sysfile.h"

struct perf_stack {
	struct raw_stack raw;
	struct segment segment;
	u64 regs[MAX_REGS];
};

struct perf_layout perf_layout_of_host(void)
{
	struct perf_layout layout = {
		.arch = arch_of_host(),
		.max_stack = sysfile_kernel("perf_event_max_stack", PERF_MAX_STACK_DEPTH),
	};

	for (unsigned int reg = 0; reg < layout.arch->nr_perf_regs; reg++) {
		if (layout.arch->perf_regs[reg] != NO_REG)
			layout.regs_mask |= BIT(reg);
	}
	return layout;
}

/* One list holds both chains, each after its marker. The user's starts with the program counter. */
static void parse_chains(const struct perf_layout *layout, struct cursor *cur,
			 struct raw_stack *stack)
{
	u64 count = cursor_u64(cur), user = 0, markers = 0;
	const u64 *entries = cursor_take_array(cur, count, sizeof(u64));

	if (!entries || !count)
		return;
	while (user < count && entries[user] != PERF_CONTEXT_USER)
		user++;
	if (entries[0] == PERF_CONTEXT_KERNEL) {
		stack->kernel = entries + 1;
		stack->nr_kernel = min(user - 1, (u64)TRACECAP_MAX_KERNEL_CHAIN);
		markers++;
	}
	if (user + 2 <= count) {
		stack->chain = entries + user + 2;
		stack->nr_chain = min(count - user - 2, (u64)TRACECAP_MAX_USER_CHAIN);
		markers++;
	}
	if (count - markers >= layout->max_stack)
		stack->flags |=
			stack->chain ? TRACECAP_STACK_CHAIN_LIMIT : TRACECAP_STACK_KERNEL_LIMIT;
}

static void parse_user(const struct perf_layout *layout, struct cursor *cur,
		       struct perf_stack *stack)
{
	struct raw_stack *raw = &stack->raw;
	u64 abi = cursor_u64(cur), size, copied, sp, skip;
	const u8 *data;

	if (abi == PERF_SAMPLE_REGS_ABI_NONE) {
		raw->flags |= TRACECAP_STACK_NO_USER;
		raw->nr_chain = 0;
		return;
	}
	if (abi == PERF_SAMPLE_REGS_ABI_32)
		raw->flags |= TRACECAP_STACK_COMPAT;
	for (u64 left = layout->regs_mask; left; left &= left - 1) {
		u8 reg = layout->arch->perf_regs[__builtin_ctzll(left)];

		stack->regs[reg] = cursor_u64(cur);
		raw->user.valid |= BIT(reg);
	}
	raw->user.values = stack->regs;

	size = cursor_u64(cur);
	data = cursor_take(cur, size);
	copied = size ? min(cursor_u64(cur), size) : 0;
	if (size)
		raw->flags |=
			copied == size ? TRACECAP_STACK_SNAPSHOT_LIMIT : TRACECAP_STACK_NO_TOP;
	sp = stack->regs[layout->arch->sp];
	skip = -sp % 8;
	if (data && copied >= skip + 8) {
		stack->segment =
			(struct segment){ sp + skip, data + skip, (copied - skip) & ~7, 0 };
		raw->segments = &stack->segment;
		raw->nr_segments = 1;
	}
}

const struct raw_stack *perf_stack_parse(const struct perf_layout *layout, struct cursor *cur,
					 struct arena *arena)
{
	struct perf_stack *stack = arena_alloc(arena, sizeof(*stack));

	if (!stack)
		return NULL;
	memset(stack, 0, sizeof(*stack));
	parse_chains(layout, cur, &stack->raw);
	parse_user(layout, cur, stack);
	return &stack->raw;
}
