/* SPDX-License-Identifier: GPL-2.0-only */
/* Fewer page faults for large blocks of memory. */
#ifndef BASE_RESIDENT_H
#define BASE_RESIDENT_H

#include "base/types.h"

/* Like calloc(), but faults the pages in. Hash tables touch every page, and read before they write. */
void *calloc_resident(size_t count, size_t size);

/* Asks for huge pages for a block from malloc(), if it is large enough to gain by them. */
void advise_huge_pages(void *block, size_t size);

#endif
