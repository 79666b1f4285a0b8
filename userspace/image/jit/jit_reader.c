// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "image/jit/jit_reader.h"
#include "image/jit/perf_map.h"

static struct record new_record(const struct jit_reader *reader, u64 time)
{
	return (struct record){
		.type = RECORD_JIT,
		.cpu = ID_UNKNOWN,
		.time = time,
		.pid = reader->pid,
		.tid = reader->pid,
		.jit = { .origin = reader->origin, .space_time = reader->space_time },
	};
}

static int put_note(struct jit_reader *reader, u64 time, const char *code, struct buffer *message,
		    struct tracedec_error *err)
{
	struct record record = new_record(reader, time);
	int ret;

	record.type = RECORD_NOTE;
	record.note = (struct note_record){ code, (const char *)message->data };
	ret = message->failed ? fail_memory(err) : reader->sink->put(reader->sink, &record, err);
	buffer_free(message);
	return ret;
}

/* Parses the line in the pending buffer. */
static int end_line(struct jit_reader *reader, u64 time, struct tracedec_error *err)
{
	struct record record = new_record(reader, time);
	int parsed = -EINVAL;

	buffer_byte(&reader->pending, '\0');
	if (reader->pending.failed)
		return fail_memory(err);
	if (!reader->in_long_line)
		parsed = perf_map_parse((char *)reader->pending.data, &record.jit);
	reader->in_long_line = false;
	reader->skipped += parsed < 0;
	buffer_clear(&reader->pending);
	return parsed > 0 ? reader->sink->put(reader->sink, &record, err) : 0;
}

static int feed_map(struct jit_reader *reader, struct cursor cur, u64 time, u64 last_time,
		    struct tracedec_error *err)
{
	int ret = 0;

	reader->has_newlines |= memchr(cur.pos, '\n', cursor_left(&cur)) != NULL;
	while (!ret && cursor_left(&cur)) {
		const u8 *newline =
			memchr(cur.pos, reader->has_newlines ? '\n' : '\r', cursor_left(&cur));
		size_t size = (newline ?: cur.end) - cur.pos;
		const void *text = cursor_take(&cur, size + !!newline);

		reader->in_long_line |= reader->pending.size + size > MAX_JIT_NAME_SIZE;
		if (!reader->in_long_line)
			buffer_append(&reader->pending, text, size);
		if (newline)
			ret = end_line(reader, cursor_left(&cur) ? time : last_time, err);
	}
	return ret;
}

static int feed_dump(struct jit_reader *reader, const void *data, size_t size,
		     struct tracedec_error *err)
{
	struct buffer *pending = &reader->pending;
	int result = JITDUMP_NOTHING, ret = 0;
	struct cursor cur;

	buffer_append(pending, data, size);
	if (pending->failed)
		return fail_memory(err);
	cur = cursor_over(pending->data, pending->size);
	while (!ret && !reader->unreadable && result != JITDUMP_NEEDS_MORE) {
		struct record record = new_record(reader, 0);

		result = jitdump_read(&reader->dump, &cur, reader->clock, &record);
		if (record.time && !reader->dump.counts_ticks)
			record.time -= reader->clock_offset;
		if (result < 0)
			ret = fail_memory(err);
		else if (result == JITDUMP_CODE)
			ret = reader->sink->put(reader->sink, &record, err);
		reader->skipped += result == JITDUMP_SKIPPED;
		reader->unreadable = result == JITDUMP_UNREADABLE;
	}
	pending->size = cursor_left(&cur);
	if (cur.pos != pending->data)
		memmove(pending->data, cur.pos, pending->size);
	return ret;
}

int jit_reader_feed(struct jit_reader *reader, const void *data, size_t size, u64 time,
		    u64 last_time, struct tracedec_error *err)
{
	if (reader->unreadable || !size)
		return 0;
	if (reader->origin == JIT_DUMP)
		return feed_dump(reader, data, size, err);
	return feed_map(reader, cursor_over(data, size), time, last_time, err);
}

