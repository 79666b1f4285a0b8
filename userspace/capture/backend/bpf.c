// SPDX-License-Identifier: GPL-2.0-only
/* The BPF back end: loads the programs of bpf/, gives them perf events, and reads their rings. */
#include <bpf/bpf.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "capture/backend/bpf_probe.h"
#include "capture/backend/bpf_ring_maps.h"
#include "capture/backend/bpf_support.h"
#include "capture/privilege.h"
#include "capture/backend/ring.h"
#include "base/sysfile.h"
#include "capture/backend/perf_rings.h"

#include "../bpf/shared.h"
#include "bpf/tracecap.skel.h"

#define WAKEUP_BYTES_PER_CPU 128
#define PREEMPTED_HITS_SIZE (2 * MIB)
#define SMALLEST_RING_PART MIB

struct mapping {
	void *start;
	size_t size;
};

/**
 * struct bpf_backend - the back end
 * @backend: its public part
 * @config: what to capture
 * @skeleton: the programs and maps
 * @wakeup: the reader of the map of that name
 * @counters: the sampling events, whose own rings get only the records of throttling
 * @cpu_map: the mapping of that map
 * @list_id_map: likewise
 * @ring_maps: the memory of @rings
 * @rings: NR_RINGS for each CPU
 * @specs: the counters, for CPUs that come online
 * @probe: attaches the program of a probe
 * @preempted_hits: the records that the current drain has taken from the wakeup map
 * @nr_preempted: how many have come that way, for each CPU
 * @unpreempted: the program of the uprobe disables preemption
 * @started: between start() and stop()
 */
struct bpf_backend {
	struct backend backend;
	const struct capture_config *config;
	struct tracecap_bpf *skeleton;
	struct ring_buffer *wakeup;
	struct perf_rings counters;
	struct mapping cpu_map;
	struct mapping list_id_map;
	struct bpf_ring_maps ring_maps;
	struct ring *rings;
	ARRAY(const struct counter_spec *) specs;
	struct bpf_probe probe;
	struct buffer preempted_hits;
	u64 *nr_preempted;
	bool unpreempted;
	bool started;
};

#define to_bpf(base) container_of(base, struct bpf_backend, backend)

static struct cpu_state *cpu_state(const struct bpf_backend *bpf, u32 cpu)
{
	return (struct cpu_state *)bpf->cpu_map.start + cpu;
}

static void bpf_close(struct backend *backend)
{
	struct bpf_backend *bpf = to_bpf(backend);

	perf_rings_close(&bpf->counters);
	bpf_probe_close(&bpf->probe);
	buffer_free(&bpf->preempted_hits);
	free(bpf->nr_preempted);
	ring_buffer__free(bpf->wakeup);
	if (bpf->list_id_map.start)
		munmap(bpf->list_id_map.start, bpf->list_id_map.size);
	bpf_ring_maps_free(&bpf->ring_maps);
	if (bpf->cpu_map.start)
		munmap(bpf->cpu_map.start, bpf->cpu_map.size);
	tracecap_bpf__destroy(bpf->skeleton);
	array_free(&bpf->specs);
	free(bpf->rings);
	free(bpf);
}

static u32 overhang(const struct capture_config *config, enum ring_kind kind)
{
	bool stacks = kind == RING_SAMPLES || config->wait_stacks;
	u32 memory = config->stack_size + (config->runtimes ? LIST_MAX_SIZE : 0);

	return ALIGN_UP(RECORD_BASE_SIZE + (stacks ? memory : 0), COPY_SIZE);
}

