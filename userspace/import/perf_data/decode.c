// SPDX-License-Identifier: GPL-2.0-only
/*
 * From perf's evidence for a stack to ours.
 *
 * perf has one call chain, in which markers divide the kernel's part from the user's, and the user's
 * starts with the program counter. Registers come in perf's own order. The snapshot starts at SP.
 */
#include "arch/arch.h"
#include "import/perf_data/decode.h"
#include "perf/sample.h"
#include "import/perf_data/tracepoint.h"
#include "perf/sched_switch.h"

/* A record has fewer than 64 KiB, so none of its lists has more words than this. */
#define MAX_WORDS (64 * KIB / sizeof(u64))
#define CONTEXT_USER_DEFERRED ((u64)-640) /* since Linux 6.19; a cookie follows it */
#define TRACE_FLAGS_INTERRUPT 0x18 /* TRACE_FLAG_HARDIRQ and TRACE_FLAG_SOFTIRQ */

struct perf_decoder {
	const struct perf_header *header; /* only for its file: the rest is the reader's */
	const struct arch *arch; /* NULL for a machine that we cannot unwind */
	struct raw_stack stack;
	struct segment segment;
	struct named_frame foreign;
	struct named_frame *foreign_list;
	u64 regs[MAX_REGS];
	u64 kernel[MAX_WORDS];
	u64 user[MAX_WORDS];
	u64 snapshot[MAX_WORDS];
};

struct perf_decoder *perf_decoder_new(const struct perf_header *header, u16 machine)
{
	struct perf_decoder *decoder = malloc(sizeof(*decoder));

	if (decoder) {
		decoder->header = header;
		decoder->arch = arch_by_machine(machine);
	}
	return decoder;
}

void perf_decoder_free(struct perf_decoder *decoder)
{
	free(decoder);
}

/* Divides the call chain. Returns the entries in the user's part. */
static u32 split_chain(struct perf_decoder *decoder, struct cursor chain, u64 context)
{
	u32 nr_user = 0;

	while (cursor_left(&chain)) {
		u64 address = cursor_u64(&chain);

		if (address >= (u64)PERF_CONTEXT_MAX)
			context = address;
		else if (context == (u64)PERF_CONTEXT_KERNEL)
			decoder->kernel[decoder->stack.nr_kernel++] = address;
		else if (context == (u64)PERF_CONTEXT_USER)
			decoder->user[nr_user++] = address;
	}
	if (context == CONTEXT_USER_DEFERRED)
		decoder->stack.flags |= STACK_NO_CHAIN;
	return nr_user;
}

/* The LBR gives the address of each call; one byte on stands in for its return address. */
static u32 take_lbr_calls(struct perf_decoder *decoder, struct cursor branches)
{
	u32 nr_user = 1;

	while (cursor_left(&branches)) {
		decoder->user[nr_user++] = cursor_u64(&branches) + 1;
		cursor_take_array(&branches, 2, sizeof(u64)); /* the target, and flags */
	}
	decoder->stack.flags |= STACK_FOREIGN_CHAIN;
	return nr_user;
}

static void take_registers(struct perf_decoder *decoder, u64 mask, struct cursor values)
{
	const struct arch *arch = decoder->arch;

	for (; mask && cursor_left(&values); mask &= mask - 1) {
		unsigned int number = __builtin_ctzll(mask);
		u8 reg = number < arch->nr_perf_regs ? arch->perf_regs[number] : NO_REG;
		u64 value = cursor_u64(&values);

		if (reg != NO_REG) {
			decoder->regs[reg] = value;
			decoder->stack.user.valid |= BIT(reg);
		}
	}
}

static void take_snapshot(struct perf_decoder *decoder, const struct perf_sample *sample)
{
	u64 sp = decoder->regs[decoder->arch->sp];
	struct segment *segment = &decoder->segment;
	struct cursor bytes = cursor_over(sample->stack, sample->stack_size);

	cursor_take(&bytes, -sp % sizeof(u64));
	*segment = (struct segment){
		.address = ALIGN_UP(sp, sizeof(u64)),
		.data = bytes.pos,
		.size = cursor_left(&bytes) / sizeof(u64) * sizeof(u64),
	};
	if (!segment->size || segment->address + segment->size < sp)
		return;
	if ((uintptr_t)segment->data % sizeof(u64))
		segment->data = memmove(decoder->snapshot, segment->data, segment->size);
	decoder->stack.segments = segment;
	decoder->stack.nr_segments = 1;
	if (sample->stack_full)
		decoder->stack.flags |= TRACECAP_STACK_SNAPSHOT_LIMIT;
}

