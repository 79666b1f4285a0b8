/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names of the functions of managed languages, by their ids. They change only while no worker
 * runs, and are looked up from any thread.
 */
#ifndef PROCESS_FUNCTION_NAMES_H
#define PROCESS_FUNCTION_NAMES_H

#include "trace/managed.h"

struct function_names;

/* Returns NULL if memory ran out. */
struct function_names *function_names_new(void);
void function_names_free(struct function_names *names);

/* Takes a RECORD_FUNCTION. A second one with the same id only renews the first. 0 or -ENOMEM. */
int function_names_add(struct function_names *names, const struct record *record);

/* Forgets the functions that no event from @time on can refer to. */
void function_names_expire(struct function_names *names, u64 time);

/* NULL if there is none. */
const struct function_record *function_names_find(const struct function_names *names, u32 id);

#endif
