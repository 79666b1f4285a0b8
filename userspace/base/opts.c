// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/opts.h"

int opts_copy_sized(void *to, size_t to_size, const void *from, struct tracedec_error *err)
{
	size_t size = 0;

	memset(to, 0, to_size);
	if (from) {
		memcpy(&size, from, sizeof(size));
		if (size < sizeof(size))
			return fail(err, -EINVAL, "the options have no size; set it with sizeof");
		memcpy(to, from, min(size, to_size));
	}
	for (size_t i = to_size; i < size; i++) {
		if (((const u8 *)from)[i])
			return fail(err, -E2BIG,
				    "an option needs a newer libtracedec than this one");
	}
	memcpy(to, &to_size, sizeof(to_size));
	return 0;
}
