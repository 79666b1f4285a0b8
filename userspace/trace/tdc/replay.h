/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning one chunk back into records, wherever its bytes came from. */
#ifndef TRACE_TDC_REPLAY_H
#define TRACE_TDC_REPLAY_H

#include "trace/tdc/events.h"

/* One thread's working memory. A zeroed one is ready for use. */
struct replay {
	struct buffer payload; /* for a caller that has to read it from somewhere */
	struct inflater inflater;
	struct decoder *decoder;
};

/**
 * struct replay_result - what came of a chunk
 * @damage: why it was not read to its end, or NULL
 * @samples: how many were delivered
 */
struct replay_result {
	const char *damage;
	u32 samples;
};

/* Puts the records of a chunk into @sink. Damage is no error: it is left in @result. */
int replay_chunk(struct replay *replay, const struct chunk_header *header, const void *payload,
		 struct record_sink *sink, struct replay_result *result,
		 struct tracedec_error *err);

void replay_clear(struct replay *replay);

/* For a source: the replay in a worker's scratch pointer, or NULL, and the way to free it. */
struct replay *replay_of_scratch(void **scratch);
void replay_free_scratch(void *scratch);

#endif
