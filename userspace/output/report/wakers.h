/* SPDX-License-Identifier: GPL-2.0-only */
/* Who waited where, and who ended the wait from where: the waits of a view, longest first. */
#ifndef OUTPUT_REPORT_WAKERS_H
#define OUTPUT_REPORT_WAKERS_H

#include "base/array.h"
#include "output/json.h"
#include "output/report/idle_threads.h"

struct wait_group {
	const void *key[4];
	s64 waker_tid; /* the last member of the key */
	const struct tracedec_entry *first;
	size_t order;
	u64 weight;
	u64 count;
};

/* It starts zeroed. */
struct wakers {
	ARRAY(struct wait_group) groups;
};

int wakers_sum(struct wakers *wakers, const struct view *view, struct tracedec_error *err);
void wakers_free(struct wakers *wakers);

void wakers_print(FILE *out, const struct view *view, const struct wakers *wakers);

/* Writes the member "wakers". */
void wakers_json(struct json *json, const struct wakers *wakers, const struct idle_threads *idle);

#endif
