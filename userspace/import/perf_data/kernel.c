// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf.data holds no kernel symbols, only the kernel's build ID and the address of one symbol.
 *
 * Names come from the copy of kallsyms that perf keeps by build ID, or from /proc/kallsyms if that
 * kernel is running. Either may be from another boot, so all addresses are moved by as much as the
 * one symbol has moved. Modules move independently: one is named only if it has not moved at all.
 * As in a trace of our own, only the symbols that samples touch are delivered.
 */
#include <limits.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/hex.h"
#include "image/kernel/kallsyms_cache.h"
#include "image/kernel/running_kernel.h"
#include "import/note.h"
#include "import/perf_data/kernel.h"
#include "perf/sample.h"

#define RUNNING_LIST "/proc/kallsyms"
#define MAX_MODULES 4096
#define MODULE_PADDING 64 /* bytes that may come before a module's first symbol */

int perf_kernel_add_map(struct perf_kernel *kernel, const char *name, const struct map_record *map,
			struct tracedec_error *err)
{
	struct perf_module *module;

	if (!strcmp(map->file.path, PERF_KERNEL_NAME)) {
		snprintf(kernel->anchor, sizeof(kernel->anchor), "%s",
			 name + strlen(PERF_KERNEL_NAME));
		kernel->anchor_address = map->offset;
		hex_format(kernel->build_id, map->file.build_id, map->file.build_id_size);
		return 0;
	}
	if (kernel->modules.count == MAX_MODULES)
		return 0;
	module = array_add(&kernel->modules);
	if (!module)
		return fail_memory(err);
	*module = (struct perf_module){ .start = map->start };

	/* "/lib/modules/.../snd-pcm.ko.xz" and "[snd_pcm]" are both "snd_pcm" in kallsyms. */
	name = basename(name + (name[0] == '['));
	snprintf(module->name, sizeof(module->name), "%.*s", (int)strcspn(name, ".]"), name);
	for (char *dash = module->name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return 0;
}

void perf_kernel_free(struct perf_kernel *kernel)
{
	array_free(&kernel->modules);
	kallsyms_clear(&kernel->symbols);
}

static struct perf_module *find_module(struct perf_kernel *kernel, const char *name)
{
	array_for_each(module, &kernel->modules)
		if (!strcmp(module->name, name))
			return module;
	return NULL;
}

/* kallsyms_parse() keeps one name to an address, and the anchor shares its own. */
static u64 find_anchor(FILE *file, const char *anchor)
{
	char line[256];

	while (fgets_unlocked(line, sizeof(line), file)) {
		const char *name = strrchr(line, ' ');

		line[strcspn(line, "\n")] = '\0';
		if (name && !strcmp(name + 1, anchor))
			return strtoull(line, NULL, 16);
	}
	return 0;
}

static int parse_list(struct perf_kernel *kernel, FILE *file, bool use_cache)
{
	int ret = use_cache ? kallsyms_cache_load(&kernel->symbols, kernel->listed_anchor) : 0;

	kernel->lacks_modules = ret > 0;
	if (ret || fseek(file, 0, SEEK_SET))
		return min(ret, 0);
	ret = kallsyms_parse(&kernel->symbols, file);
	if (ret || !use_cache)
		return ret;
	return kallsyms_cache_store(&kernel->symbols, kernel->listed_anchor);
}

/* Leaves the list without an anchor if the file is missing, or hides its addresses from us. */
static int read_list(struct perf_kernel *kernel, const char *path, bool use_cache,
		     struct tracedec_error *err)
{
	FILE *file = fopen(path, "re");
	char buffer[16 * KIB]; /* stdio would read /proc a kilobyte at a time */
	int ret = 0;

	if (!file)
		return errno == ENOMEM ? fail_memory(err) : 0;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	kernel->listed_anchor = find_anchor(file, kernel->anchor);
	if (kernel->listed_anchor)
		ret = parse_list(kernel, file, use_cache);
	fclose(file);
	return ret ? fail_memory(err) : 0;
}

static int find_list(struct perf_kernel *kernel, const struct perf_header *header,
		     struct tracedec_error *err)
{
	const char *cache = secure_getenv("PERF_BUILDID_DIR"), *home = secure_getenv("HOME");
	char path[PATH_MAX], running[sizeof(kernel->build_id)];
	int ret;

