// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "agent/protocols/otlp_dictionary.h"
#include "base/table.h"
#include "output/export/protobuf.h"
#include "output/view.h"
#include "symbolize/intern.h"

/* The numbers are those of the dictionary's fields. */
enum table_field {
	MAPPINGS = 1,
	LOCATIONS,
	FUNCTIONS,
	LINKS,
	STRINGS,
	ATTRIBUTES,
	STACKS,
	END_OF_TABLES,
};

#define MAPPING_FILE 4
#define MAPPING_ATTRIBUTES 5
#define LOCATION_MAPPING 1
#define LOCATION_LINE 3
#define LINE_FUNCTION 1
#define LINE_NUMBER 2
#define FUNCTION_NAME 1
#define FUNCTION_FILE 3
#define ATTRIBUTE_KEY 1
#define ATTRIBUTE_VALUE 2
#define VALUE_STRING 1
#define STACK_LOCATIONS 1

struct known_frame {
	const struct tracedec_frame *frame;
	u64 location;
};

struct otlp_dictionary {
	struct intern *encodings;
	struct table tables[END_OF_TABLES]; /* of interned encodings */
	struct table frames;
	struct buffer bytes;
};

/* Takes an encoded entry, and frees it. */
static u64 index_of(struct otlp_dictionary *dictionary, enum table_field field,
		    struct buffer *entry)
{
	struct table *table = &dictionary->tables[field];
	const void *encoding = NULL, *slot = NULL;
	u32 known = table->count;
	u64 index = 0;

	if (entry->size && !entry->failed)
		encoding = intern(dictionary->encodings, NULL, entry->data, entry->size);
	if (encoding)
		slot = table_add(table, &encoding);
	if (slot)
		index = table_index(table, slot) + 1;
	dictionary->bytes.failed |= entry->failed || (entry->size && !slot);
	if (index > known)
		proto_nest(&dictionary->bytes, field, entry);
	buffer_free(entry);
	return index;
}

struct otlp_dictionary *otlp_dictionary_new(void)
{
	struct otlp_dictionary *dictionary = calloc(1, sizeof(*dictionary));

	if (dictionary)
		dictionary->encodings = intern_new();
	if (!dictionary || !dictionary->encodings) {
		free(dictionary);
		return NULL;
	}
	dictionary->frames = TABLE(struct known_frame, frame);
	for (u32 field = MAPPINGS; field < END_OF_TABLES; field++) {
		dictionary->tables[field] = TABLE_OF_KEYS(const void *);
		proto_nest(&dictionary->bytes, field, &(struct buffer){});
	}
	return dictionary;
}

void otlp_dictionary_finish(struct otlp_dictionary *dictionary, struct buffer *out, u32 field)
{
	proto_nest(out, field, &dictionary->bytes);
	for (u32 i = MAPPINGS; i < END_OF_TABLES; i++)
		table_free(&dictionary->tables[i]);
	table_free(&dictionary->frames);
	buffer_free(&dictionary->bytes);
	intern_free(dictionary->encodings);
	free(dictionary);
}

u64 otlp_string(struct otlp_dictionary *dictionary, const char *text)
{
	struct buffer entry = {};

	text_append(&entry, text ?: "");
	return index_of(dictionary, STRINGS, &entry);
}

static void nest_and_free(struct buffer *out, u32 field, struct buffer *part)
{
	proto_nest(out, field, part);
	buffer_free(part);
}

u64 otlp_attribute(struct otlp_dictionary *dictionary, const char *key, const char *value)
{
	struct buffer entry = {}, any = {}, text = {};

	text_append(&text, value);
	nest_and_free(&any, VALUE_STRING, &text);
	proto_number(&entry, ATTRIBUTE_KEY, otlp_string(dictionary, key));
	nest_and_free(&entry, ATTRIBUTE_VALUE, &any);
	return index_of(dictionary, ATTRIBUTES, &entry);
}

static u64 mapping_of(struct otlp_dictionary *dictionary, const struct tracedec_module *module)
{
	struct buffer entry = {};

	if (!module)
		return 0;
	proto_number(&entry, MAPPING_FILE, otlp_string(dictionary, module->path));
	if (*module->build_id)
		proto_number(&entry, MAPPING_ATTRIBUTES,
			     otlp_attribute(dictionary, "process.executable.build_id.gnu",
					    module->build_id));
	return index_of(dictionary, MAPPINGS, &entry);
}

static u64 new_location(struct otlp_dictionary *dictionary, const struct tracedec_frame *frame)
{
	struct buffer entry = {}, line = {}, function = {};

	proto_number(&function, FUNCTION_NAME, otlp_string(dictionary, frame->name));
	proto_number(&function, FUNCTION_FILE, otlp_string(dictionary, frame->file));
	proto_number(&line, LINE_FUNCTION, index_of(dictionary, FUNCTIONS, &function));
	proto_number(&line, LINE_NUMBER, frame->line);
	proto_number(&entry, LOCATION_MAPPING, mapping_of(dictionary, frame->module));
	nest_and_free(&entry, LOCATION_LINE, &line);
	return index_of(dictionary, LOCATIONS, &entry);
}

static u64 location_of(struct otlp_dictionary *dictionary, const struct tracedec_frame *frame)
{
	struct known_frame *known = table_add(&dictionary->frames, &frame);

	dictionary->bytes.failed |= !known;
	if (known && !known->location)
		known->location = new_location(dictionary, frame);
	return known ? known->location : 0;
}

static u64 location_of_text(struct otlp_dictionary *dictionary, const char *text)
{
	return new_location(dictionary, &(struct tracedec_frame){ .name = text });
}

u64 otlp_stack(struct otlp_dictionary *dictionary, const struct tracedec_entry *entry)
{
	const char *incomplete = entry_incomplete_label(entry);
	struct buffer stack = {}, list = {};

	for (const struct tracedec_stack *at = entry->stack; at; at = at->caller)
		buffer_varint(&list, location_of(dictionary, at->frame));
	if (!entry->stack)
		buffer_varint(&list, location_of_text(dictionary, NO_STACK));
	if (incomplete)
		buffer_varint(&list, location_of_text(dictionary, incomplete));
	nest_and_free(&stack, STACK_LOCATIONS, &list);
	return index_of(dictionary, STACKS, &stack);
}
