// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/host.h"
#include "base/clock.h"
#include "capture/assets/jit_files.h"
#include "capture/assets/jit_tail.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"

/* The map, and a dump for each JIT that the process has in it. */
#define MAX_TAILS 8

/* File times are coarse, and so is the start time in /proc. */
#define CLOCK_SLACK NSEC_PER_SEC

struct watched {
	u32 pid;
	bool leader_exited;
	bool in_proc; /* else /proc is of another PID namespace, and @pid is another process there */
	bool is_contained; /* in a PID namespace below ours */
	u64 since;
	struct jit_writer writer;
	size_t nr_tails;
	struct jit_tail *tails[MAX_TAILS];
};

struct jit_files {
	struct record_sink *sink;
	struct table watched;
	struct jit_clock clock;
	u64 first_ticks;
	u64 first_time;
	bool proc_usable;
};

/* Reads both clocks again if we were preempted between the two. */
static void read_clocks(struct jit_clock *clock)
{
	for (int tries = 0; tries < 4; tries++) {
		clock->time = clock_now();
		clock->ticks = host_cpu_ticks();
		if (clock_now() - clock->time < 50 * NSEC_PER_USEC)
			break;
	}
}

static void calibrate(struct jit_files *files)
{
	struct jit_clock *clock = &files->clock;

	read_clocks(clock);
	if (clock->ticks > files->first_ticks)
		clock->tick_ns = (double)(clock->time - files->first_time) /
				 (double)(clock->ticks - files->first_ticks);
}

struct jit_files *jit_files_new(struct record_sink *sink)
{
	struct jit_files *files = calloc(1, sizeof(*files));

	if (!files)
		return NULL;
	files->sink = sink;
	files->proc_usable = proc_is_ours();
	files->watched = TABLE(struct watched, pid);
	files->clock.monotonic = true;
	read_clocks(&files->clock);
	files->first_ticks = files->clock.ticks;
	files->first_time = files->clock.time;
	return files;
}

static void free_tails(struct watched *process)
{
	while (process->nr_tails)
		jit_tail_free(process->tails[--process->nr_tails]);
}

void jit_files_free(struct jit_files *files)
{
	struct watched *process;

	if (!files)
		return;
	table_for_each(process, &files->watched)
		free_tails(process);
	table_free(&files->watched);
	free(files);
}

/* The last number of the line of /proc/PID/status that starts with @key, or @fallback. */
static u32 last_number(const char *status, const char *key, u32 fallback)
{
	const char *line = strstr(status, key);
	const char *end = line ? strchr(line + 1, '\n') : NULL;
	const char *tab = end ? memrchr(line, '\t', end - line) : NULL;

	return tab ? strtoul(tab, NULL, 10) : fallback;
}

/* Updates the user that the process makes files as. Returns its PID in its own namespace. */
static u32 read_status(struct watched *process)
{
	char status[16 * KIB];

	if (!process->in_proc ||
	    sysfile_read(status, sizeof(status), "/proc/%u/status", process->pid) < 0)
		return process->pid;
	process->writer.user = last_number(status, "\nUid:", process->writer.user);
	return last_number(status, "\nNSpid:", process->pid);
}

/* On CLOCK_REALTIME. If the process is gone, then it was young when it was @seen. */
static u64 start_time(const struct watched *process, u64 seen)
{
	u64 age = clock_now() - seen;
	struct proc_stat stat;

	if (process->in_proc && proc_stat(process->pid, process->pid, &stat))
		age = clock_read(CLOCK_BOOTTIME) - stat.start_ns;
	age += CLOCK_SLACK;
	return max(clock_read(CLOCK_REALTIME), age) - age;
}

/* How far CLOCK_MONOTONIC in the process's time namespace is ahead of the kernel's own. */
static s64 monotonic_offset(const struct watched *process)
{
	const char *key = "monotonic";
	char offsets[256], *at;
	u64 seconds;

	if (!process->in_proc ||
	    sysfile_read(offsets, sizeof(offsets), "/proc/%u/timens_offsets", process->pid) < 0)
		return 0;
	at = strstr(offsets, key);
	if (!at)
		return 0;
	seconds = strtoll(at + strlen(key), &at, 10);
	return (s64)(seconds * NSEC_PER_SEC + strtoull(at, NULL, 10));
}

/* Opens the directory of the file @path as the process sees it; no link can lead out of its root. */
static int open_directory(const struct watched *process, const char *path, bool as_we_see_it)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	char name[PATH_MAX];
	int root, directory;

	snprintf(name, sizeof(name), "/proc/%u/root", process->pid);
	root = as_we_see_it || !process->in_proc ? -1 : open(name, (int)how.flags);
	snprintf(name, sizeof(name), "%.*s/", (int)(strrchr(path, '/') - path), path);
	/* A process that is already gone may well have shared our view, unless it was contained. */
	if (root < 0)
		return process->is_contained ? -1 : open(name, (int)how.flags);
	directory = (int)syscall(SYS_openat2, root, name, &how, sizeof(how));
	/* Some container runtimes filter the call. */
	if (directory < 0 && (errno == ENOSYS || errno == EPERM))
		directory = openat(root, name[1] ? name + 1 : ".", (int)how.flags);
	close(root);
	return directory;
}

