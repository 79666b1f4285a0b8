// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/state.h"

#define WORD ((s16)sizeof(u64))

static bool is_saved_in_frame(const struct rule_value *value)
{
	return value->base == RULE_BASE_CFA && value->load && value->offset &&
	       value->offset == (s16)value->offset;
}

static enum hop_kind plan_by_rule(const struct arch *arch, const struct rule *rule, struct hop *hop)
{
	const struct rule_value *cfa = &rule->cfa;

	if (rule->signal || (cfa->base != arch->sp && cfa->base != arch->fp) || cfa->load ||
	    cfa->offset != (u16)cfa->offset || !is_saved_in_frame(&rule->return_address))
		return HOP_LAST;
	for (const struct rule_value *how = rule->saved; how < rule->saved + rule->nr_saved;
	     how++) {
		if (how->reg == arch->sp || (how->reg == arch->fp && !is_saved_in_frame(how)))
			return HOP_LAST;
		if (how->reg == arch->fp)
			hop->fp_offset = (s16)how->offset;
	}
	hop->cfa_offset = cfa->offset;
	hop->return_offset = (s16)rule->return_address.offset;
	return cfa->base == arch->sp ? HOP_RULE_FROM_SP : HOP_RULE_FROM_FP;
}

static enum hop_kind plan(struct site_cache *sites, struct site *site, struct hop *hop)
{
	enum site_call call = site_call(sites, site);

	if (call == CALL_NONE || call == CALL_PLANTED || site->kind == SITE_OPAQUE)
		return HOP_NEVER;
	if (site_has_root_rule(site) || site->entry)
		return HOP_ROOT;
	if (site->sigreturn || site->switches_stack || site->injected)
		return HOP_LAST;
	if (site->rule)
		return plan_by_rule(sites->arch, site->rule, hop);
	if (shape_frame(sites, site, false) == FRAME_NOT_OWN)
		return HOP_LAST;
	hop->cfa_offset = 2 * WORD;
	hop->return_offset = -WORD;
	hop->fp_offset = -2 * WORD;
	return HOP_FRAME_POINTER;
}

static void learn(const struct walker *in, const struct mapping *mapping, u64 address,
		  struct hop *hop)
{
	struct site *site = site_at(in->sites, in->layout, address - 1, in->time);

	*hop = (struct hop){ .address = address,
			     .mapping = mapping,
			     .site = site,
			     .in_jit = site->kind == SITE_JIT,
			     .has_rule = site->rule };
	hop->kind = plan(in->sites, site, hop);
}

/* The hop stays valid only until the next look-up. */
static inline const struct hop *hop_at(const struct walker *in, u64 address)
{
	const struct mapping *mapping = layout_find(in->layout, address - 1);
	struct hop *hop = &in->sites->hops[hash_pair(address, 0) % NR_HOPS];

	if (unlikely(hop->address != address || hop->mapping != mapping ||
		     (hop->in_jit && !site_holds_at(in->sites, hop->site, in->time))))
		learn(in, mapping, address, hop);
	return hop;
}

/*
 * Takes ordinary steps from the last frame. They keep track of SP and the frame pointer alone.
 * Returns the kind of the hop from the frame at which they stop.
 */
static enum hop_kind run(struct climb *climb, struct hop hop)
{
	__auto_type frames = &climb->walk->frames;
	size_t room = min(frames->capacity, (size_t)MAX_FRAMES) - frames->count;
	struct walk_frame *frame = climb_top(climb);
	const struct walk_frame *last =
		frame + (climb->scans ? min(room, (size_t)climb->budget) : room);
	const bool has_lr = climb->arch->lr != NO_REG;
	const u64 address_bits = ~climb->in.pointer_mask;
	u64 sp = frame->sp, fp = frame->fp;

	while (hop.kind > HOP_LAST && frame < last) {
		const bool by_rule = hop.kind != HOP_FRAME_POINTER;
		const u64 cfa = (hop.kind == HOP_RULE_FROM_SP ? sp : fp) + hop.cfa_offset;
		const u64 slot = cfa + hop.return_offset;
		const struct hop *next;
		u64 pc;

		if (cfa <= sp || (!by_rule && (!fp || fp < sp || fp % WORD)) ||
		    !memory_word(&climb->memory, slot, &pc) ||
		    (hop.fp_offset && !memory_word(&climb->memory, cfa + hop.fp_offset, &fp)))
			break;
		pc &= address_bits;
		next = hop_at(&climb->in, pc);
		/* See settle_sp() and scan_suspects_skip() for the way back to code with rules. */
		if (next->kind == HOP_NEVER ||
		    (!by_rule && next->has_rule && (has_lr || hop.in_jit)))
			break;
		hop = *next;
		sp = cfa;
		frame->step = (struct step){ cfa, pc, slot };
		frame->method = by_rule ? METHOD_RULE : METHOD_FRAME_POINTER;
		*++frame = (struct walk_frame){ .site = hop.site, .pc = pc, .sp = sp, .fp = fp };
		__builtin_prefetch(&hop.site->plain_memo);
	}
	frames->count = frame + 1 - frames->items;
	return hop.kind;
}

/* Brings all the registers from @frame up to the last one. */
static void catch_up(struct climb *climb, const struct walk_frame *frame)
{
	const struct arch *arch = climb->arch;

	for (; frame < climb_top(climb); frame++) {
		if (frame->method == METHOD_RULE)
			step_restore(arch, frame->site->rule, &frame->step, &climb->memory,
				     &climb->regs);
		else
			step_restore_record(arch, &frame->step, frame[1].fp, &climb->regs);
	}
}

bool hop_on(struct climb *climb)
{
	const u64 needed = BIT(climb->arch->sp) | BIT(climb->arch->fp);
	const struct walk_frame *first = climb_top(climb);
	const struct hop *hop;
	bool at_root;

	if (first->interrupted || (climb->regs.valid & needed) != needed || !climb->in.sites->hops)
		return false;
	hop = hop_at(&climb->in, first->pc);
	if (hop->site != first->site)
		return false;
	at_root = run(climb, *hop) == HOP_ROOT;
	if (climb->scans)
		climb->budget -= climb_top(climb) - first;
	if (!at_root)
		catch_up(climb, first);
	return at_root;
}
