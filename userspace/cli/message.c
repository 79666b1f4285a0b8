// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <tracedec/text.h>

#include "cli/message.h"

#define MAX_MESSAGE (8 * KIB)
#define ERASE_LINE "\r\033[K"

static bool shows_progress; /* guarded by the lock of stderr */

void cli_progress(const char *message, void *arg)
{
	flockfile(stderr);
	if (message)
		fprintf(stderr, ERASE_LINE "tracedec: %s", message);
	else if (shows_progress)
		fputs(ERASE_LINE, stderr);
	shows_progress = message;
	funlockfile(stderr);
}

void cli_note(const char *format, ...)
{
	char text[MAX_MESSAGE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	tracedec_sanitize(text);
	cli_progress(NULL, NULL);
	fprintf(stderr, "tracedec: %s\n", text);
}

int cli_fail(const struct tracedec_error *err)
{
	/* The reader has closed the pipe, as "head" does, and needs no message. */
	if (err->code != -EPIPE)
		cli_note("%s", err->message);
	return EXIT_UNUSABLE;
}
