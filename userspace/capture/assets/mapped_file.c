// SPDX-License-Identifier: GPL-2.0-only
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/assets/mapped_file.h"

/* Opens for reading the file of the O_PATH descriptor @handle, which @path led to. */
static int reopen(int handle, const char *path, const struct stat *st)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
	struct stat found;
	char link[32];
	int fd;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	fd = open(link, flags);
	if (fd >= 0 || errno != ENOENT)
		return fd;
	/* Without /proc there is only the path. */
	fd = open(path, flags);
	if (fd < 0 ||
	    (!fstat(fd, &found) && found.st_dev == st->st_dev && found.st_ino == st->st_ino))
		return fd;
	close(fd);
	return -1;
}

/*
 * The target chooses the path and may have put a FIFO or a device there, so what it names is
 * looked at before it is opened for reading. On btrfs and overlayfs stat() gives another device
 * than a mapping does, and overlayfs may put a layer's number in the inode's high bits.
 */
static int __printf(3, 4) try_path(const struct file_id *file, bool exact, const char *format, ...)
{
	char path[PATH_MAX + 64];
	int handle, fd = -1;
	struct stat st;
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	handle = open(path, O_PATH | O_CLOEXEC);
	if (handle < 0)
		return -1;
	if (!fstat(handle, &st) && S_ISREG(st.st_mode) &&
	    (exact ? st.st_dev == file->device && st.st_ino == file->inode :
		     (u32)st.st_ino == (u32)file->inode)) {
		fd = reopen(handle, path, &st);
	}
	close(handle);
	return fd;
}

int mapped_file_open(const struct record *map, u32 parent)
{
	const struct file_id *file = &map->map.file;
	int fd = try_path(file, true, "%s", file->path);

	if (fd < 0)
		fd = try_path(file, false, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid,
			      map->map.start, map->map.start + map->map.size);
	if (fd < 0)
		fd = try_path(file, false, "/proc/%u/root%s", map->pid, file->path);
	if (fd < 0)
		fd = try_path(file, false, "/proc/%u/exe", map->pid);
	if (fd < 0 && parent != ID_UNKNOWN)
		fd = try_path(file, false, "/proc/%u/root%s", parent, file->path);
	if (fd < 0)
		fd = try_path(file, false, "%s", file->path);
	return fd;
}

void mapped_file_build_id(Elf *elf, struct file_id *file)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	file->build_id_size = size > 0 ? min(size, MAX_BUILD_ID) : 0;
	if (size > 0)
		memcpy(file->build_id, bytes, file->build_id_size);
}

static struct text_range find_text(Elf *elf, u64 *bias)
{
	struct text_range text = { .start = UINT64_MAX };
	GElf_Phdr segment;
	u64 largest = 0, base = 0;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && !segment.p_offset)
			base = segment.p_vaddr;
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		if (segment.p_filesz > largest) {
			largest = segment.p_filesz;
			*bias = segment.p_vaddr - segment.p_offset;
		}
		text.start = min(text.start, segment.p_offset);
		text.end = max(text.end, segment.p_offset + segment.p_filesz);
	}
	text.distance = text.start + *bias - base;
	return text;
}

bool mapped_file_identify(int fd, struct file_id *file, struct text_range *text)
{
	struct stat st;
	bool is_elf;
	Elf *elf;

	if (fstat(fd, &st))
		return false;
	*file = (struct file_id){ .path = file->path,
				  .device = st.st_dev,
				  .inode = st.st_ino,
				  .size = st.st_size,
				  .mtime_ns = nanoseconds(st.st_mtim) };
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	is_elf = elf && elf_kind(elf) == ELF_K_ELF;
	if (is_elf) {
		mapped_file_build_id(elf, file);
		*text = find_text(elf, &file->text_bias);
	}
	elf_end(elf);
	return is_elf;
}

static bool is_same(const struct stat *st, const struct file_id *file)
{
	return st->st_dev == file->device && st->st_ino == file->inode &&
	       (u64)st->st_size == file->size && nanoseconds(st->st_mtim) == file->mtime_ns;
}

bool mapped_file_is_intact(int fd, const struct file_id *file)
{
	struct stat st;

	return !fstat(fd, &st) && is_same(&st, file);
}

bool mapped_file_is_in_place(const struct file_id *file)
{
	struct stat st;

	return !stat(file->path, &st) && is_same(&st, file);
}

/* A time in the future says nothing: boards without a clock start in the past. */
bool mapped_file_is_newer(const struct file_id *file, u64 time)
{
	u64 real = clock_read(CLOCK_REALTIME), now = clock_now();

	return time && time < now && file->mtime_ns <= real && real - file->mtime_ns < now - time;
}
