// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "base/strview.h"
#include "image/jit/perf_map.h"

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A number with or without "0x", and the blanks that must follow it. */
static bool take_number(char **text, u64 *value)
{
	char *digits = *text, *end;
	size_t count;

	if (digits[0] == '0' && (digits[1] == 'x' || digits[1] == 'X'))
		digits += 2;
	count = strspn(digits, "0123456789abcdefABCDEF");
	errno = 0;
	*value = strtoull(digits, &end, 16);
	*text = end + strspn(end, BLANKS);
	return count && end == digits + count && !errno && *text > end;
}

int perf_map_parse(char *line, struct jit_record *jit)
{
	size_t size = strlen(line);

	while (size && strchr(BLANKS, line[size - 1]))
		line[--size] = '\0';
	if (starts_with(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	line += strspn(line, BLANKS);
	if (!*line)
		return 0;
	if (!take_number(&line, &jit->start) || !take_number(&line, &jit->size) ||
	    jit->size > UINT64_MAX - jit->start)
		return -EINVAL;
	jit->name = line;
	return 1;
}
