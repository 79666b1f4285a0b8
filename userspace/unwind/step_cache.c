// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/code/call_link.h"
#include "unwind/state.h"

static bool is_saved_in_frame(const struct rule_value *value)
{
	return value->base == RULE_BASE_CFA && value->load && value->offset &&
	       value->offset == (s16)value->offset;
}

static enum cached_step_kind classify_rule(const struct arch *arch, const struct rule *rule,
					   struct cached_step *cached)
{
	const struct rule_value *cfa = &rule->cfa;

	if (rule->signal || (cfa->base != arch->sp && cfa->base != arch->fp) || cfa->load ||
	    cfa->offset != (u16)cfa->offset || !is_saved_in_frame(&rule->return_address))
		return CACHED_SLOW_PATH;
	for (const struct rule_value *how = rule->saved; how < rule->saved + rule->nr_saved;
	     how++) {
		if (how->reg == arch->sp || (how->reg == arch->fp && !is_saved_in_frame(how)))
			return CACHED_SLOW_PATH;
		if (how->reg == arch->fp)
			cached->fp_offset = (s16)how->offset;
	}
	cached->cfa_offset = cfa->offset;
	cached->return_offset = (s16)rule->return_address.offset;
	return cfa->base == arch->sp ? CACHED_RULE_FROM_SP : CACHED_RULE_FROM_FP;
}

/* Sets *@offset to that from the CFA, for a value that a rule from the instructions loads by SP. */
static bool is_loaded_by_sp(const struct arch *arch, const struct rule *rule,
			    const struct rule_value *value, s16 *offset)
{
	s64 from_cfa = (s64)value->offset - rule->cfa.offset;

	*offset = (s16)from_cfa;
	return value->base == arch->sp && value->load && from_cfa && from_cfa == *offset;
}

static enum cached_step_kind classify_code(struct pc_cache *pc_cache, struct pc_info *info,
					   struct cached_step *cached)
{
	const struct arch *arch = pc_cache->arch;
	const struct code_rule *code = code_rule_at(pc_cache, info, false, CODE_TO_RETURN);
	const struct rule *rule = code ? &code->rule : NULL;

	if (!rule || arch->record.absent || rule->cfa.base != arch->sp || rule->cfa.load ||
	    rule->cfa.offset != (u16)rule->cfa.offset ||
	    !is_loaded_by_sp(arch, rule, &rule->return_address, &cached->return_offset))
		return CACHED_SLOW_PATH;
	for (const struct rule_value *how = rule->saved; how < rule->saved + rule->nr_saved;
	     how++) {
		if (how->reg == arch->sp ||
		    (how->reg == arch->fp && !is_loaded_by_sp(arch, rule, how, &cached->fp_offset)))
			return CACHED_SLOW_PATH;
	}
	cached->cfa_offset = rule->cfa.offset;
	info->code_rule = rule;
	return CACHED_CODE_FROM_SP;
}

static enum cached_step_kind classify(struct pc_cache *pc_cache, struct pc_info *info,
				      struct cached_step *cached)
{
	const struct frame_record *record = &pc_cache->arch->record;
	enum pc_call call = pc_call(pc_cache, info);
	enum frame_state frame_state;

	if (call == CALL_NONE || call == CALL_PLANTED || info->kind == PC_MISSING_FILE)
		return CACHED_NOT_RETURN;
	if (info->entry)
		return CACHED_ROOT;
	if (pc_has_root_rule(info))
		return code_rule_at(pc_cache, info, false, CODE_TO_RETURN) ? CACHED_SLOW_PATH :
									     CACHED_ROOT;
	if (info->sigreturn || info->switches_stack || info->injected || info->replaces_frame)
		return CACHED_SLOW_PATH;
	if (info->rule)
		return classify_rule(pc_cache->arch, info->rule, cached);
	frame_state = prologue_frame_state(pc_cache, info, false);
	if (frame_state == FRAME_NOT_OWN || (frame_state == FRAME_UNSURE && info->kind != PC_JIT))
		return info->kind == PC_FILE ? classify_code(pc_cache, info, cached) :
					       CACHED_SLOW_PATH;
	cached->cfa_offset = (u8)record->end;
	cached->return_offset = record->return_address - record->end;
	cached->fp_offset = record->caller_fp - record->end;
	return CACHED_FRAME_POINTER;
}

static void fill_cached_step(const struct unwind_input *input, const struct mapping *mapping,
			     u64 address, struct cached_step *cached)
{
	struct pc_info *info = pc_info_at(input->pc_cache, input->layout, address - 1, input->time);

	*cached = (struct cached_step){ .address = address,
					.mapping = mapping,
					.info = info,
					.in_jit = info->kind == PC_JIT,
					.has_rule = info->rule };
	cached->kind = classify(input->pc_cache, info, cached);
}

