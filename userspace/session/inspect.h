/* SPDX-License-Identifier: GPL-2.0-only */
/* What the library's own commands may do with a session beyond the public API. */
#ifndef SESSION_INSPECT_H
#define SESSION_INSPECT_H

#include <tracedec/session.h>

#include "symbolize/inspector.h"

/* Call before the first event is asked for, or with NULL to end. Any of the inspector's functions may be NULL. */
void session_set_inspector(struct tracedec_session *session, struct inspector *inspector);

unsigned int session_workers(const struct tracedec_session *session);

/* The options, with copies of their strings. */
const struct tracedec_open_opts *session_opts(const struct tracedec_session *session);

struct image_store *session_images(struct tracedec_session *session);

/* Unwinds the sample that tracedec_next() last delivered again, and shows it to the inspector. */
int session_reinspect(struct tracedec_session *session, struct tracedec_error *err);

#endif