static int choose_settings(struct bpf_backend *bpf, struct tracedec_error *err)
{
	struct settings *settings = &bpf->skeleton->rodata->settings;
	struct probe_settings *probe = &bpf->skeleton->rodata->probe;
	const struct capture_config *config = bpf->config;
	long depth = sysfile_kernel("perf_event_max_stack", PERF_MAX_STACK_DEPTH);
	struct bpf_kernel_layout layout = bpf_kernel_layout();
	int ret = config->probe ? bpf_probe_settings(config->probe, probe, err) : 0;
	struct stat cgroup = {};

	if (ret)
		return ret;
	bpf->unpreempted = layout.can_disable_preemption && config->probe &&
			   config->probe->probe.kind == PROBE_UPROBE;
	if (config->target == TARGET_CGROUP && fstat(config->cgroup_fd, &cgroup))
		return fail_errno(err, "cannot identify the cgroup: %m");
	*settings = (struct settings){
		.cgroup_id = cgroup.st_ino,
		.preempt_count_offset = layout.preempt_count_offset,
		.prog_active_offset = layout.prog_active_offset,
		.counts_irq_disabling = layout.counts_irq_disabling,
		.switch_has_state = layout.switch_has_state,
		.filter = config->target == TARGET_SYSTEM ? FILTER_NONE :
			  config->target == TARGET_CGROUP ? FILTER_CGROUP :
							    FILTER_PROCESSES,
		.ring_size[RING_SAMPLES] = config->ring_size,
		.ring_size[RING_SCHED] = config->sched ? config->ring_size / 2 : COPY_SIZE,
		.stack_limit = config->stack_size,
		.kernel_depth = min(max(depth, 1L), (long)TRACECAP_MAX_KERNEL_CHAIN),
		.page_shift = __builtin_ctz(getpagesize()),
		.wait_stacks = !!config->wait_stacks,
		.lists = config->runtimes,
		.beside_probes = config->beside_probes && !config->probe,
	};
	if (config->wait_stacks)
		settings->wait_stack_cost = wait_budget_cost(config->wait_stacks);
	return 0;
}

/* Returns the size of an element of a ring map. */
static u32 lay_out_rings(struct settings *settings, const struct capture_config *config,
			 u32 nr_parts)
{
	settings->ring_bytes = 0;
	for (unsigned int kind = 0; kind < NR_RINGS; kind++) {
		u32 part_size = settings->ring_size[kind] / nr_parts;

		settings->part_shift[kind] = __builtin_ctz(part_size);
		settings->ring_offset[kind] = settings->ring_bytes;
		settings->ring_bytes += part_size + overhang(config, kind);
	}
	settings->ring_bytes = ALIGN_UP(settings->ring_bytes, COPY_SIZE);
	return settings->ring_bytes + COPY_SIZE;
}

/* Older kernels, such as Linux 5.15, let an element of an array have only what kmalloc() can give. */
static int create_ring_maps(struct bpf_backend *bpf)
{
	struct settings *settings = &bpf->skeleton->rodata->settings;
	int ret;

	for (u32 nr_parts = 1;; nr_parts *= 2) {
		ret = bpf_ring_maps_create(&bpf->ring_maps, bpf->config,
					   lay_out_rings(settings, bpf->config, nr_parts),
					   nr_parts);
		if (ret != -E2BIG || bpf->config->ring_size / nr_parts <= SMALLEST_RING_PART)
			break;
		bpf_ring_maps_free(&bpf->ring_maps);
	}
	if (ret)
		return ret;
	return bpf_map__set_inner_map_fd(bpf->skeleton->maps.rings,
					 bpf->ring_maps.maps.items[0].fd);
}

/* The program that takes the hits or the samples. */
static struct bpf_program *event_program(const struct bpf_backend *bpf)
{
	switch (bpf->config->probe ? bpf->config->probe->probe.kind : PROBE_NONE) {
	case PROBE_NONE:
		return bpf->skeleton->progs.on_overflow;
	case PROBE_SOFTWARE:
	case PROBE_BREAKPOINT:
		return bpf->skeleton->progs.on_probe_overflow;
	case PROBE_TRACEPOINT:
	case PROBE_SYSCALL:
		return bpf->skeleton->progs.on_tracepoint;
	default:
		return bpf->unpreempted ? bpf->skeleton->progs.on_uprobe_unpreempted :
					  bpf->skeleton->progs.on_kprobe;
	}
}

