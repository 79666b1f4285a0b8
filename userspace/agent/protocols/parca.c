// SPDX-License-Identifier: GPL-2.0-only
/* Parca's WriteRawRequest, in the JSON form of protobuf, which spells bytes in base64. */
#include <resolv.h>

#include "agent/protocols/protocol.h"
#include "output/json.h"

static void write_label(struct json *json, const char *key, const char *value)
{
	json_object(json, NULL);
	json_string(json, "name", key);
	json_string(json, "value", value);
	json_object_end(json);
}

static bool write_series(struct json *json, const struct request_input *input,
			 const struct service_profile *profile, const struct buffer *pprof)
{
	size_t size = 4 * (pprof->size / 3 + 1) + 1;
	char *base64 = pprof->failed ? NULL : malloc(size);

	if (!base64)
		return false;
	b64_ntop(pprof->data, pprof->size, base64, size);
	json_object(json, NULL);
	json_object(json, "labels");
	json_array(json, "labels");
	write_label(json, "__name__", protocol_profile_name(profile->kind));
	write_label(json, protocol_parca.service_key, request_service(input, profile));
	array_for_each(label, &input->labels->all)
		write_label(json, label->key, label->value);
	json_array_end(json);
	json_object_end(json);
	json_array(json, "samples");
	json_object(json, NULL);
	json_string(json, "rawProfile", base64);
	json_object_end(json);
	json_array_end(json);
	json_object_end(json);
	free(base64);
	return true;
}

static int encode(const struct request_input *input, struct request *request,
		  struct tracedec_error *err)
{
	char *text = NULL;
	size_t size = 0;
	struct json json = { .out = open_memstream(&text, &size) };
	struct buffer pprof = {};
	int ret = 0;

	if (!json.out)
		return fail_memory(err);
	json_object(&json, NULL);
	json_array(&json, "series");
	for (size_t i = 0; !ret && i < input->nr_profiles; i++) {
		ret = protocol_pprof(input, &input->profiles[i], &pprof, request, err);
		if (!ret && !write_series(&json, input, &input->profiles[i], &pprof))
			ret = fail_memory(err);
	}
	json_array_end(&json);
	json_bool(&json, "normalized", true);
	json_object_end(&json);
	protocol_close_body(json.out, &text, &size, request);
	buffer_free(&pprof);
	return ret;
}

const struct protocol protocol_parca = {
	.path = "/api/profiles/writeraw",
	.headers = (const char *const[]){ "Content-Type: application/json", NULL },
	.host_key = "host",
	.service_key = "service_name",
	.encode = encode,
	.is_retried = protocol_retries_server_errors,
};
