// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "base/strview.h"
#include "capture/assets/assets.h"
#include "capture/assets/binaries.h"
#include "capture/targets/cgroups.h"
#include "capture/targets/proc.h"
#include "capture/assets/jit_files.h"
#include "capture/assets/kernel_names.h"
#include "capture/assets/kernel_pages.h"
#include "capture/assets/mapped_file.h"
#include "capture/assets/vdso.h"
#include "trace/map_path.h"
#include "trace/whole.h"

#define MAX_PATH 4096
#define JIT_POLL_INTERVAL (40 * NSEC_PER_MSEC)

struct assets {
	struct record_sink *sink;
	struct binaries *binaries;
	struct cgroups *cgroups;
	struct jit_files *jit_files;
	struct kernel_names *kernel_names;
	struct kernel_pages *kernel_pages; /* or NULL */
	struct vdsos vdsos;
	u64 now; /* the latest time seen, which keeps added side band in order */
	u64 jit_polled;
	bool proc_usable;
};

static int find_kernel_symbol(void *arg, u64 address, struct kernel_symbol_record *symbol,
			      struct tracedec_error *err)
{
	struct assets *assets = arg;

	return kernel_names_find_code(assets->kernel_names, address, assets->now, symbol, err);
}

struct assets *assets_new(struct record_sink *sink, bool kernel_code, struct held_files *held)
{
	struct assets *assets = calloc(1, sizeof(*assets));

	if (!assets)
		return NULL;
	assets->sink = sink;
	assets->proc_usable = proc_is_ours();
	assets->binaries = binaries_new(held);
	assets->cgroups = cgroups_new(sink);
	assets->jit_files = jit_files_new(sink);
	assets->kernel_names = kernel_names_new(sink);
	if (kernel_code)
		assets->kernel_pages = kernel_pages_new(sink, find_kernel_symbol, assets);
	if (assets->binaries && assets->cgroups && assets->jit_files && assets->kernel_names &&
	    (assets->kernel_pages || !kernel_code))
		return assets;
	assets_free(assets);
	return NULL;
}

void assets_free(struct assets *assets)
{
	if (!assets)
		return;
	kernel_pages_free(assets->kernel_pages);
	kernel_names_free(assets->kernel_names);
	jit_files_free(assets->jit_files);
	cgroups_free(assets->cgroups);
	binaries_free(assets->binaries);
	free(assets);
}

static bool is_anonymous(const char *path)
{
	return path[0] != '/' || map_path_is_anonymous(strview_of(path));
}

/* Returns 1 to keep the record, 0 to drop it, or a negative errno value. */
static int classify(struct assets *assets, struct record *record, struct tracedec_error *err)
{
	struct map_record *map = &record->map;
	bool executable = map->kind == MAP_KIND_CODE;
	const char *path = map->file.path;
	int ret;

	if (!strcmp(path, "[vsyscall]"))
		return 0;
	if (!strcmp(path, "[vdso]"))
		return vdso_identify(&assets->vdsos, record, assets->now, assets->sink, err) ?: 1;
	ret = is_anonymous(path) ? BINARY_NOT_ELF : binaries_map(assets->binaries, record);
	if (ret < 0)
		return fail_memory(err);
	if (ret == BINARY_NOT_ELF ||
	    (ret == BINARY_UNREADABLE && map_path_is_memfd(strview_of(path))))
		map->kind = executable ? MAP_KIND_JIT : MAP_KIND_DATA;
	else if (ret == BINARY_UNREADABLE && !map->file.build_id_size)
		map->file.mtime_ns = MTIME_OF_NO_FILE;
	return executable || ret == BINARY_CODE;
}

/* Takes " (deleted)" off the path of a mapping, which may then lie in @path. */
static void trim_path(struct map_record *map, char path[MAX_PATH])
{
	const char *name = map->file.path;
	size_t size = strlen(name), kept = size - strlen(MAP_PATH_DELETED);

	if (kept < min(size, (size_t)MAX_PATH) && !strcmp(name + kept, MAP_PATH_DELETED)) {
		map->file.path = memcpy(path, name, kept);
		path[kept] = '\0';
	}
}

int assets_prepare(struct assets *assets, bool kernel, const struct record *records, size_t count,
		   struct tracedec_error *err)
{
	char path[MAX_PATH];

