/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory of the BPF back end's rings: an array map on each NUMA node, with elements for each
 * of the node's CPUs. The programs find these maps in a map of maps. Each update of that waits for
 * an RCU grace period, which is why a CPU has a map of its own only if it is added later.
 */
#ifndef CAPTURE_BACKEND_BPF_RING_MAPS_H
#define CAPTURE_BACKEND_BPF_RING_MAPS_H

#include "capture/backend/backend.h"

struct bpf_ring_map {
	int fd;
	void *start;
	size_t size;
};

/* Where the rings of a CPU are: which map, its first element, and its mapping. */
struct bpf_ring_slot {
	u32 map;
	u32 index;
	const u8 *data;
};

/**
 * struct bpf_ring_maps - a zeroed one may be freed
 * @element_size: in bytes
 * @nr_parts: elements for each CPU
 * @maps: in the order of their keys in the map of maps
 * @nr_published: how many of @maps are in that map
 * @slots: for each possible CPU
 */
struct bpf_ring_maps {
	u32 element_size;
	u32 nr_parts;
	ARRAY(struct bpf_ring_map) maps;
	u32 nr_published;
	struct bpf_ring_slot *slots;
};

/* All return 0 or a negative errno. This one gives a slot to each CPU that is present. */
int bpf_ring_maps_create(struct bpf_ring_maps *rings, const struct capture_config *config,
			 u32 element_size, u32 nr_parts);
int bpf_ring_maps_add_cpu(struct bpf_ring_maps *rings, u32 cpu);

/* Puts the new maps into the map of maps. */
int bpf_ring_maps_publish(struct bpf_ring_maps *rings, int outer_fd);

void bpf_ring_maps_free(struct bpf_ring_maps *rings);

#endif
