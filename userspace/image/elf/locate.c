// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <zlib.h>

#include "base/hex.h"
#include "image/elf/archive.h"
#include "image/elf/build_id_cache.h"
#include "image/elf/debuginfod.h"
#include "image/elf/held_files.h"
#include "image/elf/locate.h"
#include "image/elf/sysroot.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct locator {
	ARRAY(struct sysroot *) sysroots;
	struct debuginfod *debuginfod; /* NULL if no server is set */
	struct held_files *held; /* NULL but in a live session */
};

/* One search. Once it has a file or memory has run out, further tries do nothing. */
struct search {
	struct locator *locator;
	bool (*accepts)(const struct search *search, const struct elf_file *file);
	const u8 *build_id;
	size_t build_id_size;
	const struct file_id *id;
	u32 crc;
	struct cursor checksum; /* of a DWARF 5 supplement */
	struct elf_file *found;
	int error;
};

struct locator *locator_new(const char *sysroot)
{
	struct locator *locator = calloc(1, sizeof(*locator));

	if (locator && !debuginfod_new(&locator->debuginfod) &&
	    (!sysroot || !locator_add_sysroot(locator, sysroot)))
		return locator;
	locator_free(locator);
	return NULL;
}

int locator_add_sysroot(struct locator *locator, const char *directory)
{
	struct sysroot *sysroot;

	if (!*directory)
		return 0;
	sysroot = sysroot_new(directory);
	if (sysroot && array_push(&locator->sysroots, sysroot))
		return 0;
	sysroot_free(sysroot);
	return -ENOMEM;
}

void locator_free(struct locator *locator)
{
	if (!locator)
		return;
	debuginfod_free(locator->debuginfod);
	array_for_each(sysroot, &locator->sysroots)
		sysroot_free(*sysroot);
	array_free(&locator->sysroots);
	free(locator);
}

void locator_use_held_files(struct locator *locator, struct held_files *files)
{
	locator->held = files;
}

struct debuginfod *locator_debuginfod(struct locator *locator)
{
	return locator->debuginfod;
}

const char *locator_root(const struct locator *locator, size_t index)
{
	return index < locator->sysroots.count ? sysroot_directory(locator->sysroots.items[index]) :
						 NULL;
}

static bool is_finished(const struct search *search)
{
	return search->found || search->error;
}

/* Keeps a file that was opened if it is the one wanted, and closes it otherwise. */
static enum image_state check_candidate(struct search *search, int opened, struct elf_file *file)
{
	if (opened == -ENOMEM)
		search->error = opened;
	if (opened)
		return opened == -ENOEXEC ? IMAGE_DAMAGED : IMAGE_MISSING;
	if ((!search->build_id_size ||
	     elf_has_build_id(file, search->build_id, search->build_id_size)) &&
	    search->accepts(search, file)) {
		search->found = file;
		return IMAGE_LOADED;
	}
	elf_file_close(file);
	return IMAGE_MISMATCH;
}

static __printf(2, 3) enum image_state try_path(struct search *search, const char *format, ...)
{
	struct elf_file *file = NULL;
	char path[PATH_MAX];
	va_list args;
	int ret;

	if (is_finished(search))
		return IMAGE_MISSING;
	va_start(args, format);
	ret = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (ret < 0 || ret >= (int)sizeof(path))
		return IMAGE_MISSING;
	ret = elf_file_open(path, &file);
	return check_candidate(search, ret, file);
}

/* Returns the state of the first sysroot that has something at @path. */
static enum image_state try_in_sysroots(struct search *search, const char *path)
{
	enum image_state state = IMAGE_MISSING;
	const char *root;

	for (size_t i = 0; (root = locator_root(search->locator, i)); i++) {
		enum image_state here = try_path(search, "%s%s", root, path);

		state = state == IMAGE_MISSING ? here : state;
	}
	return state;
}

