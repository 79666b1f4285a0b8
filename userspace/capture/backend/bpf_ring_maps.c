// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/backend/bpf_ring_maps.h"

#define NUMA_NO_NODE (-1)

static int node_of_cpu(u32 cpu)
{
	int node = NUMA_NO_NODE, length;
	char pattern[64];
	glob_t found;

	length = snprintf(pattern, sizeof(pattern), "/sys/devices/system/cpu/cpu%u/node*", cpu);
	if (!glob(pattern, GLOB_NOSORT, NULL, &found)) {
		node = strtol(found.gl_pathv[0] + length - 1, NULL, 10);
		globfree(&found);
	}
	return node;
}

static int add_map(struct bpf_ring_maps *rings, int node, u32 nr_cpus)
{
	/* The last flag lets the maps differ in length. */
	LIBBPF_OPTS(bpf_map_create_opts, opts, .numa_node = node,
		    .map_flags = BPF_F_MMAPABLE | BPF_F_NUMA_NODE | BPF_F_INNER_MAP);
	u32 length = nr_cpus * rings->nr_parts;
	struct bpf_ring_map map = { .size = (size_t)length * rings->element_size };
	int ret;

	if (!array_reserve(&rings->maps, rings->maps.count + 1))
		return -ENOMEM;
	map.fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "rings", sizeof(u32), rings->element_size,
				length, &opts);
	/* The node of a CPU that is offline may be offline too. */
	if (map.fd == -EINVAL && node != NUMA_NO_NODE)
		return add_map(rings, NUMA_NO_NODE, nr_cpus);
	if (map.fd < 0)
		return map.fd;
	map.start = mmap(NULL, map.size, PROT_READ, MAP_SHARED, map.fd, 0);
	if (map.start == MAP_FAILED) {
		ret = -errno;
		close(map.fd);
		return ret;
	}
	rings->maps.items[rings->maps.count++] = map;
	return 0;
}

/* Gives @cpu its elements of the newest map, after those of @rank other CPUs. */
static void give_slot(struct bpf_ring_maps *rings, u32 cpu, u32 rank)
{
	u32 map = rings->maps.count - 1, index = rank * rings->nr_parts;
	const u8 *start = rings->maps.items[map].start;

	rings->slots[cpu] =
		(struct bpf_ring_slot){ map, index, start + (size_t)index * rings->element_size };
}

static int add_node(struct bpf_ring_maps *rings, const struct capture_config *config,
		    const int *nodes, int node)
{
	u32 count = 0;
	int ret;

	for (u32 cpu = 0; cpu < config->nr_cpus; cpu++)
		count += config->present[cpu] && nodes[cpu] == node;
	ret = add_map(rings, node, count);
	for (u32 cpu = 0, rank = 0; !ret && cpu < config->nr_cpus; cpu++) {
		if (config->present[cpu] && nodes[cpu] == node)
			give_slot(rings, cpu, rank++);
	}
	return ret;
}

int bpf_ring_maps_create(struct bpf_ring_maps *rings, const struct capture_config *config,
			 u32 element_size, u32 nr_parts)
{
	int *nodes = calloc(config->nr_cpus, sizeof(*nodes));
	int ret;

	rings->element_size = element_size;
	rings->nr_parts = nr_parts;
	rings->slots = calloc(config->nr_cpus, sizeof(*rings->slots));
	ret = nodes && rings->slots ? 0 : -ENOMEM;
	for (u32 cpu = 0; !ret && cpu < config->nr_cpus; cpu++)
		nodes[cpu] = config->present[cpu] ? node_of_cpu(cpu) : NUMA_NO_NODE;
	for (u32 cpu = 0; !ret && cpu < config->nr_cpus; cpu++) {
		if (config->present[cpu] && !rings->slots[cpu].data)
			ret = add_node(rings, config, nodes, nodes[cpu]);
	}
	free(nodes);
	return ret;
}

int bpf_ring_maps_add_cpu(struct bpf_ring_maps *rings, u32 cpu)
{
	int ret = rings->slots[cpu].data ? 0 : add_map(rings, node_of_cpu(cpu), 1);

	if (!ret && !rings->slots[cpu].data)
		give_slot(rings, cpu, 0);
	return ret;
}

int bpf_ring_maps_publish(struct bpf_ring_maps *rings, int outer_fd)
{
	for (; rings->nr_published < rings->maps.count; rings->nr_published++) {
		int ret = bpf_map_update_elem(outer_fd, &rings->nr_published,
					      &rings->maps.items[rings->nr_published].fd, BPF_ANY);

		if (ret)
			return ret;
	}
	return 0;
}

void bpf_ring_maps_free(struct bpf_ring_maps *rings)
{
	array_for_each(map, &rings->maps) {
		munmap(map->start, map->size);
		close(map->fd);
	}
	array_free(&rings->maps);
	free(rings->slots);
	*rings = (struct bpf_ring_maps){};
}
