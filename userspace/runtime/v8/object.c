// SPDX-License-Identifier: GPL-2.0-only
/* Reading the objects of V8's heap. Each begins with a pointer to its Map, which gives its type. */
#include <unistr.h>

#include "runtime/v8/v8.h"

#define MAX_ARRAY_SIZE (4 * MIB)

/* The instance type of a string is a set of bits. */
#define STRING_REPRESENTATION 7
#define STRING_ONE_BYTE 8
#define STRING_UNCACHED 16

enum string_representation {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
};

/* What the two fields hold depends on the representation. */
#define STRING_LENGTH 12
#define STRING_FIRST 16
#define STRING_SECOND 24

#define MAX_STRING_PARTS 1024
#define UNITS_PER_READ 8192

struct map_type {
	u64 map;
	u16 type;
};

struct string_part {
	u64 pointer;
	u32 start; /* where a slice begins in it */
	u32 limit;
};

struct name_buffer {
	u16 units[MAX_MANAGED_NAME];
	size_t count;
};

void *v8_alloc(struct v8 *v8, size_t size)
{
	void *memory = calloc(1, size);

	v8->cached_bytes += size;
	v8->out_of_memory |= !memory;
	return memory;
}

void *v8_table_add(struct v8 *v8, struct table *table, const void *key)
{
	u32 count = table->count;
	void *entry = table_add(table, key);

	v8->cached_bytes += (size_t)(table->count - count) * (table->entry_size + 16);
	v8->out_of_memory |= !entry;
	return entry;
}

void v8_objects_init(struct v8 *v8)
{
	v8->map_types = TABLE(struct map_type, map);
}

/* The Maps of strings and of the types that we know are read-only. Any other may be freed. */
static bool has_fixed_map(const struct v8 *v8, u16 type)
{
	for (size_t i = 0; i < NR_V8_TYPES; i++) {
		if (type == v8->layout.types[i])
			return true;
	}
	return type && type < FIRST_NONSTRING_TYPE;
}

bool v8_map_type(struct v8 *v8, u64 map, u16 *type)
{
	struct map_type *known = table_find(&v8->map_types, &map);

	if (known) {
		*type = known->type;
		return true;
	}
	if (!v8_is_pointer(map) ||
	    !runtime_read(v8->process, map - 1 + MAP_INSTANCE_TYPE, type, sizeof(*type)))
		return false;
	known = has_fixed_map(v8, *type) ? v8_table_add(v8, &v8->map_types, &map) : NULL;
	if (known)
		known->type = *type;
	return true;
}

bool v8_read_any(struct v8 *v8, u64 pointer, size_t size, struct v8_object *object)
{
	*object = (struct v8_object){ .address = pointer - 1 };
	return v8_is_pointer(pointer) &&
	       runtime_read(v8->process, object->address, object->bytes,
			    min(size, sizeof(object->bytes))) &&
	       v8_map_type(v8, v8_field(object, 0), &object->type);
}

bool v8_read(struct v8 *v8, u64 pointer, enum v8_type type, size_t size, struct v8_object *object)
{
	return v8_read_any(v8, pointer, size, object) && v8_is(v8, object, type);
}

u64 v8_read_field(struct v8 *v8, u64 pointer, size_t offset)
{
	u64 word;

	return v8_is_pointer(pointer) &&
			       runtime_read_word(v8->process, pointer - 1 + offset, &word) ?
		       word :
		       0;
}

void *v8_read_bytes(struct v8 *v8, u64 address, size_t size)
{
	void *bytes;

	if (!size || size > MAX_ARRAY_SIZE)
		return NULL;
	bytes = malloc(size);
	v8->out_of_memory |= !bytes;
	if (bytes && runtime_read(v8->process, address, bytes, size))
		return bytes;
	free(bytes);
	return NULL;
}

