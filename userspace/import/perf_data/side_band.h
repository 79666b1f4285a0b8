/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning perf's records of threads, mappings and losses into ours, on the reading thread. */
#ifndef IMPORT_PERF_DATA_SIDE_BAND_H
#define IMPORT_PERF_DATA_SIDE_BAND_H

#include "import/perf_data/jit.h"
#include "import/perf_data/kernel.h"
#include "import/perf_data/order.h"
#include "perf/setuid_exec.h"

struct perf_side_band {
	struct perf_header *header;
	struct perf_kernel kernel;
	struct perf_jit jit;
	struct setuid_exec_watch execs;
	bool watch_execs; /* the events belong to tasks, and report mappings */
	struct table cgroups;
	struct table thread_cgroups;
	u64 lost; /* the sum of PERF_RECORD_LOST */
	u64 lost_in_total; /* as perf read it from the events at the end */
};

void perf_side_band_init(struct perf_side_band *side, struct perf_header *header);
void perf_side_band_free(struct perf_side_band *side);

/*
 * Delivers a side-band record, or the side band that a sample needs before it. Returns -EBADMSG,
 * and describes no failure, if the record is damaged.
 */
int perf_side_band_put(struct perf_side_band *side, const struct perf_item *item,
		       struct record_sink *sink, struct tracedec_error *err);

/* Delivers what is known only at the end, which is at @time. */
int perf_side_band_finish(struct perf_side_band *side, u64 time, struct record_sink *sink,
			  struct tracedec_error *err);

#endif
