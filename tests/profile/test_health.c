// SPDX-License-Identifier: GPL-2.0-only
/* Which losses are worth a warning. */
#include "profile/health.h"

#include <kselftest_harness.h>

/* Is there a warning when @count switch-ins are missing from @running_ns on one CPU? */
static bool warns_of_switch_ins(u64 count, u64 running_ns, u64 interval_ns)
{
	struct cpu_coverage cpu = { .running_ns = running_ns, .sampled_ns = running_ns };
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

TEST_HARNESS_MAIN
