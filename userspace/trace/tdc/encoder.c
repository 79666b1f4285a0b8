// SPDX-License-Identifier: GPL-2.0-only
/* Events into bytes. decoder.c mirrors this file function by function. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/table.h"
#include "trace/tdc/events.h"
#include "trace/tdc/frames.h"
#include "trace/tdc/history.h"
#include "trace/tdc/wire.h"
#include "trace/tdc/words.h"

/* A chunk ends at any of these. With one more event of the largest size it is within the limits. */
#define FULL_SIZE MIB
#define FULL_COST (16 * MIB)

/* Stacks that a thread moves between: its own, the kernel's, a signal stack, some coroutines. */
#define KEPT_STACK_COPIES 8

/* A segment this near to a copy is taken to be of the same stack. */
#define STACK_COPY_REACH (16 * KIB)

struct thread_number {
	u32 pid;
	u32 tid;
	u32 number; /* from 1 */
};

struct frame_number {
	XXH128_hash_t contents;
	u32 number; /* from 1 */
};

struct encoder {
	struct word_encoder words;
	struct history history;
	struct table threads;
	struct table frames;
	struct chunk_header header;
	ARRAY(u64) numbers; /* of the frames of the named stack at hand */
	struct buffer new_frames; /* those of them that the chunk has not had */
	ZSTD_CCtx *zstd;
	struct compression_statistics statistics[1 + NR_STREAMS];
};

struct encoder *encoder_new(void)
{
	struct encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return NULL;
	encoder->threads = TABLE(struct thread_number, tid);
	encoder->frames = TABLE(struct frame_number, contents);
	words_forget(&encoder->words.memory);
	return encoder;
}

void encoder_free(struct encoder *encoder)
{
	if (!encoder)
		return;
	for (int i = 0; i < NR_STREAMS; i++)
		buffer_free(&encoder->words.streams[i]);
	history_free(&encoder->history);
	table_free(&encoder->threads);
	table_free(&encoder->frames);
	array_free(&encoder->numbers);
	buffer_free(&encoder->new_frames);
	ZSTD_freeCCtx(encoder->zstd);
	free(encoder);
}

static void put_number(struct encoder *encoder, u64 number)
{
	buffer_varint(&encoder->words.streams[STREAM_EVENTS], number);
}

static void put_string(struct buffer *out, const char *text)
{
	buffer_append(out, text, strlen(text) + 1);
}

/* Returns the thread's index in the history, or a negative errno value. */
static int put_thread(struct encoder *encoder, u32 pid, u32 tid)
{
	struct thread_number *entry = table_add(&encoder->threads, (u32[]){ pid, tid });

	if (!entry)
		return -ENOMEM;
	put_number(encoder, entry->number);
	if (!entry->number) {
		int ret = history_add_thread(&encoder->history, pid, tid);

		if (ret)
			return ret;
		entry->number = encoder->history.threads.count;
		put_number(encoder, (u32)(pid + 1));
		put_number(encoder, (u32)(tid - pid));
	}
	return entry->number - 1;
}

static void put_registers(struct encoder *encoder, struct register_file *old,
			  const struct registers *regs, u64 near)
{
	u64 valid = regs->valid & (BIT(NR_REGS) - 1);
	u64 values[NR_REGS];

	put_number(encoder, valid ^ old->valid);
	old->valid = valid;
	if (!valid)
		return;
	for (int i = 0; i < NR_REGS; i++)
		values[i] = valid & BIT(i) ? regs->values[i] : old->values[i];
	words_put_changes(&encoder->words, old->values, values, NR_REGS, near);
}

/* Stores how much of the root end stays. Returns the entries to add, or a negative errno value. */
static int put_chain_shape(struct encoder *encoder, struct chain *old, const u64 *entries,
			   u32 depth)
{
	u32 kept = 0, most = min(depth, old->depth);
	int ret;

	while (kept < most && entries[depth - 1 - kept] == old->memory[old->capacity - 1 - kept])
		kept++;
	put_number(encoder, old->depth - kept);
	put_number(encoder, depth - kept);
	ret = chain_resize(&encoder->history, old, kept, depth - kept);
	if (ret)
		return ret;
	if (depth > kept)
		memcpy(chain_entries(old), entries, (depth - kept) * sizeof(u64));
	return depth - kept;
}

