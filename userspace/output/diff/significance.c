// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdlib.h>

#include "output/diff/significance.h"

/* A row with fewer events is not tested, so a long tail does not widen the other intervals. */
#define MIN_EVENTS 5

/* The spread of all rows counts for this many degrees of freedom in the spread of each. */
#define PRIOR_DEGREES 6

/* If growth leaves the other rows less than this part of their shares, their fall is reported. */
#define MIN_DILUTION 0.8

/* One row on one side. */
struct estimate {
	struct weight_sum row;
	struct weight_sum whole;
	unsigned int runs;
	double value; /* a share, or in an absolute experiment the mean weight */
};

struct confidence_interval {
	double low;
	double high;
};

struct significance_test {
	struct experiment experiment;
	size_t degrees; /* of freedom in the spread between runs */
	double common_dispersion;
	double quantile;
};

/* How many events of equal weight would be as noisy as these. */
static double effective_events(struct weight_sum sum)
{
	return sum.squares > 0 ? sum.weight * sum.weight / sum.squares : 0;
}

/* The same for the draws behind a share. The row's own weights count for as much as they can move it. */
static double effective_draws(struct weight_sum row, struct weight_sum whole)
{
	double p = row.weight / whole.weight;
	double variance = row.squares * (1 - p) * (1 - p) + (whole.squares - row.squares) * p * p;

	if (p <= 0 || p >= 1 || variance <= 0)
		return effective_events(whole);
	return p * (1 - p) * whole.weight * whole.weight / variance;
}

static struct estimate estimate_side(const struct experiment *experiment,
				     const struct weight_sum *row, u8 side)
{
	struct estimate estimate = {};

	for (size_t run = 0; run < experiment->nr_runs; run++) {
		if (experiment->sides[run] != side)
			continue;
		weight_sum_add(&estimate.row, row[run]);
		weight_sum_add(&estimate.whole, experiment->wholes[run]);
		estimate.runs++;
	}
	estimate.value = estimate.row.weight /
			 (experiment->absolute ? estimate.runs : estimate.whole.weight);
	return estimate;
}

/* Pearson's chi-squared of the runs around the means of their sides. */
static double chi_squared(const struct experiment *experiment, const struct weight_sum *row,
			  const struct estimate *sides)
{
	double sum = 0;

	for (size_t run = 0; run < experiment->nr_runs; run++) {
		const struct estimate *side = &sides[experiment->sides[run]];
		double value = row[run].weight, variance = side->row.squares / side->runs;

		if (!experiment->absolute) {
			double part = experiment->wholes[run].weight / side->whole.weight;

			value /= experiment->wholes[run].weight;
			variance = side->value * (1 - side->value) /
				   (part * effective_draws(side->row, side->whole));
		}
		if (variance > 0)
			sum += (value - side->value) * (value - side->value) / variance;
	}
	return sum;
}

/*
 * For a rare function, Wilson's lower end is too high, and the upper end of the arcsine interval is
 * too low. So this takes the wider of the two.
 */
static struct confidence_interval binomial_interval(double p, double n, double z)
{
	double centre = (p + z * z / (2 * n)) / (1 + z * z / n);
	double radius = z * sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / (1 + z * z / n);
	double angle = asin(sqrt(p)), turn = z / (2 * sqrt(n));

	return (struct confidence_interval){
		fmin(centre - radius, pow(sin(fmax(angle - turn, 0)), 2)),
		fmax(centre + radius, pow(sin(fmin(angle + turn, M_PI_2)), 2))
	};
}

/* The limit of the same for a count of events. */
static struct confidence_interval poisson_interval(double count, double z)
{
	return (struct confidence_interval){ pow(fmax(sqrt(count) - z / 2, 0), 2),
					     count + z * z / 2 + z * sqrt(count + z * z / 4) };
}

static struct confidence_interval interval_of(const struct significance_test *test,
					      const struct estimate *side, double dispersion)
{
	struct weight_sum typical = side->row.weight > 0 ? side->row : side->whole;
	double unit = dispersion * typical.squares / typical.weight / side->runs;
	struct confidence_interval events;

	if (!test->experiment.absolute)
		return binomial_interval(fmin(side->value, 1),
					 effective_draws(side->row, side->whole) / dispersion,
					 test->quantile);
	events = poisson_interval(side->value / unit, test->quantile);
	return (struct confidence_interval){ events.low * unit, events.high * unit };
}

static bool is_tested(const struct estimate *sides)
{
	return effective_events(sides[0].row) + effective_events(sides[1].row) >= MIN_EVENTS;
}

