// SPDX-License-Identifier: GPL-2.0-only
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "capture/events/perf_event_open.h"
#include "capture/privilege.h"
#include "capture/backend/perf_rings.h"
#include "perf/side_band.h"

/* Linux 6.0; the headers that we are built with may be older. */
#define FORMAT_LOST (1U << 4)
#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

#define SAMPLE_ID_SIZE 16 /* PERF_SAMPLE_TID and PERF_SAMPLE_TIME */

struct read_format {
	u64 value;
	u64 enabled;
	u64 running;
	u64 lost;
};

static size_t mapping_size(const struct perf_rings *rings)
{
	return getpagesize() + rings->ring_size;
}

/*
 * Linux 6.12 warns in visit_groups_merge() when a task with events of its own runs beside those of
 * a cgroup, so there the owner belongs to the CPU, unless that is offline.
 */
static int open_owner(const struct perf_rings *rings, struct perf_event_attr attr, u32 cpu)
{
	int fd = rings->config->target == TARGET_CGROUP ?
			 perf_event_open_retrying(attr, -1, cpu, 0) :
			 -ENODEV;

	return fd == -ENODEV ? perf_event_open_retrying(attr, 0, cpu, 0) : fd;
}

static int ring_open(struct perf_rings *rings, u32 cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = rings->read_format,
		.disabled = 1,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = rings->ring_size / 8,
	};
	/* By edge, since the event hangs up for good if the thread that opened it exits. */
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
	int fd = open_owner(rings, attr, cpu), ret;
	void *page;

	if (fd == -EINVAL && rings->read_format != FORMAT_TIMES) {
		attr.read_format = rings->read_format = FORMAT_TIMES;
		fd = open_owner(rings, attr, cpu);
	}
	if (fd < 0)
		return fd;
	page = mmap(NULL, mapping_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		ret = errno == EPERM ? -ENOBUFS : -errno;
		close(fd);
		return ret;
	}
	rings->per_cpu[cpu] = (struct perf_ring){ .fd = fd, .page = page };
	return epoll_ctl(rings->poll_fd, EPOLL_CTL_ADD, fd, &interest) ? -errno : 0;
}

static void rings_close(struct perf_rings *rings)
{
	for (u32 cpu = 0; cpu < rings->config->nr_cpus; cpu++) {
		struct perf_ring *ring = &rings->per_cpu[cpu];

		if (ring->page) {
			munmap(ring->page, mapping_size(rings));
			close(ring->fd);
			ring->page = NULL;
		}
	}
}

static int rings_open(struct perf_rings *rings)
{
	int ret = 0;

	for (u32 cpu = 0; !ret && cpu < rings->config->nr_cpus; cpu++) {
		if (rings->config->present[cpu])
			ret = ring_open(rings, cpu);
	}
	if (ret)
		rings_close(rings);
	return ret;
}

int perf_rings_open(struct perf_rings *rings, const struct capture_config *config, u64 size,
		    u64 least, struct tracedec_error *err)
{
	u64 page_size = getpagesize();
	int ret;

	*rings = (struct perf_rings){
		.config = config,
		.target = config->target,
		.ring_size = max(size, page_size),
		.read_format = FORMAT_TIMES | FORMAT_LOST,
	};
	rings->per_cpu = calloc(config->nr_cpus, sizeof(*rings->per_cpu));
	if (!rings->per_cpu)
		return fail_memory(err);
	rings->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (rings->poll_fd < 0)
		return fail_errno(err, "cannot make an epoll descriptor: %m");

	while ((ret = rings_open(rings)) == -ENOBUFS && rings->ring_size > max(least, page_size))
		rings->ring_size /= 2;
	if (ret == -ENOBUFS)
		return fail(err, -EPERM,
			    "cannot map the rings: this user may lock no more memory; end other "
			    "profilers, or raise \"ulimit -l\" or kernel.perf_event_mlock_kb");
	return ret ? privilege_explain(ret, "open a perf event", err) : 0;
}

int perf_rings_add_cpu(struct perf_rings *rings, u32 cpu)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
	int ret;

	if (!rings->per_cpu)
		return 0;
	ret = ring_open(rings, cpu);
	if (!ret && rings->leader &&
	    epoll_ctl(rings->leader->poll_fd, EPOLL_CTL_ADD, rings->per_cpu[cpu].fd, &interest))
		return -errno;
	return ret;
}

