/* SPDX-License-Identifier: GPL-2.0-only */
/* A walk in progress, shared by its methods: climb.c, hop.c, scan.c and chain.c. */
#ifndef UNWIND_STATE_H
#define UNWIND_STATE_H

#include "unwind/prologue.h"
#include "unwind/unwind.h"

struct climb {
	struct walker in;
	const struct arch *arch;
	struct walk *walk;
	struct memory memory;
	struct frame_regs regs; /* of the last frame */
	enum tracedec_verdict worst; /* of the steps so far */
	unsigned int scans; /* that are waiting to see whether their guess reaches the root */
	unsigned int budget; /* steps left to guesses */
};

static inline struct walk_frame *climb_top(const struct climb *climb)
{
	return &climb->walk->frames.items[climb->walk->frames.count - 1];
}

/* Whose is the frame pointer in the last frame? */
static inline enum site_frame climb_frame(const struct climb *climb)
{
	return shape_frame(climb->in.sites, climb_top(climb)->site, climb_top(climb)->interrupted);
}

static inline void climb_doubt(struct climb *climb, enum tracedec_verdict verdict)
{
	climb->worst = max(climb->worst, verdict);
}

/* Checks that @address can be a return address, and finds the caller's site. */
enum step_fault climb_check_return(struct climb *climb, u64 address, struct site **site);

/* Adds a frame with the present registers. False if there is no room for it. */
bool climb_push(struct climb *climb, struct site *site, bool interrupted);

/* Walks on from the last frame as far as it can. */
enum walk_end climb_on(struct climb *climb);

/* Takes as many ordinary steps as follow each other. True if they reach the root. */
bool hop_on(struct climb *climb);

/* Looks for a caller of the last frame from which the root is reached, and walks there. */
bool scan_on(struct climb *climb);

/* Is there a sign that the frame pointer, which leads to @caller, belongs to an outer frame? */
bool scan_suspects_skip(struct climb *climb, struct site *caller);

/* Where the chain goes on from the last frame's frame pointer. False if it is not on the chain. */
bool chain_find(struct climb *climb, u32 *index);

/* Walks on from the last frame, whose caller is entry @index of the chain. */
enum walk_end chain_on(struct climb *climb, u32 index);

#endif