static int add_tail(struct jit_files *files, struct watched *process, enum jit_origin origin,
		    const char *path, struct tracedec_error *err)
{
	struct jit_reader reader = {
		.sink = files->sink,
		.path = path,
		.clock = &files->clock,
		.origin = origin,
		.pid = process->pid,
		.space_time = process->since,
		.clock_offset = origin == JIT_DUMP ? monotonic_offset(process) : 0,
	};
	int directory;

	for (size_t i = 0; i < process->nr_tails; i++)
		if (!strcmp(jit_tail_path(process->tails[i]), path))
			return 0;
	if (process->nr_tails == MAX_TAILS)
		return jit_reader_warn_ignored(&reader, process->since, "the process has too many",
					       err);
	directory = open_directory(process, path, false);
	/* /proc gives the paths of a chroot's mappings from our root, not from its own. */
	if (directory < 0 && errno == ENOENT && origin == JIT_DUMP)
		directory = open_directory(process, path, true);
	if (directory < 0 && (errno == EMFILE || errno == ENFILE))
		return jit_reader_warn_ignored(&reader, process->since, "too many files are open",
					       err);
	if (directory < 0)
		return 0;
	process->tails[process->nr_tails] = jit_tail_new(directory, &reader);
	if (!process->tails[process->nr_tails])
		return fail_memory(err);
	process->nr_tails++;
	return 0;
}

static int watch(struct jit_files *files, const struct record *record, const char *dump,
		 struct tracedec_error *err)
{
	struct watched *process = table_find(&files->watched, &record->pid);
	char map[64];
	u32 inner_pid;
	int ret = 0;

	if (!process) {
		process = table_add(&files->watched, &record->pid);
		if (!process)
			return fail_memory(err);
		process->since = record->time;
		process->in_proc = files->proc_usable;
		process->writer =
			(struct jit_writer){ geteuid(), start_time(process, record->time) };
		inner_pid = read_status(process);
		process->is_contained = inner_pid != process->pid;
		snprintf(map, sizeof(map), "/tmp/perf-%u.map", inner_pid);
		ret = add_tail(files, process, JIT_PERF_MAP, map, err);
	}
	return ret || !dump ? ret : add_tail(files, process, JIT_DUMP, dump, err);
}

static int poll_process(struct jit_files *files, struct watched *process, bool last,
			struct tracedec_error *err)
{
	int ret = 0;

	calibrate(files);
	for (size_t i = 0; !ret && i < process->nr_tails; i++) {
		/* A server may have given up root since we looked. */
		if (jit_tail_refused_file(process->tails[i]))
			read_status(process);
		ret = jit_tail_poll(process->tails[i], &process->writer, last, err);
	}
	if (last) {
		free_tails(process);
		table_remove(&files->watched, process);
	}
	return ret;
}

int jit_files_side_band(struct jit_files *files, const struct record *record,
			struct tracedec_error *err)
{
	struct watched *process = table_find(&files->watched, &record->pid);
	bool is_leader = record->pid == record->tid;
	int ret = 0;

	switch (record->type) {
	case RECORD_MAP:
		if (is_jitdump_path(record->map.file.path))
			return watch(files, record, record->map.file.path, err);
		return record->map.kind == MAP_KIND_JIT ? watch(files, record, NULL, err) : 0;
	case RECORD_THREAD:
		if (process && record->thread.change == THREAD_EXEC)
			ret = poll_process(files, process, true, err);
		return ret;
	case RECORD_FORK:
		if (process && is_leader)
			ret = poll_process(files, process, true, err);
		/* The child has its parent's JIT regions, and may go on to a map of its own. */
		if (!ret && is_leader && table_find(&files->watched, &record->fork.parent_pid))
			ret = watch(files, record, NULL, err);
		return ret;
	case RECORD_EXIT:
		if (process && is_leader)
			process->leader_exited = true;
		return 0;
	default:
		return 0;
	}
}

int jit_files_poll(struct jit_files *files, bool last, struct tracedec_error *err)
{
	int ret = 0;

	for (size_t i = files->watched.count; !ret && i--;) {
		struct watched *process = table_at(&files->watched, i);
		bool gone =
			process->leader_exited && kill((pid_t)process->pid, 0) && errno == ESRCH;

		ret = poll_process(files, process, last || gone, err);
	}
	return ret;
}
