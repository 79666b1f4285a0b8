/* SPDX-License-Identifier: GPL-2.0-only */
/* A hook for checking each sample while its registers and stack are at hand. validate uses it. */
#ifndef SYMBOLIZE_INSPECTOR_H
#define SYMBOLIZE_INSPECTOR_H

#include "symbolize/decoded_event.h"
#include "unwind/unwind.h"

/**
 * struct inspection - a sample that passed the thread filters, on the worker that unwound it
 * @worker: indexes state that needs no lock; below session_workers()
 * @again: this is the call that session_reinspect() asked for
 * @record: the sample; it has a stack that is not STACK_NAMED
 * @thread: its thread
 * @input: what the user half was walked with
 * @kernel_input: the same for the kernel half, which differs for a 32-bit task
 * @kernel_symbols: the kernel's symbols at the time
 * @kernel: the kernel's own chain
 * @user: the user half
 * @verdict: of the whole sample; the inspector may change it
 * @result: append here whatever collect() should get for this sample
 */
struct inspection {
	unsigned int worker;
	bool again;
	const struct record *record;
	const struct tracedec_thread *thread;
	const struct unwind_input *input;
	const struct unwind_input *kernel_input;
	struct layout *kernel_symbols;
	const struct unwind_result *kernel;
	const struct unwind_result *user;
	enum tracedec_verdict verdict;
	struct buffer *result;
};

/* Embed one in the inspector's own state. Each function returns 0 or a negative errno value. */
struct inspector {
	/* Each side-band and asset record, on the reading thread; no worker runs during an asset. */
	int (*observe)(struct inspector *inspector, const struct record *record,
		       struct tracedec_error *err);

	/* Every decoded event in time order, before the filters, on the reading thread. */
	int (*decoded)(struct inspector *inspector, const struct decoded_event *decoded,
		       struct tracedec_error *err);

	/* On any worker. pc_infos and mappings may be freed afterwards; images stay. */
	int (*inspect)(struct inspector *inspector, struct inspection *sample);

	/* In time order, as tracedec_next() delivers a sample. @result is aligned to 8 bytes. */
	int (*collect)(struct inspector *inspector, const struct tracedec_event *sample,
		       const void *result, size_t size, struct tracedec_error *err);
};

#endif
