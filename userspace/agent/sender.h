/* SPDX-License-Identifier: GPL-2.0-only */
/* The thread that pushes the spool's requests, oldest first, and tries again after an outage. */
#ifndef AGENT_SENDER_H
#define AGENT_SENDER_H

#include "agent/http.h"
#include "agent/spool.h"

struct sender;

int sender_start(const struct agent_opts *opts, const struct protocol *protocol,
		 struct spool *spool, struct http *http, struct sender **result,
		 struct tracedec_error *err);

/* Says that the spool has grown. */
void sender_wake(struct sender *sender);

/* Gives what is left a few seconds, and frees the sender, which may be NULL. */
void sender_finish(struct sender *sender);

#endif
