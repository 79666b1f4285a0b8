/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The single-stepper runs a command, with all its threads and children, one instruction at a time,
 * and shows each instruction to an observer together with the shadow stack.
 */
#ifndef VALIDATE_STEP_STEPPER_H
#define VALIDATE_STEP_STEPPER_H

#include "validate/step/shadow_stack.h"
#include "trace/record.h"

/**
 * struct step_mapping - executable memory of a stepped process
 * @map: the range and its file
 * @protection: PROT_*, as the process asked for
 * @watched: the observer sees its instructions
 * @armed: it is not executable for now, so that a thread which runs freely stops on entering it
 * @observer_data: for the observer's use
 */
struct step_mapping {
	struct map_record map;
	int protection;
	bool watched;
	bool armed;
	void *observer_data;
};

/**
 * struct step_point - a thread that is about to execute an instruction
 * @pid: its process
 * @tid: the thread
 * @regs: its registers, by DWARF number
 * @mapping: holds the program counter
 * @stack: the calls in progress; only the innermost is sure to be live if code is left unwatched
 * @pointer_mask: bits of a return address that hold an authentication code
 */
struct step_point {
	u32 pid;
	u32 tid;
	const u64 *regs;
	const struct step_mapping *mapping;
	const struct shadow_stack *stack;
	u64 pointer_mask;
};

/* The functions run on one thread of the stepper's. A negative errno value ends the run. */
struct step_observer {
	/* Sets @observer_data and @watched of a new mapping, whose strings last only for the call. */
	int (*map)(struct step_observer *observer, u32 pid, struct step_mapping *mapping);

	/* Does a function start here? Asked when control comes from code that is not watched. */
	int (*is_function)(struct step_observer *observer, const struct step_mapping *mapping,
			   u64 address);

	int (*step)(struct step_observer *observer, const struct step_point *step);

	/* As in struct shadow_pool; @arg is the observer. */
	void (*leave)(void *arg, const struct shadow_frame *frame, enum shadow_exit how,
		      const u64 *regs);
};

/**
 * struct step_run - a run of a command
 * @argv: the command, which is searched for in PATH
 * @quiet: send its standard output to standard error
 * @status: set to its wait status
 * @steps: set to the number of instructions stepped, watched or not
 * @compat_programs: set to the number of programs that were detached because they are 32-bit
 */
struct step_run {
	char *const *argv;
	bool quiet;
	int status;
	u64 steps;
	u64 compat_programs;
};

/* Returns when the command and all that it started have ended; kills them if it fails. */
int step_command(struct step_run *run, struct step_observer *observer, struct tracedec_error *err);

/* Reads the memory of a stopped thread up to the first page that is not mapped. */
size_t step_read(u32 tid, u64 address, void *to, size_t size);

#endif
