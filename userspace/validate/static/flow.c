// SPDX-License-Identifier: GPL-2.0-only
#include "validate/static/flow.h"

#define MAX_FUNCTION_SIZE (64 * MIB)
#define MAX_BLAMES 1024
#define MIN_PROBE_BUDGET 20000
#define PROBE_BUDGET_PER_BYTE 4

static void give_up(struct flow *flow, const char *reason)
{
	flow->unchecked = flow->unchecked ?: reason;
}

static u8 *mark_at(const struct flow *flow, u64 address)
{
	return &flow->marks.items[address - flow->function.start];
}

static bool decode_at(const struct flow *flow, u64 address, struct insn *insn)
{
	u64 offset = address - flow->function.start;

	return flow->table->arch->decode(flow->code.pos + offset, cursor_left(&flow->code) - offset,
					 address, insn);
}

/* A replacement is assembled elsewhere, and so are the jumps within it. */
static bool decode(const struct flow *flow, const struct flow_path *path, struct insn *insn)
{
	const struct alternative *patch = path->alternative;
	struct cursor code;
	u64 source;

	if (!patch)
		return decode_at(flow, path->address, insn);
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
	if (flow->blames.count < MAX_BLAMES)
		flow->failed |= !array_push(&flow->blames,
					    ((struct flow_blame){ address, after_call, blame }));
}

static void blame_all(struct flow *flow, const struct emulation *state, const struct rule *rule,
		      u64 address, u64 wrong)
{
	for (; wrong; wrong &= wrong - 1)
		add_blame(flow, address, false, frame_blame(state, rule, __builtin_ctzll(wrong)));
}

static struct flow_path *fork_path(struct flow *flow, const struct flow_path *path, u64 address)
{
	struct flow_path *fork = array_add(&flow->paths);

	flow->failed |= !fork;
	if (fork) {
		*fork = *path;
		fork->address = address;
		fork->alternative = NULL;
		fork->edge = EDGE_PLAIN;
	}
	return fork;
}

/* Where the emulation has lost track, a path that rests on one rule may as well rest on the next. */
static bool resume(struct flow *flow, struct flow_path *path, const struct rule *rule, u64 unknown)
{
	const struct arch *arch = path->state.arch;

	if (path->origin != PATH_FROM_RULE) {
		if (rule->cfa.base == RULE_BASE_EXPRESSION)
			give_up(flow, "its CFA is an expression that cannot be followed");
		else if (unknown & BIT(arch->sp))
			give_up(flow, "it sets SP to a value that cannot be followed");
		else
			give_up(flow, "it keeps a register in a place that cannot be followed");
	}
	if (!(unknown & BIT(arch->sp)))
		return true;
	path->origin = PATH_FROM_RULE;
	path->wrong = 0;
	if (frame_from_rule(&path->state, arch, rule))
		return true;
	give_up(flow, "its CFA is an expression that cannot be followed");
	return false;
}

/* Compares the path with the rule at its address. Returns whether to follow it further. */
static bool check_rule(struct flow *flow, struct flow_path *path, const struct rule *rule)
{
	const struct arch *arch = path->state.arch;
	struct frame_verdict verdict = frame_compare(&path->state, rule, flow->described);
	bool is_root = rule_is_root(rule);
	u64 fresh = verdict.wrong & ~path->wrong;

	if (fresh && (is_root || path->edge != EDGE_MOVES_FRAME || path->origin != PATH_CERTAIN) &&
	    !flow_confirms(flow, &path->state, path->address, fresh)) {
		if (path->edge != EDGE_CALL && !is_root)
			give_up(flow, "a rule differs from the code on a path that may not exist");
		return false;
	}
	path->wrong = verdict.wrong;
	blame_all(flow, &path->state, rule, path->address, verdict.wrong);
	/* The rule was right until a store hit the slot. */
	if ((fresh & BIT(arch->pc)) && flow->blames.count && path->edge == EDGE_MOVES_FRAME &&
	    rule->return_address.load && !is_root) {
		struct blame *blame = &flow->blames.items[flow->blames.count - 1].blame;

		if (blame->cause == CAUSE_RETURN_RULE && !blame->truth.load &&
		    blame->truth.base != arch->return_column)
			blame->cause = CAUSE_OVERWRITTEN;
	}
	return !verdict.unknown || resume(flow, path, rule, verdict.unknown);
}

