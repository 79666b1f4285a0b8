// SPDX-License-Identifier: GPL-2.0-only
/*
 * The last resort: searching the stack for a return address. A stack is littered with stale ones,
 * so a guess stands only if the walk from it reaches the thread's root.
 */
#include "unwind/state.h"

#define MAX_SCANNED_BYTES (64 * KIB)
#define MAX_NESTED_SCANS 64

/* A function pushes the registers that it saves just under its return address. */
#define MAX_PUSHED_WORDS 12

/* Walks on as if the last frame returned by @step with @fp, or undoes the attempt. */
static bool attempt(struct climb *climb, struct site *site, const struct step *step, u64 fp)
{
	const struct arch *arch = climb->arch;
	const struct frame_regs regs = climb->regs;
	const enum tracedec_verdict worst = climb->worst;
	const size_t count = climb->walk->frames.count;
	const unsigned int scans = climb->scans;
	struct walk_frame *frame;
	bool reached;

	climb->regs.valid &= arch->callee_saved;
	frame_regs_set(&climb->regs, arch->sp, step->cfa);
	frame_regs_set(&climb->regs, arch->pc, step->return_address);
	frame_regs_set(&climb->regs, arch->fp, fp);
	/* A direct call reaches JIT code only by a tail call: too weak a guess to build another on. */
	if (climb_top(climb)->site->kind == SITE_JIT && site->kind == SITE_FILE &&
	    site->call == CALL_DIRECT)
		climb->scans = MAX_NESTED_SCANS;
	else
		climb->scans++;
	reached = climb_push(climb, site, false) && climb_on(climb) == END_ROOT;
	climb->scans = scans;
	if (!reached) {
		climb->walk->frames.count = count;
		climb->regs = regs;
		climb->worst = worst;
		return false;
	}
	frame = &climb->walk->frames.items[count - 1];
	frame->method = METHOD_SCAN;
	if (!frame->site->rule)
		frame->step = *step;
	climb_doubt(climb, TRACEDEC_RECOVERED);
	return true;
}

/* Does @site call a function that is not the last frame's, and cannot have led to that? */
static bool calls_another(struct climb *climb, struct site *site)
{
	const struct site *callee = climb_top(climb)->site;
	struct symbol symbol;

	if (!shape_callee_stays(climb->in.sites, site))
		return false;
	if (callee->image != site->image)
		return true;
	return site_symbol(climb->in.sites, callee, &symbol) &&
	       site->call_target - symbol.start >= symbol.size;
}

/* Tries a return address with each value that the caller's frame pointer may have. */
static bool try_return(struct climb *climb, struct step step)
{
	const struct walk_frame frame = *climb_top(climb);
	struct site *site;
	u64 word;

	step.return_address &= ~climb->in.pointer_mask;
	if (climb_check_return(climb, step.return_address, &site) || site->kind == SITE_OPAQUE ||
	    calls_another(climb, site))
		return false;
	if (step.return_slot != frame.fp + sizeof(u64) && attempt(climb, site, &step, frame.fp))
		return true;
	for (u64 i = 1; step.return_slot && i <= MAX_PUSHED_WORDS; i++) {
		u64 slot = step.return_slot - i * sizeof(u64);

		if (slot < frame.sp || !memory_word(&climb->memory, slot, &word))
			break;
		/* The frame pointer's own record needs no proof; others must lead up the stack. */
		if (slot == frame.fp ||
		    (word != frame.fp && word >= step.cfa && word - step.cfa < MAX_SCANNED_BYTES)) {
			if (attempt(climb, site, &step, word))
				return true;
		}
		/* Only a caller with a rule can tell a saved frame pointer from another pointer. */
		if (!site->rule)
			break;
	}
	return false;
}

static bool try_slot(struct climb *climb, u64 slot)
{
	struct step step = { .cfa = slot + sizeof(u64), .return_slot = slot };

	return memory_word(&climb->memory, slot, &step.return_address) && try_return(climb, step);
}

