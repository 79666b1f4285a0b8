/* SPDX-License-Identifier: GPL-2.0-only */
/* Dividing an interval's profiles among as few requests as a store's limits allow. */
#ifndef AGENT_REQUESTS_H
#define AGENT_REQUESTS_H

#include "agent/protocols/protocol.h"
#include "agent/spool.h"

/* A request that the spool cannot take is counted there, and is no failure. */
int requests_write(const struct interval *interval, const struct protocol *protocol,
		   const struct series_labels *labels, struct spool *spool,
		   struct tracedec_error *err);

#endif
