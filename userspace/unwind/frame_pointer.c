// SPDX-License-Identifier: GPL-2.0-only
/*
 * Steps through frame records. A frame pointer that belongs to a caller passes every check and yet
 * skips frames. Where the code cannot say whose it is, the stack does: a skipped frame has left its
 * return address between SP and the record.
 */
#include "image/jit/jit_producer.h"
#include "unwind/code/call_link.h"
#include "unwind/state.h"

u64 frame_find_word(struct memory *memory, u64 from, u64 to, u64 value)
{
	u64 word;

	for (u64 at = from; at < to && memory_word(memory, at, &word); at += memory->word_size) {
		if (word == value)
			return at;
	}
	return 0;
}

static enum step_fault read_record(struct unwind_state *state, u64 fp, bool interrupted,
				   struct record_step *record)
{
	const struct frame_record *layout = &state->arch->record;
	struct step *step = &record->step;

	*step = (struct step){ .cfa = fp + layout->end,
			       .return_slot = fp + layout->return_address };
	if (!memory_word(&state->memory, fp + layout->caller_fp, &record->caller_fp) ||
	    !memory_word(&state->memory, step->return_slot, &step->return_address))
		return FAULT_NO_BYTES;
	step->return_address &= ~state->input.pointer_mask;
	record->caller.interrupted = interrupted;
	if (!interrupted)
		return unwind_check_caller(state, step, &record->caller.info);
	record->caller.info = unwind_pc_info(state, step->return_address);
	return record->caller.info->kind == PC_UNMAPPED ? FAULT_NOT_CODE : FAULT_NONE;
}

enum step_fault frame_pointer_read(struct unwind_state *state, struct record_step *record)
{
	const struct unwind_frame *frame = unwind_top(state);

	record->step = (struct step){};
	if (state->arch->record.absent || !frame->fp || frame->fp % state->arch->word_size)
		return FAULT_NO_FRAME;
	if (frame->fp < frame->sp && !frame->info->switches_stack)
		return FAULT_SP_NOT_RISING;
	return read_record(state, frame->fp, frame->info->injected, record);
}

bool frame_pointer_is_linked(struct unwind_state *state, const struct record_step *record)
{
	struct record_step next;

	return record->caller_fp >= record->step.cfa &&
	       !read_record(state, record->caller_fp, false, &next);
}

/*
 * Finds a second record between @from and @fp that holds @fp too. A function that saves the frame
 * pointer without setting it leaves one, as the methods that HotSpot compiles do.
 */
static bool find_inner_record(struct unwind_state *state, u64 from, u64 fp,
			      struct record_step *inner)
{
	s8 offset = state->arch->record.caller_fp;

	while ((from = frame_find_word(&state->memory, from, fp + offset, fp))) {
		if (!read_record(state, from - offset, false, inner))
			return true;
		from += state->arch->word_size;
	}
	return false;
}

/* False if the runtime's conventions say that any second record in the frame is stale. */
static bool may_have_inner_record(const struct unwind_frame *frame)
{
	const struct jit_code *code = frame->info->jit.code;
	const struct jit_producer *producer = code ? jit_code_producer(code) : NULL;

	return frame->interrupted || !producer || !producer->links_frame_records;
}

/* After a callee has returned, the link register points into the function itself. */
static bool link_register_may_be_live(struct unwind_state *state, const struct record_step *record)
{
	const struct unwind_frame *frame = unwind_top(state);
	u64 address = state->regs.value[state->arch->lr] & ~state->input.pointer_mask;
	struct symbol symbol;
	struct pc_info *info;

	if (address == record->step.return_address || unwind_check_return(state, address, &info))
		return false;
	return !pc_symbol(state->input.pc_cache, frame->info, &symbol) ||
	       frame->info->address + (address - frame->pc) - symbol.start > symbol.size;
}

/* In a prologue, in an epilogue or in a leaf, the return address is still where the call left it. */
static bool may_be_frameless(struct unwind_state *state, const struct record_step *record)
{
	if (state->arch->call_push_size)
		return scan_candidate_at(state, unwind_top(state)->sp);
	return frame_regs_has(&state->regs, state->arch->lr) &&
	       link_register_may_be_live(state, record);
}

bool frame_pointer_may_skip(struct unwind_state *state, const struct record_step *record)
{
	const struct unwind_frame *frame = unwind_top(state);
	struct pc_info *caller = record->caller.info;
	struct record_step inner;

	if (frame->interrupted && may_be_frameless(state, record))
		return true;
	/* The frames of a JIT are full of stale addresses that nothing can refute. */
	if (frame->info->kind == PC_JIT && !caller->rule)
		return may_have_inner_record(frame) &&
		       find_inner_record(state, frame->sp, frame->fp, &inner);
	if (call_link(state->input.pc_cache, caller, frame->info) == LINK_REFUTED)
		return true;
	for (u64 slot = frame->sp; slot < frame->fp; slot += state->arch->word_size) {
		if (slot != record->step.return_slot && scan_candidate_at(state, slot))
			return true;
	}
	return false;
}

void frame_pointer_restore(struct unwind_state *state, const struct record_step *record)
{
	const struct arch *arch = state->arch;
	const struct rule *rule = record->caller.info->rule;
	u64 sp;

	step_restore_record(arch, &record->step, record->caller_fp, &state->regs);
	/*
	 * Where a record may lie anywhere in its frame, that leaves SP too low. If the caller has a
	 * record too, its rule tells how far above that its CFA is, and so where its SP was.
	 */
	if (arch->record.ends_frame || !rule || rule->cfa.base != arch->sp ||
	    rule->return_address.base != RULE_BASE_CFA ||
	    prologue_frame_state(state->input.pc_cache, record->caller.info, false) != FRAME_OWN)
		return;
	sp = record->caller_fp + arch->record.return_address - rule->return_address.offset -
	     rule->cfa.offset;
	state->regs.value[arch->sp] = max(sp, state->regs.value[arch->sp]);
}

/*
 * After on-stack replacement, a method runs on top of the frame of its older version. Its own
 * record has the caller's frame pointer, but only the older record has the return address.
 */
static void skip_replaced_frame(struct unwind_state *state, struct record_step *record)
{
	struct record_step older, other;

	if (find_inner_record(state, record->step.cfa, record->caller_fp, &older) &&
	    !find_inner_record(state, older.step.cfa, record->caller_fp, &other))
		*record = older;
}

enum step_fault step_by_frame_pointer(struct unwind_state *state, struct caller *caller)
{
	struct unwind_frame *frame = unwind_top(state);
	const struct pc_info *info = frame->info;
	enum frame_state frame_state = info->switches_stack ? FRAME_OWN : unwind_frame_state(state);
	struct record_step record;
	enum step_fault fault;

	/* In a file the instructions are better evidence than the stack. */
	if (frame_state == FRAME_NOT_OWN || (frame_state == FRAME_UNSURE && info->kind == PC_FILE))
		return FAULT_NO_FRAME;
	fault = frame_pointer_read(state, &record);
	frame->step = record.step;
	if (fault)
		return fault;
	if (frame_state == FRAME_UNSURE && frame_pointer_may_skip(state, &record))
		return FAULT_NO_FRAME;
	if (unlikely(info->replaces_frame))
		skip_replaced_frame(state, &record);
	frame_pointer_restore(state, &record);
	frame->step = record.step;
	frame->method = METHOD_FRAME_POINTER;
	*caller = record.caller;
	return FAULT_NONE;
}
