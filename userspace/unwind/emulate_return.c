// SPDX-License-Identifier: GPL-2.0-only
/* A depth-first search for a return. */
#include "unwind/emulate_return.h"

#define MAX_INSNS 600 /* on all paths together */
#define MAX_FORKS 16
#define MAX_TARGETS 96

struct path {
	u64 address;
	bool assumed;
	struct emulation state;
};

struct search {
	const struct code_view *code;
	bool may_assume;
	unsigned int budget;
	unsigned int nr_forks;
	unsigned int nr_targets;
	u64 targets[MAX_TARGETS];
	struct path forks[MAX_FORKS];
};

struct code_view code_view_of(struct pc_cache *pc_cache, const struct pc_info *info,
			      const struct kernel_code *kernel, u64 time)
{
	struct code_view code = { .arch = pc_cache->arch, .time = time };
	struct symbol symbol;

	if (info->kind == PC_KERNEL) {
		code.kernel = kernel;
		code.function_start = info->mapping ? info->mapping->start : 0;
		code.function_end = info->mapping ? info->mapping->end : 0;
		return code;
	}
	code.text = pc_text(info, &code.start, &code.size);
	if (pc_symbol(pc_cache, info, &symbol)) {
		code.function_start = symbol.start;
		code.function_end = symbol.start + symbol.size;
	}
	return code;
}

bool code_view_decode(const struct code_view *code, u64 address, struct insn *insn)
{
	u64 at = address - code->start;
	u8 bytes[MAX_INSN_SIZE];

	if (code->kernel)
		return code->arch->decode(
			bytes,
			kernel_code_read(code->kernel, address, code->time, bytes, sizeof(bytes)),
			address, insn);
	return code->text && at < code->size &&
	       code->arch->decode(code->text + at, code->size - at, address, insn);
}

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
	for (unsigned int i = 0; i < search->nr_targets; i++)
		if (search->targets[i] == target)
			return false;
	if (search->nr_targets == MAX_TARGETS)
		return false;
	search->targets[search->nr_targets++] = target;
	return true;
}

static void add_fork(struct search *search, const struct path *path, const struct insn *branch)
{
	struct path *fork = &search->forks[search->nr_forks];

	if (search->nr_forks == MAX_FORKS || !is_new_target(search, branch->target))
		return;
	search->nr_forks++;
	*fork = *path;
	fork->address = branch->target;
	emulate_branch(&fork->state, branch, true);
}

static bool follow(struct search *search, struct path *path, struct return_state *result)
{
	const struct code_view *code = search->code;
	struct insn insn;

	while (search->budget && code_view_decode(code, path->address, &insn) && !insn.traps) {
		search->budget--;
		if (insn.kind == INSN_RETURN)
			return reach_return(path, result);
		path->assumed |= insn.kind == INSN_CALL || insn.kind == INSN_SYSCALL;
		if (path->assumed && !search->may_assume)
			break;
		path->address += insn.size;
		if (insn.kind == INSN_BRANCH) {
			if (path->address != code->function_end)
				add_fork(search, path, &insn);
			emulate_branch(&path->state, &insn, false);
		} else {
			emulate_insn(&path->state, &insn);
		}
		if (is_stack_probe(&insn))
			path->state.regs[code->arch->sp] = value_of(NO_REG, 0);

		if (insn.kind == INSN_JUMP) {
			if (!insn.target || !is_new_target(search, insn.target))
				break;
			path->address = insn.target;
			/* The kernel returns through a thunk, which the trace may not hold. */
			if (code->kernel && !code_view_holds(code, insn.target)) {
				path->assumed = true;
				return search->may_assume && reach_return(path, result);
			}
		} else if (path->address == code->function_end) {
			break;
		}
	}
	return false;
}

static bool search_from(const struct code_view *code, u64 address, bool may_assume,
			struct return_state *result)
{
	struct path path = { .address = address };
	struct search search;

	search.code = code;
	search.may_assume = may_assume;
	search.budget = MAX_INSNS;
	search.nr_forks = 0;
	search.nr_targets = 0;
	emulate_start(&path.state, code->arch, false);
	while (!follow(&search, &path, result)) {
		if (!search.nr_forks)
			return false;
		path = search.forks[--search.nr_forks];
	}
	return true;
}

void emulate_return(const struct code_view *code, u64 address, bool may_assume,
		    struct return_state *result)
{
	*result = (struct return_state){};
	if (address != code->function_end && !search_from(code, address, false, result) &&
	    may_assume)
		search_from(code, address, true, result);
}