static int warn_of_damage(struct jit_reader *reader, struct tracedec_error *err)
{
	struct buffer message = {};

	if (reader->unreadable)
		buffer_printf(
			&message,
			"%s is no little-endian jitdump, or has a record whose size is wrong or over the limit of %zu MiB",
			reader->path, MAX_JITDUMP_RECORD_SIZE / MIB);
	else if (reader->skipped && reader->origin == JIT_DUMP)
		buffer_printf(&message, "%s: %" PRIu64 " of its records are cut short",
			      reader->path, reader->skipped);
	else if (reader->skipped)
		buffer_printf(
			&message,
			"%s: %" PRIu64
			" of its lines are not \"START SIZE name\" within the limit of %zu KiB",
			reader->path, reader->skipped, MAX_JIT_NAME_SIZE / KIB);
	else
		return 0;
	buffer_printf(&message, "; some JIT code may lack its name; check what writes the file");
	return put_note(reader, reader->space_time, "jit-names-skipped", &message, err);
}

int jit_reader_finish(struct jit_reader *reader, u64 time, struct tracedec_error *err)
{
	u64 skipped = reader->skipped;
	int ret = 0;

	if (reader->origin == JIT_PERF_MAP && reader->pending.size)
		ret = end_line(reader, time, err);
	/* A file that is still being written ends in an incomplete line, which is not damage. */
	reader->skipped = skipped;
	ret = ret ?: warn_of_damage(reader, err);
	jit_reader_free(reader);
	return ret;
}

void jit_reader_free(struct jit_reader *reader)
{
	buffer_free(&reader->pending);
	jitdump_free(&reader->dump);
	reader->skipped = 0;
	reader->unreadable = false;
	reader->in_long_line = false;
	reader->has_newlines = false;
}

bool is_jitdump_path(const char *path)
{
	return strchr(path, '/') && !fnmatch("jit-[0-9]*.dump", basename(path), 0);
}

const char *jit_file_distrust_reason(const struct stat *st, uid_t user)
{
	if (S_ISLNK(st->st_mode))
		return "it is a symbolic link";
	if (S_ISFIFO(st->st_mode))
		return "it is a FIFO";
	if (!S_ISREG(st->st_mode))
		return "it is not a regular file";
	if (st->st_uid != user && st->st_uid != 0)
		return "it belongs to neither the process's user nor root";
	return NULL;
}

int jit_reader_warn_ignored(struct jit_reader *reader, u64 time, const char *why,
			    struct tracedec_error *err)
{
	struct buffer message = {};

	buffer_printf(&message,
		      "%s was ignored because %s, so JIT code of process %" PRIu32
		      " may lack its names; remove it and let the runtime write its own",
		      reader->path, why, reader->pid);
	return put_note(reader, time, "jit-names-ignored", &message, err);
}

static int read_file(struct jit_reader *reader, int fd, struct tracedec_error *err)
{
	u8 piece[16 * KIB];
	ssize_t size = 1;
	int ret = 0;

	for (u64 offset = 0; !ret && size && !reader->unreadable; offset += size) {
		size = io_read_at(fd, piece, sizeof(piece), offset);
		if (size < 0)
			return jit_reader_warn_ignored(reader, reader->space_time,
						       "reading it failed", err);
		ret = jit_reader_feed(reader, piece, size, 0, 0, err);
	}
	return ret ?: jit_reader_finish(reader, INT64_MAX, err);
}

int jit_read_local(struct jit_reader *reader, struct tracedec_error *err)
{
	const char *why;
	struct stat st;
	int fd, ret = 0;

	if (lstat(reader->path, &st))
		return 0;
	/* The trace does not name the process's user, so assume the current user. */
	why = jit_file_distrust_reason(&st, geteuid());
	if (why)
		return jit_reader_warn_ignored(reader, reader->space_time, why, err);
	fd = open(reader->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return jit_reader_warn_ignored(reader, reader->space_time, "it cannot be opened",
					       err);
	if (!fstat(fd, &st) && !jit_file_distrust_reason(&st, geteuid()))
		ret = read_file(reader, fd, err);
	jit_reader_free(reader);
	close(fd);
	return ret;
}
