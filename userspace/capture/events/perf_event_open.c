// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/descriptors.h"
#include "capture/events/perf_event_open.h"
#include "base/sysfile.h"

/* The kernel lowers its limit by itself, perhaps since the event was opened on the other CPUs. */
static bool lower_rate(struct perf_event_attr *attr)
{
	long highest = attr->freq ? sysfile_kernel("perf_event_max_sample_rate", 0) : 0;

	if (highest <= 0 || attr->sample_freq <= (u64)highest)
		return false;
	attr->sample_freq = highest;
	return true;
}

/* Apple's PMU counts nothing else: m1_pmu_set_event_filter(). */
static bool exclude_guests(struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_SOFTWARE || attr->exclude_guest)
		return false;
	attr->exclude_guest = 1;
	return true;
}

static bool adjust_for_retry(struct perf_event_attr *attr, int error)
{
	switch (error) {
	case EMFILE:
		return descriptors_raise_limit();
	case EINVAL:
		return lower_rate(attr);
	case EOPNOTSUPP:
		return exclude_guests(attr);
	default:
		return false;
	}
}

int perf_event_open_retrying(struct perf_event_attr attr, int pid, int cpu, unsigned long flags)
{
	int fd;

	attr.size = sizeof(attr);
	do {
		fd = syscall(SYS_perf_event_open, &attr, pid, cpu, -1,
			     flags | PERF_FLAG_FD_CLOEXEC);
		if (fd < 0)
			fd = -errno;
	} while (fd < 0 && adjust_for_retry(&attr, -fd));
	if (fd < 0 || descriptors_leave_room(fd))
		return fd;
	close(fd);
	return -EMFILE;
}
