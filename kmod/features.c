// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests of what a kernel has. Vendors backport changes, so its version does not tell. Kbuild compiles
 * this file once for each TEST_NAME, and writes HAVE_NAME into kernel_features.h if that succeeds.
 */

#if defined(TEST_TASK_STATE_RENAMED)
#include <linux/sched.h>

const size_t test = offsetof(struct task_struct, __state);

#elif defined(TEST_SWITCH_PREV_STATE)
#include <trace/events/sched.h>

static_assert(__same_type(&trace_sched_switch, void (*)(bool, struct task_struct *,
							struct task_struct *, unsigned int)));

#elif defined(TEST_VM_FLAGS_MOD)
#include <linux/mm.h>

const void *const test = vm_flags_mod;
#endif
