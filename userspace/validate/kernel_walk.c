// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "validate/kernel_walk.h"

struct kernel_unwind_state {
	const struct arch *arch;
	const struct raw_stack *stack;
	const struct kernel_code *code;
	struct layout *symbols;
	u64 time;
	struct kernel_walk *out;
	struct memory memory;
	struct frame_regs regs;
	size_t guessed; /* the first frame whose caller no table gave, or SIZE_MAX */
	bool interrupted; /* the frame that @regs describe made no call */
	bool done; /* that frame is in user mode, or there is none */
};

static size_t depth(const struct kernel_unwind_state *state)
{
	return state->out->walk.frames.count;
}

static bool in_kernel(const struct kernel_unwind_state *state, u64 address)
{
	return address >= state->arch->kernel->lowest_address;
}

static const struct kernel_page *page_of(const struct kernel_unwind_state *state, u64 address)
{
	return kernel_code_page(state->code, address, state->time);
}

/* Describes @address in the pc_info after the last frame's. */
static struct pc_info *next_info(struct kernel_unwind_state *state, u64 address)
{
	const struct kernel_page *page = page_of(state, address);
	union orc_rule *rule = &state->out->rules[depth(state)];
	struct pc_info *info = &state->out->infos[depth(state)];
	u64 start;
	const u8 *row = page ? kernel_page_row(page, address, &start) : NULL;
	enum orc_type type = row ? orc_rule(page->format, row, rule) : ORC_UNDEFINED;

	*info = (struct pc_info){ .kind = PC_KERNEL,
				  .address = address,
				  .offset = address,
				  .mapping = layout_find(state->symbols, address),
				  .entry = type == ORC_END ||
					   (page && (page->flags & KERNEL_PAGE_FREED)) };
	if (type == ORC_CALL || type == ORC_REGS || type == ORC_IRET) {
		rule->rule.function_start = start;
		info->rule = &rule->rule;
		info->sigreturn = type != ORC_CALL;
	}
	return info;
}

static bool starts_function(const struct kernel_unwind_state *state, u64 address,
			    const char *prefix)
{
	const struct mapping *symbol = layout_find(state->symbols, address);

	return symbol && address - symbol->start <= 4 /* an endbr64 */ &&
	       starts_with(symbol->symbol, prefix);
}

static bool is_in_function(const struct pc_info *info, const char *const *prefixes)
{
	return info->mapping && !info->mapping->path[0] &&
	       arch_kernel_lists(prefixes, info->mapping->symbol);
}

static enum step_fault check_return(struct kernel_unwind_state *state, u64 address)
{
	const struct kernel_page *page = page_of(state, address - 1);
	struct pc_info *info = next_info(state, address - 1);
	u8 text[MAX_INSN_SIZE];
	size_t size = sizeof(text);
	struct insn call;

	/* A new task returns to the start of this function. */
	if (starts_function(state, address, "ret_from_fork")) {
		next_info(state, address)->call = CALL_PLANTED;
		return FAULT_NONE;
	}
	if (!page)
		return FAULT_NOT_CODE;
	if (!page_of(state, address - size))
		size = (address - 1) % KERNEL_PAGE_SIZE + 1;
	if (kernel_code_read(state->code, address - size, state->time, text, size) != size) {
		info->call = CALL_NO_TEXT;
	} else if (state->arch->call_before(text, size, address, &call)) {
		info->call = call.target ? CALL_DIRECT : CALL_INDIRECT;
		info->call_target = call.target;
	} else if (info->entry || state->arch->kernel->was_call(text, size)) {
		info->call = CALL_PLANTED;
	} else {
		return FAULT_NO_CALL;
	}
	return FAULT_NONE;
}

/* What the kernel's chain has for the frame to come, or 0. */
static u64 kernel_chain_caller(const struct kernel_unwind_state *state)
{
	return depth(state) < state->stack->nr_kernel ? state->stack->kernel[depth(state)] : 0;
}

/* The function graph tracer and return probes plant these, and keep the real one in the task. */
static bool is_hooked_return(const struct kernel_unwind_state *state, u64 address)
{
	return starts_function(state, address, "return_to_handler") ||
	       starts_function(state, address, "arch_rethook_trampoline") ||
	       starts_function(state, address, "__kretprobe_trampoline") ||
	       starts_function(state, address, "kretprobe_trampoline"); /* before Linux 5.16 */
}

