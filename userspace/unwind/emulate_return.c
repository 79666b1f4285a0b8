// SPDX-License-Identifier: GPL-2.0-only
/* A depth-first search for a return, which tracks registers and stack slots on the way. */
#include <string.h>

#include "unwind/emulate_return.h"

#define MAX_INSNS 600 /* on all ways together */
#define MAX_FORKS 16
#define MAX_TARGETS 96
#define MAX_STORES 24
#define MAX_OFFSET (1 << 28)

static const struct symbolic_value unknown = { .base = NO_REG };

struct store {
	struct symbolic_value address;
	struct symbolic_value value;
};

struct way {
	u64 address;
	bool assumed;
	u64 spilled; /* registers whose present value has been stored somewhere */
	u64 forgotten; /* bases of the stores that found no room */
	unsigned int nr_stores;
	struct symbolic_value regs[MAX_REGS];
	struct store stores[MAX_STORES];
};

struct search {
	const struct code_view *code;
	bool may_assume;
	unsigned int budget;
	unsigned int nr_forks;
	unsigned int nr_targets;
	u64 targets[MAX_TARGETS];
	struct way forks[MAX_FORKS];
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

static struct symbolic_value plus(struct symbolic_value value, s64 offset)
{
	if (value.base == NO_REG || (value.load && offset) ||
	    llabs(value.offset + offset) > MAX_OFFSET)
		return unknown;
	value.offset += offset;
	return value;
}

static struct store *store_at(struct way *way, struct symbolic_value address)
{
	for (struct store *store = way->stores; store < way->stores + way->nr_stores; store++)
		if (store->address.base == address.base && store->address.offset == address.offset)
			return store;
	return NULL;
}

static struct symbolic_value load(struct way *way, struct symbolic_value address, u8 reg)
{
	const struct store *store = store_at(way, address);

	if (address.base == NO_REG || address.load)
		return unknown;
	if (store)
		return store->value;
	/* It may have been stored here by way of another register, or with no note of it. */
	if (way->spilled & BIT(reg) || way->forgotten & BIT(address.base))
		return unknown;
	address.load = true;
	return address;
}

static void store(struct way *way, struct symbolic_value address, struct symbolic_value value)
{
	struct store *slot = store_at(way, address);

	if (value.base != NO_REG && !value.load && !value.offset)
		way->spilled |= BIT(value.base);
	if (address.base == NO_REG || address.load)
		return;
	if (!slot && way->nr_stores < MAX_STORES)
		slot = &way->stores[way->nr_stores++];
	if (slot)
		*slot = (struct store){ address, value };
	else
		way->forgotten |= BIT(address.base);
}

/* Compilers probe a large frame in a loop, a page at a time, so SP depends on the turns taken. */
static bool is_stack_probe(const struct insn *insn)
{
	return insn->sp_change == -4096 || insn->sp_change == -65536;
}

static void execute(const struct arch *arch, struct way *way, const struct insn *insn)
{
	struct symbolic_value results[ARRAY_SIZE(insn->moves)], sp = way->regs[arch->sp];
	u64 written = insn->written;

	for (size_t i = 0; i < ARRAY_SIZE(insn->moves); i++) {
		const struct insn_move *move = &insn->moves[i];

		results[i] = plus(way->regs[move->base], move->offset);
		if (move->kind == MOVE_LOAD)
			results[i] = load(way, results[i], move->reg);
		else if (move->kind == MOVE_STORE)
			store(way, results[i],
			      move->reg == NO_REG ? unknown : way->regs[move->reg]);
	}
	if (insn->kind == INSN_CALL)
		written = ~(arch->callee_saved | BIT(arch->sp));
	else if (insn->authenticates)
		written = 0;
	for (u8 reg = 0; reg < arch->nr_regs; reg++)
		if (written & BIT(reg))
			way->regs[reg] = unknown;
	if (insn->sp_change)
		way->regs[arch->sp] = plus(sp, insn->sp_change);
	for (size_t i = 0; i < ARRAY_SIZE(insn->moves); i++)
		if (insn->moves[i].kind == MOVE_COPY || insn->moves[i].kind == MOVE_LOAD)
			way->regs[insn->moves[i].reg] = results[i];
	if (is_stack_probe(insn))
		way->regs[arch->sp] = unknown;
}

static bool arrive(const struct arch *arch, struct way *way, struct return_state *result)
{
	struct symbolic_value sp = way->regs[arch->sp];

	if (sp.base == NO_REG || sp.load)
		return false;
	result->returns = true;
	result->assumed = way->assumed;
	memcpy(result->regs, way->regs, sizeof(way->regs));
	result->regs[arch->pc] =
		arch->call_push_size ? load(way, sp, arch->pc) : way->regs[arch->lr];
	result->regs[arch->sp] = plus(sp, arch->call_push_size);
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

static bool follow(struct search *search, struct way *way, struct return_state *result)
{
	const struct code_view *code = search->code;
	struct insn insn;

	while (search->budget && code_view_decode(code, way->address, &insn) && !insn.traps) {
		search->budget--;
		if (insn.kind == INSN_RETURN)
			return arrive(code->arch, way, result);
		way->assumed |= insn.kind == INSN_CALL || insn.kind == INSN_SYSCALL;
		if (way->assumed && !search->may_assume)
			break;
		execute(code->arch, way, &insn);
		way->address += insn.size;

		if (insn.kind == INSN_JUMP) {
			if (!insn.target || !is_new_target(search, insn.target))
				break;
			way->address = insn.target;
			/* The kernel returns through a thunk, which the trace may not hold. */
			if (code->kernel && !code_view_holds(code, insn.target)) {
				way->assumed = true;
				return search->may_assume && arrive(code->arch, way, result);
			}
		} else if (way->address == code->function_end) {
			break;
		} else if (insn.kind == INSN_BRANCH && search->nr_forks < MAX_FORKS &&
			   is_new_target(search, insn.target)) {
			search->forks[search->nr_forks] = *way;
			search->forks[search->nr_forks++].address = insn.target;
		}
	}
	return false;
}

static bool search_from(const struct code_view *code, u64 address, bool may_assume,
			struct return_state *result)
{
	struct way way = { .address = address };
	struct search search;

	search.code = code;
	search.may_assume = may_assume;
	search.budget = MAX_INSNS;
	search.nr_forks = 0;
	search.nr_targets = 0;
	for (u8 reg = 0; reg < MAX_REGS; reg++)
		way.regs[reg] = (struct symbolic_value){ .base = reg };
	while (!follow(&search, &way, result)) {
		if (!search.nr_forks)
			return false;
		way = search.forks[--search.nr_forks];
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
