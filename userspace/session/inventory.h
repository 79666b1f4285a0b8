/* SPDX-License-Identifier: GPL-2.0-only */
/* The inventory of a trace: its records, losses and binaries, counted in one pass. */
#ifndef SESSION_INVENTORY_H
#define SESSION_INVENTORY_H

#include <tracedec/profile.h>

#include "base/arena.h"
#include "base/array.h"
#include "image/image.h"

#define NR_RECORD_TYPES (RECORD_FUNCTION + 1)

struct loss_sum {
	u32 cpu;
	u32 cause;
	u64 count;
};

struct binary {
	const char *path;
	char build_id[2 * MAX_BUILD_ID + 1];
	enum image_state state;
	u64 copied; /* bytes of it and of its debug file in the trace */
};

struct inventory {
	const struct tracedec_status *status;
	struct tracedec_profile *profile;
	struct host_record host;
	ARRAY(struct counter_record) counters;
	u64 records[NR_RECORD_TYPES];
	ARRAY(struct loss_sum) losses; /* by cause, then by CPU */
	ARRAY(struct binary) binaries; /* by path */
	u32 processes;
	u32 threads;
	struct arena strings;
};

/* Reads the rest of a session. Call inventory_free() even after a failure. */
int inventory_read(struct inventory *inventory, struct tracedec_session *session,
		   struct tracedec_error *err);
void inventory_free(struct inventory *inventory);

/* How the counter of this name was set up; zeros if the trace does not say. */
struct counter_record inventory_counter(const struct inventory *inventory, const char *name);

#endif
