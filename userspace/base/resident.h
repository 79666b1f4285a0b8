/* SPDX-License-Identifier: GPL-2.0-only */
/* Prefaulted memory for hash tables, which soon touch every page and read before they write. */
#ifndef BASE_RESIDENT_H
#define BASE_RESIDENT_H

#include "base/types.h"

/* Like calloc(), but faults the pages in. */
void *calloc_resident(size_t count, size_t size);

#endif
