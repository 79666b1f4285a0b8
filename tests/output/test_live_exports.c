// SPDX-License-Identifier: GPL-2.0-only
/*
 * The views that consume events, on a live session that frees stacks while they read it.
 *
 * The target is tests/workloads/churn, whose thread "tN" runs the JIT code "jitted_N". It ends
 * before the first event is decoded, but the capture goes on.
 */
#include <malloc.h>
#include <tracedec/live.h>
#include <tracedec/views.h>

#include "session/inspect.h"
#include "support/may_record.h"

#include <kselftest_harness.h>

/* Threads with a higher number reuse the addresses of their JIT code. */
#define FIRST_REUSED_NUMBER (1 << 24)

FIXTURE(backlog)
{
	struct tracedec_session *session;
	const struct tracedec_status *status;
	struct tracedec_view_opts view;
	char path[32];
	FILE *out;
};

FIXTURE_SETUP(backlog)
{
	static const struct tracedec_open_opts decode = { sizeof(decode), TRACEDEC_OPEN_SPANS };
	static const struct tracedec_live_opts retain = { sizeof(retain), .retain_bytes = MIB,
							  .retain_ns = 100 * NSEC_PER_MSEC };
	const char *command[] = {
		"sh", "-c", "${TRACEDEC_BUILD:-build}/tests/bench/churn 3; rm $0; exec sleep 250",
		self->path, NULL
	};
	struct tracedec_record_opts record = { sizeof(record), .command = command };
	struct tracedec_error err;
	int ret;

	/* Freed memory is overwritten, so a stale pointer fails without a sanitizer too. */
	mallopt(M_PERTURB, 0xa5);
	strcpy(self->path, "/tmp/tracedec-live-XXXXXX");
	close(mkstemp(self->path));
	self->view = (struct tracedec_view_opts){ sizeof(self->view) };
	self->session = NULL;
	self->out = tmpfile();
	ret = tracedec_live_open(&record, &decode, &retain, &self->session, &err);
	if (ret)
		unlink(self->path);
	SKIP_UNLESS_MAY_RECORD();
	ASSERT_EQ(0, ret) TH_LOG("%s", err.message);
	while (!access(self->path, F_OK))
		usleep(20000);
}

FIXTURE_TEARDOWN(backlog)
{
	tracedec_close(self->session);
	fclose(self->out);
}

#define ASSERT_SWEPT_WHILE_RUNNING()                                               \
	do {                                                                       \
		ASSERT_LT(0, session_sweep_count(self->session));                  \
		ASSERT_EQ(NULL, tracedec_live_summary(self->session));             \
		ASSERT_EQ(0, tracedec_status(self->session, &self->status, NULL)); \
	} while (0)

/* Returns what has been written, and empties the file. */
static char *take_output(FILE *out)
{
	size_t size = ftell(out);
	char *text = calloc(size + 1, 1);

	rewind(out);
	if (fread(text, 1, size, out) != size || ftruncate(fileno(out), 0))
		abort();
	rewind(out);
	return text;
}

static u64 number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : UINT64_MAX;
}

struct script_counts {
	u64 samples;
	u64 right_names;
	u64 wrong_names;
};

static struct script_counts count_script(char *text)
{
	struct script_counts counts = {};
	u64 thread = UINT64_MAX;

	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		u64 code = number_after(line, " jitted_");

		if (line[0] != '\t' && line[0] != '#') {
			counts.samples++;
			thread = line[0] == 't' ? strtoull(line + 1, NULL, 10) : UINT64_MAX;
		} else if (code != UINT64_MAX && thread < FIRST_REUSED_NUMBER) {
			counts.right_names += code == thread;
			counts.wrong_names += code != thread;
		}
	}
	free(text);
	return counts;
}

TEST_F_TIMEOUT(backlog, the_script_export_has_every_sample_with_its_own_frames, 300)
{
	struct script_counts counts;

	ASSERT_EQ(0, tracedec_export_script(self->session, &self->view, self->out, NULL));
	ASSERT_SWEPT_WHILE_RUNNING();
	counts = count_script(take_output(self->out));
	EXPECT_EQ(self->status->samples, counts.samples);
	EXPECT_LT(0, counts.right_names);
	EXPECT_EQ(0, counts.wrong_names);
}

TEST_F_TIMEOUT(backlog, the_script_export_of_wall_time_keeps_its_frames, 300)
{
	struct script_counts counts;

	self->view.time = TRACEDEC_TIME_WALL;
	ASSERT_EQ(0, tracedec_export_script(self->session, &self->view, self->out, NULL));
	ASSERT_SWEPT_WHILE_RUNNING();
	counts = count_script(take_output(self->out));
	EXPECT_LT(0, counts.right_names);
	EXPECT_EQ(0, counts.wrong_names);
}

TEST_F_TIMEOUT(backlog, the_firefox_export_has_every_sample, 300)
{
	const char *key = "\"samples\":{\"length\":";
	u64 samples = 0;
	char *text;

	ASSERT_EQ(0, tracedec_export_firefox(self->session, &self->view, self->out, NULL));
	ASSERT_SWEPT_WHILE_RUNNING();
	text = take_output(self->out);
	for (const char *at = strstr(text, key); at; at = strstr(at + 1, key))
		samples += number_after(at, key);
	EXPECT_EQ(self->status->samples, samples);
	EXPECT_NE(NULL, strstr(text, "\"name\":\"t0\""));
	EXPECT_NE(NULL, strstr(text, "\"descend\""));
	free(text);
}

TEST_F_TIMEOUT(backlog, slices_have_every_sample_and_a_second_report_goes_on_from_the_first, 300)
{
	char *first, *second;
	u64 length_us;

	self->view.interval_ns = 100 * NSEC_PER_MSEC;
	self->view.flags = TRACEDEC_VIEW_JSON;
	ASSERT_EQ(0, tracedec_report(self->session, NULL, &self->view, self->out, NULL));
	ASSERT_SWEPT_WHILE_RUNNING();
	first = take_output(self->out);
	EXPECT_EQ(self->status->samples, number_after(first, "\"samples\":{\"total\":"));
	EXPECT_EQ(0, number_after(first, "\"unsliced\":"));
	EXPECT_NE(NULL, strstr(first, "\"name\":\"descend\""));

	/* The shell has waited since the start, but that time is in the first report already. */
	tracedec_live_stop(self->session);
	ASSERT_EQ(0, tracedec_report(self->session, NULL, &self->view, self->out, NULL));
	second = take_output(self->out);
	length_us = (number_after(second, "\"end_ns\":") - number_after(second, "\"start_ns\":")) /
		    NSEC_PER_USEC;
	EXPECT_EQ(number_after(first, "\"end_ns\":"), number_after(second, "\"start_ns\":"));
	EXPECT_GE(2 * length_us, number_after(second, "\"blocked_us\":"));
	free(first);
	free(second);
}

TEST_HARNESS_MAIN
