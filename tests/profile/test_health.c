// SPDX-License-Identifier: GPL-2.0-only
/* Which losses are worth a warning. */
#include "profile/health.h"

#include <kselftest_harness.h>

/* Is there a warning when @count switch-ins are missing from @running_ns on one CPU? */
static bool warns_of_switch_ins(u64 count, u64 running_ns, u64 interval_ns)
{
	struct cpu_coverage cpu = { .totals = { running_ns, running_ns } };
	const struct coverage coverage = { .interval_ns = interval_ns, .cpus = { &cpu, 1, 1 } };
	const struct health_context context = { .coverage = &coverage,
						.samples = 1,
						.switches = 1 };
	const struct record loss = { .type = RECORD_LOSS, .loss = { LOSS_SWITCH_INS, count } };
	struct health health = {};
	bool warns;

	if (health_add_loss(&health, &loss, NULL) || health_format(&health, &context))
		abort();
	warns = health.entries.count && !strcmp(health.entries.items[0]->code, "switches-missing");
	health_free(&health);
	return warns;
}

TEST(missing_switch_ins_matter_from_a_hundredth_of_the_running_time)
{
	EXPECT_FALSE(warns_of_switch_ins(100, 10 * NSEC_PER_SEC, NSEC_PER_MSEC));
	EXPECT_TRUE(warns_of_switch_ins(101, 10 * NSEC_PER_SEC, NSEC_PER_MSEC));
}

TEST(a_few_missing_switch_ins_do_not_matter_in_a_short_run)
{
	EXPECT_FALSE(warns_of_switch_ins(10, 100 * NSEC_PER_MSEC, NSEC_PER_MSEC));
	EXPECT_TRUE(warns_of_switch_ins(11, 100 * NSEC_PER_MSEC, NSEC_PER_MSEC));
}

TEST(without_regular_samples_any_missing_switch_in_matters)
{
	EXPECT_TRUE(warns_of_switch_ins(1, 10 * NSEC_PER_SEC, 0));
}

/* A target runs for a second from *@now, and is sampled once in @gap_ns. Is there a warning then? */
static bool warns_after_a_second(struct coverage *coverage, u64 *now, u64 gap_ns)
{
	static const struct tracedec_thread thread = { .name = "target" };
	const struct health_context context = { .coverage = coverage, .samples = 1, .switches = 1 };
	struct health health = {};
	bool warns;

	coverage_age(coverage, *now);
	if (coverage_run(coverage, 0, &thread, *now))
		abort();
	for (u64 end = *now + NSEC_PER_SEC; *now < end;) {
		*now += gap_ns;
		if (coverage_sample(coverage, 0, *now, coverage->interval_ns))
			abort();
	}
	if (health_format(&health, &context))
		abort();
	warns = health.entries.count && !strcmp(health.entries.items[0]->code, "samples-missing");
	health_free(&health);
	return warns;
}

TEST(a_warning_of_too_few_samples_follows_the_last_moments_of_a_live_session)
{
	struct coverage coverage = { .interval_ns = NSEC_PER_MSEC };
	u64 now = NSEC_PER_SEC;

	for (int i = 0; i < 20; i++)
		EXPECT_TRUE(warns_after_a_second(&coverage, &now, 10 * NSEC_PER_MSEC));
	warns_after_a_second(&coverage, &now, NSEC_PER_MSEC);
	for (int i = 0; i < 100; i++)
		EXPECT_FALSE(warns_after_a_second(&coverage, &now, NSEC_PER_MSEC));
	warns_after_a_second(&coverage, &now, 10 * NSEC_PER_MSEC);
	EXPECT_TRUE(warns_after_a_second(&coverage, &now, 10 * NSEC_PER_MSEC));
	coverage_free(&coverage);
}

TEST_HARNESS_MAIN
