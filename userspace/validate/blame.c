// SPDX-License-Identifier: GPL-2.0-only
/* Finding the frame to blame in a sampled stack, where the only truth is the code itself. */
#include "unwind/code/emulate_entry.h"
#include "validate/kernel_walk.h"
#include "validate/rule_check.h"

#define MAX_CACHED_RETURN_STATES 32768
#define MAX_CACHED_ENTRY_STATES 1024
#define MAX_SCANNED_CODE (16 * KIB)
#define MAX_MISSING_BYTES 256
#define MAX_PADDING 64 /* between functions */

struct cached_return_state {
	const struct image *image;
	u64 address;
	u64 may_assume;
	struct return_state at_return;
};

struct cached_entry_state {
	const struct image *image;
	u64 address;
	bool is_known;
	struct emulation state;
};

struct blame_search {
	struct blame_cache *cache;
	const struct unwind_input *input;
	const struct kernel_code *kernel;
	const struct arch *arch;
	const struct unwind_frame *frames;
	struct memory memory;
	struct frame_regs regs; /* of the frame being examined */
	struct emulation entry_state;
};

void blame_cache_init(struct blame_cache *cache)
{
	*cache = (struct blame_cache){
		.return_states = TABLE(struct cached_return_state, may_assume),
		.entry_states = TABLE(struct cached_entry_state, address),
	};
}

void blame_cache_free(struct blame_cache *cache)
{
	table_free(&cache->return_states);
	table_free(&cache->entry_states);
	array_free(&cache->confirmed);
}

/* Calls @test with each instruction of the function until it returns true. */
static bool any_insn(const struct code_view *code,
		     bool (*test)(const struct code_view *, const struct insn *, u8), u8 reg)
{
	u64 end = min(code->function_end, code->function_start + MAX_SCANNED_CODE);
	struct insn insn;

	for (u64 at = code->function_start; at < end && code_view_decode(code, at, &insn);
	     at += insn.size)
		if (test(code, &insn, reg))
			return true;
	return false;
}

static bool clobbers(const struct code_view *code, const struct insn *insn, u8 reg)
{
	return (insn->written & BIT(reg)) &&
	       (reg != code->arch->fp ||
		(insn->kind != INSN_SET_FRAME && insn->kind != INSN_POP_FRAME));
}

static bool sets_frame(const struct code_view *code, const struct insn *insn, u8 unused)
{
	return insn->kind == INSN_SET_FRAME;
}

/* Does the function write @reg, other than to set up or take down a frame? */
static bool function_clobbers(const struct code_view *code, u8 reg)
{
	return any_insn(code, clobbers, reg);
}

bool blame_is_startup_code(const char *function)
{
	static const char *const names[] = { "_init",
					     "_fini",
					     "frame_dummy",
					     "register_tm_clones",
					     "deregister_tm_clones",
					     "__do_global_dtors_aux",
					     "call_weak_fn" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(function, names[i]))
			return true;
	return false;
}

bool blame_lacks_rule(struct pc_cache *pc_cache, const struct pc_info *info)
{
	struct code_view code;
	struct symbol symbol;

	if (info->rule || info->entry || info->sigreturn || info->switches_stack)
		return false;
	if (info->kind != PC_FILE)
		return info->kind == PC_KERNEL || info->kind == PC_JIT;
	if (pc_symbol(pc_cache, info, &symbol) && symbol.name && blame_is_startup_code(symbol.name))
		return false;
	code = code_view_of(pc_cache, info, NULL, 0);
	return !any_insn(&code, sets_frame, 0) || function_clobbers(&code, code.arch->fp);
}

static struct code_view code_of(const struct blame_search *search, size_t index)
{
	return code_view_of(search->input->pc_cache, search->frames[index].info, search->kernel,
			    search->input->time);
}

/* Kernel code changes, so only that of files is cached. */
static void emulate_frame(struct blame_search *search, size_t index, bool may_assume,
			  struct return_state *at_return)
{
	const struct unwind_frame *frame = &search->frames[index];
	struct table *cache = &search->cache->return_states;
	struct cached_return_state key = { .image = frame->info->image,
					   .address = frame->info->address + !frame->interrupted,
					   .may_assume = may_assume + 2 * frame->interrupted };
	struct cached_return_state *cached = key.image ? table_find(cache, &key) : NULL;
	struct code_view code;

