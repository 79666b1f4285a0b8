// SPDX-License-Identifier: GPL-2.0-only
/* A bounded search for evidence that an emulated frame is the true one. */
#include "image/symbols/plt.h"
#include "validate/static/flow.h"

#define MAX_FORKS 24
#define MAX_TARGETS 256

struct pending_path {
	u64 address;
	struct emulation state;
};

struct evidence_search {
	struct flow *flow;
	const struct function_rows *function;
	u64 wrong;
	unsigned int found; /* a bit for each enum evidence */
	unsigned int nr_forks;
	unsigned int nr_targets;
	u64 targets[MAX_TARGETS];
	struct pending_path forks[MAX_FORKS];
};

const struct function_rows *flow_rows_at(struct flow *flow, u64 address, unsigned int slot)
{
	struct function_rows *rows = &flow->others[slot];
	const struct range *function;

	if (function_holds(&flow->function, address))
		return &flow->function;
	if (function_holds(rows, address))
		return rows;
	function = ranges_find(&flow->table->functions, address);
	if (!function)
		return NULL;
	flow->failed |= function_rows_load(rows, flow->table, function) != 0;
	return rows;
}

static bool is_proof(const struct evidence_search *search, struct frame_comparison comparison)
{
	const struct arch *arch = search->flow->table->arch;

	return !((comparison.wrong | comparison.unknown) & (search->wrong | BIT(arch->sp))) &&
	       !(comparison.wrong & BIT(arch->pc));
}

static bool is_done(const struct evidence_search *search)
{
	return search->found & BIT(EVIDENCE_RETURN);
}

/* @if_right is the evidence that an exit with the caller's SP and registers gives. */
static void add_exit_evidence(struct evidence_search *search, const struct emulation *state,
			      const struct insn *insn, enum evidence if_right)
{
	struct frame_comparison comparison = flow_compare_exit(search->flow, state, insn);

	if (is_proof(search, comparison))
		search->found |= BIT(if_right);
	else if (comparison.wrong & BIT(state->arch->sp))
		search->found |= BIT(EVIDENCE_AGAINST);
}

static bool agrees(const struct evidence_search *search, const struct emulation *state,
		   const struct table_row *row)
{
	return row && row->rule &&
	       is_proof(search, frame_compare(state, row->rule, search->flow->described));
}

/* A PLT entry, or an undefined symbol of an object file. */
static bool is_import(const struct elf_file *file, u64 address, bool has_rule)
{
	struct plt_stub stub;

	return plt_find(file, address, &stub) || (!has_rule && !elf_section_at(file, address));
}

static void follow_jump_out(struct evidence_search *search, const struct emulation *state,
			    u64 target)
{
	const struct function_rows *rows = flow_rows_at(search->flow, target, 1);
	const struct table_row *row = rows ? function_row_at(rows, target) : NULL;

	if (is_import(search->flow->file, target, row) ||
	    (row && row->rule && target == rows->start &&
	     frame_is_entry_rule(state->arch, row->rule)))
		add_exit_evidence(search, state, NULL, EVIDENCE_TAIL_CALL);
	else if (agrees(search, state, row))
		search->found |= BIT(EVIDENCE_RETURN);
}

static void add_fork(struct evidence_search *search, const struct emulation *state,
		     const struct insn *insn)
{
	struct pending_path *fork = &search->forks[search->nr_forks];

	if (!function_holds(search->function, insn->target)) {
		follow_jump_out(search, state, insn->target);
		return;
	}
	for (unsigned int i = 0; i < search->nr_targets; i++)
		if (search->targets[i] == insn->target)
			return;
	if (search->nr_forks == MAX_FORKS || search->nr_targets == MAX_TARGETS)
		return;
	search->targets[search->nr_targets++] = insn->target;
	search->nr_forks++;
	*fork = (struct pending_path){ insn->target, *state };
	emulate_branch(&fork->state, insn, true);
}

/* As in a retpoline, the target of a call may go on with the caller's frame. */
static void fork_at_call(struct evidence_search *search, struct emulation state,
			 const struct insn *insn)
{
	const struct table_row *row = function_row_at(search->function, insn->target);

	if (!row || !row->rule || frame_is_entry_rule(state.arch, row->rule) ||
	    insn->target == search->function->start)
		return;
	flow_enter_call(&state, insn);
	add_fork(search, &state, &(struct insn){ .target = insn->target });
}

static bool was_checked(const struct evidence_search *search, u64 address)
{
	const struct flow *flow = search->flow;

	return search->function == &flow->function &&
	       (flow->byte_flags.items[address - flow->function.start] & BYTE_STARTS_INSN);
}

static void follow(struct evidence_search *search, struct pending_path path)
{
	const struct function_rows *function = search->function;
	struct flow *flow = search->flow;
	const struct table_row *call_row = NULL;

	while (!is_done(search) && flow->confirm_budget && function_holds(function, path.address)) {
		const struct table_row *row = function_row_at(function, path.address);
		struct cursor code = elf_cursor_at(flow->file, path.address);
		struct insn insn;

		flow->confirm_budget--;
		/* Where the rule changes after a call, the call probably does not return. */
		if ((call_row && row != call_row) || !row ||
		    !insn_cache_decode(flow->insns, flow->instruction_set, code, path.address,
				       &insn) ||
		    insn.traps)
			return;
		if (was_checked(search, path.address) && agrees(search, &path.state, row))
			search->found |= BIT(EVIDENCE_RETURN);
		else if (insn.kind == INSN_RETURN && !insn.leaves_kernel)
			add_exit_evidence(search, &path.state, &insn, EVIDENCE_RETURN);
		else if (insn.target && insn.kind != INSN_CALL)
			add_fork(search, &path.state, &insn);
		else if (function_holds(function, insn.target))
			fork_at_call(search, path.state, &insn);
		if (insn.kind == INSN_RETURN || insn.kind == INSN_JUMP)
			return;
		if (insn.kind != INSN_PAD)
			call_row = insn.kind == INSN_CALL ? row : NULL;
		flow_emulate(&path.state, &insn, row->rule);
		path.address += insn.size;
	}
}

enum evidence flow_confirm(struct flow *flow, const struct emulation *state, u64 address, u64 wrong)
{
	struct evidence_search search;

	memset(&search, 0, offsetof(struct evidence_search, targets));
	search.flow = flow;
	search.function = flow_rows_at(flow, address, 0);
	search.wrong = wrong;
	if (!search.function)
		return EVIDENCE_NONE;
	follow(&search, (struct pending_path){ address, *state });
	while (!is_done(&search) && search.nr_forks)
		follow(&search, search.forks[--search.nr_forks]);
	if (is_done(&search))
		return EVIDENCE_RETURN;
	if (search.found & BIT(EVIDENCE_AGAINST))
		return EVIDENCE_AGAINST;
	return search.found ? EVIDENCE_TAIL_CALL : EVIDENCE_NONE;
}
