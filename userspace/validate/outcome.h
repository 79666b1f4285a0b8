/* SPDX-License-Identifier: GPL-2.0-only */
/* Deciding whether a validation has passed: --fail-on, baselines, and the limits. */
#ifndef VALIDATE_OUTCOME_H
#define VALIDATE_OUTCOME_H

#include "validate/findings.h"

/* Checks the options and reads the baselines, so that a mistake shows before the work is done. */
int outcome_prepare(struct findings *findings, struct tracedec_error *err);

/* Marks the findings as faults or as known, sorts them, decides, and writes the new baseline. */
int outcome_decide(struct findings *findings, struct tracedec_error *err);

#endif
