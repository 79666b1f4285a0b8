// SPDX-License-Identifier: GPL-2.0-only
/*
 * The last resort: searching the stack for a return address. A stack is littered with stale ones,
 * so a guess stands only if the walk from it reaches the thread's root.
 */
#include "unwind/state.h"

#define MAX_SCANNED_BYTES (64 * KIB)
#define MAX_NESTED_SCANS 64

/* A function pushes the registers that it saves just under its return address. */
#define MAX_PUSHED_WORDS 12

/* Walks on as if the last frame returned by @step with @fp, or undoes the attempt. */
static bool attempt(struct unwind_state *state, struct pc_info *info, const struct step *step,
		    u64 fp)
{
	const struct arch *arch = state->arch;
	const struct frame_regs regs = state->regs;
	const enum tracedec_verdict verdict = state->verdict;
	const size_t count = state->result->frames.count;
	const unsigned int scans = state->scans;
	struct unwind_frame *frame;
	bool reached;

	state->regs.valid &= arch->callee_saved;
	frame_regs_set(&state->regs, arch->sp, step->cfa);
	frame_regs_set(&state->regs, arch->pc, step->return_address);
	frame_regs_set(&state->regs, arch->fp, fp);
	/* A direct call reaches JIT code only by a tail call: too weak a guess to build another on. */
	if (unwind_top(state)->info->kind == PC_JIT && info->kind == PC_FILE &&
	    info->call == CALL_DIRECT)
		state->scans = MAX_NESTED_SCANS;
	else
		state->scans++;
	reached = unwind_push(state, info, false) && unwind_continue(state) == END_ROOT;
	state->scans = scans;
	if (!reached) {
		state->result->frames.count = count;
		state->regs = regs;
		state->verdict = verdict;
		return false;
	}
	frame = &state->result->frames.items[count - 1];
	frame->method = METHOD_SCAN;
	if (!frame->info->rule)
		frame->step = *step;
	unwind_lower_verdict(state, TRACEDEC_RECOVERED);
	return true;
}

/* Does @info call a function that is not the last frame's, and cannot have led to that? */
static bool calls_another(struct unwind_state *state, struct pc_info *info)
{
	const struct pc_info *callee = unwind_top(state)->info;
	struct symbol symbol;

	if (!callee_makes_no_tail_call(state->input.pc_cache, info))
		return false;
	if (callee->image != info->image)
		return true;
	return pc_symbol(state->input.pc_cache, callee, &symbol) &&
	       info->call_target - symbol.start >= symbol.size;
}

/* Tries a return address with each value that the caller's frame pointer may have. */
static bool try_return(struct unwind_state *state, struct step step)
{
	const struct unwind_frame frame = *unwind_top(state);
	const struct arch *arch = state->arch;
	struct pc_info *info;
	u64 word;

	step.return_address &= ~state->input.pointer_mask;
	if (unwind_check_return(state, step.return_address, &info) ||
	    info->kind == PC_MISSING_FILE || calls_another(state, info))
		return false;
	if (step.return_slot != frame.fp + arch->record.return_address &&
	    attempt(state, info, &step, frame.fp))
		return true;
	for (u64 i = 1; step.return_slot && i <= MAX_PUSHED_WORDS; i++) {
		u64 slot = step.return_slot - i * arch->word_size;

		if (slot < frame.sp || !memory_word(&state->memory, slot, &word))
			break;
		/* The frame pointer's own record needs no proof; others must lead up the stack. */
		if (slot == frame.fp + arch->record.caller_fp ||
		    (word != frame.fp && word >= step.cfa && word - step.cfa < MAX_SCANNED_BYTES)) {
			if (attempt(state, info, &step, word))
				return true;
		}
		/* Only a caller with a rule can tell a saved frame pointer from another pointer. */
		if (!info->rule)
			break;
	}
	return false;
}

static bool try_slot(struct unwind_state *state, u64 slot)
{
	struct step step = { .cfa = slot + state->arch->word_size, .return_slot = slot };

	return memory_word(&state->memory, slot, &step.return_address) && try_return(state, step);
}

