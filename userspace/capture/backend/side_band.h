/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The side band: forks, exits, names and mappings, from a perf event that counts nothing.
 *
 * It is opened on the targets themselves, or on their cgroup, so it tells nothing of other
 * processes. Data mappings are included, since an emulator maps its guest's code as data.
 */
#ifndef CAPTURE_BACKEND_SIDE_BAND_H
#define CAPTURE_BACKEND_SIDE_BAND_H

#include "capture/backend/perf_rings.h"

/* The tap is closed with tap_close(), also after a failure. */
int sideband_open(struct tap *tap, const struct capture_config *config, struct tracedec_error *err);

/* Follows every thread of a process, from its next exec with @on_exec. -ESRCH if it is gone. */
int sideband_add_process(struct tap *tap, u32 pid, bool on_exec, struct tracedec_error *err);

/* An event of a CPU dies when that goes offline. */
int sideband_cpu_online(struct tap *tap, u32 cpu, struct tracedec_error *err);

int sideband_drain(struct tap *tap, struct round *round, struct tracedec_error *err);

#endif
