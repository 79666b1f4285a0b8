// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bytes pass two stages, each with a look-ahead: those of the descriptor, whose first two tell
 * gzip, and those of the trace, whose first few thousand tell its format.
 */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/io.h"
#include "trace/input.h"

#define READ_SIZE (128 * KIB)
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct input {
	char *name;
	int fd;
	int copy_fd; /* the temporary file of input_file(), or -1 */
	bool seekable; /* a regular file that was opened at its start */
	bool gzip;
	bool in_member; /* a gzip member has begun and not ended */
	bool ended;
	bool cut;
	z_stream stream; /* its input side is the look-ahead over @raw, gzipped or not */
	size_t peek_size;
	size_t peek_used;
	u8 peek[INPUT_MAX_PEEK];
	u8 raw[READ_SIZE];
};

static ssize_t read_descriptor(struct input *input, u8 *data, size_t size,
			       struct tracedec_error *err)
{
	size_t done = 0;

	while (done < size && !input->ended) {
		ssize_t got = read(input->fd, data + done, size - done);

		if (got > 0)
			done += got;
		else if (!got)
			input->ended = true;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return fail_errno(err, "cannot read %s: %m", input->name);
	}
	return done;
}

static ssize_t refill(struct input *input, size_t size, struct tracedec_error *err)
{
	ssize_t got = read_descriptor(input, input->raw, size, err);

	input->stream.next_in = input->raw;
	input->stream.avail_in = got < 0 ? 0 : got;
	return got;
}

static ssize_t read_plain(struct input *input, u8 *data, size_t size, struct tracedec_error *err)
{
	size_t ahead = min(size, (size_t)input->stream.avail_in);
	ssize_t got;

	memcpy(data, input->stream.next_in, ahead);
	input->stream.next_in += ahead;
	input->stream.avail_in -= ahead;
	got = read_descriptor(input, data + ahead, size - ahead, err);
	return got < 0 ? got : got + (ssize_t)ahead;
}

static ssize_t read_gzip(struct input *input, u8 *data, size_t size, struct tracedec_error *err)
{
	z_stream *stream = &input->stream;
	size_t done = 0;

	while (done < size && !input->cut) {
		ssize_t got = stream->avail_in ? 1 : refill(input, READ_SIZE, err);
		int status;

		if (got < 0)
			return got;
		if (!input->in_member) {
			if (!got)
				break;
			/* Tape and block devices pad with zeros, which gzip(1) allows. */
			if (!*stream->next_in) {
				stream->next_in++;
				stream->avail_in--;
				continue;
			}
			inflateReset(stream);
		}
		stream->next_out = data + done;
		stream->avail_out = min(size - done, (size_t)INT_MAX);
		status = inflate(stream, Z_NO_FLUSH);
		done = stream->next_out - data;
		if (status == Z_MEM_ERROR)
			return fail_memory(err);
		input->in_member = status != Z_STREAM_END;
		input->cut = status != Z_OK && status != Z_STREAM_END;
	}
	return done;
}

ssize_t input_read(struct input *input, void *data, size_t size, struct tracedec_error *err)
{
	size_t ahead = min(size, input->peek_size - input->peek_used);
	ssize_t got;

	if (!size)
		return 0;
	memcpy(data, input->peek + input->peek_used, ahead);
	input->peek_used += ahead;
	got = (input->gzip ? read_gzip : read_plain)(input, (u8 *)data + ahead, size - ahead, err);
	return got < 0 ? got : got + (ssize_t)ahead;
}

