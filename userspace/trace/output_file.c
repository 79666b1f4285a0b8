// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/strview.h"
#include "trace/output_file.h"

#define TEMPORARY_NAME ".tracedec-XXXXXX"

static bool is_stdout(const struct output_file *file)
{
	return !strcmp(file->path, "-");
}

/*
 * A closed pipe or a limit on file size must be an error, and not a signal that kills the caller.
 */
static int write_quietly(int fd, const void *data, size_t size)
{
	sigset_t quiet, mask;
	int ret;

	sigemptyset(&quiet);
	sigaddset(&quiet, SIGPIPE);
	sigaddset(&quiet, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &quiet, &mask);
	ret = io_write(fd, data, size);
	if (ret == -EPIPE || ret == -EFBIG)
		sigtimedwait(&quiet, NULL, &(struct timespec){});
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return ret;
}

static bool id_from_environment(const char *name, unsigned int *id)
{
	const char *text = secure_getenv(name);
	char *end;

	if (!text)
		return false;
	*id = strtoul(text, &end, 10);
	return *text && !*end;
}

/* Some file systems have no owners, and the trace is no worse for it. */
static bool give_to_sudo_user(int fd)
{
	unsigned int uid, gid;

	return !geteuid() && id_from_environment("SUDO_UID", &uid) &&
	       id_from_environment("SUDO_GID", &gid) && !fchown(fd, uid, gid);
}

static bool names_descriptor(const char *path)
{
	struct stat st;

	return (starts_with(path, "/dev/") || starts_with(path, "/proc/")) && !lstat(path, &st) &&
	       S_ISLNK(st.st_mode);
}

/*
 * A device, a pipe, or a name for a descriptor such as /dev/stdout, cannot be replaced and is written
 * in place. Returns false for any other path. The path is looked up once, and what was found is then
 * opened through its descriptor, so that nobody can put a link to another file there in between.
 */
static bool open_in_place(const char *path, int *fd)
{
	int found = open(path, O_PATH | O_CLOEXEC), error;
	struct stat st, opened;
	char name[32];

	if (found < 0)
		return false;
	if (fstat(found, &st) || (S_ISREG(st.st_mode) && !names_descriptor(path))) {
		close(found);
		return false;
	}
	snprintf(name, sizeof(name), "/proc/self/fd/%d", found);
	*fd = open(name, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	/* Without /proc the path is looked up again, and must lead to the same file. */
	if (*fd < 0 && errno == ENOENT) {
		*fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
		if (*fd >= 0 && (fstat(*fd, &opened) || opened.st_dev != st.st_dev ||
				 opened.st_ino != st.st_ino)) {
			close(*fd);
			*fd = -1;
			errno = ESTALE;
		}
	}
	error = errno;
	close(found);
	errno = error;
	return true;
}

/* One byte far beyond any trace, so that the locks of other programs are not mistaken for ours. */
static struct flock writer_lock(void)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = INT64_MAX - 1, .l_len = 1 };
}

static bool is_being_written(const char *path)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct flock lock = writer_lock();
	bool locked;

	if (fd < 0)
		return false;
	locked = !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_WRLCK &&
		 lock.l_start == writer_lock().l_start;
	close(fd);
	return locked;
}

static int open_temporary(struct output_file *file)
{
	const char *name = basename(file->path);
	struct flock lock = writer_lock();
	char *temporary;
	int fd;

	if (!*name || strlen(name) > NAME_MAX) {
		errno = *name ? ENAMETOOLONG : ENOENT;
		return -1;
	}
	if (asprintf(&temporary, "%.*s" TEMPORARY_NAME, (int)(name - file->path), file->path) < 0)
		return -1;
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0) {
		free(temporary);
		return -1;
	}
	file->temporary = temporary;
	give_to_sudo_user(fd);
	/* Some file systems have no locks. */
	fcntl(fd, F_OFD_SETLK, &lock);
	return fd;
}

static int cannot_open(const struct output_file *file, struct tracedec_error *err)
{
	return fail_errno(err, "cannot write %s: %m; name another file with -o", file->path);
}