static void note_exit(struct flow *flow, const struct flow_path *path)
{
	if (path->origin != PATH_FROM_RULE)
		flow->not_preserved |= frame_compare_exit(&path->state, flow->described).wrong;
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
		note_exit(flow, path);
		return;
	}
	rows = flow_rows_at(flow, target, 0);
	row = rows ? function_row_at(rows, target) : NULL;
	if (!row || !row->rule || rows->repeats)
		return;
	wrong = frame_compare(state, row->rule, flow->described).wrong & ~path->wrong;
	if (wrong && flow_confirms(flow, state, target, wrong))
		blame_all(flow, state, row->rule, target, wrong);
}

static void note_indirect_jump(struct flow *flow, const struct flow_path *path)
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
	const struct alternative *patch = path->alternative;
	struct flow_path *fork;

	if (!insn->target) {
		note_indirect_jump(flow, path);
	} else if (!function_holds(&flow->function, insn->target)) {
		jump_out(flow, path, insn->target);
	} else if (!patch || insn->target - patch->site > path->address - patch->site) {
		fork = fork_path(flow, path, insn->target);
		if (fork && insn->kind == INSN_BRANCH)
			emulate_branch(&fork->state, insn, true);
		if (fork && patch && insn->target - patch->site < patch->site_size)
			flow->paths.count--;
	}
}

u64 flow_emulate(struct emulation *state, const struct insn *insn, const struct rule *rule)
{
	u8 bases[] = { rule->cfa.base, rule->return_address.base };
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

/* A call within the function, as in a retpoline, is a jump that leaves a return address. */
static void call_within(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	const struct arch *arch = path->state.arch;
	const struct insn push = { .written = insn->written, .sp_change = -arch->call_push_size };
	struct flow_path *fork = fork_path(flow, path, insn->target);

	if (fork)
		emulate_insn(&fork->state, &push);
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

	if (path->origin == PATH_FROM_RULE || rule_is_root(rule) || path->wrong) {
		/* It may not be code at all, or has been blamed already. */
	} else if (base < arch->pc && !((arch->callee_saved | BIT(arch->sp)) & BIT(base))) {
		add_blame(flow, next, true,
			  (struct blame){ .cause = CAUSE_NOT_EVALUABLE,
					  .fault = FAULT_NO_REGISTER,
					  .reg = base,
					  .origin = rule->origin,
					  .said = rule_as_value(rule->cfa),
					  .truth.base = NO_REG });
	} else if (rule->return_address.base < arch->pc && !rule->return_address.load &&
		   (insn->written & BIT(rule->return_address.base))) {
		add_blame(flow, next, true, frame_blame(&path->state, rule, arch->pc));
	}
	/* Unless the rule tells SP, it cannot show that the next block belongs to another path. */
	if (base != arch->sp && path->origin == PATH_CERTAIN)
		path->origin = PATH_ASSUMED;
	if (!call || !function_holds(&flow->function, flow->function.start + call->value))
		return;
	pad = fork_path(flow, path, flow->function.start + call->value);
	if (!pad)
		return;
	pad->edge = EDGE_CALL;
	pad->origin = max(pad->origin, (enum path_origin)PATH_ASSUMED);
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
		fork->origin = max(fork->origin, (enum path_origin)PATH_ASSUMED);
	}
}

/* Returns false if another path has been here. */
static bool visit(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	u64 size = min((u64)insn->size, flow->function.end - path->address);
	u8 *mark = mark_at(flow, path->address);

	if (path->alternative)
		return true;
	if (*mark & MARK_START)
		return false;
	if (*mark & MARK_ALTERNATIVE)
		fork_alternatives(flow, path);
	*mark |= MARK_START;
	for (u64 i = 0; i < size; i++)
		mark[i] |= MARK_COVERED;
	return true;
}

/* Returns false if nothing follows the instruction. */
static bool follow_edges(struct flow *flow, const struct flow_path *path, const struct insn *insn)
{
	if (insn->kind == INSN_RETURN)
		note_exit(flow, path);
	else if (insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH)
		jump(flow, path, insn);
	else if (insn->kind == INSN_CALL && insn->target != flow->function.start &&
		 function_holds(&flow->function, insn->target))
		call_within(flow, path, insn);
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
		give_up(flow, "its rule describes the frame of a signal or an interrupt");
	else if (path->edge != EDGE_CALL && path->origin == PATH_CERTAIN)
		give_up(flow, "a part of it has no rule");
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
		if (((changed & inputs) && !check_rule(flow, path, row->rule)) ||
		    (!path->alternative && (*mark_at(flow, path->address) & MARK_START)))
			return;
		if (!decode(flow, path, &insn)) {
			if (path->edge != EDGE_CALL)
				give_up(flow, "it holds data, or an instruction that is not known");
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
		if (*mark_at(flow, address) & MARK_COVERED)
			address++;
		else if (decode_at(flow, address, &insn) && (insn.kind == INSN_PAD || insn.traps))
			address += insn.size;
		else
			break;
	}
	return address;
}

