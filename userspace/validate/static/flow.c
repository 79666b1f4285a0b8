// SPDX-License-Identifier: GPL-2.0-only
#include "validate/static/flow.h"

#define MAX_FUNCTION_SIZE (64 * MIB)
#define MAX_BLAMES 16384 /* of one cause in one function */
#define MIN_CONFIRM_BUDGET 20000
#define CONFIRM_BUDGET_PER_BYTE 4

static void set_unchecked(struct flow *flow, const char *reason)
{
	flow->unchecked = flow->unchecked ?: reason;
}

static u8 *byte_flags_at(const struct flow *flow, u64 address)
{
	return &flow->byte_flags.items[address - flow->function.start];
}

static bool is_one_byte_nop(const struct insn *insn)
{
	return insn->kind == INSN_PAD && insn->size == 1 && !insn->traps;
}

static bool decode_at(const struct flow *flow, u64 address, struct insn *insn)
{
	struct cursor code = flow->code;

	cursor_take(&code, address - flow->function.start);
	return insn_cache_decode(flow->insns, flow->instruction_set, code, address, insn);
}

/* The kernel joins the one-byte no-ops of an alternative's site, in optimize_nops(). */
static void join_padding(const struct flow *flow, u64 address, struct insn *insn)
{
	const struct range *site = ranges_find(&flow->alternatives->sites, address);
	struct insn next;

	while (site && address + insn->size < site->start + site->size &&
	       decode_at(flow, address + insn->size, &next) && is_one_byte_nop(&next))
		insn->size++;
}

/* A replacement is assembled elsewhere, and so are the jumps within it. */
static bool decode(const struct flow *flow, const struct flow_path *path, struct insn *insn)
{
	const struct alternative *patch = path->alternative;
	struct cursor code;
	u64 source;

	if (!patch) {
		if (!decode_at(flow, path->address, insn))
			return false;
		if (is_one_byte_nop(insn))
			join_padding(flow, path->address, insn);
		return true;
	}
	source = patch->replacement + (path->address - patch->site);
	code = elf_cursor_at(flow->file, source);
	if (!flow->table->arch->decode(code.pos, cursor_left(&code), source, insn))
		return false;
	if (insn->target - patch->replacement <= patch->size)
		insn->target += patch->site - patch->replacement;
	return true;
}

static void add_blame(struct flow *flow, u64 address, bool after_call, struct blame blame)
{
	if (flow->nr_blames[blame.cause]++ < MAX_BLAMES)
		flow->failed |= !array_push(&flow->blames,
					    ((struct flow_blame){ address, after_call, blame }));
}

/* No rule can restore a register that was not saved, as in a function that never returns. */
static void blame_all(struct flow *flow, const struct flow_path *path, const struct rule *rule,
		      u64 address, u64 wrong)
{
	for (wrong &= ~frame_destroyed(&path->state, rule, wrong); wrong; wrong &= wrong - 1) {
		struct blame blame = frame_blame(&path->state, rule, __builtin_ctzll(wrong));

		if (blame.cause == CAUSE_RETURN_RULE && path->overwritten)
			blame.cause = CAUSE_OVERWRITTEN;
		blame.in_alternative = path->alternative;
		add_blame(flow, address, false, blame);
	}
}

/* Replacements have no byte flags, so only jumps forwards are followed there, and only so many. */
static struct flow_path *fork_path(struct flow *flow, const struct flow_path *path, u64 address)
{
	const struct alternative *patch = path->alternative;
	struct flow_path *fork;

	if (patch && address - patch->site >= patch->site_size)
		patch = NULL;
	if (patch && (address <= path->address || !flow->confirm_budget))
		return NULL;
	flow->confirm_budget -= patch != NULL;
	fork = array_add(&flow->paths);
	flow->failed |= !fork;
	if (fork) {
		*fork = *path;
		fork->address = address;
		fork->alternative = patch;
		fork->edge = EDGE_PLAIN;
	}
	return fork;
}

