// SPDX-License-Identifier: GPL-2.0-only
/* Passing the events of a session to an accumulator: those of a time range, or the unread ones. */
#include "base/clock.h"
#include "session/session.h"

struct receiver {
	struct tracedec_session *session;
	struct accumulator *accumulator;
	u64 start; /* spans count from here */
};

static bool is_live(const struct tracedec_session *session)
{
	return session->ops->catch_up;
}

static bool delivers_spans(const struct tracedec_session *session)
{
	return session->shared.opts.flags & TRACEDEC_OPEN_SPANS;
}

static int begin(struct tracedec_session *session, struct accumulator *accumulator, u64 start,
		 u64 end, struct tracedec_error *err)
{
	bool cpus = session->shared.opts.flags & TRACEDEC_OPEN_CPUS;
	struct aggregate *whole = aggregate_new(start, end, delivers_spans(session), cpus);

	if (!whole)
		return fail_memory(err);
	accumulator->buckets.cpus = cpus;
	accumulator_begin(accumulator, whole, &session->accumulators);
	return 0;
}

/* The range of the profile is the part of @start to @end that was decoded and passes the filters. */
static int finish(struct tracedec_session *session, struct accumulator *accumulator,
		  const struct tracedec_counter *counter, u64 start, u64 end,
		  struct tracedec_error *err)
{
	const struct accounting *accounting = &session->accounting;

	if (!counter && !session->shared.opts.event &&
	    session->shared.opts.flags & TRACEDEC_OPEN_VALUES)
		counter = counters_first_with_values(&accounting->counters);
	start = max(start, accounting_from(accounting));
	end = min(end, accounting_until(accounting));
	end = min(end, accounting->status.end_ns);
	return accumulator_finish(accumulator, counter, start, max(start, end), err);
}

static int add_event(const struct tracedec_event *event, void *arg, struct tracedec_error *err)
{
	struct receiver *to = arg;
	u64 end = event->time_ns + event->duration_ns;
	struct tracedec_event rest;

	/* A file tells its start only when its first event has been decoded. */
	if (!to->accumulator->buckets.open.count)
		to->accumulator->buckets.origin_ns = to->session->accounting.status.start_ns;
	if (event->activity == TRACEDEC_SAMPLE || event->time_ns >= to->start)
		return accumulator_add(to->accumulator, event, err);
	if (end <= to->start)
		return 0;
	rest = *event;
	rest.time_ns = to->start;
	rest.duration_ns = end - to->start;
	return accumulator_add(to->accumulator, &rest, err);
}

/* Adds the spans that are still open in a running capture, as if they ended now. */
static int add_open_spans(struct receiver *to, struct tracedec_error *err)
{
	struct accounting *accounting = &to->session->accounting;
	int ret = 0;

	if (to->session->ended)
		return 0;
	accounting->events.count = 0;
	if (accounting_open_spans(accounting))
		return fail_memory(err);
	array_for_each(span, &accounting->events)
		ret = ret ?: add_event(span, to, err);
	return ret;
}

static int for_each_event(struct tracedec_session *session, u64 deadline,
			  int (*fn)(const struct tracedec_event *event, void *arg,
				    struct tracedec_error *err),
			  void *arg, struct tracedec_error *err)
{
	const struct tracedec_event *event;
	int ret;

	while ((ret = session_next_until(session, deadline, &event, err)) > 0) {
		ret = fn(event, arg, err);
		if (ret)
			return ret;
	}
	return ret == -EAGAIN ? 0 : ret;
}

int session_for_each_event(struct tracedec_session *session,
			   int (*fn)(const struct tracedec_event *event, void *arg,
				     struct tracedec_error *err),
			   void *arg, struct tracedec_error *err)
{
	return for_each_event(session, clock_now(), fn, arg, err);
}

int session_accumulate_begin(struct tracedec_session *session, struct accumulator *accumulator,
			     struct tracedec_error *err)
{
	if (is_live(session))
		session->accumulated_until =
			max(session->accumulated_until, session->accounting.status.retained_ns);
	return begin(session, accumulator, 0, UINT64_MAX, err);
}

static struct receiver receiver_of(struct tracedec_session *session,
				   struct accumulator *accumulator)
{
	return (struct receiver){ session, accumulator,
				  is_live(session) ? session->accumulated_until : 0 };
}

int session_accumulate_more(struct tracedec_session *session, struct accumulator *accumulator,
			    u64 deadline, struct tracedec_error *err)
{
	struct receiver to = receiver_of(session, accumulator);

	return for_each_event(session, deadline, add_event, &to, err);
}

int session_accumulate_end(struct tracedec_session *session, struct accumulator *accumulator,
			   struct tracedec_error *err)
{
	const struct tracedec_status *status = &session->accounting.status;
	struct receiver to = receiver_of(session, accumulator);
	int ret = delivers_spans(session) ? add_open_spans(&to, err) : 0;

	if (ret)
		return ret;
	if (!accumulator->buckets.open.count)
		accumulator->buckets.origin_ns = status->start_ns;
	session->accumulated_until = status->end_ns;
	return finish(session, accumulator, NULL, to.start, UINT64_MAX, err);
}

int session_accumulate(struct tracedec_session *session, struct accumulator *accumulator,
		       struct tracedec_error *err)
{
	int ret = session_accumulate_begin(session, accumulator, err);

	ret = ret ?: session_accumulate_more(session, accumulator, clock_now(), err);
	return ret ?: session_accumulate_end(session, accumulator, err);
}

static int accumulate_range(struct tracedec_session *session, struct accumulator *accumulator,
			    u64 start, u64 end, struct tracedec_error *err)
{
	const char *event = session->shared.opts.event;
	struct receiver to = { .session = session, .accumulator = accumulator };
	int ret = begin(session, accumulator, start, end, err);

	ret = ret ?: session->ops->accumulate(session, start, accumulator, err);
	ret = ret ?: add_open_spans(&to, err);
	if (ret)
		return ret;
	return finish(session, accumulator,
		      event ? counters_named(&session->accounting.counters, event) : NULL, start,
		      end, err);
}

int tracedec_profile(struct tracedec_session *session, uint64_t start_ns, uint64_t end_ns,
		     struct tracedec_profile **profile, struct tracedec_error *err)
{
	const struct tracedec_status *status = &session->accounting.status;
	struct accumulator *accumulator;
	u64 first, last;
	int ret;

	end_ns = end_ns ?: UINT64_MAX;
	if (end_ns < start_ns)
		return fail(err, -EINVAL, "the time range ends before it starts");
	ret = is_live(session) ? session->ops->catch_up(session, err) : 0;
	if (ret < 0)
		return ret;
	accumulator = accumulator_new();
	if (!accumulator)
		return fail_memory(err);
	first = is_live(session) ? max(start_ns, status->retained_ns) : start_ns;
	ret = accumulate_range(session, accumulator, first, end_ns, err);
	if (ret) {
		accumulator_free(accumulator);
		return ret;
	}
	first = max(start_ns, status->start_ns);
	last = min(end_ns, status->retained_ns);
	accumulator->profile.expired_ns = start_ns && last > first ? last - first : 0;
	*profile = &accumulator->profile;
	return 0;
}

void tracedec_profile_free(struct tracedec_profile *profile)
{
	if (profile)
		accumulator_free(container_of(profile, struct accumulator, profile));
}
