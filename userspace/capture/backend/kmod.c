// SPDX-License-Identifier: GPL-2.0-only
/*
 * The back end for tracecap.ko. The module follows forks and CPU hotplug itself, so this is little
 * more than its ioctls and the reader's half of the ring protocol.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/backend/backend.h"
#include "capture/backend/ring.h"
#include "capture/privilege.h"
#include "capture/targets/proc.h"

#define DEVICE "/dev/tracecap"
#define REQUEST(type)                              \
	{                                          \
		sizeof(type), TRACECAP_ABI_VERSION \
	}

struct kmod {
	struct backend base;
	const struct capture_config *config;
	u32 nr_cpus;
	u32 known_flags; /* the TRACECAP_SESSION_* that the module has */
	struct tracecap_ring_control *controls;
	struct ring *rings; /* indexed like the controls; those that are not used have no data */
};

_Static_assert((int)TARGET_PROCESSES == TRACECAP_TARGET_PROCESSES &&
		       (int)TARGET_CGROUP == TRACECAP_TARGET_CGROUP &&
		       (int)TARGET_SYSTEM == TRACECAP_TARGET_SYSTEM &&
		       WAIT_STACKS_ALL == TRACECAP_WAIT_STACKS_ALL,
	       "the configuration is passed on as it is");

static struct kmod *kmod_of(struct backend *backend)
{
	return container_of(backend, struct kmod, base);
}

static size_t nr_rings(const struct kmod *kmod)
{
	return (size_t)kmod->nr_cpus * TRACECAP_RING_KINDS;
}

static int open_device(struct tracedec_error *err)
{
	int fd = open(DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	switch (errno) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return fail_errno(err, "cannot open " DEVICE ": %m; load the module with "
				       "\"insmod tracecap.ko\" or use --backend bpf");
	case EACCES:
		return fail_errno(err, "cannot open " DEVICE ": %m; run as root, or have access to "
				       "the device and CAP_PERFMON");
	case EPERM:
		return fail_errno(err, "cannot open " DEVICE ": %m; it needs CAP_PERFMON, and a "
				       "kernel that is not in confidentiality lockdown");
	default:
		return fail_errno(err, "cannot open " DEVICE ": %m");
	}
}

static int check_version(struct kmod *kmod, const struct capture_config *config,
			 struct tracedec_error *err)
{
	struct tracecap_info info = { .request = REQUEST(info) };

	if (ioctl(kmod->base.poll_fd, TRACECAP_IOC_INFO, &info))
		return fail_errno(err, DEVICE " does not answer as tracecap.ko does: %m");
	if (info.abi_version != TRACECAP_ABI_VERSION)
		return fail(err, -EPROTO,
			    "the loaded tracecap.ko has ABI version %u and this tracedec needs "
			    "version %u; load the module that came with it, or use --backend bpf",
			    info.abi_version, TRACECAP_ABI_VERSION);
	if (config->probe && !(info.flags & TRACECAP_SESSION_PROBE))
		return fail(
			err, -EPROTO,
			"the loaded tracecap.ko is too old for %s; load the module that came with this tracedec, or use --backend bpf or --backend perf",
			config->probe->name);
	kmod->known_flags = info.flags;
	kmod->nr_cpus = min(info.nr_cpus, config->nr_cpus);
	return 0;
}

static u32 ring_size(u64 wanted)
{
	return min(max(wanted, (u64)TRACECAP_MIN_RING_SIZE), (u64)TRACECAP_MAX_RING_SIZE);
}

static int map_rings(struct kmod *kmod, const u32 *sizes, struct tracedec_error *err)
{
	void *map;

	kmod->rings = calloc(nr_rings(kmod), sizeof(*kmod->rings));
	if (!kmod->rings)
		return fail_memory(err);
	map = mmap(NULL, nr_rings(kmod) * sizeof(*kmod->controls), PROT_READ | PROT_WRITE,
		   MAP_SHARED, kmod->base.poll_fd, 0);
	if (map == MAP_FAILED)
		return fail_errno(err, "cannot map the control page of " DEVICE ": %m");
	kmod->controls = map;

	for (size_t i = 0; i < nr_rings(kmod); i++) {
		u32 cpu = i / TRACECAP_RING_KINDS, kind = i % TRACECAP_RING_KINDS;
		u64 size = sizes[kind];

		if (!size)
			continue;
		map = mmap(NULL, 2 * size, PROT_READ, MAP_SHARED, kmod->base.poll_fd,
			   (off_t)TRACECAP_RING_OFFSET(cpu, kind));
		if (map != MAP_FAILED)
			kmod->rings[i] =
				(struct ring){ .data = map, .size = size, .mapped = 2 * size };
		else if (errno != EINVAL) /* a gap in the numbers of the possible CPUs */
			return fail_errno(
				err, "cannot map the ring of CPU %u: %m; try a smaller -m", cpu);
	}
	return 0;
}

