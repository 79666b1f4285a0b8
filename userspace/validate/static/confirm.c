// SPDX-License-Identifier: GPL-2.0-only
/* A bounded search for proof that an emulated frame is the true one. */
#include "validate/static/flow.h"

#define MAX_FORKS 24
#define MAX_TARGETS 256

struct fork {
	u64 address;
	struct emulation state;
};

struct probe {
	struct flow *flow;
	const struct function_rows *function;
	u64 wrong;
	bool confirmed;
	unsigned int nr_forks;
	unsigned int nr_targets;
	u64 targets[MAX_TARGETS];
	struct fork forks[MAX_FORKS];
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

static bool is_proof(const struct probe *probe, struct frame_verdict verdict)
{
	const struct arch *arch = probe->flow->table->arch;

	return !((verdict.wrong | verdict.unknown) & (probe->wrong | BIT(arch->sp))) &&
	       !(verdict.wrong & BIT(arch->pc));
}

static bool exits(const struct probe *probe, const struct emulation *state)
{
	return is_proof(probe, frame_compare_exit(state, probe->flow->described));
}

static bool agrees(const struct probe *probe, const struct emulation *state,
		   const struct table_row *row)
{
	return row && row->rule &&
	       is_proof(probe, frame_compare(state, row->rule, probe->flow->described));
}

/* A target without a plain rule is a PLT entry or an undefined symbol, so this is a tail call. */
static bool leaves(const struct probe *probe, const struct emulation *state, u64 target)
{
	const struct function_rows *rows = flow_rows_at(probe->flow, target, 1);
	const struct table_row *row = rows ? function_row_at(rows, target) : NULL;

	if (row && row->rule && row->rule->cfa.base != RULE_BASE_EXPRESSION && !rows->repeats)
		return agrees(probe, state, row);
	return target != probe->function->end && exits(probe, state);
}

static void add_fork(struct probe *probe, const struct emulation *state, const struct insn *insn)
{
	struct fork *fork = &probe->forks[probe->nr_forks];

	if (!function_holds(probe->function, insn->target)) {
		probe->confirmed |= leaves(probe, state, insn->target);
		return;
	}
	for (unsigned int i = 0; i < probe->nr_targets; i++)
		if (probe->targets[i] == insn->target)
			return;
	if (probe->nr_forks == MAX_FORKS || probe->nr_targets == MAX_TARGETS)
		return;
	probe->targets[probe->nr_targets++] = insn->target;
	probe->nr_forks++;
	*fork = (struct fork){ insn->target, *state };
	emulate_branch(&fork->state, insn, true);
}

static bool was_checked(const struct probe *probe, u64 address)
{
	const struct flow *flow = probe->flow;

	return probe->function == &flow->function &&
	       (flow->marks.items[address - flow->function.start] & MARK_START);
}

static void follow(struct probe *probe, struct fork path)
{
	const struct function_rows *function = probe->function;
	struct flow *flow = probe->flow;
	const struct table_row *call_row = NULL;

	while (!probe->confirmed && flow->probe_budget && function_holds(function, path.address)) {
		const struct table_row *row = function_row_at(function, path.address);
		struct cursor code = elf_cursor_at(flow->file, path.address);
		struct insn insn;

		flow->probe_budget--;
		/* Where the rule changes after a call, the call probably does not return. */
		if ((call_row && row != call_row) || !row || !row->rule ||
		    !flow->table->arch->decode(code.pos, cursor_left(&code), path.address, &insn) ||
		    insn.traps)
			return;
		if (was_checked(probe, path.address) && agrees(probe, &path.state, row))
			probe->confirmed = true;
		else if (insn.kind == INSN_RETURN)
			probe->confirmed = !insn.leaves_kernel && exits(probe, &path.state);
		else if (insn.target && insn.kind != INSN_CALL)
			add_fork(probe, &path.state, &insn);
		if (insn.kind == INSN_RETURN || insn.kind == INSN_JUMP)
			return;
		if (insn.kind != INSN_PAD)
			call_row = insn.kind == INSN_CALL ? row : NULL;
		flow_emulate(&path.state, &insn, row->rule);
		path.address += insn.size;
	}
}

bool flow_confirms(struct flow *flow, const struct emulation *state, u64 address, u64 wrong)
{
	struct probe probe;

	memset(&probe, 0, offsetof(struct probe, targets));
	probe.flow = flow;
	probe.function = flow_rows_at(flow, address, 0);
	probe.wrong = wrong;
	if (!probe.function)
		return false;
	follow(&probe, (struct fork){ address, *state });
	while (!probe.confirmed && probe.nr_forks)
		follow(&probe, probe.forks[--probe.nr_forks]);
	return probe.confirmed;
}
