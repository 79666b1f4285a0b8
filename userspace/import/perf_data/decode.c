// SPDX-License-Identifier: GPL-2.0-only
#include "import/perf_data/decode.h"
#include "import/perf_data/deferred.h"
#include "import/perf_data/snapshot.h"
#include "import/perf_data/tracepoint.h"
#include "perf/sched_switch.h"
#include "perf/side_band.h"
#include "perf/stack.h"

#define TRACE_FLAGS_INTERRUPT 0x18 /* TRACE_FLAG_HARDIRQ and TRACE_FLAG_SOFTIRQ */

struct perf_decoder {
	const struct arch *arch; /* NULL for a machine that we cannot unwind */
	struct buffer stack; /* a struct perf_stack */
	struct raw_stack foreign_stack;
	struct named_frame foreign;
	struct named_frame *foreign_list;
	struct snapshot_reader snapshots;
};

struct perf_decoder *perf_decoder_new(u16 machine)
{
	struct perf_decoder *decoder = malloc(sizeof(*decoder));

	if (decoder) {
		decoder->arch = arch_by_machine(machine);
		decoder->stack = (struct buffer){};
		snapshot_reader_init(&decoder->snapshots);
	}
	return decoder;
}

void perf_decoder_free(struct perf_decoder *decoder)
{
	if (decoder)
		buffer_free(&decoder->stack);
	free(decoder);
}

/* An address in a guest or a hypervisor means nothing in the host's mappings. */
static const struct raw_stack *foreign_stack(struct perf_decoder *decoder, const char *name,
					     u64 address)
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
	decoder->foreign_stack = (struct raw_stack){
		.flags = STACK_NAMED,
		.named = &decoder->foreign_list,
		.nr_named = 1,
		.verdict = TRACEDEC_UNCHECKED,
	};
	return &decoder->foreign_stack;
}

/* Returns NULL if memory ran out. Check the status of the decoder's snapshots too. */
static const struct raw_stack *stack_of(struct perf_decoder *decoder, const struct perf_item *item,
					const struct perf_sample *sample, bool in_part)
{
	u16 mode = perf_record_cpumode(&item->record);
	struct perf_stack *stack;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return foreign_stack(decoder, "[guest]", sample->ip);
	if (mode == PERF_RECORD_MISC_HYPERVISOR)
		return foreign_stack(decoder, "[hypervisor]", sample->ip);
	if (!buffer_reserve(&decoder->stack, perf_stack_size(sample)))
		return NULL;
	stack = (struct perf_stack *)decoder->stack.data;
	perf_stack_parse(decoder->arch, &item->event->attr, sample, stack);
	if (stack->raw.nr_segments)
		snapshot_read(&decoder->snapshots, sample, stack, in_part);
	return &stack->raw;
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
	struct perf_origin origin;
	struct record record;

	perf_origin_parse(&item->event->attr, &item->record, &origin);
	record = event_at(RECORD_SWITCH, item->time, &origin);
	perf_switch_parse(&item->record, &record);
	return sink->put(sink, &record, err);
}

/* Returns false if the sample is damaged. */
static bool parse_sample(struct perf_decoder *decoder, const struct perf_item *item,
			 struct perf_sample *sample, struct tracedec_error *err)
{
	if (!perf_sample_parse(&item->event->attr, &item->record, sample))
		return false;
	if (item->deferred)
		sample->deferred_chain =
			cursor_over(item->deferred->addresses, item->deferred->size);
	snapshot_begin(&decoder->snapshots, item, sample, err);
	return true;
}

int perf_decode(struct perf_decoder *decoder, const struct perf_item *item, bool in_part,
		struct record_sink *sink, struct tracedec_error *err)
{
	const struct perf_event *event = item->event;
	struct perf_sample sample;
	struct record record;
	bool whole;
	int ret;

	if (item->record.type != PERF_RECORD_SAMPLE)
		return decode_switch(item, sink, err);

	whole = parse_sample(decoder, item, &sample, err);
	record = event_at(RECORD_SAMPLE, item->time, &sample.origin);
	record.sample = (struct sample_record){ .period = sample.period, .counter = event->index };
	if (!whole)
		return sink->put(sink, &record, err) ?: 1;

	/* A thread that has exited has no id left for its last switch, but the tracepoint has. */
	if (event->role == PERF_SCHED_SWITCH && record.tid == ID_UNKNOWN)
		record.tid = perf_field_value(event->prev_tid, sample.raw);
	if (event->attr.sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)) {
		record.stack = stack_of(decoder, item, &sample, in_part);
		if (!record.stack)
			return fail_memory(err);
	}
	if (decoder->snapshots.status < 0)
		return decoder->snapshots.status;
	if (decoder->snapshots.status)
		record.stack = NULL;
	ret = sink->put(sink, &record, err);
	if (!ret && event->role != PERF_SCHED_NONE) {
		as_sched_event(&record, event, sample.raw);
		ret = sink->put(sink, &record, err);
	}
	return ret ?: decoder->snapshots.status;
}
