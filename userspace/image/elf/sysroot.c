// SPDX-License-Identifier: GPL-2.0-only
#include <fts.h>

#include "base/arena.h"
#include "base/once.h"
#include "image/elf/elf.h"
#include "image/elf/sysroot.h"

struct sysroot_file {
	u64 id_prefix;
	const char *path;
};

struct sysroot {
	char *directory;
	struct once walked;
	ARRAY(struct sysroot_file) files;
	struct arena paths;
};

struct sysroot *sysroot_new(const char *directory)
{
	size_t size = strlen(directory) + 1;
	struct sysroot *sysroot = calloc(1, sizeof(*sysroot) + size);

	if (sysroot) {
		sysroot->directory = memcpy(sysroot + 1, directory, size);
		sysroot->walked = ONCE_INIT;
	}
	return sysroot;
}

const char *sysroot_directory(const struct sysroot *sysroot)
{
	return sysroot->directory;
}

void sysroot_free(struct sysroot *sysroot)
{
	if (!sysroot)
		return;
	array_free(&sysroot->files);
	arena_free(&sysroot->paths);
	free(sysroot);
}

static u64 id_prefix(const u8 *id, size_t size)
{
	u64 start = 0;

	memcpy(&start, id, min(size, sizeof(start)));
	return start;
}

static int add_file(struct sysroot *sysroot, const char *path)
{
	struct sysroot_file entry;
	struct elf_file *file;
	int ret = elf_file_open(path, &file);

	if (ret)
		return ret == -ENOMEM ? ret : 0;
	if (file->build_id) {
		entry.id_prefix = id_prefix(file->build_id, file->build_id_size);
		entry.path = arena_strdup(&sysroot->paths, path);
		if (!entry.path || !array_push(&sysroot->files, entry))
			ret = -ENOMEM;
	}
	elf_file_close(file);
	return ret;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* The walk stays on one file system, to skip a /proc or /sys that is mounted in the sysroot. */
static int walk(struct sysroot *sysroot)
{
	char *const roots[] = { sysroot->directory, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV,
			     compare_names);
	FTSENT *entry;
	int ret = 0;

	if (!tree)
		return errno == ENOMEM ? -ENOMEM : 0;
	sysroot->files.count = 0;
	while (!ret && (entry = fts_read(tree)))
		if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			ret = add_file(sysroot, entry->fts_path);
	if (!ret && errno == ENOMEM)
		ret = -ENOMEM;
	fts_close(tree);
	return ret;
}

int sysroot_next(struct sysroot *sysroot, const u8 *id, size_t size, size_t *position,
		 const char **path)
{
	int ret = run_once(&sysroot->walked, walk(sysroot));
	u64 wanted = id_prefix(id, size);

	while (!ret && *position < sysroot->files.count) {
		const struct sysroot_file *file = &sysroot->files.items[(*position)++];

		*path = file->path;
		ret = file->id_prefix == wanted;
	}
	return ret;
}
