// SPDX-License-Identifier: GPL-2.0-only
/*
 * The header of perf.data, as tools/perf/Documentation/perf.data-file-format.txt has it.
 *
 * A seekable file starts with the attributes of its events and ends with "features", one section
 * for each bit of a bitmap. In pipe mode the same things come as records. A feature that is damaged
 * or cut off is passed over: the samples are worth having without it.
 */
#include <elf.h>
#include <sys/utsname.h>

#include "arch/arch.h"
#include "base/hash.h"
#include "import/perf_data/header.h"
#include "import/perf_data/tracepoint.h"

#define MAX_EVENT_IDS (1U << 22)
#define MAX_COMMAND 4096
#define BUILD_ID_FIELD 24
#define BUILD_ID_BYTES 20
#define MISC_BUILD_ID_SIZE (1U << 15)
#define EVENT_UPDATE_NAME 2

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_CLOCK_DATA = 29,
};

#define WANTED_FEATURES                                                                            \
	(BIT(FEATURE_TRACING_DATA) | BIT(FEATURE_BUILD_ID) | BIT(FEATURE_HOSTNAME) |               \
	 BIT(FEATURE_OSRELEASE) | BIT(FEATURE_ARCH) | BIT(FEATURE_NRCPUS) | BIT(FEATURE_CMDLINE) | \
	 BIT(FEATURE_EVENT_DESC) | BIT(FEATURE_DIR_FORMAT) | BIT(FEATURE_CLOCK_DATA))

/* A part of the file. */
struct section {
	u64 offset;
	u64 size;
};

struct event_id {
	u64 id;
	struct perf_event *event;
};

struct path_build_id {
	u64 path_hash;
	const char *path;
	u8 bytes[BUILD_ID_BYTES];
	u8 size; /* 0 if the path had several */
};

void perf_header_init(struct perf_header *header, const char *path)
{
	*header = (struct perf_header){
		.path = path,
		.file.path = path,
		.ids = TABLE(struct event_id, id),
		.build_ids = TABLE(struct path_build_id, path_hash),
		.arch = "",
		.hostname = "",
		.release = "",
		.command = "",
	};
}

void perf_header_free(struct perf_header *header)
{
	array_free(&header->events);
	table_free(&header->ids);
	table_free(&header->build_ids);
	arena_free(&header->arena);
}

static int add_event(struct perf_header *header, struct cursor attr, struct cursor ids,
		     struct tracedec_error *err)
{
	struct perf_event *event;

	if (header->events.count == MAX_COUNTERS)
		return fail(err, -E2BIG, "%s has more than %d events, which is the limit",
			    header->path, MAX_COUNTERS);
	header->nr_listed_ids += cursor_left(&ids) / sizeof(u64);
	if (header->nr_listed_ids > MAX_EVENT_IDS)
		return fail(err, -E2BIG, "%s has more than %u event ids, which is the limit",
			    header->path, MAX_EVENT_IDS);
	event = arena_alloc(&header->arena, sizeof(*event));
	if (!event || !array_push(&header->events, event))
		return fail_memory(err);
	*event = (struct perf_event){ .index = header->events.count - 1 };
	cursor_read(&attr, &event->attr, min(cursor_left(&attr), sizeof(event->attr)));

	while (cursor_left(&ids) >= sizeof(u64)) {
		u64 id = cursor_u64(&ids);
		struct event_id *entry = table_add(&header->ids, &id);

		if (!entry)
			return fail_memory(err);
		entry->event = event;
	}
	return 0;
}

static struct perf_event *event_by_id(const struct perf_header *header, u64 id)
{
	const struct event_id *entry = table_find(&header->ids, &id);

	return entry ? entry->event : NULL;
}

/* Copies text that ends at a NUL, or at the end of @text. */
static int keep_text(struct perf_header *header, struct cursor text, const char **to,
		     struct tracedec_error *err)
{
	const char *copy;

	if (!cursor_left(&text) || !*text.pos)
		return 0;
	copy = arena_copy(&header->arena, text.pos,
			  strnlen((const char *)text.pos, cursor_left(&text)));
	if (!copy)
		return fail_memory(err);
	*to = copy;
	return 0;
}

static struct cursor counted_string(struct cursor *cur)
{
	return cursor_split(cur, cursor_u32(cur));
}

static int name_event(struct perf_header *header, struct perf_event *event, struct cursor name,
		      struct tracedec_error *err)
{
	return event && !event->frozen ? keep_text(header, name, &event->name, err) : 0;
}

