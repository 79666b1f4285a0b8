// SPDX-License-Identifier: GPL-2.0-only
#include "base/utf8.h"
#include "image/jit/jit_details.h"
#include "image/jit/jitdump.h"
#include "image/jit/perf_map.h"

#define JITDUMP_MAGIC 0x4a695444
#define JITDUMP_ARCH_TIMESTAMP BIT(0)
#define HEADER_SIZE 40
#define PREFIX_SIZE 16

enum {
	JIT_CODE_LOAD,
	JIT_CODE_MOVE,
	JIT_CODE_DEBUG_INFO,
	JIT_CODE_CLOSE,
	JIT_CODE_UNWINDING_INFO
};

/* A function whose code, lines or unwind table are larger keeps its name, and loses that part. */
#define MAX_DETAIL_SIZE (1 * MIB)

/* Line tables whose code never comes are forgotten when there are this many. */
#define MAX_PENDING_LINES 65536

/*
 * "perf inject" used to take the address of a line for an offset in the ELF file that it makes, so
 * V8 and LLVM add the size of that file's header. Others do not, and no flag says which.
 */
#define LINE_BIAS 0x40

#define SAME_FILE "\xff"
#define EH_FRAME_HDR_VERSION 1

struct pending_lines {
	u64 address;
	struct buffer lines;
};

static void drop_pending_lines(struct jitdump *dump)
{
	struct pending_lines *pending;

	table_for_each(pending, &dump->lines)
		buffer_free(&pending->lines);
	table_free(&dump->lines);
}

void jitdump_free(struct jitdump *dump)
{
	drop_pending_lines(dump);
	buffer_free(&dump->eh_frame);
	buffer_free(&dump->details);
	buffer_free(&dump->name);
	*dump = (struct jitdump){};
}

static int read_header(struct jitdump *dump, struct cursor *cur)
{
	struct cursor header = *cur;
	u32 magic = cursor_u32(&header);
	u32 size;

	if (cursor_left(cur) < HEADER_SIZE)
		return JITDUMP_NEEDS_MORE;
	cursor_u32(&header); /* the version: 1 and 2 are laid out alike */
	size = cursor_u32(&header);
	dump->machine = cursor_u32(&header);
	cursor_take(&header, 2 * sizeof(u32) + sizeof(u64)); /* padding, the PID and a time */
	dump->counts_ticks = cursor_u64(&header) & JITDUMP_ARCH_TIMESTAMP;
	if (magic != JITDUMP_MAGIC || size < HEADER_SIZE || size > MAX_JITDUMP_RECORD_SIZE)
		return JITDUMP_UNREADABLE;
	if (cursor_left(cur) < size)
		return JITDUMP_NEEDS_MORE;
	cursor_take(cur, size);
	dump->has_header = true;
	dump->lines = TABLE(struct pending_lines, address);
	return JITDUMP_NOTHING;
}

static u64 trace_time(const struct jitdump *dump, const struct jit_clock *clock, u64 stamp)
{
	double time = (double)clock->time + (double)(s64)(stamp - clock->ticks) * clock->tick_ns;

	if (!dump->counts_ticks)
		return clock->monotonic ? stamp : 0;
	return clock->tick_ns > 0 && time > 0 && time < (double)INT64_MAX ? (u64)time : 0;
}

static void add_detail(struct jitdump *dump, enum jit_detail tag, const void *data, size_t size)
{
	if (size <= MAX_DETAIL_SIZE)
		jit_detail_put(&dump->details, tag, data, size);
}

static int read_load(struct jitdump *dump, struct cursor *cur, struct jit_record *jit)
{
	struct pending_lines *pending;
	const char *name;
	const u8 *code;

	cursor_take(cur,
		    2 * sizeof(u32) + sizeof(u64)); /* the PID, the TID and an unused address */
	jit->start = cursor_u64(cur);
	jit->size = cursor_u64(cur);
	cursor_u64(cur); /* its serial number */
	name = cursor_string(cur);
	if (cur->failed)
		return JITDUMP_SKIPPED;
	buffer_append(&dump->name, name, strnlen(name, MAX_JIT_NAME_SIZE));
	/* The code is last: some runtimes pad the name. Some leave the code out. */
	if (jit->size <= cursor_left(cur)) {
		code = cur->end - jit->size;
		add_detail(dump, JIT_DETAIL_CODE, code, jit->size);
	}
	pending = table_find(&dump->lines, &jit->start);
	if (pending) {
		add_detail(dump, JIT_DETAIL_LINES, pending->lines.data, pending->lines.size);
		buffer_free(&pending->lines);
		table_remove(&dump->lines, pending);
	}
	add_detail(dump, JIT_DETAIL_EH_FRAME, dump->eh_frame.data, dump->eh_frame.size);
	buffer_clear(&dump->eh_frame);
	return JITDUMP_CODE;
}

static int read_move(struct jitdump *dump, struct cursor *cur, struct jit_record *jit)
{
	struct buffer from = {};

	cursor_take(cur, 2 * sizeof(u32) + sizeof(u64));
	buffer_varint(&from, cursor_u64(cur));
	jit->start = cursor_u64(cur);
	jit->size = cursor_u64(cur);
	add_detail(dump, JIT_DETAIL_MOVED_FROM, from.data, from.size);
	dump->details.failed |= from.failed;
	buffer_free(&from);
	return cur->failed ? JITDUMP_SKIPPED : JITDUMP_CODE;
}