/* Tries where the code itself will look for its return address. */
static bool try_likeliest(struct unwind_state *state)
{
	const struct unwind_frame frame = *unwind_top(state);
	const struct arch *arch = state->arch;
	u16 slot = prologue_return_slot(state->input.pc_cache, frame.info, frame.interrupted);
	struct step step;

	if (arch->call_push_size)
		return slot != NO_RETURN_SLOT && try_slot(state, frame.sp + slot);
	if (!frame.interrupted || !frame_regs_has(&state->regs, arch->lr))
		return false;
	step = (struct step){
		.cfa = frame.sp + (slot == NO_RETURN_SLOT ? 0 : slot & -arch->stack_alignment),
		.return_address = state->regs.value[arch->lr],
	};
	return try_return(state, step);
}

/* Nothing vouches for a guess that points into code we cannot see, but a good step from it. */
static bool is_blind_guess(const struct unwind_state *state)
{
	const struct unwind_frame *frame = unwind_top(state);

	return state->scans && frame->info->call == CALL_NO_TEXT && frame[-1].method == METHOD_NONE;
}

bool scan_unwind(struct unwind_state *state)
{
	const u64 start = ALIGN_UP(unwind_top(state)->sp, state->arch->word_size);
	u64 word;

	if (state->scans == MAX_NESTED_SCANS || is_blind_guess(state))
		return false;
	if (try_likeliest(state))
		return true;
	if (unwind_top(state)->info->entry)
		return false;
	for (u64 at = 0; at < MAX_SCANNED_BYTES && state->budget; at += state->arch->word_size) {
		if (!memory_word(&state->memory, start + at, &word))
			break;
		state->budget--;
		if (try_slot(state, start + at))
			return true;
	}
	return false;
}

static bool is_compiled(const struct pc_info *info)
{
	return info && info->kind == PC_FILE && info->rule;
}

/* The pc_info that @address returns to, if it can be a return address. */
static struct pc_info *return_info(struct unwind_state *state, u64 address)
{
	struct pc_info *info;

	if (unwind_check_return(state, address & ~state->input.pointer_mask, &info))
		return NULL;
	return info->kind == PC_MISSING_FILE ? NULL : info;
}

static struct pc_info *return_info_in(struct unwind_state *state, u64 slot)
{
	u64 word;

	return memory_word(&state->memory, slot, &word) ? return_info(state, word) : NULL;
}

/* In a prologue, or at the last instruction, the return address is not in a frame record. */
static bool is_between_frames(struct unwind_state *state, const struct pc_info *caller)
{
	const struct unwind_frame *frame = unwind_top(state);
	u8 lr = state->arch->lr;
	const struct pc_info *info;
	u64 word;

	if (state->arch->call_push_size) {
		bool pushed = memory_word(&state->memory, frame->sp, &word) && word == frame->fp;

		return return_info_in(state, frame->sp + (pushed ? state->arch->word_size : 0));
	}
	info = frame_regs_has(&state->regs, lr) ? return_info(state, state->regs.value[lr]) : NULL;
	return info != caller && is_compiled(info);
}

bool scan_suspects_skip(struct unwind_state *state, struct pc_info *caller)
{
	const struct unwind_frame *frame = unwind_top(state);

	if (frame->info->kind == PC_MISSING_FILE)
		return false;
	if (frame->interrupted && is_between_frames(state, caller))
		return true;
	if (frame->info->kind != PC_JIT || !is_compiled(caller))
		return false;

	/* Compiled code enters JIT code through a pointer: is there such a call below this one? */
	for (u64 i = 0; i < MAX_PUSHED_WORDS && frame->sp + i * state->arch->word_size < frame->fp;
	     i++) {
		const struct pc_info *info =
			return_info_in(state, frame->sp + i * state->arch->word_size);

		if (is_compiled(info) && info->call == CALL_INDIRECT)
			return true;
	}
	return caller->call == CALL_DIRECT;
}
