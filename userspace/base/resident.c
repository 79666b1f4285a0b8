// SPDX-License-Identifier: GPL-2.0-only
/*
 * A fresh page that is first read is the shared zero page. The write that follows takes a second
 * fault, which has to interrupt every CPU that runs one of our threads.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/resident.h"

/* Smaller blocks come from parts of the heap that have mostly been used before. */
#define MIN_FRESH_SIZE (128 * KIB)

/* From here on, a last huge page that is partly used adds at most a quarter. */
#define MIN_HUGE_SIZE (8 * MIB)

void *calloc_resident(size_t count, size_t size)
{
	u8 *memory = calloc(count, size);
	size_t skipped;

	if (!memory || count * size < MIN_FRESH_SIZE)
		return memory;
	skipped = -(uintptr_t)memory % getpagesize();
	/* Kernels before 5.14 refuse this, which only costs time. */
	madvise(memory + skipped, count * size - skipped, MADV_POPULATE_WRITE);
	return memory;
}

void advise_huge_pages(void *block, size_t size)
{
	size_t before = (uintptr_t)block % getpagesize();

	/* The advice covers whole pages, so it does not split a mapping that realloc() may move. */
	if (size >= MIN_HUGE_SIZE)
		madvise((u8 *)block - before, before + size, MADV_HUGEPAGE);
}
