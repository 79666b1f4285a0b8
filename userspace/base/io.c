// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/io.h"

ssize_t io_read_at(int fd, void *data, size_t size, u64 offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (u8 *)data + done, size - done, offset + done);

		if (got > 0)
			done += got;
		else if (!got)
			break;
		else if (errno != EINTR)
			return -errno;
	}
	return done;
}

void io_prefetch(int fd, u64 offset, size_t size)
{
	const size_t step = 128 * KIB; /* one call reads no more than the device's read-ahead */
	u8 last;

	if (preadv2(fd, &(struct iovec){ &last, 1 }, 1, offset + size - 1, RWF_NOWAIT) >= 0)
		return;
	for (size_t done = 0; done < size; done += step)
		posix_fadvise(fd, offset + done, step, POSIX_FADV_WILLNEED);
}

int io_write(int fd, const void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t put = write(fd, (const u8 *)data + done, size - done);

		if (put > 0)
			done += put;
		else if (!put)
			return -ENOSPC;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

bool io_may_write_file(u64 size)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur >= size;
}

int io_temporary(void)
{
	const char *directory = secure_getenv("TMPDIR");
	char path[PATH_MAX];
	int fd;

	if (!directory || !*directory)
		directory = "/tmp";
	if (snprintf(path, sizeof(path), "%s/tracedec-XXXXXX", directory) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}
