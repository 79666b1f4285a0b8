/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A source for live sessions: a bounded queue of chunks from a writer. The writer's thread and the
 * reading thread may differ. Assets arrive in the order of writing, not first.
 */
#ifndef TRACE_LIVE_CHUNK_QUEUE_H
#define TRACE_LIVE_CHUNK_QUEUE_H

#include "trace/source.h"
#include "trace/tdc/writer.h"

/*
 * While @limit bytes of events are waiting, further ones are dropped, and the reader learns of it by
 * RECORD_LOSS. Later events depend on the side band and the assets, so those are never dropped: the
 * writer waits while 16 MiB of them do. The reader's read() returns -EAGAIN while the queue is empty,
 * and 0 after the chunks of writer_finish(). NULL if memory ran out.
 */
struct source *chunk_queue_new(size_t limit);

/* Valid until the source is freed. */
struct chunk_sink *chunk_queue_sink(struct source *source);

/* A descriptor, the chunk queue's own, that polls as readable unless read() would return -EAGAIN. */
int chunk_queue_fd(struct source *source);

/* Ends the trace after what is queued, for a writer that failed before it could finish. */
void chunk_queue_close(struct source *source);

/* Lets the writer finish, although nothing more will be read. */
void chunk_queue_abandon(struct source *source);

#endif