/* An address in a guest or a hypervisor means nothing in the host's mappings. */
static void take_foreign(struct perf_decoder *decoder, const char *name, u64 address)
{
	decoder->foreign = (struct named_frame){
		.name = "",
		.path = name,
		.module = name,
		.build_id = "",
		.file = "",
		.address = address,
	};
	decoder->foreign_list = &decoder->foreign;
	decoder->stack = (struct raw_stack){
		.flags = STACK_NAMED,
		.named = &decoder->foreign_list,
		.nr_named = 1,
		.verdict = TRACEDEC_UNCHECKED,
	};
}

static void take_stack(struct perf_decoder *decoder, const struct perf_event_attr *attr,
		       const struct perf_sample *sample, bool in_kernel)
{
	const struct arch *arch = decoder->arch;
	bool has_chain = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
	u32 max_depth = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
	struct raw_stack *stack = &decoder->stack;
	u8 pc = arch ? arch->pc : 0;
	u32 nr_user;

	*stack = (struct raw_stack){
		.kernel = decoder->kernel,
		.chain = decoder->user + 1,
		.user.values = decoder->regs,
	};
	nr_user = split_chain(decoder, sample->chain,
			      in_kernel ? (u64)PERF_CONTEXT_KERNEL : (u64)PERF_CONTEXT_USER);

	/* The two halves share one limit. */
	if (stack->nr_kernel + nr_user == max_depth)
		stack->flags |= nr_user ? TRACECAP_STACK_CHAIN_LIMIT : TRACECAP_STACK_KERNEL_LIMIT;
	if (!has_chain || attr->exclude_callchain_user)
		stack->flags |= STACK_NO_CHAIN;
	if (in_kernel && !stack->nr_kernel) {
		decoder->kernel[stack->nr_kernel++] = sample->ip;
		stack->flags |= STACK_NO_KERNEL_CHAIN;
	}
	if (!in_kernel && !nr_user) {
		decoder->user[nr_user++] = sample->ip;
		stack->flags |= STACK_NO_CHAIN;
	}
	if (nr_user && (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
	    cursor_left(&sample->branches)) {
		stack->flags &= ~(STACK_NO_CHAIN | TRACECAP_STACK_CHAIN_LIMIT);
		nr_user = take_lbr_calls(decoder, sample->branches);
	}
	if (nr_user) {
		decoder->regs[pc] = decoder->user[0];
		stack->user.valid = BIT(pc);
		stack->nr_chain = nr_user - 1;
	}

	if (sample->regs_abi == PERF_SAMPLE_REGS_ABI_32)
		stack->flags |= TRACECAP_STACK_COMPAT;
	if (arch) {
		take_registers(decoder, attr->sample_regs_user, sample->regs);
		if (stack->user.valid & BIT(arch->sp))
			take_snapshot(decoder, sample);
	}

	/* Only if the kernel was asked for the user half does its absence show that there is none. */
	if (!stack->user.valid && !sample->regs_abi &&
	    !(stack->flags & TRACECAP_STACK_KERNEL_LIMIT) &&
	    (!(stack->flags & STACK_NO_CHAIN) || (attr->sample_type & PERF_SAMPLE_REGS_USER)))
		stack->flags |= TRACECAP_STACK_NO_USER;
}

static const struct raw_stack *stack_of(struct perf_decoder *decoder, const struct perf_item *item,
					const struct perf_sample *sample)
{
	const struct perf_event_attr *attr = &item->event->attr;
	u16 mode = item->record.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (!(attr->sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)))
		return NULL;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		take_foreign(decoder, "[guest]", sample->ip);
	else if (mode == PERF_RECORD_MISC_HYPERVISOR)
		take_foreign(decoder, "[hypervisor]", sample->ip);
	else
		take_stack(decoder, attr, sample, mode == PERF_RECORD_MISC_KERNEL);
	return &decoder->stack;
}