static int read_event_names(struct perf_header *header, struct cursor cur,
			    struct tracedec_error *err)
{
	u32 count = cursor_u32(&cur);
	u32 attr_size = cursor_u32(&cur);
	int ret = 0;

	for (u32 i = 0; i < count && !cur.failed && !ret; i++) {
		struct perf_event *event = NULL;
		struct cursor name, ids;
		u32 nr_ids;

		cursor_take(&cur, attr_size);
		nr_ids = cursor_u32(&cur);
		name = counted_string(&cur);
		ids = cursor_split(&cur, (u64)nr_ids * sizeof(u64));
		if (nr_ids)
			event = event_by_id(header, cursor_u64(&ids));
		if (!event && i < header->events.count)
			event = header->events.items[i];
		ret = name_event(header, event, name, err);
	}
	return ret;
}

static int read_command(struct perf_header *header, struct cursor cur, struct tracedec_error *err)
{
	u32 count = cursor_u32(&cur);
	struct buffer line = {};
	int ret;

	for (u32 i = 0; i < count && !cur.failed && line.size < MAX_COMMAND; i++) {
		struct cursor field = counted_string(&cur);
		const char *word = cursor_string(&field);

		buffer_printf(&line, "%s%s", i ? " " : "", word);
	}
	ret = line.failed ?
		      fail_memory(err) :
		      keep_text(header, cursor_over(line.data, line.size), &header->command, err);
	buffer_free(&line);
	return ret;
}

static int add_build_id(struct perf_header *header, u16 misc, struct cursor cur,
			struct tracedec_error *err)
{
	u16 mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct path_build_id *entry;
	u8 field[BUILD_ID_FIELD];
	u8 size = BUILD_ID_BYTES;
	const char *path;
	u64 hash;

	cursor_u32(&cur); /* the pid of a guest machine */
	cursor_read(&cur, field, sizeof(field));
	path = cursor_string(&cur);
	if (cur.failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return 0;

	/* Before Linux 5.11 there was no size, and shorter ids were padded with zeros. */
	if (misc & MISC_BUILD_ID_SIZE)
		size = min(field[BUILD_ID_BYTES], size);
	else
		while (size && !memcmp(field + size - 4, "\0\0\0", 4))
			size -= 4;

	/* perf lists the kernel under the path of its vmlinux if it found one. */
	if (mode == PERF_RECORD_MISC_KERNEL && path[0] != '[' && !strstr(path, ".ko"))
		path = PERF_KERNEL_NAME;

	hash = hash_bytes(path, strlen(path));
	entry = table_add(&header->build_ids, &hash);
	if (!entry)
		return fail_memory(err);
	if (entry->path) {
		if (entry->size != size || memcmp(entry->bytes, field, size) != 0)
			entry->size = 0;
		return 0;
	}
	entry->path = arena_strdup(&header->arena, path);
	if (!entry->path)
		return fail_memory(err);
	entry->size = size;
	memcpy(entry->bytes, field, size);
	return 0;
}

void perf_header_build_id(const struct perf_header *header, struct file_id *file)
{
	u64 hash = hash_bytes(file->path, strlen(file->path));
	const struct path_build_id *entry = table_find(&header->build_ids, &hash);

	if (entry && entry->size && !strcmp(entry->path, file->path)) {
		file->build_id_size = entry->size;
		memcpy(file->build_id, entry->bytes, entry->size);
	}
}

static int read_build_ids(struct perf_header *header, struct cursor cur, struct tracedec_error *err)
{
	struct perf_event_header entry;
	int ret = 0;

	while (!ret && cursor_read(&cur, &entry, sizeof(entry)) && entry.size >= sizeof(entry))
		ret = add_build_id(header, entry.misc,
				   cursor_split(&cur, entry.size - sizeof(entry)), err);
	return ret;
}

/* A version and a clock's id, then CLOCK_REALTIME and that clock at one moment. */
static void read_clock_data(struct perf_header *header, struct cursor cur)
{
	u32 version = cursor_u32(&cur);
	u64 realtime, time;

	cursor_u32(&cur);
	realtime = cursor_u64(&cur);
	time = cursor_u64(&cur);
	/* With "-k realtime" the two are the same, and 0 would mean that nothing is known. */
	if (version == 1 && !cur.failed)
		header->realtime_at_zero = realtime - time ?: 1;
}

static int read_feature(struct perf_header *header, u64 feature, struct cursor cur,
			struct tracedec_error *err)
{
	switch (feature) {
	case FEATURE_TRACING_DATA:
		return perf_tracepoints_read(header, cur, err);
	case FEATURE_BUILD_ID:
		return read_build_ids(header, cur, err);
	case FEATURE_HOSTNAME:
		return keep_text(header, counted_string(&cur), &header->hostname, err);
	case FEATURE_OSRELEASE:
		return keep_text(header, counted_string(&cur), &header->release, err);
	case FEATURE_ARCH:
		return keep_text(header, counted_string(&cur), &header->arch, err);
	case FEATURE_NRCPUS:
		header->nr_cpus = min(cursor_u32(&cur), (u32)MAX_CPUS);
		return 0;
	case FEATURE_CMDLINE:
		return read_command(header, cur, err);
	case FEATURE_EVENT_DESC:
		return read_event_names(header, cur, err);
	case FEATURE_CLOCK_DATA:
		read_clock_data(header, cur);
		return 0;
	case FEATURE_DIR_FORMAT:
		header->is_directory = true;
		return 0;
	default:
		return 0;
	}
}

static struct section take_section(struct cursor *cur)
{
	struct section section;

