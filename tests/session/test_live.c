// SPDX-License-Identifier: GPL-2.0-only
/*
 * Live sessions through the public API, on tests/workloads/churn. Each takes the first back end
 * that works.
 */
#include <poll.h>
#include <tracedec/live.h>
#include <tracedec/views.h>

#include "base/clock.h"
#include "support/may_record.h"

#include <kselftest_harness.h>

FIXTURE(live)
{
	struct tracedec_session *session;
	struct tracedec_error err;
};

FIXTURE_SETUP(live)
{
	self->session = NULL;
}

FIXTURE_TEARDOWN(live)
{
	tracedec_close(self->session);
}

static const struct tracedec_open_opts with_spans = { sizeof(with_spans), TRACEDEC_OPEN_SPANS };

static int open_on_churn(FIXTURE_DATA(live) * self, const char *seconds, u32 frequency,
			 struct tracedec_live_opts retain)
{
	char churn[256];
	const char *command[] = { churn, seconds, NULL };
	struct tracedec_record_opts record = { sizeof(record), .frequency = frequency,
					       .command = command };

	snprintf(churn, sizeof(churn), "%s/tests/bench/churn", getenv("TRACEDEC_BUILD") ?: "build");
	retain.size = sizeof(retain);
	return tracedec_live_open(&record, &with_spans, &retain, &self->session, &self->err);
}

#define OPEN_ON_CHURN(seconds, frequency, ...)                                \
	do {                                                                  \
		struct tracedec_live_opts retain = { __VA_ARGS__ };           \
                                                                              \
		SKIP_UNLESS_MAY_RECORD();                                     \
		ASSERT_EQ(0, open_on_churn(self, seconds, frequency, retain)) \
		TH_LOG("%s", self->err.message);                              \
	} while (0)

/* Waits for data and decodes it. Returns as tracedec_live_update() does. */
static int pump(struct tracedec_session *session)
{
	struct pollfd data = { .fd = tracedec_live_fd(session), .events = POLLIN };

	poll(&data, 1, -1);
	return tracedec_live_update(session, NULL);
}

static char *fold(const struct tracedec_profile *profile, enum tracedec_time time)
{
	const struct tracedec_view_opts view = { .size = sizeof(view), .time = time };
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	tracedec_export_folded(profile, &view, out, NULL);
	fclose(out);
	return text;
}

static void keep_most(struct tracedec_live_usage *most, const struct tracedec_live_usage *now)
{
	most->bytes = max(most->bytes, now->bytes);
	most->events = max(most->events, now->events);
	most->interned = max(most->interned, now->interned);
	most->threads = max(most->threads, now->threads);
	most->mappings = max(most->mappings, now->mappings);
	most->jit_names = max(most->jit_names, now->jit_names);
}

TEST_F_TIMEOUT(live, tables_empty_when_what_filled_them_has_expired, 300)
{
	const char *command[] = { "sh", "-c",
				  "${TRACEDEC_BUILD:-build}/tests/bench/churn 3; exec sleep 250",
				  NULL };
	struct tracedec_record_opts record = { sizeof(record), .command = command };
	struct tracedec_live_opts retain = { sizeof(retain), .retain_ns = NSEC_PER_SEC };
	struct tracedec_live_usage most = {};
	const struct tracedec_live_usage *now;
	struct tracedec_profile *held = NULL;
	char *before = NULL, *after;

	SKIP_UNLESS_MAY_RECORD();
	ASSERT_EQ(0, tracedec_live_open(&record, &with_spans, &retain, &self->session, &self->err))
	TH_LOG("%s", self->err.message);
	do {
		ASSERT_EQ(1, pump(self->session));
		now = tracedec_live_usage(self->session);
		keep_most(&most, now);
		if (!held && now->events > 20 && now->jit_names > 3) {
			ASSERT_EQ(0, tracedec_profile(self->session, 0, 0, &held, NULL));
			before = fold(held, TRACEDEC_TIME_WALL);
		}
	} while (!held || now->events || now->threads > 1 || now->jit_names);

	/* A profile keeps its stacks through any number of sweeps, and no longer than it is kept. */
	after = fold(held, TRACEDEC_TIME_WALL);
	EXPECT_STREQ(before, after);
	tracedec_profile_free(held);
	while (tracedec_live_usage(self->session)->interned > 100)
		ASSERT_EQ(1, pump(self->session));
	now = tracedec_live_usage(self->session);
	EXPECT_GT(most.interned, 1000);
	EXPECT_GT(most.threads, 2);
	EXPECT_GT(most.mappings, 50);
	EXPECT_LT(now->mappings, 20);
	EXPECT_LT(now->images, 6);
	free(before);
	free(after);
}

TEST_F_TIMEOUT(live, bytes_are_bounded_and_a_query_past_the_ring_says_so, 300)
{
	const struct tracedec_status *status;
	struct tracedec_live_usage most = {};
	struct tracedec_profile *profile;

	OPEN_ON_CHURN("250", 10000, .retain_ns = 1000 * NSEC_PER_SEC, .retain_bytes = MIB);
	do {
		ASSERT_EQ(1, pump(self->session));
		keep_most(&most, tracedec_live_usage(self->session));
		ASSERT_EQ(0, tracedec_status(self->session, &status, NULL));
	} while (status->retained_ns < status->start_ns + 2 * NSEC_PER_SEC);
	/* A batch is decoded before its cost is known, and a busy machine makes batches long. */
	EXPECT_LT(most.bytes, 2 * MIB);
	ASSERT_EQ(0, tracedec_profile(self->session, status->start_ns, 0, &profile, NULL));
	EXPECT_GE(profile->expired_ns, 2 * NSEC_PER_SEC);
	EXPECT_EQ(status->start_ns + profile->expired_ns, profile->start_ns);
	EXPECT_LT(profile->samples, status->samples);
	tracedec_profile_free(profile);
}

