/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACECAP_LISTS_H
#define TRACECAP_LISTS_H

#include "probe.h"
#include "ring.h"

struct pid_namespace;

/**
 * struct lists - which linked list is copied with the stacks of each process; it starts as zeros
 * @table: NULL until the first process is given a list
 * @fork: passes a process's list on to its children
 */
struct lists {
	struct list_table *table;
	struct probe fork;
};

/* Needs the session's lock. */
int lists_set(struct lists *lists, struct pid_namespace *ns,
	      const struct tracecap_list_request *request);
void lists_detach(struct lists *lists);
void lists_destroy(struct lists *lists);

bool lists_write(const struct lists *lists, struct ring_space *space, size_t keep_free);

#endif