static int put_kernel_chain(struct encoder *encoder, struct chain *old,
			    const struct raw_stack *stack)
{
	int added = put_chain_shape(encoder, old, stack->kernel, stack->nr_kernel);

	if (added <= 0)
		return added;
	words_put(&encoder->words, stack->kernel, added);
	return 0;
}

static bool leads_through_chain(const struct raw_stack *stack, u64 record, int count)
{
	u64 address;

	for (int i = 0; i < count; i++)
		if (!frames_next(stack, &record, &address) || address != stack->chain[i])
			return false;
	return true;
}

static int put_user_chain(struct encoder *encoder, struct chain *old, const struct raw_stack *stack)
{
	int added = put_chain_shape(encoder, old, stack->chain, stack->nr_chain);

	if (added <= 0)
		return added;
	for (u64 left = stack->user.valid & (BIT(NR_REGS) - 1); left; left &= left - 1) {
		int reg = __builtin_ctzll(left);

		if (leads_through_chain(stack, stack->user.values[reg], added)) {
			put_number(encoder, reg + 1);
			return 0;
		}
	}
	words_put(&encoder->words, stack->chain, added);
	return 0;
}

static bool stack_copy_suits(const struct stack_copy *copy, const struct segment *segment, u64 use)
{
	s64 low = segment->address - copy->address;

	if (low % 8 || low < -(s64)(segment->size + STACK_COPY_REACH) ||
	    low > (s64)(copy->size + STACK_COPY_REACH) || copy->size > MAX_SNAPSHOT_SIZE / 2)
		return false;

	/* The segments of one stack are patched in side by side, so they must not overlap. */
	return copy->last_use != use || (s64)(segment->address - copy->last_end) >= 0;
}

static size_t choose_stack_copy(const struct stack_history *stack, const struct segment *segment,
				u64 use, bool *reset)
{
	const struct stack_copy *copies = stack->copies.items;
	size_t count = stack->copies.count, oldest = 0;

	*reset = false;
	for (size_t i = 0; i < count; i++) {
		if (stack_copy_suits(&copies[i], segment, use))
			return i;
		if (copies[i].last_use < copies[oldest].last_use)
			oldest = i;
	}
	*reset = true;
	return count < KEPT_STACK_COPIES || copies[oldest].last_use == use ? count : oldest;
}

static int put_segment(struct encoder *encoder, struct stack_history *stack,
		       const struct segment *segment)
{
	u64 use = encoder->header.records + 1, end = segment->address + segment->size;
	size_t whole = segment->size / 8, rest = segment->size % 8;
	bool reset;
	size_t index = choose_stack_copy(stack, segment, use, &reset);
	struct stack_copy *copy;
	u64 *words;
	int ret;

	put_number(encoder, index << 1 | reset);
	put_number(encoder, segment->kind);
	put_number(encoder, segment->size);
	put_number(encoder, reset ? end : zigzag(end - stack->copies.items[index].last_end));
	ret = reset ? stack_copy_reset(&encoder->history, stack, index, segment->address) : 0;
	if (ret)
		return ret;
	copy = &stack->copies.items[index];
	ret = stack_copy_cover(&encoder->history, copy, segment->address, segment->size);
	if (ret)
		return ret;
	copy->last_end = end;
	copy->last_use = use;
	words = stack_copy_at(copy, segment->address);
	words_put_changes(&encoder->words, words, segment->data, whole, segment->address);
	if (rest) {
		memcpy(words + whole, segment->data + 8 * whole, rest);
		buffer_append(&encoder->words.streams[STREAM_EVENTS], words + whole, rest);
	}
	return 0;
}

