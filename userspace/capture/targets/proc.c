// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/strview.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"

/* Fields of the stat file, as proc(5) numbers them. */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_USER = 14,
	STAT_SYSTEM = 15,
	STAT_START = 22,
	STAT_START_STACK = 28,
	STAT_CPU = 39,
};

/* From include/linux/proc_ns.h. */
#define PROC_USER_INIT_INO 0xeffffffdU
#define PROC_PID_INIT_INO 0xeffffffcU

bool proc_is_ours(void)
{
	char self[16] = {};

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

int proc_need_ours(struct tracedec_error *err)
{
	if (proc_is_ours())
		return 0;
	return fail(err, -ENOENT,
		    "/proc is missing, or is that of another PID namespace; mount it with "
		    "\"mount -t proc proc /proc\"");
}

static bool in_namespace(const char *path, ino_t first)
{
	struct stat st;

	return !stat(path, &st) && st.st_ino != first;
}

bool proc_in_pid_namespace(void)
{
	return in_namespace("/proc/self/ns/pid", PROC_PID_INIT_INO);
}

bool proc_in_user_namespace(void)
{
	return in_namespace("/proc/self/ns/user", PROC_USER_INIT_INO);
}

bool proc_stat(u32 pid, u32 tid, struct proc_stat *stat)
{
	u64 fields[STAT_CPU + 1] = {}, tick = NSEC_PER_SEC / sysconf(_SC_CLK_TCK);
	char text[1024], *name, *at;

	sysfile_read(text, sizeof(text), "/proc/%u/task/%u/stat", pid, tid);
	/* The name may hold spaces and brackets. */
	name = strchr(text, '(');
	at = strrchr(text, ')');
	if (!name || !at || at < name || strlen(at) < 4)
		return false;
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(at - name - 1), name + 1);
	stat->state = at[2];
	at += 3;
	for (unsigned int field = STAT_STATE + 1; field <= STAT_CPU; field++)
		fields[field] = strtoull(at, &at, 10);
	stat->parent = fields[STAT_PARENT];
	stat->cpu = fields[STAT_CPU];
	stat->user_ns = fields[STAT_USER] * tick;
	stat->system_ns = fields[STAT_SYSTEM] * tick;
	stat->start_ns = fields[STAT_START] * tick;
	stat->start_stack = fields[STAT_START_STACK];
	return true;
}

bool proc_command_line(u32 pid, const char *comm, char text[PROC_COMMAND_SIZE])
{
	ssize_t size = sysfile_read(text, PROC_COMMAND_SIZE, "/proc/%u/cmdline", pid);
	char now[64];

	while (size > 0 && !text[size - 1])
		size--;
	for (ssize_t i = 0; i < size; i++)
		text[i] = text[i] ?: ' ';
	if (size == PROC_COMMAND_SIZE - 1)
		memset(text + size - strlen("..."), '.', strlen("..."));
	/* Read second, so that an exec in between shows. */
	return size > 0 &&
	       sysfile_read(now, sizeof(now), "/proc/%u/comm", pid) == (ssize_t)strlen(comm) + 1 &&
	       starts_with(now, comm);
}

u32 proc_process_of(u32 tid)
{
	char text[1024], *line;

	sysfile_read(text, sizeof(text), "/proc/%u/status", tid);
	line = strstr(text, "\nTgid:");
	return line ? strtoul(line + strlen("\nTgid:"), NULL, 10) : 0;
}

/* The kernel writes a newline in a path as "\012", and escapes nothing else. */
static void unescape_path(char *path)
{
	path[strcspn(path, "\n")] = '\0';
	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
}

int proc_list_threads(u32 pid, bool before_exec, struct id_list *tids)
{
	int ret;

	if (before_exec)
		return array_push(tids, pid) ? 0 : -ENOMEM;
	ret = sysfile_list(tids, "/proc/%u/task", pid);
	return ret == -ENOENT ? -ESRCH : ret;
}

size_t proc_count_threads(u32 pid)
{
	struct id_list tids = {};
	size_t count = proc_list_threads(pid, false, &tids) ? 0 : tids.count;

	array_free(&tids);
	return count;
}

