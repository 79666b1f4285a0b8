/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module needs of a kernel's configuration, and every difference between kernels. */
#ifndef TRACECAP_COMPAT_H
#define TRACECAP_COMPAT_H

#include <linux/fs.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <linux/version.h>
#include <trace/events/timer.h>

#include "kernel_features.h"
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)
#error "tracecap needs Linux 5.10 or later"
#endif
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64) && !defined(CONFIG_ARM) && \
	!defined(CONFIG_ARCH_RV64I)
#error "tracecap needs CONFIG_X86_64, CONFIG_ARM64, CONFIG_ARM or CONFIG_ARCH_RV64I"
#endif
#ifndef CONFIG_PERF_EVENTS
#error "tracecap needs CONFIG_PERF_EVENTS"
#endif
#ifndef CONFIG_TRACEPOINTS
#error "tracecap needs CONFIG_TRACEPOINTS, which CONFIG_FTRACE with any tracer selects"
#endif
#ifndef CONFIG_STACKTRACE
#error "tracecap needs CONFIG_STACKTRACE"
#endif
#ifndef CONFIG_HIGH_RES_TIMERS
#error "tracecap needs CONFIG_HIGH_RES_TIMERS, or cpu-clock could not sample between ticks"
#endif
#ifdef CONFIG_UNWINDER_GUESS
#error "tracecap needs CONFIG_UNWINDER_ORC or CONFIG_UNWINDER_FRAME_POINTER"
#endif

/* 2f064a59a11f ("sched: Change task_struct::state") */
#ifndef HAVE_TASK_STATE_RENAMED
#define compat_task_state(task) READ_ONCE((task)->state)
#else
#define compat_task_state(task) READ_ONCE((task)->__state)
#endif

/* 9c2136be0878 ("sched/tracing: Append prev_state to tp args instead") */
#ifndef HAVE_SWITCH_PREV_STATE
#define COMPAT_AND_PREV_STATE(next) next
#define compat_prev_state(prev) compat_task_state(prev)
#else
#define COMPAT_AND_PREV_STATE(next) next, unsigned int prev_state
#define compat_prev_state(prev) ((void)(prev), prev_state)
#endif

/*
 * bd803783dfa7 ("hrtimer: Drop unnecessary pointer indirection in hrtimer_expire_entry event"), in
 * 7.1. Stable kernels have it too, so the version does not tell.
 */
/* clang-format off */
#define COMPAT_HRTIMER_NOW_TYPE \
	typeof(_Generic(&trace_hrtimer_expire_entry, \
			void (*)(struct hrtimer *, ktime_t) : (ktime_t)0, default : (ktime_t *)NULL))
/* clang-format on */

/* bc292ab00f6c ("mm: introduce vma->vm_flags wrapper functions") */
#ifndef HAVE_VM_FLAGS_MOD
static inline void compat_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
				       unsigned long clear)
{
	*(unsigned long *)&vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#else
#define compat_vm_flags_mod vm_flags_mod
#endif

/*
 * The rings are mapped at offsets beyond 4 GiB, which a 32-bit kernel allows only with a flag. It
 * moved in 641bb4394f40 ("fs: move FMODE_UNSIGNED_OFFSET to fop_flags").
 */
#ifdef FOP_UNSIGNED_OFFSET
#define COMPAT_FOP_FLAGS .fop_flags = FOP_UNSIGNED_OFFSET
#define COMPAT_FILE_MODE ((__force fmode_t)0)
#else
#define COMPAT_FOP_FLAGS
#define COMPAT_FILE_MODE FMODE_UNSIGNED_OFFSET
#endif

/* f3ba3c710ac5 ("mm/highmem: Provide kmap_local*"), in 5.11 */
#ifndef kunmap_local
#define kmap_local_page kmap_atomic
#define kunmap_local kunmap_atomic
#endif

/* 54e6842d0775 ("fork/vm: Move common PF_IO_WORKER behavior to new flag"), in 6.4 */
#ifndef PF_USER_WORKER
#define PF_USER_WORKER PF_IO_WORKER
#endif

/*
 * Until 3d2403fd10a1 ("arm64: uaccess: remove set_fs()"), in 5.11, an interrupt could find the
 * address limit raised, and a user's stack pointer could then have named kernel memory.
 */
#ifdef CONFIG_SET_FS
#define compat_uaccess_begin() force_uaccess_begin()
#define compat_uaccess_end(limit) force_uaccess_end(limit)
#else
#define compat_uaccess_begin() 0UL
#define compat_uaccess_end(limit) ((void)(limit))
#endif

#endif
