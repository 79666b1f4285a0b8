// SPDX-License-Identifier: GPL-2.0-only
/* Bytes into events. encoder.c mirrors this file function by function. */
#include "base/arena.h"
#include "trace/tdc/events.h"
#include "trace/tdc/frames.h"
#include "trace/tdc/history.h"
#include "trace/tdc/wire.h"
#include "trace/tdc/words.h"

#define MAX_CHUNK_FRAMES (2 * MAX_CHAIN_DEPTH)

struct decoder {
	struct word_decoder words;
	struct cursor body; /* of the event at hand */
	struct history history;
	struct arena arena;
	ARRAY(struct named_frame *) frames; /* all that the chunk has defined, in @arena */
	ARRAY(struct named_frame *) named;
	struct raw_stack stack;
	struct segment segments[TRACECAP_MAX_SEGMENTS];
};

struct decoder *decoder_new(void)
{
	return calloc(1, sizeof(struct decoder));
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	history_free(&decoder->history);
	arena_free(&decoder->arena);
	array_free(&decoder->frames);
	array_free(&decoder->named);
	free(decoder);
}

void decoder_start(struct decoder *decoder, struct cursor payload)
{
	u64 count = cursor_varint(&payload), sizes[NR_STREAMS] = {};

	for (u64 i = 0; i < count && !payload.failed; i++) {
		u64 size = cursor_varint(&payload);

		if (i < NR_STREAMS)
			sizes[i] = size;
	}
	for (int i = 0; i < NR_STREAMS; i++)
		decoder->words.streams[i] = cursor_split(&payload, sizes[i]);
	words_forget(&decoder->words.memory);
	history_clear(&decoder->history);
	arena_free(&decoder->arena);
	decoder->frames.count = 0;
}

static u64 get_number(struct decoder *decoder)
{
	return cursor_varint(&decoder->body);
}

/* Returns the thread's index in the history, or a negative errno value. */
static int get_thread(struct decoder *decoder)
{
	struct history *history = &decoder->history;
	u64 number = get_number(decoder);
	u32 pid;

	if (number)
		return number <= history->threads.count ? (int)number - 1 : -EBADMSG;
	pid = get_number(decoder) - 1;
	return history_add_thread(history, pid, pid + get_number(decoder)) ?:
		       (int)history->threads.count - 1;
}

static int get_other_thread(struct decoder *decoder, u32 *pid, u32 *tid)
{
	int index = get_thread(decoder);

	if (index < 0)
		return index;
	*pid = decoder->history.threads.items[index].pid;
	*tid = decoder->history.threads.items[index].tid;
	return 0;
}

static struct registers get_registers(struct decoder *decoder, struct register_file *regs, u64 near)
{
	regs->valid ^= get_number(decoder) & (BIT(NR_REGS) - 1);
	if (regs->valid)
		words_get_changes(&decoder->words, regs->values, NR_REGS, near);
	return (struct registers){ .values = regs->values, .valid = regs->valid };
}

/* Returns how many entries are to be filled in at the leaf end, or a negative errno value. */
static int get_chain_shape(struct decoder *decoder, struct chain *chain)
{
	u64 dropped = get_number(decoder);
	u64 added = get_number(decoder);

	if (dropped > chain->depth)
		return -EBADMSG;
	return chain_resize(&decoder->history, chain, chain->depth - dropped, added) ?: (int)added;
}

static int get_kernel_chain(struct decoder *decoder, struct chain *chain, struct raw_stack *stack)
{
	int added = get_chain_shape(decoder, chain);

	if (added < 0)
		return added;
	words_get(&decoder->words, chain_entries(chain), added);
	stack->kernel = chain_entries(chain);
	stack->nr_kernel = chain->depth;
	return 0;
}

static int get_user_chain(struct decoder *decoder, struct chain *chain, struct raw_stack *stack)
{
	int added = get_chain_shape(decoder, chain);
	u64 *entries = chain_entries(chain), reg, record;

	if (added < 0)
		return added;
	stack->chain = entries;
	stack->nr_chain = chain->depth;
	reg = cursor_left(&decoder->body) ? get_number(decoder) : 0;
	if (!reg--) {
		words_get(&decoder->words, entries, added);
		return 0;
	}
	if (reg >= NR_REGS)
		return -EBADMSG;
	record = stack->user.values[reg];
	for (int i = 0; i < added; i++)
		if (!frames_next(stack, &record, &entries[i]))
			return -EBADMSG;
	return 0;
}

