/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What we use of glibc and musl lacks. A build with musl includes this before every file. Later
 * versions of musl have some of the functions, so each is a macro that follows its header.
 */
#ifndef BASE_MUSL_H
#define BASE_MUSL_H

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE 1
#endif
#ifndef RWF_NOWAIT
#define RWF_NOWAIT 8
#endif

#define TEMP_FAILURE_RETRY(call)                                        \
	({                                                              \
		long retry_result;                                      \
                                                                        \
		while ((retry_result = (call)) == -1 && errno == EINTR) \
			;                                               \
		retry_result;                                           \
	})

#define getcpu(cpu, node) syscall(SYS_getcpu, cpu, node, NULL)
#define renameat2(...) syscall(SYS_renameat2, __VA_ARGS__)

/* Its allocator has no settings, and returns free memory by itself. */
#define mallopt(parameter, value) ((void)0)
#define malloc_trim(pad) ((void)0)

#define preadv2 musl_preadv2
#define scandirat musl_scandirat

static inline ssize_t musl_preadv2(int fd, const struct iovec *vector, int count, uint64_t offset,
				   int flags)
{
	return syscall(SYS_preadv2, fd, vector, count, (long)offset, (long)(offset >> 32), flags);
}

static inline int musl_scandirat(int fd, const char *relative, struct dirent ***entries,
				 int (*select)(const struct dirent *),
				 int (*compare)(const struct dirent **, const struct dirent **))
{
	char path[256];

	snprintf(path, sizeof(path), "/proc/self/fd/%d/%s", fd, relative);
	return scandir(path, entries, select, compare);
}

#endif
