/* SPDX-License-Identifier: GPL-2.0-only */
/* What the fields of the sched_switch tracepoint mean, in perf.data and in text alike. */
#ifndef PERF_SCHED_SWITCH_H
#define PERF_SCHED_SWITCH_H

#include "trace/record.h"

/*
 * The incoming side of a switch that perf says happened in the thread @tid. The tracepoint has the
 * ids of the first PID namespace, which are of no use if perf ran in another.
 */
static inline struct switch_record sched_switch_to(u32 tid, u32 prev_tid, u32 next_tid)
{
	return (struct switch_record){
		.next_pid = next_tid ? ID_UNKNOWN : TRACECAP_PID_IDLE,
		.next_tid = tid == prev_tid || !next_tid ? next_tid : ID_UNKNOWN,
	};
}

/* The outgoing task's state, from the raw field. Its low byte is empty after a preemption. */
static inline enum tracecap_task_state sched_state_of_bits(u64 bits)
{
	const u64 uninterruptible = 0x02, exited = 0x30, noload = 0x400;

	if (!(bits & 0xff))
		return TRACECAP_STATE_RUNNABLE;
	if (bits & exited)
		return TRACECAP_STATE_DEAD;
	if ((bits & uninterruptible) && !(bits & noload))
		return TRACECAP_STATE_UNINTERRUPTIBLE;
	return TRACECAP_STATE_SLEEPING;
}

/* From the first letter that is printed for it. */
static inline enum tracecap_task_state sched_state_of_letter(char letter)
{
	switch (letter) {
	case 'R':
		return TRACECAP_STATE_RUNNABLE;
	case 'D':
		return TRACECAP_STATE_UNINTERRUPTIBLE;
	case 'x': /* before Linux 4.14 */
	case 'X':
	case 'Z':
		return TRACECAP_STATE_DEAD;
	default:
		return TRACECAP_STATE_SLEEPING;
	}
}

#endif
