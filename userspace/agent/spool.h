/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The spool is a directory with a file for each request that has not been delivered. A file gets its
 * name when it is whole, and is removed only after the server's response, so a crash loses none. The
 * spool also counts what had to be dropped. All functions but the first two are thread-safe.
 */
#ifndef AGENT_SPOOL_H
#define AGENT_SPOOL_H

#include "agent/agent.h"
#include "agent/protocols/protocol.h"

struct spool;

/* Takes over the requests of an earlier run, which must be of the same @protocol. */
int spool_open(const struct agent_opts *opts, const char *protocol, struct spool **result,
	       struct tracedec_error *err);

/* Tells the user what was dropped, and what is left. */
void spool_close(struct spool *spool);

/* The oldest requests make room if need be. */
void spool_add(struct spool *spool, const struct request *request);

bool spool_is_empty(struct spool *spool);

/*
 * Reads the oldest request that is intact. Returns false if there is none. The request stays in the
 * spool, and is not pushed out, until spool_put_back() or spool_remove().
 */
bool spool_take(struct spool *spool, struct request *request);
void spool_put_back(struct spool *spool);
void spool_remove(struct spool *spool);

/* Counts a drop. It is reported now and then, and at once if @why is new. @why may be NULL. */
void spool_count_drop(struct spool *spool, const struct request_contents *contents,
		      const char *why);

#endif
