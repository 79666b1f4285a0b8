// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/table.h"
#include "output/report/slices.h"
#include "profile/aggregate.h"

#define MAX_SLICES MAX_MARKS
#define MAX_SPLITS 30000000 /* of a span at a boundary; each may cost a slice an entry */
#define COARSER "use longer slices, or keep less with --from, --to or --pid"

struct open_slice {
	u64 index;
	struct aggregate *aggregate;
};

struct slicer {
	struct slices *slices;
	u64 interval_ns; /* or 0, with marks */
	u64 origin_ns; /* where interval 0 starts: with the trace */
	struct table open;
	struct aggregate *whole;
	u64 splits;
};

/* Where slice @index starts, and the one before it ends. */
static u64 boundary(const struct slicer *slicer, u64 index)
{
	u64 time;

	if (!slicer->interval_ns)
		return slicer->slices->marks.all.items[index].time_ns;
	if (__builtin_mul_overflow(index, slicer->interval_ns, &time) ||
	    __builtin_add_overflow(time, slicer->origin_ns, &time))
		return UINT64_MAX;
	return time;
}

/* The slice that holds @time, or the nearest. */
static u64 index_at(const struct slicer *slicer, u64 time)
{
	u64 low = 0, high = slicer->slices->marks.all.count - 1;

	if (slicer->interval_ns)
		return (max(time, slicer->origin_ns) - slicer->origin_ns) / slicer->interval_ns;
	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;

		if (boundary(slicer, middle) <= time)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static int too_many(struct tracedec_error *err, const char *what, u64 limit)
{
	return fail(err, -E2BIG, "slicing so finely passes the limit of %s %s; " COARSER,
		    text_count(limit).text, what);
}

static struct open_slice *open_slice(struct slicer *slicer, u64 index)
{
	struct open_slice *slice = table_add(&slicer->open, &index);

	if (slice && !slice->aggregate)
		slice->aggregate =
			aggregate_new(boundary(slicer, index), boundary(slicer, index + 1), true);
	return slice && slice->aggregate ? slice : NULL;
}

static int add_event(struct slicer *slicer, const struct tracedec_event *event,
		     struct tracedec_error *err)
{
	u64 length = event->activity == TRACEDEC_SAMPLE ? 1 : max(event->duration_ns, (u64)1);
	u64 first = index_at(slicer, event->time_ns);
	u64 last = max(first, index_at(slicer, event->time_ns + length - 1));

	if (last - first > MAX_SLICES || slicer->open.count > MAX_SLICES ||
	    (slicer->open.count &&
	     first > ((struct open_slice *)table_at(&slicer->open, 0))->index + MAX_SLICES))
		return too_many(err, "slices", MAX_SLICES);
	slicer->splits += last - first;
	if (slicer->splits > MAX_SPLITS)
		return too_many(err, "waits split at a boundary", MAX_SPLITS);
	for (u64 step = 0; step <= last - first; step++) {
		struct open_slice *slice = open_slice(slicer, first + step);

		if (!slice || aggregate_add(slice->aggregate, event))
			return fail_memory(err);
	}
	return aggregate_add(slicer->whole, event) ? fail_memory(err) : 0;
}

static int read_events(struct slicer *slicer, struct tracedec_session *session,
		       struct tracedec_error *err)
{
	const struct tracedec_event *event;
	const struct tracedec_status *status;
	int more = tracedec_next(session, &event, err);
	int ret = more < 0 ? more : tracedec_status(session, &status, err);

	if (ret)
		return ret;
	slicer->origin_ns = status->start_ns;
	for (; more > 0; more = tracedec_next(session, &event, err)) {
		ret = add_event(slicer, event, err);
		if (ret)
			return ret;
	}
	return more;
}

/* The session knows the range that its filters leave, and the idle samples that it kept back. */
static int finish_whole(struct slicer *slicer, struct tracedec_session *session,
			struct tracedec_error *err)
{
	struct tracedec_profile *whole = aggregate_finish(slicer->whole, NULL), *rest;
	int ret;

	slicer->whole = NULL;
	slicer->slices->whole = whole;
	ret = whole ? tracedec_profile(session, 0, 0, &rest, err) : fail_memory(err);
	if (ret)
		return ret;
	whole->start_ns = rest->start_ns;
	whole->end_ns = rest->end_ns;
	whole->idle = rest->idle;
	tracedec_profile_free(rest);
	return 0;
}

static int check_clock(const struct slicer *slicer, const char *path, struct tracedec_error *err)
{
	const struct tracedec_profile *whole = slicer->slices->whole;
	u64 first = boundary(slicer, 0),
	    last = boundary(slicer, slicer->slices->marks.all.count - 1);

	if (first <= whole->end_ns && last > whole->start_ns)
		return 0;
	return fail(err, -ERANGE,
		    "the marks of %s run from %" PRIu64 " to %" PRIu64
		    " ns, but the trace from %" PRIu64 " to %" PRIu64
		    " ns; take marks from CLOCK_MONOTONIC, in nanoseconds, during the recording",
		    path, first, last, whole->start_ns, whole->end_ns);
}

static bool close_slice(struct slicer *slicer, u64 index)
{
	struct slices *slices = slicer->slices;
	const struct tracedec_profile *whole = slices->whole;
	struct open_slice *open = open_slice(slicer, index);
	struct slice *slice = open ? array_add(&slices->all) : NULL;
	char number[24];
	u64 start, end;

	if (!slice)
		return false;
	*slice = (struct slice){ .start_ns = boundary(slicer, index),
				 .end_ns = boundary(slicer, index + 1),
				 .profile = aggregate_finish(open->aggregate, whole->counter) };
	open->aggregate = NULL;
	start = max(slice->start_ns, whole->start_ns);
	end = max(start, min(slice->end_ns, whole->end_ns));
	slice->traced_ns = end - start;
	if (slicer->interval_ns) {
		slice->start_ns = start;
		slice->end_ns = end;
	} else {
		slice->label = slices->marks.all.items[index].label;
	}
	if (!slice->label) {
		snprintf(number, sizeof(number), "%" PRIu64, index);
		slice->label = arena_strdup(&slices->marks.labels, number);
	}
	slices->samples += slice->profile ? slice->profile->samples : 0;
	return slice->label && slice->profile;
}

static int close_slices(struct slicer *slicer, struct tracedec_error *err)
{
	const struct tracedec_profile *whole = slicer->slices->whole;
	u64 first = 0, last = slicer->slices->marks.all.count - 2;
	const struct open_slice *open;

	if (slicer->interval_ns) {
		first = index_at(slicer, whole->start_ns);
		last = index_at(slicer, max(whole->end_ns, whole->start_ns + 1) - 1);
		table_for_each(open, &slicer->open)
			last = max(last, open->index);
	}
	if (last - first >= MAX_SLICES)
		return too_many(err, "slices", MAX_SLICES);
	for (u64 step = 0; step <= last - first; step++) {
		if (!close_slice(slicer, first + step))
			return fail_memory(err);
	}
	return 0;
}

int slices_read(struct slices *slices, struct tracedec_session *session,
		const struct tracedec_view_opts *opts, struct tracedec_error *err)
{
	struct slicer slicer = { .slices = slices,
				 .interval_ns = opts->marks ? 0 : opts->interval_ns,
				 .open = TABLE(struct open_slice, index),
				 .whole = aggregate_new(0, UINT64_MAX, true) };
	int ret = slicer.whole ? 0 : fail_memory(err);
	struct open_slice *open;

	if (opts->marks)
		ret = ret ?: marks_read(&slices->marks, opts->marks, err);
	ret = ret ?: read_events(&slicer, session, err);
	ret = ret ?: finish_whole(&slicer, session, err);
	if (!ret && slices->whole->nr_entries && !slices->whole->end_ns)
		ret = fail(
			err, -EINVAL,
			"the trace has no times to slice by; add the field \"time\" to \"perf script -F\"");
	if (opts->marks)
		ret = ret ?: check_clock(&slicer, opts->marks, err);
	ret = ret ?: close_slices(&slicer, err);
	if (ret == -ENOMEM && slicer.open.count > 1)
		ret = fail(err, ret, "out of memory at %s slices; " COARSER,
			   text_count(slicer.open.count).text);
	table_for_each(open, &slicer.open)
		aggregate_free(open->aggregate);
	table_free(&slicer.open);
	aggregate_free(slicer.whole);
	return ret;
}

void slices_free(struct slices *slices)
{
	array_for_each(slice, &slices->all)
		tracedec_profile_free(slice->profile);
	array_free(&slices->all);
	tracedec_profile_free(slices->whole);
	marks_free(&slices->marks);
}
