/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Attaching a BPF program to a probe.
 *
 * A program belongs to a tracepoint, kprobe or uprobe as a whole, so one perf event that is never
 * enabled attaches it for all CPUs. More such events on the targets' threads say where a uprobe is
 * to be put. A breakpoint of threads needs the program on each of its events.
 */
#ifndef CAPTURE_BACKEND_BPF_PROBE_H
#define CAPTURE_BACKEND_BPF_PROBE_H

#include "capture/backend/backend.h"

struct probe_settings;

/* @fds are the perf events, in the order of their opening. A zeroed one may be closed. */
struct bpf_probe {
	const struct capture_config *config;
	int program;
	ARRAY(int) fds;
};

/* Fills in all but what depends on the kernel. */
int bpf_probe_settings(const struct counter_spec *spec, struct probe_settings *settings,
		       struct tracedec_error *err);

/* Whether the probe is instead a perf event on each CPU, as a sampled event is. */
bool bpf_probe_is_per_cpu(const struct capture_config *config);

/* These return what perf_event_open() would. */
int bpf_probe_attach(struct bpf_probe *probe);
int bpf_probe_add_process(struct bpf_probe *probe, u32 pid);

void bpf_probe_close(struct bpf_probe *probe);

#endif