static enum step_fault check_caller(struct kernel_unwind_state *state, struct step *step)
{
	if (is_hooked_return(state, step->return_address)) {
		if (!kernel_chain_caller(state) ||
		    is_hooked_return(state, kernel_chain_caller(state)))
			return FAULT_NO_REGISTER;
		step->return_address = kernel_chain_caller(state);
	}
	if (!state->interrupted)
		return check_return(state, step->return_address);
	next_info(state, step->return_address);
	return in_kernel(state, step->return_address) ? FAULT_NONE : FAULT_NOT_CODE;
}

static bool returns_to_user(struct kernel_unwind_state *state, const struct step *step)
{
	bool (*is_user_mode)(u64 word) = state->arch->kernel->is_user_mode;
	u64 cs;

	return is_user_mode && !in_kernel(state, step->return_address) &&
	       memory_word(&state->memory, step->return_slot + state->arch->word_size, &cs) &&
	       (is_user_mode(cs) || (!cs && !step->return_address && !kernel_chain_caller(state)));
}

/* On one stack SP must rise. Each stack is a segment of its own, and they lie in any order. */
static bool sp_falls(struct kernel_unwind_state *state, u64 from, u64 to)
{
	return to <= from && memory_seek(&state->memory, from) &&
	       segment_holds(&state->memory.recent, to, state->memory.word_size);
}

/* A retpoline has put the target of its branch in the place of a return address. */
static bool returns_to_branch_target(const struct kernel_unwind_state *state,
				     const struct unwind_frame *frame)
{
	const struct mapping *target = layout_find(state->symbols, frame->step.return_address);

	if (!frame->interrupted || !is_in_function(frame->info, state->arch->kernel->thunks) ||
	    is_hooked_return(state, frame->step.return_address))
		return false;
	for (u8 reg = 0; reg < state->arch->pc; reg++)
		if (frame_regs_has(&state->regs, reg) &&
		    state->regs.value[reg] == frame->step.return_address)
			return true;
	return target && target->start == frame->step.return_address;
}

static enum step_fault step_by_rule(struct kernel_unwind_state *state, struct unwind_frame *frame)
{
	const struct pc_info *info = frame->info;
	const struct arch *arch = state->arch;
	struct frame_regs regs = state->regs;
	enum step_fault fault = step_locate(info->rule, &regs, &state->memory, &frame->step);

	if (fault == FAULT_NO_BYTES && info->rule->cfa.base == arch->sp &&
	    frame->step.return_slot && frame->step.return_slot < frame->sp && !info->rule->cfa.load)
		return FAULT_SP_NOT_RISING;
	if (fault)
		return fault;
	state->done = info->sigreturn && returns_to_user(state, &frame->step);
	if (state->done)
		return FAULT_NONE;
	state->interrupted = info->rule->signal || returns_to_branch_target(state, frame);
	/* The kernel takes such a target for a return address, so its chain is no longer a check. */
	if (state->interrupted && !info->rule->signal)
		state->guessed = min(state->guessed, depth(state) - 1);
	step_restore(arch, info->rule, &frame->step, &state->memory, &regs);
	if (sp_falls(state, frame->sp, regs.value[arch->sp]))
		return FAULT_SP_NOT_RISING;
	fault = check_caller(state, &frame->step);
	if (fault)
		return fault;
	/* Entry code that has pushed no registers yet has changed none either. */
	if (info->sigreturn && frame->interrupted)
		regs.valid |= state->regs.valid;
	regs.value[arch->pc] = frame->step.return_address;
	state->regs = regs;
	frame->method = info->sigreturn ? METHOD_SIGNAL : METHOD_RULE;
	return FAULT_NONE;
}

/* Prefers the width of addresses with which the result is in a page of code. */
static u64 strip_signature(const struct kernel_unwind_state *state, u64 address)
{
	const struct arch_kernel *kernel = state->arch->kernel;
	u64 wide, narrow;

	if (!kernel->strip_signature)
		return address;
	wide = kernel->strip_signature(address, false);
	narrow = kernel->strip_signature(address, true);
	return page_of(state, wide - 1) || !page_of(state, narrow - 1) ? wide : narrow;
}

