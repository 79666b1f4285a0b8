// SPDX-License-Identifier: GPL-2.0-only
#include <unistr.h>

#include "runtime/python/code.h"
#include "runtime/remote_list.h"

#define MAX_LINE_TABLE (1 * MIB)
#define MAX_CACHE_BYTES (32 * MIB)
#define MAX_INHERITED 4096 /* entries, which each fork copies */
#define EXPIRY_NS (10 * NSEC_PER_SEC)
#define ENTRY_BYTES 256 /* an entry with its structs, but without names and lines */

/* The bits of PyASCIIObject.state */
#define STRING_KIND(state) ((state) >> 2 & 7)
#define STRING_COMPACT BIT(5)
#define STRING_ASCII BIT(6)

/* From 3.14 a reference count has 32 bits, and the top 16 bits of its word are flags. */
#define REFERENCE_FLAGS (0xffffULL << 48)

#define REPLACEMENT_CHARACTER 0xfffd

struct code_entry {
	u64 address;
	u64 cookie;
	struct python_code *code; /* NULL if it could not be read in the drain at @used */
	u64 used;
};

/* The bytes of a PyCodeObject that the walk reads. */
struct code_object {
	u64 words[32];
};

static u64 word_at(const struct code_object *object, size_t offset)
{
	return object->words[offset / sizeof(u64)];
}

static size_t code_bytes(const struct python_code *code)
{
	if (!code)
		return 0;
	return strlen(code->function->name) + 2 * strlen(code->function->file) +
	       code->lines.ranges.count * sizeof(struct python_line_range);
}

static void code_put(struct python_code *code)
{
	if (!code || --code->references)
		return;
	free(code->function);
	array_free(&code->lines.ranges);
	free(code);
}

void python_code_cache_init(struct python_code_cache *cache)
{
	*cache = (struct python_code_cache){ .entries = TABLE(struct code_entry, cookie) };
	python_qualified_names_init(&cache->qualified_names);
}

void python_code_cache_free(struct python_code_cache *cache)
{
	struct code_entry *entry;

	table_for_each(entry, &cache->entries)
		code_put(entry->code);
	table_free(&cache->entries);
	python_qualified_names_free(&cache->qualified_names);
	cache->bytes = 0;
}

bool python_code_cache_inherit(struct python_code_cache *cache,
			       const struct python_code_cache *parent)
{
	const struct code_entry *from;

	table_for_each(from, &parent->entries) {
		struct code_entry *to;

		if (cache->entries.count == MAX_INHERITED)
			break;
		if (!from->code)
			continue;
		to = table_add(&cache->entries, from);
		if (!to)
			return false;
		*to = *from;
		to->code->references++;
		cache->bytes += ENTRY_BYTES + code_bytes(to->code);
	}
	return true;
}

void python_code_cache_expire(struct python_code_cache *cache, u64 now)
{
	if (now - cache->last_expiry < EXPIRY_NS)
		return;
	for (size_t i = cache->entries.count; i--;) {
		struct code_entry *entry = table_at(&cache->entries, i);

		if (entry->used >= cache->last_expiry)
			continue;
		cache->bytes -= ENTRY_BYTES + code_bytes(entry->code);
		code_put(entry->code);
		table_remove(&cache->entries, entry);
	}
	python_qualified_names_free(&cache->qualified_names);
	cache->last_expiry = now;
}

/* Reads a str as UTF-8, and cuts it to fit. */
static bool read_string(struct runtime_process *process, const struct python_layout *layout,
			u64 address, char text[MAX_MANAGED_NAME])
{
	u64 header[PY_STRING_STATE / sizeof(u64) + 1], state, length;
	u8 characters[MAX_MANAGED_NAME * sizeof(u32)];
	size_t used = 0, width;
	struct cursor cur;

	if (!runtime_read(process, address, header, sizeof(header)))
		return false;
	state = header[PY_STRING_STATE / sizeof(u64)];
	length = min(header[PY_OBJECT_SIZE / sizeof(u64)], (u64)MAX_MANAGED_NAME);
	width = STRING_KIND(state);
	if (width != 1 && width != 2 && width != 4)
		return false;
	/* An instance of a subclass of str has a pointer to its characters. */
	address += state & STRING_COMPACT && state & STRING_ASCII ? layout->ascii_data :
								    layout->compact_data;
	if ((!(state & STRING_COMPACT) && !runtime_read_word(process, address, &address)) ||
	    !runtime_read(process, address, characters, length * width))
		return false;

	for (cur = cursor_over(characters, length * width); cursor_left(&cur);) {
		u32 character = width == 1 ? cursor_u8(&cur) :
				width == 2 ? cursor_u16(&cur) :
					     cursor_u32(&cur);
		int room = (int)(MAX_MANAGED_NAME - 1 - used);
		int size = u8_uctomb((u8 *)text + used, character, room);

		/* A file name that is not UTF-8 holds lone surrogates. */
		if (size == -1)
			size = u8_uctomb((u8 *)text + used, REPLACEMENT_CHARACTER, room);
		if (size < 0)
			break;
		used += size;
	}
	text[used] = '\0';
	return true;
}