struct line_entry {
	u64 offset;
	u32 line;
	const char *file;
};

static bool next_line(struct cursor *cur, u64 code, struct line_entry *entry)
{
	entry->offset = cursor_u64(cur) - code;
	entry->line = cursor_u32(cur);
	cursor_u32(cur); /* a discriminator */
	entry->file = cursor_string(cur);
	return !cur->failed;
}

static u64 line_bias(struct cursor cur, u64 code, u64 count)
{
	struct line_entry entry;

	while (count-- && next_line(&cur, code, &entry))
		if (entry.offset < LINE_BIAS)
			return 0;
	return LINE_BIAS;
}

static bool is_text(const char *text)
{
	u32 code;

	for (size_t size; *text; text += size) {
		size = utf8_decode(text, &code);
		if (!size || utf8_is_control(code))
			return false;
	}
	return true;
}

/* Node 20 writes stray memory in place of file names, NULs and all, so no entry can be trusted. */
static bool lines_are_valid(struct cursor cur, u64 count)
{
	struct line_entry entry;

	while (count--)
		if (!next_line(&cur, 0, &entry) ||
		    (strcmp(entry.file, SAME_FILE) != 0 && !is_text(entry.file)))
			return false;
	return cursor_left(&cur) < sizeof(u64);
}

static int read_lines(struct jitdump *dump, struct cursor *cur)
{
	u64 code = cursor_u64(cur);
	u64 count = cursor_u64(cur);
	u64 bias = line_bias(*cur, code, count);
	struct pending_lines *pending;
	struct line_entry entry;
	const char *file = "";

	if (!lines_are_valid(*cur, count))
		return JITDUMP_NOTHING;
	if (dump->lines.count >= MAX_PENDING_LINES)
		drop_pending_lines(dump);
	pending = table_add(&dump->lines, &code);
	if (!pending)
		return -ENOMEM;
	buffer_clear(&pending->lines);
	while (count-- && next_line(cur, code, &entry)) {
		if (strcmp(entry.file, SAME_FILE) == 0 || strcmp(entry.file, file) == 0)
			entry.file = "";
		else
			file = entry.file;
		buffer_varint(&pending->lines, entry.offset - bias);
		buffer_varint(&pending->lines, entry.line);
		buffer_append(&pending->lines, entry.file, strlen(entry.file) + 1);
	}
	return pending->lines.failed ? -ENOMEM : JITDUMP_NOTHING;
}

static int read_unwinding(struct jitdump *dump, struct cursor *cur)
{
	u64 size = cursor_u64(cur);
	u64 header_size = cursor_u64(cur);
	const u8 *data;

	cursor_u64(cur); /* how much of it is mapped */
	data = cursor_take(cur, size);
	buffer_clear(&dump->eh_frame);
	if (cur->failed || header_size > size)
		return JITDUMP_SKIPPED;
	if (size == header_size)
		return JITDUMP_NOTHING;
	/* The specification puts .eh_frame_hdr first and perf reads it last, so both occur. */
	if (data[0] == EH_FRAME_HDR_VERSION)
		data += header_size;
	buffer_varint(&dump->eh_frame, dump->machine);
	buffer_append(&dump->eh_frame, data, size - header_size);
	return dump->eh_frame.failed ? -ENOMEM : JITDUMP_NOTHING;
}

static int read_body(struct jitdump *dump, u32 type, struct cursor *body, struct jit_record *jit)
{
	switch (type) {
	case JIT_CODE_LOAD:
		return read_load(dump, body, jit);
	case JIT_CODE_MOVE:
		return read_move(dump, body, jit);
	case JIT_CODE_DEBUG_INFO:
		return read_lines(dump, body);
	case JIT_CODE_UNWINDING_INFO:
		return read_unwinding(dump, body);
	default:
		return JITDUMP_NOTHING;
	}
}

int jitdump_read(struct jitdump *dump, struct cursor *cur, const struct jit_clock *clock,
		 struct record *record)
{
	struct cursor body = *cur;
	u32 type = cursor_u32(&body);
	u32 size = cursor_u32(&body);
	u64 stamp = cursor_u64(&body);
	int result;

	if (!dump->has_header)
		return read_header(dump, cur);
	if (body.failed)
		return JITDUMP_NEEDS_MORE;
	if (size < PREFIX_SIZE || size > MAX_JITDUMP_RECORD_SIZE)
		return JITDUMP_UNREADABLE;
	if (size > cursor_left(cur))
		return JITDUMP_NEEDS_MORE;
	body = cursor_split(cur, size);
	cursor_take(&body, PREFIX_SIZE);
	buffer_clear(&dump->details);
	buffer_clear(&dump->name);
	result = read_body(dump, type, &body, &record->jit);
	if (result != JITDUMP_CODE)
		return result;
	buffer_byte(&dump->name, '\0');
	record->time = trace_time(dump, clock, stamp);
	record->jit.name = (const char *)dump->name.data;
	record->jit.details = dump->details.data;
	record->jit.details_size = dump->details.size;
	return dump->name.failed || dump->details.failed ? -ENOMEM : result;
}
