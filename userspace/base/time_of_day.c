// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>

#include "base/time_of_day.h"

#define SECONDS_PER_HOUR 3600
#define LAST_YEAR 2261 /* the last one that 63 bits of nanoseconds reach */

/* Takes a number of at most @digits digits, from @least to @most. */
static bool take_field(struct strview *text, size_t digits, int least, int most, int *value)
{
	size_t taken = 0;

	for (*value = 0; taken < digits && strview_size(*text) && is_digit(*text->start); taken++)
		*value = *value * 10 + (*text->start++ - '0');
	return taken && *value >= least && *value <= most;
}

static bool take_date(struct strview *text, struct tm *fields)
{
	struct strview rest = *text;
	int year, month, day;
	struct tm checked;

	if (!take_field(&rest, 4, 1970, LAST_YEAR, &year) || !strview_skip(&rest, "-") ||
	    !take_field(&rest, 2, 1, 12, &month) || !strview_skip(&rest, "-") ||
	    !take_field(&rest, 2, 1, 31, &day) || !strview_skip_any(&rest, "T "))
		return false;
	checked = *fields =
		(struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	timegm(&checked);
	if (checked.tm_mday != day)
		return false;
	*text = rest;
	return true;
}

static u32 take_fraction(struct strview *text)
{
	struct strview rest = *text;
	u32 ns = 0, unit = NSEC_PER_SEC;

	if (!strview_skip(&rest, ".") || !strview_size(rest) || !is_digit(*rest.start))
		return 0;
	for (; strview_size(rest) && is_digit(*rest.start); rest.start++) {
		unit /= 10;
		ns += (*rest.start - '0') * unit;
	}
	*text = rest;
	return ns;
}

static bool take_zone(struct strview *text, s32 *offset)
{
	struct strview rest = *text;
	int sign, hours, minutes = 0;

	if (strview_skip(text, "Z") || strview_skip(text, " UTC"))
		return true;
	sign = strview_skip(&rest, "+") ? 1 : strview_skip(&rest, "-") ? -1 : 0;
	if (!sign || !take_field(&rest, 2, 0, 23, &hours))
		return false;
	if ((strview_skip(&rest, ":") || (strview_size(rest) && is_digit(*rest.start))) &&
	    !take_field(&rest, 2, 0, 59, &minutes))
		return false;
	*offset = sign * (hours * SECONDS_PER_HOUR + minutes * 60);
	*text = rest;
	return true;
}

bool time_of_day_take(struct strview *text, struct time_of_day *time)
{
	struct strview rest = *text;
	struct tm *fields = &time->fields;

	*time = (struct time_of_day){};
	time->has_date = take_date(&rest, fields);
	if (!take_field(&rest, 2, 0, 23, &fields->tm_hour) || !strview_skip(&rest, ":") ||
	    strview_size(rest) < 2 || !is_digit(rest.start[1]) ||
	    !take_field(&rest, 2, 0, 59, &fields->tm_min))
		return false;
	if (strview_skip(&rest, ":")) {
		if (!take_field(&rest, 2, 0, 60, &fields->tm_sec))
			return false;
		time->nanoseconds = take_fraction(&rest);
	}
	time->has_zone = take_zone(&rest, &time->utc_offset);
	*text = rest;
	return true;
}

/* @date gives only the year, the month and the day. */
static time_t on_day(const struct time_of_day *time, struct tm date)
{
	date.tm_hour = time->fields.tm_hour;
	date.tm_min = time->fields.tm_min;
	date.tm_sec = time->fields.tm_sec;
	date.tm_isdst = -1;
	return time->has_zone ? timegm(&date) - time->utc_offset : mktime(&date);
}

s64 time_of_day_resolve(const struct time_of_day *time, u64 start)
{
	time_t earliest = (time_t)(min(start, BIT(62)) / NSEC_PER_SEC) - SECONDS_PER_HOUR;
	time_t shifted = earliest + time->utc_offset, seconds;
	struct tm date = time->fields;

	if (!time->has_date)
		(time->has_zone ? gmtime_r : localtime_r)(&shifted, &date);
	seconds = on_day(time, date);
	if (!time->has_date && seconds < earliest) {
		date.tm_mday++;
		seconds = on_day(time, date);
	}
	return (s64)seconds * (s64)NSEC_PER_SEC + time->nanoseconds;
}

static struct time_text format(u64 realtime, bool with_date)
{
	time_t seconds = realtime / NSEC_PER_SEC;
	struct time_text out = {};
	struct tm fields = {};
	long minutes;
	size_t used;

	localtime_r(&seconds, &fields);
	minutes = labs(fields.tm_gmtoff) / 60;
	used = strftime(out.text, sizeof(out.text), with_date ? "%FT%T" : "%T", &fields);
	used += snprintf(out.text + used, sizeof(out.text) - used, ".%03u",
			 (unsigned int)(realtime % NSEC_PER_SEC / NSEC_PER_MSEC));
	if (with_date)
		snprintf(out.text + used, sizeof(out.text) - used, "%c%02d:%02d",
			 fields.tm_gmtoff < 0 ? '-' : '+', (int)(minutes / 60 % 24),
			 (int)(minutes % 60));
	return out;
}

struct time_text time_of_day_format(u64 realtime)
{
	return format(realtime, false);
}

struct time_text time_of_day_format_date(u64 realtime)
{
	return format(realtime, true);
}
