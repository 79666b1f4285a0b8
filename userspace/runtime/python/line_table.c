// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/python/line_table.h"

#define CODE_UNIT 2
#define RANGE_WITHOUT_LINE (-128)

/* The kinds of entry in a table of locations. Lower ones stay on the line. */
#define LOCATION_ONE_LINE 10
#define LOCATION_NO_COLUMNS 13
#define LOCATION_LONG 14
#define LOCATION_NONE 15
#define LOCATION_START 0x80

static bool add_range(struct python_line_table *table, u32 end, u32 line)
{
	size_t count = table->ranges.count;

	if (!count || table->ranges.items[count - 1].line != line)
		return array_push(&table->ranges, ((struct python_line_range){ end, line }));
	table->ranges.items[count - 1].end = end;
	return true;
}

static bool decode_lnotab(struct python_line_table *table, struct cursor cur, u32 line)
{
	for (u32 end = 0; cursor_left(&cur) >= 2; line += (s8)cursor_u8(&cur)) {
		end += cursor_u8(&cur);
		if (!add_range(table, end, line))
			return false;
	}
	return add_range(table, UINT32_MAX, line);
}

static bool decode_ranges(struct python_line_table *table, struct cursor cur, u32 line)
{
	for (u32 end = 0; cursor_left(&cur) >= 2;) {
		s8 delta;

		end += cursor_u8(&cur);
		delta = (s8)cursor_u8(&cur);
		if (delta != RANGE_WITHOUT_LINE)
			line += delta;
		if (!add_range(table, end, delta == RANGE_WITHOUT_LINE ? 0 : line))
			return false;
	}
	return true;
}

/* Six bits in a byte, the lowest first. The sign is in the lowest bit. */
static u32 take_line_delta(struct cursor *cur)
{
	u32 value = 0;
	u8 byte = 0x40;

	for (unsigned int shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_u8(cur);
		value |= (u32)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static bool decode_locations(struct python_line_table *table, struct cursor cur, u32 line)
{
	for (u32 end = 0; cursor_left(&cur);) {
		u8 first = cursor_u8(&cur), kind = first >> 3 & 0xf;

		/* Only the first byte of an entry has this bit, so columns need no decoding. */
		if (!(first & LOCATION_START))
			continue;
		if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
			line += take_line_delta(&cur);
		else if (kind >= LOCATION_ONE_LINE && kind != LOCATION_NONE)
			line += kind - LOCATION_ONE_LINE;
		end += ((first & 7) + 1) * CODE_UNIT;
		if (!add_range(table, end, kind == LOCATION_NONE ? 0 : line))
			return false;
	}
	return true;
}

bool python_line_table_decode(struct python_line_table *table, enum python_line_format format,
			      struct cursor encoded, u32 first_line)
{
	if (format == PY_LINES_LNOTAB)
		return decode_lnotab(table, encoded, first_line);
	if (format == PY_LINES_RANGES)
		return decode_ranges(table, encoded, first_line);
	return decode_locations(table, encoded, first_line);
}

u32 python_line_table_find(const struct python_line_table *table, u64 offset)
{
	size_t low = 0, high = table->ranges.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->ranges.items[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < table->ranges.count ? table->ranges.items[low].line : 0;
}