static bool is_function_symbol(const struct flow *flow, u64 address)
{
	const struct range *symbol = ranges_find(&flow->symtab->ranges, address);

	return symbol && symbol->start == address &&
	       GELF_ST_TYPE(symtab_entry(flow->symtab, symbol->value).st_info) == STT_FUNC;
}

/* Where the emulation has lost track of SP, the path goes on with the frame that @rule describes. */
static bool continue_from_rule(struct flow *flow, struct flow_path *path, const struct rule *rule,
			       u64 unknown)
{
	const struct arch *arch = path->state.arch;

	if (path->certainty != PATH_FROM_RULE) {
		if (rule->cfa.base == RULE_BASE_EXPRESSION)
			set_unchecked(flow, "its CFA is an expression that cannot be followed");
		else if (unknown & BIT(arch->sp))
			set_unchecked(flow, "it sets SP to a value that cannot be followed");
		else
			set_unchecked(flow,
				      "it keeps a register in a place that cannot be followed");
	}
	if (!(unknown & BIT(arch->sp)))
		return true;
	path->certainty = PATH_FROM_RULE;
	path->wrong = 0;
	if (frame_from_rule(&path->state, arch, rule))
		return true;
	set_unchecked(flow, "its CFA is an expression that cannot be followed");
	return false;
}

/* A root rule is false if its function returns. In the kernel that may leave the function unchecked. */
static bool is_false_root(struct flow *flow, const struct flow_path *path, const struct rule *rule)
{
	if (flow_confirm(flow, &path->state, path->address, BIT(path->state.arch->pc)) <
	    EVIDENCE_TAIL_CALL)
		return false;
	/* The kernel gives the same hint to SYM_CODE that must not be unwound, as in kexec. */
	if (rule->origin != RULE_ORC || is_function_symbol(flow, flow->function.start))
		return true;
	set_unchecked(flow, "its rule ends the stack, and it is not called like a function");
	return false;
}

/* The path and the rule have begun to disagree on @wrong. Is the path right? */
static bool is_path_right(struct flow *flow, const struct flow_path *path, const struct rule *rule,
			  u64 wrong)
{
	bool switches = frame_is_on_other_stack(&path->state, rule);
	enum evidence evidence;

	if (rule_is_root(rule))
		return is_false_root(flow, path, rule);
	if (path->edge == EDGE_MOVES_FRAME && frame_destroyed(&path->state, rule, wrong) == wrong)
		return true;
	evidence = flow_confirm(flow, &path->state, path->address, wrong);
	if (evidence >= EVIDENCE_TAIL_CALL)
		return true;
	if (path->edge == EDGE_CALL)
		return false;
	/* The kernel's tracing trampolines mean to return to another address. */
	if (rule->origin == RULE_ORC && (wrong & BIT(path->state.arch->pc))) {
		set_unchecked(flow, "it replaces its return address");
		return false;
	}
	if (evidence == EVIDENCE_NONE && path->edge == EDGE_MOVES_FRAME &&
	    path->certainty == PATH_CERTAIN && !switches)
		return true;
	flow->changes_sp |= evidence == EVIDENCE_AGAINST && path->edge == EDGE_MOVES_FRAME &&
			    path->certainty == PATH_CERTAIN && !path->alternative && !switches;
	if (switches)
		set_unchecked(flow, "it moves to another stack");
	else if (evidence == EVIDENCE_AGAINST && path->edge == EDGE_MOVES_FRAME)
		set_unchecked(flow, "it does not return with its caller's SP");
	else
		set_unchecked(flow, "a rule differs from the code on a path that may not exist");
	return false;
}

/* Was the rule right until the last instruction stored to the slot of the return address? */
static bool is_overwritten(const struct flow_path *path, const struct rule *rule)
{
	const struct arch *arch = path->state.arch;
	struct blame blame = frame_blame(&path->state, rule, arch->pc);

	return path->edge == EDGE_MOVES_FRAME && rule->return_address.load && !blame.truth.load &&
	       blame.truth.base != arch->return_column;
}

