// SPDX-License-Identifier: GPL-2.0-only
/*
 * One table describes the stored fields of each record type, for both directions. A field is only
 * ever added at the end of its list: an old reader skips it, and a new one takes it as zero or ""
 * where an old file lacks it.
 */
#include "trace/tdc/fields.h"
#include "trace/tdc/wire.h"

enum field_kind {
	FIELD_END,
	FIELD_NUMBER,
	FIELD_ID, /* stored plus one, which makes ID_UNKNOWN 0 */
	FIELD_STRING,
	FIELD_BYTES, /* a pointer, and a size_t after it */
	FIELD_BUILD_ID, /* of the struct file_id at the offset */
};

struct field {
	u8 kind;
	u8 offset;
	u8 size;
	u32 limit; /* if not 0, a record whose value is this or more is of a later version */
};

#define FIELD(kind, member, limit)                                                                 \
	{                                                                                          \
		kind, offsetof(struct record, member), sizeof(((struct record *)0)->member), limit \
	}
#define NUMBER(member) FIELD(FIELD_NUMBER, member, 0)
#define BELOW(member, limit) FIELD(FIELD_NUMBER, member, limit)
#define ID(member) FIELD(FIELD_ID, member, 0)
#define STRING(member) FIELD(FIELD_STRING, member, 0)
#define BYTES(member) FIELD(FIELD_BYTES, member, 0)
#define FILE_ID(id)                                                                         \
	STRING(id.path), FIELD(FIELD_BUILD_ID, id, 0), NUMBER(id.device), NUMBER(id.inode), \
		NUMBER(id.size), NUMBER(id.mtime_ns)

#define MAX_FIELDS 16

static const struct field common[MAX_FIELDS] = {
	NUMBER(time),
	FIELD(FIELD_ID, cpu, MAX_CPUS + 1),
	ID(pid),
	ID(tid),
};

static const struct record_fields {
	enum record_type type;
	struct field fields[MAX_FIELDS];
} record_fields[] = {
	{ RECORD_HOST,
	  { NUMBER(host.machine), NUMBER(host.flags), NUMBER(host.page_size),
	    BELOW(host.nr_cpus, MAX_CPUS + 1), NUMBER(host.stack_limit), NUMBER(host.chain_limit),
	    NUMBER(host.pointer_mask), NUMBER(host.realtime), STRING(host.backend),
	    STRING(host.kernel_release), STRING(host.kernel_build_id), STRING(host.command),
	    STRING(host.name), NUMBER(host.recording) } },
	{ RECORD_COUNTER,
	  { BELOW(counter.id, MAX_COUNTERS), BELOW(counter.group, MAX_COUNTERS),
	    NUMBER(counter.flags), NUMBER(counter.frequency), NUMBER(counter.period),
	    STRING(counter.name), STRING(counter.value) } },
	{ RECORD_THREAD,
	  { BELOW(thread.change, THREAD_EXEC + 1),
	    BELOW(thread.activity, TRACEDEC_UNINTERRUPTIBLE + 1), STRING(thread.comm),
	    STRING(thread.command) } },
	{ RECORD_FORK, { ID(fork.parent_pid), ID(fork.parent_tid) } },
	{ .type = RECORD_EXIT },
	{ RECORD_MAP,
	  { BELOW(map.kind, MAP_KIND_KERNEL + 1), NUMBER(map.start), NUMBER(map.size),
	    NUMBER(map.offset), FILE_ID(map.file), NUMBER(map.file.text_bias),
	    NUMBER(map.unchecked) } },
	{ RECORD_UNMAP, { NUMBER(unmap.start), NUMBER(unmap.size), NUMBER(unmap.before) } },
	{ RECORD_CGROUP, { STRING(cgroup.path) } },
	{ RECORD_KERNEL_SYMBOL,
	  { NUMBER(symbol.start), NUMBER(symbol.size), STRING(symbol.name), STRING(symbol.module),
	    STRING(symbol.build_id) } },
	{ RECORD_LOSS,
	  { BELOW(loss.cause, NR_LOSS_CAUSES), NUMBER(loss.count), NUMBER(loss.since),
	    NUMBER(loss.counter) } },
	{ RECORD_NOTE, { STRING(note.code), STRING(note.message) } },
	{ .type = RECORD_END },
	{ RECORD_FILE,
	  { FILE_ID(file.file), NUMBER(file.total), NUMBER(file.offset), BYTES(file.data) } },
	{ RECORD_JIT,
	  { BELOW(jit.origin, JIT_DUMP + 1), NUMBER(jit.space_time), NUMBER(jit.start),
	    NUMBER(jit.size), STRING(jit.name), BYTES(jit.details) } },
	{ RECORD_KERNEL_CODE,
	  { BELOW(code.kind, KERNEL_ORC_ENTRIES + 1), NUMBER(code.format), NUMBER(code.address),
	    STRING(code.module), BYTES(code.data) } },
	{ RECORD_FUNCTION,
	  { NUMBER(function.id), STRING(function.name), STRING(function.module),
	    STRING(function.file) } },
};

