/* SPDX-License-Identifier: GPL-2.0-only */
/* Where results go. A write that fails, on a full disk for one, is never a success. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "base/types.h"

/* main() calls this first. Otherwise a trace file could get a closed stream's descriptor. */
void cli_hold_standard_streams(void);

struct cli_output {
	FILE *stream;
	const char *path;
	int fd;
	bool created;
	bool written;
};

/*
 * Sets @stream to the file at @path, or to standard output for NULL and "-". What the file held
 * stays until the first write, and it must not be the file @input. Returns an exit status.
 */
int cli_output_open(struct cli_output *output, const char *path, const char *input);

/* Fails if @path is the file @input. cli_output_open() does this for its own @input. */
int cli_output_check(const char *path, const char *input);

/* Whether a file's name, which may be NULL, ends in @suffix. */
bool cli_has_suffix(const char *path, const char *suffix);

/* Takes the command's exit status so far, and returns the final one. */
int cli_output_close(struct cli_output *output, int status);

/* The same for standard output; main() does this for every command. */
int cli_finish_stdout(int status);

/* The columns of the terminal that standard output is, or 0 if it is none. */
u32 cli_terminal_width(void);

/* Whether standard output is a terminal whose user has not opted out of colour. */
bool cli_wants_color(void);

#endif
