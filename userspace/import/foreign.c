// SPDX-License-Identifier: GPL-2.0-only
/* Each refusal says what the file is, and what to run instead. */
#include "import/foreign.h"

#define USE_THE_RECORDING "give the perf.data file itself, or the output of \"perf script\""
#define READABLE "give a .tdc file, a perf.data file or the output of \"perf script\""

struct kind {
	const char *sign;
	const char *what;
	const char *remedy;
};

static const struct kind by_magic[] = {
	{ "2ELIFREP", "a perf.data file from a big-endian machine",
	  "run \"perf script\" on it and give the output" },
	{ "PERFFILE", "a perf.data file in the format of Linux 3.3 or older",
	  "run \"perf script\" on it and give the output" },
	{ "SIMPLEPERF", "simpleperf's protobuf report",
	  "give its perf.data, or the output of report_sample.py" },
	{ "\177ELF", "a program or a core dump, not a trace",
	  "profile a program with \"tracedec record -- PROGRAM\"" },
	{ "DTiJ", "a jitdump, which has names of JIT code but no samples", READABLE },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd",
	  "pipe it in: zstdcat FILE | tracedec report -" },
	{ "\3757zXZ", "compressed with xz", "pipe it in: xzcat FILE | tracedec report -" },
	{ "BZh9", "compressed with bzip2", "pipe it in: bzcat FILE | tracedec report -" },
	{ "PK\3\4", "a zip archive", "unpack it and give the trace inside" },
};

/* By how a line starts, before the first that is neither blank nor a comment, or in that one. */
static const struct kind by_heading[] = {
	{ "# Overhead", "the output of \"perf report\", which has no samples", USE_THE_RECORDING },
	{ "# Children", "the output of \"perf report\", which has no samples", USE_THE_RECORDING },
	{ "# Samples: ", "the output of \"perf report\", which has no samples", USE_THE_RECORDING },
	{ "Samples: ", "the output of \"perf report\", which has no samples", USE_THE_RECORDING },
	{ "# Total Lost Samples", "the output of \"perf report\", which has no samples",
	  USE_THE_RECORDING },
	{ " Performance counter stats", "the output of \"perf stat\", which has no samples",
	  "record with \"perf record -g\" or \"tracedec record\"" },
	{ "# tracer: ", "ftrace's text, which has no samples",
	  "record with \"perf record -g\" or \"tracedec record\"" },
};

static int refuse(const char *path, const struct kind *kind, struct tracedec_error *err)
{
	return fail(err, -EINVAL, "%s is %s; %s", path, kind->what, kind->remedy);
}

static bool is_content(struct strview line)
{
	return strview_size(strview_trim(line)) && *line.start != '#';
}

int foreign_refuse_known(const char *path, struct strview start, struct tracedec_error *err)
{
	struct strview line;

	for (size_t i = 0; i < ARRAY_SIZE(by_magic); i++)
		if (strview_starts(start, by_magic[i].sign))
			return refuse(path, &by_magic[i], err);
	do {
		line = strview_take_line(&start);
		for (size_t i = 0; i < ARRAY_SIZE(by_heading); i++)
			if (strview_starts(line, by_heading[i].sign))
				return refuse(path, &by_heading[i], err);
	} while (strview_size(start) && !is_content(line));
	return 0;
}

static struct kind guess_kind(struct strview text)
{
	struct strview line, rest;
	u64 count;

	if (!strview_size(text))
		return (struct kind){
			.what = "empty",
			.remedy = "check that \"perf record\" took samples and that "
				  "\"perf script\" ran, or record with \"tracedec record\""
		};
	if (memchr(text.start, '\0', strview_size(text)))
		return (struct kind){ .what = "a binary file of no known kind",
				      .remedy = READABLE };
	do
		line = strview_take_line(&text);
	while (strview_size(text) && !is_content(line));
	if (!is_content(line))
		return (struct kind){ .what = "empty but for comments and blank lines",
				      .remedy = "check that \"perf record\" took samples, and run "
						"\"perf script\" without --header-only" };
	rest = strview_trim(line);
	if (strview_starts(rest, "{") || strview_starts(rest, "<"))
		return (struct kind){ .what = "JSON, HTML or SVG, not a trace",
				      .remedy = READABLE };
	if (strview_ends(strview_take_word(&rest), "%"))
		return by_heading[0];
	if (strview_decimal(strview_take_last_word(&rest), &count) && strview_find(line, ";"))
		return (struct kind){ .what = "folded stacks, which are a summary of a trace",
				      .remedy = USE_THE_RECORDING };
	return (struct kind){ .what = "text in which no sample was found", .remedy = READABLE };
}

int foreign_refuse(const char *path, struct strview start, struct tracedec_error *err)
{
	struct kind kind = guess_kind(start);

	return refuse(path, &kind, err);
}
