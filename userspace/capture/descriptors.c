// SPDX-License-Identifier: GPL-2.0-only
#include <sys/resource.h>

#include "capture/descriptors.h"
#include "base/sysfile.h"

#define FEWEST_LEFT 32

static u64 soft_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

u64 descriptors_limit(void)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_max;
}

bool descriptors_raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

bool descriptors_leave_room(int fd)
{
	u64 needed = (u64)fd + max(fd, FEWEST_LEFT);

	if (needed < soft_limit())
		return true;
	descriptors_raise_limit();
	return (u64)fd + FEWEST_LEFT < soft_limit();
}

u64 descriptors_left(void)
{
	struct id_list open = {};
	u64 limit = soft_limit(), used;

	sysfile_list(&open, "/proc/self/fd");
	used = open.count;
	array_free(&open);
	return limit - min(used, limit);
}