	cursor_read(cur, &section, sizeof(section));
	return section;
}

static bool file_holds(const struct perf_header *header, struct section section)
{
	return section.offset <= header->file_size &&
	       section.size <= header->file_size - section.offset;
}

/* Reads a section into @buf. The cursor over it has failed if the file does not hold it all. */
static int load(const struct perf_header *header, struct section section, struct buffer *buf,
		struct cursor *cur, struct tracedec_error *err)
{
	ssize_t got;

	*cur = (struct cursor){ .failed = true };
	if (!file_holds(header, section))
		return 0;
	if (section.size > MAX_PERF_SECTION)
		return fail(err, -E2BIG,
			    "%s has a header section of more than %zu MiB, which is the limit; "
			    "it is probably damaged",
			    header->path, MAX_PERF_SECTION / MIB);
	if (!buffer_reserve(buf, section.size))
		return fail_memory(err);
	got = perf_file_read_at(&header->file, buf->data, section.size, section.offset, err);
	if (got == (ssize_t)section.size)
		*cur = cursor_over(buf->data, section.size);
	return got < 0 ? (int)got : 0;
}

/* The list of their sections follows the data. We want none of those past the first 64. */
static int read_features(struct perf_header *header, u64 features, struct buffer *buf,
			 struct tracedec_error *err)
{
	struct section sections[64];
	size_t size = __builtin_popcountll(features) * sizeof(*sections);
	ssize_t got = perf_file_read_at(&header->file, sections, size, header->file.data_end, err);
	struct cursor list, body;
	int ret = 0;

	if (got < 0)
		return (int)got;
	for (list = cursor_over(sections, got); features && !ret; features &= features - 1) {
		struct section section = take_section(&list);
		int feature = __builtin_ctzll(features);

		if (list.failed || !file_holds(header, section)) {
			header->incomplete = true;
		} else if (BIT(feature) & WANTED_FEATURES) {
			if (feature == FEATURE_TRACING_DATA) /* the formats come first in it */
				section.size = min(section.size, MAX_PERF_SECTION);
			ret = load(header, section, buf, &body, err) ?:
				      read_feature(header, feature, body, err);
		}
	}
	return ret;
}

static int refuse_header(const struct perf_header *header, struct tracedec_error *err)
{
	return fail(err, -EINVAL,
		    "%s is a perf.data file whose header is cut off or damaged; "
		    "copy it or record it again",
		    header->path);
}

/* Each entry is an event's attributes, and the section of its ids. */
static int read_events(struct perf_header *header, struct section section, u64 entry_size,
		       struct buffer *buf, struct tracedec_error *err)
{
	struct buffer id_buf = {};
	struct cursor entries, ids;
	int ret = load(header, section, buf, &entries, err);

	if (!ret && (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(section) ||
		     cursor_left(&entries) < entry_size))
		return refuse_header(header, err);
	while (!ret && cursor_left(&entries) >= entry_size) {
		struct cursor attr = cursor_split(&entries, entry_size - sizeof(section));

		ret = load(header, take_section(&entries), &id_buf, &ids, err) ?:
			      add_event(header, attr, ids, err);
	}
	buffer_free(&id_buf);
	return ret;
}

static int read_sections(struct perf_header *header, struct cursor cur, struct buffer *buf,
			 struct tracedec_error *err)
{
	u64 entry_size = cursor_u64(&cur);
	struct section events = take_section(&cur);
	struct section data = take_section(&cur);
	int ret;

