// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "process/function_names.h"

struct function_entry {
	u32 id;
	u64 expires;
	struct function_record *function; /* its strings follow it */
};

struct function_names {
	struct table functions;
};

struct function_names *function_names_new(void)
{
	struct function_names *names = malloc(sizeof(*names));

	if (names)
		names->functions = TABLE(struct function_entry, id);
	return names;
}

void function_names_free(struct function_names *names)
{
	struct function_entry *entry;

	if (!names)
		return;
	table_for_each(entry, &names->functions)
		free(entry->function);
	table_free(&names->functions);
	free(names);
}

static struct function_record *copy_function(const struct function_record *from)
{
	struct function_record *copy = malloc(sizeof(*copy) + strlen(from->name) + 1 +
					      strlen(from->module) + 1 + strlen(from->file) + 1);
	char *name, *module, *file;

	if (!copy)
		return NULL;
	name = (char *)(copy + 1);
	module = stpcpy(name, from->name) + 1;
	file = stpcpy(module, from->module) + 1;
	stpcpy(file, from->file);
	*copy = (struct function_record){ from->id, name, module, file };
	return copy;
}

int function_names_add(struct function_names *names, const struct record *record)
{
	struct function_entry *entry = table_add(&names->functions, &record->function.id);

	if (!entry)
		return -ENOMEM;
	entry->expires = max(entry->expires, add_capped(record->time, FUNCTION_LIFETIME_NS));
	entry->function = entry->function ?: copy_function(&record->function);
	return entry->function ? 0 : -ENOMEM;
}

void function_names_expire(struct function_names *names, u64 time)
{
	for (size_t i = names->functions.count; i--;) {
		struct function_entry *entry = table_at(&names->functions, i);

		if (entry->expires >= time)
			continue;
		free(entry->function);
		table_remove(&names->functions, entry);
	}
}

const struct function_record *function_names_find(const struct function_names *names, u32 id)
{
	const struct function_entry *entry = table_find(&names->functions, &id);

	return entry && id != FUNCTION_NOT_READ ? entry->function : NULL;
}