	if (kernel)
		kernel_names_prepare(assets->kernel_names, assets->kernel_pages);
	for (size_t i = 0; i < count; i++) {
		struct record record = records[i];

		if (record.type != RECORD_MAP || record.map.kind != MAP_KIND_CODE)
			continue;
		trim_path(&record.map, path);
		if (!is_anonymous(record.map.file.path) &&
		    binaries_map(assets->binaries, &record) < 0)
			return fail_memory(err);
	}
	return kernel_names_update(assets->kernel_names) ? fail_memory(err) : 0;
}

static int put_map(struct assets *assets, struct record record, struct tracedec_error *err)
{
	struct record copy = record;
	char path[MAX_PATH];
	int ret;

	trim_path(&record.map, path);
	ret = classify(assets, &record, err);
	if (ret > 0)
		ret = assets->sink->put(assets->sink, &record, err);
	if (!ret && record.map.kind == MAP_KIND_JIT &&
	    binaries_find_copied_text(assets->binaries, &record, &copy.map))
		ret = assets->sink->put(assets->sink, &copy, err);
	return ret ?: jit_files_side_band(assets->jit_files, &record, err);
}

/* Passes a record on, with the command line if it names a main thread. */
static int put_with_command(struct assets *assets, struct record record, struct tracedec_error *err)
{
	char command[PROC_COMMAND_SIZE];

	if (record.type == RECORD_THREAD && record.tid == record.pid && assets->proc_usable &&
	    proc_command_line(record.pid, record.thread.comm, command))
		record.thread.command = command;
	return assets->sink->put(assets->sink, &record, err);
}

int assets_side_band(struct assets *assets, struct record *record, struct tracedec_error *err)
{
	assets->now = max(assets->now, record->time);
	if (record->type == RECORD_MAP)
		return put_map(assets, *record, err);
	if (record->type == RECORD_UNMAP) {
		binaries_unmap(assets->binaries, record);
		return assets->sink->put(assets->sink, record, err);
	}
	if ((record->type == RECORD_FORK || record->type == RECORD_EXIT ||
	     (record->type == RECORD_THREAD && record->thread.change == THREAD_EXEC)) &&
	    binaries_task(assets->binaries, record))
		return fail_memory(err);
	return put_with_command(assets, *record, err)			   ?:
		       jit_files_side_band(assets->jit_files, record, err) ?:
		       cgroups_watch(assets->cgroups, record, assets->now, err);
}

/* A line of a perf map gets the time at which it was read, so a batch is too long to wait. */
static int poll_jit(struct assets *assets, struct tracedec_error *err)
{
	if (assets->now < assets->jit_polled + JIT_POLL_INTERVAL)
		return 0;
	assets->jit_polled = assets->now;
	return jit_files_poll(assets->jit_files, false, err);
}

int assets_event(struct assets *assets, const struct record *event, struct tracedec_error *err)
{
	int ret;

	if (!event->stack)
		return 0;
	assets->now = max(assets->now, event->time);
	if (event->stack->user.valid)
		binaries_sampled(assets->binaries, event->pid);
	ret = kernel_names_touch(assets->kernel_names, event->stack, assets->now, err);
	if (!ret && assets->kernel_pages)
		ret = kernel_names_update(assets->kernel_names) ?
			      fail_memory(err) :
			      kernel_pages_event(assets->kernel_pages, event, err);
	return ret			     ?:
		       poll_jit(assets, err) ?:
		       cgroups_watch(assets->cgroups, event, assets->now, err);
}

int assets_ready(struct assets *assets, struct writer *writer, u64 time, struct tracedec_error *err)
{
	int names = kernel_names_ready(assets->kernel_names);

	if (names < 0)
		return fail_memory(err);
	return min(names, binaries_ready(assets->binaries, writer, time, false, err));
}

int assets_flush(struct assets *assets, struct writer *writer, u64 time, bool last,
		 struct tracedec_error *err)
{
	cgroups_expire(assets->cgroups, time);
	return jit_files_poll(assets->jit_files, last, err)			  ?:
		       kernel_names_flush(assets->kernel_names, assets->now, err) ?:
		       binaries_flush(assets->binaries, writer, time, last, err);
}

int assets_cache_binaries(struct assets *assets, struct tracedec_error *err)
{
	return binaries_fill_cache(assets->binaries, err);
}

int assets_restart(struct assets *assets, u64 time, struct tracedec_error *err)
{
	int ret = binaries_restart(assets->binaries, time);

	return ret < 0 ? fail_memory(err) : ret;
}