/* Compares the path with the rule at its address. Returns whether to follow it further. */
static bool check_rule(struct flow *flow, struct flow_path *path, const struct rule *rule)
{
	struct frame_comparison comparison = frame_compare(&path->state, rule, flow->described);
	u64 newly_wrong = comparison.wrong & ~path->wrong;

	if (newly_wrong && !is_path_right(flow, path, rule, newly_wrong))
		return false;
	if (newly_wrong & BIT(path->state.arch->pc))
		path->overwritten = is_overwritten(path, rule);
	path->wrong = comparison.wrong;
	blame_all(flow, path, rule, path->address, comparison.wrong);
	return !comparison.unknown || continue_from_rule(flow, path, rule, comparison.unknown);
}

struct frame_comparison flow_compare_exit(const struct flow *flow, const struct emulation *state,
					  const struct insn *insn)
{
	struct emulation popped;

	if (!insn || state->arch->call_push_size || !(insn->written & BIT(state->arch->lr)))
		return frame_compare_exit(state, flow->described);
	/* This return pops the frame too. */
	popped = *state;
	emulate_insn(&popped, insn);
	return frame_compare_exit(&popped, flow->described);
}

static void check_exit(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	if (path->certainty != PATH_FROM_RULE)
		flow->not_preserved |= flow_compare_exit(flow, &path->state, insn).wrong;
}

/* A jump to another function is a tail call, or enters a cold part or leaves one. */
static void jump_out(struct flow *flow, const struct flow_path *path, u64 target)
{
	const struct range *function = ranges_find(&flow->table->functions, target);
	const struct emulation *state = &path->state;
	const struct function_rows *rows;
	const struct table_row *row;
	u64 wrong;

	if (!function ||
	    (function->start == target &&
	     value_equals(state->regs[state->arch->sp], value_of(state->arch->sp, 0)))) {
		check_exit(flow, path, NULL);
		return;
	}
	rows = flow_rows_at(flow, target, 0);
	row = rows ? function_row_at(rows, target) : NULL;
	if (!row || !row->rule || rows->repeats)
		return;
	wrong = frame_compare(state, row->rule, flow->described).wrong & ~path->wrong;
	if (!wrong || rule_is_root(row->rule))
		return;
	if (flow_confirm(flow, state, target, wrong) >= EVIDENCE_TAIL_CALL)
		blame_all(flow, path, row->rule, target, wrong);
	else if (!frame_is_entry_rule(state->arch, row->rule) &&
		 frame_destroyed(state, row->rule, wrong) != wrong)
		set_unchecked(flow,
			      "it jumps to code whose rule differs, and which does not return");
}

static void save_indirect_jump(struct flow *flow, const struct flow_path *path)
{
	u8 sp = path->state.arch->sp;

	for (unsigned int i = 0; i < flow->nr_jumps; i++)
		if (value_equals(flow->jumps[i].state.regs[sp], path->state.regs[sp]))
			return;
	if (flow->nr_jumps < MAX_INDIRECT_JUMPS)
		flow->jumps[flow->nr_jumps++] = *path;
}

static void jump(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	struct flow_path *fork;

	if (!insn->target) {
		save_indirect_jump(flow, path);
	} else if (!function_holds(&flow->function, insn->target)) {
		jump_out(flow, path, insn->target);
	} else {
		fork = fork_path(flow, path, insn->target);
		if (fork && insn->kind == INSN_BRANCH)
			emulate_branch(&fork->state, insn, true);
	}
}

u64 flow_emulate(struct emulation *state, const struct insn *insn, const struct rule *rule)
{
	u8 bases[] = { rule ? rule->cfa.base : NO_REG, rule ? rule->return_address.base : NO_REG };
	struct symbolic_value kept[ARRAY_SIZE(bases)];
	u64 changed;

	if (insn->kind == INSN_BRANCH)
		return emulate_branch(state, insn, false);
	if (insn->kind != INSN_CALL)
		return emulate_insn(state, insn);
	/* If the rule relies on a scratch register, the callee is a helper that preserves it. */
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++)
		kept[i] = state->regs[bases[i] % MAX_REGS];
	changed = emulate_insn(state, insn);
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++)
		if (bases[i] < MAX_REGS && !(insn->written & BIT(bases[i])))
			state->regs[bases[i]] = kept[i];
	return changed;
}