void *v8_read_byte_array(struct v8 *v8, u64 pointer, size_t *size)
{
	struct v8_object array;
	void *bytes = NULL;

	if (v8_read_any(v8, pointer, ARRAY_DATA, &array) &&
	    (v8_is(v8, &array, V8_BYTE_ARRAY) || v8_is(v8, &array, V8_TRUSTED_BYTE_ARRAY)))
		bytes = v8_read_bytes(v8, array.address + ARRAY_DATA,
				      v8_smi(v8_field(&array, ARRAY_LENGTH)));
	*size = bytes ? v8_smi(v8_field(&array, ARRAY_LENGTH)) : 0;
	return bytes;
}

static bool read_units(struct v8 *v8, u64 address, size_t width, size_t count,
		       void (*take)(void *context, const u16 *units, size_t count), void *context)
{
	u16 units[UNITS_PER_READ];
	u8 bytes[UNITS_PER_READ];

	for (size_t done = 0, part; done < count; done += part) {
		part = min(count - done, (size_t)UNITS_PER_READ);
		if (!runtime_read(v8->process, address + done * width,
				  width == 1 ? (void *)bytes : units, part * width))
			return false;
		for (size_t i = 0; width == 1 && i < part; i++)
			units[i] = bytes[i];
		take(context, units, part);
	}
	return true;
}

/* Where the characters of a string that holds its own are, or 0. */
static u64 characters_of(struct v8 *v8, const struct v8_object *string)
{
	switch (string->type & STRING_REPRESENTATION) {
	case STRING_SEQUENTIAL:
		return string->address + STRING_FIRST;
	case STRING_EXTERNAL:
		return string->type & STRING_UNCACHED ?
			       0 :
			       v8_read_field(v8, string->address + 1, STRING_SECOND);
	default:
		return 0;
	}
}

bool v8_read_string(struct v8 *v8, u64 pointer, size_t limit,
		    void (*take)(void *context, const u16 *units, size_t count), void *context)
{
	struct string_part parts[MAX_STRING_PARTS + 1] = { { pointer, 0, UINT32_MAX } };
	size_t depth = 1;

	for (size_t visited = 0; depth && limit; visited++) {
		struct string_part part = parts[--depth];
		struct v8_object string;
		size_t length, width;
		u64 characters;

		if (visited == MAX_STRING_PARTS ||
		    !v8_read_any(v8, part.pointer, STRING_FIRST, &string) ||
		    string.type >= FIRST_NONSTRING_TYPE)
			return false;
		length = min((u32)v8_field(&string, STRING_LENGTH), part.limit);
		switch (string.type & STRING_REPRESENTATION) {
		case STRING_CONS:
			parts[depth++] = (struct string_part){
				v8_read_field(v8, part.pointer, STRING_SECOND), 0, length
			};
			break;
		case STRING_SLICED:
			part.start = v8_smi(v8_read_field(v8, part.pointer, STRING_SECOND));
			break;
		case STRING_THIN:
			break;
		default:
			width = string.type & STRING_ONE_BYTE ? 1 : 2;
			length = min(length, limit);
			limit -= length;
			characters = characters_of(v8, &string);
			if (!characters || !read_units(v8, characters + part.start * width, width,
						       length, take, context))
				return false;
			continue;
		}
		parts[depth++] =
			(struct string_part){ v8_read_field(v8, part.pointer, STRING_FIRST),
					      part.start, length };
	}
	return true;
}

static void append_units(void *context, const u16 *units, size_t count)
{
	struct name_buffer *buffer = context;

	memcpy(buffer->units + buffer->count, units, count * sizeof(*units));
	buffer->count += count;
}

bool v8_read_name(struct v8 *v8, u64 pointer, char *name)
{
	struct name_buffer buffer = {};
	size_t length = 0;

	*name = '\0';
	if (!v8_read_string(v8, pointer, ARRAY_SIZE(buffer.units), append_units, &buffer))
		return false;
	for (size_t i = 0; i < buffer.count;) {
		ucs4_t character;
		int size;

		i += u16_mbtouc(&character, buffer.units + i, buffer.count - i);
		size = u8_uctomb((u8 *)name + length, character ?: 0xfffd,
				 (int)(MAX_MANAGED_NAME - length));
		if (size < 0)
			break;
		length += size;
	}
	name[length] = '\0';
	return true;
}
