/* SPDX-License-Identifier: GPL-2.0-only */
/* Posting requests to one URL with libcurl, over a connection that is kept open. */
#ifndef AGENT_HTTP_H
#define AGENT_HTTP_H

#include "agent/agent.h"
#include "agent/protocols/protocol.h"

struct http;

/**
 * struct http_response - what came of a request
 * @status: the HTTP status, or 0 if no whole response came
 * @retry_after_ns: what the header Retry-After asks for, or 0
 * @body: the start of the server's response, or else why there was none; a NUL follows it
 * @size: of @body
 */
struct http_response {
	long status;
	u64 retry_after_ns;
	char body[2048];
	size_t size;
};

/* Checks the URL, the headers, the token file and the certificates' file. Sends nothing. */
int http_new(const struct agent_opts *opts, const struct protocol *protocol, struct http **result,
	     struct tracedec_error *err);
void http_free(struct http *http);

/* The URL without its user, password and query, for messages. */
const char *http_name(const struct http *http);

/* The token is redacted from the response. */
void http_post(struct http *http, const struct buffer *body, struct http_response *response);

/* For any thread: no request goes on for much past @time. */
void http_set_deadline(struct http *http, u64 time);

#endif
