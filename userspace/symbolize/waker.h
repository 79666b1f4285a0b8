/* SPDX-License-Identifier: GPL-2.0-only */
/* Who ended a wait: a thread, or an interrupt or timer that merely ran on top of one. */
#ifndef SYMBOLIZE_WAKER_H
#define SYMBOLIZE_WAKER_H

#include "symbolize/decoded_event.h"
#include "symbolize/symbolizer.h"

/* @symbolizer holds the stack of @wake, and @running is the task that was on the CPU. */
const struct tracedec_waker *waker_of(struct symbolizer *symbolizer,
				      const struct tracedec_thread *running, u32 wake_flags,
				      const struct decoded_event *wake);

#endif
