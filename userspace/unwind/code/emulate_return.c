// SPDX-License-Identifier: GPL-2.0-only
/* A depth-first search for a return. */
#include "unwind/code/emulate_return.h"

#define MAX_FORKS 128
#define MAX_TARGETS 4096

/* What a search may do. Its limits hold for all paths together. */
struct search_mode {
	bool may_assume;
	bool passes_indirect_jumps;
	unsigned int max_insns;
	unsigned int max_forks;
	unsigned int max_targets; /* a power of two */
};

static const struct search_mode without_calls = { false, false, 600, 16, 128 };
static const struct search_mode with_calls = { true, false, 600, 16, 128 };
static const struct search_mode to_any_exit = { true, true, 16384, MAX_FORKS, MAX_TARGETS };

struct path {
	u64 address;
	bool assumed;
	bool just_jumped;
	struct symbolic_value call_sp; /* SP at the last call, when it was aligned */
	struct emulation state;
};

struct search {
	const struct code_view *code;
	const struct search_mode *mode;
	struct path next_case; /* the code after the last indirect jump, if its address is not 0 */
	unsigned int budget;
	unsigned int nr_forks;
	unsigned int nr_targets;
	u32 targets[2 * MAX_TARGETS]; /* a hash set of the low bits of addresses, plus one */
	struct path forks[MAX_FORKS];
};

/* Compilers probe a large frame in a loop, a page at a time, so SP depends on the turns taken. */
static bool is_stack_probe(const struct insn *insn)
{
	return insn->sp_change == -4096 || insn->sp_change == -65536;
}

static bool reach_return(struct path *path, struct return_state *result)
{
	struct emulation *state = &path->state;
	const struct arch *arch = state->arch;
	struct symbolic_value sp = state->regs[arch->sp];

	if (sp.base >= MAX_REGS || sp.load)
		return false;
	result->returns = true;
	result->assumed = path->assumed;
	state->regs[arch->pc] =
		arch->call_push_size ? emulate_load(state, sp, arch->pc) : state->regs[arch->lr];
	state->regs[arch->sp] = value_plus(sp, arch->call_push_size);
	for (u8 reg = 0; reg < MAX_REGS; reg++)
		result->regs[reg] =
			state->regs[reg].base < MAX_REGS ? state->regs[reg] : value_of(NO_REG, 0);
	return true;
}

static bool is_new_target(struct search *search, u64 target)
{
	size_t mask = 2 * search->mode->max_targets - 1, at = hash_pair(target, 0) & mask;
	u32 key = target + 1;

	while (search->targets[at] && search->targets[at] != key)
		at = (at + 1) & mask;
	if (search->targets[at] || search->nr_targets == search->mode->max_targets)
		return false;
	search->targets[at] = key;
	search->nr_targets++;
	return true;
}

static void add_fork(struct search *search, const struct path *path, const struct insn *branch)
{
	struct path *fork = &search->forks[search->nr_forks];

	if (search->nr_forks == search->mode->max_forks || !is_new_target(search, branch->target))
		return;
	search->nr_forks++;
	*fork = *path;
	fork->address = branch->target;
	emulate_branch(&fork->state, branch, true);
}

/* A path that has run past a call which never returns is in another function, and fails this. */
static bool fits_last_call(const struct path *path)
{
	const struct arch *arch = path->state.arch;
	struct symbolic_value sp = path->state.regs[arch->sp];

	if (path->call_sp.base == NO_REG)
		return true;
	if (!arch->call_push_size)
		return path->state.regs[arch->lr].load;
	return sp.base != path->call_sp.base ||
	       (sp.offset >= path->call_sp.offset &&
		(sp.offset + arch->call_push_size - path->call_sp.offset) % arch->stack_alignment ==
			0);
}

/* At an indirect jump: has the function given up its frame, or is this a stub that it jumped to? */
static bool is_tail_call(const struct path *path)
{
	const struct arch *arch = path->state.arch;
	struct symbolic_value sp = path->state.regs[arch->sp];

	if (value_is_based_on(sp, arch->sp) && sp.offset % arch->stack_alignment)
		return sp.offset > 0;
	if (value_equals(sp, value_of(arch->sp, 0)))
		return path->just_jumped;
	for (u64 left = arch->callee_saved | BIT(arch->return_column); left; left &= left - 1) {
		struct symbolic_value value = path->state.regs[__builtin_ctzll(left)];

		if (value.load && value.base == sp.base && value.offset < sp.offset)
			return true;
	}
	return false;
}

