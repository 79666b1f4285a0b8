/* SPDX-License-Identifier: GPL-2.0-only */
/* The emulation of the instructions that one call has executed, which tells where it saved what. */
#ifndef VALIDATE_STEP_FRAME_EMULATION_H
#define VALIDATE_STEP_FRAME_EMULATION_H

#include "unwind/code/emulate.h"
#include "validate/step/stepper.h"

/**
 * struct frame_emulation - a zeroed one has seen no instruction
 * @is_started: it has seen one
 * @is_valid: it has seen all of them since the function's entry
 * @has_called: one of them was a call
 * @pc: the address of the last one
 * @last: the last one, which is emulated only once the thread has moved on
 * @state: the emulation up to @pc
 */
struct frame_emulation {
	bool is_started;
	bool is_valid;
	bool has_called;
	u64 pc;
	struct insn last;
	struct emulation state;
};

/* The thread is about to execute @insn, whose size is 0 if it cannot be decoded. */
void frame_emulation_step(struct frame_emulation *frame, const struct arch *arch,
			  const struct step_point *step, const struct insn *insn);

#endif
