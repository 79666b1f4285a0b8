// SPDX-License-Identifier: GPL-2.0-only
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "capture/events/perf_event_open.h"
#include "capture/privilege.h"
#include "capture/backend/perf_rings.h"

/* Linux 6.0; the headers that we are built with may be older. */
#define FORMAT_LOST (1U << 4)
#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

#define SAMPLE_ID_SIZE 16 /* PERF_SAMPLE_TID and PERF_SAMPLE_TIME */

struct reading {
	u64 value;
	u64 enabled;
	u64 running;
	u64 lost;
};

static size_t mapping_size(const struct tap *tap)
{
	return getpagesize() + tap->ring_size;
}

/*
 * Linux 6.12 warns in visit_groups_merge() when a task with events of its own runs beside those of
 * a cgroup, so there the owner belongs to the CPU, unless that is offline.
 */
static int open_owner(const struct tap *tap, struct perf_event_attr attr, u32 cpu)
{
	int fd = tap->config->target == TARGET_CGROUP ? perf_call(attr, -1, cpu, 0) : -ENODEV;

	return fd == -ENODEV ? perf_call(attr, 0, cpu, 0) : fd;
}

static int ring_open(struct tap *tap, u32 cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = tap->read_format,
		.disabled = 1,
		.exclude_kernel = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = tap->ring_size / 8,
	};
	/* By edge, since the event hangs up for good if the thread that opened it exits. */
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };
	int fd = open_owner(tap, attr, cpu), ret;
	void *page;

	if (fd == -EINVAL && tap->read_format != FORMAT_TIMES) {
		attr.read_format = tap->read_format = FORMAT_TIMES;
		fd = open_owner(tap, attr, cpu);
	}
	if (fd < 0)
		return fd;
	page = mmap(NULL, mapping_size(tap), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		ret = errno == EPERM ? -ENOBUFS : -errno;
		close(fd);
		return ret;
	}
	tap->rings[cpu] = (struct tap_ring){ .fd = fd, .page = page };
	return epoll_ctl(tap->poll_fd, EPOLL_CTL_ADD, fd, &interest) ? -errno : 0;
}

static void rings_close(struct tap *tap)
{
	for (u32 cpu = 0; cpu < tap->config->nr_cpus; cpu++) {
		struct tap_ring *ring = &tap->rings[cpu];

		if (ring->page) {
			munmap(ring->page, mapping_size(tap));
			close(ring->fd);
			ring->page = NULL;
		}
	}
}

static int rings_open(struct tap *tap)
{
	int ret = 0;

	for (u32 cpu = 0; !ret && cpu < tap->config->nr_cpus; cpu++) {
		if (tap->config->present[cpu])
			ret = ring_open(tap, cpu);
	}
	if (ret)
		rings_close(tap);
	return ret;
}

int tap_open(struct tap *tap, const struct capture_config *config, u64 size, u64 least,
	     struct tracedec_error *err)
{
	u64 page_size = getpagesize();
	int ret;

	*tap = (struct tap){
		.config = config,
		.target = config->target,
		.ring_size = max(size, page_size),
		.read_format = FORMAT_TIMES | FORMAT_LOST,
	};
	tap->rings = calloc(config->nr_cpus, sizeof(*tap->rings));
	if (!tap->rings)
		return fail_memory(err);
	tap->poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (tap->poll_fd < 0)
		return fail_errno(err, "cannot make an epoll descriptor: %m");

	while ((ret = rings_open(tap)) == -ENOBUFS && tap->ring_size > max(least, page_size))
		tap->ring_size /= 2;
	if (ret == -ENOBUFS)
		return fail(err, -EPERM,
			    "cannot map the rings: this user may lock no more memory; end other "
			    "profilers, or raise \"ulimit -l\" or kernel.perf_event_mlock_kb");
	return ret ? privilege_explain(ret, "open a perf event", err) : 0;
}

void tap_close(struct tap *tap)
{
	if (!tap->rings)
		return;
	array_for_each(event, &tap->events)
		close(event->fd);
	array_free(&tap->events);
	rings_close(tap);
	if (tap->poll_fd >= 0)
		close(tap->poll_fd);
	free(tap->rings);
	tap->rings = NULL;
}

int tap_join(struct tap *tap, const struct tap *other, struct tracedec_error *err)
{
	struct epoll_event interest = { .events = EPOLLIN | EPOLLET };

	for (u32 cpu = 0; cpu < tap->config->nr_cpus; cpu++) {
		if (other->rings[cpu].page &&
		    epoll_ctl(tap->poll_fd, EPOLL_CTL_ADD, other->rings[cpu].fd, &interest))
			return fail_errno(err, "cannot poll a perf ring: %m");
	}
	return 0;
}

static int attach_cpu(struct tap *tap, const struct tap_source *source, u32 cpu)
{
	struct perf_event_attr attr = source->attr;
	int fd, ret;

	attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.sample_id_all = 1;
	attr.read_format = tap->read_format;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	attr.inherit = source->target == TARGET_PROCESSES;

	if (!array_reserve(&tap->events, tap->events.count + 1))
		return -ENOMEM;
	if (source->target == TARGET_CGROUP)
		fd = perf_call(attr, tap->config->cgroup_fd, cpu, PERF_FLAG_PID_CGROUP);
	else
		fd = perf_call(attr, attr.inherit ? (int)source->tid : -1, cpu, 0);
	if (fd < 0)
		return fd;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, tap->rings[cpu].fd)) {
		ret = -errno;
		close(fd);
		return ret;
	}
	tap->events.items[tap->events.count++] = (struct tap_event){ fd, cpu, source->tag };
	return 0;
}

