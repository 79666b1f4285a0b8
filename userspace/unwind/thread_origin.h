/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a thread came from: the file that holds its start routine. */
#ifndef UNWIND_THREAD_ORIGIN_H
#define UNWIND_THREAD_ORIGIN_H

#include "unwind/unwind.h"

/* For a thread that is not a main thread. NULL if the stack does not tell. */
struct image *thread_origin(const struct unwind_input *input, const struct unwind_result *result);

#endif
