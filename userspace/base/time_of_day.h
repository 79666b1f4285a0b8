/* SPDX-License-Identifier: GPL-2.0-only */
/* Times of day as people and logs write them, and CLOCK_REALTIME in nanoseconds. */
#ifndef BASE_TIME_OF_DAY_H
#define BASE_TIME_OF_DAY_H

#include <time.h>

#include "base/strview.h"

struct time_of_day {
	struct tm fields;
	u32 nanoseconds;
	s32 utc_offset; /* in seconds */
	bool has_date;
	bool has_zone; /* or else it is local time */
};

/* Takes "[YYYY-MM-DD ]HH:MM[:SS[.FRACTION]][Z|+HH:MM]" off the start of @text, if it is there. */
bool time_of_day_take(struct strview *text, struct time_of_day *time);

/*
 * Returns when @time was, by CLOCK_REALTIME. Without a date that is the first such time after
 * @start, unless there was one in the hour before.
 */
s64 time_of_day_resolve(const struct time_of_day *time, u64 start);

/* Returned by value, for printf(). */
struct time_text {
	char text[48];
};

struct time_text time_of_day_format(u64 realtime); /* "14:03:22.120", in local time */
struct time_text time_of_day_format_date(u64 realtime); /* "2026-03-01T14:03:22.120+01:00" */

#endif
