// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <tracedec/live.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/requests.h"
#include "agent/sender.h"
#include "base/clock.h"
#include "profile/accumulator.h"
#include "session/inspect.h"

/* Nobody waits for an event, so the threads need not wake more often than this. */
#define MAX_LATENCY_NS NSEC_PER_SEC

/* Each event goes into the sums at once, so the session retains hardly any. */
#define RETAIN_NS (100 * NSEC_PER_MSEC)

const char *const agent_protocol_names[] = { "pyroscope", "parca", "otlp", NULL };
static const struct protocol *const protocols[] = { &protocol_pyroscope, &protocol_parca,
						    &protocol_otlp };

struct agent {
	const struct agent_opts *opts;
	const struct protocol *protocol;
	struct series_labels labels;
	struct spool *spool;
	struct http *http;
	struct sender *sender;
	struct tracedec_session *session;
	u64 interval_end;
	u64 snapshot_at; /* the time that a requested snapshot must reach, or 0 */
	unsigned int snapshots;
	volatile sig_atomic_t snapshot_requested;
};

static int open_session(struct agent *agent, struct tracedec_error *err)
{
	const struct agent_opts *opts = agent->opts;
	u64 batches = (opts->every_ns - 1) / MAX_LATENCY_NS + 1;
	const struct tracedec_open_opts decode = {
		.size = sizeof(decode),
		.flags = opts->blocked ? TRACEDEC_OPEN_SPANS : 0,
	};
	const struct tracedec_live_opts retain = {
		.size = sizeof(retain),
		.flags = opts->record->keep ? TRACEDEC_LIVE_SAVE : 0,
		.retain_ns = RETAIN_NS,
		.latency_ns = opts->every_ns / batches,
		.health_ns = opts->every_ns + 4 * MAX_LATENCY_NS,
		.save_bytes = opts->record->keep,
	};

	return tracedec_live_open(opts->record, &decode, &retain, &agent->session, err);
}

int agent_open(const struct agent_opts *opts, struct agent **result, struct tracedec_error *err)
{
	struct agent *agent = calloc(1, sizeof(*agent));
	int ret;

	if (!agent)
		return fail_memory(err);
	agent->opts = opts;
	agent->protocol = protocols[opts->protocol];
	ret = series_labels_init(&agent->labels, opts->labels, agent->protocol, err);
	ret = ret ?: http_new(opts, agent->protocol, &agent->http, err);
	ret = ret ?: spool_open(opts, agent_protocol_names[opts->protocol], &agent->spool, err);
	ret = ret ?: open_session(agent, err);
	ret = ret   ?:
		      sender_start(opts, agent->protocol, agent->spool, agent->http, &agent->sender,
				   err);
	if (ret)
		agent_close(agent);
	else
		*result = agent;
	return ret;
}

void agent_close(struct agent *agent)
{
	if (!agent)
		return;
	sender_finish(agent->sender);
	tracedec_close(agent->session);
	spool_close(agent->spool);
	http_free(agent->http);
	series_labels_free(&agent->labels);
	free(agent);
}

static void write_snapshot(struct agent *agent)
{
	const struct agent_opts *opts = agent->opts;
	char path[PATH_MAX + 16];
	struct tracedec_error err;

	if (!opts->record->keep) {
		opts->print_line("there is no snapshot to write without --keep");
		return;
	}
	do
		snprintf(path, sizeof(path), "%s.%u", opts->snapshot_path, ++agent->snapshots);
	while (!access(path, F_OK));
	if (tracedec_live_save(agent->session, path, &err))
		opts->print_line("warning: %s", err.message);
	else
		opts->print_line("wrote the newest samples to %s", path);
}

static void serve_snapshot_request(struct agent *agent, bool ended)
{
	if (agent->snapshot_requested && !agent->snapshot_at) {
		agent->snapshot_requested = false;
		agent->snapshot_at = clock_now();
	}
	if (agent->snapshot_at && (ended || session_time(agent->session) >= agent->snapshot_at)) {
		agent->snapshot_at = 0;
		write_snapshot(agent);
	}
}

/* Returns 1 at the end of the interval, 0 at the end of the capture, or a negative errno value. */
static int sum_interval(struct agent *agent, struct accumulator *sums, struct tracedec_error *err)
{
	struct pollfd ready = { .fd = tracedec_live_fd(agent->session), .events = POLLIN };
	struct tracedec_session *session = agent->session;
	int ret = session_accumulate_begin(session, sums, err);

	while (!ret) {
		poll(&ready, 1, -1);
		ret = session_accumulate_more(session, sums, agent->interval_end, err);
		serve_snapshot_request(agent, tracedec_live_summary(session));
		if (tracedec_live_summary(session) || session_time(session) >= agent->interval_end)
			break;
	}
	return ret ?: session_accumulate_end(session, sums, err) ?: !tracedec_live_summary(session);
}

static int push_interval(struct agent *agent, const struct tracedec_profile *profile, bool is_last,
			 struct tracedec_error *err)
{
	const struct tracedec_status *status;
	struct interval interval = {};
	int ret = tracedec_live_status(agent->session, profile->start_ns,
				       is_last ? 0 : profile->end_ns, &status, err);

	ret = ret ?: interval_split(&interval, profile, status, agent->opts->blocked, err);
	ret = ret ?: requests_write(&interval, agent->protocol, &agent->labels, agent->spool, err);
	interval_free(&interval);
	sender_wake(agent->sender);
	return ret;
}

int agent_run(struct agent *agent, s64 *command_status, struct tracedec_error *err)
{
	int ret, more;

	agent->interval_end = clock_now();
	do {
		struct accumulator *sums = accumulator_new();

		do
			agent->interval_end += agent->opts->every_ns;
		while (agent->interval_end <= session_time(agent->session));
		more = sums ? sum_interval(agent, sums, err) : fail_memory(err);
		ret = more < 0 ? more : push_interval(agent, &sums->profile, !more, err);
		accumulator_free(sums);
	} while (!ret && more);
	if (!ret)
		*command_status = tracedec_live_summary(agent->session)->command_status;
	return ret;
}

void agent_stop(struct agent *agent)
{
	tracedec_live_stop(agent->session);
}

void agent_request_snapshot(struct agent *agent)
{
	agent->snapshot_requested = true;
}
