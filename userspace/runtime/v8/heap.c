// SPDX-License-Identifier: GPL-2.0-only
/* From an address to its page, from there to its Heap, and to the count of major collections. */
#include "base/clock.h"
#include "runtime/v8/v8.h"

#define HEAP_PAGE_SIZE (256 * KIB)

/* A larger object has a page of its own. Its header is looked for this far below an address. */
#define MAX_LARGE_PAGE (4 * HEAP_PAGE_SIZE)

/* Each isolate takes its machine code from one range of addresses, and fills that in order. */
#define CODE_REGION_SHIFT 24

/* How long a page counts as no part of a heap. Beside V8's own code that can change soon. */
#define FOREIGN_NS NSEC_PER_SEC
#define FOREIGN_IN_CODE_REGION_NS (20 * NSEC_PER_MSEC)

/* How far the C library and the build options may shift the members of Heap. */
#define MAX_SHIFT 128

/* A process with more has its cache emptied, since most of them have ended. */
#define MAX_HEAPS 1024

#define REMEMBERED_UNMAPPED_PAGES 128

/* Members of Heap. No symbol tells where they are, but their values have a distinct pattern. */
struct heap_counters {
	u32 ms_count;
	u32 gc_count;
	u32 consecutive_ineffective_mark_compacts;
	u32 padding;
	u64 mmap_region_base; /* a random multiple of 4 GiB */
	u32 remembered_unmapped_pages_index;
};

struct foreign_page {
	u64 page;
	u64 until;
};

void v8_heaps_init(struct v8 *v8)
{
	v8->foreign_pages = TABLE(struct foreign_page, page);
	v8->code_regions = TABLE_OF_KEYS(u64);
}

void v8_heaps_free(struct v8 *v8)
{
	array_for_each(heap, &v8->heaps)
		free(*heap);
	array_free(&v8->heaps);
	table_free(&v8->foreign_pages);
	table_free(&v8->code_regions);
}

static bool read_counters(struct v8 *v8, u64 address, struct heap_counters *counters)
{
	return runtime_read(v8->process, address, counters, sizeof(*counters)) &&
	       counters->ms_count <= counters->gc_count + 1 &&
	       counters->consecutive_ineffective_mark_compacts <= counters->ms_count &&
	       !(u32)counters->mmap_region_base && counters->mmap_region_base < BIT(48) &&
	       counters->remembered_unmapped_pages_index < REMEMBERED_UNMAPPED_PAGES;
}

/* Returns the address of the counters of the Heap at @heap, or 0. */
static u64 find_counters(struct v8 *v8, u64 heap, struct heap_counters *counters)
{
	u64 usual = heap + v8->layout.major_gc_count;

	for (u64 shift = 0; shift <= MAX_SHIFT; shift += sizeof(u64)) {
		if (read_counters(v8, usual + shift, counters) && counters->mmap_region_base)
			return usual + shift;
		if (read_counters(v8, usual - shift, counters) && counters->mmap_region_base)
			return usual - shift;
	}
	/* One random number in 16384 is 0. */
	return read_counters(v8, usual, counters) ? usual : 0;
}

void v8_poll_heap(struct v8 *v8, struct v8_heap *heap)
{
	struct heap_counters counters;

	if (heap->gone || !v8->process->read_budget)
		return;
	heap->polled = v8->process->now;
	heap->gone = !read_counters(v8, heap->count_address, &counters) ||
		     counters.mmap_region_base != heap->cookie || counters.ms_count < heap->count;
	if (heap->gone || counters.ms_count == heap->count)
		return;
	heap->count = counters.ms_count;
	heap->count_since = clock_now();
	heap->idle_since = NEVER;
}

static struct v8_heap *heap_at(struct v8 *v8, u64 address)
{
	u64 usual = address + v8->layout.major_gc_count;
	struct heap_counters counters;
	struct v8_heap *heap;

	array_for_each(known, &v8->heaps) {
		if ((*known)->gone || (*known)->count_address - usual + MAX_SHIFT > 2 * MAX_SHIFT)
			continue;
		if ((*known)->polled != v8->process->now)
			v8_poll_heap(v8, *known);
		if (!(*known)->gone)
			return *known;
	}
	if (v8->heaps.count == MAX_HEAPS) {
		v8->cached_bytes = SIZE_MAX / 2;
		return NULL;
	}
	address = find_counters(v8, address, &counters);
	heap = address ? v8_alloc(v8, sizeof(*heap)) : NULL;
	if (!heap)
		return NULL;
	*heap = (struct v8_heap){
		.count_address = address,
		.cookie = counters.mmap_region_base,
		.first_count = counters.ms_count,
		.count = counters.ms_count,
		.count_since = counters.ms_count ? clock_now() : 0,
		.idle_since = counters.ms_count ? NEVER : 0,
		.polled = v8->process->now,
	};
	if (array_push(&v8->heaps, heap))
		return heap;
	v8->out_of_memory = true;
	free(heap);
	return NULL;
}

/* Returns the address of the Heap if @page is the start of a page that holds @address, or 0. */
static u64 read_page_header(struct v8 *v8, u64 page, u64 address)
{
	const struct v8_layout *layout = &v8->layout;
	u64 metadata = page, size;
	struct v8_object header = {};

	if (layout->page.metadata &&
	    !runtime_read_word(v8->process, page + layout->page.metadata, &metadata))
		return 0;
	if (!metadata || metadata % sizeof(u64) || metadata >= BIT(52) ||
	    !runtime_read(v8->process, metadata, header.bytes, layout->page.heap + sizeof(u64)))
		return 0;
	if (layout->page.metadata && v8_field(&header, layout->page.metadata) != page)
		return 0;
	size = v8_field(&header, layout->page.size);
	return address - page < size && size < BIT(30) && !(size % (4 * KIB)) ?
		       v8_field(&header, layout->page.heap) :
		       0;
}

struct v8_heap *v8_heap_of(struct v8 *v8, u64 address, u64 *page)
{
	for (u64 below = 0; below < MAX_LARGE_PAGE; below += HEAP_PAGE_SIZE) {
		u64 heap;

		*page = address - address % HEAP_PAGE_SIZE - below;
		heap = read_page_header(v8, *page, address);
		if (heap)
			return heap_at(v8, heap);
	}
	return NULL;
}

struct v8_heap *v8_heap_of_pc(struct v8 *v8, u64 pc, u64 *page)
{
	u64 key = pc - pc % HEAP_PAGE_SIZE, now = v8->process->now;
	struct foreign_page *foreign = table_find(&v8->foreign_pages, &key);
	struct v8_heap *heap;

	if (foreign && now < foreign->until)
		return NULL;
	heap = v8_heap_of(v8, pc, page);
	foreign = heap || !v8->process->read_budget ? NULL :
						      v8_table_add(v8, &v8->foreign_pages, &key);
	if (foreign)
		foreign->until =
			now + (v8_in_code_region(v8, pc) ? FOREIGN_IN_CODE_REGION_NS : FOREIGN_NS);
	return heap;
}

void v8_add_code_region(struct v8 *v8, u64 address)
{
	v8_table_add(v8, &v8->code_regions, &(u64){ address >> CODE_REGION_SHIFT });
}

bool v8_in_code_region(const struct v8 *v8, u64 address)
{
	return table_find(&v8->code_regions, &(u64){ address >> CODE_REGION_SHIFT });
}
