/* SPDX-License-Identifier: GPL-2.0-only */
/* What the two kinds of pack share: a writer behind the filters of a session. */
#ifndef PACK_PACKER_H
#define PACK_PACKER_H

#include "base/table.h"
#include "session/inspect.h"
#include "trace/tdc/writer.h"

/**
 * struct packer - takes the records of the input, and writes those that are selected
 * @session: decodes the input
 * @writer: the output
 * @wanted: the ids of the threads that have passed the filters
 * @rejected: the samples and switches that have failed the filters by CPU and by stack
 * @start: the start of the trace, from which the filters count; 0 until it is known
 * @time: the latest that has been written
 * @end: the time of the input's RECORD_END, or 0
 */
struct packer {
	struct tracedec_session *session;
	struct writer *writer;
	struct table wanted;
	struct table rejected;
	u64 start;
	u64 time;
	u64 end;
};

/* Adds the threads of an event to @packer->wanted if they pass, and the event to @rejected if not. */
int packer_select_threads(struct packer *packer, const struct decoded_event *decoded,
			  struct tracedec_error *err);

int packer_put(struct packer *packer, const struct record *record, struct tracedec_error *err);

/* Decodes the whole input, and passes it to @inspector. */
int packer_decode(struct packer *packer, struct inspector *inspector, struct tracedec_error *err);

/* The two kinds. The first reads the input once more, from @path. */
int pack_whole(struct packer *packer, const char *path, struct tracedec_error *err);
int pack_named(struct packer *packer, struct tracedec_error *err);

#endif
