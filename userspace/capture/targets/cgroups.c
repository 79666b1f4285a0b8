// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/table.h"
#include "capture/targets/cgroups.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"

#define HIERARCHY "/sys/fs/cgroup"

#define READ_INTERVAL NSEC_PER_SEC
#define QUIET_TIME (5 * NSEC_PER_SEC)

struct member {
	u32 tid;
	u64 path_hash; /* of what the trace says, or 0 */
	u64 next_read;
};

struct cgroups {
	struct record_sink *sink;
	struct table members;
	bool proc_usable; /* in that of another PID namespace, our ids are other threads */
};

struct cgroups *cgroups_new(struct record_sink *sink)
{
	struct cgroups *cgroups = malloc(sizeof(*cgroups));

	if (cgroups)
		*cgroups = (struct cgroups){ sink, TABLE(struct member, tid), proc_is_ours() };
	return cgroups;
}

void cgroups_free(struct cgroups *cgroups)
{
	if (cgroups)
		table_free(&cgroups->members);
	free(cgroups);
}

/*
 * Lines are "ID:CONTROLLERS:PATH". The unified hierarchy has no controllers listed. Where it is
 * not used, as on a host with version 1 only, the perf_event hierarchy stands in.
 */
static const char *choose_path(char *text)
{
	const char *unified = NULL, *legacy = NULL;
	char *line;

	while ((line = strsep(&text, "\n"))) {
		const char *controllers = strsep(&line, ":") ? strsep(&line, ":") : NULL;

		if (line && !*controllers)
			unified = line;
		else if (line && strstr(controllers, "perf_event"))
			legacy = line;
	}
	return unified && (!legacy || strcmp(unified, "/") != 0) ? unified : legacy;
}

static int read_member(struct cgroups *cgroups, struct member *member, u32 pid, u64 now,
		       struct tracedec_error *err)
{
	struct record record = { .type = RECORD_CGROUP,
				 .cpu = ID_UNKNOWN,
				 .time = now,
				 .pid = pid,
				 .tid = member->tid };
	char text[16 * KIB];
	u64 hash;

	sysfile_read(text, sizeof(text), "/proc/%u/task/%u/cgroup", pid, member->tid);
	record.cgroup.path = choose_path(text);

	/* A zombie may outlast its cgroup. */
	if (!record.cgroup.path || strstr(record.cgroup.path, " (deleted)"))
		return 0;
	hash = hash_bytes(record.cgroup.path, strlen(record.cgroup.path));
	if (hash == member->path_hash)
		return 0;
	member->path_hash = hash;
	return cgroups->sink->put(cgroups->sink, &record, err);
}

int cgroups_watch(struct cgroups *cgroups, const struct record *record, u64 now,
		  struct tracedec_error *err)
{
	bool found = record->type == RECORD_THREAD && record->thread.change != THREAD_RENAMED;
	bool stack = record_is_event(record->type) && record->stack;
	struct member *member;

	if (!cgroups->proc_usable || !record->tid || record->tid == ID_UNKNOWN ||
	    (!found && !stack && record->type != RECORD_FORK))
		return 0;
	member = table_add(&cgroups->members, &record->tid);
	if (!member)
		return fail_memory(err);
	if (record->type == RECORD_FORK) {
		const struct member *parent =
			table_find(&cgroups->members, &record->fork.parent_tid);

		member->path_hash = parent ? parent->path_hash : 0;
		member->next_read = now;
		return 0;
	}
	if (stack && now < member->next_read)
		return 0;
	member->next_read = stack ? now + READ_INTERVAL : now;
	return read_member(cgroups, member, record->pid, now, err);
}

void cgroups_expire(struct cgroups *cgroups, u64 now)
{
	for (size_t i = cgroups->members.count; i--;) {
		struct member *member = table_at(&cgroups->members, i);

		if (member->next_read + QUIET_TIME < now)
			table_remove(&cgroups->members, member);
	}
}

u64 cgroups_memory_limit(void)
{
	/* With version 1, a container has its own cgroup mounted as the root. */
	long limit = sysfile_number(HIERARCHY "/memory/memory.limit_in_bytes", LONG_MAX);
	char text[16 * KIB], path[PATH_MAX];
	const char *own;

	sysfile_read(text, sizeof(text), "/proc/self/cgroup");
	own = choose_path(text) ?: "";
	for (int end = strlen(own); end >= 0; end--) {
		if (own[end] && own[end] != '/')
			continue;
		snprintf(path, sizeof(path), HIERARCHY "%.*s/memory.max", end, own);
		limit = min(limit, sysfile_number(path, LONG_MAX));
	}
	return limit;
}