/* A jump that is no tail call is that of a switch, and one of its cases comes next. */
static bool reach_indirect_jump(struct search *search, struct path *path,
				struct return_state *result)
{
	path->assumed = true;
	if (is_tail_call(path) && fits_last_call(path))
		return reach_return(path, result);
	if (path->address != search->code->function_end)
		search->next_case = *path;
	return false;
}

static bool follow(struct search *search, struct path *path, struct return_state *result)
{
	const struct search_mode *mode = search->mode;
	const struct code_view *code = search->code;
	struct insn insn;

	while (search->budget && code_view_decode(code, path->address, &insn) && !insn.traps) {
		search->budget--;
		/* ARM's return may restore the registers too. */
		if (insn.kind == INSN_RETURN && !code->arch->call_push_size)
			emulate_insn(&path->state, &insn);
		if (insn.kind == INSN_RETURN)
			return (!mode->passes_indirect_jumps || fits_last_call(path)) &&
			       reach_return(path, result);
		/* No prologue follows a call. This path would mark all its function as searched. */
		if (path->call_sp.base != NO_REG && pushes_link_register(code->arch, &insn))
			break;
		if (insn.kind == INSN_CALL)
			path->call_sp = path->state.regs[code->arch->sp];
		path->assumed |= insn.kind == INSN_CALL || insn.kind == INSN_SYSCALL;
		if (path->assumed && !mode->may_assume)
			break;
		path->address += insn.size;
		if (insn.kind == INSN_BRANCH) {
			if (path->address != code->function_end)
				add_fork(search, path, &insn);
			if (!is_new_target(search, path->address))
				break;
			emulate_branch(&path->state, &insn, false);
		} else {
			emulate_insn(&path->state, &insn);
		}
		if (is_stack_probe(&insn))
			path->state.regs[code->arch->sp] = value_of(NO_REG, 0);

		if (insn.kind == INSN_JUMP && !insn.target && mode->passes_indirect_jumps)
			return reach_indirect_jump(search, path, result);
		if (insn.kind != INSN_PAD)
			path->just_jumped = insn.kind == INSN_JUMP;
		if (insn.kind == INSN_JUMP) {
			if (!insn.target || !is_new_target(search, insn.target))
				break;
			path->address = insn.target;
			/* The kernel returns through a thunk, which the trace may not hold. */
			if (code->kernel && !code_view_holds(code, insn.target)) {
				path->assumed = true;
				return mode->may_assume && reach_return(path, result);
			}
		} else if (path->address == code->function_end) {
			break;
		}
	}
	return false;
}

static bool next_path(struct search *search, struct path *path)
{
	if (search->nr_forks) {
		*path = search->forks[--search->nr_forks];
		return true;
	}
	if (!search->next_case.address)
		return false;
	*path = search->next_case;
	search->next_case.address = 0;
	return is_new_target(search, path->address);
}

static bool search_from(const struct code_view *code, u64 address, bool after_call,
			const struct search_mode *mode, struct return_state *result)
{
	struct path path = { .address = address,
			     .call_sp = value_of(after_call ? code->arch->sp : NO_REG, 0) };
	struct search search;

	*result = (struct return_state){};
	if (address == code->function_end)
		return false;
	search.code = code;
	search.mode = mode;
	search.next_case.address = 0;
	search.budget = mode->max_insns;
	search.nr_forks = 0;
	search.nr_targets = 0;
	memset(search.targets, 0, 2UL * mode->max_targets * sizeof(*search.targets));
	emulate_start(&path.state, code->arch, false);
	while (!follow(&search, &path, result)) {
		if (!next_path(&search, &path))
			return false;
	}
	return true;
}

void emulate_return(const struct code_view *code, u64 address, bool may_assume,
		    struct return_state *result)
{
	if (!search_from(code, address, false, &without_calls, result) && may_assume)
		search_from(code, address, false, &with_calls, result);
}

void emulate_exit(const struct code_view *code, u64 address, bool after_call,
		  struct return_state *result)
{
	search_from(code, address, after_call, &to_any_exit, result);
}
