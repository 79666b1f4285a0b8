/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel takes some 50 ms to print /proc/kallsyms, which is a third of a short decode. Its own
 * functions stay where they are until the next boot, so they are kept in one file in the directory
 * of the build-ID cache. Modules and BPF programs come and go, and are never cached.
 *
 * @anchor is the address of some symbol, which the caller has just read from /proc/kallsyms. So a
 * user from whom the kernel hides its addresses neither reads nor writes the cache.
 */
#ifndef IMAGE_KERNEL_KALLSYMS_CACHE_H
#define IMAGE_KERNEL_KALLSYMS_CACHE_H

#include "base/cursor.h"
#include "image/kernel/kallsyms.h"

/* Fills an empty table. Returns 1, 0 if there is no sound file of this boot, or -ENOMEM. */
int kallsyms_cache_load(struct kallsyms *kallsyms, u64 anchor);

/* Returns 0 or -ENOMEM. A cache that cannot be written is no error. */
int kallsyms_cache_store(const struct kallsyms *kallsyms, u64 anchor);

/* Reads what follows the file's header, and returns as kallsyms_cache_load(). Copies no names. */
int kallsyms_cache_parse(struct kallsyms *kallsyms, struct cursor cur);

#endif
