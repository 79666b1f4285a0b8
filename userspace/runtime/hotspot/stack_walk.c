// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/hotspot/stack_walk.h"

#define WORD sizeof(u64)

#define WALK_BUDGET (2 * MAX_MANAGED_FRAMES)

/* A search that has passed so many frames of one rooted call chain is above all native frames. */
#define FRAMES_TO_TRUST_CHAIN 8

/* From a return address to the frame pointer of its interpreted frame. */
#define MAX_OPERAND_BYTES (2 * KIB)

/* From SP to the frame pointer, in nearly all interpreted frames. */
#define USUAL_INTERPRETED_PART 160

/* Stale frames may lie inside a frame whose caller is lost, so a gap is at least this wide. */
#define MIN_GAP_BYTES 256

struct visited_slot {
	u64 slot;
	bool rooted;
};

static struct java_frame *last_frame(const struct java_walk *walk)
{
	return &walk->frames.items[walk->frames.count - 1];
}

static bool add_frame(struct java_walk *walk, const struct java_frame *frame)
{
	if (!walk->budget || walk->frames.count == MAX_MANAGED_FRAMES)
		return false;
	walk->budget--;
	if (array_push(&walk->frames, *frame))
		return true;
	walk->snapshot.jvm->out_of_memory = true;
	return false;
}

/* Adds the callers of the last frame. Returns true if they are rooted. */
static bool add_callers(struct java_walk *walk)
{
	for (;;) {
		struct java_frame *frame = last_frame(walk), caller;
		const struct visited_slot *visited;

		if (frame->is_entry)
			return true;
		frame->caller_lost = true;
		if (frame->step.flags & STEP_UNKNOWN)
			return false;
		if (!java_frame_caller(&walk->snapshot, frame, &caller)) {
			frame->caller_lost = !walk->is_partial;
			return walk->is_partial;
		}
		if (caller.step.slot <= frame->step.slot || caller.sp < frame->sp)
			return false;
		visited =
			walk->visited.count ? table_find(&walk->visited, &caller.step.slot) : NULL;
		if (!visited && !java_frame_describe(&walk->snapshot, &caller))
			return false;
		frame->caller_lost = false;
		if (visited || !add_frame(walk, &caller))
			return visited && visited->rooted;
	}
}

bool java_walk_follow(struct java_walk *walk, struct java_frame frame)
{
	size_t first = walk->frames.count;
	bool rooted = add_frame(walk, &frame) && add_callers(walk);

	for (size_t i = first; i < walk->frames.count; i++)
		walk->frames.items[i].rooted = rooted;
	return rooted;
}

/* Native code may have kept the interpreter's frame pointer in its register, or saved it anywhere. */
static void find_frame_pointer(struct java_walk *walk, struct java_frame *frame)
{
	struct java_snapshot *snapshot = &walk->snapshot;

	if (frame->step.slot != SLOT_LINK_REGISTER)
		memory_word(&snapshot->memory, frame->step.slot - WORD, &frame->fp);
	if (!range_has(snapshot->jvm->interpreter, frame->pc) ||
	    java_frame_looks_interpreted(snapshot, frame->sp, frame->fp))
		return;
	for (u64 fp = frame->sp; fp < frame->sp + MAX_OPERAND_BYTES && walk->budget; fp += WORD) {
		walk->budget--;
		frame->fp = fp;
		if (java_frame_looks_interpreted(snapshot, frame->sp, fp))
			return;
	}
}

static void mark_visited(struct java_walk *walk, size_t first)
{
	for (size_t i = first; i < walk->frames.count; i++) {
		const struct java_frame *frame = &walk->frames.items[i];
		struct visited_slot *visited = table_add(&walk->visited, &frame->step.slot);

		if (visited)
			visited->rooted = frame->rooted;
		else
			walk->snapshot.jvm->out_of_memory = true;
	}
}

static bool is_stub(const struct java_frame *frame)
{
	return frame->site && frame->site->blob->stub;
}

