// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/capture.h"
#include "doctor/test_capture.h"

#define RING_SIZE (2 * MIB)
#define ENOUGH_STACKS 5
#define STEP_NS (5 * NSEC_PER_MSEC)
#define NAP_US 2000 /* on a slow machine a shorter one is over before the switch */
#define LONGEST_NS (300 * NSEC_PER_MSEC)

/* In user mode, which is all that some users may sample. */
static void work(void)
{
	for (u64 end = clock_now() + STEP_NS; clock_now() < end;) {
		for (volatile int i = 0; i < 10000; i++)
			;
	}
}

static void count(const struct record_queue *queue, struct test_capture *result)
{
	u32 self = gettid();

	array_for_each(record, &queue->records) {
		if (record->tid != self)
			continue;
		result->switches += record->type == RECORD_SWITCH;
		if (record->type != RECORD_SAMPLE)
			continue;
		result->samples++;
		result->stacks +=
			record->stack && record->stack->user.valid && record->stack->nr_segments;
	}
}

static int sample_self(struct backend *backend, struct test_capture *result,
		       struct tracedec_error *err)
{
	struct record_queue queue = { .limit = UINT64_MAX };
	int ret = backend->ops->add_process(backend, getpid(), err);
	u64 start;

	if (!ret)
		ret = backend->ops->start(backend, err);
	if (ret)
		return ret;
	start = clock_read(CLOCK_THREAD_CPUTIME_ID);
	while (!ret && (result->stacks < ENOUGH_STACKS || !result->switches) &&
	       result->busy_ns < LONGEST_NS) {
		work();
		usleep(NAP_US);
		ret = backend->ops->drain(backend, &queue, err);
		count(&queue, result);
		backend->ops->release(backend);
		record_queue_clear(&queue);
		result->busy_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	backend->ops->stop(backend);
	record_queue_free(&queue);
	return ret;
}

int test_capture_run(const char *backend, const char *event, struct test_capture *result,
		     struct tracedec_error *err)
{
	s32 self = getpid();
	struct tracedec_record_opts opts = {
		.event = event,
		.backend = backend,
		.pids = &self,
		.nr_pids = 1,
		.ring_size = RING_SIZE,
	};
	struct capture capture = {};
	int ret = capture_configure(&capture, &opts, err);

	*result = (struct test_capture){};
	if (!ret)
		ret = capture_open(&capture, &opts, err);
	if (!ret) {
		snprintf(result->limits, sizeof(result->limits), "%s",
			 capture.backend->limits ?: "");
		ret = sample_self(capture.backend, result, err);
	}
	capture_close(&capture);
	return ret;
}