static int configure(struct kmod *kmod, const struct capture_config *config,
		     struct tracedec_error *err)
{
	struct tracecap_config request = {
		.request = REQUEST(request),
		.flags = (config->sched ? TRACECAP_SESSION_SCHED : 0) |
			 (kmod->known_flags & TRACECAP_SESSION_WAKER_TIDS) |
			 (config->probe ? TRACECAP_SESSION_PROBE : 0) |
			 (config->kernel_stacks ? TRACECAP_SESSION_KERNEL_STACKS : 0),
		.target = config->target,
		.cgroup_fd = config->target == TARGET_CGROUP ? config->cgroup_fd : 0,
		.stack_size = min(config->stack_size, TRACECAP_MAX_STACK_SIZE),
		.wait_stacks = config->wait_stacks,
		.ring_size = { ring_size(config->ring_size),
			       config->sched ? ring_size(config->ring_size / 2) : 0 },
	};

	kmod->base.stack_limit = request.stack_size;
	kmod->base.chain_limit = TRACECAP_MAX_USER_CHAIN;
	if (!ioctl(kmod->base.poll_fd, TRACECAP_IOC_CONFIGURE, &request))
		return map_rings(kmod, request.ring_size, err);
	switch (errno) {
	case EPERM:
		return fail_errno(err, "--kernel-stacks needs CAP_SYS_ADMIN; run as root");
	case ENOMEM:
		return fail_errno(err,
				  "tracecap.ko has no memory for a ring of %" PRIu32
				  " KiB on each CPU; try a smaller -m",
				  request.ring_size[TRACECAP_RING_SAMPLES] / 1024);
	case EBADF:
		return fail_errno(err, "the directory given with -G is not a cgroup of version 2");
	default:
		return fail_errno(err, "tracecap.ko refuses the session: %m");
	}
}

static void kmod_close(struct backend *backend)
{
	struct kmod *kmod = kmod_of(backend);

	for (size_t i = 0; kmod->rings && i < nr_rings(kmod); i++)
		if (kmod->rings[i].data)
			munmap((void *)kmod->rings[i].data, kmod->rings[i].mapped);
	if (kmod->controls)
		munmap(kmod->controls, nr_rings(kmod) * sizeof(*kmod->controls));
	if (backend->poll_fd >= 0)
		close(backend->poll_fd);
	free(kmod->rings);
	free(kmod);
}

static int kmod_open(const struct capture_config *config, struct backend **backend,
		     struct tracedec_error *err)
{
	struct kmod *kmod = calloc(1, sizeof(*kmod));
	int ret;

	if (!kmod)
		return fail_memory(err);
	kmod->base.ops = &backend_kmod;
	kmod->config = config;
	ret = kmod->base.poll_fd = open_device(err);
	if (ret >= 0)
		ret = check_version(kmod, config, err);
	if (!ret)
		ret = configure(kmod, config, err);
	if (ret) {
		kmod_close(&kmod->base);
		return ret;
	}
	*backend = &kmod->base;
	return 0;
}

static int kmod_add_counter(struct backend *backend, const struct counter_spec *spec,
			    struct tracedec_error *err)
{
	const struct perf_event_attr *attr = &spec->attr;
	struct tracecap_counter counter = {
		.request = REQUEST(counter),
		.id = spec->id,
		.flags = (attr->freq ? TRACECAP_COUNTER_FREQUENCY : 0) |
			 (attr->exclude_user ? TRACECAP_COUNTER_EXCLUDE_USER : 0) |
			 (attr->exclude_kernel ? TRACECAP_COUNTER_EXCLUDE_KERNEL : 0) |
			 (attr->exclude_hv ? TRACECAP_COUNTER_EXCLUDE_HV : 0) |
			 (probe_is_per_thread(kmod_of(backend)->config) ?
				  TRACECAP_COUNTER_PER_THREAD :
				  0) |
			 (spec->probe.kind == PROBE_KPROBE ? TRACECAP_COUNTER_KPROBE : 0) |
			 (spec->probe.value_signed ? TRACECAP_COUNTER_SIGNED_VALUE : 0),
		.type = attr->type,
		.config = attr->config,
		.period = attr->sample_period,
		.nr_cpus = spec->cpus ? kmod_of(backend)->nr_cpus : 0,
		.cpus = (uintptr_t)spec->cpus,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.bp_type = attr->bp_type,
		.value_offset = spec->probe.value_offset,
		.value_size = spec->probe.value_size,
	};

