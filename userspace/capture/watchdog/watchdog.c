// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <unistd.h>

#include "base/table.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"
#include "capture/watchdog/watchdog.h"

/* With the check that first sees no overflow, this makes half a second. */
#define SILENCE_NS (400 * NSEC_PER_MSEC)
#define SILENT_PERIODS 8
#define SLOWEST_CYCLE_NS 10

#define STAT_LINE_SIZE 256

/**
 * struct cpu_watch - what is known of a CPU
 * @status: its totals at the last check
 * @side_band_lost: likewise
 * @switch_ins_missed: since then
 * @quiet: no overflow came between the last two checks
 * @alarmed: it has been found silent, and has not recovered
 * @quiet_since: the last check that saw an overflow, or up to which silence has been recorded
 * @silent_ns: its busy time since then
 * @busy_ns: the last reading of its busy time, or of that of the thread @tid
 * @busy_known: that reading is from the last check
 * @pid: the process of @tid
 * @tid: the thread that is being watched
 * @seen_pid: the process of @seen_tid
 * @seen_tid: the thread that ran last
 */
struct cpu_watch {
	struct cpu_status status;
	u64 side_band_lost;
	u64 switch_ins_missed;
	bool quiet;
	bool alarmed;
	u64 quiet_since;
	u64 silent_ns;
	u64 busy_ns;
	bool busy_known;
	u32 pid;
	u32 tid;
	u32 seen_pid;
	u32 seen_tid;
};

struct watchdog {
	struct capture *capture;
	u32 nr_cpus;
	u64 checked;
	struct cpu_status *status;
	struct cpu_status *extra_status; /* at the last check, for each CPU of each extra event */
	u64 *busy_ns;
	bool busy_read;
	bool proc_usable;
	char *stat;
	struct table off_cpu; /* the ids of threads whose last switch was out */
	bool sched_lost; /* so a switch-in that is missing tells nothing new */
	struct cpu_watch cpus[];
};

struct watchdog *watchdog_new(struct capture *capture, u64 now)
{
	u32 nr_cpus = capture->config.nr_cpus;
	struct watchdog *watchdog =
		calloc(1, sizeof(*watchdog) + nr_cpus * sizeof(struct cpu_watch));

	if (!watchdog)
		return NULL;
	watchdog->capture = capture;
	watchdog->nr_cpus = nr_cpus;
	watchdog->checked = now;
	watchdog->proc_usable = proc_is_ours();
	watchdog->off_cpu = TABLE_OF_KEYS(u32);
	for (u32 cpu = 0; cpu < nr_cpus; cpu++)
		watchdog->cpus[cpu].quiet_since = now;
	watchdog->status = calloc(nr_cpus, sizeof(*watchdog->status));
	watchdog->busy_ns = calloc(nr_cpus, sizeof(*watchdog->busy_ns));
	watchdog->stat = calloc(nr_cpus + 1, STAT_LINE_SIZE);
	watchdog->extra_status =
		calloc(nr_cpus * capture->nr_extras + 1, sizeof(*watchdog->extra_status));
	if (watchdog->status && watchdog->extra_status && watchdog->busy_ns && watchdog->stat)
		return watchdog;
	watchdog_free(watchdog);
	return NULL;
}

void watchdog_free(struct watchdog *watchdog)
{
	if (!watchdog)
		return;
	free(watchdog->status);
	free(watchdog->extra_status);
	free(watchdog->busy_ns);
	free(watchdog->stat);
	table_free(&watchdog->off_cpu);
	free(watchdog);
}

void watchdog_set_current(struct watchdog *watchdog, u32 cpu, u32 pid, u32 tid)
{
	if (cpu < watchdog->nr_cpus && tid != ID_UNKNOWN) {
		watchdog->cpus[cpu].seen_pid = pid;
		watchdog->cpus[cpu].seen_tid = tid;
	}
}

bool watchdog_track_switch(struct watchdog *watchdog, const struct record *record)
{
	u32 *in = table_find(&watchdog->off_cpu, &record->sched.next_tid), *out;

	if (in)
		table_remove(&watchdog->off_cpu, in);
	if (watchdog->sched_lost || record->tid == ID_UNKNOWN || record->tid == TRACECAP_PID_IDLE)
		return true;
	out = table_find(&watchdog->off_cpu, &record->tid);
	if (out && record->cpu < watchdog->nr_cpus)
		watchdog->cpus[record->cpu].switch_ins_missed++;
	if (record->sched.state != TRACECAP_STATE_DEAD)
		return out || table_add(&watchdog->off_cpu, &record->tid);
	if (out)
		table_remove(&watchdog->off_cpu, out);
	return true;
}

