/* SPDX-License-Identifier: GPL-2.0-only */
/* Merging the sites of blames into one finding for each function and cause. */
#ifndef VALIDATE_FINDING_LIST_H
#define VALIDATE_FINDING_LIST_H

#include "validate/findings.h"

/* An entry of &findings.framed. */
struct framed_function {
	const char *module;
	const char *function;
};

/* Looks up a site's source line and fingerprint, unless that has been done. */
void finding_site_resolve(struct findings *findings, struct finding_site *site);

/* Fills @findings->list, in no particular order. */
void finding_list_build(struct findings *findings);

#endif
