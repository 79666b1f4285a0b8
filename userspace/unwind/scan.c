// SPDX-License-Identifier: GPL-2.0-only
/*
 * The last resort: searching the stack for a return address. Most of those in a stack are stale, so
 * a candidate becomes the caller only if its call leads to the frame below. Otherwise it may still
 * be the first frame after a gap, if the walk from it proves every step to the root.
 */
#include "base/strview.h"
#include "unwind/code/call_link.h"
#include "unwind/state.h"

#define MAX_SCANNED_BYTES (64 * KIB)
#define MAX_NESTED_SCANS 4

/* A function pushes the registers that it saves just under its return address. */
#define MAX_PUSHED_WORDS 12

/* The frames of the C library that lie above main() or a thread's function, with the root. */
#define MAX_STARTUP_FRAMES 3

/* How far above a function's SP its frame is expected to end, if its code does not say. */
#define MAX_UNKNOWN_FRAME (4 * KIB)

/* What a scan has learnt from the candidates that it has passed over. */
struct scan {
	u64 join_slot; /* see find_join() */
	bool doubt; /* the walk from one of them has not disproved it */
};

struct candidate {
	struct scan *scan;
	struct step step;
	struct pc_info *info;
	bool gap; /* nothing ties it to the frame below */
};

struct pc_info *scan_candidate_at(struct unwind_state *state, u64 slot)
{
	struct pc_info *info;
	u64 word;

	if (!memory_word(&state->memory, slot, &word) ||
	    unwind_check_return(state, word & ~state->input.pointer_mask, &info) ||
	    call_link(state->input.pc_cache, info, unwind_top(state)->info) == LINK_REFUTED)
		return NULL;
	return info;
}

/*
 * The frames of a call that has returned stay intact until something overwrites them, and lead to
 * the slot where their caller's next call has put its return address. If that call is indirect, it
 * fits them too. Such a join is suspected wherever the caller also calls the function by name.
 */
static bool may_be_stale(struct unwind_state *state, const struct unwind_frame *frame)
{
	struct pc_cache *cache = state->input.pc_cache;

	for (; frame < unwind_top(state); frame++) {
		enum call_link link = frame[1].interrupted ?
					      LINK_PROVED :
					      call_link(cache, frame[1].info, frame->info);

		if (link == LINK_REFUTED ||
		    (link == LINK_POSSIBLE && calls_by_name(cache, frame[1].info, frame->info)))
			return true;
	}
	return false;
}

static bool is_in_c_library(const struct pc_info *info)
{
	const char *name = info->image ? basename(image_id(info->image)->path) : "";

	return starts_with(name, "libc.so") || starts_with(name, "libc-") ||
	       starts_with(name, "ld-") || !strcmp(name, "[vdso]");
}

/*
 * A candidate after a gap may be a stale frame that lies inside the frame of @below, and whose return
 * slot now holds the return address of @below. Gives the first slot of which that may be true, or 0.
 */
static u64 find_join(struct unwind_state *state, const struct unwind_frame *below)
{
	struct pc_cache *cache = state->input.pc_cache;

	for (const struct unwind_frame *frame = below + 1;
	     frame < unwind_top(state) && frame[1].sp - below->sp < MAX_UNKNOWN_FRAME; frame++) {
		if (frame[1].interrupted || is_in_c_library(frame[1].info))
			break;
		if (call_link(cache, frame[1].info, frame->info) != LINK_PROVED &&
		    call_link(cache, frame[1].info, below->info) != LINK_REFUTED)
			return frame->step.return_slot;
	}
	return 0;
}

static bool calls_plt(struct unwind_state *state, const struct pc_info *info)
{
	const struct rule *rule;
	int ret = info->kind == PC_FILE && info->call == CALL_DIRECT ?
			  image_rule(info->image, info->call_target, &rule) :
			  0;

	state->input.pc_cache->failed |= ret < 0;
	return ret > 0 && rule->origin == RULE_CONVENTION;
}

/*
 * May the frames from @first to the root follow a gap? Calls through the PLT, and the C library's
 * own calls through pointers, are the commonest stale ones that no instruction refutes.
 */
static bool may_follow_gap(struct unwind_state *state, const struct unwind_frame *first)
{
	if (is_in_c_library(first->info) && unwind_top(state) - first >= MAX_STARTUP_FRAMES)
		return false;
	return first[-1].info->kind != PC_JIT || !calls_plt(state, first->info);
}

