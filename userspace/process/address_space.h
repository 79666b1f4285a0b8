/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An address space over time: what was mapped where, from when, until when.
 *
 * The reading thread changes a space under the process table's lock. A worker copies its layout at one
 * time under that lock, and then looks addresses up without it.
 *
 * The children of one parent share the mappings of files that they inherit, in a space of no process
 * that never changes. A child copies them when it first maps or unmaps something over one of them.
 */
#ifndef PROCESS_ADDRESS_SPACE_H
#define PROCESS_ADDRESS_SPACE_H

#include "base/array.h"
#include "image/jit/jit_names.h"
#include "image/store.h"
#include "trace/thread_info.h"
#include "image/kernel/module_files.h"

/**
 * struct mapping - a range of a space; only @died and @reported ever change
 * @start: its first address
 * @end: the address after its last
 * @offset: the offset of @start in the file
 * @born: when it was mapped
 * @reported: when a record last told of it
 * @died: when it was replaced, or FOREVER; read it under the lock
 * @kind: what it holds
 * @image: the file of MAP_KIND_CODE and MAP_KIND_DATA, else NULL
 * @symbol: the name of a kernel symbol, else ""
 * @path: what backs JIT memory, or the module of kernel code; else ""
 * @build_id: of that module, in hexadecimal; else "" or NULL
 * @parent: if it came through a fork, the process that mapped it, until then; else zero
 */
struct mapping {
	u64 start;
	u64 end;
	u64 offset;
	u64 born;
	u64 reported;
	u64 died;
	enum map_kind kind;
	struct image *image;
	const char *symbol;
	const char *path;
	const char *build_id;
	struct jit_owner parent;
};

static inline struct module_location mapping_module_location(const struct mapping *mapping,
							     u64 address)
{
	return (struct module_location){ mapping->path, mapping->build_id ?: "", mapping->symbol,
					 address - mapping->start };
}

struct address_space {
	u32 pid;
	u64 process_start; /* 0 if the process is older than the trace */
	u64 born;
	u64 replaced; /* when the pid got another space, or FOREVER */
	u64 version; /* rises with each change */
	bool in_use; /* for the process table's sweep */
	struct address_space *older; /* the one that the pid had before */
	struct image *executable;
	struct address_space *inherited; /* kept after it is copied, for the layouts that use it */
	struct address_space *for_children; /* what a child inherits, if its @version is ours */
	bool shares; /* the mappings of @inherited are there, beside those of @live */
	u64 users; /* of a shared space, besides the first */
	ARRAY(struct mapping *) live; /* by address */
	ARRAY(struct mapping *) dead; /* by time of death */
};

struct layout_range {
	u64 start;
	u64 end;
	const struct mapping *mapping;
};

/* A worker's copy of a space, right from @from and before @until. A zeroed one is empty. */
struct layout {
	const struct address_space *space;
	struct image *executable;
	struct jit_owner owner;
	u64 version;
	u64 from;
	u64 until;
	size_t last_hit;
	ARRAY(struct layout_range) ranges; /* by address */
};

struct address_space *address_space_new(u32 pid, u64 time);
void address_space_free(struct address_space *space);

/* Maps a copy of @source from its birth on, over whatever is there. Times must not fall. */
int address_space_map(struct address_space *space, const struct mapping *source);

/* Ends, at @time, the mappings that @unmap tells of. Returns 0 or -ENOMEM. */
int address_space_unmap(struct address_space *space, const struct unmap_record *unmap, u64 time);

/* Whether anything is mapped at @address now. */
bool address_space_covers(const struct address_space *space, u64 address);

/* Is all from @start to @end within one mapping of the executable's code? */
bool address_space_has_own_text(const struct address_space *space, u64 start, u64 end);

/* Gives a new space the mappings that @parent has now. */
int address_space_inherit(struct address_space *space, struct address_space *parent);

/* Forgets the mappings that died before @time. */
void address_space_expire(struct address_space *space, u64 time);

/* Makes @layout that of @space at @time, unless it already is. */
int layout_update(struct layout *layout, const struct address_space *space, u64 time);

const struct mapping *layout_search(struct layout *layout, u64 address);

static inline const struct mapping *layout_find(struct layout *layout, u64 address)
{
	if (likely(layout->last_hit < layout->ranges.count)) {
		const struct layout_range *range = &layout->ranges.items[layout->last_hit];

		if (likely(address >= range->start && address < range->end))
			return range->mapping;
	}
	return layout_search(layout, address);
}

#endif