static void choose_programs(struct bpf_backend *bpf)
{
	const struct capture_config *config = bpf->config;
	struct tracecap_bpf *skeleton = bpf->skeleton;

	bpf_program__set_autoload(skeleton->progs.on_overflow, false);
	bpf_program__set_autoload(skeleton->progs.on_probe_overflow, false);
	bpf_program__set_autoload(skeleton->progs.on_tracepoint, false);
	bpf_program__set_autoload(skeleton->progs.on_kprobe, false);
	bpf_program__set_autoload(skeleton->progs.on_uprobe_unpreempted, false);
	bpf_program__set_autoload(event_program(bpf), true);
	bpf_program__set_autoload(skeleton->progs.on_fork,
				  config->target == TARGET_PROCESSES || config->runtimes);
	bpf_program__set_autoload(skeleton->progs.on_switch, config->sched);
	bpf_program__set_autoload(skeleton->progs.on_waking, config->sched);
	bpf_program__set_autoload(skeleton->progs.on_new_task, config->sched);
	bpf_program__set_autoload(skeleton->progs.on_softirq_raise, config->sched);
	bpf_program__set_autoload(skeleton->progs.on_softirq_entry, config->sched);
	bpf_program__set_autoload(skeleton->progs.on_hrtimer_entry,
				  config->sched || !config->probe);
	bpf_program__set_autoload(skeleton->progs.on_hrtimer_exit, config->sched || !config->probe);
}

static int size_maps(struct bpf_backend *bpf)
{
	const struct capture_config *config = bpf->config;
	struct tracecap_bpf *skeleton = bpf->skeleton;
	u32 wakeup = getpagesize();
	long pids = config->runtimes ? sysfile_kernel("pid_max", MAX_PIDS) : 1;
	int ret;

	if (config->probe && config->probe->probe.kind == PROBE_UPROBE && !bpf->unpreempted)
		wakeup = PREEMPTED_HITS_SIZE;
	while (wakeup < config->nr_cpus * WAKEUP_BYTES_PER_CPU)
		wakeup *= 2;
	bpf->cpu_map.size = config->nr_cpus * sizeof(struct cpu_state);
	bpf->list_id_map.size = ALIGN_UP(pids, LIST_IDS_PER_ELEMENT);

	ret = bpf_map__set_max_entries(skeleton->maps.cpus, config->nr_cpus);
	if (!ret)
		ret = bpf_map__set_max_entries(skeleton->maps.rings, config->nr_cpus);
	if (!ret)
		ret = bpf_map__set_max_entries(skeleton->maps.list_ids,
					       bpf->list_id_map.size / LIST_IDS_PER_ELEMENT);
	return ret ?: bpf_map__set_max_entries(skeleton->maps.wakeup, wakeup);
}

