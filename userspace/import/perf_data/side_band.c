// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf's side band. Besides the kernel's records, perf synthesizes records from /proc when it
 * starts, for the tasks and mappings that already exist. Those have no time.
 */
#include <limits.h>

#include "base/strview.h"
#include "image/elf/locate.h"
#include "import/note.h"
#include "perf/sample.h"
#include "perf/side_band.h"
#include "import/perf_data/side_band.h"
#include "trace/map_path.h"

#define DELETED " (deleted)"
#define MISC_LOST_TO_FILTER (1U << 15) /* PERF_RECORD_MISC_LOST_SAMPLES_BPF: dropped on purpose */

struct cgroup_path {
	u64 id;
	const char *path;
};

struct thread_cgroup {
	u64 tid;
	u64 cgroup;
};

/* A record on its way from perf's form to ours. */
struct conversion {
	struct perf_side_band *side;
	struct record_sink *sink;
	struct tracedec_error *err;
	const struct perf_record *from;
	bool synthesized;
	struct record record;
};

void perf_side_band_init(struct perf_side_band *side, struct perf_header *header)
{
	*side = (struct perf_side_band){
		.header = header,
		.cgroups = TABLE(struct cgroup_path, id),
		.thread_cgroups = TABLE(struct thread_cgroup, tid),
	};
	perf_jit_init(&side->jit);
	setuid_exec_init(&side->execs);
}

void perf_side_band_free(struct perf_side_band *side)
{
	perf_kernel_free(&side->kernel);
	perf_jit_free(&side->jit);
	setuid_exec_free(&side->execs);
	table_free(&side->cgroups);
	table_free(&side->thread_cgroups);
}

static int deliver(struct conversion *conv)
{
	struct perf_side_band *side = conv->side;
	struct note_record note;
	int ret = side->watch_execs ? setuid_exec_check(&side->execs, &conv->record, &note) : 0;

	if (ret < 0)
		return fail_memory(conv->err);
	if (ret)
		ret = put_note(conv->sink, conv->err, note.code, "%s", note.message);
	return ret ?: conv->sink->put(conv->sink, &conv->record, conv->err);
}

static int convert_comm(struct conversion *conv)
{
	struct thread_record *thread = &conv->record.thread;

	if (!perf_comm_parse(conv->from, &conv->record))
		return -EBADMSG;
	if (thread->change == THREAD_EXEC)
		perf_jit_forget(&conv->side->jit, conv->record.pid);
	else if (conv->synthesized)
		thread->change = THREAD_PRESENT;
	return deliver(conv);
}

static int convert_task(struct conversion *conv)
{
	struct record *record = &conv->record;
	u64 time;

	if (!perf_task_parse(conv->from, record, &time))
		return -EBADMSG;
	/* A synthesized fork is of a task that has long had its own mappings. Its name follows. */
	if (!time && record->type == RECORD_FORK)
		return 0;
	if (record->type == RECORD_FORK && record->pid == record->tid)
		perf_jit_forget(&conv->side->jit, record->pid);
	return deliver(conv);
}

static enum map_kind kind_of_user_map(const char *path)
{
	if (path[0] != '/')
		return starts_with(path, "[v") ? MAP_KIND_CODE : MAP_KIND_JIT;
	if (map_path_is_anonymous(strview_of(path)) || map_path_is_memfd(strview_of(path)) ||
	    starts_with(path, "/dev/shm/"))
		return MAP_KIND_JIT;
	return MAP_KIND_CODE;
}

static int convert_map(struct conversion *conv)
{
	u16 mode = perf_record_cpumode(conv->from);
	struct map_record *map = &conv->record.map;
	char path[PATH_MAX];
	const char *name;
	size_t size;
	int ret = 0;

	if (!perf_mmap_parse(conv->from, &conv->record))
		return -EBADMSG;
	if (map->kind == MAP_KIND_DATA || mode > PERF_RECORD_MISC_USER || !map->size)
		return 0;

	name = map->file.path;
	size = strnlen(name, sizeof(path) - 1);
	if (size > strlen(DELETED) && !strcmp(name + size - strlen(DELETED), DELETED))
		size -= strlen(DELETED);
	*(char *)mempcpy(path, name, size) = '\0';
	map->file.path = path;
	map->kind = mode == PERF_RECORD_MISC_KERNEL ? MAP_KIND_KERNEL : kind_of_user_map(path);
	map->unchecked = map->kind == MAP_KIND_JIT;
	if (map->kind == MAP_KIND_KERNEL && starts_with(path, PERF_KERNEL_NAME))
		map->file.path = PERF_KERNEL_NAME;
	if (!map->file.build_id_size)
		perf_header_build_id(conv->side->header, &map->file);

	/* A pipe has no build IDs, and the vDSO has no file to be found by. */
	if (!map->file.build_id_size && !strcmp(path, "[vdso]") && map->start > UINT32_MAX &&
	    perf_header_is_local(conv->side->header) && locate_own_vdso_id(&map->file))
		ret = fail_memory(conv->err);

	if (!ret && map->kind == MAP_KIND_KERNEL) {
		ret = perf_kernel_add_map(&conv->side->kernel, path, map, conv->err);
		conv->record.pid = ID_UNKNOWN;
		conv->record.tid = ID_UNKNOWN;
	}
	ret = ret ?: deliver(conv);
	ret = ret   ?:
		      perf_jit_follow_map(&conv->side->jit, conv->side->header, &conv->record,
					  conv->sink, conv->err);
	map->file.path = name;
	return ret;
}

