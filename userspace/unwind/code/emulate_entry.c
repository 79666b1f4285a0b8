// SPDX-License-Identifier: GPL-2.0-only
/* A search for a path between two addresses, which prefers the branches that lead closest. */
#include "unwind/code/emulate_entry.h"

#define MAX_INSNS 4096 /* on all paths together */
#define MAX_FORKS 24
#define MAX_TARGETS 512

struct path {
	u64 address;
	struct emulation state;
};

struct search {
	const struct code_view *code;
	u64 goal;
	unsigned int budget;
	unsigned int nr_forks;
	unsigned int nr_targets;
	u64 targets[MAX_TARGETS];
	struct path forks[MAX_FORKS];
};

/* Code mostly runs forwards, so an address after the goal is further away than any before it. */
static u64 distance(const struct search *search, u64 address)
{
	return search->goal - address;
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

/* Keeps the forks sorted with the nearest last, and drops the furthest if there are too many. */
static struct path *add_fork(struct search *search, const struct path *from, u64 address)
{
	struct path *forks = search->forks;
	unsigned int at;

	if (!is_new_target(search, address))
		return NULL;
	if (search->nr_forks == MAX_FORKS)
		memmove(forks, forks + 1, --search->nr_forks * sizeof(*forks));
	at = search->nr_forks++;
	for (; at && distance(search, forks[at - 1].address) < distance(search, address); at--)
		forks[at] = forks[at - 1];
	forks[at] = (struct path){ address, from->state };
	return &forks[at];
}

static void fork_at_branch(struct search *search, const struct path *path, const struct insn *insn)
{
	struct path *fork = add_fork(search, path, path->address);

	if (fork)
		emulate_branch(&fork->state, insn, false);
	fork = add_fork(search, path, insn->target);
	if (fork)
		emulate_branch(&fork->state, insn, true);
}

/* Runs to the end of a basic block. True if the goal comes first. */
static bool run_block(struct search *search, struct path *path)
{
	struct insn insn;

	for (; path->address != search->goal; search->budget--) {
		if (!search->budget || path->address == search->code->function_end ||
		    !code_view_decode(search->code, path->address, &insn) || insn.traps ||
		    insn.kind == INSN_RETURN)
			return false;
		path->address += insn.size;
		if (insn.kind == INSN_BRANCH) {
			fork_at_branch(search, path, &insn);
			return false;
		}
		if (insn.kind == INSN_JUMP) {
			if (insn.target)
				add_fork(search, path, insn.target);
			return false;
		}
		emulate_insn(&path->state, &insn);
	}
	return true;
}

bool emulate_entry(const struct code_view *code, u64 entry, u64 address, struct emulation *state)
{
	struct path path = { .address = entry };
	struct search search;

	search.code = code;
	search.goal = address;
	search.budget = MAX_INSNS;
	search.nr_forks = 0;
	search.nr_targets = 0;
	emulate_start(&path.state, code->arch, true);
	while (!run_block(&search, &path)) {
		if (!search.nr_forks)
			return false;
		path = search.forks[--search.nr_forks];
	}
	*state = path.state;
	return true;
}
