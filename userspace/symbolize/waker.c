// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "symbolize/waker.h"

/* Functions of kernel/time/ that are on the stack only while a timer expires. */
static bool runs_timer(const char *name)
{
	static const char *const runners[] = { "hrtimer_wakeup",    "__hrtimer_run_queues",
					       "hrtimer_interrupt", "hrtimer_run_softirq",
					       "process_timeout",   "call_timer_fn",
					       "run_timer_softirq", NULL };

	return starts_with_any(name, runners);
}

/*
 * Our capture knows who raised a softirq. In perf's traces the stack must show it: a packet that
 * the sender has queued on its own CPU, as the loopback and veth devices do, is received before
 * __dev_queue_xmit() returns.
 */
static bool is_local_delivery(const struct tracedec_frame *const *frames, size_t count)
{
	bool from_backlog = false;

	for (size_t i = 0; i < count; i++) {
		from_backlog |= starts_with(frames[i]->name, "process_backlog");
		if (from_backlog && starts_with(frames[i]->name, "__dev_queue_xmit"))
			return true;
	}
	return false;
}

const struct tracedec_waker *waker_of(struct symbolizer *symbolizer,
				      const struct tracedec_thread *running, u32 wake_flags,
				      const struct decoded_event *wake)
{
	const struct tracedec_frame *const *frames = symbolizer->frames.items;
	struct tracedec_waker waker = { .name = running->name,
					.tid = running->tid,
					.verdict = wake->verdict };
	u8 stack_flags = wake->stack_flags;
	size_t count = symbolizer->frames.count, depth = 0;
	bool entered = false, timer = wake_flags & TRACECAP_WAKE_TIMER;

	/* What an interrupt interrupted had no part in the wake-up, so its frames are left out. */
	for (; depth < count && frames[depth]->module->code == TRACEDEC_CODE_KERNEL; depth++) {
		bool enters = arch_is_interrupt_entry(frames[depth]->name);

		if (entered && !enters)
			break;
		entered = enters;
		timer |= runs_timer(frames[depth]->name);
	}
	if (entered || timer ||
	    (wake_flags & TRACECAP_WAKE_INTERRUPT && !is_local_delivery(frames, depth))) {
		waker.kind = timer ? TRACEDEC_WAKER_TIMER : TRACEDEC_WAKER_INTERRUPT;
		waker.name = intern_cache_string(symbolizer->intern_cache,
						 timer ? "[timer]" : "[interrupt]");
		waker.tid = -1;
		waker.verdict = depth ? TRACEDEC_COMPLETE : TRACEDEC_UNCHECKED;
		stack_flags = 0;
		symbolizer->frames.count = depth;
	}
	waker.stack = symbolizer_finish(symbolizer, ~running->tid, &stack_flags);
	waker.stack_flags = stack_flags;
	return intern_cache_add(symbolizer->intern_cache, &waker, sizeof(waker));
}
