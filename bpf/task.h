/* SPDX-License-Identifier: GPL-2.0-only */
/* The running task and its members, on kernels with and without typed pointers to it. */
#ifndef BPF_TASK_H
#define BPF_TASK_H

#include "kernel.h"

#define HAS_HELPER(name) bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_##name)

/* Reads a member of a task, or of what that points to. Only a typed pointer can be followed directly. */
#define TASK_READ(pointer, member) \
	(HAS_HELPER(get_current_task_btf) ? (pointer)->member : BPF_CORE_READ(pointer, member))

/* The pointer has had a type since Linux 5.11. */
static __always_inline struct task_struct *current_task(void)
{
	if (HAS_HELPER(get_current_task_btf))
		return bpf_get_current_task_btf();
	return (struct task_struct *)bpf_get_current_task();
}

/* 2f064a59a11f ("sched: Change task_struct::state") */
struct task_struct___5_13 {
	long state;
} __attribute__((preserve_access_index));

static __always_inline __u32 task_state(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return task->__state;
	return ((struct task_struct___5_13 *)task)->state;
}

#endif
