// SPDX-License-Identifier: GPL-2.0-only
/*
 * As for perf itself, the names are in files that the runtime left on this machine: /tmp/perf-PID.map
 * for any process that has anonymous code, and the jitdump that a process mapped.
 */
#include <stdio.h>
#include <time.h>

#include "image/jit/jit_reader.h"
#include "import/perf_data/jit.h"

struct read_file {
	u32 pid;
	u32 origin;
};

void perf_jit_init(struct perf_jit *jit)
{
	jit->read = TABLE(struct read_file, origin);
}

void perf_jit_free(struct perf_jit *jit)
{
	table_free(&jit->read);
}

static struct jit_clock clock_of(const struct perf_header *header)
{
	const struct perf_event_attr *attr = &header->events.items[0]->attr;

	return (struct jit_clock){
		.monotonic = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC,
		.tick_ns = header->tick_ns,
		.time = header->time_at_tick_zero,
	};
}

int perf_jit_follow_map(struct perf_jit *jit, const struct perf_header *header,
			const struct record *map, struct record_sink *sink,
			struct tracedec_error *err)
{
	struct jit_clock clock = clock_of(header);
	struct jit_reader reader = {
		.sink = sink,
		.path = map->map.file.path,
		.clock = &clock,
		.origin = JIT_DUMP,
		.pid = map->pid,
		.space_time = map->time,
	};
	char path[sizeof("/tmp/perf-4294967295.map")];
	struct read_file key;

	if (!is_jitdump_path(reader.path)) {
		if (map->map.kind != MAP_KIND_JIT)
			return 0;
		snprintf(path, sizeof(path), "/tmp/perf-%u.map", map->pid);
		reader.path = path;
		reader.origin = JIT_PERF_MAP;
	}
	key = (struct read_file){ map->pid, reader.origin };
	if (table_find(&jit->read, &key))
		return 0;
	return table_add(&jit->read, &key) ? jit_read_local(&reader, err) : fail_memory(err);
}

void perf_jit_forget(struct perf_jit *jit, u32 pid)
{
	for (u32 origin = JIT_PERF_MAP; origin <= JIT_DUMP; origin++) {
		struct read_file *entry =
			table_find(&jit->read, &(struct read_file){ pid, origin });

		if (entry)
			table_remove(&jit->read, entry);
	}
}