/* Joins the intervals of the two sides by Newcombe's method. */
static struct comparison compare_row(const struct significance_test *test,
				     const struct weight_sum *row)
{
	const struct experiment *experiment = &test->experiment;
	const struct estimate sides[] = { estimate_side(experiment, row, 0),
					  estimate_side(experiment, row, 1) };
	double scale = experiment->absolute ? sides[0].runs / sides[0].whole.weight : 1;
	double dispersion = fmax(
		1, (chi_squared(experiment, row, sides) + PRIOR_DEGREES * test->common_dispersion) /
			   (test->degrees + PRIOR_DEGREES));
	struct confidence_interval old_interval = interval_of(test, &sides[0], dispersion);
	struct confidence_interval new_interval = interval_of(test, &sides[1], dispersion);
	double before = sides[0].value, after = sides[1].value;
	struct comparison result = {
		.amount = { sides[0].row.weight / sides[0].runs,
			    sides[1].row.weight / sides[1].runs },
		.share = { scale * before, scale * after },
		.low = scale * (after - before -
				hypot(after - new_interval.low, old_interval.high - before)),
		.high = scale * (after - before +
				 hypot(new_interval.high - after, before - old_interval.low)),
	};

	result.significant = is_tested(sides) && (result.low > 0 || result.high < 0);
	return result;
}

/* The value that a normal variable exceeds, in either direction, with this probability. */
static double normal_quantile(double probability)
{
	double low = 0, high = 40;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) > probability)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* Approximates the quantile of Student's t from the normal one. It needs a few degrees of freedom. */
static double student_quantile(double z, double degrees)
{
	return sqrt(degrees * expm1(z * z * (degrees - 1.5) / ((degrees - 1) * (degrees - 1))));
}

/* Bonferroni's correction shares the risk of a false finding among the rows. */
static struct significance_test prepare_test(const struct experiment *experiment,
					     const struct weight_sum *sums, size_t nr_rows)
{
	struct significance_test test = { *experiment, experiment->nr_runs - NR_SIDES,
					  .common_dispersion = 1 };
	double weight = 0, weighted_chi_squared = 0;
	size_t tested = 0;

	for (size_t i = 0; i < nr_rows; i++) {
		const struct weight_sum *row = &sums[i * experiment->nr_runs];
		const struct estimate sides[] = { estimate_side(experiment, row, 0),
						  estimate_side(experiment, row, 1) };
		double size = sides[0].value + sides[1].value;

		tested += is_tested(sides);
		weight += size;
		weighted_chi_squared += size * chi_squared(experiment, row, sides);
	}
	test.quantile = normal_quantile((100 - CONFIDENCE) / 100.0 / max(tested, (size_t)1));
	if (test.degrees && weight > 0) {
		test.common_dispersion = fmax(1, weighted_chi_squared / weight / test.degrees);
		test.quantile = student_quantile(test.quantile, test.degrees + PRIOR_DEGREES);
	}
	return test;
}

static bool grew(const struct comparison *comparison)
{
	return comparison->significant && comparison_change(comparison) > 0;
}

/* Tests each row that fell again, as a share of the rows that did not grow. */
static bool mark_diluted(struct significance_test test, const struct weight_sum *sums,
			 size_t nr_rows, struct comparison *results)
{
	size_t nr_runs = test.experiment.nr_runs;
	struct weight_sum *rest = calloc(nr_runs, sizeof(*rest));
	double shares[NR_SIDES] = {};
	bool applies;

	if (!rest)
		return false;
	for (size_t i = 0; i < nr_rows; i++) {
		if (grew(&results[i]))
			continue;
		for (size_t run = 0; run < nr_runs; run++)
			weight_sum_add(&rest[run], sums[i * nr_runs + run]);
		for (size_t side = 0; side < NR_SIDES; side++)
			shares[side] += results[i].share[side];
	}
	applies = shares[1] >= MIN_DILUTION * shares[0];
	for (size_t run = 0; run < nr_runs; run++)
		applies = applies && rest[run].weight > 0;
	test.experiment.wholes = rest;
	for (size_t i = 0; applies && i < nr_rows; i++) {
		if (!results[i].significant || grew(&results[i]))
			continue;
		results[i].significant = compare_row(&test, &sums[i * nr_runs]).significant;
		results[i].diluted = !results[i].significant;
	}
	free(rest);
	return true;
}

bool compare_rows(const struct experiment *experiment, const struct weight_sum *sums,
		  size_t nr_rows, bool disjoint, struct comparison *results)
{
	struct significance_test test = prepare_test(experiment, sums, nr_rows);

	for (size_t i = 0; i < nr_rows; i++)
		results[i] = compare_row(&test, &sums[i * experiment->nr_runs]);
	return !disjoint || experiment->absolute || mark_diluted(test, sums, nr_rows, results);
}
