// SPDX-License-Identifier: GPL-2.0-only
/* What is done when perf_event_open() refuses, against a kernel that the test plays. */
#include <stdarg.h>
#include <sys/syscall.h>

#include "capture/events/perf_event_open.h"
#include "base/sysfile.h"

#include <kselftest_harness.h>

#define NO_PMU_EVENT 0xdead

static struct perf_event_attr accepted;

static long highest_rate(void)
{
	return sysfile_kernel("perf_event_max_sample_rate", 0);
}

/* The checks of sys_perf_event_open(), and those of Apple's PMU. */
static int refusal(const struct perf_event_attr *attr)
{
	if (attr->freq && attr->sample_freq > highest_rate())
		return EINVAL;
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (!attr->exclude_guest || attr->config == NO_PMU_EVENT))
		return EOPNOTSUPP;
	return attr->sample_period >> 63 ? EINVAL : 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved */
long syscall(long number, ...)
{
	va_list args;

	va_start(args, number);
	if (number == SYS_perf_event_open)
		accepted = *va_arg(args, struct perf_event_attr *);
	va_end(args);
	errno = number == SYS_perf_event_open ? refusal(&accepted) : ENOSYS;
	return errno ? -1 : dup(STDERR_FILENO);
}

TEST(a_rate_that_the_kernel_has_come_to_forbid_is_lowered)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .freq = 1 };

	attr.sample_freq = highest_rate() + 1000;
	ASSERT_LE(0, perf_event_open_retrying(attr, 0, -1, 0));
	EXPECT_EQ(highest_rate(), accepted.sample_freq);
}

TEST(guests_are_left_out_only_for_a_pmu_that_insists)
{
	ASSERT_LE(0, perf_event_open_retrying((struct perf_event_attr){ .type = PERF_TYPE_RAW }, 0,
					      -1, 0));
	EXPECT_FALSE(!!accepted.exclude_guest);
	ASSERT_LE(0, perf_event_open_retrying(
			     (struct perf_event_attr){ .type = PERF_TYPE_HARDWARE }, 0, -1, 0));
	EXPECT_TRUE(!!accepted.exclude_guest);
}

TEST(a_refusal_that_has_no_answer_is_passed_on)
{
	struct perf_event_attr unknown = { .type = PERF_TYPE_HARDWARE, .config = NO_PMU_EVENT };
	struct perf_event_attr endless = { .type = PERF_TYPE_SOFTWARE, .sample_period = BIT(63) };

	EXPECT_EQ(-EOPNOTSUPP, perf_event_open_retrying(unknown, 0, -1, 0));
	EXPECT_EQ(-EINVAL, perf_event_open_retrying(endless, 0, -1, 0));
}

TEST_HARNESS_MAIN