/* "55d0c0a00000-55d0c0a21000 r-xp 00002000 fe:01 1234    /usr/bin/cat" */
bool proc_parse_map(char *line, struct map_record *map, int *protection)
{
	unsigned long major;
	char *at = line;

	*map = (struct map_record){ .start = strtoull(at, &at, 16) };
	if (*at != '-')
		return false;
	map->size = strtoull(at + 1, &at, 16) - map->start;
	if (strnlen(at, 6) < 6)
		return false;
	*protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
		      (at[3] == 'x' ? PROT_EXEC : 0);
	map->offset = strtoull(at + 5, &at, 16);
	major = strtoul(at, &at, 16);
	if (*at != ':')
		return false;
	map->file.device = makedev(major, strtoul(at + 1, &at, 16));
	map->file.inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	unescape_path(at);
	map->file.path = at;
	return true;
}

static bool add_map(u32 pid, char *line, struct record_queue *queue)
{
	struct record *record;
	struct map_record map;
	int protection;

	if (!proc_parse_map(line, &map, &protection))
		return true;
	map.kind = protection & PROT_EXEC ? MAP_KIND_CODE : MAP_KIND_DATA;
	/* As the side band names it. */
	if (!*map.file.path || starts_with(map.file.path, "[anon:"))
		map.file.path = "//anon";
	else
		map.file.path = arena_strdup(&queue->arena, map.file.path);
	record =
		map.file.path ? record_queue_add(queue, RECORD_MAP, 0, ID_UNKNOWN, pid, pid) : NULL;
	if (record)
		record->map = map;
	return record;
}

static bool scan_maps(u32 pid, u32 tid, struct record_queue *queue)
{
	char path[64], *line = NULL;
	size_t capacity = 0;
	bool ok = true;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", pid, tid);
	maps = fopen(path, "re");
	if (!maps)
		return errno != ENOMEM;
	for (errno = 0; ok && getline(&line, &capacity, maps) > 0; errno = 0)
		ok = add_map(pid, line, queue);
	ok = ok && errno != ENOMEM;
	free(line);
	fclose(maps);
	return ok;
}

bool proc_scan_unmapped(u32 pid, struct record_queue *queue)
{
	u64 before = clock_now(), end = 0;
	char path[64], *line = NULL;
	size_t capacity = 0;
	bool ok = true;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return errno != ENOMEM;
	while (ok && getline(&line, &capacity, maps) > 0) {
		char *rest;
		u64 start = strtoull(line, &rest, 16);

		if (start > end) {
			struct record *record =
				record_queue_add(queue, RECORD_UNMAP, 0, ID_UNKNOWN, pid, pid);

			if (record)
				record->unmap = (struct unmap_record){ end, start - end, before };
			ok = record;
		}
		end = max(end, (u64)strtoull(rest + !!*rest, NULL, 16));
	}
	free(line);
	fclose(maps);
	return ok;
}

bool proc_scan(u32 pid, struct record_queue *queue)
{
	struct id_list tids = {};
	bool ok = sysfile_list(&tids, "/proc/%u/task", pid) != -ENOMEM, leader_dead = false;
	u32 alive = 0;

	for (size_t i = 0; ok && i < tids.count; i++) {
		u32 tid = tids.items[i];
		struct proc_stat stat;
		struct record *record;

		/* A main thread that has exited still names its process. */
		if (!proc_stat(pid, tid, &stat) ||
		    (proc_is_dead(&stat) && (tid != pid || tids.count < 2)))
			continue;
		if (proc_is_dead(&stat))
			leader_dead = true;
		else if (!alive)
			alive = tid;
		record = record_queue_add(queue, RECORD_THREAD, 0, ID_UNKNOWN, pid, tid);
		if (record)
			record->thread.comm = arena_strdup(&queue->arena, stat.comm);
		ok = record && record->thread.comm;
	}
	array_free(&tids);
	if (ok && leader_dead)
		ok = record_queue_add(queue, RECORD_EXIT, 0, ID_UNKNOWN, pid, pid);
	return ok && (!alive || scan_maps(pid, alive, queue));
}
