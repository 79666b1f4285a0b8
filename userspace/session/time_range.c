// SPDX-License-Identifier: GPL-2.0-only
#include "base/time_of_day.h"
#include "session/time_range.h"

static int parse(const char *option, const char *text, struct time_of_day *time,
		 struct tracedec_error *err)
{
	struct strview rest = strview_of(text);

	if (time_of_day_take(&rest, time) && !strview_size(rest))
		return 0;
	return fail(
		err, -EINVAL,
		"%s takes a time of day such as 14:03, 14:03:22.5 or 2026-03-01T14:03:22Z, not \"%.100s\"",
		option, text);
}

static int check_order(const struct tracedec_open_opts *opts, struct tracedec_error *err)
{
	if (opts->to_ns && opts->to_ns <= opts->from_ns)
		return fail(err, -EINVAL, "the time range is empty: it must end after it starts");
	return 0;
}

int time_range_check(const struct tracedec_open_opts *opts, struct tracedec_error *err)
{
	struct time_of_day time;
	int ret = opts->from_time ? parse("--from", opts->from_time, &time, err) : 0;

	if (!ret && opts->to_time)
		ret = parse("--to", opts->to_time, &time, err);
	return ret ?: check_order(opts, err);
}

/* Returns how long after @realtime a time of day is, or 0 if it is not. @text has been checked. */
static u64 offset_of(const char *text, u64 realtime)
{
	struct strview rest = strview_of(text);
	struct time_of_day time;
	s64 when;

	time_of_day_take(&rest, &time);
	when = time_of_day_resolve(&time, realtime);
	return when > 0 && (u64)when > realtime ? when - realtime : 0;
}

int time_range_resolve(struct tracedec_open_opts *opts, u64 realtime, struct tracedec_error *err)
{
	if (!opts->from_time && !opts->to_time)
		return 0;
	if (!realtime)
		return fail(
			err, -EINVAL,
			"the trace does not give the time of day, which perf records only with -k; give --from and --to in seconds from its start");
	if (opts->from_time)
		opts->from_ns = offset_of(opts->from_time, realtime);
	if (opts->to_time)
		opts->to_ns = offset_of(opts->to_time, realtime);
	if (opts->to_time && !opts->to_ns)
		return fail(err, -ERANGE, "--to %s is before the trace, which starts at %s",
			    opts->to_time, time_of_day_format_date(realtime).text);
	return check_order(opts, err);
}

int time_range_check_end(const struct tracedec_open_opts *opts,
			 const struct tracedec_status *status, struct tracedec_error *err)
{
	u64 length = status->end_ns - status->start_ns;

	if (!opts->from_time || opts->from_ns <= length)
		return 0;
	return fail(err, -ERANGE, "--from %s is outside the trace, which runs from %s to %s",
		    opts->from_time, time_of_day_format_date(status->realtime_ns).text,
		    time_of_day_format_date(status->realtime_ns + length).text);
}