static int number_frame(struct encoder *encoder, const struct named_frame *frame)
{
	struct buffer *out = &encoder->new_frames;
	size_t before = out->size, start = sized_begin(out);
	struct frame_number *entry;
	XXH128_hash_t contents;

	put_string(out, frame->name);
	put_string(out, frame->path);
	put_string(out, frame->module);
	put_string(out, frame->build_id);
	put_string(out, frame->file);
	buffer_varint(out, frame->address);
	buffer_varint(out, frame->line);
	buffer_varint(out, frame->code);
	buffer_varint(out, frame->flags | frame->inlined);
	sized_end(out, start);
	if (out->failed)
		return -ENOMEM;
	contents = XXH3_128bits(out->data + before, out->size - before);
	entry = table_add(&encoder->frames, &contents);
	if (!entry)
		return -ENOMEM;
	if (entry->number)
		out->size = before;
	else
		entry->number = encoder->frames.count;
	return array_push(&encoder->numbers, entry->number - 1) ? 0 : -ENOMEM;
}

static int put_named(struct encoder *encoder, struct stack_history *old,
		     const struct raw_stack *stack)
{
	u32 known = encoder->frames.count;
	int added;

	encoder->numbers.count = 0;
	buffer_clear(&encoder->new_frames);
	for (u32 i = 0; i < stack->nr_named; i++) {
		int ret = number_frame(encoder, stack->named[i]);

		if (ret)
			return ret;
	}
	put_number(encoder, stack->verdict);
	put_number(encoder, encoder->frames.count - known);
	buffer_append(&encoder->words.streams[STREAM_EVENTS], encoder->new_frames.data,
		      encoder->new_frames.size);
	added = put_chain_shape(encoder, &old->named, encoder->numbers.items, stack->nr_named);
	for (int i = 0; i < added; i++)
		put_number(encoder, encoder->numbers.items[i]);
	return min(added, 0);
}

static int put_stack(struct encoder *encoder, struct thread_history *thread,
		     const struct raw_stack *stack)
{
	int ret = history_need_stack(&encoder->history, thread);
	struct stack_history *old = thread->stack;
	u64 size = 0, near;

	if (ret)
		return ret;
	put_number(encoder, stack->flags);
	if (stack->flags & STACK_NAMED)
		return put_named(encoder, old, stack);
	if (stack->nr_segments > TRACECAP_MAX_SEGMENTS)
		return -E2BIG;
	put_number(encoder, stack->nr_segments);
	for (u32 i = 0; !ret && i < stack->nr_segments; i++) {
		size += stack->segments[i].size;
		ret = size > MAX_SNAPSHOT_SIZE ? -E2BIG :
						 put_segment(encoder, old, &stack->segments[i]);
	}
	near = stack->nr_segments ? stack->segments[0].address : 0;
	put_registers(encoder, &old->user, &stack->user, near);
	put_registers(encoder, &old->kernel_regs, &stack->kernel_regs, near);
	return ret						      ?:
		       put_kernel_chain(encoder, &old->kernel, stack) ?:
		       put_user_chain(encoder, &old->chain, stack);
}

static const char *name_of(const struct record *event)
{
	if (event->type == RECORD_SAMPLE)
		return event->sample.counter_name;
	return event->type == RECORD_SWITCH ? event->sched.next_comm : NULL;
}

static u32 fields_of(const struct record *event, const struct thread_history *thread)
{
	bool sample = event->type == RECORD_SAMPLE;

	return (event->cpu != thread->cpu ? EVENT_CPU : 0) | (event->stack ? EVENT_STACK : 0) |
	       (event->comm ? EVENT_COMM : 0) | (name_of(event) ? EVENT_NAME : 0) |
	       (sample && event->sample.period != thread->period ? EVENT_PERIOD : 0) |
	       (sample && event->sample.counter != thread->counter ? EVENT_COUNTER : 0) |
	       (sample && (event->sample.value || event->sample.merged) ? EVENT_VALUE : 0);
}

