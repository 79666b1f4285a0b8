// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/io.h"
#include "capture/assets/mapped_file.h"
#include "capture/assets/vdso.h"
#include "image/elf/locate.h"
#include "trace/whole.h"

#define MAX_VDSO_SIZE MIB

/* The process may be gone by now, or be running another program. Then the next one is asked. */
static int read_from_process(const struct record *record, struct elf_file **file)
{
	const struct map_record *map = &record->map;
	char path[32];
	ssize_t size;
	void *copy;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/mem", record->pid);
	fd = map->size <= MAX_VDSO_SIZE ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return -ENOENT;
	copy = malloc(map->size);
	size = copy ? io_read_at(fd, copy, map->size, map->start) : 0;
	close(fd);
	if (size > 0)
		return elf_file_adopt(copy, size, file);
	free(copy);
	return copy ? -ENOENT : -ENOMEM;
}

static int save(const struct elf_file *file, struct file_id *id, u64 time, struct record_sink *sink,
		struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_FILE, time);

	id->path = "[vdso]";
	id->size = file->bytes.size;
	mapped_file_build_id(file->handle, id);
	record.file = (struct file_record){ .file = *id,
					    .total = file->bytes.size,
					    .data = file->bytes.data,
					    .size = file->bytes.size };
	return sink->put(sink, &record, err);
}

int vdso_identify(struct vdsos *vdsos, struct record *map, u64 time, struct record_sink *sink,
		  struct tracedec_error *err)
{
	bool is_own = (map->map.start <= UINT32_MAX) == (sizeof(void *) == sizeof(u32));
	struct file_id *id = is_own ? &vdsos->own : &vdsos->other;
	struct elf_file *file;
	int ret = 0;

	if (!id->path) {
		ret = is_own ? locate_own_vdso(&file) : read_from_process(map, &file);
		if (ret)
			return ret == -ENOMEM ? fail_memory(err) : 0;
		ret = save(file, id, time, sink, err);
		elf_file_close(file);
	}
	map->map.file = *id;
	return ret;
}
