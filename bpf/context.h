/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a program runs in a task, in a softirq or in a hard interrupt. */
#ifndef BPF_CONTEXT_H
#define BPF_CONTEXT_H

#include "arch.h"

/* With PREEMPT_RT a softirq can be preempted, so its count is kept in the task. */
struct task_struct___rt {
	int softirq_disable_cnt;
} __attribute__((preserve_access_index));

static __always_inline enum context_level context_level(struct task_struct *task)
{
	struct task_struct___rt *rt = (void *)task;
	__u32 count = preempt_count(task);

	if (count &
	    (settings.counts_irq_disabling ? HARDIRQ_MASK_7_3 : HARDIRQ_MASK_7_3 | HARDIRQ_MASK))
		return LEVEL_HARDIRQ;
	if (bpf_core_field_exists(rt->softirq_disable_cnt))
		count = TASK_READ(rt, softirq_disable_cnt);
	return count & SOFTIRQ_OFFSET ? LEVEL_SOFTIRQ : LEVEL_TASK;
}

#endif
