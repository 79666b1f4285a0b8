/* SPDX-License-Identifier: GPL-2.0-only */
/* Ways to read user memory without waiting, for the machines that have no copy_from_user_nmi(). */
#ifndef TRACECAP_USER_MEMORY_H
#define TRACECAP_USER_MEMORY_H

#include "compat.h"

/* copy_from_user_nofault() could deadlock here before d319f344561d, with hardened user copies. */
static inline bool read_with_faults_off(void *to, unsigned long from, size_t size)
{
	const void __user *source = (const void __user *)from;
	unsigned long limit = compat_uaccess_begin();
	bool done = false;

	if (access_ok(source, size)) {
		pagefault_disable();
		done = !raw_copy_from_user(to, source, size);
		pagefault_enable();
	}
	compat_uaccess_end(limit);
	return done;
}

/*
 * A core without hardware updates of the access flag faults on a resident page that is marked old,
 * as fork() marks them all. This way reads such a page, and never faults. It needs a kernel that
 * has all memory in its linear map.
 */
static inline bool read_through_linear_map(void *to, unsigned long from, size_t size)
{
	while (size) {
		size_t piece = min_t(size_t, size, PAGE_SIZE - offset_in_page(from));
		struct page *page;

		if (!get_user_page_fast_only(from, 0, &page))
			return false;
		memcpy(to, page_address(page) + offset_in_page(from), piece);
		put_page(page);
		to += piece;
		from += piece;
		size -= piece;
	}
	return true;
}

#endif
