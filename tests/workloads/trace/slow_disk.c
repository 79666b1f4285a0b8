// SPDX-License-Identifier: GPL-2.0-only
/*
 * A library to preload into the recorder. Its first large read of a deleted file lasts until the
 * recorder has made ROUNDS more rounds; then the file "read" appears in the current directory.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ROUNDS 20
#define LARGE (256 * 1024)
#define PATIENCE_MS 60000

static atomic_int rounds;
static atomic_flag stalled;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	typeof(ppoll) *real = dlsym(RTLD_NEXT, "ppoll");

	rounds++;
	return real(fds, count, timeout, mask);
}

ssize_t pread64(int fd, void *to, size_t size, off64_t offset)
{
	typeof(pread64) *real = dlsym(RTLD_NEXT, "pread64");
	struct stat st;

	if (size >= LARGE && !fstat(fd, &st) && !st.st_nlink &&
	    !atomic_flag_test_and_set(&stalled)) {
		int end = rounds + ROUNDS;

		for (int waited = 0; rounds < end && waited < PATIENCE_MS; waited++)
			usleep(1000);
		close(creat("read", 0600));
		if (rounds < end)
			abort();
	}
	return real(fd, to, size, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
