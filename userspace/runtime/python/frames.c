// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sample may come while the evaluator links or unlinks a frame, when some pointer is stale. So the
 * list is checked against the records that the evaluator has on the C stack, and a gap stands for
 * all from the first frame that does not fit.
 */
#include "runtime/python/frames.h"

/* FRAME_OWNED_BY_CSTACK, and from 3.14 FRAME_OWNED_BY_INTERPRETER */
#define OWNED_BY_EVALUATOR 3

/* From _PyCFrame.current_frame to _PyCFrame.previous */
#define CFRAME_PREVIOUS 8

#define CODE_UNIT 2

/* The anchor of frames whose native frames lie beyond the snapshot. */
#define BEYOND_SNAPSHOT (UINT64_MAX - 1)

/* @next is the first node that has not been added, and @anchor the last one that was used. */
struct frame_adder {
	struct python_interpreter *python;
	struct runtime_process *process;
	const struct list_copy *list;
	struct managed_stack *stack;
	size_t next;
	u64 anchor;
	unsigned int flags;
	int error;
};

static u8 entry_byte(const struct frame_adder *adder, size_t index)
{
	return adder->list->nodes[index].words[PY_WORD_ENTRY] >>
	       adder->python->layout.frame.entry % sizeof(u64) * 8;
}

static u32 line_of(const struct python_layout *layout, const struct python_code *code, u64 address,
		   u64 instruction)
{
	s64 offset = (s64)(instruction - address - layout->code.size);

	if (layout->line_format == PY_LINES_LNOTAB)
		offset = (s32)instruction;
	else if (layout->line_format == PY_LINES_RANGES)
		offset = (s64)(s32)instruction * CODE_UNIT;
	/* A frame that has not started points before its first instruction. */
	return offset < 0 ? code->first_line : python_line_table_find(&code->lines, offset);
}

/* Adds the nodes before @end. */
static void add_nodes(struct frame_adder *adder, size_t end, u64 anchor)
{
	struct python_interpreter *python = adder->python;

	adder->anchor = anchor;
	for (; adder->next < end; adder->next++) {
		const struct tracecap_list_node *node = &adder->list->nodes[adder->next];
		u64 address = node->words[PY_WORD_CODE] & ~(u64)python->walk.tag_mask;
		const struct python_code *code;

		if (python_code_find(&python->codes, adder->process, &python->layout, &python->walk,
				     node, &code))
			adder->error = -ENOMEM;
		if (!code)
			managed_stack_add_frame(adder->stack, anchor, NULL, 0, adder->flags);
		else if (!code->internal)
			managed_stack_add_frame(adder->stack, anchor, code->function,
						line_of(&python->layout, code, address,
							node->words[PY_WORD_INSTRUCTION]),
						adder->flags);
	}
}

static bool snapshot_word(const struct raw_stack *stack, u64 address, u64 *word)
{
	for (u32 i = 0; i < stack->nr_segments; i++) {
		const struct segment *segment = &stack->segments[i];
		u64 offset = address - segment->address;

		if (segment->kind == SEGMENT_USER_STACK && offset < segment->size &&
		    segment->size - offset >= sizeof(*word)) {
			memcpy(word, segment->data + offset, sizeof(*word));
			return true;
		}
	}
	return false;
}

/* Whether a record of the evaluator at @address can be the next one on this thread's C stack. */
static bool is_next_record(const struct frame_adder *adder, u64 address)
{
	const struct raw_stack *stack = adder->stack->event->stack;
	u64 word;

	if (address < adder->anchor)
		return false;
	return snapshot_word(stack, address, &word) || !stack->nr_segments ||
	       stack->segments[0].kind != SEGMENT_USER_STACK ||
	       stack->flags & (TRACECAP_STACK_SNAPSHOT_LIMIT | TRACECAP_STACK_NO_TOP);
}

