/* SPDX-License-Identifier: GPL-2.0-only */
/* Clocks, in nanoseconds. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <time.h>

#include "base/types.h"

static inline u64 nanoseconds(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static inline u64 clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return nanoseconds(now);
}

/* Reads the clock that recordings use. */
static inline u64 clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* The time of day at a recent @time of that clock, as the machine reckons it now. */
static inline u64 clock_realtime_at(u64 time)
{
	return clock_read(CLOCK_REALTIME) - (clock_now() - time);
}

#endif