/* Tries where the code itself will look for its return address. */
static bool try_likeliest(struct climb *climb)
{
	const struct walk_frame frame = *climb_top(climb);
	const struct arch *arch = climb->arch;
	u16 slot = shape_return_slot(climb->in.sites, frame.site, frame.interrupted);
	struct step step;

	if (arch->lr == NO_REG)
		return slot != NO_RETURN_SLOT && try_slot(climb, frame.sp + slot);
	if (!frame.interrupted || !(climb->regs.valid & BIT(arch->lr)))
		return false;
	step = (struct step){
		.cfa = frame.sp + (slot == NO_RETURN_SLOT ? 0 : slot & ~15),
		.return_address = climb->regs.value[arch->lr],
	};
	return try_return(climb, step);
}

/* Nothing vouches for a guess that points into code we cannot see, but a good step from it. */
static bool is_blind_guess(const struct climb *climb)
{
	const struct walk_frame *frame = climb_top(climb);

	return climb->scans && frame->site->call == CALL_NO_TEXT && frame[-1].method == METHOD_NONE;
}

bool scan_on(struct climb *climb)
{
	const u64 start = ALIGN_UP(climb_top(climb)->sp, sizeof(u64));
	u64 word;

	if (climb->scans == MAX_NESTED_SCANS || is_blind_guess(climb))
		return false;
	if (try_likeliest(climb))
		return true;
	if (climb_top(climb)->site->entry)
		return false;
	for (u64 at = 0; at < MAX_SCANNED_BYTES && climb->budget; at += sizeof(u64)) {
		if (!memory_word(&climb->memory, start + at, &word))
			break;
		climb->budget--;
		if (try_slot(climb, start + at))
			return true;
	}
	return false;
}

static bool is_compiled(const struct site *site)
{
	return site && site->kind == SITE_FILE && site->rule;
}

/* The site that @address returns to, if it can be a return address. */
static struct site *return_site(struct climb *climb, u64 address)
{
	struct site *site;

	if (climb_check_return(climb, address & ~climb->in.pointer_mask, &site))
		return NULL;
	return site->kind == SITE_OPAQUE ? NULL : site;
}

static struct site *return_site_in(struct climb *climb, u64 slot)
{
	u64 word;

	return memory_word(&climb->memory, slot, &word) ? return_site(climb, word) : NULL;
}

/* In a prologue, or at the last instruction, the return address is not in a frame record. */
static bool is_between_frames(struct climb *climb, const struct site *caller)
{
	const struct walk_frame *frame = climb_top(climb);
	u8 lr = climb->arch->lr;
	const struct site *site;
	u64 word;

	if (lr == NO_REG) {
		bool pushed = memory_word(&climb->memory, frame->sp, &word) && word == frame->fp;

		return return_site_in(climb, frame->sp + (pushed ? sizeof(u64) : 0));
	}
	site = climb->regs.valid & BIT(lr) ? return_site(climb, climb->regs.value[lr]) : NULL;
	return site != caller && is_compiled(site);
}

bool scan_suspects_skip(struct climb *climb, struct site *caller)
{
	const struct walk_frame *frame = climb_top(climb);

	if (frame->site->kind == SITE_OPAQUE)
		return false;
	if (frame->interrupted && is_between_frames(climb, caller))
		return true;
	if (frame->site->kind != SITE_JIT || !is_compiled(caller))
		return false;

	/* Compiled code enters JIT code through a pointer: is there such a call below this one? */
	for (u64 i = 0; i < MAX_PUSHED_WORDS && frame->sp + i * sizeof(u64) < frame->fp; i++) {
		const struct site *site = return_site_in(climb, frame->sp + i * sizeof(u64));

		if (is_compiled(site) && site->call == CALL_INDIRECT)
			return true;
	}
	return caller->call == CALL_DIRECT;
}
