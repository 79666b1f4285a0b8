// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/io.h"
#include "image/elf/inflate_to_file.h"

#define PIECE_SIZE MIB

struct temporary_file {
	const struct elf_file *source;
	int fd;
	size_t left; /* bytes that have yet to come */
	u8 *piece;
};

/* Half of the free space is left to others. */
static bool has_room(int fd, size_t size)
{
	struct statvfs disk;

	return io_may_write_file(size) && !fstatvfs(fd, &disk) &&
	       (u64)disk.f_bavail * disk.f_frsize / 2 >= size;
}

static bool write_piece(struct temporary_file *to, size_t size)
{
	if (size > to->left)
		return false;
	to->left -= size;
	elf_file_drop_pages(to->source);
	return !io_write(to->fd, to->piece, size);
}

static bool inflate_zlib(struct temporary_file *to, struct cursor from)
{
	z_stream stream = { .next_in = (u8 *)from.pos,
			    .avail_in = min(cursor_left(&from), (size_t)UINT32_MAX) };
	int status = inflateInit(&stream);

	while (status == Z_OK) {
		stream.next_out = to->piece;
		stream.avail_out = PIECE_SIZE;
		status = inflate(&stream, Z_NO_FLUSH);
		if (!write_piece(to, PIECE_SIZE - stream.avail_out))
			status = Z_ERRNO;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

static bool inflate_zstd(struct temporary_file *to, struct cursor from)
{
	ZSTD_inBuffer in = { from.pos, cursor_left(&from), 0 };
	ZSTD_DStream *stream = ZSTD_createDStream();
	size_t unfinished = 1;
	bool ok = stream;

	while (ok && (unfinished || in.pos < in.size)) {
		ZSTD_outBuffer out = { to->piece, PIECE_SIZE, 0 };
		size_t before = in.pos;

		unfinished = ZSTD_decompressStream(stream, &out, &in);
		ok = !ZSTD_isError(unfinished) && (out.pos || in.pos > before) &&
		     write_piece(to, out.pos);
	}
	ZSTD_freeDStream(stream);
	return ok;
}

void *inflate_to_file(const struct elf_file *file, u32 type, struct cursor from, size_t size)
{
	struct temporary_file to = { .source = file, .fd = io_temporary(), .left = size };
	void *mapping = MAP_FAILED;

	if (to.fd < 0)
		return NULL;
	to.piece = has_room(to.fd, size) ? malloc(PIECE_SIZE) : NULL;
	if (to.piece &&
	    ((type == ELFCOMPRESS_ZLIB && inflate_zlib(&to, from)) ||
	     (type == ELFCOMPRESS_ZSTD && inflate_zstd(&to, from))) &&
	    !to.left)
		mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, to.fd, 0);
	free(to.piece);
	close(to.fd);
	return mapping == MAP_FAILED ? NULL : mapping;
}
