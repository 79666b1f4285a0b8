// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/nearest_names.h"
#include "capture/targets/proc.h"
#include "capture/uprobes/file_search.h"
#include "image/elf/elf.h"

/* Where a loader without a cache looks. */
#define USUAL_LIBRARY_PATH "/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"
#define USUAL_PROGRAM_PATH "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

/* glibc's sysdeps/generic/dl-cache.h */
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define CACHE_HEADER_SIZE 48
#define CACHE_ENTRY_SIZE 24

/**
 * struct file_search - each step leaves it alone once @fd is set
 * @name: what the user gave
 * @root: the root directory of the first target, or -1 for our own
 * @fd: the file, or -1
 * @path: its name
 * @nearest: the names that were passed over
 */
struct file_search {
	const char *name;
	int root;
	int fd;
	char *path;
	struct nearest_names nearest;
};

/* "libc" and "c" both mean "libc.so.6" and "libc-2.31.so", and "libpython3" means "libpython3.11.so". */
static bool names_file(struct file_search *search, const char *path)
{
	struct strview file = strview_basename(strview_of(path));

	if (strchr(search->name, '/'))
		return !strcmp(search->name, path);
	nearest_names_add(&search->nearest, file.start);
	if (!strview_skip(&file, search->name) &&
	    !(strview_skip(&file, "lib") && strview_skip(&file, search->name)))
		return false;
	return !strview_size(file) || strview_starts(file, ".so") ||
	       (is_one_of(file.start[0], ".-") && is_digit(file.start[1]) &&
		strview_find(file, ".so"));
}

/* An absolute link in a container must not lead out of it, and a FIFO there must not block us. */
static int open_in_root(const struct file_search *search, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
				.resolve = RESOLVE_IN_ROOT };

	return search->root < 0 || *path != '/' ?
		       open(path, how.flags) :
		       syscall(SYS_openat2, search->root, path, &how, sizeof(how));
}

/* A directory of libraries may also hold linker scripts, and libraries for another machine. */
static bool is_native_elf(int fd)
{
	Elf64_Ehdr header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
	       header.e_machine == arch_of_host()->machine;
}

static void take_file(struct file_search *search, int fd, const char *path, bool only_native)
{
	struct stat st;

	if (fd < 0)
		return;
	if (search->fd >= 0 || fstat(fd, &st) || !S_ISREG(st.st_mode) ||
	    (only_native && !is_native_elf(fd))) {
		close(fd);
		return;
	}
	search->fd = fd;
	snprintf(search->path, PATH_MAX, "%s", path);
}

static void try_path(struct file_search *search, const char *path, bool only_native)
{
	if (search->fd < 0)
		take_file(search, open_in_root(search, path, O_RDONLY), path, only_native);
}

/* Through map_files, which also finds a file that has been replaced since. */
static int search_mappings(struct file_search *search, u32 pid, struct file_id *found,
			   struct tracedec_error *err)
{
	char line[PATH_MAX + 128], path[96];
	struct map_record map;
	int protection, ret = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	maps = fopen(path, "re");
	while (!ret && maps && fgets(line, sizeof(line), maps)) {
		if (!proc_parse_map(line, &map, &protection) || !(protection & PROT_EXEC) ||
		    map.file.path[0] != '/' || !names_file(search, map.file.path))
			continue;
		if (search->fd >= 0 &&
		    (map.file.inode != found->inode || map.file.device != found->device))
			ret = fail(
				err, -EINVAL,
				"\"%s\" is ambiguous: the targets have mapped both %s and another file, %s in process %u; give a whole path, or one process",
				search->name, search->path, map.file.path, pid);
		*found = map.file;
		snprintf(path, sizeof(path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
			 map.start, map.start + map.size);
		take_file(search, open_regular_file(path), map.file.path, false);
		try_path(search, map.file.path, false);
	}
	if (maps)
		fclose(maps);
	return ret;
}

static void search_directory(struct file_search *search, const char *directory)
{
	int fd = search->fd < 0 ? open_in_root(search, directory, O_RDONLY | O_DIRECTORY) : -1;
	struct dirent **entries = NULL;
	int count = fd < 0 ? 0 : scandirat(fd, ".", &entries, NULL, alphasort);
	char path[2 * PATH_MAX];

	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		if (names_file(search, path))
			try_path(search, path, true);
		free(entries[i]);
	}
	free(entries);
	if (fd >= 0)
		close(fd);
}

/* Takes the next directory of a list with colons, in which $ORIGIN stands for @origin. */
static bool next_directory(const char **list, struct strview origin, char directory[PATH_MAX])
{
	struct strview entry;

	if (!*list || !**list)
		return false;
	entry = (struct strview){ *list, strchrnul(*list, ':') };
	*list = entry.end + !!*entry.end;
	if (!strview_skip(&entry, "$ORIGIN") && !strview_skip(&entry, "${ORIGIN}"))
		origin.end = origin.start;
	snprintf(directory, PATH_MAX, "%.*s%.*s", (int)strview_size(origin), origin.start,
		 (int)strview_size(entry), entry.start);
	return true;
}