void flow_enter_call(struct emulation *state, const struct insn *insn)
{
	emulate_insn(state, &(struct insn){ .written = insn->written,
					    .sp_change = -state->arch->call_push_size });
}

/*
 * The rule at the target of a call within the function may describe a subroutine, or, as in a
 * retpoline, the whole frame with one more return address. Returns whether the call may return.
 */
static bool call_within(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	const struct arch *arch = path->state.arch;
	const struct table_row *row = function_row_at(&flow->function, insn->target);
	struct flow_path *fork = fork_path(flow, path, insn->target);
	bool only_pushes = insn->target == path->address + insn->size;

	if (!fork)
		return true;
	flow_enter_call(&fork->state, insn);
	fork->edge = EDGE_MOVES_FRAME;
	if (!only_pushes && row && row->rule &&
	    frame_compare(&fork->state, row->rule, flow->described).wrong) {
		frame_at_entry(&fork->state, arch);
		fork->certainty = PATH_ASSUMED;
		fork->wrong = 0;
	}
	return !only_pushes;
}

/* While the callee runs, the rule of the call must hold without the scratch registers. */
static void after_call(struct flow *flow, struct flow_path *path, const struct insn *insn,
		       const struct table_row *row)
{
	const struct range *call = ranges_find(&flow->calls, path->address);
	const struct arch *arch = path->state.arch;
	const struct rule *rule = row->rule;
	u64 next = path->address + insn->size;
	u8 base = rule->cfa.base;
	struct flow_path *pad;

	if (path->certainty == PATH_FROM_RULE || rule_is_root(rule) || path->wrong) {
		/* It may not be code at all, or has been blamed already. */
	} else if (base < arch->pc && !((arch->callee_saved | BIT(arch->sp)) & BIT(base))) {
		add_blame(flow, next, true, frame_blame_scratch_in_call(&path->state, rule));
	} else if (rule->return_address.base < arch->pc && !rule->return_address.load &&
		   (insn->written & BIT(rule->return_address.base))) {
		add_blame(flow, next, true, frame_blame(&path->state, rule, arch->pc));
	}
	/* Unless the rule tells SP, it cannot show that the next block belongs to another path. */
	if ((base != arch->sp || arch->has_literal_pools) && path->certainty == PATH_CERTAIN)
		path->certainty = PATH_ASSUMED;
	if (!call || !function_holds(&flow->function, flow->function.start + call->value))
		return;
	pad = fork_path(flow, path, flow->function.start + call->value);
	if (!pad)
		return;
	pad->edge = EDGE_CALL;
	pad->certainty = max(pad->certainty, (enum path_certainty)PATH_ASSUMED);
	pad->state.regs[arch->sp] = value_plus(pad->state.regs[arch->sp], (s32)row->args_size);
}

/* Under a rule that goes by SP and does not change, SP cannot move by an unknown amount. */
static void resolve_sp(struct flow_path *path, const struct insn *insn,
		       struct symbolic_value before)
{
	const struct arch *arch = path->state.arch;
	struct symbolic_value *sp = &path->state.regs[arch->sp];
	const struct insn_move *move = insn->moves;

	if (!value_is_opaque(*sp) || !value_is_based_on(before, arch->sp) || move->reg != arch->sp)
		return;
	if (move->kind == MOVE_SUBTRACT)
		*sp = value_of(BASE_FIRST_ALIGNED, 0);
	else if (move->kind == MOVE_ALIGN && move->base == arch->sp)
		sp->base = arch->sp,
		sp->offset = ((before.offset - arch->call_push_size) & -move->offset) +
			     arch->call_push_size;
}