static int map_array(struct mapping *mapping, const struct bpf_map *map)
{
	void *start =
		mmap(NULL, mapping->size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (start == MAP_FAILED)
		return -errno;
	mapping->start = start;
	return 0;
}

static int take_wakeup(void *arg, void *data, size_t size)
{
	struct bpf_backend *bpf = arg;

	if (size == sizeof(struct tracecap_hit))
		buffer_append(&bpf->preempted_hits, data, size);
	return 0;
}

static void give_rings(struct bpf_backend *bpf, u32 cpu)
{
	const struct settings *settings = &bpf->skeleton->rodata->settings;
	const struct bpf_ring_slot *slot = &bpf->ring_maps.slots[cpu];

	for (unsigned int kind = 0; kind < NR_RINGS; kind++) {
		bpf->rings[cpu * NR_RINGS + kind] = (struct ring){
			.data = slot->data + settings->ring_offset[kind],
			.size = settings->ring_size[kind],
			.mapped = BIT(settings->part_shift[kind]) + overhang(bpf->config, kind),
			.part_size = BIT(settings->part_shift[kind]),
			.part_stride = bpf->ring_maps.element_size,
		};
	}
	cpu_state(bpf, cpu)->slot = slot->index;
	__atomic_store_n(&cpu_state(bpf, cpu)->ring_map, slot->map, __ATOMIC_RELEASE);
}

static int map_rings(struct bpf_backend *bpf)
{
	struct tracecap_bpf *skeleton = bpf->skeleton;
	int ret = map_array(&bpf->cpu_map, skeleton->maps.cpus);

	if (!ret)
		ret = bpf_ring_maps_publish(&bpf->ring_maps, bpf_map__fd(skeleton->maps.rings));
	if (!ret)
		ret = map_array(&bpf->list_id_map, skeleton->maps.list_ids);
	if (ret)
		return ret;
	for (u32 cpu = 0; cpu < bpf->config->nr_cpus; cpu++) {
		cpu_state(bpf, cpu)->ring_map = NO_RING_MAP;
		if (bpf->config->probe && bpf->config->probe->cpus)
			cpu_state(bpf, cpu)->unsampled = !bpf->config->probe->cpus[cpu];
		if (bpf->config->present[cpu])
			give_rings(bpf, cpu);
	}
	bpf->wakeup = ring_buffer__new(bpf_map__fd(skeleton->maps.wakeup), take_wakeup, bpf, NULL);
	return bpf->wakeup ? 0 : -errno;
}

static int explain_load(int code, struct tracedec_error *err)
{
	if (code == -EPERM)
		return fail(err, code,
			    "the bpf back end may not load its programs; a container, a user "
			    "namespace or a security module forbids it, so run on the host or use "
			    "--backend perf");
	if (code == -ENOMEM || code == -E2BIG)
		return fail(err, code,
			    "the bpf back end has no memory for its rings; ask for less with -m or "
			    "--stack-size");
	return fail(err, code,
		    "the bpf back end cannot load its programs: %m; TRACEDEC_BPF_LOG=1 shows why. "
		    "Load tracecap.ko, or use --backend perf");
}

static int load(struct bpf_backend *bpf, struct tracedec_error *err)
{
	u64 marker = (uintptr_t)&marker;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &marker, .ctx_size_in = sizeof(marker));
	int ret;

	bpf->skeleton = tracecap_bpf__open();
	if (!bpf->skeleton)
		return explain_load(-errno, err);
	ret = choose_settings(bpf, err);
	if (ret)
		return ret;
	choose_programs(bpf);
	ret = size_maps(bpf) ?: create_ring_maps(bpf);
	if (!ret)
		ret = tracecap_bpf__load(bpf->skeleton) ?: map_rings(bpf);
	if (!ret)
		ret = bpf_prog_test_run_opts(bpf_program__fd(bpf->skeleton->progs.init_from_loader),
					     &run);
	/* Forks are followed from now on, and the rest waits for start(). */
	if (!ret)
		ret = tracecap_bpf__attach(bpf->skeleton);
	return ret ? explain_load(ret, err) : 0;
}

static int load_quietly(struct bpf_backend *bpf, struct tracedec_error *err)
{
	libbpf_print_fn_t printer = silence_libbpf();
	int ret = load(bpf, err);

	restore_libbpf_printer(printer);
	return ret;
}

static int bpf_open(const struct capture_config *config, struct backend **backend,
		    struct tracedec_error *err)
{
	struct bpf_backend *bpf;
	int ret = bpf_check_support(err);