static void search_libraries(struct file_search *search, const char *list, struct strview origin)
{
	char directory[PATH_MAX];

	while (next_directory(&list, origin, directory))
		search_directory(search, directory);
}

static void search_programs(struct file_search *search)
{
	const char *list = search->root < 0 && getenv("PATH") ? getenv("PATH") : USUAL_PROGRAM_PATH;
	char directory[PATH_MAX], path[2 * PATH_MAX];

	while (next_directory(&list, strview_of(""), directory)) {
		snprintf(path, sizeof(path), "%s/%s", directory, search->name);
		try_path(search, path, false);
	}
}

static const char *dynamic_string(const struct elf_file *file, u64 tag)
{
	struct cursor strings;
	u64 table, offset;

	if (!elf_dynamic_value(file, tag, &offset) || !elf_dynamic_value(file, DT_STRTAB, &table))
		return NULL;
	strings = elf_cursor_at(file, table + offset);
	return cursor_string(&strings);
}

/* The command itself, and the directories that it names for its libraries. */
static void search_command(struct file_search *search, const char *command)
{
	char path[PATH_MAX], real[PATH_MAX];
	struct file_search program = { .name = command, .root = -1, .fd = -1, .path = path };
	struct elf_file *file = NULL;
	struct strview origin = strview_of("");

	if (strchr(command, '/'))
		try_path(&program, command, false);
	else
		search_programs(&program);
	if (program.fd >= 0 && names_file(search, path))
		try_path(search, path, false);
	if (program.fd >= 0 && !elf_file_from_fd(program.fd, path, &file) && realpath(path, real))
		origin = (struct strview){ real, strrchr(real, '/') };
	if (file)
		search_libraries(search, dynamic_string(file, DT_RPATH), origin);
	search_libraries(search, getenv("LD_LIBRARY_PATH"), origin);
	if (file)
		search_libraries(search, dynamic_string(file, DT_RUNPATH), origin);
	elf_file_close(file);
}

static void search_cache_entries(struct file_search *search, const u8 *data, size_t size)
{
	const u8 *start = memmem(data, size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	const struct span cache = { start, start ? data + size - start : 0, 0 };
	struct cursor header = span_cursor(&cache, strlen(CACHE_MAGIC));
	struct cursor entries = span_cursor(&cache, CACHE_HEADER_SIZE);

	for (u32 count = cursor_u32(&header); count && search->fd < 0 && !entries.failed; count--) {
		struct cursor entry = cursor_split(&entries, CACHE_ENTRY_SIZE);
		const char *path;

		cursor_take(&entry, 2 * sizeof(u32)); /* the flags, and the soname */
		path = span_string(&cache, cursor_u32(&entry));
		if (names_file(search, path))
			try_path(search, path, true);
	}
}

static void search_cache(struct file_search *search)
{
	int fd = search->fd < 0 ? open_in_root(search, "/etc/ld.so.cache", O_RDONLY) : -1;
	struct stat st = {};
	ssize_t size;
	u8 *data;

	if (fd < 0)
		return;
	data = !fstat(fd, &st) && st.st_size < (off_t)(64 * MIB) ? malloc(st.st_size + 1) : NULL;
	size = data ? read(fd, data, st.st_size) : 0;
	if (size > 0)
		search_cache_entries(search, data, size);
	free(data);
	close(fd);
}

static void search_by_name(struct file_search *search, const struct probe_scope *scope)
{
	if (scope->command && !scope->nr_pids)
		search_command(search, scope->command);
	if (starts_with(search->name, "lib"))
		search_cache(search);
	search_programs(search);
	search_cache(search);
	search_libraries(search, USUAL_LIBRARY_PATH, strview_of(""));
	try_path(search, search->name, false);
}

static int not_found(struct file_search *search, struct tracedec_error *err)
{
	if (!strchr(search->name, '/'))
		return fail(err, -ENOENT,
			    "there is no library or program called \"%s\"%s; give its path",
			    search->name, nearest_names_text(&search->nearest));
	if (access(search->name, R_OK))
		return fail_errno(err, "cannot open %s to probe it: %m", search->name);
	return fail(err, -ENOEXEC, "cannot probe %s: it is not a regular file", search->name);
}

int file_search(const char *name, const struct probe_scope *scope, char path[PATH_MAX],
		struct tracedec_error *err)
{
	struct file_search search = {
		.name = name, .root = -1, .fd = -1, .path = path, .nearest.wanted = name
	};
	struct file_id mapped = {};
	int ret = 0;

	for (size_t i = 0; !ret && i < scope->nr_pids; i++) {
		char root[32];

		snprintf(root, sizeof(root), "/proc/%u/root", scope->pids[i]);
		if (search.root < 0)
			search.root = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
		ret = search_mappings(&search, scope->pids[i], &mapped, err);
	}
	if (strchr(name, '/')) {
		try_path(&search, name, false);
		take_file(&search, open_regular_file(name), name, false);
	} else {
		search_by_name(&search, scope);
	}
	if (search.root >= 0)
		close(search.root);
	if (ret && search.fd >= 0)
		close(search.fd);
	return ret ?: search.fd >= 0 ? search.fd : not_found(&search, err);
}