/* The kernel announces BPF programs and trampolines as it makes them. */
static int convert_kernel_symbol(struct conversion *conv)
{
	bool unregistered;

	if (!perf_ksymbol_parse(conv->from, &conv->record, &unregistered))
		return -EBADMSG;
	return unregistered ? 0 : deliver(conv);
}

static int deliver_loss(struct conversion *conv, enum loss_cause cause, u64 count)
{
	conv->record.type = RECORD_LOSS;
	conv->record.loss = (struct loss_record){ cause, count, conv->record.time, 0 };
	return count ? deliver(conv) : 0;
}

/*
 * PERF_RECORD_LOST counts what found no room in a ring. PERF_RECORD_LOST_SAMPLES from the kernel
 * counts what the PMU lost; synthesized by perf, it is a total that repeats the rings' losses.
 */
static int convert_lost(struct conversion *conv)
{
	u64 count;

	if (!perf_lost_parse(conv->from, &count))
		return -EBADMSG;
	if (conv->from->type == PERF_RECORD_LOST) {
		conv->side->lost += count;
	} else if (conv->from->misc & MISC_LOST_TO_FILTER) {
		return 0;
	} else if (conv->synthesized) {
		conv->side->lost_in_total += count;
		return 0;
	}
	return deliver_loss(conv, LOSS_SAMPLES, count);
}

static int remember_cgroup(struct conversion *conv)
{
	struct cgroup_path *cgroup;
	const char *path;
	u64 id;

	if (!perf_cgroup_parse(conv->from, &id, &path))
		return -EBADMSG;
	path = arena_strdup(&conv->side->header->arena, path);
	cgroup = path ? table_add(&conv->side->cgroups, &id) : NULL;
	if (!cgroup)
		return fail_memory(conv->err);
	cgroup->path = path;
	return 0;
}

/* perf gives the cgroup with each sample, and we give it when it changes. */
static int follow_cgroup(struct conversion *conv, const struct perf_item *item)
{
	const struct cgroup_path *cgroup;
	struct thread_cgroup *thread;
	struct perf_sample sample;
	u64 tid = conv->record.tid;

	perf_sample_parse(&item->event->attr, &item->record, &sample);
	cgroup = table_find(&conv->side->cgroups, &sample.cgroup);
	if (!cgroup)
		return 0;
	thread = table_add(&conv->side->thread_cgroups, &tid);
	if (!thread)
		return fail_memory(conv->err);
	if (thread->cgroup == cgroup->id)
		return 0;
	thread->cgroup = cgroup->id;
	conv->record.cgroup.path = cgroup->path;
	conv->record.type = RECORD_CGROUP;
	return deliver(conv);
}

static int convert(struct conversion *conv, const struct perf_item *item)
{
	switch (item->record.type) {
	case PERF_RECORD_SAMPLE:
		return follow_cgroup(conv, item);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return convert_map(conv);
	case PERF_RECORD_COMM:
		return convert_comm(conv);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return convert_task(conv);
	case PERF_RECORD_KSYMBOL:
		return convert_kernel_symbol(conv);
	case PERF_RECORD_CGROUP:
		return remember_cgroup(conv);
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		return convert_lost(conv);
	case PERF_RECORD_THROTTLE:
		return deliver_loss(conv, LOSS_THROTTLED, 1);
	default:
		return 0;
	}
}

/* A precise sample has its call chain from a little later, when it may be in the kernel. */
static bool may_have_kernel_frames(const struct perf_item *item)
{
	const struct perf_event_attr *attr = &item->event->attr;

	return perf_record_cpumode(&item->record) == PERF_RECORD_MISC_KERNEL ||
	       (attr->precise_ip && !attr->exclude_kernel &&
		(attr->sample_type & PERF_SAMPLE_CALLCHAIN));
}

int perf_side_band_put(struct perf_side_band *side, const struct perf_item *item,
		       struct record_sink *sink, struct tracedec_error *err)
{
	struct perf_origin origin;
	struct conversion conv;

	if (item->record.type == PERF_RECORD_SAMPLE) {
		int ret = 0;

		if (may_have_kernel_frames(item))
			ret = perf_kernel_name_sample(&side->kernel, side->header, item, sink, err);
		if (ret || !(item->event->attr.sample_type & PERF_SAMPLE_CGROUP))
			return ret;
	}
	perf_origin_parse(&item->event->attr, &item->record, &origin);
	conv = (struct conversion){
		.side = side,
		.sink = sink,
		.err = err,
		.from = &item->record,
		.synthesized = !origin.time,
	};
	conv.record.cpu = origin.cpu;
	conv.record.time = item->time;
	conv.record.pid = origin.pid;
	conv.record.tid = origin.tid;
	return convert(&conv, item);
}

int perf_side_band_finish(struct perf_side_band *side, u64 time, struct record_sink *sink,
			  struct tracedec_error *err)
{
	struct conversion conv = {
		.side = side,
		.sink = sink,
		.err = err,
		.record = record_of_trace(RECORD_END, time),
	};
	int ret = 0;

	/* A ring reports a loss only with its next record, so the last loss may be unreported. */
	if (side->lost_in_total > side->lost)
		ret = deliver_loss(&conv, LOSS_SAMPLES, side->lost_in_total - side->lost);
	conv.record.type = RECORD_END;
	return ret ?: deliver(&conv);
}
