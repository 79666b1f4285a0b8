// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/io.h"
#include "image/elf/archive.h"

#define MEMBER_ALIGNMENT (4 * KIB)
#define MAX_BYTES_BEFORE_TEXT (128 * MIB)
#define MAX_MEMBER_SIZE (1024 * MIB)
#define MAX_SEARCHED_SIZE (4096 * (u64)MIB)
#define MAX_SEGMENTS 64

#define ZIP_MAGIC "PK\3\4"
#define ZIP_NAME_SIZE_AT 26
#define MAX_ZIP_HEADER_SIZE (32 * KIB) /* with the padding that aligns the member */
#define TAR_HEADER_SIZE 512
#define TAR_NAME_SIZE 100
#define TAR_MAGIC "ustar"
#define TAR_MAGIC_AT 257

struct elf_headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[MAX_SEGMENTS];
};

static bool read_all(int fd, void *data, size_t size, u64 offset)
{
	return io_read_at(fd, data, size, offset) == (ssize_t)size;
}

static bool read_headers(int fd, u64 start, struct elf_headers *headers)
{
	Elf64_Ehdr *file = &headers->file;

	return read_all(fd, file, sizeof(*file), start) &&
	       !memcmp(file->e_ident, ELFMAG, SELFMAG) && file->e_ident[EI_CLASS] == ELFCLASS64 &&
	       file->e_ident[EI_DATA] == ELFDATA2LSB && file->e_phnum <= MAX_SEGMENTS &&
	       file->e_phoff < MAX_MEMBER_SIZE &&
	       read_all(fd, headers->segments, file->e_phnum * sizeof(Elf64_Phdr),
			start + file->e_phoff);
}

static bool has_code_in(const struct elf_headers *headers, u64 offset, u64 size)
{
	for (int i = 0; i < headers->file.e_phnum; i++) {
		const Elf64_Phdr *segment = &headers->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset < segment->p_offset + segment->p_filesz &&
		    offset + size > segment->p_offset)
			return true;
	}
	return false;
}

/* Where the last of its segments, sections and tables of headers ends. */
static u64 size_of(int fd, u64 start, const struct elf_headers *headers)
{
	const Elf64_Ehdr *file = &headers->file;
	u64 size = file->e_shoff + file->e_shnum * sizeof(Elf64_Shdr);
	Elf64_Shdr section;

	for (int i = 0; i < file->e_phnum; i++)
		size = max(size, headers->segments[i].p_offset + headers->segments[i].p_filesz);
	for (int i = 0; i < file->e_shnum && read_all(fd, &section, sizeof(section),
						      start + file->e_shoff + i * sizeof(section));
	     i++)
		if (section.sh_type != SHT_NOBITS)
			size = max(size, section.sh_offset + section.sh_size);
	return size;
}

/* @before ends where the member starts. */
static bool take_zip_name(struct cursor before, struct archive_member *member)
{
	const u8 *at;

	while ((at = memmem(before.pos, cursor_left(&before), ZIP_MAGIC, strlen(ZIP_MAGIC)))) {
		struct cursor cur;
		u16 name_size, extra_size;

		cursor_take(&before, at - before.pos + 1);
		cur = before;
		cursor_take(&cur, ZIP_NAME_SIZE_AT - 1);
		name_size = cursor_u16(&cur);
		extra_size = cursor_u16(&cur);
		if (name_size && cursor_left(&cur) == (size_t)name_size + extra_size)
			return snprintf(member->name, sizeof(member->name), "%.*s", name_size,
					(const char *)cur.pos);
	}
	return false;
}

static bool take_tar_name(struct cursor before, struct archive_member *member)
{
	const char *header;

	cursor_take(&before, cursor_left(&before) - TAR_HEADER_SIZE);
	header = cursor_take(&before, TAR_HEADER_SIZE);
	return header && !memcmp(header + TAR_MAGIC_AT, TAR_MAGIC, strlen(TAR_MAGIC)) &&
	       snprintf(member->name, sizeof(member->name), "%.*s", TAR_NAME_SIZE, header);
}

static bool describe(int fd, u64 start, const struct elf_headers *headers,
		     struct archive_member *member)
{
	u8 bytes[MAX_ZIP_HEADER_SIZE] = {};
	size_t size = min(start, (u64)sizeof(bytes));
	struct cursor before = cursor_over(bytes, size);

	member->start = start;
	member->size = size_of(fd, start, headers);
	if (!read_all(fd, bytes, size, start - size) ||
	    !(take_zip_name(before, member) || take_tar_name(before, member)))
		snprintf(member->name, sizeof(member->name), "elf-at-%" PRIu64, start);
	return member->size <= MAX_MEMBER_SIZE;
}

bool archive_member_at(int fd, u64 offset, u64 size, struct archive_member *member)
{
	struct elf_headers headers;

	for (u64 start = offset - offset % MEMBER_ALIGNMENT;
	     start && offset - start <= MAX_BYTES_BEFORE_TEXT; start -= MEMBER_ALIGNMENT)
		if (read_headers(fd, start, &headers) &&
		    has_code_in(&headers, offset - start, size))
			return describe(fd, start, &headers, member);
	return false;
}

bool archive_member_named(int fd, const char *name, struct archive_member *member)
{
	struct elf_headers headers;
	struct stat st;
	u64 end = fstat(fd, &st) ? 0 : min((u64)st.st_size, (u64)MAX_SEARCHED_SIZE);

	for (u64 start = MEMBER_ALIGNMENT; start < end; start += MEMBER_ALIGNMENT)
		if (read_headers(fd, start, &headers) && describe(fd, start, &headers, member) &&
		    !strcmp(member->name, name))
			return true;
	return false;
}

int archive_extract(int fd, const struct archive_member *member)
{
	int copy = memfd_create("archive member", MFD_CLOEXEC);
	off_t offset = (off_t)member->start, end = offset + (off_t)member->size;
	struct stat st;

	if (copy < 0)
		return -1;
	while (offset < end && sendfile(copy, fd, &offset, end - offset) > 0)
		continue;
	if (offset == end && !fstat(fd, &st) &&
	    !futimens(copy, (struct timespec[]){ st.st_atim, st.st_mtim }))
		return copy;
	close(copy);
	return -1;
}