static void fork_alternatives(struct flow *flow, const struct flow_path *path)
{
	const struct ranges *sites = &flow->alternatives->sites;

	for (size_t i = ranges_rank(sites, path->address);
	     i-- && sites->items[i].start == path->address;) {
		struct flow_path *fork = fork_path(flow, path, path->address);

		if (!fork)
			return;
		fork->alternative = &flow->alternatives->list.items[sites->items[i].value];
		fork->certainty = max(fork->certainty, (enum path_certainty)PATH_ASSUMED);
	}
}

/* Returns false if another path has been here. */
static bool visit(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	u64 size = min((u64)insn->size, flow->function.end - path->address);
	u8 *flags = byte_flags_at(flow, path->address);

	if (path->alternative)
		return true;
	if (*flags & BYTE_STARTS_INSN)
		return false;
	if (*flags & BYTE_STARTS_ALTERNATIVE)
		fork_alternatives(flow, path);
	*flags |= BYTE_STARTS_INSN;
	for (u64 i = 0; i < size; i++)
		flags[i] |= BYTE_COVERED;
	return true;
}

/* Returns false if nothing follows the instruction. */
static bool follow_edges(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	if (insn->kind == INSN_RETURN)
		check_exit(flow, path, insn);
	else if (insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH)
		jump(flow, path, insn);
	else if (insn->kind == INSN_CALL && insn->target != flow->function.start &&
		 function_holds(&flow->function, insn->target))
		return call_within(flow, path, insn);
	return insn->kind != INSN_RETURN && insn->kind != INSN_JUMP && !insn->traps;
}

static void leave_replacement(struct flow_path *path)
{
	const struct alternative *patch = path->alternative;

	if (patch && path->address >= patch->site + patch->size) {
		path->address = patch->site + patch->site_size;
		path->alternative = NULL;
	}
}

static const struct table_row *usable_row(struct flow *flow, const struct flow_path *path)
{
	const struct table_row *row = function_row_at(&flow->function, path->address);

	if (row && row->rule && !row->rule->signal)
		return row;
	if (row)
		set_unchecked(flow, "its rule describes the frame of a signal or an interrupt");
	else if (path->edge != EDGE_CALL && path->certainty == PATH_CERTAIN)
		set_unchecked(flow, "a part of it has no rule");
	return NULL;
}

static void follow(struct flow *flow, struct flow_path *path)
{
	const struct arch *arch = flow->table->arch;
	const struct table_row *row = NULL;
	u64 inputs = 0, changed = 0;
	struct insn insn;

	for (; leave_replacement(path), function_holds(&flow->function, path->address);
	     path->address += insn.size) {
		struct symbolic_value sp;

		if (!row || path->address >= row->end) {
			row = usable_row(flow, path);
			if (!row)
				return;
			changed = inputs = frame_inputs(arch, row->rule);
		}
		if ((((changed & inputs) || path->wrong) && !check_rule(flow, path, row->rule)) ||
		    (!path->alternative &&
		     (*byte_flags_at(flow, path->address) & BYTE_STARTS_INSN)))
			return;
		if (!decode(flow, path, &insn)) {
			if (path->edge != EDGE_CALL)
				set_unchecked(flow,
					      "it holds data, or an instruction that is not known");
			return;
		}
		if (!visit(flow, path, &insn) || !follow_edges(flow, path, &insn))
			return;
		sp = path->state.regs[arch->sp];
		changed = flow_emulate(&path->state, &insn, row->rule);
		if (insn.kind == INSN_CALL)
			after_call(flow, path, &insn, row);
		else if ((changed & BIT(arch->sp)) && row->rule->cfa.base == arch->sp &&
			 !row->rule->cfa.load && path->address + insn.size < row->end)
			resolve_sp(path, &insn, sp);
		if (insn.kind == INSN_CALL || insn.kind == INSN_SYSCALL)
			path->edge = EDGE_CALL;
		else if (insn.kind != INSN_PAD || path->edge != EDGE_CALL)
			path->edge = changed & inputs ? EDGE_MOVES_FRAME : EDGE_PLAIN;
	}
}

