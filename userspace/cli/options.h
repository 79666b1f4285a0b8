/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading the command line. Each cli_parse_*() takes the name of the option for its message, and
 * returns 0, or EXIT_UNUSABLE after it has said what is wrong.
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <getopt.h>

#include "cli/message.h"

/* The values of options that have no letter. */
#define OPT_INPUT 0x100 /* those of input.h */
#define OPT_WEIGHTS 0x180 /* those of weight_options.h */
#define OPT_TABLE 0x1c0 /* those of table_options.h */
#define OPT_CAPTURE 0x200 /* those of capture.h */
#define OPT_COMMAND 0x300 /* a command's own */
#define OPT_END 0x400

/**
 * struct cli_syntax - the options of a command; -h and --help are among them
 * @usage: the text of --help
 * @letters: as for getopt(), starting with ":", or with "+:" to stop at the first operand
 * @options: as for getopt_long()
 * @take: gets each other option, whose value is in optarg. Returns an exit status.
 */
struct cli_syntax {
	const char *usage;
	const char *letters;
	const struct option *options;
	int (*take)(void *request, int opt);
};

/*
 * Reads options up to the first mistake, and returns an exit status. --help ends the program. To
 * repeat an option with another value gives a warning, unless @take calls cli_option_adds().
 */
int cli_read_options(const struct cli_syntax *syntax, int argc, char **argv, void *request);

/*
 * Says that the option that is being taken adds to its earlier values. The functions here that
 * append to a list call it.
 */
void cli_option_adds(void);

/* A decimal integer from @least to @most. */
int cli_parse_number(const char *option, const char *text, u64 least, u64 most, u64 *value);

/* "250us", "16.6ms", "10s", "5m", "1h"; seconds without a unit. Zero is accepted. */
int cli_parse_duration(const char *option, const char *text, u64 *ns);

/* "64K", "1.5M", "2GiB", in powers of 1,024; bytes without a unit. Zero is accepted. */
int cli_parse_size(const char *option, const char *text, u64 *bytes);

/* "0.5" or "0.5%", from 0 to 100. */
int cli_parse_percent(const char *option, const char *text, double *percent);

/* One of @names, which ends with NULL. */
int cli_parse_choice(const char *option, const char *text, const char *const *names, u32 *index);

/* Appends @text to a list that ends with NULL, and that the caller frees. */
int cli_append(const char ***list, const char *text);

/* "12,34": appends to an array that the caller frees. */
int cli_parse_pids(const char *option, const char *text, s32 **pids, size_t *count);

/* "0-3,8": likewise. */
int cli_parse_cpus(const char *option, const char *text, s32 **cpus, size_t *count);

#endif