/* Follows a word that may be a return address from native code. Returns the frames that it added. */
static size_t try_return_address(struct java_walk *walk, struct java_frame frame)
{
	size_t first = walk->frames.count;

	if (!walk->budget || table_find(&walk->visited, &frame.step.slot))
		return 0;
	walk->budget--;
	find_frame_pointer(walk, &frame);
	if (!java_frame_describe(&walk->snapshot, &frame))
		return 0;
	java_walk_follow(walk, frame);
	if (walk->frames.count == first + 1 && last_frame(walk)->caller_lost && !is_stub(&frame)) {
		/* Unless a callee has its return address at its top, the frame's SP was a guess. */
		if (walk->snapshot.arch->record.ends_frame)
			walk->frames.count = first;
		else
			last_frame(walk)->caller_lost = false;
	}
	mark_visited(walk, first);
	return walk->frames.count - first;
}

/* The address above which the stack holds no Java frames. Each run of them ends in the call stub. */
static u64 end_of_java_frames(struct java_walk *walk, const struct segment *segment, u64 from)
{
	u64 word;

	if (walk->is_partial)
		return segment->address + segment->size;
	for (u64 slot = (segment->address + segment->size) & -WORD;
	     slot > from && slot > segment->address; slot -= WORD) {
		if (memory_word(&walk->snapshot.memory, slot - WORD, &word) &&
		    java_code_address(&walk->snapshot, word) ==
			    walk->snapshot.jvm->call_stub_return)
			return slot;
	}
	return 0;
}

/* The frame pointer of a stale interpreted frame may lead past native frames to live ones. */
static u64 end_of_adjoining_frames(const struct java_frame *frame, const struct java_frame *last)
{
	while (frame < last && (frame->kind != JAVA_FRAME_INTERPRETED ||
				frame->fp - frame->sp <= USUAL_INTERPRETED_PART))
		frame++;
	return frame->step.slot;
}

static void search(struct java_walk *walk, const struct segment *segment, u64 from, u64 end)
{
	struct java_snapshot *snapshot = &walk->snapshot;
	u64 skip_from = UINT64_MAX, skip_to = 0, word;

	for (u64 slot = ALIGN_UP(max(from, segment->address), WORD);
	     slot < end && segment_holds(segment, slot, WORD); slot += WORD) {
		size_t added;

		if (slot == skip_from) {
			slot = skip_to;
			continue;
		}
		memcpy(&word, segment->data + (slot - segment->address), WORD);
		word = java_code_address(snapshot, word);
		if (likely(!range_has(snapshot->jvm->code_cache, word)))
			continue;
		added = try_return_address(
			walk,
			(struct java_frame){ .step.slot = slot, .pc = word, .sp = slot + WORD });
		if (added > FRAMES_TO_TRUST_CHAIN && last_frame(walk)->rooted) {
			struct java_frame *first = last_frame(walk) - added + FRAMES_TO_TRUST_CHAIN;

			skip_from = first->step.slot;
			skip_to = end_of_adjoining_frames(first, last_frame(walk));
			for (; first <= last_frame(walk); first++)
				first->certain = true;
		}
	}
}

static void search_stack(struct java_walk *walk, const struct raw_stack *stack, u64 from)
{
	u64 end = 0;

	for (u32 i = 0; i < stack->nr_segments; i++) {
		if (stack->segments[i].kind == SEGMENT_USER_STACK)
			end = max(end, end_of_java_frames(walk, &stack->segments[i], from));
	}
	for (u32 i = 0; i < stack->nr_segments; i++) {
		if (stack->segments[i].kind == SEGMENT_USER_STACK)
			search(walk, &stack->segments[i], from, end);
	}
}

static int by_slot(const void *a, const void *b)
{
	u64 first = ((const struct java_frame *)a)->step.slot;
	u64 second = ((const struct java_frame *)b)->step.slot;

	return (first > second) - (first < second);
}

