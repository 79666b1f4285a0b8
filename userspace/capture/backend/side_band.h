/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The side band: forks, exits, names and mappings, from a perf event that counts nothing.
 *
 * It is opened on the targets themselves, or on their cgroup, so it reports nothing of other
 * processes. Data mappings are included, since an emulator maps its guest's code as data.
 */
#ifndef CAPTURE_BACKEND_SIDE_BAND_H
#define CAPTURE_BACKEND_SIDE_BAND_H

#include "capture/backend/perf_rings.h"

/* The caller closes @rings with perf_rings_close(), also after a failure. */
int side_band_open(struct perf_rings *rings, const struct capture_config *config,
		   struct tracedec_error *err);

/* Follows every thread of a process, from its next exec with @on_exec. -ESRCH if it is gone. */
int side_band_add_process(struct perf_rings *rings, u32 pid, bool on_exec,
			  struct tracedec_error *err);

/* Follows all processes instead, for the caller to filter. False if that is not permitted. */
bool side_band_follow_all(struct perf_rings *rings);

/* An event of a CPU dies when that goes offline. */
int side_band_cpu_online(struct perf_rings *rings, u32 cpu, struct tracedec_error *err);

int side_band_drain(struct perf_rings *rings, struct record_queue *queue,
		    struct tracedec_error *err);

#endif