static bool fits(struct flow *flow, const struct emulation *state, u64 address,
		 const struct rule *rule, bool by_rule)
{
	struct frame_verdict verdict = frame_compare(state, rule, flow->described);

	if (by_rule)
		return !verdict.wrong && !verdict.unknown;
	return verdict.wrong && flow_confirms(flow, state, address, verdict.wrong);
}

/* A cold part, or code that the kernel or the loader jumps to, does not start like a function. */
static void follow_entry(struct flow *flow)
{
	struct flow_path path = { .address = flow->function.start, .edge = EDGE_PLAIN };
	u64 first = next_unreached(flow, path.address);
	const struct table_row *row = function_row_at(&flow->function, first);

	frame_at_entry(&path.state, flow->table->arch);
	if (!row || !row->rule || fits(flow, &path.state, first, row->rule, true) ||
	    fits(flow, &path.state, first, row->rule, false))
		follow_all(flow, &path);
}

/* Finds the frame with which unreached code starts: that of an indirect jump, or its rule's. */
static bool start_unreached(struct flow *flow, struct flow_path *path, const struct rule *rule)
{
	for (int by_rule = 1; by_rule >= 0; by_rule--) {
		for (const struct flow_path *from = flow->jumps;
		     from < flow->jumps + flow->nr_jumps; from++) {
			if (!fits(flow, &from->state, path->address, rule, by_rule))
				continue;
			path->state = from->state;
			path->origin = max(from->origin, (enum path_origin)PATH_ASSUMED);
			return true;
		}
	}
	path->origin = PATH_FROM_RULE;
	if (frame_from_rule(&path->state, flow->table->arch, rule))
		return true;
	if (!rule_is_root(rule))
		give_up(flow, "its CFA is an expression that cannot be followed");
	return false;
}

static void follow_unreached(struct flow *flow)
{
	for (u64 address = flow->function.start;
	     (address = next_unreached(flow, address)) < flow->function.end && !flow->failed;) {
		struct flow_path path = { .address = address,
					  .origin = PATH_FROM_RULE,
					  .edge = EDGE_PLAIN };
		const struct table_row *row = usable_row(flow, &path);

		if (row && start_unreached(flow, &path, row->rule))
			follow_all(flow, &path);
		if (!(*mark_at(flow, address) & MARK_COVERED))
			address = row ? row->end : address + 1;
	}
}

/* A helper that returns a register changed has no caller's value of it to describe. */
static void drop_own_conventions(struct flow *flow)
{
	size_t kept = 0;

	array_for_each(entry, &flow->blames) {
		const struct blame *blame = &entry->blame;

		if (blame->cause != CAUSE_REGISTER || blame->said.load ||
		    !(flow->not_preserved & BIT(blame->reg)))
			flow->blames.items[kept++] = *entry;
	}
	flow->blames.count = kept;
}

static int prepare(struct flow *flow, const struct range *function)
{
	const struct ranges *sites = &flow->alternatives->sites;

	if (!array_reserve(&flow->marks, function->size))
		return -ENOMEM;
	memset(flow->marks.items, 0, function->size);
	for (size_t i = ranges_rank(sites, function->start - 1);
	     i < sites->count && function_holds(&flow->function, sites->items[i].start); i++)
		*mark_at(flow, sites->items[i].start) = MARK_ALTERNATIVE;
	for (size_t i = 0; i < ARRAY_SIZE(flow->others); i++)
		flow->others[i].end = 0;
	flow->nr_jumps = 0;
	flow->not_preserved = 0;
	flow->probe_budget = MIN_PROBE_BUDGET + (u64)PROBE_BUDGET_PER_BYTE * function->size;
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
		give_up(flow, "its entry in the unwind table is damaged");
	else if (!flow->function.rows.count)
		give_up(flow, "it has no unwind rule");
	else if (cursor_left(&flow->code) < function->size || function->size > MAX_FUNCTION_SIZE)
		give_up(flow, "its code is not in the file");
	if (flow->unchecked)
		return 0;
	if (prepare(flow, function))
		return -ENOMEM;
	follow_entry(flow);
	follow_unreached(flow);
	drop_own_conventions(flow);
	return flow->failed ? -ENOMEM : 0;
}

void flow_free(struct flow *flow)
{
	function_rows_free(&flow->function);
	for (size_t i = 0; i < ARRAY_SIZE(flow->others); i++)
		function_rows_free(&flow->others[i]);
	array_free(&flow->blames);
	array_free(&flow->marks);
	array_free(&flow->paths);
	ranges_free(&flow->calls);
}