/* Tries a library within an archive, if @path names one. */
static void try_archive(struct search *search, const char *root, const char *path)
{
	const char *separator = strstr(path, ARCHIVE_SEPARATOR);
	struct archive_member member;
	struct elf_file *file = NULL;
	char archive[PATH_MAX];
	int fd, copy = -1, ret;

	if (!separator || is_finished(search))
		return;
	snprintf(archive, sizeof(archive), "%s%.*s", root, (int)min(separator - path, PATH_MAX),
		 path);
	fd = open_regular_file(archive);
	if (fd < 0)
		return;
	if (archive_member_named(fd, separator + strlen(ARCHIVE_SEPARATOR), &member))
		copy = archive_extract(fd, &member);
	close(fd);
	ret = copy < 0 ? -ENOENT : elf_file_from_fd(copy, path, &file);
	check_candidate(search, ret, file);
}

static void try_archives(struct search *search, const char *path)
{
	const char *root;

	for (size_t i = 0; (root = locator_root(search->locator, i)); i++)
		try_archive(search, root, path);
	if (!search->locator->sysroots.count)
		try_archive(search, "", path);
}

/* The directories in which distributions and perf keep files under their build IDs. */
static void try_build_id_directories(struct search *search)
{
	static const char *const suffixes[] = { ".debug", "" };
	static const char *const perf_names[] = { "/debug", "/elf", "/vdso", "" };
	const char *root;
	const char *perf_cache = secure_getenv("PERF_BUILDID_DIR");
	const char *home = secure_getenv("HOME");
	char name[2 * MAX_BUILD_ID + 2];

	if (is_finished(search) || search->build_id_size < 2)
		return;
	hex_format(name, search->build_id, 1);
	name[2] = '/';
	hex_format(name + 3, search->build_id + 1, search->build_id_size - 1);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		for (size_t j = 0; (root = locator_root(search->locator, j)); j++) {
			try_path(search, "%s" DEBUG_DIRECTORY "/.build-id/%s%s", root, name,
				 suffixes[i]);
			try_path(search, "%s/.build-id/%s%s", root, name, suffixes[i]);
		}
		try_path(search, DEBUG_DIRECTORY "/.build-id/%s%s", name, suffixes[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(perf_names); i++) {
		if (perf_cache)
			try_path(search, "%s/.build-id/%s%s", perf_cache, name, perf_names[i]);
		if (home)
			try_path(search, "%s/.debug/.build-id/%s%s", home, name, perf_names[i]);
	}
}

static void try_sysroot(struct search *search, struct sysroot *sysroot)
{
	const char *path;

	for (size_t position = 0; !is_finished(search);) {
		int ret = sysroot_next(sysroot, search->build_id, search->build_id_size, &position,
				       &path);

		if (ret <= 0) {
			search->error = ret;
			return;
		}
		try_path(search, "%s", path);
	}
}

static void try_sysroots(struct search *search)
{
	array_for_each(sysroot, &search->locator->sysroots)
		if (search->build_id_size)
			try_sysroot(search, *sysroot);
}

static void try_debuginfod(struct search *search, enum debuginfod_kind kind)
{
	char *path;

	if (is_finished(search) || !search->locator->debuginfod || !search->build_id_size)
		return;
	path = debuginfod_fetch(search->locator->debuginfod, kind, search->build_id,
				search->build_id_size);
	if (path)
		try_path(search, "%s", path);
	free(path);
}

/* The kernel maps the whole file, and its section headers come last. */
int locate_own_vdso(struct elf_file **file)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the address is handed out */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size;
	void *copy;

	if (!header)
		return -ENOENT;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	copy = malloc(size);
	return copy ? elf_file_adopt(memcpy(copy, header, size), size, file) : -ENOMEM;
}

int locate_own_vdso_id(struct file_id *id)
{
	struct elf_file *file;
	int ret = locate_own_vdso(&file);

	if (ret)
		return ret == -ENOMEM ? ret : 0;
	id->build_id_size = file->build_id_size;
	if (file->build_id)
		memcpy(id->build_id, file->build_id, file->build_id_size);
	elf_file_close(file);
	return 0;
}

/* A trace that has only the build ID of its vDSO may have come from the running kernel. */
static void try_own_vdso(struct search *search)
{
	struct elf_file *file = NULL;
	int ret = search->build_id_size ? locate_own_vdso(&file) : -ENOENT;

	check_candidate(search, ret, file);
}

