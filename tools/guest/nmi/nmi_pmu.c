// SPDX-License-Identifier: GPL-2.0-only
/*
 * A PMU for an emulated x86 guest with one CPU, so that samples arrive in NMIs as they do on real
 * hardware. A cycle is a nanosecond. The overflow interrupt is the local APIC's timer, which the
 * kernel leaves alone under "noapictimer", and which QEMU can deliver as an NMI.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#define NR_COUNTERS 4
#define MIN_DELAY_NS 20000 /* lets the interrupted code make progress */
#define MAX_DELAY_NS NSEC_PER_SEC
#define MAX_SKID_NS 1024 /* keeps a periodic load from always being hit in the same places */

typedef int (*overflow_fn)(struct perf_event *, struct perf_sample_data *, struct pt_regs *);

static unsigned long overflow;
module_param(overflow, ulong, 0);
MODULE_PARM_DESC(overflow, "the address of perf_event_overflow(), which is not exported");

static struct perf_event *counters[NR_COUNTERS];
static u32 skid_seed;
static bool disabled;

/* An NMI may interrupt this and call it again. */
static void update(struct perf_event *event)
{
	u64 then, now;

	if (event->hw.state & PERF_HES_STOPPED)
		return;
	do {
		then = local64_read(&event->hw.prev_count);
		now = sched_clock();
	} while (local64_cmpxchg(&event->hw.prev_count, then, now) != then);
	local64_add(now - then, &event->count);
	local64_sub(now - then, &event->hw.period_left);
}

static struct perf_event *sampling_event(int index)
{
	struct perf_event *event = READ_ONCE(counters[index]);

	return event && is_sampling_event(event) && !event->hw.state ? event : NULL;
}

static void arm_timer(void)
{
	s64 delay = MAX_DELAY_NS;
	int i;

	for (i = 0; i < NR_COUNTERS; i++) {
		struct perf_event *event = sampling_event(i);

		if (!event)
			continue;
		update(event);
		delay = min_t(s64, delay, local64_read(&event->hw.period_left));
	}
	skid_seed = skid_seed * 1664525 + 1013904223;
	native_apic_mem_write(APIC_TMICT,
			      max_t(s64, delay, MIN_DELAY_NS) + (skid_seed >> 16) % MAX_SKID_NS);
}

static void sample(struct perf_event *event, struct pt_regs *regs)
{
	struct hw_perf_event *hw = &event->hw;
	struct perf_sample_data data;

	update(event);
	if (local64_read(&hw->period_left) > 0)
		return;
	perf_sample_data_init(&data, 0, hw->last_period);
	hw->last_period = hw->sample_period;
	local64_set(&hw->period_left, hw->sample_period);
	if (user_mode(regs) ? event->attr.exclude_user : event->attr.exclude_kernel)
		return;
	if (((overflow_fn)overflow)(event, &data, regs))
		hw->state = PERF_HES_STOPPED;
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	int i;

	/* perf is changing the events, and pmu_enable() will arm the timer. */
	if (READ_ONCE(disabled))
		return NMI_HANDLED;
	for (i = 0; i < NR_COUNTERS; i++) {
		struct perf_event *event = sampling_event(i);

		if (event)
			sample(event, regs);
	}
	arm_timer();
	return NMI_HANDLED;
}

static void pmu_disable(struct pmu *pmu)
{
	WRITE_ONCE(disabled, true);
}

static void pmu_enable(struct pmu *pmu)
{
	WRITE_ONCE(disabled, false);
	arm_timer();
}

static void event_start(struct perf_event *event, int flags)
{
	local64_set(&event->hw.prev_count, sched_clock());
	WRITE_ONCE(event->hw.state, 0);
}

static void event_stop(struct perf_event *event, int flags)
{
	update(event);
	WRITE_ONCE(event->hw.state, PERF_HES_STOPPED);
}

static int event_add(struct perf_event *event, int flags)
{
	int i;

	for (i = 0; i < NR_COUNTERS; i++) {
		if (counters[i])
			continue;
		event->hw.idx = i;
		event->hw.state = PERF_HES_STOPPED;
		WRITE_ONCE(counters[i], event);
		if (flags & PERF_EF_START)
			event_start(event, flags);
		return 0;
	}
	return -EAGAIN;
}

static void event_del(struct perf_event *event, int flags)
{
	WRITE_ONCE(counters[event->hw.idx], NULL);
	event_stop(event, flags);
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE ||
	    event->attr.config != PERF_COUNT_HW_CPU_CYCLES)
		return -ENOENT;
	/* perf starts from a period of 1, which a clock has no need to converge from. */
	if (event->attr.freq && event->attr.sample_freq) {
		event->hw.sample_period = div64_u64(NSEC_PER_SEC, event->attr.sample_freq);
		event->hw.last_period = event->hw.sample_period;
		local64_set(&event->hw.period_left, event->hw.sample_period);
	}
	return 0;
}

static struct pmu nmi_pmu = {
	.module = THIS_MODULE,
	.pmu_enable = pmu_enable,
	.pmu_disable = pmu_disable,
	.event_init = event_init,
	.add = event_add,
	.del = event_del,
	.start = event_start,
	.stop = event_stop,
	.read = update,
};

static int __init nmi_pmu_init(void)
{
	int err;

	if (!overflow || num_possible_cpus() != 1)
		return -EINVAL;
	err = register_nmi_handler(NMI_LOCAL, handle_nmi, 0, "nmi_pmu");
	if (err)
		return err;
	native_apic_mem_write(APIC_TDCR, APIC_TDR_DIV_1);
	native_apic_mem_write(APIC_LVTT, APIC_DM_NMI);
	err = perf_pmu_register(&nmi_pmu, "cpu", PERF_TYPE_RAW);
	if (err)
		unregister_nmi_handler(NMI_LOCAL, "nmi_pmu");
	return err;
}
module_init(nmi_pmu_init);

MODULE_DESCRIPTION("A cycle counter that overflows in an NMI, for the test guests of tracedec");
MODULE_LICENSE("GPL");
