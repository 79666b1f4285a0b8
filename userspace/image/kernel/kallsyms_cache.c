// SPDX-License-Identifier: GPL-2.0-only
/* The file holds a header, the number of symbols, their entries by address, and then their names. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "base/io.h"
#include "base/sysfile.h"
#include "image/elf/build_id_cache.h"
#include "image/kernel/kallsyms_cache.h"
#include "image/kernel/running_kernel.h"

#define FILE_NAME "kallsyms"
#define MAX_FILE_SIZE (64 * MIB)

/* Raise it when the layout changes, or what kallsyms_parse() makes of a list. */
#define VERSION 1

/* It is compared as bytes. */
struct kallsyms_cache_key {
	u64 version;
	u64 anchor;
	char boot_id[40];
	char build_id[ALIGN_UP(2 * MAX_BUILD_ID + 1, 8)];
};

struct kallsyms_cache_header {
	struct kallsyms_cache_key key;
	u64 checksum; /* of the rest of the file */
};

struct kallsyms_cache_entry {
	u64 start;
	u32 size;
	u32 name; /* an offset into the names */
};

static bool make_key(struct kallsyms_cache_key *key, u64 anchor)
{
	*key = (struct kallsyms_cache_key){ .version = VERSION, .anchor = anchor };
	running_kernel_build_id(key->build_id);
	return anchor && sysfile_read(key->boot_id, sizeof(key->boot_id),
				      "/proc/sys/kernel/random/boot_id") > 0;
}

int kallsyms_cache_parse(struct kallsyms *kallsyms, struct cursor cur)
{
	u32 count = cursor_u32(&cur);
	struct cursor entries =
		cursor_split(&cur, (u64)count * sizeof(struct kallsyms_cache_entry));
	const char *names = (const char *)cur.pos;
	size_t names_size = cursor_left(&cur);
	struct kallsyms_cache_entry entry;
	u64 end = 0;

	if (cur.failed || !count || !names_size || names[names_size - 1])
		return 0;
	if (!array_reserve(&kallsyms->symbols, count))
		return -ENOMEM;
	for (u32 i = 0; i < count; i++) {
		cursor_read(&entries, &entry, sizeof(entry));
		if (entry.start < end || entry.name >= names_size ||
		    __builtin_add_overflow(entry.start, entry.size, &end))
			return 0;
		kallsyms->symbols.items[i] = (struct kallsym){ .start = entry.start,
							       .size = entry.size,
							       .name = names + entry.name,
							       .module = "" };
	}
	kallsyms->symbols.count = kallsyms->nr_builtin = count;
	return 1;
}

static int read_file(struct kallsyms *kallsyms, int fd, const struct kallsyms_cache_key *key)
{
	struct kallsyms_cache_header header;
	struct stat st;
	size_t size;
	void *body;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || st.st_uid != geteuid() ||
	    st.st_mode & (S_IRWXG | S_IRWXO) || st.st_size > (off_t)MAX_FILE_SIZE ||
	    st.st_size < (off_t)sizeof(header) ||
	    io_read_at(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(&header.key, key, sizeof(*key)) != 0)
		return 0;
	size = st.st_size - sizeof(header);
	body = arena_alloc(&kallsyms->names, size);
	if (!body)
		return -ENOMEM;
	if (io_read_at(fd, body, size, sizeof(header)) != (ssize_t)size ||
	    hash_bytes(body, size) != header.checksum)
		return 0;
	return kallsyms_cache_parse(kallsyms, cursor_over(body, size));
}

int kallsyms_cache_load(struct kallsyms *kallsyms, u64 anchor)
{
	struct kallsyms_cache_key key;
	char path[PATH_MAX];
	int fd, ret;

	if (!build_id_cache_named(FILE_NAME, path) || !make_key(&key, anchor))
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return 0;
	ret = read_file(kallsyms, fd, &key);
	close(fd);
	if (ret <= 0)
		kallsyms_clear(kallsyms);
	return ret;
}

/* A kernel that lists its own functions out of order has some of them among those of its modules. */
static bool builtin_run_is_whole(const struct kallsyms *kallsyms)
{
	for (size_t i = kallsyms->nr_builtin; i < kallsyms->symbols.count; i++) {
		if (!kallsyms->symbols.items[i].module[0])
			return false;
	}
	return kallsyms->nr_builtin;
}

static void encode(const struct kallsyms *kallsyms, struct buffer *body)
{
	const struct kallsym *symbols = kallsyms->symbols.items;
	u32 count = kallsyms->nr_builtin, name = 0;

	buffer_append(body, &count, sizeof(count));
	for (u32 i = 0; i < count; i++) {
		struct kallsyms_cache_entry entry = { symbols[i].start, symbols[i].size, name };

		buffer_append(body, &entry, sizeof(entry));
		name += strlen(symbols[i].name) + 1;
	}
	for (u32 i = 0; i < count; i++)
		buffer_append(body, symbols[i].name, strlen(symbols[i].name) + 1);
}

static int write_file(const struct kallsyms *kallsyms, int fd, const struct kallsyms_cache_key *key)
{
	struct kallsyms_cache_header header = { .key = *key };
	struct buffer body = {};
	int ret = -ENOMEM;

	encode(kallsyms, &body);
	if (!body.failed) {
		header.checksum = hash_bytes(body.data, body.size);
		ret = io_write(fd, &header, sizeof(header)) ?: io_write(fd, body.data, body.size);
	}
	buffer_free(&body);
	return ret;
}

/* Root, run with a user's $HOME, must not leave directories there that the user cannot write. */
static bool is_in_own_directory(const char *path)
{
	char parent[PATH_MAX], *slash;
	struct stat st;

	snprintf(parent, sizeof(parent), "%s", path);
	while ((slash = strrchr(parent, '/'))) {
		slash[1] = '\0';
		if (!stat(parent, &st))
			return st.st_uid == geteuid();
		*slash = '\0';
	}
	return false;
}

int kallsyms_cache_store(const struct kallsyms *kallsyms, u64 anchor)
{
	char path[PATH_MAX], temporary[PATH_MAX + 8];
	struct kallsyms_cache_key key;
	int fd, ret;

	if (!build_id_cache_named(FILE_NAME, path) || !make_key(&key, anchor) ||
	    !builtin_run_is_whole(kallsyms) || !is_in_own_directory(path) ||
	    !io_may_write_file(MAX_FILE_SIZE))
		return 0;
	fd = build_id_cache_create(path, temporary);
	if (fd < 0)
		return 0;
	ret = write_file(kallsyms, fd, &key);
	if (close(fd) || ret || rename(temporary, path))
		unlink(temporary);
	return ret == -ENOMEM ? ret : 0;
}
