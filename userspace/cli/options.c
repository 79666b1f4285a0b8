// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"
#include "cli/output.h"

/* Digits of a fraction past this one are below the resolution of every unit. */
#define MAX_DIVISOR UINT64_C(1000000000000000000)

struct unit {
	const char *name;
	u64 scale;
};

/* getopt_long() with our messages: returns '?' after it has reported a mistake. */
static int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int first = optind;
	int opt = getopt_long(argc, argv, letters, options, NULL);
	const char *word = argv[optind - 1];
	const char *problem = "is not an option, or is short for several";
	char letter[] = { '-', (char)optopt, 0 };

	if (opt != '?' && opt != ':')
		return opt;
	if (optind == first || strncmp(word, "--", 2)) {
		word = letter;
		problem = "is not an option";
	} else if (optopt) {
		problem = "takes no value";
	}
	cli_note("%s %s; see \"tracedec %s --help\"", word, opt == ':' ? "needs a value" : problem,
		 argv[0]);
	return '?';
}

int cli_read_options(const struct cli_syntax *syntax, int argc, char **argv, void *request)
{
	int opt, status = 0;

	while (!status && (opt = next_option(argc, argv, syntax->letters, syntax->options)) != -1) {
		if (opt == 'h') {
			fputs(syntax->usage, stdout);
			exit(cli_finish_stdout(EXIT_SUCCESS));
		}
		status = opt == '?' ? EXIT_UNUSABLE : syntax->take(request, opt);
	}
	return status;
}

/* Reads decimal digits. Returns false if there are none, or too many for 64 bits. */
static bool scan_integer(const char **text, u64 *value)
{
	char *end;

	if (!isdigit((u8)(**text)))
		return false;
	errno = 0;
	*value = strtoull(*text, &end, 10);
	*text = end;
	return !errno;
}

/* A decimal fraction times one of @units, in integers so that "16.6ms" is exact. */
static bool scan_quantity(const char *text, const struct unit *units, u64 *value)
{
	u64 whole = 0, fraction = 0, divisor = 1;
	unsigned __int128 product;

	if (*text == '.' ? !isdigit((u8)text[1]) : !scan_integer(&text, &whole))
		return false;
	if (*text == '.') {
		for (text++; isdigit((u8)*text); text++) {
			if (divisor < MAX_DIVISOR) {
				fraction = fraction * 10 + (*text - '0');
				divisor *= 10;
			}
		}
	}
	while (units->name && strcasecmp(text, units->name))
		units++;
	product = (unsigned __int128)whole * units->scale +
		  (unsigned __int128)fraction * units->scale / divisor;
	*value = product;
	return units->name && product <= INT64_MAX;
}

int cli_parse_number(const char *option, const char *text, u64 least, u64 most, u64 *value)
{
	const char *end = text;

	if (scan_integer(&end, value) && !*end && *value >= least && *value <= most)
		return 0;
	return cli_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
			 option, least, most, text);
}

int cli_parse_duration(const char *option, const char *text, u64 *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NSEC_PER_USEC },
		{ "\u00b5s", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },
		{ "", NSEC_PER_SEC },
		{ "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "min", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{},
	};

	if (scan_quantity(text, units, ns))
		return 0;
	return cli_error("%s takes a time such as 500ms, 2.5s or 10m, not \"%s\"", option, text);
}

int cli_parse_size(const char *option, const char *text, u64 *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "B", 1 },	       { "K", BIT(10) },   { "KB", BIT(10) },
		{ "KiB", BIT(10) }, { "M", BIT(20) },  { "MB", BIT(20) },  { "MiB", BIT(20) },
		{ "G", BIT(30) },   { "GB", BIT(30) }, { "GiB", BIT(30) }, {},
	};

	if (scan_quantity(text, units, bytes))
		return 0;
	return cli_error("%s takes a size such as 512K, 64M or 1G, not \"%s\"", option, text);
}

int cli_parse_percent(const char *option, const char *text, double *percent)
{
	static const struct unit units[] = { { "", BIT(32) }, { "%", BIT(32) }, {} };
	u64 scaled;

	if (!scan_quantity(text, units, &scaled) || scaled > 100 * BIT(32))
		return cli_error("%s takes a percentage from 0 to 100, not \"%s\"", option, text);
	*percent = strtod(text, NULL);
	return 0;
}

int cli_parse_choice(const char *option, const char *text, const char *const *names, u32 *index)
{
	char list[256] = "";

	for (u32 i = 0; names[i]; i++) {
		size_t used = strlen(list);
		const char *joint = names[i + 1] ? ", " : " or ";

		if (!strcmp(text, names[i])) {
			*index = i;
			return 0;
		}
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? joint : "", names[i]);
	}
	return cli_error("%s takes %s, not \"%s\"", option, list, text);
}

int cli_parse_pids(const char *option, const char *text, s32 **pids, size_t *count)
{
	const char *next = text;

	do {
		s32 *grown;
		u64 pid;

		if (!scan_integer(&next, &pid) || pid > INT32_MAX || (*next && *next != ','))
			return cli_error("%s takes process IDs such as 812 or 812,907, not \"%s\"",
					 option, text);
		grown = reallocarray(*pids, *count + 1, sizeof(**pids));
		if (!grown)
			return cli_error("out of memory");
		grown[(*count)++] = (s32)pid;
		*pids = grown;
	} while (*next++);
	return 0;
}

int cli_append(const char ***list, const char *text)
{
	const char **longer;
	size_t count = 0;

	while (*list && (*list)[count])
		count++;
	longer = reallocarray(*list, count + 2, sizeof(*longer));
	if (!longer)
		return cli_error("out of memory");
	longer[count] = text;
	longer[count + 1] = NULL;
	*list = longer;
	return 0;
}
