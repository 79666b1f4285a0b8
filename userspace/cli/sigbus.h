/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The library maps binaries, and reading one that has been truncated since raises SIGBUS. A library
 * must not install a signal handler, so the program reports what happened.
 */
#ifndef CLI_SIGBUS_H
#define CLI_SIGBUS_H

/* Installs a handler that names the file, and ends the program with EXIT_UNUSABLE. */
void cli_catch_sigbus(void);

#endif
