/* SPDX-License-Identifier: GPL-2.0-only */
/* One worker's whole job: it unwinds, names and interns records, and leaves decoded events. */
#ifndef SYMBOLIZE_RESOLVER_H
#define SYMBOLIZE_RESOLVER_H

#include "symbolize/inspector.h"
#include "symbolize/decoded_event.h"
#include "symbolize/symbolizer.h"
#include "symbolize/thread_cache.h"

/* What the workers of a session share. Its members change only while none of them runs. */
struct decoding {
	struct tracedec_open_opts opts;
	struct intern *interned;
	struct process_table *process_table;
	struct jit_names *jit;
	struct function_names *functions;
	struct inspector *inspector; /* or NULL */
	const struct arch *arch; /* or NULL */
	const char *kernel_build_id;
	struct vmlinux *vmlinux; /* for the kernel's source lines, or NULL */
	struct module_files *module_files;
	u64 pointer_mask;
	bool imported;
	bool swept; /* interned objects expire, as in a live session */
};

#define EVERY_EVENT UINT32_MAX

struct resolver {
	struct record_sink sink; /* takes the events of a block */
	const struct decoding *shared;
	unsigned int worker;
	struct decoded_events *out;
	u32 index;
	u32 only;
	struct arena interned; /* unless they expire, the objects that this worker interned first */
	struct intern_cache intern_cache;
	struct pc_cache pc_cache;
	struct pc_cache compat_pc_cache; /* for 32-bit tasks under a 64-bit kernel */
	struct thread_cache thread_cache;
	struct symbolizer symbolizer;
	struct unwind_result kernel;
	struct unwind_result user;
};

/* A resolver must not move afterwards. */
void resolver_init(struct resolver *resolver, const struct decoding *shared, unsigned int worker);

/* What it has interned may go with it. */
void resolver_free(struct resolver *resolver);

/* Makes it look JIT code up again, as it must when names are added. */
void resolver_recheck_jit(struct resolver *resolver);

/* Frees all its memory and leaves it usable, as it must before anything shared expires. */
void resolver_clear(struct resolver *resolver);

/* Starts a block. Unless @only is EVERY_EVENT, just the event with that index is looked at. */
void resolver_begin(struct resolver *resolver, struct decoded_events *out, u32 only);

/* Adds the decoded event of a thread's birth, change or exit, which the process table has just applied. */
int resolver_side_band(struct resolver *resolver, const struct record *record, u64 time,
		       struct decoded_events *out);

#endif