/* Replaces the input's directory by the file in it. */
static int enter_directory(struct input *input, struct stat *st, struct tracedec_error *err)
{
	int fd = openat(input->fd, INPUT_DIRECTORY_FILE,
			O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	char *name;

	if (fd < 0 && errno != ENOENT)
		return fail_errno(err, "cannot open %s/" INPUT_DIRECTORY_FILE ": %m", input->name);
	close(input->fd);
	input->fd = fd;
	if (fd < 0 || fstat(fd, st) || !S_ISREG(st->st_mode))
		return fail(err, -EISDIR, "%s is a directory; name a trace file", input->name);
	if (asprintf(&name, "%s/" INPUT_DIRECTORY_FILE, input->name) < 0)
		return fail_memory(err);
	free(input->name);
	input->name = name;
	return 0;
}

static int start(struct input *input, const char *path, struct tracedec_error *err)
{
	bool standard = !strcmp(path, "-");
	struct stat st;
	ssize_t got;

	input->name = strdup(standard ? "standard input" : path);
	if (!input->name)
		return fail_memory(err);
	input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			       open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (input->fd < 0 && errno == ENOENT)
		return fail_errno(
			err,
			"cannot open %s: %m; name a trace, or make one with \"tracedec record\"",
			path);
	if (input->fd < 0 && errno == EACCES)
		return fail_errno(
			err, "cannot open %s: %m; a trace is private to the user who recorded it",
			path);
	if (input->fd < 0 || fstat(input->fd, &st))
		return fail_errno(err, "cannot open %s: %m", input->name);
	got = S_ISDIR(st.st_mode) ? enter_directory(input, &st, err) : 0;
	if (got)
		return got;
	input->seekable = S_ISREG(st.st_mode) && st.st_size && !lseek(input->fd, 0, SEEK_CUR);

	got = refill(input, 2, err);
	if (got < 0)
		return got;
	if (got == 2 && input->raw[0] == 0x1f && input->raw[1] == 0x8b) {
		if (inflateInit2(&input->stream, GZIP_WINDOW_BITS) != Z_OK)
			return fail_memory(err);
		input->gzip = true;
	}
	got = (input->gzip ? read_gzip : read_plain)(input, input->peek, sizeof(input->peek), err);
	if (got < 0)
		return got;
	input->peek_size = got;
	return 0;
}

int input_open(const char *path, struct input **result, struct tracedec_error *err)
{
	struct input *input = calloc(1, sizeof(*input));
	int ret;

	if (!input)
		return fail_memory(err);
	input->fd = -1;
	input->copy_fd = -1;
	ret = start(input, path, err);
	if (ret) {
		input_free(input);
		return ret;
	}
	*result = input;
	return 0;
}

void input_free(struct input *input)
{
	if (!input)
		return;
	if (input->gzip)
		inflateEnd(&input->stream);
	if (input->fd >= 0)
		close(input->fd);
	if (input->copy_fd >= 0)
		close(input->copy_fd);
	free(input->name);
	free(input);
}

const char *input_name(const struct input *input)
{
	return input->name;
}

const u8 *input_peek(const struct input *input, size_t *size)
{
	*size = input->peek_size;
	return input->peek;
}

bool input_was_cut(const struct input *input)
{
	return input->cut;
}

static int copy_to_temporary(struct input *input, struct tracedec_error *err)
{
	u8 *data = malloc(READ_SIZE);
	ssize_t got = 0;
	int ret;

	if (!data)
		return fail_memory(err);
	input->copy_fd = io_temporary();
	ret = min(input->copy_fd, 0);
	while (!ret && (got = input_read(input, data, READ_SIZE, err)) > 0)
		ret = io_write(input->copy_fd, data, got);
	free(data);
	if (ret)
		return fail(
			err, ret,
			"cannot copy %s to a temporary file: %m; set TMPDIR to a directory with room",
			input->name);
	return got;
}

int input_file(struct input *input, u64 *size, struct tracedec_error *err)
{
	int fd = input->fd;
	struct stat st;

	if (input->gzip || !input->seekable) {
		int ret = input->copy_fd < 0 ? copy_to_temporary(input, err) : 0;

		if (ret)
			return ret;
		fd = input->copy_fd;
	}
	if (fstat(fd, &st))
		return fail_errno(err, "cannot read %s: %m", input->name);
	*size = st.st_size;
	return fd;
}