	/* A module that is too old for this flag does without it. */
	if (spec->probe.link_register) {
		counter.flags |= TRACECAP_COUNTER_LINK_REGISTER;
		if (!ioctl(backend->poll_fd, TRACECAP_IOC_ADD_COUNTER, &counter))
			return 0;
		counter.flags &= ~TRACECAP_COUNTER_LINK_REGISTER;
	}
	if (ioctl(backend->poll_fd, TRACECAP_IOC_ADD_COUNTER, &counter))
		return fail_errno(err, "tracecap.ko cannot sample %s: %m", spec->name);
	return 0;
}

static void kmod_remove_counter(struct backend *backend, u32 id)
{
	struct tracecap_id counter = { .request = REQUEST(counter), .id = id };

	ioctl(backend->poll_fd, TRACECAP_IOC_REMOVE_COUNTER, &counter);
}

static int add_threads(struct kmod *kmod, u32 pid, struct tracedec_error *err)
{
	struct id_list tids = {};
	int ret = proc_list_threads(pid, kmod->config->on_exec, &tids);

	for (size_t i = 0; !ret && i < tids.count; i++) {
		struct tracecap_id thread = { .request = REQUEST(thread), .id = tids.items[i] };

		if (ioctl(kmod->base.poll_fd, TRACECAP_IOC_ADD_THREAD, &thread) && errno != ESRCH)
			ret = -errno;
	}
	array_free(&tids);
	return ret ? privilege_explain(ret, "put a probe into a process", err) : 0;
}

static int kmod_add_process(struct backend *backend, u32 pid, struct tracedec_error *err)
{
	struct tracecap_id process = { .request = REQUEST(process), .id = pid };

	if (ioctl(backend->poll_fd, TRACECAP_IOC_ADD_PROCESS, &process))
		return fail_errno(err, "cannot record process %u: %m", pid);
	return probe_is_per_thread(kmod_of(backend)->config) ?
		       add_threads(kmod_of(backend), pid, err) :
		       0;
}

static int kmod_set_list(struct backend *backend, u32 pid, u32 id,
			 const struct tracecap_list_walk *walk)
{
	struct tracecap_list_request list = { .request = REQUEST(list), .pid = pid, .id = id };

	if (walk)
		list.walk = *walk;
	return ioctl(backend->poll_fd, TRACECAP_IOC_SET_LIST, &list) ? -errno : 0;
}

static int kmod_start(struct backend *backend, struct tracedec_error *err)
{
	struct tracecap_request request = REQUEST(request);

	if (ioctl(backend->poll_fd, TRACECAP_IOC_START, &request))
		return fail_errno(err, "tracecap.ko cannot attach to the scheduler: %m; "
				       "try --no-sched");
	return 0;
}

static void kmod_stop(struct backend *backend)
{
	struct tracecap_request request = REQUEST(request);

	ioctl(backend->poll_fd, TRACECAP_IOC_STOP, &request);
}

static int kmod_drain(struct backend *backend, struct record_queue *queue,
		      struct tracedec_error *err)
{
	struct kmod *kmod = kmod_of(backend);
	int ret = 0;

	for (size_t i = 0; i < nr_rings(kmod) && !ret; i++) {
		/* Pairs with the release in the module's ring_commit(). */
		u64 head = __atomic_load_n(&kmod->controls[i].head, __ATOMIC_ACQUIRE);

		if (kmod->rings[i].data)
			ret = ring_drain(&kmod->rings[i], head, queue, err);
	}
	return ret;
}

static void kmod_release(struct backend *backend)
{
	struct kmod *kmod = kmod_of(backend);

	/* Pairs with the acquire in the module's ring_used(). */
	for (size_t i = 0; i < nr_rings(kmod); i++)
		__atomic_store_n(&kmod->controls[i].tail, kmod->rings[i].tail, __ATOMIC_RELEASE);
}

static void kmod_status(struct backend *backend, struct cpu_status *status)
{
	for (u32 cpu = 0; cpu < kmod_of(backend)->nr_cpus; cpu++) {
		struct tracecap_status totals = { .request = REQUEST(totals), .cpu = cpu };

		if (ioctl(backend->poll_fd, TRACECAP_IOC_STATUS, &totals))
			continue;
		status[cpu].counters = totals.counters;
		status[cpu].off_pmu_ns = totals.off_pmu_ns;
	}
}

const struct backend_ops backend_kmod = {
	.name = "kmod",
	.open = kmod_open,
	.close = kmod_close,
	.add_counter = kmod_add_counter,
	.remove_counter = kmod_remove_counter,
	.add_process = kmod_add_process,
	.set_list = kmod_set_list,
	.start = kmod_start,
	.stop = kmod_stop,
	.drain = kmod_drain,
	.release = kmod_release,
	.status = kmod_status,
};