	take_section(&cur); /* event types, which perf no longer writes */
	if (cur.failed || data.offset > header->file_size)
		return refuse_header(header, err);
	ret = read_events(header, events, entry_size, buf, err);

	/* perf fills in the size, and appends the features, only when it ends in good order. */
	header->incomplete = !data.size || !file_holds(header, data);
	header->file.data_start = data.offset;
	header->file.data_end = header->incomplete ? header->file_size : data.offset + data.size;
	return ret || header->incomplete ? ret : read_features(header, cursor_u64(&cur), buf, err);
}

int perf_header_read(struct perf_header *header, struct input *input, struct tracedec_error *err)
{
	struct buffer buf = {};
	size_t size;
	const u8 *start = input_peek(input, &size);
	struct cursor cur = cursor_over(start, size);
	int ret;

	header->file.fd = input_file(input, &header->file_size, err);
	if (header->file.fd < 0)
		return header->file.fd;
	cursor_u64(&cur); /* the magic number */
	size = cursor_u64(&cur);
	ret = read_sections(header, cursor_split(&cur, size - 2 * sizeof(u64)), &buf, err);
	buffer_free(&buf);
	return ret;
}

int perf_header_update(struct perf_header *header, const struct perf_record *record,
		       struct tracedec_error *err)
{
	struct cursor cur = perf_record_cursor(record), attr = cur;
	struct perf_event *event;
	u64 kind, shift;

	switch (record->type) {
	case PERF_TOOL_ATTR:
		cursor_u32(&attr); /* its type, before its size */
		attr = cursor_split(&cur, cursor_u32(&attr) ?: PERF_ATTR_SIZE_VER0);
		return cur.failed ? 0 : add_event(header, attr, cur, err);
	case PERF_TOOL_TRACING_DATA:
		return perf_tracepoints_read(header, cur, err);
	case PERF_TOOL_BUILD_ID:
		return add_build_id(header, record->misc, cur, err);
	case PERF_TOOL_THREAD_MAP:
		header->system_wide = cursor_u64(&cur) == 1 && cursor_u32(&cur) == UINT32_MAX;
		return 0;
	case PERF_TOOL_EVENT_UPDATE:
		kind = cursor_u64(&cur);
		event = event_by_id(header, cursor_u64(&cur));
		return kind == EVENT_UPDATE_NAME ? name_event(header, event, cur, err) : 0;
	case PERF_TOOL_TIME_CONV:
		shift = cursor_u64(&cur);
		header->tick_ns = (double)cursor_u64(&cur) / (double)BIT(shift % 64);
		header->time_at_tick_zero = cursor_u64(&cur);
		return 0;
	case PERF_TOOL_FEATURE:
		kind = cursor_u64(&cur);
		return read_feature(header, kind, cur, err);
	default:
		return 0;
	}
}

struct perf_event *perf_header_event(const struct perf_header *header,
				     const struct perf_record *record)
{
	const u64 before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const u64 after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	struct cursor cur = perf_record_cursor(record);
	struct perf_event *first, *event;
	bool identifier;
	u64 type, id;

	if (!header->events.count)
		return NULL;
	first = header->events.items[0];
	type = first->attr.sample_type;
	identifier = type & PERF_SAMPLE_IDENTIFIER;
	if (header->events.count == 1 || !(identifier || (type & PERF_SAMPLE_ID)))
		return first;

	/* perf sees to it that the id lies at the same place for all events. */
	if (record->type == PERF_RECORD_SAMPLE) {
		cursor_take_array(&cur, identifier ? 0 : __builtin_popcountll(type & before), 8);
		id = cursor_u64(&cur);
		return id ? event_by_id(header, id) : first;
	}
	if (!first->attr.sample_id_all)
		return first;
	cursor_take(&cur, record->size - sizeof(u64) -
				  (identifier ? 0 : __builtin_popcountll(type & after) * 8));
	event = event_by_id(header, cursor_u64(&cur));
	return event ?: first;
}

bool perf_header_is_local(const struct perf_header *header)
{
	struct utsname host;

	return !uname(&host) && !strcmp(host.release, header->release) &&
	       !strcmp(host.nodename, header->hostname);
}

u16 perf_header_machine(const struct perf_header *header)
{
	const struct arch *arch = arch_by_name(header->arch);

	if (header->arch[0])
		return arch ? arch->machine : 0;

	/* A cut-off file has lost its features, but perf asks each machine for other registers. */
	array_for_each(event, &header->events) {
		arch = arch_by_perf_regs((*event)->attr.sample_regs_user);
		if (arch)
			return arch->machine;
	}
	return 0;
}
