// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "output/report/slices.h"
#include "profile/accumulator.h"
#include "session/inspect.h"

#define COARSER "use longer slices, or keep less with --from, --to or --pid"

static int read_marks(struct slices *slices, const char *path, struct tracedec_error *err)
{
	struct time_buckets *buckets = &slices->accumulator->buckets;
	int ret = marks_read(&slices->marks, path, err);

	if (ret)
		return ret;
	array_for_each(mark, &slices->marks.all) {
		if (!array_push(&slices->mark_times, mark->time_ns))
			return fail_memory(err);
	}
	buckets->boundaries = slices->mark_times.items;
	buckets->nr_boundaries = slices->mark_times.count;
	return 0;
}

static int check_clock(const struct slices *slices, const char *path, struct tracedec_error *err)
{
	const struct tracedec_profile *whole = slices->whole;
	u64 first = slices->marks.all.items[0].time_ns;
	u64 last = slices->marks.all.items[slices->marks.all.count - 1].time_ns;

	if (first <= whole->end_ns && last > whole->start_ns)
		return 0;
	return fail(err, -ERANGE,
		    "the marks of %s run from %" PRIu64 " to %" PRIu64
		    " ns, but the trace from %" PRIu64 " to %" PRIu64
		    " ns; take marks from CLOCK_MONOTONIC, in nanoseconds, during the recording",
		    path, first, last, whole->start_ns, whole->end_ns);
}

int slice_profile_init(struct slice_profile *sum, const struct slices *slices,
		       const struct slice *slice, struct tracedec_error *err)
{
	*sum = (struct slice_profile){
		.slice = slice,
		.aggregate = time_buckets_sum(&slices->accumulator->buckets, slice->bucket),
	};
	if (sum->aggregate)
		sum->profile = aggregate_finish(sum->aggregate, slices->whole->counter);
	return sum->profile ? 0 : fail_memory(err);
}

void slice_profile_free(struct slice_profile *sum)
{
	aggregate_free(sum->aggregate);
}

static int weigh_slice(const struct slices *slices, struct slice *slice,
		       const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	struct slice_profile sum;
	struct view view = {};
	int ret = slice_profile_init(&sum, slices, slice, err);

	if (sum.profile) {
		slice->samples = sum.profile->samples;
		ret = opts->marks ? 0 : view_init(&view, sum.profile, opts, err);
		slice->weight = view.total;
	}
	view_free(&view);
	slice_profile_free(&sum);
	return ret;
}

static int add_slice(struct slices *slices, const struct time_bucket *bucket,
		     const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	u64 start = max(bucket->start_ns, slices->whole->start_ns);
	u64 end = max(start, min(bucket->end_ns, slices->whole->end_ns));
	struct slice slice = {
		.start_ns = start,
		.end_ns = end,
		.traced_ns = end - start,
		.bucket = bucket->index,
	};
	int ret = weigh_slice(slices, &slice, opts, err);
	char number[24];

	if (ret)
		return ret;
	if (slices->marks.all.count) {
		slice.start_ns = bucket->start_ns;
		slice.end_ns = bucket->end_ns;
		slice.label = slices->marks.all.items[bucket->index].label;
	}
	if (slices->marks.realtime_ns)
		slice.realtime_ns =
			slices->marks.realtime_ns + slice.start_ns - slices->marks.start_ns;
	if (!slice.label) {
		snprintf(number, sizeof(number), "%" PRIu64, bucket->index);
		slice.label = arena_strdup(&slices->marks.labels, number);
	}
	slices->samples += slice.samples;
	return slice.label && array_push(&slices->all, slice) ? 0 : fail_memory(err);
}

static int make_slices(struct slices *slices, struct tracedec_session *session,
		       const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	int ret = session_accumulate(session, slices->accumulator, err);

	if (ret)
		return ret;
	slices->whole = &slices->accumulator->profile;
	if (slices->whole->nr_entries && !slices->whole->end_ns)
		return fail(
			err, -EINVAL,
			"the trace has no times to slice by; add the field \"time\" to \"perf script -F\"");
	ret = opts->marks ? check_clock(slices, opts->marks, err) : 0;
	array_for_each(bucket, &slices->accumulator->buckets.finished)
		ret = ret ?: add_slice(slices, bucket, opts, err);
	return ret;
}

/* Adds the remedy to a failure that comes from slices that are too short. */
static int explain_failure(const struct time_buckets *buckets, int code, struct tracedec_error *err)
{
	bool splits = buckets->splits > MAX_SPAN_SPLITS;

	if (buckets->over_limit)
		return fail(err, code, "slicing so finely passes the limit of %s %s; " COARSER,
			    text_count(splits ? MAX_SPAN_SPLITS : MAX_TIME_BUCKETS).text,
			    splits ? "waits split at a boundary" : "slices");
	if (code == -ENOMEM && buckets->open.count > 1)
		return fail(err, code, "out of memory at %s slices; " COARSER,
			    text_count(buckets->open.count).text);
	return code;
}

int slices_read(struct slices *slices, struct tracedec_session *session,
		const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	const struct tracedec_status *status;
	int ret = session_read_start(session, err) ?: tracedec_status(session, &status, err);

	if (ret)
		return ret;
	slices->marks.start_ns = status->start_ns;
	slices->marks.realtime_ns = status->realtime_ns;
	slices->accumulator = accumulator_new();
	if (!slices->accumulator)
		return fail_memory(err);
	if (opts->marks)
		ret = read_marks(slices, opts->marks, err);
	else
		slices->accumulator->buckets.interval_ns = opts->interval_ns;
	ret = ret ?: make_slices(slices, session, opts, err);
	return explain_failure(&slices->accumulator->buckets, ret, err);
}

void slices_free(struct slices *slices)
{
	accumulator_free(slices->accumulator);
	array_free(&slices->all);
	array_free(&slices->mark_times);
	marks_free(&slices->marks);
}
