// SPDX-License-Identifier: GPL-2.0-only
/* Pyroscope's push.v1.PushRequest, as protobuf: a series of labels and pprof for each profile. */
#include <stdio.h>

#include "agent/protocols/protocol.h"
#include "base/hex.h"
#include "output/export/protobuf.h"

#define REQUEST_SERIES 1
#define SERIES_LABEL 1
#define SERIES_SAMPLE 2
#define LABEL_NAME 1
#define LABEL_VALUE 2
#define SAMPLE_PROFILE 1
#define SAMPLE_ID 2

struct encoder {
	struct buffer series;
	struct buffer part;
	struct buffer pprof;
};

static void add_label(struct encoder *encoder, const char *key, const char *value)
{
	proto_string(&encoder->part, LABEL_NAME, key);
	proto_string(&encoder->part, LABEL_VALUE, value);
	proto_nest(&encoder->series, SERIES_LABEL, &encoder->part);
}

static void add_sample(struct encoder *encoder, const u8 id[UUID_SIZE])
{
	char hex[2 * UUID_SIZE + 1], text[sizeof(hex) + 4];

	hex_format(hex, id, UUID_SIZE);
	snprintf(text, sizeof(text), "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16,
		 hex + 20);
	proto_nest(&encoder->part, SAMPLE_PROFILE, &encoder->pprof);
	proto_string(&encoder->part, SAMPLE_ID, text);
	proto_nest(&encoder->series, SERIES_SAMPLE, &encoder->part);
}

static int encode(const struct request_input *input, struct request *request,
		  struct tracedec_error *err)
{
	struct encoder encoder = {};
	int ret = 0;

	for (size_t i = 0; i < input->nr_profiles; i++) {
		const struct service_profile *profile = &input->profiles[i];
		u8 id[UUID_SIZE];

		ret = protocol_new_id(id, err) ?:
			      protocol_pprof(input, profile, &encoder.pprof, request, err);
		if (ret)
			break;
		add_label(&encoder, "__name__", protocol_profile_name(profile->kind));
		add_label(&encoder, protocol_pyroscope.service_key,
			  request_service(input, profile));
		array_for_each(label, &input->labels->all)
			add_label(&encoder, label->key, label->value);
		add_sample(&encoder, id);
		proto_nest(&request->body, REQUEST_SERIES, &encoder.series);
	}
	buffer_free(&encoder.series);
	buffer_free(&encoder.part);
	buffer_free(&encoder.pprof);
	return ret;
}

const struct protocol protocol_pyroscope = {
	.path = "/push.v1.PusherService/Push",
	.headers = (const char *const[]){ "Content-Type: application/proto", NULL },
	.host_key = "host",
	.service_key = "service_name",
	.bytes_per_second = 4000000,
	.encode = encode,
	.is_retried = protocol_retries_server_errors,
};