/* Is this frame record the one that an exception made in its struct pt_regs? */
static bool is_exception_record(struct kernel_unwind_state *state, u64 record, u64 caller_fp,
				u64 address)
{
	const struct arch_kernel *kernel = state->arch->kernel;
	u64 pt_regs = record - kernel->pt_regs.record, pc = 0, fp = 0;

	return kernel->pt_regs.record &&
	       memory_word(&state->memory, pt_regs + kernel->pt_regs.pc, &pc) && pc == address &&
	       memory_word(&state->memory, pt_regs + kernel->pt_regs.fp, &fp) && fp == caller_fp;
}

static enum step_fault step_by_frame_pointer(struct kernel_unwind_state *state,
					     struct unwind_frame *frame)
{
	const struct arch_kernel *kernel = state->arch->kernel;
	const struct frame_record *layout = &state->arch->record;
	/* Entry code may point the frame pointer to its struct pt_regs, and tag it. */
	u8 encoded = frame->fp & kernel->pt_regs_tag;
	u64 record = frame->fp - encoded, caller_fp;
	struct step *step = &frame->step;
	enum step_fault fault;

	state->done = !frame->fp && state->out->frame_pointers;
	if (state->done)
		return FAULT_NONE;
	if (record % state->arch->word_size || !in_kernel(state, record))
		return FAULT_NO_FRAME;
	*step = (struct step){ .cfa = record + layout->end,
			       .return_slot = record + (encoded ? kernel->pt_regs.pc :
								  layout->return_address) };
	if (!memory_word(&state->memory,
			 record + (encoded ? kernel->pt_regs.fp : layout->caller_fp), &caller_fp) ||
	    !memory_word(&state->memory, step->return_slot, &step->return_address) ||
	    (encoded && !memory_word(&state->memory, record + kernel->pt_regs.sp, &step->cfa)))
		return FAULT_NO_BYTES;
	state->done = encoded ? returns_to_user(state, step) : !caller_fp && !step->return_address;
	if (state->done)
		return FAULT_NONE;
	if (sp_falls(state, frame->sp, step->cfa))
		return FAULT_SP_NOT_RISING;
	state->interrupted =
		encoded || is_exception_record(state, record, caller_fp, step->return_address);
	step->return_address = strip_signature(state, step->return_address);
	fault = check_caller(state, step);
	if (fault)
		return fault;
	state->regs.valid = 0;
	frame_regs_set(&state->regs, state->arch->fp, caller_fp);
	frame_regs_set(&state->regs, state->arch->sp, step->cfa);
	frame_regs_set(&state->regs, state->arch->pc, step->return_address);
	frame->method = state->interrupted ? METHOD_SIGNAL : METHOD_FRAME_POINTER;
	return FAULT_NONE;
}

/* At a kprobe at its entry, a function has no frame record yet. */
static enum step_fault step_by_link_register(struct kernel_unwind_state *state,
					     struct unwind_frame *frame)
{
	frame->step = (struct step){ .cfa = frame->sp,
				     .return_address = state->regs.value[state->arch->lr] };
	frame->method = METHOD_CODE;
	state->interrupted = false;
	frame_regs_set(&state->regs, state->arch->pc, frame->step.return_address);
	return check_caller(state, &frame->step);
}

/* Looks on the stack for the caller that the kernel found, as it can in an ftrace trampoline. */
static bool step_by_kernel_chain(struct kernel_unwind_state *state, struct unwind_frame *frame)
{
	u64 wanted = kernel_chain_caller(state), slot = frame->sp, word = 0;

	while (wanted && memory_word(&state->memory, slot, &word) && word != wanted)
		slot += state->arch->word_size;
	if (!wanted || word != wanted || check_return(state, wanted))
		return false;
	frame->step = (struct step){ .cfa = slot + state->arch->word_size,
				     .return_address = word,
				     .return_slot = slot };
	frame->method = METHOD_SCAN;
	state->interrupted = false;
	state->regs.valid &= BIT(state->arch->fp);
	frame_regs_set(&state->regs, state->arch->sp, slot + state->arch->word_size);
	frame_regs_set(&state->regs, state->arch->pc, word);
	return true;
}

/* BPF programs and trampolines have no rows. Like the kernel, assume that they have a frame. */
static enum step_fault step_without_rule(struct kernel_unwind_state *state,
					 struct unwind_frame *frame)
{
	const struct frame_regs regs = state->regs;
	enum step_fault fault = step_by_frame_pointer(state, frame);
	u64 wanted = kernel_chain_caller(state);

