/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Matching functions across rebuilds. A rebuild may rename a file, move every address, number a
 * compiler's clones anew, and add an overload that makes an old name longer.
 */
#ifndef OUTPUT_DIFF_MATCHING_H
#define OUTPUT_DIFF_MATCHING_H

#include "output/diff/runs.h"

/*
 * Adds a label to @matched for each function of the runs, or with @by_module for each module.
 * Returns which of them each label of the runs became, for the caller to free, or NULL.
 */
u32 *match_labels(const struct runs *runs, bool by_module, struct labels *matched);

#endif