	if (ret)
		return ret;
	bpf = calloc(1, sizeof(*bpf));
	if (!bpf)
		return fail_memory(err);
	bpf->config = config;
	bpf->rings = calloc((size_t)config->nr_cpus * NR_RINGS, sizeof(*bpf->rings));
	bpf->nr_preempted = calloc(config->nr_cpus, sizeof(*bpf->nr_preempted));
	ret = bpf->rings && bpf->nr_preempted ? perf_rings_open(&bpf->counters, config, 0, 0, err) :
						fail_memory(err);
	if (!ret)
		ret = load_quietly(bpf, err);
	if (ret) {
		bpf_close(&bpf->backend);
		return ret;
	}
	bpf->probe = (struct bpf_probe){ .config = config,
					 .program = bpf_program__fd(event_program(bpf)) };
	bpf->backend = (struct backend){
		.ops = &backend_bpf,
		.poll_fd = ring_buffer__epoll_fd(bpf->wakeup),
		.stack_limit = config->stack_size,
		.chain_limit = TRACECAP_MAX_USER_CHAIN,
	};
	*backend = &bpf->backend;
	return 0;
}

/* Only an event that interrupts the kernel can overflow while the kernel withholds samples. */
static enum withheld_check withheld_check_for(const struct perf_event_attr *attr)
{
	if (attr->exclude_kernel)
		return CHECK_NONE;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config == PERF_COUNT_SW_CPU_CLOCK ? CHECK_TIMER : CHECK_NONE;
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_RAW ? CHECK_COUNT :
										 CHECK_NONE;
}

static int attach_counter(struct bpf_backend *bpf, const struct counter_spec *spec, u32 cpu)
{
	int program = bpf_program__fd(event_program(bpf));
	struct perf_ring_source source = {
		.attr = spec->attr,
		.tag = spec->id,
		.cpus = spec->cpus,
		.only_cpu = cpu,
		.target = TARGET_SYSTEM,
	};
	size_t first = bpf->counters.events.count;
	int ret;

	if (spec->probe.kind && !bpf_probe_is_per_cpu(bpf->config))
		return cpu == PERF_RINGS_ALL ? bpf_probe_attach(&bpf->probe) : 0;
	if (spec->probe.kind) {
		source.attr.freq = 0;
		source.attr.sample_period = 1;
	}
	source.attr.disabled = 1;
	ret = perf_rings_attach(&bpf->counters, &source);
	for (size_t i = first; !ret && i < bpf->counters.events.count; i++) {
		const struct perf_ring_event *event = &bpf->counters.events.items[i];

		cpu_state(bpf, event->cpu)->withheld =
			(struct withheld){ .check = withheld_check_for(&spec->attr) };
		__atomic_store_n(&cpu_state(bpf, event->cpu)->counter, spec->id, __ATOMIC_RELAXED);
		if (ioctl(event->fd, PERF_EVENT_IOC_SET_BPF, program) ||
		    (bpf->started && ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0)))
			ret = -errno;
	}
	return ret;
}

static void bpf_remove_counter(struct backend *backend, u32 id)
{
	struct bpf_backend *bpf = to_bpf(backend);

	perf_rings_detach(&bpf->counters, id, PERF_RINGS_ALL);
	for (size_t i = bpf->specs.count; i--;) {
		if (bpf->specs.items[i]->id == id)
			bpf->specs.items[i] = bpf->specs.items[--bpf->specs.count];
	}
}

static int bpf_add_counter(struct backend *backend, const struct counter_spec *spec,
			   struct tracedec_error *err)
{
	struct bpf_backend *bpf = to_bpf(backend);
	int ret =
		array_push(&bpf->specs, spec) ? attach_counter(bpf, spec, PERF_RINGS_ALL) : -ENOMEM;

	if (!ret)
		return 0;
	bpf_remove_counter(backend, spec->id);
	return fail(err, ret, "cannot open the event %s: %m", spec->name);
}

static int bpf_add_cpu(struct backend *backend, u32 cpu)
{
	struct bpf_backend *bpf = to_bpf(backend);
	int ret = perf_rings_add_cpu(&bpf->counters, cpu);

	ret = ret ?: bpf_ring_maps_add_cpu(&bpf->ring_maps, cpu);
	ret = ret ?: bpf_ring_maps_publish(&bpf->ring_maps, bpf_map__fd(bpf->skeleton->maps.rings));
	if (!ret)
		give_rings(bpf, cpu);
	return ret;
}

