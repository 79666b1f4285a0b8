// SPDX-License-Identifier: GPL-2.0-only
/*
 * A pack without memory. Its records are made from the decoded events, which hold only names and
 * numbers, so no byte of a stack or a register can reach the output.
 */
#include <string.h>

#include "base/arena.h"
#include "base/strview.h"
#include "pack/packer.h"
#include "trace/whole.h"

struct known_frame {
	const struct tracedec_frame *frame;
	struct named_frame *named;
};

struct named_packer {
	struct inspector inspector;
	struct packer *packer;
	struct arena arena;
	struct table frames;
	ARRAY(struct named_frame *) named;
	struct raw_stack stack;
	bool recorded; /* the side band names every thread */
	u64 side_band_time;
};

static int put_host(struct named_packer *pack, struct record record, struct tracedec_error *err)
{
	const char *command = record.host.command;

	pack->recorded = *record.host.backend;
	record.host.command = arena_copy(&pack->arena, command, strcspn(command, " "));
	record.host.stack_limit = 0;
	return record.host.command ? packer_put(pack->packer, &record, err) : fail_memory(err);
}

static int observe(struct inspector *inspector, const struct record *record,
		   struct tracedec_error *err)
{
	struct named_packer *pack = container_of(inspector, struct named_packer, inspector);
	struct record copy = *record;

	if (record->type == RECORD_THREAD)
		copy.thread.command = NULL;
	switch (record->type) {
	case RECORD_HOST:
		return put_host(pack, *record, err);
	case RECORD_THREAD:
	case RECORD_FORK:
	case RECORD_EXIT:
	case RECORD_CGROUP:
		pack->side_band_time = max(pack->side_band_time, record->time);
		return packer_put(pack->packer, &copy, err);
	case RECORD_COUNTER:
	case RECORD_LOSS:
	case RECORD_NOTE:
	case RECORD_END:
		return packer_put(pack->packer, record, err);
	default:
		return 0;
	}
}

static struct named_frame *name_frame(struct named_packer *pack, const struct tracedec_frame *frame)
{
	struct known_frame *known = table_add(&pack->frames, &frame);
	const struct tracedec_module *module = frame->module;

	if (!known || known->named)
		return known ? known->named : NULL;
	known->named = arena_alloc(&pack->arena, sizeof(*known->named));
	if (!known->named)
		return NULL;

	/* What a broken walk took for an address may be any word of the stack. */
	*known->named = (struct named_frame){
		.name = frame->name,
		.path = module->path,
		.module = module->name,
		.build_id = module->build_id,
		.file = frame->file ?: "",
		.address = strcmp(frame->name, "[unknown]") ? frame->address : 0,
		.line = frame->line,
		.code = module->code,
		.inlined = frame->flags & TRACEDEC_FRAME_INLINED,
		.flags = frame->flags & ~TRACEDEC_FRAME_INLINED,
	};
	return known->named;
}

static bool name_stack(struct named_packer *pack, const struct tracedec_stack *stack, u8 verdict)
{
	pack->named.count = 0;
	for (; stack; stack = stack->caller) {
		struct named_frame *named = name_frame(pack, stack->frame);

		if (!named || !array_push(&pack->named, named))
			return false;
	}
	pack->stack = (struct raw_stack){ .flags = STACK_NAMED,
					  .named = pack->named.items,
					  .nr_named = pack->named.count,
					  .verdict = verdict };
	return true;
}

static const char *name_thread(const struct named_packer *pack,
			       const struct tracedec_thread *thread, u32 *pid, u32 *tid)
{
	*pid = thread ? (u32)thread->pid : ID_UNKNOWN;
	*tid = thread ? (u32)thread->tid : ID_UNKNOWN;
	return thread && !pack->recorded ? thread->name : NULL;
}

/* Fills in all of an event but its stack, which it returns. */
static const struct tracedec_stack *fill_record(const struct named_packer *pack,
						const struct decoded_event *decoded,
						struct record *event)
{
	if (decoded->type == RECORD_WAKE) {
		const struct tracedec_waker *waker = decoded->waker;

		name_thread(pack, decoded->thread, &event->wake.pid, &event->wake.tid);
		if (!waker)
			return NULL;
		event->tid = waker->tid;
		event->comm = waker->name;
		if (waker->kind != TRACEDEC_WAKER_THREAD)
			event->wake.flags |= TRACECAP_WAKE_INTERRUPT;
		if (waker->kind == TRACEDEC_WAKER_TIMER)
			event->wake.flags |= TRACECAP_WAKE_TIMER;
		return waker->stack;
	}
	event->comm = name_thread(pack, decoded->thread, &event->pid, &event->tid);
	if (decoded->type == RECORD_SAMPLE) {
		event->sample = (struct sample_record){ decoded->period, decoded->counter,
							decoded->counter_name, decoded->value,
							decoded->merged };
	} else {
		event->sched.state = decoded->state;
		event->sched.next_comm = name_thread(pack, decoded->next, &event->sched.next_pid,
						     &event->sched.next_tid);
	}
	return decoded->stack;
}

static int put_decoded(struct inspector *inspector, const struct decoded_event *decoded,
		       struct tracedec_error *err)
{
	struct named_packer *pack = container_of(inspector, struct named_packer, inspector);
	struct record event = record_of_trace(decoded->type, decoded->time);
	struct packer *packer = pack->packer;
	const struct tracedec_stack *stack;
	int ret = packer_select_threads(packer, decoded, err);

	if (ret || !record_is_event(decoded->type))
		return ret;
	event.cpu = decoded->cpu;
	stack = fill_record(pack, decoded, &event);
	if (stack || decoded->verdict != TRACEDEC_UNCHECKED) {
		if (!name_stack(pack, stack, decoded->verdict))
			return fail_memory(err);
		if (decoded->stack_flags & TRACEDEC_STACK_NO_ROOT)
			pack->stack.flags |= STACK_NO_ROOT;
		event.stack = &pack->stack;
	}
	ret = packer_put(packer, &event, err);

	/* A batch must not end before the events that are earlier than its side band. */
	if (!ret && decoded->time > pack->side_band_time && writer_is_full(packer->writer))
		ret = writer_flush(packer->writer, packer->time, err);
	return ret;
}

/* Named frames no longer tell which binaries were missing, or which JIT code had no names. */
static int put_naming_health(struct packer *packer, struct tracedec_error *err)
{
	const struct tracedec_status *status;
	int ret = tracedec_status(packer->session, &status, err);

	for (size_t i = 0; !ret && i < status->nr_health; i++) {
		struct record record = record_of_trace(RECORD_NOTE, packer->time);

		record.note =
			(struct note_record){ status->health[i]->code, status->health[i]->message };
		if (starts_with(record.note.code, "binary-") ||
		    !strcmp(record.note.code, "jit-unnamed"))
			ret = packer_put(packer, &record, err);
	}
	return ret;
}

int pack_named(struct packer *packer, struct tracedec_error *err)
{
	struct named_packer pack = { .inspector = { .observe = observe, .decoded = put_decoded },
				     .packer = packer,
				     .frames = TABLE(struct known_frame, frame) };
	int ret;

	if (session_opts(packer->session)->frames == TRACEDEC_FRAMES_ALL)
		session_keep_all_frames(packer->session);
	ret = packer_decode(packer, &pack.inspector, err);
	array_free(&pack.named);
	table_free(&pack.frames);
	arena_free(&pack.arena);
	return ret ?: put_naming_health(packer, err);
}
