/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks the kernel, and not the code under test, whether a test that records has to be skipped. */
#ifndef TESTS_MAY_RECORD_H
#define TESTS_MAY_RECORD_H

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A process that may open this event can record its children with the perf back end. */
static inline bool may_record(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		return errno != EACCES && errno != EPERM && errno != ENOSYS;
	close(fd);
	return true;
}

#define SKIP_UNLESS_MAY_RECORD()                                                  \
	do {                                                                      \
		if (!may_record())                                                \
			SKIP(return, "this user may not call perf_event_open()"); \
	} while (0)

#endif
