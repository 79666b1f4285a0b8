// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "process/address_space.h"

/* A copy of the part of @source from @start to @end, with its strings after it. */
static struct mapping *mapping_new(const struct mapping *source, u64 start, u64 end, u64 born)
{
	size_t symbol_size = strlen(source->symbol) + 1;
	size_t path_size = strlen(source->path) + 1;
	size_t id_size = strlen(source->build_id ?: "") + 1;
	struct mapping *mapping = malloc(sizeof(*mapping) + symbol_size + path_size + id_size);
	char *strings;

	if (!mapping)
		return NULL;
	strings = (char *)(mapping + 1);
	*mapping = (struct mapping){
		.start = start,
		.end = end,
		.offset = source->offset + (start - source->start),
		.born = born,
		.reported = born,
		.died = FOREVER,
		.kind = source->kind,
		.image = source->image,
		.parent = source->parent,
		.symbol = memcpy(strings, source->symbol, symbol_size),
		.path = memcpy(strings + symbol_size, source->path, path_size),
		.build_id =
			memcpy(strings + symbol_size + path_size, source->build_id ?: "", id_size),
	};
	if (mapping->image)
		image_hold(mapping->image);
	return mapping;
}

static void mapping_free(struct mapping *mapping)
{
	if (mapping && mapping->image)
		image_put(mapping->image);
	free(mapping);
}

struct address_space *address_space_new(u32 pid, u64 time)
{
	struct address_space *space = calloc(1, sizeof(*space));

	if (!space)
		return NULL;
	space->pid = pid;
	space->born = time;
	space->replaced = FOREVER;
	return space;
}

static void free_own(struct address_space *space)
{
	array_for_each(mapping, &space->live)
		mapping_free(*mapping);
	array_for_each(mapping, &space->dead)
		mapping_free(*mapping);
	if (space->executable)
		image_put(space->executable);
	array_free(&space->live);
	array_free(&space->dead);
	free(space);
}

static void put_shared(struct address_space *shared)
{
	if (shared && !shared->users--)
		free_own(shared);
}

void address_space_free(struct address_space *space)
{
	if (!space)
		return;
	put_shared(space->inherited);
	put_shared(space->for_children);
	free_own(space);
}

