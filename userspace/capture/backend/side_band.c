// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/resource.h>

#include "base/table.h"
#include "capture/descriptors.h"
#include "capture/privilege.h"
#include "capture/backend/side_band.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"
#include "perf/side_band.h"

#define LARGEST_RING (1 * MIB)
#define LOCKED_RING (256 * KIB) /* leaves most of a user's locked memory to the samples */
#define SMALLEST_RING (32 * KIB)

/* A thread that is born while we attach may have been missed, so look again this often. */
#define ATTACH_PASSES 4

static struct perf_ring_source source_for(const struct perf_rings *rings, u32 cpu)
{
	return (struct perf_ring_source){
		.attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_DUMMY,
			.exclude_kernel = 1,
			.mmap = 1,
			.mmap2 = 1,
			.mmap_data = 1,
			.comm = 1,
			.comm_exec = 1,
			.task = 1,
		},
		.only_cpu = cpu,
		.target = rings->target,
	};
}

int side_band_cpu_online(struct perf_rings *rings, u32 cpu, struct tracedec_error *err)
{
	struct perf_ring_source source = source_for(rings, cpu);
	int ret;

	if (source.target == TARGET_PROCESSES)
		return 0;
	perf_rings_detach(rings, PERF_RINGS_ALL, cpu);
	ret = perf_rings_attach(rings, &source);
	/* Without the perf_event controller, follow all processes and let the caller filter. */
	if ((ret == -ENOENT || ret == -EINVAL) && source.target == TARGET_CGROUP) {
		rings->target = source.target = TARGET_SYSTEM;
		ret = perf_rings_attach(rings, &source);
	}
	if (!ret)
		return 0;
	return privilege_explain(
		ret, source.target == TARGET_SYSTEM ? "record all processes" : "record a cgroup",
		err);
}

int side_band_open(struct perf_rings *rings, const struct capture_config *config,
		   struct tracedec_error *err)
{
	u64 size = min(max(config->ring_size / 4, LOCKED_RING), LARGEST_RING);
	struct rlimit locked;
	int ret;

	if (!privilege_has(CAP_IPC_LOCK) && !getrlimit(RLIMIT_MEMLOCK, &locked) &&
	    locked.rlim_cur != RLIM_INFINITY)
		size = locked.rlim_cur / config->nr_present >= MIB ? LOCKED_RING : LOCKED_RING / 2;
	ret = perf_rings_open(rings, config, size, SMALLEST_RING, err);
	return ret ?: side_band_cpu_online(rings, PERF_RINGS_ALL, err);
}

/* Returns the number of threads that were not yet in @seen, or a negative errno value. */
static int attach_threads(struct perf_rings *rings, struct perf_ring_source *source, u32 pid,
			  struct table *seen)
{
	struct id_list tids = {};
	int ret = sysfile_list(&tids, "/proc/%u/task", pid), found = 0;

	for (size_t i = 0; !ret && i < tids.count; i++) {
		source->tid = tids.items[i];
		if (table_find(seen, &source->tid))
			continue;
		ret = table_add(seen, &source->tid) ? perf_rings_attach(rings, source) : -ENOMEM;
		found += !ret;
		if (ret == -ESRCH)
			ret = 0;
	}
	array_free(&tids);
	return ret == -ENOENT ? 0 : ret ?: found;
}

bool side_band_follow_all(struct perf_rings *rings)
{
	struct perf_ring_source source = source_for(rings, PERF_RINGS_ALL);

	source.target = TARGET_SYSTEM;
	if (perf_rings_attach(rings, &source)) {
		perf_rings_detach(rings, source.tag, PERF_RINGS_ALL);
		return false;
	}
	rings->target = TARGET_SYSTEM;
	/* The events of a process have its id as their tag, and the new ones have 0. */
	for (size_t i = rings->events.count; i--;) {
		if (i < rings->events.count && rings->events.items[i].tag)
			perf_rings_detach(rings, rings->events.items[i].tag, PERF_RINGS_ALL);
	}
	return true;
}

/*
 * Following a process takes a descriptor for each thread on each CPU, and following all processes
 * takes one for each CPU. False if the first is cheap enough, or the second is not permitted.
 */
static bool follow_all_processes(struct perf_rings *rings, u32 pid)
{
	u64 wanted = (u64)proc_count_threads(pid) * rings->config->nr_present;

	return rings->events.count + wanted > descriptors_limit() / 2 &&
	       side_band_follow_all(rings);
}

int side_band_add_process(struct perf_rings *rings, u32 pid, bool on_exec,
			  struct tracedec_error *err)
{
	struct table seen = TABLE_OF_KEYS(u32);
	struct perf_ring_source source = source_for(rings, PERF_RINGS_ALL);
	char what[48];
	int ret;

	if (rings->target == TARGET_SYSTEM || (!on_exec && follow_all_processes(rings, pid)))
		return 0;
	source.tag = pid;
	if (on_exec) {
		source.attr.disabled = source.attr.enable_on_exec = 1;
		source.tid = pid;
		ret = perf_rings_attach(rings, &source);
	} else {
		ret = attach_threads(rings, &source, pid, &seen) ?: -ESRCH;
		for (int pass = 1; ret > 0 && pass < ATTACH_PASSES; pass++)
			ret = attach_threads(rings, &source, pid, &seen);
		table_free(&seen);
	}
	if (ret >= 0)
		return 0;
	snprintf(what, sizeof(what), "record process %u", pid);
	return privilege_explain(ret, what, err);
}

static int parse(void *arg, const struct perf_record *from, const struct perf_origin *origin,
		 struct record_queue *queue)
{
	struct record record = { .cpu = origin->cpu, .time = origin->time };
	bool valid;
	u64 time;

	switch (from->type) {
	case PERF_RECORD_MMAP2:
		valid = perf_mmap_parse(from, &record);
		break;
	case PERF_RECORD_COMM:
		valid = perf_comm_parse(from, &record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		valid = perf_task_parse(from, &record, &time);
		break;
	default:
		return 0;
	}
	if (!valid)
		return -EBADMSG;
	/* A task outside our PID namespace is reported as 0. */
	if (!record.pid || record.pid == ID_UNKNOWN)
		return 0;
	return array_push(&queue->records, record) ? 0 : -ENOMEM;
}

int side_band_drain(struct perf_rings *rings, struct record_queue *queue,
		    struct tracedec_error *err)
{
	return perf_rings_drain(rings, queue, parse, NULL, err);
}