/* Makes a switch or a wake-up of a sample of one of the scheduler's tracepoints. */
static void as_sched_event(struct record *record, const struct perf_event *event, struct cursor raw)
{
	u32 tid = perf_field_value(event->tid, raw);

	if (event->role == PERF_SCHED_SWITCH) {
		u32 prev_tid = perf_field_value(event->prev_tid, raw);

		record->type = RECORD_SWITCH;
		record->sched = sched_switch_to(record->tid, prev_tid, tid);
		record->sched.state = sched_state_of_bits(perf_field_value(event->prev_state, raw));
		return;
	}
	record->type = RECORD_WAKE;
	record->wake = (struct wake_record){ .pid = ID_UNKNOWN, .tid = tid };
	if (event->role == PERF_SCHED_WAKEUP_NEW)
		record->wake.flags |= TRACECAP_WAKE_NEW;
	if (perf_field_value(event->flags, raw) & TRACE_FLAGS_INTERRUPT)
		record->wake.flags |= TRACECAP_WAKE_INTERRUPT;
}

static struct record event_at(enum record_type type, u64 time, const struct perf_origin *origin)
{
	return (struct record){
		.type = type,
		.cpu = origin->cpu,
		.time = time,
		.pid = origin->pid,
		.tid = origin->tid,
	};
}

static int decode_switch(const struct perf_item *item, struct record_sink *sink,
			 struct tracedec_error *err)
{
	struct cursor cur = perf_record_cursor(&item->record);
	u32 other_pid = ID_UNKNOWN, other_tid = ID_UNKNOWN;
	u16 misc = item->record.misc;
	struct perf_origin origin;
	struct record record;

	perf_origin_parse(item->event, &item->record, &origin);
	record = event_at(RECORD_SWITCH, item->time, &origin);
	if (item->record.type == PERF_RECORD_SWITCH_CPU_WIDE) {
		other_pid = cursor_u32(&cur);
		other_tid = cursor_u32(&cur);
	}
	if (misc & PERF_RECORD_MISC_SWITCH_OUT) {
		record.sched.next_pid = other_pid;
		record.sched.next_tid = other_tid;
		if (!(misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT))
			record.sched.state = TRACECAP_STATE_SLEEPING;
	} else {
		record.sched.next_pid = origin.pid;
		record.sched.next_tid = origin.tid;
		record.pid = ID_UNKNOWN;
		record.tid = ID_UNKNOWN;
	}
	return sink->put(sink, &record, err);
}

/* Returns 1 with a sample that has all its fields, 0 with one that is damaged, or an error. */
static int read_sample(struct perf_decoder *decoder, const struct perf_item *item,
		       struct perf_sample *sample, struct tracedec_error *err)
{
	ssize_t got;

	if (!perf_sample_parse(item->event, &item->record, sample))
		return 0;
	if (!item->record.stack_offset)
		return 1;
	got = perf_header_read_at(decoder->header, decoder->snapshot, sample->stack_size,
				  item->record.stack_offset, err);
	sample->stack = (const u8 *)decoder->snapshot;
	return got < 0 ? (int)got : got == sample->stack_size;
}

int perf_decode(struct perf_decoder *decoder, const struct perf_item *item,
		struct record_sink *sink, struct tracedec_error *err)
{
	const struct perf_event *event = item->event;
	struct perf_sample sample;
	struct record record;
	int whole, ret;

	if (item->record.type != PERF_RECORD_SAMPLE)
		return decode_switch(item, sink, err);

	whole = read_sample(decoder, item, &sample, err);
	if (whole < 0)
		return whole;
	record = event_at(RECORD_SAMPLE, item->time, &sample.origin);
	record.sample = (struct sample_record){ .period = sample.period, .counter = event->index };
	if (!whole)
		return sink->put(sink, &record, err) ?: 1;

	/* A thread that has exited has no id left for its last switch, but the tracepoint has. */
	if (event->role == PERF_SCHED_SWITCH && record.tid == ID_UNKNOWN)
		record.tid = perf_field_value(event->prev_tid, sample.raw);
	record.stack = stack_of(decoder, item, &sample);
	ret = sink->put(sink, &record, err);
	if (ret || event->role == PERF_SCHED_NONE)
		return ret;
	as_sched_event(&record, event, sample.raw);
	return sink->put(sink, &record, err);
}
