// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arch.h"
#include "base/strview.h"
#include "symbolize/context.h"
#include "trace/record.h"

static const char *const softirq_runners[] = { "__do_softirq", "handle_softirqs",
					       "__softirqentry_text_start", NULL };

/* On its way back from an interrupt the kernel schedules and delivers signals, as the task. */
static const char *const interrupt_exits[] = { "irqentry_exit",
					       "exit_to_user_mode",
					       "preempt_schedule_irq",
					       "do_notify_resume",
					       "arm64_preempt_schedule_irq",
					       "__schedule",
					       NULL };

enum cpu_context context_of(const struct tracedec_thread *thread,
			    const struct tracedec_stack *stack)
{
	bool idle = thread->tid == TRACECAP_PID_IDLE, leaving = false, entered = false;

	if (!idle && stack->frame->module->code != TRACEDEC_CODE_KERNEL)
		return CONTEXT_USER;
	for (; stack && stack->frame->module->code == TRACEDEC_CODE_KERNEL; stack = stack->caller) {
		const char *name = stack->frame->name;
		bool enters = arch_is_interrupt_entry(name);

		if (starts_with_any(name, softirq_runners))
			return CONTEXT_SOFTIRQ;
		if (enters && !leaving)
			return CONTEXT_HARDIRQ;
		if (entered && !enters)
			leaving = false;
		entered = enters;
		leaving |= starts_with_any(name, interrupt_exits);
	}
	return idle ? CONTEXT_IDLE : CONTEXT_KERNEL;
}
