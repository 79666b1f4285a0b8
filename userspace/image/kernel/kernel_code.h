/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's text and ORC rows, as far as a trace holds them: the pages that its raw kernel stacks
 * point to. The kernel patches its text and reuses the addresses of modules, so a page may have
 * several versions. Pages are added only while no worker runs, and looked up from any thread.
 *
 * A page is one RECORD_KERNEL_CODE of text, whose format member holds KERNEL_PAGE_* flags. If it
 * has rows there follow their addresses, as the slice of .orc_unwind_ip at its own address, and
 * then their entries, under the address of the page.
 */
#ifndef IMAGE_KERNEL_KERNEL_CODE_H
#define IMAGE_KERNEL_KERNEL_CODE_H

#include "image/rules/orc.h"
#include "trace/record.h"

#define KERNEL_PAGE_SIZE 4096 /* whatever the size of the machine's pages */
#define MAX_KERNEL_PAGES (1 << 18) /* with all their versions */

/* How often the recorder checks whether a page that is in use has changed. */
#define KERNEL_PAGE_CHECK_NS (200 * NSEC_PER_MSEC)

#define KERNEL_PAGE_FREED (1U << 0) /* init text, where only the boot CPU's idle stack ends */
#define KERNEL_PAGE_UNREAD (1U << 1) /* its text or its rows could not be read */
#define KERNEL_PAGE_FRAME_POINTERS (1U << 2) /* the kernel has no ORC tables */

/* The upper half of the flags holds the milliseconds from the sample to the reading of the page. */
#define KERNEL_PAGE_LAG_SHIFT 16

struct kernel_code;

/**
 * struct kernel_page - a version of a page
 * @flags: KERNEL_PAGE_*
 * @since: the time of the first sample that needed it
 * @until: the same for the next version, or UINT64_MAX
 * @text: KERNEL_PAGE_SIZE bytes, or NULL
 * @format: of @entries
 * @nr_rows: rows that may cover a part of the page, in order of address
 * @ips_address: where @ips lay in the kernel
 * @ips: their addresses
 * @entries: their entries
 * @older: the version before
 */
struct kernel_page {
	u32 flags;
	u64 since;
	u64 until;
	const u8 *text;
	enum orc_format format;
	size_t nr_rows;
	u64 ips_address;
	const u8 *ips;
	const u8 *entries;
	const struct kernel_page *older;
};

struct kernel_code *kernel_code_new(void);
void kernel_code_free(struct kernel_code *code);
int kernel_code_add(struct kernel_code *code, const struct record *record,
		    struct tracedec_error *err);
bool kernel_code_is_empty(const struct kernel_code *code);

/* Returns NULL if the address is not in the kernel's code. */
const struct kernel_page *kernel_code_page(const struct kernel_code *code, u64 address, u64 time);

/* Copies text up to the first page that the trace lacks. Returns the number of bytes. */
size_t kernel_code_read(const struct kernel_code *code, u64 address, u64 time, u8 *to, size_t size);

/* The entry of the row that covers @address, or NULL; @start is set to the row's address. */
const u8 *kernel_page_row(const struct kernel_page *page, u64 address, u64 *start);

/* Tests whether the page may have changed between @time and the recorder's reading of it. */
static inline bool kernel_page_is_uncertain(const struct kernel_page *page, u64 time)
{
	u64 lag = (page->flags >> KERNEL_PAGE_LAG_SHIFT) * NSEC_PER_MSEC;

	return (page->flags & KERNEL_PAGE_UNREAD) ||
	       page->until - time < 2 * KERNEL_PAGE_CHECK_NS ||
	       (page->older && time - page->since < lag);
}

#endif