/* No frame points to the module that carries this warning, and long batches outlast a sweep. */
TEST_F_TIMEOUT(live, a_warning_about_debug_information_survives_a_sweep, 300)
{
	static const char script[] =
		"echo 'this is not DWARF' >$0.junk && "
		"objcopy --update-section .debug_info=$0.junk "
		"${TRACEDEC_BUILD:-build}/tests/bench/churn $0 && rm $0.junk && chmod +x $0 && "
		"exec $0 9";
	char path[] = "/tmp/tracedec-live-XXXXXX";
	const char *command[] = { "sh", "-c", script, path, NULL };
	struct tracedec_record_opts record = { sizeof(record), .command = command };
	struct tracedec_open_opts decode = { sizeof(decode), TRACEDEC_OPEN_INLINE };
	struct tracedec_live_opts retain = { sizeof(retain), .latency_ns = 250 * NSEC_PER_MSEC };
	const struct tracedec_status *status;
	size_t warnings = 0;

	SKIP_UNLESS_MAY_RECORD();
	close(mkstemp(path));
	ASSERT_EQ(0, tracedec_live_open(&record, &decode, &retain, &self->session, &self->err))
	TH_LOG("%s", self->err.message);
	while (pump(self->session) > 0)
		;
	unlink(path);
	ASSERT_EQ(0, tracedec_status(self->session, &status, NULL));
	for (size_t i = 0; i < status->nr_health; i++)
		warnings += !strcmp(status->health[i]->code, "debug-info-unreadable") &&
			    strstr(status->health[i]->message, path);
	EXPECT_EQ(1, warnings);
}

struct count {
	u64 samples;
	u64 out_of_order;
};

static int count_sample(const struct tracedec_event *event, void *arg)
{
	struct count *count = arg;

	if (event->activity != TRACEDEC_SAMPLE)
		return 0;
	count->out_of_order += event->number != ++count->samples;
	return 0;
}

TEST_F_TIMEOUT(live, gives_the_profile_that_its_saved_records_give, 300)
{
	char path[] = "/tmp/tracedec-live-XXXXXX", old[64];
	struct tracedec_profile *live, *saved;
	struct tracedec_session *file;
	struct count count = {};
	int ret;

	OPEN_ON_CHURN("1", 0, .flags = TRACEDEC_LIVE_SAVE, .retain_ns = 1000 * NSEC_PER_SEC);
	while ((ret = tracedec_dispatch(self->session, count_sample, &count, NULL)) == -EAGAIN)
		pump(self->session);
	ASSERT_EQ(0, ret);
	EXPECT_GT(count.samples, 20);
	EXPECT_EQ(0, count.out_of_order);
	EXPECT_EQ(tracedec_live_summary(self->session)->samples, count.samples);

	close(mkstemp(path));
	ASSERT_EQ(0, tracedec_live_save(self->session, path, NULL));
	ASSERT_EQ(0, tracedec_open(path, &with_spans, &file, NULL));
	snprintf(old, sizeof(old), "%s.old", path);
	unlink(path);
	unlink(old);
	ASSERT_EQ(0, tracedec_profile(self->session, 0, 0, &live, NULL));
	ASSERT_EQ(0, tracedec_profile(file, 0, 0, &saved, NULL));
	EXPECT_EQ(count.samples, saved->samples);
	for (int time = TRACEDEC_TIME_CPU; time <= TRACEDEC_TIME_WALL; time++) {
		char *from_live = fold(live, time), *from_file = fold(saved, time);

		EXPECT_STREQ(from_file, from_live);
		free(from_live);
		free(from_file);
	}
	tracedec_profile_free(live);
	tracedec_profile_free(saved);
	tracedec_close(file);
}

TEST_F_TIMEOUT(live, events_that_expire_unread_are_counted_as_lost, 300)
{
	const struct tracedec_status *status;
	const struct tracedec_event *event;
	struct count count = {};

	OPEN_ON_CHURN("2", 0, .retain_ns = 100 * NSEC_PER_MSEC);
	if (tracedec_next(self->session, &event, NULL) > 0)
		count_sample(event, &count);
	while (pump(self->session) > 0)
		;
	ASSERT_EQ(0, tracedec_dispatch(self->session, count_sample, &count, NULL));
	ASSERT_EQ(0, tracedec_status(self->session, &status, NULL));
	EXPECT_GT(status->lost, 0);
	EXPECT_EQ(status->samples, count.samples + status->lost);
}

TEST_F(live, a_retention_too_small_is_refused_with_the_minimum)
{
	EXPECT_EQ(-EINVAL,
		  open_on_churn(self, "1", 0, (struct tracedec_live_opts){ .retain_bytes = 4096 }));
	EXPECT_NE(NULL, strstr(self->err.message, "the minimum is 1 MiB"));
	EXPECT_EQ(-EINVAL,
		  open_on_churn(self, "1", 0, (struct tracedec_live_opts){ .retain_ns = 1000 }));
	EXPECT_NE(NULL, strstr(self->err.message, "the minimum is 100 ms"));
}

TEST_HARNESS_MAIN