static int make(struct output_file *file, struct tracedec_error *err)
{
	if (file->fd < 0)
		file->fd = open_temporary(file);
	return file->fd < 0 ? cannot_open(file, err) : 0;
}

static void remove_temporary(struct output_file *file)
{
	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	file->temporary = NULL;
}

static int put_chunk(struct chunk_sink *sink, const void *data, size_t size,
		     struct tracedec_error *err)
{
	struct output_file *file = container_of(sink, struct output_file, sink);
	int ret = make(file, err);

	if (ret)
		return ret;
	ret = write_quietly(file->fd, data, size);
	if (!ret) {
		file->size += size;
		return 0;
	}
	return fail(err, ret, "cannot write %s: %m; the first %" PRIu64 " bytes can be read, %s",
		    is_stdout(file) ? "the trace to standard output" : file->path, file->size,
		    ret == -EPIPE ? "but its reader has gone" :
				    "and for the rest make room, choose another disk with -o, or "
				    "record less");
}

int output_file_open(struct output_file *file, const char *path, struct tracedec_error *err)
{
	*file = (struct output_file){ .sink.put = put_chunk, .path = strdup(path), .fd = -1 };
	if (!file->path)
		return fail_memory(err);
	if (is_stdout(file) && isatty(STDOUT_FILENO))
		return fail(err, -EINVAL,
			    "standard output is a terminal, and a trace is binary; redirect it, or "
			    "name a file with -o");
	if (is_stdout(file))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	else if (open_in_place(path, &file->fd))
		return file->fd < 0 ? cannot_open(file, err) : 0;
	else if (is_being_written(path))
		return fail(
			err, -EBUSY,
			"cannot write %s: another recorder is writing it; name another file with -o",
			path);
	else
		file->fd = open_temporary(file);
	if (file->fd < 0)
		return cannot_open(file, err);
	/* That one was only to find out now whether there can be one. */
	if (file->temporary) {
		close(file->fd);
		file->fd = -1;
		remove_temporary(file);
	}
	return 0;
}

/* An empty file is not worth the older trace that it would displace, unless it is about to grow. */
static bool is_worth_keeping(const char *path, const struct stat *st)
{
	return st->st_size || is_being_written(path);
}

/* A recorder that started at the same moment may take the name at any time. */
static int take_name(const struct output_file *file, struct tracedec_error *err)
{
	char old[PATH_MAX + sizeof(".old")];
	unsigned int flags = RENAME_NOREPLACE;
	struct stat st;

	snprintf(old, sizeof(old), "%s.old", file->path);
	for (;;) {
		bool exists = !lstat(file->path, &st);
		bool keep = exists && is_worth_keeping(file->path, &st);

		if (keep && rename(file->path, old) && errno != ENOENT)
			return fail_errno(err,
					  "cannot keep %s as %s: %m; name another file with -o",
					  file->path, old);
		if (!renameat2(AT_FDCWD, file->temporary, AT_FDCWD, file->path,
			       exists && !keep ? 0 : flags))
			return 0;
		if (errno == EINVAL && flags) /* NFS does not have the flag */
			flags = 0;
		else if (errno != EEXIST || !flags || (exists && !keep))
			return cannot_open(file, err);
	}
}

int output_file_place(struct output_file *file, struct tracedec_error *err)
{
	int ret = make(file, err);

	if (ret || !file->temporary)
		return ret;
	ret = take_name(file, err);
	if (ret)
		return ret;
	free(file->temporary);
	file->temporary = NULL;
	return 0;
}

int output_file_close(struct output_file *file, struct tracedec_error *err)
{
	int ret = 0;

	if (!file->path)
		return 0;
	if (file->fd >= 0 && close(file->fd) && errno != EINTR)
		ret = fail_errno(err, "cannot write %s: %m; its end may be missing", file->path);
	remove_temporary(file);
	free(file->path);
	file->path = NULL;
	return ret;
}

int output_file_finish(struct output_file *file, int status, struct tracedec_error *err)
{
	int ret = status ?: output_file_place(file, err);
	int closed = output_file_close(file, ret ? NULL : err);

	return ret ?: closed;
}