/* The walk from the candidate has reached the root. May its frames be shown above @below? */
static bool accept_walk(struct unwind_state *state, const struct candidate *candidate,
			const struct unwind_frame *below)
{
	if (may_be_stale(state, below + 1))
		return false;
	if (!candidate->gap)
		return true;
	if (!may_follow_gap(state, below + 1))
		return false;
	if (candidate->scan->join_slot || below->info->kind != PC_FILE)
		return true;
	candidate->scan->join_slot = find_join(state, below);
	return !candidate->scan->join_slot;
}

/* Walks on as if the last frame returned to the candidate with @fp, or undoes the attempt. */
static bool walk_to_root(struct unwind_state *state, const struct candidate *candidate, u64 fp)
{
	const struct record_step record = { candidate->step, fp, { .info = candidate->info } };
	const struct frame_regs regs = state->regs;
	const enum tracedec_verdict verdict = state->verdict;
	const size_t count = state->result->frames.count;
	struct unwind_frame *frame;
	bool reached;

	if (candidate->gap && candidate->step.return_slot < candidate->scan->join_slot)
		return false;
	frame_pointer_restore(state, &record);
	state->scans++;
	reached = unwind_push(state, candidate->info, false) && unwind_continue(state) == END_ROOT;
	state->scans--;
	frame = &state->result->frames.items[count - 1];
	if (!reached || !accept_walk(state, candidate, frame)) {
		candidate->scan->doubt |= reached || !candidate->info->rule ||
					  unwind_top(state)->fault == FAULT_NO_REGISTER;
		state->result->frames.count = count;
		state->regs = regs;
		state->verdict = verdict;
		return false;
	}
	frame->method = METHOD_SCAN;
	frame->gap = candidate->gap;
	if (!frame->info->rule)
		frame->step = candidate->step;
	unwind_lower_verdict(state, TRACEDEC_RECOVERED);
	return true;
}

/* Tries a candidate with each value that its frame pointer may have. */
static bool try_frame_pointers(struct unwind_state *state, const struct candidate *candidate)
{
	const struct unwind_frame frame = *unwind_top(state);
	const struct step *step = &candidate->step;
	const struct arch *arch = state->arch;
	u64 word;

	if (step->return_slot != frame.fp + arch->record.return_address &&
	    walk_to_root(state, candidate, frame.fp))
		return true;
	for (u64 i = 1; step->return_slot && i <= MAX_PUSHED_WORDS; i++) {
		u64 slot = step->return_slot - i * arch->word_size;

		if (slot < frame.sp || !memory_word(&state->memory, slot, &word))
			break;
		/* The frame pointer's own record needs no proof; others must lead up the stack. */
		if ((slot == frame.fp + arch->record.caller_fp ||
		     (word != frame.fp && word >= step->cfa &&
		      word - step->cfa < MAX_SCANNED_BYTES)) &&
		    walk_to_root(state, candidate, word))
			return true;
	}
	return false;
}

/* Does the code from the target of the candidate's call put the return address in its slot? */
static bool step_from_call_target(struct unwind_state *state, const struct candidate *candidate,
				  struct caller *caller)
{
	const struct unwind_frame *frame = unwind_top(state);
	const struct code_rule *code =
		code_rule_from(state->input.pc_cache, frame->info, frame->interrupted,
			       candidate->info->call_target);
	struct step step;

	if (!code || unwind_try_rule(state, &code->rule, &step, caller) ||
	    step.return_address != candidate->step.return_address)
		return false;
	code_step_take(state, &code->rule, &step);
	return true;
}

/*
 * JIT code that native code has called through a pointer: the frame record is its own unless a
 * skipped frame has left its return address or a copy of the frame pointer below the record.
 */
static bool is_own_record(struct unwind_state *state, const struct candidate *candidate)
{
	const struct unwind_frame *frame = unwind_top(state);
	const struct frame_record *record = &state->arch->record;

	return frame->info->kind == PC_JIT && !frame->interrupted && !candidate->scan->doubt &&
	       candidate->info->call == CALL_INDIRECT &&
	       candidate->step.return_slot == frame->fp + record->return_address &&
	       !frame_find_word(&state->memory, frame->sp, frame->fp + record->caller_fp,
				frame->fp);
}

static u64 slot_number(const struct unwind_state *state, u64 slot)
{
	return (slot - state->result->frames.items[0].sp) >> __builtin_ctz(state->arch->word_size);
}

static void reject(struct unwind_state *state, u64 number)
{
	if (number < NR_TRACKED_SLOTS)
		state->rejected.bits[number / 64] |= BIT(number % 64);
}

/* @so_far is SCAN_UNPROVED once a candidate has been passed over, which may be the true caller. */
static enum scan_result try_word(struct unwind_state *state, const struct step *step,
				 enum scan_result so_far, struct scan *scan, struct caller *caller)
{
	struct candidate candidate = { .step = *step, .scan = scan };
	enum call_link link;
	bool proved;