void perf_rings_close(struct perf_rings *rings)
{
	if (!rings->per_cpu)
		return;
	array_for_each(event, &rings->events)
		close(event->fd);
	array_free(&rings->events);
	rings_close(rings);
	if (rings->poll_fd >= 0)
		close(rings->poll_fd);
	free(rings->per_cpu);
	rings->per_cpu = NULL;
}

int perf_rings_join(struct perf_rings *rings, struct perf_rings *other, struct tracedec_error *err)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };

	other->leader = rings;
	for (u32 cpu = 0; cpu < rings->config->nr_cpus; cpu++) {
		if (other->per_cpu[cpu].page &&
		    epoll_ctl(rings->poll_fd, EPOLL_CTL_ADD, other->per_cpu[cpu].fd, &interest))
			return fail_errno(err, "cannot poll a perf ring: %m");
	}
	return 0;
}

static int attach_cpu(struct perf_rings *rings, const struct perf_ring_source *source, u32 cpu)
{
	struct perf_event_attr attr = source->attr;
	int fd, ret;

	attr.sample_type |= PERF_RINGS_SAMPLE_TYPE;
	attr.sample_id_all = 1;
	attr.read_format = rings->read_format;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.inherit = source->target == TARGET_PROCESSES;

	if (!array_reserve(&rings->events, rings->events.count + 1))
		return -ENOMEM;
	if (source->target == TARGET_CGROUP)
		fd = perf_event_open_retrying(attr, rings->config->cgroup_fd, cpu,
					      PERF_FLAG_PID_CGROUP);
	else
		fd = perf_event_open_retrying(attr, attr.inherit ? (int)source->tid : -1, cpu, 0);
	if (fd < 0)
		return fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->per_cpu[cpu].fd) ||
	    (source->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, source->filter))) {
		ret = -errno;
		close(fd);
		return ret;
	}
	rings->events.items[rings->events.count++] =
		(struct perf_ring_event){ fd, cpu, source->tag };
	return 0;
}

int perf_rings_attach(struct perf_rings *rings, const struct perf_ring_source *source)
{
	bool attached = false, offline = false;

	for (u32 cpu = 0; cpu < rings->config->nr_cpus; cpu++) {
		int ret;

		if (!rings->per_cpu[cpu].page || (source->cpus && !source->cpus[cpu]) ||
		    (source->only_cpu != PERF_RINGS_ALL && source->only_cpu != cpu))
			continue;
		ret = attach_cpu(rings, source, cpu);
		if (ret && ret != -ENODEV)
			return ret;
		attached |= !ret;
		offline |= !!ret;
	}
	/* That error means an offline CPU, but from every CPU it means that there is no PMU. */
	return offline && !attached && source->only_cpu == PERF_RINGS_ALL ? -ENODEV : 0;
}

static struct read_format read_event(const struct perf_ring_event *event)
{
	struct read_format reading = {};

	if (read(event->fd, &reading, sizeof(reading)) < 0 || reading.running > reading.enabled)
		reading.running = reading.enabled;
	return reading;
}

void perf_rings_detach(struct perf_rings *rings, u32 tag, u32 cpu)
{
	for (size_t i = rings->events.count; i--;) {
		struct perf_ring_event *event = &rings->events.items[i];
		struct read_format reading;

		if ((tag != PERF_RINGS_ALL && event->tag != tag) ||
		    (cpu != PERF_RINGS_ALL && event->cpu != cpu))
			continue;
		/* Someone else may hold the descriptor too. */
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
		reading = read_event(event);
		rings->per_cpu[event->cpu].off_pmu_ns += reading.enabled - reading.running;
		rings->per_cpu[event->cpu].lost_by_events += reading.lost;
		close(event->fd);
		*event = rings->events.items[--rings->events.count];
	}
}

static struct cursor ring_bytes(const struct perf_rings *rings, const struct perf_ring *ring,
				u64 position, size_t size, struct arena *arena)
{
	const u8 *data = (const u8 *)ring->page + getpagesize();
	u64 offset = position & (rings->ring_size - 1), first = rings->ring_size - offset;
	u8 *copy;

	if (size <= first)
		return cursor_over(data + offset, size);
	copy = arena_alloc(arena, size);
	if (!copy)
		return (struct cursor){ .failed = true };
	memcpy(copy, data + offset, first);
	memcpy(copy + first, data, size - first);
	return cursor_over(copy, size);
}