static int bpf_cpu_online(struct backend *backend, u32 cpu, struct tracedec_error *err)
{
	struct bpf_backend *bpf = to_bpf(backend);
	int ret = 0;

	perf_rings_detach(&bpf->counters, PERF_RINGS_ALL, cpu);
	for (size_t i = 0; !ret && i < bpf->specs.count; i++)
		ret = attach_counter(bpf, bpf->specs.items[i], cpu);
	return ret ? privilege_explain(ret, "sample a CPU that came online", err) : 0;
}

static int bpf_add_process(struct backend *backend, u32 pid, struct tracedec_error *err)
{
	struct bpf_backend *bpf = to_bpf(backend);
	int ret;

	if (pid >= MAX_PIDS || (kill(pid, 0) && errno == ESRCH))
		return fail(err, -ESRCH, "cannot record process %u: %m", pid);
	__atomic_fetch_or(&bpf->skeleton->bss->target_fields[pid / TARGETS_PER_WORD],
			  BIT(TARGET_SHIFT(pid)), __ATOMIC_SEQ_CST);
	ret = probe_is_per_thread(bpf->config) ? bpf_probe_add_process(&bpf->probe, pid) : 0;
	return ret ? privilege_explain(ret, "put a probe into a process", err) : 0;
}

static int bpf_set_list(struct backend *backend, u32 pid, u32 id,
			const struct tracecap_list_walk *walk)
{
	struct bpf_backend *bpf = to_bpf(backend);
	struct tracecap_list_walk *defined = &bpf->skeleton->bss->list_walks[id];

	/* kernel.pid_max has been raised since the map was made. */
	if (pid >= bpf->list_id_map.size)
		return -ERANGE;
	if (walk && !defined->node_size)
		*defined = *walk;
	/* A program finds the walk by this id, so its loads depend on this one. */
	__atomic_store_n((u8 *)bpf->list_id_map.start + pid, id, __ATOMIC_RELEASE);
	return 0;
}

static void set_enabled(struct bpf_backend *bpf, bool on)
{
	bpf->started = on;
	__atomic_store_n(&bpf->skeleton->bss->enabled, on, __ATOMIC_SEQ_CST);
}

static int bpf_start(struct backend *backend, struct tracedec_error *err)
{
	perf_rings_enable(&to_bpf(backend)->counters);
	set_enabled(to_bpf(backend), true);
	return 0;
}

/*
 * Disabling an event interrupts its CPU, which waits for any of our programs there to end. A probe may
 * have no such events, but its program runs under RCU, for which the global membarrier() waits.
 */
static void bpf_stop(struct backend *backend)
{
	set_enabled(to_bpf(backend), false);
	perf_rings_stop(&to_bpf(backend)->counters);
	if (to_bpf(backend)->config->probe)
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
}

/* Adds a hit that is not in a ring, and so cannot wait for a later drain. */
static int add_loose_hit(struct tracecap_hit hit, struct record_queue *queue,
			 struct tracedec_error *err)
{
	struct ring ring = { .data = (const u8 *)&hit, .size = COPY_SIZE, .mapped = sizeof(hit) };

	hit.sample.header.time = min((u64)hit.sample.header.time, queue->limit);
	return ring_drain(&ring, sizeof(hit), queue, err);
}

static int drain_loose_hits(struct bpf_backend *bpf, struct record_queue *queue,
			    struct tracedec_error *err)
{
	const struct tracecap_hit *hits = (const void *)bpf->preempted_hits.data;
	int ret = bpf->preempted_hits.failed ? fail_memory(err) : 0;