	if (cached) {
		*at_return = cached->at_return;
		return;
	}
	code = code_of(search, index);
	emulate_return(&code, key.address, may_assume, at_return);
	/* The call that the frame is in may be one that never returns. */
	at_return->assumed |= !frame->interrupted;
	if (cache->count == MAX_CACHED_RETURN_STATES)
		table_clear(cache);
	cached = key.image ? table_add(cache, &key) : NULL;
	if (cached)
		cached->at_return = *at_return;
}

/* The emulation from the entry of the frame's function, or NULL. Only wrong rules need it. */
static const struct emulation *emulate_from_entry(struct blame_search *search, size_t index)
{
	const struct unwind_frame *frame = &search->frames[index];
	struct table *cache = &search->cache->entry_states;
	struct cached_entry_state key = { .image = frame->info->image,
					  .address = frame->info->address + !frame->interrupted };
	struct cached_entry_state *cached = key.image ? table_find(cache, &key) : NULL;
	struct code_view code;

	if (cached)
		return cached->is_known ? &cached->state : NULL;
	code = code_of(search, index);
	key.is_known = code.function_end &&
		       emulate_entry(&code, code.function_start, key.address, &key.state);
	if (cache->count == MAX_CACHED_ENTRY_STATES)
		table_clear(cache);
	cached = key.image ? table_add(cache, &key) : NULL;
	if (cached)
		*cached = key;
	search->entry_state = key.state;
	return key.is_known ? &search->entry_state : NULL;
}

static bool evaluate(struct blame_search *search, struct symbolic_value how, u64 *value)
{
	if (how.base == NO_REG || !(search->regs.valid & BIT(how.base)))
		return false;
	*value = search->regs.value[how.base] + how.offset;
	return !how.load || memory_word(&search->memory, *value, value);
}

/* A register that is copied, or loaded from a caller's frame, may be a result instead. */
static bool is_restored(struct blame_search *search, u8 reg, struct symbolic_value how, u64 cfa)
{
	u64 slot;

	if (!how.load)
		return how.base == reg && !how.offset;
	how.load = false;
	return (how.base == search->arch->sp || how.base == search->arch->fp) &&
	       evaluate(search, how, &slot) && slot < cfa;
}

/* The caller's registers according to the emulation. False if not even its SP is known. */
static bool caller_regs_by_code(struct blame_search *search, const struct return_state *at_return,
				const struct rule *rule, struct frame_regs *truth)
{
	const struct arch *arch = search->arch;
	u64 saved = rule->origin == RULE_ORC ? BIT(arch->fp) : arch->callee_saved, value;

	truth->valid = 0;
	if (!at_return->returns || !evaluate(search, at_return->regs[arch->sp], &value))
		return false;
	frame_regs_set(truth, arch->sp, value);
	if (evaluate(search, at_return->regs[arch->pc], &value))
		frame_regs_set(truth, arch->pc, value & ~search->input->pointer_mask);
	for (; saved && rule->origin != RULE_GO_TABLE; saved &= saved - 1) {
		u8 reg = __builtin_ctzll(saved);

		if (is_restored(search, reg, at_return->regs[reg], truth->value[arch->sp]) &&
		    evaluate(search, at_return->regs[reg], &value))
			frame_regs_set(truth, reg, value);
	}
	return true;
}

static bool follows_call(const struct blame_search *search, u64 address)
{
	const struct unwind_input *input = search->input;
	u8 text[8];
	struct insn call;

	if (!search->kernel)
		return pc_call(input->pc_cache, pc_info_at(input->pc_cache, input->layout,
							   address - 1, input->time)) != CALL_NONE;
	return kernel_code_read(search->kernel, address - sizeof(text), input->time, text,
				sizeof(text)) == sizeof(text) &&
	       search->arch->call_before(text, sizeof(text), address, &call);
}

static bool has_plain_rule(const struct pc_info *info)
{
	return info->rule && !info->rule->signal && info->rule->origin != RULE_CONVENTION &&
	       !pc_has_root_rule(info) && !info->entry && !info->sigreturn &&
	       !info->switches_stack && !info->injected;
}

/* How the walk ended. The worse it did, the less evidence is needed to blame a rule. */
enum walk_outcome {
	WALK_SUCCEEDED, /* only an emulation without assumptions counts */
	WALK_OUT_OF_STACK, /* which a wrongly restored register can cause */
	WALK_FAILED,
};

static struct rule_check rule_check_of(struct blame_search *search, size_t index,
				       const struct frame_regs *truth)
{
	return (struct rule_check){ .arch = search->arch,
				    .rule = search->frames[index].info->rule,
				    .regs = &search->regs,
				    .memory = &search->memory,
				    .pointer_mask = search->input->pointer_mask,
				    .truth = truth,
				    .has_called = true };
}