	candidate.step.return_address &= ~state->input.pointer_mask;
	if (unwind_check_return(state, candidate.step.return_address, &candidate.info)) {
		if (step->return_slot)
			reject(state, slot_number(state, step->return_slot));
		return so_far;
	}
	link = call_link(state->input.pc_cache, candidate.info, unwind_top(state)->info);
	if (link == LINK_REFUTED)
		return so_far;
	proved = link == LINK_PROVED;
	if (proved && step_from_call_target(state, &candidate, caller))
		return SCAN_STEPPED;
	candidate.gap = (!proved || so_far == SCAN_UNPROVED) && !is_own_record(state, &candidate);
	/* A gap in the walk from another scan's candidate would leave that one unproved. */
	if ((candidate.gap && state->scans) || !unwind_can_prove_step(candidate.info)) {
		scan->doubt |= candidate.info->kind != PC_JIT;
		return SCAN_UNPROVED;
	}
	return try_frame_pointers(state, &candidate) ? SCAN_REACHED_ROOT : SCAN_UNPROVED;
}

/* How many slots from @slot on are known to hold no return address. */
static u64 count_rejected(const struct unwind_state *state, u64 slot)
{
	u64 first = slot_number(state, slot), number = first;

	while (number < NR_TRACKED_SLOTS) {
		u64 others = ~state->rejected.bits[number / 64] >> number % 64;

		if (others)
			return number + __builtin_ctzll(others) - first;
		number = ALIGN_UP(number + 1, 64);
	}
	return number - first;
}

/* Passes over such slots up to @last_slot. They cost the budget what they would if they were read. */
static u64 skip_rejected(struct unwind_state *state, u64 slot, u64 last_slot)
{
	u64 count = min(count_rejected(state, slot), (u64)state->budget);

	count = min(count, slot_number(state, last_slot) - slot_number(state, slot));
	state->budget -= count;
	return slot + count * state->arch->word_size;
}

/* Likewise for the slots that point into no mapping, which nearly all do. */
static u64 skip_unmapped(struct unwind_state *state, u64 slot, u64 last_slot)
{
	struct layout *layout = state->input.layout;
	const size_t nr_ranges = layout->ranges.count;
	const u64 lowest = nr_ranges ? layout->ranges.items[0].start : 0;
	const u64 extent = nr_ranges ? layout->ranges.items[nr_ranges - 1].end - lowest : 0;
	const u64 address_bits = ~state->input.pointer_mask, first = slot_number(state, slot);
	const u64 end = min(first + state->budget, slot_number(state, last_slot));
	const u8 word_size = state->arch->word_size;
	u64 number = first, word;

	for (; number < end && memory_word(&state->memory, slot, &word); slot += word_size) {
		word = (word & address_bits) - 1;
		if (word - lowest <= extent && layout_find(layout, word))
			break;
		reject(state, number++);
	}
	state->budget -= number - first;
	return slot;
}

enum scan_result scan_unwind(struct unwind_state *state, u64 last_slot, struct caller *caller)
{
	const struct unwind_frame frame = *unwind_top(state);
	const struct arch *arch = state->arch;
	const u64 first_slot = ALIGN_UP(frame.sp, arch->word_size);
	const u64 last_skipped = min(last_slot, first_slot + MAX_SCANNED_BYTES);
	enum scan_result result = SCAN_NOTHING;
	struct step step = { .cfa = frame.sp };
	struct scan scan = {};

	if (state->scans == MAX_NESTED_SCANS)
		return SCAN_UNPROVED;
	if (!state->rejected.cleared)
		state->rejected = (struct rejected_slots){ .cleared = true };
	if (frame.interrupted && frame_regs_has(&state->regs, arch->lr)) {
		step.return_address = state->regs.value[arch->lr];
		result = try_word(state, &step, result, &scan, caller);
	}
	for (u64 slot = first_slot; result < SCAN_STEPPED && slot <= last_slot;
	     slot += arch->word_size) {
		slot = skip_unmapped(state, skip_rejected(state, slot, last_skipped), last_skipped);
		step = (struct step){ .cfa = slot + arch->word_size, .return_slot = slot };
		if (!memory_word(&state->memory, slot, &step.return_address))
			break;
		if (!state->budget || slot - first_slot >= MAX_SCANNED_BYTES)
			return SCAN_UNPROVED;
		state->budget--;
		result = try_word(state, &step, result, &scan, caller);
	}
	return result;
}