/* The part of some CPU time in which the event can fire. */
static u64 sampled_time(const struct watchdog *watchdog, u64 user, u64 system)
{
	u32 flags = capture_event_flags(watchdog->capture);

	return (flags & COUNTER_KERNEL_ONLY ? 0 : user) + (flags & COUNTER_USER_ONLY ? 0 : system);
}

/* "cpu3 user nice system idle iowait irq softirq steal guest guest_nice", in ticks. */
static void read_busy_cpus(struct watchdog *watchdog)
{
	enum {
		USER,
		NICE,
		SYSTEM,
		GUEST = 8,
		GUEST_NICE,
		NR_FIELDS
	};
	u64 tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	char *at = watchdog->stat;

	watchdog->busy_read = true;
	sysfile_read(at, (size_t)(watchdog->nr_cpus + 1) * STAT_LINE_SIZE, "/proc/stat");
	while ((at = strstr(at, "\ncpu"))) {
		unsigned long cpu = strtoul(at + strlen("\ncpu"), &at, 10);
		u64 field[NR_FIELDS], user;

		for (unsigned int i = 0; i < NR_FIELDS; i++)
			field[i] = strtoull(at, &at, 10);
		/* A guest's time counts as user time, but the PMU may be the guest's meanwhile. */
		user = field[USER] + field[NICE] - field[GUEST] - field[GUEST_NICE];
		if (cpu < watchdog->nr_cpus)
			watchdog->busy_ns[cpu] = sampled_time(watchdog, user, field[SYSTEM]) * tick;
	}
}

static u64 advance(struct cpu_watch *watch, u64 busy_ns)
{
	u64 spent = watch->busy_known && busy_ns > watch->busy_ns ? busy_ns - watch->busy_ns : 0;

	watch->busy_ns = busy_ns;
	watch->busy_known = true;
	return spent;
}

/* Stays with a thread for as long as it makes progress here, and then tries the one last seen. */
static u64 thread_busy_time(struct watchdog *watchdog, u32 cpu)
{
	struct cpu_watch *watch = &watchdog->cpus[cpu];
	struct proc_stat stat;
	u64 spent = 0;

	if (watch->busy_known && proc_stat(watch->pid, watch->tid, &stat) && stat.cpu == cpu)
		spent = advance(watch, sampled_time(watchdog, stat.user_ns, stat.system_ns));
	if (spent)
		return spent;
	watch->busy_known = false;
	watch->pid = watch->seen_pid;
	watch->tid = watch->seen_tid;
	if (watch->tid && proc_stat(watch->pid, watch->tid, &stat) && stat.cpu == cpu)
		advance(watch, sampled_time(watchdog, stat.user_ns, stat.system_ns));
	return 0;
}

/* The CPU's busy time since the last check, or 0 if it was not asked for then. */
static u64 busy_time(struct watchdog *watchdog, u32 cpu)
{
	if (watchdog->capture->sampled_cpus && !watchdog->capture->sampled_cpus[cpu])
		return 0;
	if (watchdog->capture->backend->host_flags & HOST_PER_TASK)
		return watchdog->proc_usable ? thread_busy_time(watchdog, cpu) : 0;
	if (!watchdog->busy_read)
		read_busy_cpus(watchdog);
	return advance(&watchdog->cpus[cpu], watchdog->busy_ns[cpu]);
}

/* The busy time without an overflow that means trouble; never, for an event that need not occur. */
static u64 silence_timeout(const struct watchdog *watchdog)
{
	const struct event *event = capture_event(watchdog->capture);
	const struct perf_event_attr *attr = &event->specs[0].attr;
	u64 period = min(attr->sample_period, BIT(48));

	if (!(event->flags & COUNTER_TICKS))
		return UINT64_MAX;
	if (attr->freq)
		period = NSEC_PER_SEC / attr->sample_freq;
	else if (!(event->flags & COUNTER_CLOCK))
		period *= SLOWEST_CYCLE_NS;
	return max(SILENCE_NS, SILENT_PERIODS * period);
}

