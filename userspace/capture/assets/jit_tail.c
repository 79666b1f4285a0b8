// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/assets/jit_tail.h"

/* The rings fill while we read, so a long file is taken over several drains. */
#define MAX_BYTES_PER_POLL (2 * MIB)

/* A target must not be able to keep the recorder busy for ever with a sparse file. */
#define MAX_BYTES_AT_END MAX_BUFFER_SIZE

#define PIECE_SIZE (32 * KIB)
#define MEMORY_SIZE 64

struct jit_tail {
	struct jit_reader reader;
	int directory;
	int fd; /* -1 until there is a file that may be read */
	ino_t inode;
	const char *refusal; /* why the file that was there at the last poll was refused */
	u64 mtime; /* at the last poll that reached the end */
	u64 polled; /* when that was: what is new was written later */
	off_t offset;
	u8 memory[MEMORY_SIZE]; /* the bytes before @offset, which a rewrite changes */
	size_t memory_size;
	const char *name;
	char path[];
};

struct jit_tail *jit_tail_new(int directory, const struct jit_reader *reader)
{
	size_t path_size = strlen(reader->path) + 1;
	struct jit_tail *tail = calloc(1, sizeof(*tail) + path_size);

	if (!tail) {
		close(directory);
		return NULL;
	}
	tail->reader = *reader;
	tail->reader.path = memcpy(tail->path, reader->path, path_size);
	tail->name = basename(tail->path);
	tail->directory = directory;
	tail->fd = -1;
	tail->polled = reader->space_time;
	return tail;
}

void jit_tail_free(struct jit_tail *tail)
{
	if (!tail)
		return;
	jit_reader_free(&tail->reader);
	if (tail->fd >= 0)
		close(tail->fd);
	close(tail->directory);
	free(tail);
}

const char *jit_tail_path(const struct jit_tail *tail)
{
	return tail->path;
}

bool jit_tail_refused_file(const struct jit_tail *tail)
{
	return tail->refusal;
}

static int start_over(struct jit_tail *tail, struct tracedec_error *err)
{
	tail->offset = 0;
	tail->memory_size = 0;
	tail->mtime = 0;
	return jit_reader_finish(&tail->reader, clock_now(), err);
}

/* Opens the file that now has the name, if it is a new one and may be read. */
static int reopen(struct jit_tail *tail, const struct jit_writer *writer,
		  struct tracedec_error *err)
{
	struct stat st;
	int fd;

	if (fstatat(tail->directory, tail->name, &st, AT_SYMLINK_NOFOLLOW) ||
	    (tail->fd >= 0 && st.st_ino == tail->inode))
		return 0;
	tail->refusal = jit_file_distrust_reason(&st, writer->user);
	if (!tail->refusal && nanoseconds(st.st_mtim) < writer->started)
		tail->refusal = "it is older than the process";
	if (tail->refusal)
		return 0;
	fd = openat(tail->directory, tail->name,
		    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, &st))
		tail->refusal = "it cannot be opened";
	else
		tail->refusal = jit_file_distrust_reason(&st, writer->user);
	if (tail->refusal) {
		if (fd >= 0)
			close(fd);
		return 0;
	}
	if (tail->fd >= 0)
		close(tail->fd);
	tail->fd = fd;
	tail->inode = st.st_ino;
	return start_over(tail, err);
}

static bool was_rewritten(const struct jit_tail *tail)
{
	ssize_t size = (ssize_t)tail->memory_size;
	u8 now[MEMORY_SIZE];

	return pread(tail->fd, now, size, tail->offset - size) != size ||
	       memcmp(now, tail->memory, size) != 0;
}

/* When the file was last written, on the clock of the trace. */
static u64 last_write(const struct jit_tail *tail, const struct stat *st, u64 now)
{
	u64 age = clock_read(CLOCK_REALTIME) - nanoseconds(st->st_mtim);

	return now > tail->polled && age < now - tail->polled ? now - age : tail->polled;
}

/*
 * A map has no times. New code runs at once while what it replaces has long been dead, so a line
 * gets the earliest time at which it can have been written. For the last line that is known well.
 */
static int read_new(struct jit_tail *tail, u64 budget, struct tracedec_error *err)
{
	u64 now = clock_now(), written;
	u8 piece[PIECE_SIZE];
	struct stat st;
	int ret = 0;

	if (fstat(tail->fd, &st))
		return 0;
	if ((st.st_size != tail->offset || nanoseconds(st.st_mtim) != tail->mtime) &&
	    was_rewritten(tail))
		ret = start_over(tail, err);
	written = last_write(tail, &st, now);
	while (!ret && tail->offset < st.st_size && !tail->reader.unreadable) {
		ssize_t size =
			pread(tail->fd, piece, min((u64)(st.st_size - tail->offset), PIECE_SIZE),
			      tail->offset);

		if (size <= 0 || budget < (u64)size)
			return 0;
		budget -= size;
		tail->offset += size;
		tail->memory_size = min((size_t)size, sizeof(tail->memory));
		memcpy(tail->memory, piece + size - tail->memory_size, tail->memory_size);
		ret = jit_reader_feed(&tail->reader, piece, size, tail->polled,
				      tail->offset == st.st_size ? written : tail->polled, err);
	}
	tail->mtime = nanoseconds(st.st_mtim);
	tail->polled = max(now, tail->polled);
	return ret;
}

int jit_tail_poll(struct jit_tail *tail, const struct jit_writer *writer, bool last,
		  struct tracedec_error *err)
{
	int ret = reopen(tail, writer, err);

	if (!ret && tail->fd >= 0)
		ret = read_new(tail, last ? MAX_BYTES_AT_END : MAX_BYTES_PER_POLL, err);
	if (ret || !last)
		return ret;
	/* Only now, since until the end the runtime could have put its own file in that place. */
	if (tail->refusal)
		ret = jit_reader_warn_ignored(&tail->reader, tail->reader.space_time, tail->refusal,
					      err);
	return ret ?: start_over(tail, err);
}
