/* SPDX-License-Identifier: GPL-2.0-only */
/* A walk in progress, which the files of all unwind methods share. */
#ifndef UNWIND_STATE_H
#define UNWIND_STATE_H

#include "unwind/code/code_rule.h"
#include "unwind/code/prologue.h"
#include "unwind/unwind.h"

#define NR_TRACKED_SLOTS 8192

/* A bit for each stack slot from the leaf's SP on, set once a scan has found no return address in it. */
struct rejected_slots {
	bool cleared; /* @bits is not initialised until the first scan */
	u64 bits[NR_TRACKED_SLOTS / 64];
};

/**
 * struct unwind_state - a walk in progress
 * @input: the sample
 * @arch: the machine
 * @result: the frames so far
 * @memory: the user stack
 * @managed: what the recorder read from the runtime for this sample
 * @regs: the registers of the last frame
 * @verdict: the worst of the steps so far
 * @scans: how many scans are waiting to see whether their candidate leads to the root
 * @budget: the steps left to scans
 * @rule_failed: the walk ended because of that, and is to be repeated with @check_rules
 * @check_rules: each rule is compared with its instructions
 * @rejected: lets nested scans pass over the words that an earlier one has looked up
 */
struct unwind_state {
	struct unwind_input input;
	const struct arch *arch;
	struct unwind_result *result;
	struct memory memory;
	struct managed_segments managed;
	struct frame_regs regs;
	enum tracedec_verdict verdict;
	unsigned int scans;
	unsigned int budget;
	bool rule_failed;
	bool check_rules;
	struct rejected_slots rejected;
};

/* The caller that a step leads to. */
struct caller {
	struct pc_info *info;
	bool interrupted;
};

static inline struct unwind_frame *unwind_top(const struct unwind_state *state)
{
	return &state->result->frames.items[state->result->frames.count - 1];
}

/* Does the frame pointer belong to the last frame? */
static inline enum frame_state unwind_frame_state(const struct unwind_state *state)
{
	return prologue_frame_state(state->input.pc_cache, unwind_top(state)->info,
				    unwind_top(state)->interrupted);
}

static inline void unwind_lower_verdict(struct unwind_state *state, enum tracedec_verdict verdict)
{
	state->verdict = max(state->verdict, verdict);
}

/* Says that callers of @frame may be missing. */
static inline void unwind_mark_gap(struct unwind_state *state, struct unwind_frame *frame)
{
	frame->gap = true;
	unwind_lower_verdict(state, TRACEDEC_RECOVERED);
}

/* Is there a rule or are there instructions by which a step from this address can be proved? */
static inline bool unwind_can_prove_step(const struct pc_info *info)
{
	return info->rule || info->kind == PC_FILE;
}

static inline struct pc_info *unwind_pc_info(const struct unwind_state *state, u64 address)
{
	return pc_info_at(state->input.pc_cache, state->input.layout, address, state->input.time);
}

/* unwind.c */

/* Checks that @address can be a return address, and finds the caller's pc_info. */
enum step_fault unwind_check_return(struct unwind_state *state, u64 address, struct pc_info **info);

/* Evaluates @rule in the last frame, and checks the result. Changes no register. */
enum step_fault unwind_try_rule(struct unwind_state *state, const struct rule *rule,
				struct step *step, struct caller *caller);

/* Adds a frame with the present registers. False if there is no room for it. */
bool unwind_push(struct unwind_state *state, struct pc_info *info, bool interrupted);

/* Walks on from the last frame as far as it can. */
enum unwind_end unwind_continue(struct unwind_state *state);

/* step_cache.c */

/* Takes as many ordinary steps as follow each other. True if they reach the root. */
bool step_cache_unwind(struct unwind_state *state);

/* managed_step.c */

/* False if the runtime has no step for the last frame. Else sets the frame's fault or method. */
bool step_by_runtime(struct unwind_state *state, struct pc_info **caller);

/*
 * Like unwind_check_return(), but accepts an address that follows no call if the runtime has a frame
 * for its slot. A deoptimiser builds such frames.
 */
enum step_fault unwind_check_caller(struct unwind_state *state, const struct step *step,
				    struct pc_info **info);

/* frame_pointer.c */

/* The frame record that the last frame's frame pointer points to. */
struct record_step {
	struct step step;
	u64 caller_fp;
	struct caller caller;
};

/* Reads the record, and checks its return address. Changes no register. */
enum step_fault frame_pointer_read(struct unwind_state *state, struct record_step *record);

/* Is there a sign that the record belongs to a caller of the last frame? */
bool frame_pointer_may_skip(struct unwind_state *state, const struct record_step *record);

/* Does the record link to a second one, so that it is more than two stale words? */
bool frame_pointer_is_linked(struct unwind_state *state, const struct record_step *record);

/* Turns the registers into those of the record's caller. */
void frame_pointer_restore(struct unwind_state *state, const struct record_step *record);

/* The ordinary step from a frame without a rule. */
enum step_fault step_by_frame_pointer(struct unwind_state *state, struct caller *caller);

/* The address of the first word in [@from, @to) that equals @value, or 0. */
u64 frame_find_word(struct memory *memory, u64 from, u64 to, u64 value);

/* code_step.c */

/* Steps by the function's instructions if they give a credible caller. Leaves the frame's fault. */
bool step_by_code(struct unwind_state *state, struct caller *caller);

/* Steps by the rule unless the instructions contradict it. Sets the frame's fault and method. */
void step_by_checked_rule(struct unwind_state *state, struct caller *caller);

/* The same from an interrupted frame, whose rule may not hold yet or any more. */
void step_by_call_site_rule(struct unwind_state *state, struct caller *caller);

/* Steps past a rule that says "no caller" if the function will return to one. */
bool step_past_false_root(struct unwind_state *state, struct caller *caller);

/* Takes the step that a rule from the instructions gave. */
void code_step_take(struct unwind_state *state, const struct rule *rule, const struct step *step);

/* lost_register.c */

/* Steps by the frame's rule although the register of its CFA is not known, if that can be proved. */
bool step_with_lost_register(struct unwind_state *state, struct caller *caller);

/* recover.c */

/* The last frame's own method has failed. Either takes a step by another, or sets *@end. */
bool unwind_recover(struct unwind_state *state, struct caller *caller, enum unwind_end *end);

/* scan.c */

/* The pc_info that the word at @slot returns to, if it may be the last frame's return address. */
struct pc_info *scan_candidate_at(struct unwind_state *state, u64 slot);

enum scan_result {
	SCAN_NOTHING, /* no word can be a return address */
	SCAN_UNPROVED,
	SCAN_STEPPED, /* a step to *@caller was taken */
	SCAN_REACHED_ROOT, /* all the remaining frames were added */
};

/* Looks for a frame that can be proved, among the words from the last frame's SP to @last_slot. */
enum scan_result scan_unwind(struct unwind_state *state, u64 last_slot, struct caller *caller);

/* fp_chain.c */

/* Where the chain goes on from the last frame's frame pointer. False if it is not on the chain. */
bool fp_chain_find(struct unwind_state *state, u32 *index);

/* Walks on from the last frame, whose caller is entry @index of the chain. */
enum unwind_end fp_chain_unwind(struct unwind_state *state, u32 index);

#endif