/* @event is the one that lost them, or NULL if the loss is not that of an event. */
static bool add_loss(struct record_queue *queue, u32 cpu, const struct event *event,
		     enum loss_cause cause, u64 count, u64 since)
{
	struct record *record;

	if (!count)
		return true;
	record = record_queue_add_global(queue, RECORD_LOSS, cpu);
	if (record)
		record->loss =
			(struct loss_record){ cause, count, since, event ? event->group + 1 : 0 };
	return record;
}

static bool record_silence(struct cpu_watch *watch, u32 cpu, struct record_queue *queue)
{
	bool ok = add_loss(queue, cpu, NULL, LOSS_SILENT, watch->silent_ns, watch->quiet_since);

	watch->silent_ns = 0;
	watch->quiet_since = queue->limit;
	return ok;
}

static u64 growth(u64 now, u64 before)
{
	return now > before ? now - before : 0;
}

static bool is_loss_of_event(enum loss_cause cause)
{
	return cause == LOSS_SAMPLES || cause == LOSS_SNAPSHOTS || cause == LOSS_THROTTLED ||
	       cause == LOSS_MULTIPLEXED || cause == LOSS_WITHHELD;
}

static bool add_losses(const struct watchdog *watchdog, u32 cpu, const struct event *event,
		       const u64 *lost, struct record_queue *queue, struct watchdog_report *report)
{
	bool ok = true;

	if (lost[LOSS_SAMPLES] || lost[LOSS_SNAPSHOTS])
		report->losing = event;
	for (unsigned int cause = 0; cause < NR_LOSS_CAUSES; cause++) {
		report->lost[cause] += lost[cause];
		ok = ok && add_loss(queue, cpu, is_loss_of_event(cause) ? event : NULL, cause,
				    lost[cause], watchdog->checked);
	}
	return ok;
}

/* The two times of an event are not taken at quite the same moment. */
static u64 multiplexed_ns(const struct event *event, u64 off_pmu_ns, u64 elapsed)
{
	return event->hardware && off_pmu_ns >= elapsed / 100 ? off_pmu_ns : 0;
}

static bool check_cpu(struct watchdog *watchdog, u32 cpu, struct record_queue *queue,
		      struct watchdog_report *report)
{
	struct cpu_watch *watch = &watchdog->cpus[cpu];
	const struct cpu_status *status = &watchdog->status[cpu];
	const struct tracecap_counters *now = &status->counters, *before = &watch->status.counters;
	u64 side_band_lost = perf_rings_lost(&watchdog->capture->side_band, cpu);
	u64 lost[NR_LOSS_CAUSES] = {
		[LOSS_SAMPLES] = growth(now->samples_lost, before->samples_lost),
		[LOSS_SNAPSHOTS] = growth(now->snapshots_cut, before->snapshots_cut),
		[LOSS_SCHED] = growth(now->sched_lost, before->sched_lost),
		[LOSS_WAIT_STACKS] = growth(now->wait_stacks_skipped, before->wait_stacks_skipped),
		[LOSS_SIDE_BAND] = growth(side_band_lost, watch->side_band_lost),
		[LOSS_THROTTLED] = growth(now->throttles, before->throttles),
		[LOSS_MULTIPLEXED] = growth(status->off_pmu_ns, watch->status.off_pmu_ns),
		[LOSS_SWITCH_INS] = watchdog->sched_lost ? 0 : watch->switch_ins_missed,
		[LOSS_WITHHELD] = growth(now->samples_withheld, before->samples_withheld),
	};
	u64 elapsed = queue->limit - watchdog->checked, busy = 0;
	bool per_task = watchdog->capture->backend->host_flags & HOST_PER_TASK, ok = true;

	watch->quiet = now->overflows == before->overflows && !lost[LOSS_WITHHELD];
	if (watch->quiet || (lost[LOSS_THROTTLED] && !per_task))
		busy = min(busy_time(watchdog, cpu), 2 * elapsed);
	else
		watch->busy_known = false;

	/*
	 * The kernel lifts a throttle on the tick, so a clock meets one on an idle, tickless CPU.
	 */
	if (!per_task && (busy < elapsed / 4 || lost[LOSS_THROTTLED] < 2))
		lost[LOSS_THROTTLED] = 0;
	lost[LOSS_MULTIPLEXED] =
		multiplexed_ns(capture_event(watchdog->capture), lost[LOSS_MULTIPLEXED], elapsed);

