// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>

#include "capture/events/dynamic_event.h"
#include "capture/watchdog/supervisor.h"

void supervisor_notify(const struct supervisor *supervisor, const char *code, const char *message)
{
	if (supervisor->notify)
		supervisor->notify(code, message, supervisor->notify_arg);
}

/* Notifies the user, and adds a note to the trace. */
static int note(struct supervisor *supervisor, const char *code, const char *message,
		struct tracedec_error *err)
{
	supervisor_notify(supervisor, code, message);
	return record_queue_note(supervisor->queue, code, message) ? 0 : fail_memory(err);
}

static int report_event_limits(struct supervisor *supervisor, const struct event *event,
			       struct tracedec_error *err)
{
	char message[256];

	if (event->warning.code)
		return note(supervisor, "hits-missing", event->warning.message, err);
	if (!event->lowered_from)
		return 0;
	snprintf(message, sizeof(message),
		 "sampling at %llu Hz, not %u: that is all that "
		 "kernel.perf_event_max_sample_rate allows; raise it with sysctl",
		 event->specs[0].attr.sample_freq, event->lowered_from);
	return note(supervisor, "throttled", message, err);
}

int supervisor_report_limits(struct supervisor *supervisor, struct tracedec_error *err)
{
	const struct capture *capture = supervisor->capture;
	const struct event *event = capture_event(capture);
	const char *bpf_refused = capture->bpf_refused.message;
	char message[2 * sizeof(err->message)];

	if (capture->module_refused.code)
		supervisor_notify(supervisor, "backend-limits", capture->module_refused.message);
	if (capture->backend->limits) {
		snprintf(message, sizeof(message), "%s%s%s", capture->backend->limits,
			 *bpf_refused ? "; " : "", bpf_refused);
		supervisor_notify(supervisor, "backend-limits", message);
	}
	for (size_t i = 0; i < capture_nr_events(capture); i++) {
		int ret = report_event_limits(supervisor, capture_event_at(capture, i), err);

		if (ret)
			return ret;
	}
	if (!capture->no_cycles)
		return 0;
	snprintf(message, sizeof(message),
		 "sampling %s instead of cycles, because %s; \"tracedec doctor\" tells more",
		 event->name, capture->no_cycles);
	return note(supervisor, "event-fallback", message, err);
}

static double seconds_so_far(const struct supervisor *supervisor)
{
	return (double)(supervisor->queue->limit - supervisor->start) / NSEC_PER_SEC;
}

static int handle_silence(struct supervisor *supervisor, const struct watchdog_report *report,
			  struct tracedec_error *err)
{
	struct capture *capture = supervisor->capture;
	const struct event *event = capture_event(capture);
	char silence[EVENT_NAME_SIZE + 320], message[sizeof(silence) + sizeof(err->message) + 64];
	struct tracedec_error why;
	int ret;

	snprintf(silence, sizeof(silence),
		 "at %.1f s, CPU %u%s had been busy for %" PRIu64 " ms with no sample of %s; %s",
		 seconds_so_far(supervisor), report->silent_cpu,
		 report->silent > 1 ? ", among others," : "", report->silent_ns / NSEC_PER_MSEC,
		 event->name,
		 report->off_pmu ? "pinned events hold every counter of the PMU" :
		 event->hardware ? "another driver or a hypervisor may have taken the PMU" :
				   "something has stopped the event");
	if (capture->named) {
		snprintf(
			message, sizeof(message),
			"%s. It was named with -e, so it stays; without -e the recorder would move "
			"to a new cpu-clock",
			silence);
		supervisor_notify(supervisor, "samples-missing", message);
		return 0;
	}

	ret = capture_fall_back(capture, &why);
	targets_reattach(supervisor->targets);
	if (ret) {
		snprintf(message, sizeof(message), "%s. It cannot be replaced: %s", silence,
			 why.message);
		supervisor_notify(supervisor, "samples-missing", message);
		return 0;
	}
	if (!capture_add_counter_records(capture, supervisor->queue) ||
	    !watchdog_restart(supervisor->watchdog, supervisor->queue))
		return fail_memory(err);
	snprintf(message, sizeof(message),
		 "%s. Sampling went on with %s %s; \"tracedec doctor\" may tell more", silence,
		 event->hardware ? "the event" : "a new", capture_event(capture)->name);
	return note(supervisor, "event-fallback", message, err);
}