	state->guessed = min(state->guessed, depth(state) - 1);
	if (!fault && !state->done && (!wanted || wanted == frame->step.return_address))
		return FAULT_NONE;
	state->regs = regs;
	state->done = false;
	frame->method = METHOD_NONE;
	frame->fault = FAULT_NO_FRAME;
	return step_by_kernel_chain(state, frame) ? FAULT_NONE : FAULT_NO_FRAME;
}

/* The kernel fills the place of a freed BPF program with traps. */
static bool is_erased(const struct kernel_unwind_state *state, u64 address)
{
	const struct mapping *symbol = layout_find(state->symbols, address - 1);
	u64 text = 0;

	kernel_code_read(state->code, address - state->arch->word_size, state->time, (u8 *)&text,
			 state->arch->word_size);
	return text == state->arch->kernel->freed_code && (!symbol || symbol->path[0]);
}

/* Is the frame in a call of a function that pushes the registers, or just back from one? */
static bool follows_register_pusher(const struct kernel_unwind_state *state,
				    const struct unwind_frame *frame)
{
	const struct mapping *callee;
	u8 text[MAX_INSN_SIZE];
	struct insn call;

	if (!is_in_function(frame->info, state->arch->kernel->entry_code) ||
	    kernel_code_read(state->code, frame->pc - sizeof(text), state->time, text,
			     sizeof(text)) != sizeof(text) ||
	    !state->arch->call_before(text, sizeof(text), frame->pc, &call))
		return false;
	callee = layout_find(state->symbols, call.target);
	return callee && arch_kernel_lists(state->arch->kernel->register_pushers, callee->symbol);
}

/* Did an NMI find the kernel where no row can be right, or where it has none on purpose? */
static bool is_between_frames(struct kernel_unwind_state *state)
{
	const struct arch_kernel *kernel = state->arch->kernel;

	array_for_each(frame, &state->out->walk.frames) {
		if (is_in_function(frame->info, kernel->register_pushers) ||
		    follows_register_pusher(state, frame))
			return true;
		if (!frame->info->rule && !state->out->frame_pointers &&
		    (is_in_function(frame->info, kernel->entry_code) ||
		     is_in_function(frame->info, kernel->thunks)))
			return true;
	}
	/* SP is still the user's, or in a context switch already the next task's. */
	return !memory_seek(&state->memory, state->out->walk.frames.items[0].sp);
}

/* Is the fault of the last frame perhaps only due to data that the trace lacks? */
static bool may_be_missing_data(const struct kernel_unwind_state *state,
				const struct unwind_frame *last)
{
	const struct kernel_page *page = page_of(state, last->step.return_address - 1);

	if (last->fault == FAULT_NO_REGISTER ||
	    (page && kernel_page_is_uncertain(page, state->time)))
		return true;
	if (last->fault == FAULT_NO_BYTES)
		return kernel_chain_caller(state) ||
		       (state->stack->flags & TRACECAP_STACK_SNAPSHOT_CUT);
	/* The kernel takes it for code, so it is a module or a program that has since gone. */
	if (kernel_chain_caller(state) && last->step.return_address == kernel_chain_caller(state) &&
	    (last->fault == FAULT_NOT_CODE || is_erased(state, last->step.return_address)))
		return true;
	/* After a guess, the kernel may know better. */
	if (state->guessed != SIZE_MAX && kernel_chain_caller(state))
		return true;
	array_for_each(frame, &state->out->walk.frames) {
		page = page_of(state, frame->info->address);
		if (!page || kernel_page_is_uncertain(page, state->time))
			return true;
	}
	return false;
}

static enum unwind_end walk_frames(struct kernel_unwind_state *state)
{
	struct kernel_walk *out = state->out;
	const struct arch *arch = state->arch;

