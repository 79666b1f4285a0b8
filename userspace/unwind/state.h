/* SPDX-License-Identifier: GPL-2.0-only */
/* A walk in progress, which the files of all unwind methods share. */
#ifndef UNWIND_STATE_H
#define UNWIND_STATE_H

#include "unwind/prologue.h"
#include "unwind/unwind.h"

struct unwind_state {
	struct unwind_input input;
	const struct arch *arch;
	struct unwind_result *result;
	struct memory memory;
	struct managed_segments managed;
	struct frame_regs regs; /* of the last frame */
	enum tracedec_verdict verdict; /* the worst of the steps so far */
	unsigned int scans; /* that are waiting to see whether their guess reaches the root */
	unsigned int budget; /* steps left to guesses */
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

/* Checks that @address can be a return address, and finds the caller's pc_info. */
enum step_fault unwind_check_return(struct unwind_state *state, u64 address, struct pc_info **info);

/* Adds a frame with the present registers. False if there is no room for it. */
bool unwind_push(struct unwind_state *state, struct pc_info *info, bool interrupted);

/* Walks on from the last frame as far as it can. */
enum unwind_end unwind_continue(struct unwind_state *state);

/* Takes as many ordinary steps as follow each other. True if they reach the root. */
bool step_cache_unwind(struct unwind_state *state);

/* False if the runtime has no step for the last frame. Else sets the frame's fault or method. */
bool step_by_runtime(struct unwind_state *state, struct pc_info **caller);

/* Looks for a caller of the last frame from which the root is reached, and walks there. */
bool scan_unwind(struct unwind_state *state);

/* Is there a sign that the frame pointer, which leads to @caller, belongs to an outer frame? */
bool scan_suspects_skip(struct unwind_state *state, struct pc_info *caller);

/* Where the chain goes on from the last frame's frame pointer. False if it is not on the chain. */
bool fp_chain_find(struct unwind_state *state, u32 *index);

/* Walks on from the last frame, frame_state caller is entry @index of the chain. */
enum unwind_end fp_chain_unwind(struct unwind_state *state, u32 index);

#endif