/* Compares a frame's rule with its code. Sets @confirmed to the registers on which they agree. */
static bool compare_rule_with_code(struct blame_search *search, size_t index,
				   enum walk_outcome outcome, u64 *confirmed,
				   struct rule_blames *blames)
{
	const struct unwind_frame *frame = &search->frames[index];
	const struct blame *blame = blames->items;
	struct return_state at_return;
	struct frame_regs truth = {};
	struct rule_check check = rule_check_of(search, index, &truth);
	struct code_view code;

	*confirmed = 0;
	if (!has_plain_rule(frame->info) ||
	    (search->kernel && !kernel_frame_returns_plainly(search->arch, frame)))
		return false;
	emulate_frame(search, index, outcome != WALK_SUCCEEDED, &at_return);
	if (!caller_regs_by_code(search, &at_return, check.rule, &truth))
		return false;
	if (!rule_check_fails(&check, blames)) {
		*confirmed = truth.valid;
		return false;
	}
	check.state = emulate_from_entry(search, index);
	rule_check_fails(&check, blames);
	for (unsigned int i = 0; i < blames->count; i++)
		blames->items[i].frame = index;
	if (blame->cause == CAUSE_REGISTER)
		return true;
	if ((at_return.assumed && outcome != WALK_FAILED) || !blame->expected ||
	    !follows_call(search, blame->expected))
		return false;
	/* A rule may rightly pass over a call within its function, as in a retpoline. */
	code = code_of(search, index);
	return frame->fault ||
	       !code_view_holds(&code, blame->expected - frame->pc + frame->info->address);
}

/* Steps to the caller's registers as the walk did, but drops those that the walk assumed. */
static void replay_step(struct blame_search *search, const struct unwind_frame *frame)
{
	const struct arch *arch = search->arch;
	struct frame_regs *regs = &search->regs;
	struct step unused;

	if (frame->method == METHOD_SIGNAL && frame->info->sigreturn && !search->kernel) {
		step_over_signal(arch, pc_sigreturn(arch, frame->info), &search->memory, regs,
				 &unused);
	} else if (frame->info->rule &&
		   (frame->method == METHOD_RULE || frame->method == METHOD_SIGNAL)) {
		step_restore(arch, frame->info->rule, &frame->step, &search->memory, regs);
	} else {
		regs->valid = 0;
		if (frame->method != METHOD_FRAME_POINTER)
			return;
		frame_regs_set(regs, arch->fp, frame[1].fp);
		if (arch->record.ends_frame)
			frame_regs_set(regs, arch->sp, frame[1].sp);
	}
}

static struct blame blame_register(const struct blame_search *search, size_t index, u8 reg)
{
	const struct rule *rule = search->frames[index].info->rule;

	return (struct blame){ .frame = index,
			       .cause = CAUSE_REGISTER,
			       .reg = reg,
			       .origin = rule->origin,
			       .by_rule.base = rule_find_register(rule, reg) ? NO_REG : reg,
			       .truth.base = NO_REG };
}

/*
 * The frame at @index finds its CFA by @reg, and fails. Did a callee restore it wrongly? If @reg
 * still points into the stack, a callee whose rule says where it is saved is trusted.
 */
static bool blame_callee(struct blame_search *search, size_t index, u8 reg, struct blame *blame)
{
	struct code_view code = code_of(search, index);
	u64 value = search->regs.value[reg], word;
	bool plausible =
		value >= search->frames[index].sp && memory_word(&search->memory, value, &word);

	if (reg == search->arch->fp && function_clobbers(&code, reg))
		return false;
	while (index-- && has_plain_rule(search->frames[index].info)) {
		const struct rule *rule = search->frames[index].info->rule;
		bool confirmed = search->cache->confirmed.items[index] & BIT(reg);

		if (rule_find_register(rule, reg) && (confirmed || plausible))
			break;
		if (confirmed)
			continue;
		code = code_of(search, index);
		if (rule_find_register(rule, reg) || function_clobbers(&code, reg)) {
			*blame = blame_register(search, index, reg);
			return true;
		}
	}
	return false;
}

static bool jumps_away(const struct code_view *code, const struct insn *insn, u8 unused)
{
	return (insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH) &&
	       !code_view_holds(code, insn->target);
}