static bool can_step_to(struct java_walk *walk, const struct java_frame *frame,
			const struct java_frame *target)
{
	u64 saved_fp;

	return target->rooted && target->step.slot > frame->step.slot &&
	       target->step.slot >= frame->sp + (target->is_entry ? 0 : MIN_GAP_BYTES) &&
	       target->sp - frame->sp <= INT32_MAX &&
	       memory_word(&walk->snapshot.memory, target->step.slot - WORD, &saved_fp) &&
	       saved_fp == target->fp;
}

/* Leads each frame whose caller is lost over a gap, to a frame from which the walk is rooted. */
static void bridge_gaps(struct java_walk *walk)
{
	const struct java_frame *target = walk->frames.items, *end = target + walk->frames.count;

	array_for_each(frame, &walk->frames) {
		if (!frame->caller_lost)
			continue;
		while (target < end && !can_step_to(walk, frame, target))
			target++;
		if (target == end) {
			frame->step.flags = STEP_UNKNOWN;
			continue;
		}
		frame->gap = true;
		frame->step = (struct managed_step){
			.slot = frame->step.slot,
			.caller_sp = (s32)(target->sp - frame->sp),
			.return_address = (s32)(target->step.slot - frame->sp),
			.caller_fp = (s32)(target->step.slot - WORD - frame->sp),
		};
	}
}

/* Returns the address from which the stack is left to be searched. */
static u64 walk_from_registers(struct java_walk *walk)
{
	const struct registers *regs = walk->snapshot.regs;
	const struct arch *arch = walk->snapshot.arch;
	struct java_frame leaf = {
		.step.slot = SLOT_PC,
		.pc = regs->values[arch->pc],
		.sp = regs->values[arch->sp],
		.fp = regs->valid & BIT(arch->fp) ? regs->values[arch->fp] : 0,
	};

	if (range_has(walk->snapshot.jvm->code_cache, leaf.pc)) {
		java_walk_from_leaf(walk, leaf);
		array_for_each(frame, &walk->frames)
			frame->certain = frame->rooted;
		return walk->frames.count ?
			       max(last_frame(walk)->sp, last_frame(walk)->step.slot + WORD) :
			       leaf.sp;
	}
	if (!arch->call_push_size && regs->valid & BIT(arch->lr)) {
		leaf.step.slot = SLOT_LINK_REGISTER;
		leaf.pc = java_code_address(&walk->snapshot, regs->values[arch->lr]);
		try_return_address(walk, leaf);
	}
	return leaf.sp;
}

void java_walk_stack(struct java_walk *walk, struct jvm *jvm, const struct raw_stack *stack)
{
	const struct arch *arch = jvm->process->arch;
	u64 needed = BIT(arch->pc) | BIT(arch->sp), from;
	size_t from_registers;

	walk->snapshot = (struct java_snapshot){ jvm, arch, &stack->user,
						 memory_of(arch, stack, SEGMENT_USER_STACK) };
	walk->is_partial = stack->flags & (TRACECAP_STACK_SNAPSHOT_LIMIT |
					   TRACECAP_STACK_SNAPSHOT_CUT | TRACECAP_STACK_NO_TOP);
	walk->frames.count = 0;
	walk->budget = WALK_BUDGET;
	if (!walk->visited.entry_size)
		walk->visited = TABLE(struct visited_slot, slot);
	if (walk->visited.count)
		table_clear(&walk->visited);
	if ((stack->user.valid & needed) != needed)
		return;
	from = walk_from_registers(walk);
	from_registers = walk->frames.count;
	search_stack(walk, stack, from);
	if (walk->frames.count > from_registers)
		array_sort(&walk->frames, by_slot);
	if (walk->frames.count)
		bridge_gaps(walk);
}

void java_walk_free(struct java_walk *walk)
{
	array_free(&walk->frames);
	table_free(&walk->visited);
}
