/* SPDX-License-Identifier: GPL-2.0-only */
/* What to tell the user of a runtime whose JIT code has no names. */
#ifndef RUNTIME_HINTS_H
#define RUNTIME_HINTS_H

#include <tracedec/profile.h>

/* Knows the runtime by the modules on an entry's stack or by its process's name; NULL if not. */
const char *runtime_hint(const struct tracedec_entry *entry);

#define UNKNOWN_RUNTIME_HINT "have the runtime write /tmp/perf-PID.map or a jitdump file"

#endif