/* Is the frame's supposed caller a call of some other function, which cannot have led here? */
static bool has_stale_caller(struct blame_search *search, size_t index)
{
	const struct pc_info *caller = search->frames[index + 1].info;
	struct code_view code = code_of(search, index);
	struct pc_info target = { .kind = PC_FILE,
				  .image = caller->image,
				  .address = caller->call_target };
	u64 start;

	if (caller->call != CALL_DIRECT || search->frames[index + 1].interrupted ||
	    (caller->image == search->frames[index].info->image &&
	     code_view_holds(&code, caller->call_target)))
		return false;
	if (!(search->cache->confirmed.items[index] & BIT(search->arch->sp)) && search->kernel)
		return true;
	if (caller->kind != PC_FILE)
		return false;
	start = code.function_start;
	code = code_view_of(search->input->pc_cache, &target, NULL, 0);
	/* Assembly may run on into the next function. */
	return code.function_end && start - code.function_end >= MAX_PADDING &&
	       code.function_end - code.function_start <= MAX_SCANNED_CODE &&
	       !any_insn(&code, jumps_away, 0);
}

/*
 * A return address at or above the CFA lies in a part of the frame that the rule leaves out, so the
 * caller gets too low an SP. glibc's lazy binding on arm64 forgets what the PLT pushed.
 */
static bool blame_short_frame(const struct blame_search *search, size_t index, struct blame *blame)
{
	while (index-- && has_plain_rule(search->frames[index].info)) {
		const struct unwind_frame *frame = &search->frames[index];
		const struct rule *rule = frame->info->rule;
		u64 missing = frame->step.return_slot + search->arch->word_size - frame[1].sp;

		if (frame->step.return_slot < frame[1].sp || missing > MAX_MISSING_BYTES ||
		    rule->cfa.base >= MAX_REGS || rule->cfa.load)
			continue;
		*blame = (struct blame){
			.frame = index,
			.cause = CAUSE_CFA,
			.origin = rule->origin,
			.by_rule = { rule->cfa.base, false, rule->cfa.offset },
			.truth = { rule->cfa.base, false, rule->cfa.offset + missing },
		};
		return true;
	}
	return false;
}

/* The unwinder took the same step by the instructions, but got another frame pointer. */
static bool has_wrong_frame_pointer(const struct unwind_frame *frame)
{
	return frame->fault == FAULT_CONTRADICTED && frame->step.cfa == frame[1].sp &&
	       frame->step.return_address == frame[1].pc;
}

/* The step at @index failed, but the emulation found no wrong rule up to that frame. */
static bool blame_by_heuristics(struct blame_search *search, size_t index, struct blame *blame)
{
	const struct rule *rule = search->frames[index].info->rule;
	const struct arch *arch = search->arch;
	bool by_register = rule->cfa.base < MAX_REGS && rule->cfa.base != arch->sp;
	struct code_view code = code_of(search, index);
	enum step_fault fault = search->frames[index].fault;

	if (!(search->regs.valid & BIT(by_register ? rule->cfa.base : arch->sp)) ||
	    (!search->kernel && !has_plain_rule(search->frames[index].info)))
		return false;
	if (has_wrong_frame_pointer(&search->frames[index])) {
		*blame = blame_register(search, index, arch->fp);
		return true;
	}
	if (by_register && blame_callee(search, index, rule->cfa.base, blame))
		return true;
	if (!by_register && blame_short_frame(search, index, blame))
		return true;
	for (size_t i = index; i-- && has_plain_rule(search->frames[i].info);) {
		if (has_stale_caller(search, i)) {
			index = i;
			rule = search->frames[i].info->rule;
			fault = FAULT_NONE;
			by_register = false;
			break;
		}
	}
	*blame = (struct blame){ .frame = index,
				 .cause = CAUSE_FAULT,
				 .fault = fault,
				 .reg = rule->cfa.base,
				 .origin = rule->origin,
				 .by_rule = rule_as_value(rule->cfa),
				 .truth.base = NO_REG,
				 .value = search->frames[index].step.return_address };
	if (by_register && rule->cfa.base == arch->fp && function_clobbers(&code, arch->fp))
		blame->cause = CAUSE_SCRATCH;
	else if ((search->cache->confirmed.items[index] & BIT(arch->sp)) &&
		 fault != FAULT_NO_BYTES && fault != FAULT_SP_NOT_RISING)
		blame->cause = CAUSE_OVERWRITTEN;
	return true;
}