struct bytes {
	const void *data;
	size_t size;
};

static const struct field *fields_of(u64 type)
{
	for (size_t i = 0; i < ARRAY_SIZE(record_fields); i++) {
		if (record_fields[i].type == type)
			return record_fields[i].fields;
	}
	return NULL;
}

static void put_bytes(struct buffer *out, struct bytes bytes)
{
	buffer_varint(out, bytes.size);
	buffer_append(out, bytes.data, bytes.size);
}

static void put_fields(struct buffer *out, const struct field *field, const struct record *record)
{
	for (; field && field->kind != FIELD_END; field++) {
		const void *member = (const u8 *)record + field->offset;
		const struct file_id *file = member;
		struct bytes bytes;
		const char *text;
		u64 number = 0;

		switch (field->kind) {
		case FIELD_NUMBER:
		case FIELD_ID:
			memcpy(&number, member, field->size);
			buffer_varint(out, field->kind == FIELD_ID ? (u32)(number + 1) : number);
			break;
		case FIELD_STRING:
			memcpy(&text, member, sizeof(text));
			buffer_append(out, text, text ? strlen(text) : 0);
			buffer_byte(out, 0);
			break;
		case FIELD_BYTES:
			memcpy(&bytes, member, sizeof(bytes));
			put_bytes(out, bytes);
			break;
		default:
			put_bytes(out, (struct bytes){ file->build_id, file->build_id_size });
		}
	}
}

void fields_encode(struct buffer *out, const struct record *record)
{
	size_t start;

	buffer_varint(out, record->type);
	start = sized_begin(out);
	put_fields(out, common, record);
	put_fields(out, fields_of(record->type), record);
	sized_end(out, start);
}

static struct bytes get_bytes(struct cursor *cur)
{
	u64 size = cursor_left(cur) ? cursor_varint(cur) : 0;
	const void *data = cursor_take(cur, size);

	return (struct bytes){ data, data ? size : 0 };
}

static bool get_fields(struct cursor *cur, const struct field *field, struct record *record)
{
	for (; field->kind != FIELD_END; field++) {
		void *member = (u8 *)record + field->offset;
		struct file_id *file = member;
		struct bytes bytes;
		const char *text;
		u64 number;

		switch (field->kind) {
		case FIELD_NUMBER:
		case FIELD_ID:
			number = cursor_left(cur) ? cursor_varint(cur) : 0;
			if (field->limit && number >= field->limit)
				return false;
			number -= field->kind == FIELD_ID;
			memcpy(member, &number, field->size);
			break;
		case FIELD_STRING:
			text = cursor_left(cur) ? cursor_string(cur) : "";
			memcpy(member, &text, sizeof(text));
			break;
		case FIELD_BYTES:
			bytes = get_bytes(cur);
			memcpy(member, &bytes, sizeof(bytes));
			break;
		default:
			bytes = get_bytes(cur);
			file->build_id_size = min(bytes.size, (size_t)MAX_BUILD_ID);
			if (bytes.size)
				memcpy(file->build_id, bytes.data, file->build_id_size);
		}
	}
	return true;
}

bool fields_decode(struct cursor *cur, struct record *record)
{
	u64 type = cursor_varint(cur);
	struct cursor body = cursor_split(cur, cursor_varint(cur));
	const struct field *fields = fields_of(type);
	bool known;

	if (!fields || cur->failed)
		return false;
	memset(record, 0, sizeof(*record));
	record->type = type;
	known = get_fields(&body, common, record) && get_fields(&body, fields, record);
	if (body.failed)
		cursor_fail(cur);
	return known && !body.failed;
}
