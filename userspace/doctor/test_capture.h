/* SPDX-License-Identifier: GPL-2.0-only */
/* A short, real capture of the calling thread, of which only counts are kept. */
#ifndef DOCTOR_TEST_CAPTURE_H
#define DOCTOR_TEST_CAPTURE_H

#include "base/error.h"

/**
 * struct test_capture - the result of a test capture
 * @samples: samples of the thread
 * @stacks: those with registers and stack bytes
 * @switches: its context switches
 * @busy_ns: the CPU time of the thread during the capture
 * @limits: the back end's sentence on what it cannot do, or ""
 */
struct test_capture {
	u64 samples;
	u64 stacks;
	u64 switches;
	u64 busy_ns;
	char limits[320];
};

/* Fails if the capture cannot be set up. One that delivers nothing is a result, not a failure. */
int test_capture_run(const char *backend, const char *event, struct test_capture *result,
		     struct tracedec_error *err);

#endif
