/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing the hits of a probe. */
#ifndef TRACECAP_HIT_WRITER_H
#define TRACECAP_HIT_WRITER_H

#include "session.h"

struct perf_sample_data;

void hit_writer_take(struct session *session, const struct tracecap_counter *spec,
		     struct perf_sample_data *data, struct pt_regs *regs);
void hit_writer_flush(struct session *session);

#endif
