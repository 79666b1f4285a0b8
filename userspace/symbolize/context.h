/* SPDX-License-Identifier: GPL-2.0-only */
/* In which context a CPU was when it was sampled, as the kernel's frames tell. */
#ifndef SYMBOLIZE_CONTEXT_H
#define SYMBOLIZE_CONTEXT_H

#include <tracedec/model.h>

enum cpu_context {
	CONTEXT_USER,
	CONTEXT_KERNEL,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_IDLE,
	NR_CONTEXTS
};

/* @stack may be NULL only for the idle task. */
enum cpu_context context_of(const struct tracedec_thread *thread,
			    const struct tracedec_stack *stack);

#endif
