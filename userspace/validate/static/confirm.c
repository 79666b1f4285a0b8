// SPDX-License-Identifier: GPL-2.0-only
/* A bounded search for evidence that an emulated frame is the true one. */
#include "image/symbols/plt.h"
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
	unsigned int found; /* a bit for each enum evidence */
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

static bool is_done(const struct probe *probe)
{
	return probe->found & BIT(EVIDENCE_RETURN);
}

/* @if_right is the evidence that an exit with the caller's SP and registers gives. */
static void note_exit(struct probe *probe, const struct emulation *state, const struct insn *insn,
		      enum evidence if_right)
{
	struct frame_verdict verdict = flow_compare_exit(probe->flow, state, insn);

	if (is_proof(probe, verdict))
		probe->found |= BIT(if_right);
	else if (verdict.wrong & BIT(state->arch->sp))
		probe->found |= BIT(EVIDENCE_AGAINST);
}

static bool agrees(const struct probe *probe, const struct emulation *state,
		   const struct table_row *row)
{
	return row && row->rule &&
	       is_proof(probe, frame_compare(state, row->rule, probe->flow->described));
}

/* A PLT entry, or an undefined symbol of an object file. */
static bool is_import(const struct elf_file *file, u64 address, bool has_rule)
{
	struct plt_stub stub;

	return plt_find(file, address, &stub) || (!has_rule && !elf_section_at(file, address));
}

static void leave(struct probe *probe, const struct emulation *state, u64 target)
{
	const struct function_rows *rows = flow_rows_at(probe->flow, target, 1);
	const struct table_row *row = rows ? function_row_at(rows, target) : NULL;

	if (is_import(probe->flow->file, target, row) ||
	    (row && row->rule && target == rows->start &&
	     frame_is_entry_rule(state->arch, row->rule)))
		note_exit(probe, state, NULL, EVIDENCE_TAIL_CALL);
	else if (agrees(probe, state, row))
		probe->found |= BIT(EVIDENCE_RETURN);
}

static void add_fork(struct probe *probe, const struct emulation *state, const struct insn *insn)
{
	struct fork *fork = &probe->forks[probe->nr_forks];

	if (!function_holds(probe->function, insn->target)) {
		leave(probe, state, insn->target);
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

/* As in a retpoline, the target of a call may go on with the caller's frame. */
static void fork_at_call(struct probe *probe, struct emulation state, const struct insn *insn)
{
	const struct table_row *row = function_row_at(probe->function, insn->target);

	if (!row || !row->rule || frame_is_entry_rule(state.arch, row->rule) ||
	    insn->target == probe->function->start)
		return;
	flow_enter_call(&state, insn);
	add_fork(probe, &state, &(struct insn){ .target = insn->target });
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

	while (!is_done(probe) && flow->probe_budget && function_holds(function, path.address)) {
		const struct table_row *row = function_row_at(function, path.address);
		struct cursor code = elf_cursor_at(flow->file, path.address);
		struct insn insn;

		flow->probe_budget--;
		/* Where the rule changes after a call, the call probably does not return. */
		if ((call_row && row != call_row) || !row ||
		    !insn_cache_decode(flow->insns, flow->instruction_set, code, path.address,
				       &insn) ||
		    insn.traps)
			return;
		if (was_checked(probe, path.address) && agrees(probe, &path.state, row))
			probe->found |= BIT(EVIDENCE_RETURN);
		else if (insn.kind == INSN_RETURN && !insn.leaves_kernel)
			note_exit(probe, &path.state, &insn, EVIDENCE_RETURN);
		else if (insn.target && insn.kind != INSN_CALL)
			add_fork(probe, &path.state, &insn);
		else if (function_holds(function, insn.target))
			fork_at_call(probe, path.state, &insn);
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
	struct probe probe;

	memset(&probe, 0, offsetof(struct probe, targets));
	probe.flow = flow;
	probe.function = flow_rows_at(flow, address, 0);
	probe.wrong = wrong;
	if (!probe.function)
		return EVIDENCE_NONE;
	follow(&probe, (struct fork){ address, *state });
	while (!is_done(&probe) && probe.nr_forks)
		follow(&probe, probe.forks[--probe.nr_forks]);
	if (is_done(&probe))
		return EVIDENCE_RETURN;
	if (probe.found & BIT(EVIDENCE_AGAINST))
		return EVIDENCE_AGAINST;
	return probe.found ? EVIDENCE_TAIL_CALL : EVIDENCE_NONE;
}
