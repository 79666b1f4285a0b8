/* SPDX-License-Identifier: GPL-2.0-only */
/* The service that a thread works for: its systemd unit, its container, or else its program. */
#ifndef AGENT_SERVICE_H
#define AGENT_SERVICE_H

#include <tracedec/model.h>

#include "base/strview.h"

/* The result lies in the thread's strings, or is a constant. It is never empty. */
struct strview service_of(const struct tracedec_thread *thread, const struct tracedec_stack *stack);

#endif
