/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between the profile stores: the body of a request, and what their responses mean. */
#ifndef AGENT_PROTOCOLS_PROTOCOL_H
#define AGENT_PROTOCOLS_PROTOCOL_H

#include <stdio.h>

#include "agent/interval.h"
#include "agent/series_labels.h"
#include "base/buffer.h"
#include "base/cursor.h"

#define UUID_SIZE 16

struct request_input {
	const struct interval *interval;
	const struct series_labels *labels;
	const struct service_profile *profiles;
	size_t nr_profiles;
};

struct request_contents {
	u64 profiles;
	u64 samples;
	u64 raw_size; /* of the profiles before compression */
};

/* The IDs of its profiles are in the body, so they are the same each time that it is sent. */
struct request {
	struct request_contents contents;
	struct buffer body;
};

/**
 * struct protocol - a way to push
 * @path: follows the server's base
 * @headers: those of every request; the list ends with NULL
 * @host_key: the label that names the host
 * @service_key: the label that names the service
 * @bytes_per_second: how fast the store takes profiles, before compression; or 0
 * @encode: fills in the body and the raw size
 * @is_retried: whether a request with this HTTP status is to be sent again
 * @count_rejected: reads a successful response for profiles that were refused all the same, and sets
 *	@why to the server's message. May be NULL.
 */
struct protocol {
	const char *path;
	const char *const *headers;
	const char *host_key;
	const char *service_key;
	u64 bytes_per_second;
	int (*encode)(const struct request_input *input, struct request *request,
		      struct tracedec_error *err);
	bool (*is_retried)(long status);
	u64 (*count_rejected)(struct cursor response, struct cursor *why);
};

extern const struct protocol protocol_pyroscope;
extern const struct protocol protocol_parca;
extern const struct protocol protocol_otlp;

static inline const char *request_service(const struct request_input *input,
					  const struct service_profile *profile)
{
	return input->labels->service ?: profile->service;
}

/* Makes a random UUID, of version 4. */
int protocol_new_id(u8 id[UUID_SIZE], struct tracedec_error *err);

/* Closes a stream that open_memstream() made for @bytes and @size, and makes its text the body. */
void protocol_close_body(FILE *out, char **bytes, const size_t *size, struct request *request);

/* The rest is for the protocols that carry pprof. This is the value of the label "__name__". */
const char *protocol_profile_name(enum profile_kind kind);

/* Replaces @gzipped with a profile, and adds its size before compression to @request. */
int protocol_pprof(const struct request_input *input, const struct service_profile *profile,
		   struct buffer *gzipped, struct request *request, struct tracedec_error *err);

bool protocol_retries_server_errors(long status);

#endif
