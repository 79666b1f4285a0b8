// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf has one call chain, in which context markers divide the kernel's part from the user's. The
 * user's starts with the program counter. Registers come in perf's own order, and the snapshot
 * starts at SP.
 */
#include "perf/stack.h"

#define CONTEXT_USER_DEFERRED ((u64)-640) /* since Linux 6.19; a cookie follows it */
#define ATTR_DEFER_CALLCHAIN BIT(38) /* among the flags that follow read_format */
#define MAX_DEFERRED_DEPTH 510 /* UNWIND_MAX_ENTRIES */

/* Either half may take every entry of the call chain, or else the sampled address. */
static size_t room_for_half(const struct perf_sample *sample)
{
	return (cursor_left(&sample->chain) + cursor_left(&sample->deferred_chain)) / sizeof(u64) +
	       1;
}

size_t perf_stack_size(const struct perf_sample *sample)
{
	size_t branches = cursor_left(&sample->branches) / PERF_BRANCH_ENTRY_SIZE;

	return sizeof(struct perf_stack) + (2 * room_for_half(sample) + branches) * sizeof(u64);
}

u64 perf_regs_mask(const struct arch *arch)
{
	u64 mask = 0;

	for (unsigned int reg = 0; reg < arch->nr_perf_regs; reg++) {
		if (arch->perf_regs[reg] != NO_REG)
			mask |= BIT(reg);
	}
	return mask;
}

bool perf_attr_defers_chain(const struct perf_event_attr *attr)
{
	struct cursor cur = cursor_over(attr, sizeof(*attr));

	cursor_take(&cur,
		    offsetof(struct perf_event_attr, read_format) + sizeof(attr->read_format));
	return cursor_u64(&cur) & ATTR_DEFER_CALLCHAIN;
}

bool perf_sample_cookie(const struct perf_sample *sample, u64 *cookie)
{
	struct cursor chain = sample->chain;

	while (cursor_left(&chain)) {
		if (cursor_u64(&chain) == CONTEXT_USER_DEFERRED) {
			*cookie = cursor_u64(&chain);
			return !chain.failed;
		}
	}
	return false;
}

/* Returns the number of entries that it has put in @user. */
static u32 split_chain(const struct perf_sample *sample, struct perf_stack *stack, u64 *user)
{
	u64 context = sample->in_kernel ? (u64)PERF_CONTEXT_KERNEL : (u64)PERF_CONTEXT_USER;
	struct cursor chain = sample->chain;
	u32 nr_user = 0;

	while (cursor_left(&chain)) {
		u64 address = cursor_u64(&chain);

		if (address >= (u64)PERF_CONTEXT_MAX)
			context = address;
		else if (context == (u64)PERF_CONTEXT_KERNEL)
			stack->addresses[stack->raw.nr_kernel++] = address;
		else if (context == (u64)PERF_CONTEXT_USER)
			user[nr_user++] = address;
	}
	if (context != CONTEXT_USER_DEFERRED)
		return nr_user;
	for (chain = sample->deferred_chain; cursor_left(&chain);)
		user[nr_user++] = cursor_u64(&chain);
	if (!nr_user)
		stack->raw.flags |= STACK_NO_CHAIN;
	return nr_user;
}

/* The LBR gives the address of each call; one byte on stands in for its return address. */
static u32 parse_lbr_calls(struct cursor branches, u64 *callers)
{
	u32 count = 0;

	while (cursor_left(&branches)) {
		callers[count++] = cursor_u64(&branches) + 1;
		cursor_take_array(&branches, 2, sizeof(u64)); /* the target, and flags */
	}
	return count;
}

