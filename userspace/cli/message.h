/* SPDX-License-Identifier: GPL-2.0-only */
/* What the program says on standard error, and the status that it exits with. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include <stdlib.h>
#include <tracedec/error.h>

#include "base/types.h"

#define EXIT_FAULT 1 /* validate or doctor found a fault, or diff a regression */
#define EXIT_UNUSABLE 2 /* bad usage, or input that cannot be used */

/* Prints "tracedec: " and one line. Untrusted names are safe to pass, and "%m" works. */
void cli_note(const char *format, ...) __printf(1, 2);

#define cli_warn(...) cli_note("warning: " __VA_ARGS__)

/* For "return cli_error(...)". */
#define cli_error(...) (cli_note(__VA_ARGS__), EXIT_UNUSABLE)

/* Prints a failure of the library, unless it is a closed pipe, and returns EXIT_UNUSABLE. */
int cli_fail(const struct tracedec_error *err);

/* Shows @message in place of the last one, on a terminal. NULL erases it. */
void cli_progress(const char *message, void *arg);

#endif
