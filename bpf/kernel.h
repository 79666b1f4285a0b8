/* SPDX-License-Identifier: GPL-2.0-only */
/* What the programs use of the kernel's own types. The loader finds each member by its name. */
#ifndef BPF_KERNEL_H
#define BPF_KERNEL_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#define READ_ONCE(x) (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))

/* include/linux/sched.h */
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define PF_EXITING 0x4
#define PF_IO_WORKER 0x10
#define PF_USER_WORKER 0x4000 /* Linux 6.4; unused in 6.1 */
#define PF_KTHREAD 0x200000

/*
 * include/linux/preempt.h. Both masks include the count of NMIs. In Linux 7.3 the count of
 * local_interrupt_disable() took the bits of the first; before, those of the second were unused.
 */
#define SOFTIRQ_OFFSET 0x100
#define HARDIRQ_MASK 0x00ff0000
#define HARDIRQ_MASK_7_3 0x7f000000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	void *pgd;
	unsigned long stack_vm;
	unsigned long start_stack;
	unsigned long arg_start;
	unsigned long env_end;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct uprobe_task {
	unsigned long vaddr;
	unsigned long xol_vaddr;
};

/* The members that only one machine has are in its file in arch/. */
struct task_struct {
	unsigned int __state;
	void *stack;
	unsigned int flags;
	struct sched_entity se;
	struct mm_struct *mm;
	unsigned int in_execve : 1;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	struct css_set *cgroups;
	struct uprobe_task *utask;
};

#pragma clang attribute pop

#endif