	if (!watch->quiet) {
		watch->alarmed = false;
		watch->silent_ns = 0;
		watch->quiet_since = queue->limit;
	} else {
		watch->silent_ns += busy;
	}
	if (!watch->alarmed && watch->silent_ns >= silence_timeout(watchdog)) {
		watch->alarmed = true;
		if (!report->silent++) {
			report->silent_cpu = cpu;
			report->silent_ns = watch->silent_ns;
			report->off_pmu = lost[LOSS_MULTIPLEXED] > elapsed / 2;
		}
	}
	if (watch->alarmed)
		ok = record_silence(watch, cpu, queue);

	ok = ok && add_losses(watchdog, cpu, capture_event(watchdog->capture), lost, queue, report);
	watch->status = *status;
	watch->side_band_lost = side_band_lost;
	watch->switch_ins_missed = 0;
	return ok;
}

/* An event beside the first is not watched for silence, and its clock is throttled on idle CPUs. */
static bool check_extra_event(struct watchdog *watchdog, size_t index, struct record_queue *queue,
			      struct watchdog_report *report)
{
	const struct extra_event *extra = &watchdog->capture->extras[index];
	struct cpu_status *before = &watchdog->extra_status[index * watchdog->nr_cpus];
	struct cpu_status *now = watchdog->status;
	bool ok = true;

	memset(now, 0, watchdog->nr_cpus * sizeof(*now));
	extra->backend->ops->status(extra->backend, now);
	for (u32 cpu = 0; ok && cpu < watchdog->nr_cpus; cpu++, now++, before++) {
		const u64 lost[NR_LOSS_CAUSES] = {
			[LOSS_SAMPLES] =
				growth(now->counters.samples_lost, before->counters.samples_lost),
			[LOSS_SNAPSHOTS] =
				growth(now->counters.snapshots_cut, before->counters.snapshots_cut),
			[LOSS_THROTTLED] =
				extra->event->flags & COUNTER_CLOCK ?
					0 :
					growth(now->counters.throttles, before->counters.throttles),
			[LOSS_MULTIPLEXED] = multiplexed_ns(
				extra->event, growth(now->off_pmu_ns, before->off_pmu_ns),
				queue->limit - watchdog->checked),
			[LOSS_WITHHELD] = growth(now->counters.samples_withheld,
						 before->counters.samples_withheld),
		};

		ok = add_losses(watchdog, cpu, extra->event, lost, queue, report);
		*before = *now;
	}
	return ok;
}

bool watchdog_check(struct watchdog *watchdog, struct record_queue *queue,
		    struct watchdog_report *report)
{
	struct backend *backend = watchdog->capture->backend;
	bool ok = true;

	*report = (struct watchdog_report){};
	memset(watchdog->status, 0, watchdog->nr_cpus * sizeof(*watchdog->status));
	backend->ops->status(backend, watchdog->status);
	watchdog->busy_read = false;
	for (u32 cpu = 0; cpu < watchdog->nr_cpus; cpu++)
		watchdog->sched_lost |= watchdog->status[cpu].counters.sched_lost > 0;
	for (u32 cpu = 0; ok && cpu < watchdog->nr_cpus; cpu++) {
		if (watchdog->capture->present[cpu])
			ok = check_cpu(watchdog, cpu, queue, report);
	}
	for (size_t i = 0; ok && i < watchdog->capture->nr_extras; i++)
		ok = check_extra_event(watchdog, i, queue, report);
	report->lost[LOSS_TARGETS] = watchdog->capture->targets_lost;
	watchdog->capture->targets_lost = 0;
	ok = ok && add_loss(queue, ID_UNKNOWN, NULL, LOSS_TARGETS, report->lost[LOSS_TARGETS],
			    watchdog->checked);
	watchdog->checked = queue->limit;
	return ok;
}

bool watchdog_restart(struct watchdog *watchdog, struct record_queue *queue)
{
	bool ok = true;

	for (u32 cpu = 0; ok && cpu < watchdog->nr_cpus; cpu++) {
		struct cpu_watch *watch = &watchdog->cpus[cpu];

		watch->alarmed = false;
		if (watch->silent_ns < WATCHDOG_INTERVAL_NS)
			watch->silent_ns = 0;
		ok = record_silence(watch, cpu, queue);
	}
	return ok;
}