	for (size_t i = 0; !ret && i < bpf->preempted_hits.size / sizeof(*hits); i++) {
		bpf->nr_preempted[hits[i].sample.header.cpu % bpf->config->nr_cpus]++;
		ret = add_loose_hit(hits[i], queue, err);
	}
	buffer_clear(&bpf->preempted_hits);
	for (u32 cpu = 0; !ret && !bpf->started && cpu < bpf->config->nr_cpus; cpu++) {
		struct tracecap_hit *merged = &cpu_state(bpf, cpu)->hits.merged;

		ret = merged->count ? add_loose_hit(*merged, queue, err) : 0;
		merged->count = 0;
	}
	return ret;
}

static int bpf_drain(struct backend *backend, struct record_queue *queue,
		     struct tracedec_error *err)
{
	struct bpf_backend *bpf = to_bpf(backend);
	int ret = 0;

	ring_buffer__consume(bpf->wakeup);
	for (u32 i = 0; !ret && i < bpf->config->nr_cpus * NR_RINGS; i++) {
		struct ring_state *state = &cpu_state(bpf, i / NR_RINGS)->rings[i % NR_RINGS];

		/* Pairs with the release in writer_commit(). */
		if (bpf->rings[i].data)
			ret = ring_drain(&bpf->rings[i],
					 __atomic_load_n(&state->head, __ATOMIC_ACQUIRE), queue,
					 err);
	}
	ret = ret ?: drain_loose_hits(bpf, queue, err);
	return ret ?: perf_rings_drain(&bpf->counters, queue, NULL, NULL, err);
}

static void bpf_release(struct backend *backend)
{
	struct bpf_backend *bpf = to_bpf(backend);

	for (u32 i = 0; i < bpf->config->nr_cpus * NR_RINGS; i++) {
		struct ring_state *state = &cpu_state(bpf, i / NR_RINGS)->rings[i % NR_RINGS];

		/* Pairs with the load in writer_begin(): our reads come before its new stores. */
		__atomic_store_n(&state->tail, bpf->rings[i].tail, __ATOMIC_RELEASE);
		__atomic_store_n(&state->wakeup_sent, false, __ATOMIC_RELEASE);
	}
	perf_rings_release(&bpf->counters);
}

static void bpf_status(struct backend *backend, struct cpu_status *status)
{
	struct bpf_backend *bpf = to_bpf(backend);

	/* Through the mapping: while a system call holds a map, its CPU takes no samples. */
	for (u32 cpu = 0; cpu < bpf->config->nr_cpus; cpu++) {
		status[cpu].counters = cpu_state(bpf, cpu)->counters;
		status[cpu].counters.throttles = bpf->counters.per_cpu[cpu].throttles;
		status[cpu].counters.snapshots_cut += bpf->nr_preempted[cpu];
		status[cpu].counters.samples_lost += cpu_state(bpf, cpu)->preempted_lost;
	}
	/* Reading an event interrupts its CPU, and a software event is never off the PMU. */
	if (bpf->specs.count && bpf->specs.items[0]->attr.type != PERF_TYPE_SOFTWARE)
		perf_rings_off_pmu(&bpf->counters, status);
}

/* The kernel counts them since Linux 6.7. */
static u64 bpf_skipped_hits(struct backend *backend)
{
	struct bpf_backend *bpf = to_bpf(backend);
	struct bpf_prog_info info = {};
	u32 size = sizeof(info);

	if (bpf->config->probe)
		bpf_obj_get_info_by_fd(bpf->probe.program, &info, &size);
	return info.recursion_misses;
}

const struct backend_ops backend_bpf = {
	.name = "bpf",
	.open = bpf_open,
	.close = bpf_close,
	.add_counter = bpf_add_counter,
	.remove_counter = bpf_remove_counter,
	.add_process = bpf_add_process,
	.set_list = bpf_set_list,
	.start = bpf_start,
	.stop = bpf_stop,
	.drain = bpf_drain,
	.release = bpf_release,
	.status = bpf_status,
	.skipped_hits = bpf_skipped_hits,
	.add_cpu = bpf_add_cpu,
	.cpu_online = bpf_cpu_online,
};