/* The walk lacked a value at @index. Is that the rule's fault, and not the recording's? */
static bool blame_not_evaluable(struct blame_search *search, size_t index, struct blame *blame)
{
	const struct unwind_frame *frame = &search->frames[index];
	struct frame_regs truth = {};
	struct rule_check check = rule_check_of(search, index, &truth);

	if ((frame->fault != FAULT_NO_REGISTER && frame->fault != FAULT_EXPRESSION) ||
	    search->kernel || !has_plain_rule(frame->info))
		return false;
	if (frame->method == METHOD_CODE) {
		frame_regs_set(&truth, search->arch->sp, frame[1].sp);
		frame_regs_set(&truth, search->arch->pc, frame[1].pc);
		check.state = emulate_from_entry(search, index);
	}
	if (!rule_is_not_evaluable(&check, !frame->interrupted, blame))
		return false;
	blame->frame = index;
	return true;
}

static bool loads_other_stack(const struct code_view *code, const struct insn *insn, u8 sp)
{
	const struct insn_move *move = insn->moves;

	return move->kind == MOVE_LOAD && move->reg == sp && move->base != sp &&
	       move->base != code->arch->fp;
}

/*
 * No rule is right while a function turns its frame into another. The C++ unwinder is known by its
 * rule, which saves the register that passes the exception. That of longjmp restores SP from a
 * register, and swapcontext loads SP from outside the stack.
 */
static bool replaces_its_frame(struct blame_search *search, size_t index)
{
	const struct unwind_frame *frame = &search->frames[index];
	const struct arch *arch = search->arch;
	const struct rule_value *sp;
	struct code_view code;

	if (search->kernel || !frame->fault || !has_plain_rule(frame->info))
		return false;
	sp = rule_find_register(frame->info->rule, arch->sp);
	if (rule_find_register(frame->info->rule, arch->syscall_result) ||
	    (sp && sp->base < MAX_REGS && frame->fault == FAULT_SP_NOT_RISING))
		return true;
	code = code_of(search, index);
	return any_insn(&code, loads_other_stack, arch->sp);
}

/* The first frame whose rule failed, else the leaf. */
static size_t first_fault(const struct unwind_result *walk, enum walk_outcome *outcome)
{
	*outcome = WALK_SUCCEEDED;
	array_for_each(frame, &walk->frames) {
		if (!frame->sp)
			break;
		if (!frame->fault || !frame->info->rule || frame->info->switches_stack)
			continue;
		if (walk->end == END_NO_EVIDENCE || frame->fault == FAULT_NO_REGISTER ||
		    frame->fault == FAULT_EXPRESSION ||
		    (frame->fault == FAULT_NO_BYTES && walk->end != END_FAULT &&
		     frame->method != METHOD_SCAN && frame->method != METHOD_CODE))
			*outcome = WALK_OUT_OF_STACK;
		else
			*outcome = WALK_FAILED;
		return frame - walk->frames.items;
	}
	return 0;
}

int blame_rule(struct blame_cache *cache, const struct unwind_input *input,
	       const struct kernel_code *kernel, const struct unwind_result *walk,
	       struct rule_blames *blames)
{
	const struct raw_stack *stack = input->stack;
	struct blame_search search = { .cache = cache,
				       .input = input,
				       .kernel = kernel,
				       .arch = input->pc_cache->arch,
				       .frames = walk->frames.items,
				       .memory = memory_of(input->pc_cache->arch, stack,
							   kernel ? SEGMENT_KERNEL_STACK :
								    SEGMENT_USER_STACK) };
	struct blame *blame = blames->items;
	enum walk_outcome outcome;
	size_t last = first_fault(walk, &outcome);

	if (!search.arch || !walk->frames.count || !stack->nr_segments ||
	    replaces_its_frame(&search, last))
		return 0;
	if (!array_reserve(&cache->confirmed, last + 1))
		return -ENOMEM;
	frame_regs_load(&search.regs, search.arch, kernel ? &stack->kernel_regs : &stack->user);
	for (size_t i = 0; i <= last; i++) {
		if (i)
			replay_step(&search, &search.frames[i - 1]);
		if (!compare_rule_with_code(&search, i, outcome, &cache->confirmed.items[i],
					    blames))
			continue;
		if (blame->cause == CAUSE_SCRATCH)
			blame_callee(&search, i, blame->reg, blame);
		return 1;
	}
	blames->count = 1;
	if (search.frames[last].fault == FAULT_FALSE_ROOT) {
		*blame = (struct blame){ .frame = last,
					 .cause = CAUSE_FALSE_ROOT,
					 .origin = search.frames[last].info->rule->origin };
		return 1;
	}
	return blame_not_evaluable(&search, last, blame) ||
	       (outcome == WALK_FAILED && blame_by_heuristics(&search, last, blame));
}
