// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <stdio.h>

#include "base/hex.h"
#include "image/elf/relocate.h"
#include "image/kernel/module_files.h"
#include "image/parts.h"
#include "image/store.h"

struct module_files {
	struct locator *locator;
	const char *vmlinux;
	pthread_mutex_t lock; /* for @store, whose images stay until it is freed */
	struct image_store *store;
};

struct module_files *module_files_new(struct locator *locator, const char *vmlinux)
{
	struct module_files *files = malloc(sizeof(*files));

	if (!files)
		return NULL;
	*files = (struct module_files){ locator, vmlinux, PTHREAD_MUTEX_INITIALIZER,
					image_store_new(NULL, NULL) };
	if (files->store)
		return files;
	free(files);
	return NULL;
}

void module_files_free(struct module_files *files)
{
	if (files)
		image_store_free(files->store);
	free(files);
}

/* Is @path that of @module or of its object? The kernel turns each dash into an underscore. */
static bool names_module(const char *path, const char *module)
{
	const char *name = basename(path);

	for (; *module; module++, name++)
		if (*module != (*name == '-' ? '_' : *name))
			return false;
	return *name == '.';
}

/* kbuild lists the modules in modules.order. Without an entry, try the current directory. */
static void guess_path(const struct module_files *files, const char *module, char path[PATH_MAX])
{
	const char *vmlinux = files->vmlinux;
	int length = vmlinux ? (int)min(basename(vmlinux) - vmlinux, PATH_MAX) : 0;
	char line[PATH_MAX / 2];
	FILE *list;

	snprintf(path, PATH_MAX, "%.*smodules.order", length, vmlinux ?: "");
	list = fopen(path, "re");
	snprintf(path, PATH_MAX, "./%s.ko", basename(module));
	while (list && fgets(line, sizeof(line), list))
		if (names_module(line, module))
			snprintf(path, PATH_MAX, "%.*s%.*s.ko", line[0] == '/' ? 0 : length,
				 vmlinux ?: "", (int)(strrchr(line, '.') - line), line);
	if (list)
		fclose(list);
}

/* Leaves the image without a binary if there is no file. */
static int load(const struct module_files *files, struct image *image, const char *module)
{
	struct file_id id = image->id;
	struct elf_file *mapped;
	char path[PATH_MAX];
	int ret;

	guess_path(files, module, path);
	id.path = path;
	ret = locate_dwarf(files->locator, &id, &mapped);
	if (ret <= 0)
		return ret;
	ret = mapped->header.e_type == ET_REL ?
		      elf_open_relocated(&mapped->bytes, &image->parts.binary) :
		      0;
	elf_file_close(mapped);
	return ret == -ENOMEM ? ret : 0;
}

/* A module's addresses are not in the trace, so a name that two functions share tells nothing. */
static bool find_function(const struct symtab *symtab, const char *name, u64 *start)
{
	unsigned int count = 0;

	array_for_each(symbol, &symtab->ranges) {
		if (!strcmp(symtab_name(symtab, symbol->value), name)) {
			*start = symbol->start;
			count++;
		}
	}
	return count == 1;
}

int module_files_find(struct module_files *files, const struct module_location *location,
		      struct image **image, u64 *address)
{
	struct file_id id = { .path = "" };
	int ret;

	id.build_id_size = hex_parse(id.build_id, sizeof(id.build_id), location->build_id);
	if (!id.build_id_size)
		return 0;
	pthread_mutex_lock(&files->lock);
	*image = image_store_get(files->store, &id);
	pthread_mutex_unlock(&files->lock);
	if (!*image)
		return -ENOMEM;
	/* The file is its own debug file, since another would not have the addresses that we give it. */
	ret = run_once(&(*image)->parts.debug_once, load(files, *image, location->module));
	if (ret || !(*image)->parts.binary)
		return ret;
	ret = image_need_symbols(*image);
	if (ret <= 0 || !find_function(&(*image)->parts.symtab, location->function, address))
		return min(ret, 0);
	*address += location->offset;
	return 1;
}