static void follow_all(struct flow *flow, struct flow_path *path)
{
	follow(flow, path);
	while (flow->paths.count && !flow->failed) {
		*path = flow->paths.items[--flow->paths.count];
		follow(flow, path);
	}
}

/* The first instruction from @address on that is not padding and has not been checked. */
static u64 next_unreached(const struct flow *flow, u64 address)
{
	struct insn insn;

	while (address < flow->function.end) {
		if (*byte_flags_at(flow, address) & BYTE_COVERED)
			address++;
		else if (decode_at(flow, address, &insn) && (insn.kind == INSN_PAD || insn.traps))
			address += insn.size;
		else
			break;
	}
	return address;
}

static bool agrees(const struct flow *flow, const struct emulation *state, const struct rule *rule)
{
	struct frame_comparison comparison = frame_compare(state, rule, flow->described);

	return !comparison.wrong && !comparison.unknown;
}

/* Is there at least @least evidence that @state is true, and the rule wrong? */
static bool refutes(struct flow *flow, const struct emulation *state, u64 address,
		    const struct rule *rule, enum evidence least)
{
	u64 wrong = frame_compare(state, rule, flow->described).wrong;

	return wrong && flow_confirm(flow, state, address, wrong) >= least;
}

/* A cold part, or code that the kernel or the loader jumps to, does not start like a function. */
static void follow_entry(struct flow *flow)
{
	struct flow_path path = { .address = flow->function.start, .edge = EDGE_PLAIN };
	u64 first = next_unreached(flow, path.address);
	const struct table_row *row = function_row_at(&flow->function, first);

	frame_at_entry(&path.state, flow->table->arch);
	if (!row || !row->rule || agrees(flow, &path.state, row->rule) ||
	    refutes(flow, &path.state, first, row->rule, EVIDENCE_TAIL_CALL))
		follow_all(flow, &path);
}

/* One entry of a table may cover many functions, as that of LuaJIT's interpreter does. */
static bool may_be_entry(const struct flow *flow, u64 address)
{
	struct insn insn;

	return is_function_symbol(flow, address) ||
	       (decode_at(flow, address, &insn) && insn.sp_change < 0);
}

static bool start_from_jump(struct flow *flow, struct flow_path *path, const struct rule *rule)
{
	const struct flow_path *end = flow->jumps + flow->nr_jumps, *from = flow->jumps;

	while (from < end && !agrees(flow, &from->state, rule))
		from++;
	if (from == end)
		for (from = flow->jumps; from < end; from++)
			if (from->certainty != PATH_FROM_RULE &&
			    refutes(flow, &from->state, path->address, rule, EVIDENCE_TAIL_CALL))
				break;
	if (from == end)
		return false;
	path->state = from->state;
	path->certainty = max(from->certainty, (enum path_certainty)PATH_ASSUMED);
	return true;
}

/* Unreached code starts with the frame of an entry, of an indirect jump, or of its own rule. */
static bool start_unreached(struct flow *flow, struct flow_path *path, const struct rule *rule)
{
	if (may_be_entry(flow, path->address)) {
		path->certainty = PATH_ASSUMED;
		frame_at_entry(&path->state, flow->table->arch);
		if (refutes(flow, &path->state, path->address, rule, EVIDENCE_RETURN))
			return true;
	}
	if (start_from_jump(flow, path, rule))
		return true;
	path->certainty = PATH_FROM_RULE;
	if (frame_from_rule(&path->state, flow->table->arch, rule))
		return true;
	if (!rule_is_root(rule))
		set_unchecked(flow, "its CFA is an expression that cannot be followed");
	return false;
}