static int put_event(struct encoder *encoder, const struct record *event)
{
	struct buffer *out = &encoder->words.streams[STREAM_EVENTS];
	struct history *history = &encoder->history;
	int index = put_thread(encoder, event->pid, event->tid), ret = 0;
	struct thread_history *thread;
	u32 fields;

	if (index < 0)
		return index;
	thread = &history->threads.items[index];
	fields = fields_of(event, thread);
	put_number(encoder, fields);
	buffer_varint(&encoder->words.streams[STREAM_TIMES], zigzag(event->time - history->time));
	history->time = event->time;
	if (fields & EVENT_CPU) {
		thread->cpu = event->cpu;
		put_number(encoder, (u32)(event->cpu + 1));
	}
	if (fields & EVENT_PERIOD) {
		put_number(encoder, zigzag(event->sample.period - thread->period));
		thread->period = event->sample.period;
	}
	if (fields & EVENT_COUNTER) {
		thread->counter = event->sample.counter;
		put_number(encoder, thread->counter);
	}
	if (fields & EVENT_VALUE) {
		buffer_varint(&encoder->words.streams[STREAM_VALUES], event->sample.value);
		buffer_varint(&encoder->words.streams[STREAM_VALUES], event->sample.merged);
	}
	if (fields & EVENT_COMM)
		put_string(out, event->comm);
	if (fields & EVENT_NAME)
		put_string(out, name_of(event));
	if (event->type == RECORD_SWITCH) {
		ret = put_thread(encoder, event->sched.next_pid, event->sched.next_tid);
		put_number(encoder, event->sched.state);
	} else if (event->type == RECORD_WAKE) {
		ret = put_thread(encoder, event->wake.pid, event->wake.tid);
		put_number(encoder, event->wake.flags);
	}
	if (ret < 0)
		return ret;
	return event->stack ? put_stack(encoder, &history->threads.items[index], event->stack) : 0;
}

int encoder_put(struct encoder *encoder, const struct record *event, struct tracedec_error *err)
{
	struct buffer *out = &encoder->words.streams[STREAM_EVENTS];
	size_t start;
	int ret;

	put_number(encoder, event->type);
	start = sized_begin(out);
	ret = put_event(encoder, event);
	sized_end(out, start);
	if (ret == -E2BIG || encoder_size(encoder) > MAX_CHUNK_SIZE / 2)
		return fail(
			err, -E2BIG,
			"a stack of thread %u is past the limits of a trace: %zu MiB, %u segments, %u frames",
			event->tid, MAX_SNAPSHOT_SIZE / MIB, TRACECAP_MAX_SEGMENTS,
			MAX_CHAIN_DEPTH);
	if (ret)
		return fail_memory(err);
	encoder->header.records++;
	encoder->header.samples += event->type == RECORD_SAMPLE;
	encoder->header.time = max(encoder->header.time, event->time);
	return 0;
}

size_t encoder_size(const struct encoder *encoder)
{
	size_t size = 0;

	for (int i = 0; i < NR_STREAMS; i++)
		size += encoder->words.streams[i].size;
	return size;
}

bool encoder_is_full(const struct encoder *encoder)
{
	return encoder->header.records == MAX_CHUNK_RECORDS || encoder->history.cost >= FULL_COST ||
	       encoder_size(encoder) >= FULL_SIZE;
}

bool encoder_pack(struct encoder *encoder, struct buffer *out)
{
	struct buffer parts[1 + NR_STREAMS] = {};
	bool packed;

	if (!encoder->header.records)
		return true;
	buffer_varint(&parts[0], NR_STREAMS);
	for (int i = 0; i < NR_STREAMS; i++) {
		parts[1 + i] = encoder->words.streams[i];
		buffer_varint(&parts[0], parts[1 + i].size);
		buffer_clear(&encoder->words.streams[i]);
	}
	encoder->header.kind = CHUNK_EVENTS;
	packed = chunk_pack_adaptive(out, encoder->header, parts, encoder->statistics,
				     ARRAY_SIZE(parts), &encoder->zstd);
	buffer_free(&parts[0]);
	encoder->header = (struct chunk_header){};
	words_forget(&encoder->words.memory);
	history_clear(&encoder->history);
	table_clear(&encoder->threads);
	table_clear(&encoder->frames);
	return packed;
}