/* Finds the record at the ring's tail. */
static int peek_record(const struct perf_rings *rings, const struct perf_ring *ring, u64 head,
		       struct arena *arena, struct perf_record *record)
{
	struct perf_event_header header;
	struct cursor cur = ring_bytes(rings, ring, ring->tail, sizeof(header), arena);

	cursor_read(&cur, &header, sizeof(header));
	/* The kernel cuts a stack at the end of the address space, and a 32-bit SP then leaves 4 over. */
	if (header.size % 4 || header.size < sizeof(header) + SAMPLE_ID_SIZE ||
	    header.size > min(head - ring->tail, rings->ring_size))
		return -EBADMSG;
	cur = ring_bytes(rings, ring, ring->tail + sizeof(header), header.size - sizeof(header),
			 arena);
	*record = (struct perf_record){
		.body = cur.pos,
		.size = cursor_left(&cur),
		.misc = header.misc,
		.type = header.type,
	};
	return cur.failed ? -ENOMEM : 0;
}

static int drain_ring(struct perf_rings *rings, u32 cpu, struct record_queue *queue,
		      perf_ring_parse_fn *parse, void *arg)
{
	static const struct perf_event_attr common = {
		.sample_type = PERF_RINGS_SAMPLE_TYPE,
		.sample_id_all = 1,
	};
	struct perf_ring *ring = &rings->per_cpu[cpu];
	/* Pairs with the write barrier in perf_output_put_handle(). */
	u64 head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	int ret = 0;

	while (!ret && ring->tail != head) {
		struct perf_record record;
		struct perf_origin origin;
		u64 lost;

		ret = peek_record(rings, ring, head, &queue->arena, &record);
		if (ret)
			break;
		perf_origin_parse(&common, &record, &origin);
		origin.cpu = cpu;
		if (origin.time > queue->limit)
			break;
		ring->tail += sizeof(struct perf_event_header) + record.size;
		if (record.type == PERF_RECORD_LOST && perf_lost_parse(&record, &lost))
			ring->lost += lost;
		else if (record.type == PERF_RECORD_THROTTLE)
			ring->throttles++;
		else if (parse)
			ret = parse(arg, &record, &origin, queue);
	}
	return ret;
}

int perf_rings_drain(struct perf_rings *rings, struct record_queue *queue,
		     perf_ring_parse_fn *parse, void *arg, struct tracedec_error *err)
{
	struct epoll_event ready[64];

	while (epoll_wait(rings->poll_fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	for (u32 cpu = 0; cpu < rings->config->nr_cpus; cpu++) {
		int ret = rings->per_cpu[cpu].page ? drain_ring(rings, cpu, queue, parse, arg) : 0;

		if (ret == -ENOMEM)
			return fail_memory(err);
		if (ret)
			return fail(err, ret,
				    "the perf ring of CPU %u holds a malformed record; this kernel "
				    "is not supported",
				    cpu);
	}
	return 0;
}

void perf_rings_release(struct perf_rings *rings)
{
	for (u32 cpu = 0; cpu < rings->config->nr_cpus; cpu++) {
		struct perf_ring *ring = &rings->per_cpu[cpu];

		/* Pairs with the control dependency on the tail in __perf_output_begin(). */
		if (ring->page)
			__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	}
}

void perf_rings_enable(struct perf_rings *rings)
{
	array_for_each(event, &rings->events)
		ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void perf_rings_stop(struct perf_rings *rings)
{
	array_for_each(event, &rings->events) {
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
		rings->per_cpu[event->cpu].lost_by_events += read_event(event).lost;
	}
}

void perf_rings_off_pmu(struct perf_rings *rings, struct cpu_status *status)
{
	for (u32 cpu = 0; cpu < rings->config->nr_cpus; cpu++)
		status[cpu].off_pmu_ns += rings->per_cpu[cpu].off_pmu_ns;
	array_for_each(event, &rings->events) {
		struct read_format reading = read_event(event);

		status[event->cpu].off_pmu_ns += reading.enabled - reading.running;
	}
}
