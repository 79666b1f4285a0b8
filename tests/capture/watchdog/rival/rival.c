// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the PMU away for as long as it is loaded, as another driver might.
 *
 * irq=N masks the PMU's interrupt line: its counters go on counting, and no overflow is heard of.
 * Clearing the enable bits would not last, since perf sets them again at the next tick.
 * pin=1 instead fills every counter with a pinned event.
 */
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#define MAX_COUNTERS 32

static unsigned int irq;
module_param(irq, uint, 0);
MODULE_PARM_DESC(irq, "The PMU's per-CPU interrupt, from /proc/interrupts");

static bool pin;
module_param(pin, bool, 0);
MODULE_PARM_DESC(pin, "Hold every counter");

static DEFINE_PER_CPU(struct perf_event *[MAX_COUNTERS], events);

static void mask_line(void *unused)
{
	disable_percpu_irq(irq);
}

static void unmask_line(void *unused)
{
	enable_percpu_irq(irq, IRQ_TYPE_NONE);
}

static void release_counters(void)
{
	int cpu, i;

	for_each_possible_cpu(cpu)
		for (i = 0; i < MAX_COUNTERS && per_cpu(events, cpu)[i]; i++)
			perf_event_release_kernel(per_cpu(events, cpu)[i]);
}

/* A pinned event for which no counter is left does not become active. */
static int hold_counters(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.pinned = 1,
	};
	int i;

	for (i = 0; i < MAX_COUNTERS; i++) {
		struct perf_event *event =
			perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);

		if (IS_ERR(event))
			return PTR_ERR(event);
		per_cpu(events, cpu)[i] = event;
		if (event->state != PERF_EVENT_STATE_ACTIVE)
			break;
	}
	return 0;
}

static int __init rival_init(void)
{
	int cpu, err;

	if (!irq == !pin)
		return -EINVAL;
	if (irq) {
		on_each_cpu(mask_line, NULL, 1);
		return 0;
	}
	for_each_online_cpu(cpu) {
		err = hold_counters(cpu);
		if (err) {
			release_counters();
			return err;
		}
	}
	return 0;
}
module_init(rival_init);

static void __exit rival_exit(void)
{
	if (irq)
		on_each_cpu(unmask_line, NULL, 1);
	release_counters();
}
module_exit(rival_exit);

MODULE_DESCRIPTION("A rival for the PMU, for tracedec's tests");
MODULE_LICENSE("GPL");