/* Finds the _PyCFrame before the one at @slot: its own slot, and the frame that this points to. */
static bool find_outer_cframe(const struct frame_adder *adder, u64 slot, u64 *outer_slot,
			      u64 *outer_frame)
{
	const struct raw_stack *stack = adder->stack->event->stack;

	if (!snapshot_word(stack, slot + CFRAME_PREVIOUS, outer_slot))
		return false;
	*outer_slot += adder->python->layout.to_frame.offsets[1];
	return snapshot_word(stack, *outer_slot, outer_frame);
}

/* Whether the list may go on with @frame, or end if that is 0, after its first @count nodes. */
static bool may_continue_with(const struct list_copy *list, size_t count, u64 frame)
{
	return count < list->count ? list->nodes[count].address == frame :
				     !frame || list->header.end != TRACECAP_LIST_ENDED;
}

/* 3.11: the _PyCFrame of each call points to its innermost frame, and its outermost has is_entry. */
static void add_by_cframes(struct frame_adder *adder)
{
	const struct list_copy *list = adder->list;
	u64 slot = list->header.head, outer_slot, outer_frame;

	while (adder->next < list->count && is_next_record(adder, slot)) {
		size_t end = adder->next + 1;
		bool known = find_outer_cframe(adder, slot, &outer_slot, &outer_frame);

		while (end < list->count && !entry_byte(adder, end - 1) &&
		       !(known && list->nodes[end].address == outer_frame))
			end++;
		if (known && !may_continue_with(list, end, outer_frame))
			return;
		add_nodes(adder, end, slot);
		slot = known ? outer_slot : BEYOND_SNAPSHOT;
	}
}

/*
 * 3.12 has both kinds of record, and links a call's _PyCFrame before it fills it in. Until then the
 * list starts with a frame of an earlier call, and does not go on with that of the _PyCFrame before.
 */
static bool starts_at_stale_cframe(const struct frame_adder *adder)
{
	const struct list_copy *list = adder->list;
	u64 outer_slot, outer_frame;
	size_t next = 1;

	if (adder->python->layout.to_frame.nr_steps < 2 ||
	    !find_outer_cframe(adder, list->header.head, &outer_slot, &outer_frame))
		return false;
	while (next < list->count && entry_byte(adder, next - 1) < OWNED_BY_EVALUATOR)
		next++;
	return !may_continue_with(list, next, outer_frame);
}

/* From 3.12: the frames of each call are followed by one that lies in its native frame. */
static void add_by_entry_frames(struct frame_adder *adder)
{
	const struct list_copy *list = adder->list;

	for (size_t i = 0; i < list->count; i++) {
		if (entry_byte(adder, i) < OWNED_BY_EVALUATOR)
			continue;
		/* 3.15 ends the list with such a frame in the thread state. */
		if (adder->next < i) {
			if (!is_next_record(adder, list->nodes[i].address))
				return;
			add_nodes(adder, i, list->nodes[i].address);
		}
		adder->next = i + 1;
	}
	if (list->header.end == TRACECAP_LIST_LIMIT)
		add_nodes(adder, list->count, BEYOND_SNAPSHOT);
}

int python_add_frames(struct python_interpreter *python, struct runtime_process *process,
		      const struct list_copy *list, struct managed_stack *stack)
{
	struct frame_adder adder = {
		.python = python,
		.process = process,
		.list = list,
		.stack = stack,
		.anchor = stack->event->stack->user.values[process->arch->sp],
	};
	bool sound =
		list->header.end == TRACECAP_LIST_ENDED || list->header.end == TRACECAP_LIST_LIMIT;

	if (python->layout.calls == PY_CALL_CFRAMES) {
		if (sound)
			add_by_cframes(&adder);
	} else if (python->layout.calls == PY_CALL_ENTRY_FRAMES) {
		if (!starts_at_stale_cframe(&adder))
			add_by_entry_frames(&adder);
	} else if (sound) {
		adder.flags = MANAGED_BY_CALL;
		add_nodes(&adder, list->count, python->evaluator);
	}
	if (adder.next < list->count || list->header.end != TRACECAP_LIST_ENDED)
		managed_stack_add_frame(stack, adder.anchor, NULL, 0, MANAGED_GAP | adder.flags);
	return adder.error;
}
