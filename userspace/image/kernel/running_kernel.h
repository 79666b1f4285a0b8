/* SPDX-License-Identifier: GPL-2.0-only */
/* The identity of the kernel that this process runs on. */
#ifndef IMAGE_KERNEL_RUNNING_KERNEL_H
#define IMAGE_KERNEL_RUNNING_KERNEL_H

#include "trace/record.h"

/* These write a build ID in hexadecimal, or "" if there is none. */
void running_kernel_build_id(char hex[2 * MAX_BUILD_ID + 1]);
void running_module_build_id(const char *module, char hex[2 * MAX_BUILD_ID + 1]);

#endif
