// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/python/qualified_names.h"

#define WORD sizeof(u64)

/* The same in 3.9 and 3.10. */
#define DICT_KEYS 32
#define KEYS_SIZE 8
#define KEYS_COUNT 32
#define KEYS_INDICES 40
#define ENTRY_WORDS 3 /* the hash, the key and the value */
#define TUPLE_ITEMS 24
#define TYPE_FLAGS 168
#define TYPE_DICT 264
#define TYPE_IS_HEAP_TYPE BIT(9)
#define TYPE_IS_METACLASS BIT(31)
#define CODE_CONSTANTS 56
#define WRAPPED 16 /* in a cell, a classmethod and a staticmethod; a property has three */

#define MAX_DEPTH 16
#define MAX_ITEMS 2048
#define MAX_OBJECTS 200000

/* The part of the read budget that is left for the names themselves. */
#define RESERVED_READS (MAX_READ_BUDGET / 5)

/* For a code object, @code_slot and @name_slot are where it and its name are referred to. */
struct known_object {
	u64 address;
	u64 code_slot;
	u64 name_slot;
	bool searched;
};

struct search {
	struct table *objects;
	struct runtime_process *process;
	const struct python_layout *layout;
	u64 function_type, code_type, property_type, wrapper_types[3];
	int error;
};

void python_qualified_names_init(struct python_qualified_names *names)
{
	names->objects = TABLE(struct known_object, address);
}

void python_qualified_names_free(struct python_qualified_names *names)
{
	table_free(&names->objects);
}

static bool may_go_on(const struct search *search)
{
	return !search->error && search->process->read_budget > RESERVED_READS;
}

/* Returns 0 if the word cannot be read. */
static u64 load(const struct search *search, u64 address)
{
	u64 word;

	return address >= 4 * KIB && runtime_read_word(search->process, address, &word) ? word : 0;
}

/* Returns NULL if the words cannot be read. */
static u64 *load_array(struct search *search, u64 address, size_t count)
{
	u64 *words = count ? malloc(count * WORD) : NULL;

	if (count && !words)
		search->error = -ENOMEM;
	if (words && runtime_read(search->process, address, words, count * WORD))
		return words;
	free(words);
	return NULL;
}

static struct known_object *add_object(struct search *search, u64 address)
{
	struct known_object *object = table_add(search->objects, &address);

	if (!object)
		search->error = -ENOMEM;
	return object;
}

/* functools.wraps() changes a function's name, so the one among the constants is preferred. */
static void add_name(struct search *search, u64 code, u64 code_slot, u64 name_slot, bool constant)
{
	struct known_object *object = add_object(search, code);

	if (object && (constant || !object->code_slot)) {
		object->code_slot = code_slot;
		object->name_slot = name_slot;
	}
}

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */
static u64 search_object(struct search *search, u64 address, unsigned int depth);

static void search_tuple(struct search *search, u64 tuple, unsigned int depth)
{
	size_t count = min(load(search, tuple + PY_OBJECT_SIZE), (u64)MAX_ITEMS);
	u64 *items = load_array(search, tuple + TUPLE_ITEMS, count);

	for (size_t i = 0; items && i < count; i++) {
		u64 slot = tuple + TUPLE_ITEMS + i * WORD;

		if (search_object(search, items[i], depth) == search->code_type && i + 1 < count)
			add_name(search, items[i], slot, slot + WORD, true);
	}
	free(items);
}

static void search_dict(struct search *search, u64 dict, unsigned int depth)
{
	u64 keys = load(search, dict + DICT_KEYS), size = load(search, keys + KEYS_SIZE);
	size_t count = min(load(search, keys + KEYS_COUNT), (u64)MAX_ITEMS);
	u64 indices = size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
	u64 *entries = load_array(search, keys + KEYS_INDICES + indices, count * ENTRY_WORDS);

	for (size_t i = 1; entries && i <= count; i++)
		search_object(search, entries[i * ENTRY_WORDS - 1], depth);
	free(entries);
}

/* A decorated function is in the closure of its wrapper. */
static void search_function(struct search *search, u64 function, unsigned int depth)
{
	u64 code_slot = function + search->layout->function.code, code = load(search, code_slot);

	add_name(search, code, code_slot, function + search->layout->function.name, false);
	search_object(search, code, depth);
	search_tuple(search, load(search, function + search->layout->function.closure), depth);
}

static void search_members(struct search *search, u64 address, u64 type, unsigned int depth)
{
	size_t wrapped = type == search->property_type ? 3 : 0;

	for (size_t i = 0; i < ARRAY_SIZE(search->wrapper_types); i++)
		wrapped += type == search->wrapper_types[i];
	for (size_t i = 0; i < wrapped; i++)
		search_object(search, load(search, address + WRAPPED + i * WORD), depth);
	if (type == search->function_type)
		search_function(search, address, depth);
	else if (type == search->code_type)
		search_tuple(search, load(search, address + CODE_CONSTANTS), depth);
	else if (load(search, type + TYPE_FLAGS) & TYPE_IS_METACLASS &&
		 load(search, address + TYPE_FLAGS) & TYPE_IS_HEAP_TYPE)
		search_dict(search, load(search, address + TYPE_DICT), depth);
}

/* Returns the object's type. An object counts as searched only if its search has finished. */
static u64 search_object(struct search *search, u64 address, unsigned int depth)
{
	struct known_object *object;
	u64 type;

	if (!address || depth > MAX_DEPTH || !may_go_on(search))
		return 0;
	object = add_object(search, address);
	if (!object || object->searched)
		return object && object->code_slot ? search->code_type : 0;
	object->searched = true;
	type = load(search, address + PY_OBJECT_TYPE);
	if (type)
		search_members(search, address, type, depth + 1);
	object = table_find(search->objects, &address);
	object->searched = may_go_on(search);
	return type;
}
/* NOLINTEND(misc-no-recursion) */

/* The slots may be stale, since the object that had them may have been freed. */
static u64 name_of(const struct search *search, u64 code)
{
	const struct known_object *object = table_find(search->objects, &code);

	if (!object || load(search, object->code_slot) != code)
		return 0;
	return load(search, object->name_slot);
}

int python_qualified_names_find(struct python_qualified_names *names,
				struct runtime_process *process, const struct python_layout *layout,
				u64 globals, u64 code, u64 *string)
{
	struct search search = {
		.objects = &names->objects,
		.process = process,
		.layout = layout,
		.function_type = runtime_symbol(process, "PyFunction_Type"),
		.code_type = runtime_symbol(process, "PyCode_Type"),
		.property_type = runtime_symbol(process, "PyProperty_Type"),
		.wrapper_types = { runtime_symbol(process, "PyCell_Type"),
				   runtime_symbol(process, "PyClassMethod_Type"),
				   runtime_symbol(process, "PyStaticMethod_Type") },
	};

	if (names->objects.count > MAX_OBJECTS)
		table_clear(&names->objects);
	*string = name_of(&search, code);
	if (!*string && may_go_on(&search)) {
		search_dict(&search, globals, 0);
		*string = name_of(&search, code);
	}
	return search.error;
}
