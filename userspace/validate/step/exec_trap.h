/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The executable mappings of a stepped process, and a trap on entry to those that are watched.
 *
 * To let a thread run at full speed elsewhere, the watched mappings are made non-executable: the
 * exec trap is armed, and a thread that enters them faults. Unlike breakpoints this needs no list of
 * entry points and changes no byte of the text. While it is disarmed, every thread is stepped.
 */
#ifndef VALIDATE_STEP_EXEC_TRAP_H
#define VALIDATE_STEP_EXEC_TRAP_H

#include "base/table.h"
#include "validate/step/stepper.h"
#include "validate/step/tracee.h"

struct exec_trap {
	ARRAY(struct step_mapping) mappings; /* by address */
	struct table insns;
	u64 syscall_insn; /* in the vDSO; 0 if there is none, and the trap cannot be armed */
	bool refused; /* mprotect() failed, as it may under seccomp */
	bool stale; /* the mappings may have changed */
};

struct known_insn {
	u64 address;
	struct insn insn;
	bool exclusive; /* see host_is_exclusive_load() */
};

void exec_trap_init(struct exec_trap *trap);
void exec_trap_free(struct exec_trap *trap);

/* For a forked child, in which the exec trap may or may not be armed. */
int exec_trap_copy(struct exec_trap *to, const struct exec_trap *from);

/* Sets @mapping to the one that holds @address, or NULL. @tid is a stopped thread. */
int exec_trap_find(struct exec_trap *trap, struct step_observer *observer, pid_t tid, u64 address,
		   struct step_mapping **mapping);

/* Bytes that are no instruction count as INSN_OTHER: executing them raises a signal. */
void exec_trap_decode(struct exec_trap *trap, const struct step_mapping *mapping, pid_t tid,
		      u64 address, struct known_insn *known);

/* Returns 1 if the exec trap is armed, 0 if it cannot be. See tracee_mprotect() for @tid. */
int exec_trap_arm(struct exec_trap *trap, struct tracee_queue *queue, pid_t tid);
int exec_trap_disarm(struct exec_trap *trap, struct step_mapping *mapping,
		     struct tracee_queue *queue, pid_t tid);

#endif
