/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The limit on open files. Perf events take several for each CPU, and what they leave must do for
 * the binaries and /proc, which are opened where a failure can only cost names.
 */
#ifndef CAPTURE_DESCRIPTORS_H
#define CAPTURE_DESCRIPTORS_H

#include "base/types.h"

/* Raises the soft limit to the hard one. False if it is there already. */
bool descriptors_raise_limit(void);

/* Raises it if the new descriptor @fd is past its half. False if too few are left even so. */
bool descriptors_leave_room(int fd);

/* How many more can be opened. */
u64 descriptors_left(void);

/* How many there can be once the limit is raised. */
u64 descriptors_limit(void);

#endif
