/* SPDX-License-Identifier: GPL-2.0-only */
/* The record that opens a trace: the machine, its kernel, and how it was recorded. */
#ifndef CAPTURE_HOST_H
#define CAPTURE_HOST_H

#include "capture/capture.h"

/* Fills in all but the time of day, with strings from @arena. False if memory ran out. */
bool host_describe(struct host_record *host, const struct capture *capture,
		   const char *const *command, struct arena *arena);

#endif
