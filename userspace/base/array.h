/* SPDX-License-Identifier: GPL-2.0-only */
/* A growing array of any type. A zeroed one is empty, and its items move when it grows. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdlib.h>

#include "base/types.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

bool array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for a total of @wanted items. Returns false if memory ran out. */
#define array_reserve(array, wanted)                      \
	(likely((size_t)(wanted) <= (array)->capacity) || \
	 array_grow(&(array)->items, &(array)->capacity, wanted, sizeof(*(array)->items)))

/* Appends an uninitialised item and returns its address, or NULL. */
#define array_add(array) \
	(array_reserve(array, (array)->count + 1) ? &(array)->items[(array)->count++] : NULL)

/* Appends a value. Returns false if memory ran out. */
#define array_push(array, value)                     \
	(array_reserve(array, (array)->count + 1) && \
	 ((array)->items[(array)->count++] = (value), true))

#define array_sort(array, order)                                                         \
	((array)->count > 1 ?                                                            \
		 qsort((array)->items, (array)->count, sizeof(*(array)->items), order) : \
		 (void)0)

/* Declares @item, which points to each item in turn. */
#define array_for_each(item, array)                                                             \
	for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; \
	     item++)

#define array_free(array) \
	(free((array)->items), (array)->items = NULL, (array)->count = 0, (array)->capacity = 0)

#endif
