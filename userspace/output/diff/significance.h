/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Telling a change from noise. Documentation/diff.md explains the method.
 *
 * Each sample or span is taken as an independent draw. Where a side has several runs, their spread
 * shows how much noisier than that the program is.
 */
#ifndef OUTPUT_DIFF_SIGNIFICANCE_H
#define OUTPUT_DIFF_SIGNIFICANCE_H

#include "base/types.h"

#define NR_SIDES 2

/* In percent: the chance that the intervals of all rows hold their true changes. */
#define CONFIDENCE 99

/* Some of the events of one run. */
struct weight_sum {
	double weight;
	double squares; /* the sum of the squares of the events' weights */
};

struct experiment {
	size_t nr_runs;
	const u8 *sides; /* by run; each side has at least one */
	const struct weight_sum *wholes; /* by run; none is empty */
	bool absolute;
};

struct comparison {
	double amount[NR_SIDES]; /* the mean weight in a run */
	double share[NR_SIDES]; /* of the side; in an absolute experiment, of the side before */
	double low; /* the confidence interval of the change in share */
	double high;
	bool significant;
	bool diluted; /* its share fell, but only because other rows grew */
};

static inline void weight_sum_add(struct weight_sum *sum, struct weight_sum part)
{
	sum->weight += part.weight;
	sum->squares += part.squares;
}

static inline double comparison_change(const struct comparison *comparison)
{
	return comparison->share[1] - comparison->share[0];
}

/*
 * Fills one of @results for each row. @sums has a sum for each run of the first row, then for each
 * run of the second, and so on. @disjoint says that each event is in exactly one row. Returns false
 * if memory ran out.
 */
bool compare_rows(const struct experiment *experiment, const struct weight_sum *sums,
		  size_t nr_rows, bool disjoint, struct comparison *results);

#endif
