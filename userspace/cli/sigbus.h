/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The library maps binaries, and reading one that has since been cut short raises SIGBUS. A library
 * may not take a signal for itself, so it falls to the program to say what happened.
 */
#ifndef CLI_FAULT_H
#define CLI_FAULT_H

/* From now on such a fault names the file, and ends the program with EXIT_UNUSABLE. */
void cli_catch_faults(void);

#endif