/* A table that cannot be read leaves the code without lines. False if memory ran out. */
static bool read_lines(struct runtime_process *process, const struct python_layout *layout,
		       u64 address, struct python_code *code)
{
	bool done = true;
	u8 *encoded;
	u64 size;

	if (!runtime_read_word(process, address + PY_OBJECT_SIZE, &size) || size > MAX_LINE_TABLE)
		return true;
	encoded = malloc(size + 1);
	if (!encoded)
		return false;
	if (runtime_read(process, address + PY_BYTES_DATA, encoded, size))
		done = python_line_table_decode(&code->lines, layout->line_format,
						cursor_over(encoded, size), code->first_line);
	free(encoded);
	return done;
}

/* A program that embeds Python may have its own copy of PyCode_Type, by a copy relocation. */
static bool is_code_type(struct python_code_cache *cache, struct runtime_process *process, u64 type)
{
	u64 name, expected;

	if (type != cache->code_type && runtime_read_word(process, type + PY_TYPE_NAME, &name) &&
	    runtime_read_word(process, runtime_symbol(process, "PyCode_Type") + PY_TYPE_NAME,
			      &expected) &&
	    name == expected)
		cache->code_type = type;
	return type && type == cache->code_type;
}

/* An object that is being freed has no references. Then its allocator writes a pointer there. */
static bool is_live_code(struct python_code_cache *cache, struct runtime_process *process,
			 const struct code_object *object)
{
	u64 references = object->words[0] & ~REFERENCE_FLAGS;

	return references && references <= UINT32_MAX &&
	       is_code_type(cache, process, word_at(object, PY_OBJECT_TYPE));
}

/* Replaces a plain @name with the qualified one, if that is found. */
static int qualify(struct python_code_cache *cache, struct runtime_process *process,
		   const struct python_layout *layout, u64 globals, u64 code,
		   char name[MAX_MANAGED_NAME])
{
	char qualified[MAX_MANAGED_NAME];
	const char *dot;
	u64 string;
	int ret = python_qualified_names_find(&cache->qualified_names, process, layout, globals,
					      code, &string);

	if (!string || !read_string(process, layout, string, qualified))
		return ret;
	dot = strrchr(qualified, '.');
	if (dot && !strcmp(dot + 1, name))
		memcpy(name, qualified, strlen(qualified) + 1);
	return ret;
}

static int read_code(struct python_code_cache *cache, struct runtime_process *process,
		     const struct python_layout *layout, const struct tracecap_list_walk *walk,
		     u64 globals, struct code_entry *entry)
{
	char name[MAX_MANAGED_NAME], file[MAX_MANAGED_NAME];
	struct code_object object;
	struct python_code *code;

	if (remote_list_cookie(process, walk, entry->address, &object) != entry->cookie ||
	    !read_string(process, layout, word_at(&object, layout->code.name), name) ||
	    !read_string(process, layout, word_at(&object, layout->code.file), file))
		return 0;
	if (layout->function.code && strcmp(name, "<module>") != 0 &&
	    qualify(cache, process, layout, globals, entry->address, name))
		return -ENOMEM;
	code = calloc(1, sizeof(*code));
	if (!code)
		return -ENOMEM;
	code->references = 1;
	memcpy(&code->first_line, (const u8 *)&object + layout->code.first_line, sizeof(u32));
	/* _Py_InitCleanup, which checks what __init__() returned. */
	code->internal = !code->first_line && !strcmp(name, "__init__");
	code->function = managed_function_new(name, file, file);
	if (!code->function ||
	    !read_lines(process, layout, word_at(&object, layout->code.lines), code)) {
		code_put(code);
		return -ENOMEM;
	}

	/* If the object still lives, so did all that it refers to while that was read. */
	if (remote_list_cookie(process, walk, entry->address, &object) == entry->cookie &&
	    is_live_code(cache, process, &object))
		entry->code = code;
	else
		code_put(code);
	return 0;
}

int python_code_find(struct python_code_cache *cache, struct runtime_process *process,
		     const struct python_layout *layout, const struct tracecap_list_walk *walk,
		     const struct tracecap_list_node *node, const struct python_code **code)
{
	struct code_entry key = { .address = node->words[PY_WORD_CODE] & ~(u64)walk->tag_mask,
				  .cookie = node->cookie };
	struct code_entry *entry = table_find(&cache->entries, &key);
	int ret = 0;

	*code = NULL;
	if (!entry) {
		if (!key.cookie)
			return 0;
		if (cache->bytes > MAX_CACHE_BYTES)
			python_code_cache_free(cache);
		entry = table_add(&cache->entries, &key);
		if (!entry)
			return -ENOMEM;
		cache->bytes += ENTRY_BYTES;
	}
	if (!entry->code && entry->used != process->now) {
		cache->last_miss = process->now;
		ret = read_code(cache, process, layout, walk, node->words[PY_WORD_ENTRY], entry);
		cache->bytes += code_bytes(entry->code);
	}
	entry->used = process->now;
	*code = entry->code;
	return ret;
}