static void parse_chains(const struct perf_event_attr *attr, const struct perf_sample *sample,
			 u8 pc, struct perf_stack *stack)
{
	u32 max_depth = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
	u64 *user = stack->addresses + room_for_half(sample);
	u32 nr_user = split_chain(sample, stack, user);
	struct raw_stack *raw = &stack->raw;

	/* The two halves share one limit, unless the user's is deferred. */
	if (cursor_left(&sample->deferred_chain))
		raw->flags |= (raw->nr_kernel == max_depth ? TRACECAP_STACK_KERNEL_LIMIT : 0) |
			      (nr_user == MAX_DEFERRED_DEPTH ? TRACECAP_STACK_CHAIN_LIMIT : 0);
	else if (raw->nr_kernel + nr_user == max_depth)
		raw->flags |= nr_user ? TRACECAP_STACK_CHAIN_LIMIT : TRACECAP_STACK_KERNEL_LIMIT;
	if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN) || attr->exclude_callchain_user)
		raw->flags |= STACK_NO_CHAIN;
	if (sample->in_kernel && !raw->nr_kernel) {
		stack->addresses[raw->nr_kernel++] = sample->ip;
		raw->flags |= STACK_NO_KERNEL_CHAIN;
	}
	if (!sample->in_kernel && !nr_user) {
		user[nr_user++] = sample->ip;
		raw->flags |= STACK_NO_CHAIN;
	}
	raw->chain = user + 1;
	if (!nr_user)
		return;
	stack->regs[pc] = user[0];
	raw->user.valid = BIT(pc);
	raw->nr_chain = nr_user - 1;
	if ((attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
	    cursor_left(&sample->branches)) {
		raw->flags &= ~(STACK_NO_CHAIN | TRACECAP_STACK_CHAIN_LIMIT);
		raw->flags |= STACK_FOREIGN_CHAIN;
		raw->nr_chain = parse_lbr_calls(sample->branches, user + 1);
	}
}

static void parse_registers(const struct arch *arch, u64 mask, struct cursor values,
			    struct perf_stack *stack)
{
	for (; mask && cursor_left(&values); mask &= mask - 1) {
		unsigned int number = __builtin_ctzll(mask);
		u8 reg = number < arch->nr_perf_regs ? arch->perf_regs[number] : NO_REG;
		u64 value = cursor_u64(&values);

		if (reg != NO_REG) {
			stack->regs[reg] = value;
			stack->raw.user.valid |= BIT(reg);
		}
	}
}

static void parse_snapshot(const struct perf_sample *sample, u64 sp, struct perf_stack *stack)
{
	struct cursor bytes = cursor_over(sample->stack, sample->stack_size);
	struct segment *segment = &stack->segment;

	/* They are the upper half of the copy's size. */
	if (sp % sizeof(u64) == sizeof(u32) && sample->stack_size) {
		bytes.pos -= sizeof(u32);
		sp -= sizeof(u32);
	}
	cursor_take(&bytes, -sp % sizeof(u64));
	*segment = (struct segment){
		.address = ALIGN_UP(sp, sizeof(u64)),
		.data = bytes.pos,
		.size = cursor_left(&bytes) / sizeof(u64) * sizeof(u64),
	};
	if (!segment->size || segment->address + segment->size < sp)
		return;
	stack->raw.segments = segment;
	stack->raw.nr_segments = 1;
	stack->raw.flags |=
		sample->stack_full ? TRACECAP_STACK_SNAPSHOT_LIMIT : STACK_MAY_END_AT_HOLE;
}

void perf_stack_parse(const struct arch *arch, const struct perf_event_attr *attr,
		      const struct perf_sample *sample, struct perf_stack *stack)
{
	struct raw_stack *raw = &stack->raw;

	*raw = (struct raw_stack){ .kernel = stack->addresses, .user.values = stack->regs };
	parse_chains(attr, sample, arch ? arch->pc : 0, stack);
	if (sample->regs_abi == PERF_SAMPLE_REGS_ABI_32 && (!arch || arch->word_size > sizeof(u32)))
		raw->flags |= TRACECAP_STACK_COMPAT;
	if (arch) {
		parse_registers(arch, attr->sample_regs_user, sample->regs, stack);
		if (raw->user.valid & BIT(arch->sp))
			parse_snapshot(sample, stack->regs[arch->sp], stack);
	}

	/* Only if the kernel was asked for the user half does its absence show that there is none. */
	if (!raw->user.valid && !sample->regs_abi && !(raw->flags & TRACECAP_STACK_KERNEL_LIMIT) &&
	    (!(raw->flags & STACK_NO_CHAIN) || (attr->sample_type & PERF_SAMPLE_REGS_USER)))
		raw->flags |= TRACECAP_STACK_NO_USER;
}