int tap_attach(struct tap *tap, const struct tap_source *source)
{
	bool attached = false, offline = false;

	for (u32 cpu = 0; cpu < tap->config->nr_cpus; cpu++) {
		int ret;

		if (!tap->rings[cpu].page || (source->cpus && !source->cpus[cpu]) ||
		    (source->only_cpu != TAP_ALL && source->only_cpu != cpu))
			continue;
		ret = attach_cpu(tap, source, cpu);
		if (ret && ret != -ENODEV)
			return ret;
		attached |= !ret;
		offline |= !!ret;
	}
	/* That error means an offline CPU, but from every CPU it means that there is no PMU. */
	return offline && !attached && source->only_cpu == TAP_ALL ? -ENODEV : 0;
}

static struct reading read_event(const struct tap_event *event)
{
	struct reading reading = {};

	if (read(event->fd, &reading, sizeof(reading)) < 0 || reading.running > reading.enabled)
		reading.running = reading.enabled;
	return reading;
}

void tap_detach(struct tap *tap, u32 tag, u32 cpu)
{
	for (size_t i = tap->events.count; i--;) {
		struct tap_event *event = &tap->events.items[i];
		struct reading reading;

		if ((tag != TAP_ALL && event->tag != tag) || (cpu != TAP_ALL && event->cpu != cpu))
			continue;
		/* Someone else may hold the descriptor too. */
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
		reading = read_event(event);
		tap->rings[event->cpu].off_pmu_ns += reading.enabled - reading.running;
		tap->rings[event->cpu].lost_by_events += reading.lost;
		close(event->fd);
		*event = tap->events.items[--tap->events.count];
	}
}

static struct cursor ring_bytes(const struct tap *tap, const struct tap_ring *ring, u64 position,
				size_t size, struct arena *arena)
{
	const u8 *data = (const u8 *)ring->page + getpagesize();
	u64 offset = position & (tap->ring_size - 1), first = tap->ring_size - offset;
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

/* Returns 1 if the record belongs to a later round. */
static int read_record(struct tap *tap, struct tap_ring *ring, u64 head, struct round *round,
		       struct tap_record *record)
{
	struct perf_event_header header;
	struct cursor cur = ring_bytes(tap, ring, ring->tail, sizeof(header), &round->arena);

	cursor_read(&cur, &header, sizeof(header));
	if (header.size % 8 || header.size < sizeof(header) + SAMPLE_ID_SIZE ||
	    header.size > min(head - ring->tail, tap->ring_size))
		return -EBADMSG;
	cur = ring_bytes(tap, ring, ring->tail + sizeof(header), header.size - sizeof(header),
			 &round->arena);
	if (cur.failed)
		return -ENOMEM;

	/* The task and the time come first in a sample, and last in anything else. */
	if (header.type != PERF_RECORD_SAMPLE)
		record->body = cursor_split(&cur, cursor_left(&cur) - SAMPLE_ID_SIZE);
	record->type = header.type;
	record->misc = header.misc;
	record->pid = cursor_u32(&cur);
	record->tid = cursor_u32(&cur);
	record->time = cursor_u64(&cur);
	if (header.type == PERF_RECORD_SAMPLE)
		record->body = cur;
	if (record->time > round->limit)
		return 1;
	ring->tail += header.size;
	return 0;
}

static int drain_ring(struct tap *tap, u32 cpu, struct round *round, tap_parse_fn *parse, void *arg)
{
	struct tap_ring *ring = &tap->rings[cpu];
	/* Pairs with the write barrier in perf_output_put_handle(). */
	u64 head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	struct tap_record record = { .cpu = cpu };
	int ret = 0;

	while (!ret && ring->tail != head) {
		ret = read_record(tap, ring, head, round, &record);
		if (ret)
			break;
		if (record.type == PERF_RECORD_LOST) {
			cursor_u64(&record.body);
			ring->lost += cursor_u64(&record.body);
		} else if (record.type == PERF_RECORD_THROTTLE) {
			ring->throttles++;
		} else if (parse) {
			ret = parse(arg, &record, round);
		}
	}
	return min(ret, 0);
}

int tap_drain(struct tap *tap, struct round *round, tap_parse_fn *parse, void *arg,
	      struct tracedec_error *err)
{
	struct epoll_event ready[64];

	while (epoll_wait(tap->poll_fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	for (u32 cpu = 0; cpu < tap->config->nr_cpus; cpu++) {
		int ret = tap->rings[cpu].page ? drain_ring(tap, cpu, round, parse, arg) : 0;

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

void tap_release(struct tap *tap)
{
	for (u32 cpu = 0; cpu < tap->config->nr_cpus; cpu++) {
		struct tap_ring *ring = &tap->rings[cpu];

		/* Pairs with the control dependency on the tail in __perf_output_begin(). */
		if (ring->page)
			__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	}
}

void tap_enable(struct tap *tap)
{
	array_for_each(event, &tap->events)
		ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void tap_stop(struct tap *tap)
{
	array_for_each(event, &tap->events) {
		ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
		tap->rings[event->cpu].lost_by_events += read_event(event).lost;
	}
}

void tap_off_pmu(struct tap *tap, struct cpu_status *status)
{
	for (u32 cpu = 0; cpu < tap->config->nr_cpus; cpu++)
		status[cpu].off_pmu_ns += tap->rings[cpu].off_pmu_ns;
	array_for_each(event, &tap->events) {
		struct reading reading = read_event(event);

		status[event->cpu].off_pmu_ns += reading.enabled - reading.running;
	}
}
