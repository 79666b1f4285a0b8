// SPDX-License-Identifier: GPL-2.0-only
/* Writing the pages that image/kernel_code.h describes. */
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/hash.h"
#include "base/table.h"
#include "capture/assets/kcore.h"
#include "capture/assets/kernel_pages.h"
#include "image/kernel/kernel_code.h"
#include "trace/whole.h"

/* Of a longer function only the pages around an address are saved. */
#define MAX_FUNCTION_SIZE (64 * KIB)

struct saved_page {
	u64 address;
	u64 hash;
	u64 checked;
};

struct kernel_pages {
	struct record_sink *sink;
	kernel_symbol_fn *find;
	void *arg;
	struct kcore kcore;
	struct tracedec_error refusal; /* why @kcore could not be opened, until the trace has it */
	struct table saved;
	struct orc_rows rows;
};

struct kernel_pages *kernel_pages_new(struct record_sink *sink, kernel_symbol_fn *find, void *arg)
{
	struct kernel_pages *pages = malloc(sizeof(*pages));

	if (!pages)
		return NULL;
	*pages = (struct kernel_pages){
		.sink = sink, .find = find, .arg = arg, .saved = TABLE(struct saved_page, address)
	};
	/* This reads all of /proc/kallsyms, which must not hold up the first samples. */
	if (kcore_open(&pages->kcore, &pages->refusal) != -ENOMEM)
		return pages;
	kernel_pages_free(pages);
	return NULL;
}

void kernel_pages_free(struct kernel_pages *pages)
{
	if (!pages)
		return;
	kcore_close(&pages->kcore);
	table_free(&pages->saved);
	buffer_free(&pages->rows.data);
	free(pages);
}

static int put_code(struct kernel_pages *pages, u64 time, struct kernel_code_record code,
		    struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_KERNEL_CODE, time);

	record.code = code;
	return pages->sink->put(pages->sink, &record, err);
}

static int put_page(struct kernel_pages *pages, struct kernel_code_record text, u64 time,
		    struct tracedec_error *err)
{
	struct kernel_code_record rows = { .format = pages->kcore.format, .module = text.module };
	struct orc_rows *found = &pages->rows;
	int ret = kcore_orc_rows(&pages->kcore, text.module, text.address, text.size, found);

	if (ret < 0)
		return fail_memory(err);
	if (!ret)
		text.format |= KERNEL_PAGE_UNREAD;
	if (!pages->kcore.orc.count)
		text.format |= KERNEL_PAGE_FRAME_POINTERS;
	ret = put_code(pages, time, text, err);
	if (ret || !text.size || !found->count || (text.format & KERNEL_PAGE_UNREAD))
		return ret;

	rows.kind = KERNEL_ORC_IPS;
	rows.address = found->ips_address;
	rows.data = found->data.data;
	rows.size = found->count * ORC_IP_SIZE;
	ret = put_code(pages, time, rows, err);
	rows.kind = KERNEL_ORC_ENTRIES;
	rows.address = text.address;
	rows.data += rows.size;
	rows.size = found->count * ORC_ENTRY_SIZE;
	return ret ?: put_code(pages, time, rows, err);
}

static int save_page(struct kernel_pages *pages, const char *module, u64 address, u64 time,
		     struct tracedec_error *err)
{
	static const u8 unmapped[KERNEL_PAGE_SIZE];
	struct saved_page *saved = table_add(&pages->saved, &address);
	u8 bytes[KERNEL_PAGE_SIZE];
	struct kernel_code_record text = {
		.kind = KERNEL_TEXT, .address = address, .module = module, .data = bytes
	};
	u64 hash;

	if (!saved)
		return fail_memory(err);
	if (saved->checked && time < saved->checked + KERNEL_PAGE_CHECK_NS)
		return 0;
	saved->checked = time;

	if (address >= pages->kcore.init_start && address < pages->kcore.init_end)
		text.format = KERNEL_PAGE_FREED;
	else if (!kcore_read(&pages->kcore, address, bytes, sizeof(bytes)) ||
		 !memcmp(bytes, unmapped, sizeof(bytes)))
		text.format = KERNEL_PAGE_UNREAD;
	else
		text.size = sizeof(bytes);

	hash = hash_bytes(bytes, text.size) | 1;
	if (hash == saved->hash)
		return 0;
	saved->hash = hash;
	text.format |= min((clock_now() - time) / NSEC_PER_MSEC + 1, (u64)UINT16_MAX)
		       << KERNEL_PAGE_LAG_SHIFT;
	return put_page(pages, text, time, err);
}

static int save_function(struct kernel_pages *pages, u64 address, u64 time,
			 struct tracedec_error *err)
{
	struct kernel_symbol_record symbol;
	int ret = address >> 63 ? pages->find(pages->arg, address, &symbol, err) : 0;
	u64 first, last;

	if (ret <= 0)
		return ret;
	first = symbol.start;
	last = symbol.start + symbol.size - 1;
	if (symbol.size > MAX_FUNCTION_SIZE || !symbol.size) {
		first = max(first, address - MAX_INSN_SIZE);
		last = address;
	}
	ret = 0;
	for (u64 page = first / KERNEL_PAGE_SIZE; !ret && page <= last / KERNEL_PAGE_SIZE; page++)
		ret = save_page(pages, symbol.module, page * KERNEL_PAGE_SIZE, time, err);
	return ret;
}

/* A return address may be signed. It belongs to the call before it, even if the function ends there. */
static int save_word(struct kernel_pages *pages, u64 word, u64 time, struct tracedec_error *err)
{
	const struct arch_kernel *kernel = arch_of_host()->kernel;

	if (kernel->strip_signature)
		word = kernel->strip_signature(word, false);
	return save_function(pages, word - 1, time, err) ?: save_function(pages, word, time, err);
}

static int put_refusal(struct kernel_pages *pages, u64 time, struct tracedec_error *err)
{
	struct record record = record_of_trace(RECORD_NOTE, time);
	struct tracedec_error note;

	if (!pages->refusal.code)
		return 0;
	error_describe(&note, pages->refusal.code,
		       "kernel stacks cannot be walked a second time: %s", pages->refusal.message);
	pages->refusal.code = 0;
	record.note = (struct note_record){ "binary-missing", note.message };
	return pages->sink->put(pages->sink, &record, err);
}

int kernel_pages_event(struct kernel_pages *pages, const struct record *event,
		       struct tracedec_error *err)
{
	const struct raw_stack *stack = event->stack;
	int ret = 0;

	if (!stack || !stack->kernel_regs.valid)
		return 0;
	if (!pages->kcore.ranges.count)
		return put_refusal(pages, event->time, err);

	for (u32 i = 0; !ret && i < stack->nr_kernel; i++)
		ret = save_word(pages, stack->kernel[i], event->time, err);
	for (u32 reg = 0; !ret && reg < MAX_REGS; reg++)
		if (stack->kernel_regs.valid & BIT(reg))
			ret = save_word(pages, stack->kernel_regs.values[reg], event->time, err);
	for (u32 i = 0; i < stack->nr_segments; i++) {
		const struct segment *segment = &stack->segments[i];
		struct cursor words = cursor_over(segment->data, segment->size);

		while (!ret && segment->kind == SEGMENT_KERNEL_STACK && cursor_left(&words))
			ret = save_word(pages, arch_cursor_word(arch_of_host(), &words),
					event->time, err);
	}
	return ret;
}