	if (!kernel->build_id[0]) {
		/* A pipe has no build IDs. The same host, release and address must do. */
		if (!perf_header_is_local(header))
			return 0;
		ret = read_list(kernel, RUNNING_LIST, true, err);
		if (kernel->listed_anchor != kernel->anchor_address)
			kernel->listed_anchor = 0;
		return ret;
	}
	if (cache || home) {
		snprintf(path, sizeof(path), "%s%s/" PERF_KERNEL_NAME "/%s/kallsyms", cache ?: home,
			 cache ? "" : "/.debug", kernel->build_id);
		ret = read_list(kernel, path, false, err);
		if (ret || kernel->listed_anchor)
			return ret;
	}
	running_kernel_build_id(running);
	return strcmp(running, kernel->build_id) ? 0 : read_list(kernel, RUNNING_LIST, true, err);
}

static int search(struct perf_kernel *kernel, const struct perf_header *header,
		  struct record_sink *sink, struct tracedec_error *err)
{
	int ret;

	kernel->searched = true;
	if (!kernel->anchor_address)
		return put_note(sink, err, "binary-missing",
				"kernel frames have no names: perf could not see where the kernel "
				"was; record as root, or lower kernel.kptr_restrict");
	ret = find_list(kernel, header, err);
	if (ret || kernel->listed_anchor)
		return ret;
	return put_note(sink, err, "binary-missing",
			"kernel frames have no names: the symbols of Linux %s (build ID %s) "
			"cannot be read here; decode as root on that kernel, or run "
			"\"perf archive\" there and unpack its output into ~/.debug",
			header->release[0] ? header->release : "of an unknown release",
			kernel->build_id[0] ? kernel->build_id : "not recorded");
}

static bool module_is_in_place(struct perf_kernel *kernel, const struct kallsym *symbol)
{
	const struct perf_module *module = find_module(kernel, symbol->module);

	if (!module || kernel->listed_anchor != kernel->anchor_address)
		return false;
	while (symbol > kernel->symbols.symbols.items && !strcmp(symbol[-1].module, module->name))
		symbol--;
	return symbol->start - module->start <= MODULE_PADDING;
}

static bool may_be_in_module(const struct perf_kernel *kernel, u64 address)
{
	array_for_each(module, &kernel->modules)
		if (address >= module->start)
			return true;
	return false;
}

/* Replaces the symbols from the cache with the whole list, which starts with the same ones. */
static int add_modules(struct perf_kernel *kernel, struct tracedec_error *err)
{
	struct kallsyms cached = kernel->symbols;
	int ret;

	kernel->symbols = (struct kallsyms){};
	kernel->lacks_modules = false;
	ret = read_list(kernel, RUNNING_LIST, false, err);
	for (size_t i = 0; i < min(cached.nr_builtin, kernel->symbols.nr_builtin); i++)
		kernel->symbols.symbols.items[i].written = cached.symbols.items[i].written;
	kallsyms_clear(&cached);
	return ret;
}

static int name_address(struct perf_kernel *kernel, u64 address, u64 time, struct record_sink *sink,
			struct tracedec_error *err)
{
	u64 shift = kernel->anchor_address - kernel->listed_anchor;
	u64 *named = &kernel->named[hash_pair(address, 0) % NAMED_SLOTS];
	struct kallsym *symbol;
	struct record record;

	if (*named == address)
		return 0;
	*named = address;
	symbol = kallsyms_find(&kernel->symbols, address - shift);
	if (!symbol && kernel->lacks_modules && may_be_in_module(kernel, address)) {
		int ret = add_modules(kernel, err);

		if (ret)
			return ret;
		symbol = kallsyms_find(&kernel->symbols, address - shift);
	}
	if (!symbol || symbol->written)
		return 0;
	symbol->written = true;
	if (symbol->module[0] && !module_is_in_place(kernel, symbol))
		return 0;
	record = record_of_trace(RECORD_KERNEL_SYMBOL, time);
	record.symbol = (struct kernel_symbol_record){ symbol->start + shift, symbol->size,
						       symbol->name, symbol->module, NULL };
	return sink->put(sink, &record, err);
}

int perf_kernel_name_sample(struct perf_kernel *kernel, const struct perf_header *header,
			    const struct perf_item *item, struct record_sink *sink,
			    struct tracedec_error *err)
{
	struct perf_sample sample;
	int ret;

	ret = kernel->searched ? 0 : search(kernel, header, sink, err);
	if (ret || !kernel->listed_anchor)
		return ret;
	perf_sample_parse(&item->event->attr, &item->record, &sample);
	ret = name_address(kernel, sample.ip, item->time, sink, err);
	while (!ret && cursor_left(&sample.chain)) {
		u64 address = cursor_u64(&sample.chain);

		if (address == (u64)PERF_CONTEXT_KERNEL)
			continue;
		if (address >= (u64)PERF_CONTEXT_MAX)
			break;
		/* A caller is named by its call, unless it was interrupted. */
		ret = name_address(kernel, address - 1, item->time, sink, err) ?:
			      name_address(kernel, address, item->time, sink, err);
	}
	return ret;
}