/* Returns the index of the segment's copy, or a negative errno value. */
static int get_segment(struct decoder *decoder, struct stack_history *stack,
		       struct segment *segment)
{
	u64 choice = get_number(decoder), index = choice >> 1;
	u64 kind = get_number(decoder);
	u64 size = get_number(decoder);
	u64 end = get_number(decoder);
	struct stack_copy *copy;
	u64 *words;
	int ret;

	if (choice & 1) {
		ret = stack_copy_reset(&decoder->history, stack, index, end - size);
		if (ret)
			return ret;
	} else if (index < stack->copies.count) {
		end = stack->copies.items[index].last_end + unzigzag(end);
	} else {
		return -EBADMSG;
	}
	copy = &stack->copies.items[index];
	ret = stack_copy_cover(&decoder->history, copy, end - size, size);
	if (ret)
		return ret;
	copy->last_end = end;
	*segment = (struct segment){ .address = end - size, .size = size, .kind = kind };
	words = stack_copy_at(copy, segment->address);
	words_get_changes(&decoder->words, words, size / 8, segment->address);
	if (size % 8)
		cursor_read(&decoder->body, words + size / 8, size % 8);
	return index;
}

static int get_segments(struct decoder *decoder, struct stack_history *stack)
{
	u64 count = get_number(decoder);
	int indexes[TRACECAP_MAX_SEGMENTS];

	if (count > TRACECAP_MAX_SEGMENTS)
		return -E2BIG;
	for (u32 i = 0; i < count; i++) {
		indexes[i] = get_segment(decoder, stack, &decoder->segments[i]);
		if (indexes[i] < 0)
			return indexes[i];
	}

	/* Only now do the copies lie still. A forged file may have moved one from its segment. */
	for (u32 i = 0; i < count; i++) {
		const struct stack_copy *copy = &stack->copies.items[indexes[i]];
		struct segment *segment = &decoder->segments[i];
		u64 offset = segment->address - copy->address;

		if (offset > copy->size || segment->size > copy->size - offset)
			return -EBADMSG;
		segment->data = (const u8 *)copy->words + offset;
	}
	decoder->stack.segments = decoder->segments;
	decoder->stack.nr_segments = count;
	return 0;
}

static int get_frame(struct decoder *decoder)
{
	struct cursor cur = cursor_split(&decoder->body, get_number(decoder));
	struct named_frame *frame = arena_alloc(&decoder->arena, sizeof(*frame));
	u64 code;

	if (!frame || !array_push(&decoder->frames, frame))
		return -ENOMEM;
	frame->name = cursor_string(&cur);
	frame->path = cursor_string(&cur);
	frame->module = cursor_string(&cur);
	frame->build_id = cursor_string(&cur);
	frame->file = cursor_string(&cur);
	frame->address = cursor_varint(&cur);
	frame->line = cursor_varint(&cur);
	code = cursor_varint(&cur);
	frame->code = code <= TRACEDEC_CODE_EMULATED ? code : TRACEDEC_CODE_NATIVE;
	frame->flags = cursor_varint(&cur);
	frame->inlined = frame->flags & TRACEDEC_FRAME_INLINED;
	frame->flags &= TRACEDEC_FRAME_GAP | TRACEDEC_FRAME_MANAGED | TRACEDEC_FRAME_INTERPRETER;
	frame->interned = NULL;
	return cur.failed ? -EBADMSG : 0;
}

static int get_named(struct decoder *decoder, struct chain *chain)
{
	u64 verdict = get_number(decoder);
	u64 defined = get_number(decoder);
	u64 *numbers;
	int added;

	if (defined > MAX_CHUNK_FRAMES - decoder->frames.count)
		return -E2BIG;
	while (defined--) {
		int ret = get_frame(decoder);

		if (ret)
			return ret;
	}
	added = get_chain_shape(decoder, chain);
	if (added < 0)
		return added;
	numbers = chain_entries(chain);
	for (int i = 0; i < added; i++) {
		numbers[i] = get_number(decoder);
		if (numbers[i] >= decoder->frames.count)
			return -EBADMSG;
	}
	if (!array_reserve(&decoder->named, chain->depth))
		return -ENOMEM;
	for (u32 i = 0; i < chain->depth; i++)
		decoder->named.items[i] = decoder->frames.items[numbers[i]];
	decoder->stack.named = decoder->named.items;
	decoder->stack.nr_named = chain->depth;
	decoder->stack.verdict = verdict < TRACEDEC_NR_VERDICTS ? verdict : TRACEDEC_UNCHECKED;
	return 0;
}

