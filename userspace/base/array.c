// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "base/array.h"
#include "base/resident.h"

/* @items is the address of a pointer of any type, so it is accessed with memcpy(). */
bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = max(wanted, *capacity * 2 + 4);
	void *data;

	memcpy(&data, items, sizeof(data));
	data = reallocarray(data, grown, item_size);
	if (!data)
		return false;
	advise_huge_pages(data, grown * item_size);
	memcpy(items, &data, sizeof(data));
	*capacity = grown;
	return true;
}