	while (depth(state) < MAX_KERNEL_FRAMES) {
		struct pc_info *info = &out->infos[depth(state)];
		struct unwind_frame *frame = &out->walk.frames.items[out->walk.frames.count++];
		enum step_fault fault;

		*frame = (struct unwind_frame){ .info = info,
						.pc = state->regs.value[arch->pc],
						.sp = state->regs.value[arch->sp],
						.fp = state->regs.value[arch->fp],
						.interrupted = state->interrupted };
		if (info->entry)
			return END_ROOT;
		if (depth(state) == 1 && !arch->call_push_size &&
		    state->stack->flags & TRACECAP_STACK_LINK_REGISTER)
			fault = step_by_link_register(state, frame);
		else if (info->rule)
			fault = step_by_rule(state, frame);
		else if (out->frame_pointers)
			fault = step_by_frame_pointer(state, frame);
		else
			fault = step_without_rule(state, frame);
		if (fault) {
			frame->fault = fault;
			return may_be_missing_data(state, frame) || is_between_frames(state) ?
				       END_NO_EVIDENCE :
				       END_FAULT;
		}
		if (state->done)
			return END_ROOT;
	}
	return END_DEPTH_LIMIT;
}

static void compare_with_kernel(struct kernel_unwind_state *state)
{
	const struct raw_stack *stack = state->stack;
	struct kernel_walk *out = state->out;
	const struct unwind_frame *frames = out->walk.frames.items;
	size_t agreed = 0;

	while (agreed < min(depth(state), (size_t)stack->nr_kernel) &&
	       frames[agreed].pc == stack->kernel[agreed])
		agreed++;
	out->agreed = agreed;
	if (!agreed || agreed > state->guessed)
		return;
	for (size_t i = 0; i < min(agreed + 1, depth(state)); i++) {
		const struct kernel_page *page = page_of(state, frames[i].info->address);

		/* The kernel does not take its freed init text for code. */
		if (!page || kernel_page_is_uncertain(page, state->time) ||
		    (page->flags & KERNEL_PAGE_FREED))
			return;
	}
	if (agreed == depth(state))
		out->mismatch = out->walk.end == END_ROOT && agreed < stack->nr_kernel;
	else
		out->mismatch =
			agreed < stack->nr_kernel ||
			!(stack->flags & (TRACECAP_STACK_KERNEL_LIMIT | STACK_NO_KERNEL_CHAIN));
	if (out->mismatch && is_between_frames(state)) {
		out->mismatch = false;
		out->walk.end = END_NO_EVIDENCE;
	}
}

bool kernel_frame_returns_plainly(const struct arch *arch, const struct unwind_frame *frame)
{
	return !is_in_function(frame->info, arch->kernel->register_pushers) &&
	       !is_in_function(frame->info, arch->kernel->thunks);
}

int walk_kernel(const struct unwind_input *input, const struct kernel_code *code,
		struct layout *symbols, struct kernel_walk *second_walk)
{
	const struct arch *arch = input->pc_cache->arch;
	struct unwind_result *walk = &second_walk->walk;
	const struct kernel_page *page;
	struct kernel_unwind_state state = { .arch = arch,
					     .stack = input->stack,
					     .code = code,
					     .symbols = symbols,
					     .time = input->time,
					     .out = second_walk,
					     .memory = memory_of(arch, input->stack,
								 SEGMENT_KERNEL_STACK),
					     .guessed = SIZE_MAX,
					     .interrupted = true };
	u64 needed = arch ? BIT(arch->pc) | BIT(arch->sp) | BIT(arch->fp) : 0;

	walk->frames.count = 0;
	second_walk->mismatch = false;
	if (!arch || !arch->kernel->was_call ||
	    (state.stack->kernel_regs.valid & needed) != needed || kernel_code_is_empty(code))
		return 0;
	if (!array_reserve(&walk->frames, MAX_KERNEL_FRAMES))
		return -ENOMEM;
	frame_regs_load(&state.regs, arch, &state.stack->kernel_regs);
	page = page_of(&state, next_info(&state, state.regs.value[arch->pc])->address);
	second_walk->frame_pointers =
		page ? page->flags & KERNEL_PAGE_FRAME_POINTERS : arch->kernel->frame_pointers;
	walk->end = walk_frames(&state);
	compare_with_kernel(&state);

	if (second_walk->mismatch || walk->end == END_FAULT)
		walk->verdict = TRACEDEC_BROKEN;
	else if (walk->end == END_ROOT)
		walk->verdict = TRACEDEC_COMPLETE;
	else
		walk->verdict =
			walk->end == END_DEPTH_LIMIT ? TRACEDEC_TRUNCATED : TRACEDEC_UNCHECKED;
	array_for_each(frame, &walk->frames)
		if (frame->method == METHOD_SCAN && walk->verdict == TRACEDEC_COMPLETE)
			walk->verdict = TRACEDEC_RECOVERED;
	return 0;
}
