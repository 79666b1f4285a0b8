// SPDX-License-Identifier: GPL-2.0-only
/* Keeping the kernel pages of a trace. */
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/table.h"
#include "image/kernel/kernel_code.h"

struct versions {
	u64 address;
	struct kernel_page *newest;
};

struct kernel_code {
	struct table pages;
	struct arena arena;
	size_t count;

	/* The page that rows would belong to, and their addresses while the entries are to come. */
	struct versions last;
	const u8 *ips;
	size_t nr_ips;
};

struct kernel_code *kernel_code_new(void)
{
	struct kernel_code *code = calloc(1, sizeof(*code));

	if (code)
		code->pages = TABLE(struct versions, address);
	return code;
}

void kernel_code_free(struct kernel_code *code)
{
	if (!code)
		return;
	table_free(&code->pages);
	arena_free(&code->arena);
	free(code);
}

bool kernel_code_is_empty(const struct kernel_code *code)
{
	return !code->count;
}

static int add_text(struct kernel_code *code, const struct kernel_code_record *piece, u64 time,
		    struct tracedec_error *err)
{
	struct versions *versions;
	struct kernel_page *page;

	code->last.newest = NULL;
	code->nr_ips = 0;
	if (piece->address % KERNEL_PAGE_SIZE || (piece->size && piece->size != KERNEL_PAGE_SIZE))
		return 0;
	if (code->count == MAX_KERNEL_PAGES)
		return fail(
			err, -E2BIG,
			"the trace holds more than %d pages of kernel code (MAX_KERNEL_PAGES); record for a shorter time",
			MAX_KERNEL_PAGES);
	page = arena_alloc(&code->arena, sizeof(*page));
	versions = page ? table_add(&code->pages, &piece->address) : NULL;
	if (!versions)
		return fail_memory(err);
	*page = (struct kernel_page){ .flags = piece->format,
				      .since = time,
				      .until = UINT64_MAX,
				      .older = versions->newest };
	if (piece->size && !(page->text = arena_copy(&code->arena, piece->data, piece->size)))
		return fail_memory(err);
	if (versions->newest)
		versions->newest->until = time;
	versions->newest = page;
	code->last = *versions;
	code->count++;
	return 0;
}

/* Rows that do not fit their page are ignored, which leaves the page without any. */
int kernel_code_add(struct kernel_code *code, const struct record *record,
		    struct tracedec_error *err)
{
	const struct kernel_code_record *piece = &record->code;
	struct kernel_page *page = code->last.newest;

	if (piece->kind == KERNEL_TEXT)
		return add_text(code, piece, record->time, err);
	if (!page || !piece->size)
		return 0;
	if (piece->kind == KERNEL_ORC_IPS && !code->nr_ips) {
		code->ips = arena_copy(&code->arena, piece->data, piece->size);
		if (!code->ips)
			return fail_memory(err);
		code->nr_ips = piece->size / ORC_IP_SIZE;
		page->ips_address = piece->address;
	} else if (piece->kind == KERNEL_ORC_ENTRIES && piece->address == code->last.address &&
		   piece->size == code->nr_ips * ORC_ENTRY_SIZE) {
		page->entries = arena_copy(&code->arena, piece->data, piece->size);
		if (!page->entries)
			return fail_memory(err);
		page->ips = code->ips;
		page->nr_rows = code->nr_ips;
		page->format = piece->format;
		if (!page->format || page->format >= NR_ORC_FORMATS)
			page->flags |= KERNEL_PAGE_UNREAD;
		code->last.newest = NULL;
	}
	return 0;
}

const struct kernel_page *kernel_code_page(const struct kernel_code *code, u64 address, u64 time)
{
	u64 start = address - address % KERNEL_PAGE_SIZE;
	const struct versions *versions = table_find(&code->pages, &start);
	const struct kernel_page *page = versions ? versions->newest : NULL;

	while (page && page->older && page->since > time)
		page = page->older;
	return page;
}

size_t kernel_code_read(const struct kernel_code *code, u64 address, u64 time, u8 *to, size_t size)
{
	size_t done = 0;

	while (done < size) {
		const struct kernel_page *page = kernel_code_page(code, address + done, time);
		size_t offset = (address + done) % KERNEL_PAGE_SIZE;
		size_t part = min(size - done, KERNEL_PAGE_SIZE - offset);

		if (!page || !page->text)
			break;
		memcpy(to + done, page->text + offset, part);
		done += part;
	}
	return done;
}

/* If rows share an address the last one counts. The others only terminate the previous section. */
const u8 *kernel_page_row(const struct kernel_page *page, u64 address, u64 *start)
{
	size_t row = orc_rows_before(page->ips, page->ips_address, page->nr_rows, address + 1);

	if (!row--)
		return NULL;
	*start = orc_ip(page->ips + row * ORC_IP_SIZE, page->ips_address + row * ORC_IP_SIZE);
	return page->entries + row * ORC_ENTRY_SIZE;
}
