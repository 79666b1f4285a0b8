/* SPDX-License-Identifier: GPL-2.0-only */
/* The identity of the kernel that this process runs on. */
#ifndef IMAGE_KERNEL_RUNNING_KERNEL_H
#define IMAGE_KERNEL_RUNNING_KERNEL_H

#include "trace/record.h"

/* Writes its build ID in hexadecimal, or "" if it has none. */
void running_kernel_build_id(char hex[2 * MAX_BUILD_ID + 1]);

#endif
