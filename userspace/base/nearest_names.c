// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/nearest_names.h"

#define FAR SIZE_MAX

/* One edit counts as much as this many characters around a name that is found whole. */
#define EDIT_COST 8

/* Levenshtein's distance, without regard to case. Both are shorter than NEAREST_NAME_SIZE. */
static size_t count_edits(const char *a, const char *b, size_t b_size)
{
	size_t row[NEAREST_NAME_SIZE];

	for (size_t j = 0; j <= b_size; j++)
		row[j] = j;
	for (size_t i = 0; a[i]; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_size; j++) {
			size_t replace = diagonal + (tolower((u8)a[i]) != tolower((u8)b[j]));
			size_t insert = min(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = min(replace, insert);
		}
	}
	return row[b_size];
}

static size_t distance_of(const char *wanted, const char *name)
{
	size_t wanted_size = strlen(wanted), size = strlen(name);
	size_t most = min(wanted_size / 3 + 1, (size_t)4), edits;

	if (wanted_size > 2 && strcasestr(name, wanted))
		return size - wanted_size;
	if (max(size, wanted_size) >= NEAREST_NAME_SIZE || size > wanted_size + most ||
	    wanted_size > size + most)
		return FAR;
	edits = count_edits(wanted, name, size);
	return edits <= most ? edits * EDIT_COST : FAR;
}

void nearest_names_add_part(struct nearest_names *nearest, const char *name, const char *part)
{
	struct near_name added = { .distance = distance_of(nearest->wanted, part) };
	unsigned int place = 0;

	if (added.distance == FAR || strlen(name) >= sizeof(added.name))
		return;
	memcpy(added.name, name, strlen(name));
	for (unsigned int i = 0; i < nearest->count; i++) {
		const struct near_name *known = &nearest->best[i];
		int order = strcmp(known->name, name);

		if (!order)
			return;
		place += (compare(known->distance, added.distance) ?: order) < 0;
	}
	if (place == MAX_NEAREST_NAMES)
		return;
	nearest->count += nearest->count < MAX_NEAREST_NAMES;
	memmove(&nearest->best[place + 1], &nearest->best[place],
		(nearest->count - 1 - place) * sizeof(added));
	nearest->best[place] = added;
}

void nearest_names_add(struct nearest_names *nearest, const char *name)
{
	nearest_names_add_part(nearest, name, name);
}

const char *nearest_names_text(struct nearest_names *nearest)
{
	char *end = nearest->text;

	for (unsigned int i = 0; i < nearest->count; i++)
		end = stpcpy(stpcpy(end, i ? ", " : " (the nearest: "), nearest->best[i].name);
	stpcpy(end, nearest->count ? ")" : "");
	return nearest->text;
}