static bool is_the_binary(const struct search *search, const struct elf_file *file)
{
	const struct file_id *id = search->id;

	/* A debug file has the build ID too, but its text and its file offsets are gone. */
	array_for_each(section, &file->sections)
		if (section->header.sh_type == SHT_NOBITS && !strcmp(section->name, ".text"))
			return false;
	return id->build_id_size || ((!id->size || id->size == file->bytes.size) &&
				     (!id->mtime_ns || id->mtime_ns == file->mtime_ns));
}

static void try_held_files(struct search *search)
{
	struct held_files *held = is_finished(search) ? NULL : search->locator->held;
	int fd = held ? held_files_open(held, search->id) : -1;
	struct elf_file *file = NULL;
	int ret = fd < 0 ? -ENOENT : elf_file_from_fd(fd, search->id->path, &file);

	check_candidate(search, ret, file);
}

static bool is_any_file(const struct search *search, const struct elf_file *file)
{
	return true;
}

/* The name of a copy holds the size and the time of the original, which the copy does not have. */
static void try_build_id_cache(struct search *search)
{
	char path[PATH_MAX];

	search->accepts = is_any_file;
	if (build_id_cache_path(search->id, path))
		try_path(search, "%s", path);
	search->accepts = is_the_binary;
}

int locate_binary(struct locator *locator, const struct file_id *id, struct elf_file **file)
{
	struct search search = {
		.locator = locator,
		.accepts = is_the_binary,
		.build_id = id->build_id,
		.build_id_size = id->build_id_size,
		.id = id,
	};
	enum image_state in_root = IMAGE_MISSING, at_path = IMAGE_MISSING;

	if (!strcmp(id->path, "[vdso]"))
		try_own_vdso(&search);
	if (id->path[0] == '/')
		in_root = try_in_sysroots(&search, id->path);
	/*
	 * Without a build ID or a time to check, a local file cannot replace that of the sysroot.
	 */
	if (id->path[0] == '/' && (!locator->sysroots.count || id->build_id_size || id->mtime_ns))
		at_path = try_path(&search, "%s", id->path);
	try_held_files(&search);
	try_archives(&search, id->path);
	try_build_id_directories(&search);
	try_sysroots(&search);
	try_build_id_cache(&search);
	try_debuginfod(&search, DEBUGINFOD_BINARY);
	*file = search.found;
	if (is_finished(&search))
		return search.error ?: IMAGE_LOADED;
	return in_root != IMAGE_MISSING ? (int)in_root : (int)at_path;
}

static bool has_dwarf(const struct search *search, const struct elf_file *file)
{
	return elf_section_named(file, ".debug_info") || elf_section_named(file, ".zdebug_info") ||
	       elf_section_named(file, ".debug_str");
}

static bool is_debug_file(const struct search *search, const struct elf_file *file)
{
	if (!has_dwarf(search, file) && !elf_section_of_type(file, SHT_SYMTAB))
		return false;
	return search->build_id_size ||
	       crc32_z(0, file->bytes.data, file->bytes.size) == search->crc;
}

static int directory_length(const char *path)
{
	return (int)min(basename(path) - path, PATH_MAX);
}

/* The places in which gdb looks for the file that .gnu_debuglink names. */
static void try_debug_link(struct search *search, const char *root, const char *path,
			   const char *name)
{
	int length = directory_length(path);

	try_path(search, "%s%.*s%s", root, length, path, name);
	try_path(search, "%s%.*s.debug/%s", root, length, path, name);
	try_path(search, "%s" DEBUG_DIRECTORY "%.*s%s", root, length, path, name);
}

static void follow_debug_link(struct search *search, const char *path,
			      const struct elf_file *binary)
{
	const struct elf_section *link = elf_section_named(binary, ".gnu_debuglink");
	const char *name, *root;
	struct cursor cur;

	if (!link)
		return;
	name = span_string(&link->bytes, 0);
	cur = span_cursor(&link->bytes, ALIGN_UP(strlen(name) + 1, 4));
	search->crc = cursor_u32(&cur);
	if (cur.failed || !*name)
		return;
	for (size_t i = 0; (root = locator_root(search->locator, i)); i++)
		try_debug_link(search, root, path, name);
	try_debug_link(search, "", path, name);
	if (binary->path && strcmp(binary->path, path) != 0)
		try_debug_link(search, "", binary->path, name);
}

