/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACECAP_SAMPLER_H
#define TRACECAP_SAMPLER_H

#include "session.h"

/* All of these need the session's lock. */
int sampler_add(struct session *session, const struct tracecap_counter *spec,
		const struct cpumask *cpus);
int sampler_add_thread(struct session *session, u32 tid);
int sampler_remove(struct session *session, u32 id);
void sampler_remove_all(struct session *session);
void sampler_enable(struct session *session);
void sampler_disable_cpu(struct session *session, int cpu);
void sampler_reopen_cpu(struct session *session, int cpu);
u64 sampler_off_pmu_ns(struct session *session, int cpu);

#endif
