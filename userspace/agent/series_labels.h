/* SPDX-License-Identifier: GPL-2.0-only */
/* The labels that every series of an agent has: the host, and those of --label. */
#ifndef AGENT_SERIES_LABELS_H
#define AGENT_SERIES_LABELS_H

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

struct protocol;

struct series_label {
	const char *key;
	const char *value;
};

struct series_labels {
	ARRAY(struct series_label) all;
	const char *service; /* set by the user for every series, or NULL */
	struct arena text;
};

/* @given is as in struct agent_opts. @labels starts zeroed, and must be freed even after a failure. */
int series_labels_init(struct series_labels *labels, const char *const *given,
		       const struct protocol *protocol, struct tracedec_error *err);
void series_labels_free(struct series_labels *labels);

#endif
