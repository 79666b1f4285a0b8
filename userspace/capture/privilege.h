/* SPDX-License-Identifier: GPL-2.0-only */
/* What the kernel lets this process do, and why it does not. */
#ifndef CAPTURE_PRIVILEGE_H
#define CAPTURE_PRIVILEGE_H

#include <linux/capability.h>

#include "base/error.h"

/* False in a user namespace: perf events, BPF and locked memory heed only the first one. */
bool privilege_has(int capability);

/* How to get what it lacks, such as "run with sudo". */
const char *privilege_remedy(void);

/* CAP_PERFMON, or the CAP_SYS_ADMIN that implies it. */
bool privilege_perfmon(void);

/* Is the kernel locked down so that its memory may not be read? */
bool privilege_locked_down(void);

/* Formats the error @code of perf_event_open() or its ring. @what follows "cannot". */
int privilege_explain(int code, const char *what, struct tracedec_error *err);

#endif