static void warn_of_hot_probe(struct supervisor *supervisor, const struct watchdog_report *report)
{
	enum loss_cause cause = report->lost[LOSS_SAMPLES] ? LOSS_SAMPLES : LOSS_SNAPSHOTS;
	char message[EVENT_NAME_SIZE + 256];

	if (supervisor->warned & BIT(cause))
		return;
	supervisor->warned |= BIT(cause);
	snprintf(
		message, sizeof(message),
		"%s fires faster than it can be stored, so %s; raise -m, or take one hit in N with -c",
		report->losing->name,
		cause == LOSS_SAMPLES ? "hits are being lost" :
					"some hits are counted without their stacks");
	supervisor_notify(supervisor, cause == LOSS_SAMPLES ? "samples-lost" : "stacks-cut",
			  message);
}

/* The kernel does not say in which process these were, so they are not counted as lost. */
static int warn_of_skipped_hits(struct supervisor *supervisor, size_t index,
				struct tracedec_error *err)
{
	const struct event *event = capture_event_at(supervisor->capture, index);
	struct backend *backend = capture_backend_at(supervisor->capture, index);
	u64 in_bpf = backend->ops->skipped_hits ? backend->ops->skipped_hits(backend) : 0;
	u64 in_kprobe = event->specs[0].probe.kind == PROBE_KPROBE ?
				dynamic_event_missed(event->definition) :
				0;
	char message[EVENT_NAME_SIZE + 384];

	if (!in_bpf && !in_kprobe)
		return 0;
	snprintf(
		message, sizeof(message),
		"the kernel skipped %" PRIu64
		" hits of %s, in any process, because they came while %s ran on their CPU; they may be the recorder's own work, or interrupts%s",
		in_bpf + in_kprobe, event->name, in_bpf ? "a BPF program" : "a kprobe",
		in_bpf ? "; --backend kmod and --backend perf keep the latter" : "");
	return note(supervisor, "hits-missing", message, err);
}

/* The report has the numbers; this is so that the user can stop and try again. */
static void warn_of_losses(struct supervisor *supervisor, const struct watchdog_report *report)
{
	static const struct {
		enum loss_cause cause;
		const char *code;
		const char *message;
	} warnings[] = {
		{ LOSS_SAMPLES, "samples-lost",
		  "samples are being lost, since the rings fill faster than they can be written; "
		  "raise -m, or lower -F or --stack-size" },
		{ LOSS_THROTTLED, "throttled",
		  "the kernel is throttling the event; lower the rate, or raise "
		  "kernel.perf_event_max_sample_rate" },
	};

	if (report->losing && event_is_probe(report->losing))
		warn_of_hot_probe(supervisor, report);
	for (size_t i = 0; i < ARRAY_SIZE(warnings); i++) {
		if (report->lost[warnings[i].cause] &&
		    !(supervisor->warned & BIT(warnings[i].cause))) {
			supervisor->warned |= BIT(warnings[i].cause);
			supervisor_notify(supervisor, warnings[i].code, warnings[i].message);
		}
	}
}

static int follow_added_cpus(struct supervisor *supervisor, struct tracedec_error *err)
{
	int cpu = supervisor->warned_of_cpu ? -1 : capture_add_cpus(supervisor->capture);
	char message[256];

	if (cpu < 0)
		return 0;
	supervisor->warned_of_cpu = true;
	snprintf(message, sizeof(message),
		 "CPU %d was added to the machine at %.1f s, and what runs on added CPUs may be "
		 "missing; start the recording again to include them",
		 cpu, seconds_so_far(supervisor));
	return note(supervisor, "samples-missing", message, err);
}

int supervisor_check(struct supervisor *supervisor, bool last, struct tracedec_error *err)
{
	struct watchdog_report report;
	int ret = follow_added_cpus(supervisor, err);
	int returned = ret || last ? 0 : capture_follow_hotplug(supervisor->capture, err);

	ret = ret ?: min(returned, 0);
	for (size_t i = 0; !ret && last && i < capture_nr_events(supervisor->capture); i++)
		ret = warn_of_skipped_hits(supervisor, i, err);
	if (ret)
		return ret;
	supervisor->checked = supervisor->queue->limit;
	if (!watchdog_check(supervisor->watchdog, supervisor->queue, &report))
		return fail_memory(err);
	supervisor->samples_lost += report.lost[LOSS_SAMPLES] + report.lost[LOSS_WITHHELD];
	warn_of_losses(supervisor, &report);
	if (returned || report.lost[LOSS_SIDE_BAND] || report.silent)
		targets_invalidate(supervisor->targets);
	if (returned && !watchdog_restart(supervisor->watchdog, supervisor->queue))
		return fail_memory(err);
	if (!report.silent || returned || last)
		return 0;
	/* What stopped the event may have stopped the side band too. */
	perf_rings_enable(&supervisor->capture->side_band);
	return handle_silence(supervisor, &report, err);
}