/* The cached step stays valid only until the next look-up. */
static inline const struct cached_step *cached_step_at(const struct unwind_input *input,
						       u64 address)
{
	const struct mapping *mapping = layout_find(input->layout, address - 1);
	struct cached_step *cached =
		&input->pc_cache->step_cache[hash_pair(address, 0) % STEP_CACHE_SIZE];

	if (unlikely(cached->address != address || cached->mapping != mapping ||
		     (cached->in_jit &&
		      !pc_info_holds_at(input->pc_cache, cached->info, input->time))))
		fill_cached_step(input, mapping, address, cached);
	return cached;
}

/* Does a step by the instructions go through the frame record, to a call that may lead to @frame? */
static bool is_ordinary_code_step(struct unwind_state *state, const struct unwind_frame *frame,
				  u64 cfa, u64 slot, struct pc_info *caller)
{
	return slot == frame->fp + state->arch->record.return_address &&
	       !(cfa & (state->arch->stack_alignment - 1)) && !state->managed.nr_steps &&
	       call_link(state->input.pc_cache, caller, frame->info) != LINK_REFUTED;
}

/*
 * Takes ordinary steps from the last frame. They keep track of SP and the frame pointer alone.
 * Returns the kind of the cached step from the frame at which they stop.
 */
static enum cached_step_kind take_cached_steps(struct unwind_state *state,
					       struct cached_step cached)
{
	__auto_type frames = &state->result->frames;
	size_t room = min(frames->capacity, (size_t)MAX_FRAMES) - frames->count;
	struct unwind_frame *frame = unwind_top(state);
	const struct unwind_frame *last =
		frame + (state->scans ? min(room, (size_t)state->budget) : room);
	const bool record_ends_frame = state->arch->record.ends_frame;
	const s8 caller_fp_offset = state->arch->record.caller_fp;
	const u64 misaligned = state->arch->word_size - 1;
	const u64 address_bits = ~state->input.pointer_mask;
	u64 sp = frame->sp, fp = frame->fp;

	while (cached.kind > CACHED_SLOW_PATH && frame < last) {
		const bool by_rule = cached.kind != CACHED_FRAME_POINTER;
		const bool by_code = cached.kind == CACHED_CODE_FROM_SP;
		const u64 cfa = (cached.kind == CACHED_RULE_FROM_SP || by_code ? sp : fp) +
				cached.cfa_offset;
		const u64 slot = cfa + cached.return_offset;
		const struct cached_step *next;
		u64 pc;

		if (!by_rule && state->managed.nr_steps)
			break;
		/* A second copy of the frame pointer may mean that a frame is skipped. */
		if (!by_rule && cached.in_jit &&
		    (state->scans ||
		     frame_find_word(&state->memory, sp, fp + caller_fp_offset, fp)))
			break;
		if (cfa <= sp || (!by_rule && (!fp || fp < sp || fp & misaligned)) ||
		    !memory_word(&state->memory, slot, &pc) ||
		    (cached.fp_offset && !memory_word(&state->memory, cfa + cached.fp_offset, &fp)))
			break;
		pc &= address_bits;
		next = cached_step_at(&state->input, pc);
		/* The way back to code with rules needs all of frame_pointer.c. */
		if (next->kind == CACHED_NOT_RETURN ||
		    (!by_rule && next->has_rule && (!record_ends_frame || cached.in_jit)))
			break;
		if (by_code && !is_ordinary_code_step(state, frame, cfa, slot, next->info))
			break;
		cached = *next;
		sp = cfa;
		frame->step = (struct step){ cfa, pc, slot };
		frame->method = by_rule && !by_code ? METHOD_RULE : METHOD_FRAME_POINTER;
		*++frame =
			(struct unwind_frame){ .info = cached.info, .pc = pc, .sp = sp, .fp = fp };
		__builtin_prefetch(&cached.info->single_frame);
	}
	frames->count = frame + 1 - frames->items;
	return cached.kind;
}

/* Brings all the registers from @frame up to the last one. */
static void restore_registers(struct unwind_state *state, const struct unwind_frame *frame)
{
	const struct arch *arch = state->arch;

	for (; frame < unwind_top(state); frame++) {
		const struct rule *rule = frame->info->rule ?: frame->info->code_rule;

		if (rule)
			step_restore(arch, rule, &frame->step, &state->memory, &state->regs);
		else
			step_restore_record(arch, &frame->step, frame[1].fp, &state->regs);
	}
}

bool step_cache_unwind(struct unwind_state *state)
{
	const u64 needed = BIT(state->arch->sp) | BIT(state->arch->fp);
	const struct unwind_frame *first = unwind_top(state);
	const struct cached_step *cached;
	bool at_root;

	if (first->interrupted || (state->regs.valid & needed) != needed ||
	    !state->input.pc_cache->step_cache)
		return false;
	cached = cached_step_at(&state->input, first->pc);
	if (cached->info != first->info)
		return false;
	at_root = take_cached_steps(state, *cached) == CACHED_ROOT;
	if (state->scans)
		state->budget -= unwind_top(state) - first;
	if (!at_root)
		restore_registers(state, first);
	return at_root;
}
