// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"
#include "cli/output.h"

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

/* Like optarg, this is about the option that is being taken. */
static bool option_adds;

void cli_option_adds(void)
{
	option_adds = true;
}

/* The last value wins, because scripts override the flags of a variable in that way. */
static void warn_of_repeat(const struct option *options, int opt, const char *first)
{
	char letter[] = { (char)opt, 0 };
	const char *name = letter;

	while (options->name && options->val != opt)
		options++;
	if (opt >= OPT_INPUT)
		name = options->name;
	cli_warn("-%s%s takes one value, so \"%s\" replaces \"%s\"", name == letter ? "" : "-",
		 name, optarg, first);
}

int cli_read_options(const struct cli_syntax *syntax, int argc, char **argv, void *request)
{
	const char *values[OPT_END] = {};
	int opt, status = 0;

	while (!status && (opt = next_option(argc, argv, syntax->letters, syntax->options)) != -1) {
		if (opt == 'h') {
			fputs(syntax->usage, stdout);
			exit(cli_finish_stdout(EXIT_SUCCESS));
		}
		option_adds = false;
		status = opt == '?' ? EXIT_UNUSABLE : syntax->take(request, opt);
		if (!status && optarg && values[opt] && !option_adds && strcmp(values[opt], optarg))
			warn_of_repeat(syntax->options, opt, values[opt]);
		values[opt] = optarg;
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
	u64 whole = 0, fraction = 0;
	const char *digits;

	if (*text == '.' ? !isdigit((u8)text[1]) : !scan_integer(&text, &whole))
		return false;
	digits = text += *text == '.';
	while (isdigit((u8)*text))
		text++;
	while (units->name && strcasecmp(text, units->name))
		units++;
	while (text > digits)
		fraction = (fraction + (*--text - '0') * units->scale) / 10;
	return units->name && !__builtin_mul_overflow(whole, units->scale, value) &&
	       !__builtin_add_overflow(*value, fraction, value) && *value <= INT64_MAX;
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
		const char *separator = names[i + 1] ? ", " : " or ";

		if (!strcmp(text, names[i])) {
			*index = i;
			return 0;
		}
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? separator : "", names[i]);
	}
	return cli_error("%s takes %s, not \"%s\"", option, list, text);
}

static int append_id(s32 **ids, size_t *count, u64 id)
{
	s32 *grown = reallocarray(*ids, *count + 1, sizeof(**ids));

	if (!grown)
		return cli_error("out of memory");
	grown[(*count)++] = (s32)id;
	*ids = grown;
	cli_option_adds();
	return 0;
}

int cli_parse_pids(const char *option, const char *text, s32 **pids, size_t *count)
{
	const char *next = text;
	u64 pid;

	do {
		if (!scan_integer(&next, &pid) || pid > INT32_MAX || (*next && *next != ','))
			return cli_error("%s takes %s IDs such as 812 or 812,907, not \"%s\"",
					 option, strcmp(option, "--tid") ? "process" : "thread",
					 text);
		if (append_id(pids, count, pid))
			return EXIT_UNUSABLE;
	} while (*next++);
	return 0;
}

static bool scan_range(const char **text, u64 *first, u64 *last)
{
	if (!scan_integer(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	++*text;
	return scan_integer(text, last) && *last >= *first;
}

int cli_parse_cpus(const char *option, const char *text, s32 **cpus, size_t *count)
{
	const char *next = text;
	u64 first, last;

	do {
		if (!scan_range(&next, &first, &last) || last >= MAX_CPUS ||
		    (*next && *next != ','))
			return cli_error("%s takes CPUs such as 2 or 0-3,8, not \"%s\"", option,
					 text);
		for (u64 cpu = first; cpu <= last; cpu++) {
			if (append_id(cpus, count, cpu))
				return EXIT_UNUSABLE;
		}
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
	cli_option_adds();
	return 0;
}