static size_t first_ending_after(const struct address_space *space, u64 address)
{
	size_t low = 0, high = space->live.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->live.items[middle]->end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static const struct mapping *first_within(const struct address_space *space, u64 start, u64 last)
{
	size_t index = first_ending_after(space, start);

	return index < space->live.count && space->live.items[index]->start <= last ?
		       space->live.items[index] :
		       NULL;
}

static const struct mapping *mapping_at(const struct address_space *space, u64 address)
{
	const struct mapping *own = first_within(space, address, address);

	return own || !space->shares ? own : first_within(space->inherited, address, address);
}

static int by_address(const void *left, const void *right)
{
	return compare((*(struct mapping *const *)left)->start,
		       (*(struct mapping *const *)right)->start);
}

/* Appends copies of the mappings of files in @source, or else of all others. */
static int copy_mappings(struct address_space *space, const struct address_space *source,
			 bool of_files)
{
	array_for_each(mapping, &source->live) {
		struct mapping *copy;

		if (!!(*mapping)->image != of_files)
			continue;
		copy = mapping_new(*mapping, (*mapping)->start, (*mapping)->end, space->born);
		if (!copy || !array_push(&space->live, copy)) {
			mapping_free(copy);
			return -ENOMEM;
		}
		if (!of_files && !copy->parent.until)
			copy->parent = (struct jit_owner){ source->pid, source->born, space->born };
	}
	return 0;
}

/* Comes before each change to the addresses from @start to @last. */
static int unshare_range(struct address_space *space, u64 start, u64 last)
{
	int ret;

	if (!space->shares || !first_within(space->inherited, start, last))
		return 0;
	space->shares = false;
	ret = copy_mappings(space, space->inherited, true);
	array_sort(&space->live, by_address);
	return ret;
}

/* A JIT that flips its pages between writable and executable reports them again and again. */
static bool is_repeat(const struct mapping *new, const struct mapping *old)
{
	if (new->start < old->start || new->end > old->end || new->kind != old->kind ||
	    new->image != old->image || strcmp(new->symbol, old->symbol) != 0 ||
	    strcmp(new->path, old->path) != 0 || strcmp(new->build_id ?: "", old->build_id) != 0)
		return false;
	return !new->image || new->offset - new->start == old->offset - old->start;
}

static void set_executable(struct address_space *space, struct image *image)
{
	space->executable = image;
	if (image)
		image_hold(image);
}

static int map_own(struct address_space *space, const struct mapping *source)
{
	size_t first = first_ending_after(space, source->start), last = first, nr_pieces = 0;
	struct mapping *pieces[3], **live;
	bool ok = true;

	if (first < space->live.count && is_repeat(source, space->live.items[first])) {
		space->live.items[first]->reported = source->born;
		return 0;
	}
	while (last < space->live.count && space->live.items[last]->start < source->end)
		last++;
	if (!array_reserve(&space->live, space->live.count + ARRAY_SIZE(pieces)) ||
	    !array_reserve(&space->dead, space->dead.count + (last - first)))
		return -ENOMEM;

	live = space->live.items;
	if (first < last && live[first]->start < source->start)
		pieces[nr_pieces++] =
			mapping_new(live[first], live[first]->start, source->start, source->born);
	pieces[nr_pieces++] = mapping_new(source, source->start, source->end, source->born);
	if (first < last && live[last - 1]->end > source->end)
		pieces[nr_pieces++] =
			mapping_new(live[last - 1], source->end, live[last - 1]->end, source->born);
	for (size_t i = 0; i < nr_pieces; i++)
		ok = ok && pieces[i];
	if (!ok) {
		while (nr_pieces)
			mapping_free(pieces[--nr_pieces]);
		return -ENOMEM;
	}

	for (size_t i = first; i < last; i++) {
		live[i]->died = source->born;
		space->dead.items[space->dead.count++] = live[i];
	}
	memmove(live + first + nr_pieces, live + last, (space->live.count - last) * sizeof(*live));
	memcpy(live + first, pieces, nr_pieces * sizeof(*live));
	space->live.count += nr_pieces - (last - first);
	space->version++;

	/* exec maps the executable before the loader, and /proc lists it before the libraries. */
	if (!space->executable && source->kind == MAP_KIND_CODE &&
	    image_id(source->image)->path[0] != '[')
		set_executable(space, source->image);
	return 0;
}

int address_space_map(struct address_space *space, const struct mapping *source)
{
	return unshare_range(space, source->start, source->end - 1) ?: map_own(space, source);
}

static int unmap_own(struct address_space *space, const struct unmap_record *unmap, u64 time)
{
	size_t first = first_ending_after(space, unmap->start), last = first, kept = first;
	struct mapping **live = space->live.items;

	while (last < space->live.count && live[last]->end - unmap->start <= unmap->size)
		last++;
	if (first == last)
		return 0;
	if (!array_reserve(&space->dead, space->dead.count + (last - first)))
		return -ENOMEM;
	for (size_t i = first; i < last; i++) {
		if (live[i]->start < unmap->start || live[i]->reported >= unmap->before) {
			live[kept++] = live[i];
			continue;
		}
		live[i]->died = time;
		space->dead.items[space->dead.count++] = live[i];
	}
	memmove(live + kept, live + last, (space->live.count - last) * sizeof(*live));
	space->live.count -= last - kept;
	space->version++;
	return 0;
}

int address_space_unmap(struct address_space *space, const struct unmap_record *unmap, u64 time)
{
	int ret = unshare_range(space, unmap->start, add_capped(unmap->start, unmap->size) - 1);

	return ret ?: unmap_own(space, unmap, time);
}

bool address_space_covers(const struct address_space *space, u64 address)
{
	return mapping_at(space, address);
}

bool address_space_has_own_text(const struct address_space *space, u64 start, u64 end)
{
	const struct mapping *mapping = mapping_at(space, start);

	return mapping && mapping->kind == MAP_KIND_CODE && mapping->image == space->executable &&
	       mapping->end >= end;
}

/* Returns the mappings of files that @parent has now, as a shared space, or NULL. */
static struct address_space *files_of(struct address_space *parent)
{
	struct address_space *files = parent->for_children;

	if (parent->shares && !parent->version)
		return parent->inherited;
	if (files && files->version == parent->version)
		return files;
	files = address_space_new(ID_UNKNOWN, 0);
	if (!files || copy_mappings(files, parent, true) ||
	    (parent->shares && copy_mappings(files, parent->inherited, true))) {
		put_shared(files);
		return NULL;
	}
	array_sort(&files->live, by_address);
	files->version = parent->version;
	put_shared(parent->for_children);
	parent->for_children = files;
	return files;
}

int address_space_inherit(struct address_space *space, struct address_space *parent)
{
	space->inherited = files_of(parent);
	if (!space->inherited)
		return -ENOMEM;
	space->inherited->users++;
	space->shares = true;
	set_executable(space, parent->executable);
	/* The names of JIT code differ from child to child, and are cached by mapping. */
	return copy_mappings(space, parent, false);
}

void address_space_expire(struct address_space *space, u64 time)
{
	size_t kept = 0;

	array_for_each(mapping, &space->dead) {
		if ((*mapping)->died < time)
			mapping_free(*mapping);
		else
			space->dead.items[kept++] = *mapping;
	}
	space->dead.count = kept;
}

/* Adds @mapping if it was there at @time, and narrows the layout's span by its birth and death. */
static void layout_add(struct layout *layout, const struct mapping *mapping, u64 time)
{
	if (mapping->born > time) {
		layout->until = min(layout->until, mapping->born);
		return;
	}
	layout->from = max(layout->from, mapping->born);
	layout->until = min(layout->until, mapping->died);
	layout->ranges.items[layout->ranges.count++] =
		(struct layout_range){ mapping->start, mapping->end, mapping };
}

static int by_start(const void *a, const void *b)
{
	const struct layout_range *left = a, *right = b;

	return compare(left->start, right->start);
}

int layout_update(struct layout *layout, const struct address_space *space, u64 time)
{
	size_t oldest = space->dead.count,
	       shared = space->shares ? space->inherited->live.count : 0;

	layout->owner = (struct jit_owner){ space->pid, space->born, space->replaced };
	if (layout->space == space && layout->version == space->version && time >= layout->from &&
	    time < layout->until)
		return 0;

	while (oldest && space->dead.items[oldest - 1]->died > time)
		oldest--;
	layout->space = NULL;
	layout->ranges.count = 0;
	if (!array_reserve(&layout->ranges,
			   shared + space->live.count + space->dead.count - oldest))
		return -ENOMEM;
	layout->space = space;
	layout->executable = space->executable;
	layout->version = space->version;
	layout->from = oldest ? space->dead.items[oldest - 1]->died : 0;
	layout->until = FOREVER;
	for (size_t i = 0; i < shared; i++)
		layout_add(layout, space->inherited->live.items[i], time);
	array_for_each(mapping, &space->live)
		layout_add(layout, *mapping, time);
	for (size_t i = oldest; i < space->dead.count; i++)
		layout_add(layout, space->dead.items[i], time);
	if (oldest < space->dead.count || (shared && space->live.count))
		array_sort(&layout->ranges, by_start);
	return 0;
}

const struct mapping *layout_search(struct layout *layout, u64 address)
{
	const struct layout_range *ranges = layout->ranges.items;
	size_t low = 0, count = layout->ranges.count;

	if (!count)
		return NULL;
	for (; count > 1; count -= count / 2) {
		if (ranges[low + count / 2].start <= address)
			low += count / 2;
	}
	if (address < ranges[low].start || address >= ranges[low].end)
		return NULL;
	layout->last_hit = low;
	return ranges[low].mapping;
}