static void follow_unreached(struct flow *flow)
{
	for (u64 address = flow->function.start;
	     (address = next_unreached(flow, address)) < flow->function.end && !flow->failed;) {
		struct flow_path path = { .address = address,
					  .certainty = PATH_FROM_RULE,
					  .edge = EDGE_PLAIN };
		const struct table_row *row = usable_row(flow, &path);

		if (row && start_unreached(flow, &path, row->rule))
			follow_all(flow, &path);
		if (!(*byte_flags_at(flow, address) & BYTE_COVERED))
			address = row ? row->end : address + 1;
	}
}

/* Whether an indirect jump may lead to bytes of the function that nothing else has reached. */
static bool has_jump_within(const struct flow *flow)
{
	return flow->nr_jumps && next_unreached(flow, flow->function.start) < flow->function.end;
}

/* If a function returns with SP or a callee-saved register changed, no rule can restore that. */
static void drop_blames_of_custom_abi(struct flow *flow)
{
	size_t kept = 0;

	array_for_each(entry, &flow->blames) {
		const struct blame *blame = &entry->blame;

		if (blame->cause == CAUSE_CFA && flow->changes_sp)
			continue;
		if (blame->cause != CAUSE_REGISTER || blame->by_rule.load ||
		    !(flow->not_preserved & BIT(blame->reg)))
			flow->blames.items[kept++] = *entry;
	}
	flow->blames.count = kept;
}

static int prepare(struct flow *flow, const struct range *function)
{
	const struct ranges *sites = &flow->alternatives->sites;

	if (!array_reserve(&flow->byte_flags, function->size))
		return -ENOMEM;
	memset(flow->byte_flags.items, 0, function->size);
	for (size_t i = ranges_rank(sites, function->start - 1);
	     i < sites->count && function_holds(&flow->function, sites->items[i].start); i++)
		*byte_flags_at(flow, sites->items[i].start) = BYTE_STARTS_ALTERNATIVE;
	for (size_t i = 0; i < ARRAY_SIZE(flow->others); i++)
		flow->others[i].end = 0;
	memset(flow->nr_blames, 0, sizeof(flow->nr_blames));
	flow->nr_jumps = 0;
	flow->not_preserved = 0;
	flow->changes_sp = false;
	flow->confirm_budget = MIN_CONFIRM_BUDGET + (u64)CONFIRM_BUDGET_PER_BYTE * function->size;
	ranges_free(&flow->calls);
	return landing_pads_load(&flow->calls, flow->file, flow->function.lsda, function->start);
}

int flow_check(struct flow *flow, const struct range *function)
{
	flow->unchecked = NULL;
	flow->blames.count = 0;
	flow->code = elf_cursor_at(flow->file, function->start);
	if (function_rows_load(&flow->function, flow->table, function))
		return -ENOMEM;
	if (flow->function.damaged)
		set_unchecked(flow, "its entry in the unwind table is damaged");
	else if (!flow->function.rows.count)
		set_unchecked(flow, "it has no unwind rule");
	else if (cursor_left(&flow->code) < function->size || function->size > MAX_FUNCTION_SIZE)
		set_unchecked(flow, "its code is not in the file");
	if (flow->unchecked)
		return 0;
	if (prepare(flow, function))
		return -ENOMEM;
	follow_entry(flow);
	if (!flow->table->arch->has_literal_pools)
		follow_unreached(flow);
	else if (!(*byte_flags_at(flow, function->start) & BYTE_STARTS_INSN))
		set_unchecked(flow, "it does not start like a function");
	else if (has_jump_within(flow))
		set_unchecked(flow,
			      "the targets of its indirect jump cannot be told from its literals");
	drop_blames_of_custom_abi(flow);
	return flow->failed ? -ENOMEM : 0;
}

void flow_free(struct flow *flow)
{
	function_rows_free(&flow->function);
	for (size_t i = 0; i < ARRAY_SIZE(flow->others); i++)
		function_rows_free(&flow->others[i]);
	array_free(&flow->blames);
	array_free(&flow->byte_flags);
	array_free(&flow->paths);
	ranges_free(&flow->calls);
}