int locate_debug(struct locator *locator, const char *path, const struct elf_file *binary,
		 struct elf_file **file)
{
	struct search search = {
		.locator = locator,
		.accepts = has_dwarf,
		.build_id = binary->build_id,
		.build_id_size = binary->build_id_size,
	};

	/* The second pass also accepts a file that has symbols but no DWARF. */
	for (int pass = !search.build_id_size; pass < 2; pass++) {
		if (pass)
			search.accepts = is_debug_file;
		/* The binary itself may be a stripped copy from the trace. */
		if (search.build_id_size)
			try_in_sysroots(&search, path);
		if (search.build_id_size && !binary->path && path[0] == '/')
			try_path(&search, "%s", path);
		if (search.build_id_size && !binary->path)
			try_archives(&search, path);
		try_build_id_directories(&search);
		follow_debug_link(&search, path, binary);
		try_sysroots(&search);
	}
	try_debuginfod(&search, DEBUGINFOD_DEBUG);
	*file = search.found;
	return search.error ?: search.found != NULL;
}

int locate_dwarf(struct locator *locator, const struct file_id *id, struct elf_file **file)
{
	struct search search = {
		.locator = locator,
		.accepts = has_dwarf,
		.build_id = id->build_id,
		.build_id_size = id->build_id_size,
	};

	try_path(&search, "%s", id->path);
	try_build_id_directories(&search);
	try_sysroots(&search);
	try_debuginfod(&search, DEBUGINFOD_DEBUG);
	*file = search.found;
	return search.error ?: search.found != NULL;
}

/* Reads .debug_sup, which DWARF 5 puts into both a supplement and the files that use it. */
static const char *read_debug_sup(const struct elf_file *file, struct cursor *checksum)
{
	const struct elf_section *section = elf_section_named(file, ".debug_sup");
	struct cursor cur = section ? span_cursor(&section->bytes, 0) : cursor_over(NULL, 0);
	const char *name;

	cursor_u16(&cur); /* the version */
	cursor_u8(&cur); /* whether this is the supplement */
	name = cursor_string(&cur);
	*checksum = cursor_split(&cur, cursor_varint(&cur));
	return cur.failed ? NULL : name;
}

static bool is_the_supplement(const struct search *search, const struct elf_file *file)
{
	struct cursor checksum;
	const char *name = read_debug_sup(file, &checksum);

	return name && !*name && cursor_left(&checksum) == cursor_left(&search->checksum) &&
	       !memcmp(checksum.pos, search->checksum.pos, cursor_left(&checksum));
}

bool needs_supplement(const struct elf_file *debug)
{
	return elf_section_named(debug, ".gnu_debugaltlink") ||
	       elf_section_named(debug, ".debug_sup");
}

int locate_supplement(struct locator *locator, const struct elf_file *debug, struct elf_file **file)
{
	const struct elf_section *link = elf_section_named(debug, ".gnu_debugaltlink");
	struct search search = { .locator = locator, .accepts = is_the_supplement };
	const char *name = read_debug_sup(debug, &search.checksum);

	if (link) {
		struct cursor cur = span_cursor(&link->bytes, 0);

		name = cursor_string(&cur);
		search.accepts = has_dwarf;
		search.build_id = cur.pos;
		search.build_id_size = min(cursor_left(&cur), (size_t)MAX_BUILD_ID);
	}
	if (link ? !search.build_id_size : !name)
		return 0;
	if (name[0] == '/')
		try_in_sysroots(&search, name);
	if (name[0] == '/')
		try_path(&search, "%s", name);
	else if (debug->path)
		try_path(&search, "%.*s%s", directory_length(debug->path), debug->path, name);
	try_build_id_directories(&search);
	try_sysroots(&search);
	try_debuginfod(&search, DEBUGINFOD_DEBUG);
	*file = search.found;
	return search.error ?: search.found != NULL;
}