static int get_stack(struct decoder *decoder, struct thread_history *thread)
{
	int ret = history_need_stack(&decoder->history, thread);
	struct stack_history *old = thread->stack;
	struct raw_stack *stack = &decoder->stack;
	u64 near;

	if (ret)
		return ret;
	*stack = (struct raw_stack){ .flags = get_number(decoder) };
	if (stack->flags & STACK_NAMED)
		return get_named(decoder, &old->named);
	ret = get_segments(decoder, old);
	if (ret)
		return ret;
	near = stack->nr_segments ? stack->segments[0].address : 0;
	stack->user = get_registers(decoder, &old->user, near);
	stack->kernel_regs = get_registers(decoder, &old->kernel_regs, near);
	return get_kernel_chain(decoder, &old->kernel, stack) ?:
		       get_user_chain(decoder, &old->chain, stack);
}

static int get_event(struct decoder *decoder, struct record *event)
{
	struct history *history = &decoder->history;
	int index = get_thread(decoder), ret = 0;
	u64 fields = get_number(decoder), state;
	struct thread_history *thread;
	const char *name;

	if (index < 0)
		return index;
	thread = &history->threads.items[index];
	history->time += unzigzag(cursor_varint(&decoder->words.streams[STREAM_TIMES]));
	if (fields & EVENT_CPU)
		thread->cpu = get_number(decoder) - 1;
	if (fields & EVENT_PERIOD)
		thread->period += unzigzag(get_number(decoder));
	if (fields & EVENT_COUNTER)
		thread->counter = get_number(decoder);
	if ((thread->cpu >= MAX_CPUS && thread->cpu != ID_UNKNOWN) ||
	    thread->counter >= MAX_COUNTERS)
		return -E2BIG;
	event->time = history->time;
	event->cpu = thread->cpu;
	event->pid = thread->pid;
	event->tid = thread->tid;
	event->comm = fields & EVENT_COMM ? cursor_string(&decoder->body) : NULL;
	event->stack = fields & EVENT_STACK ? &decoder->stack : NULL;
	name = fields & EVENT_NAME ? cursor_string(&decoder->body) : NULL;
	if (event->type == RECORD_SAMPLE) {
		event->sample = (struct sample_record){ .period = thread->period,
							.counter = thread->counter,
							.counter_name = name };
		if (fields & EVENT_VALUE) {
			event->sample.value = cursor_varint(&decoder->words.streams[STREAM_VALUES]);
			event->sample.merged =
				cursor_varint(&decoder->words.streams[STREAM_VALUES]);
		}
		if (event->sample.merged >= UINT32_MAX)
			return -E2BIG;
	} else if (event->type == RECORD_SWITCH) {
		ret = get_other_thread(decoder, &event->sched.next_pid, &event->sched.next_tid);
		state = get_number(decoder);
		event->sched.state = state <= TRACECAP_STATE_DEAD ? state : TRACECAP_STATE_SLEEPING;
		event->sched.next_comm = name;
	} else {
		ret = get_other_thread(decoder, &event->wake.pid, &event->wake.tid);
		event->wake.flags = get_number(decoder);
	}
	return ret || !event->stack ? ret : get_stack(decoder, &history->threads.items[index]);
}

int decoder_next(struct decoder *decoder, struct record *event)
{
	struct cursor *streams = decoder->words.streams, *events = &streams[STREAM_EVENTS];
	u64 type = cursor_varint(events);
	bool failed;
	int ret;

	decoder->body = cursor_split(events, cursor_varint(events));
	if (type < RECORD_SAMPLE || type > RECORD_WAKE)
		return events->failed ? -EBADMSG : 0;
	event->type = type;
	ret = get_event(decoder, event);
	failed = decoder->body.failed;
	for (int i = 0; i < NR_STREAMS; i++)
		failed |= streams[i].failed;
	return ret ?: failed ? -EBADMSG : 1;
}
