// SPDX-License-Identifier: GPL-2.0-only
/*
 * OpenTelemetry's ExportProfilesServiceRequest, as version 1.11 of its definitions has it. The
 * signal is not stable, so other versions may number their fields otherwise.
 */
#include "agent/protocols/otlp_dictionary.h"
#include "agent/protocols/protocol.h"
#include "base/strview.h"
#include "output/export/event_log.h"
#include "output/export/gzip.h"
#include "output/export/protobuf.h"

#define REQUEST_RESOURCE_PROFILES 1
#define REQUEST_DICTIONARY 2
#define RESOURCE_PROFILES_RESOURCE 1
#define RESOURCE_PROFILES_SCOPE_PROFILES 2
#define RESOURCE_ATTRIBUTE 1
#define PAIR_KEY 1
#define PAIR_VALUE 2
#define VALUE_STRING 1
#define SCOPE_PROFILES_SCOPE 1
#define SCOPE_PROFILES_PROFILE 2
#define SCOPE_NAME 1
#define SCOPE_VERSION 2
#define PROFILE_SAMPLE_TYPE 1
#define PROFILE_SAMPLE 2
#define PROFILE_TIME 3
#define PROFILE_DURATION 4
#define PROFILE_PERIOD_TYPE 5
#define PROFILE_PERIOD 6
#define PROFILE_ID 7
#define PROFILE_ATTRIBUTES 11
#define TYPE_NAME 1
#define TYPE_UNIT 2
#define SAMPLE_STACK 1
#define SAMPLE_ATTRIBUTES 2
#define SAMPLE_VALUES 4
#define RESPONSE_PARTIAL_SUCCESS 1
#define PARTIAL_REJECTED 1
#define PARTIAL_MESSAGE 2

/* The buffers are the messages that are being built, from the outside in. */
struct encoder {
	const struct request_input *input;
	struct otlp_dictionary *dictionary;
	struct buffer request;
	struct buffer resource_profiles;
	struct buffer outer;
	struct buffer profile;
	struct buffer inner;
	struct buffer list;
};

static void add_resource_attribute(struct encoder *encoder, const char *key, const char *value)
{
	proto_string(&encoder->inner, PAIR_KEY, key);
	proto_string(&encoder->list, VALUE_STRING, value);
	proto_nest(&encoder->inner, PAIR_VALUE, &encoder->list);
	proto_nest(&encoder->outer, RESOURCE_ATTRIBUTE, &encoder->inner);
}

static void add_type(struct encoder *encoder, u32 field, const char *name, const char *unit)
{
	proto_number(&encoder->inner, TYPE_NAME, otlp_string(encoder->dictionary, name));
	proto_number(&encoder->inner, TYPE_UNIT, otlp_string(encoder->dictionary, unit));
	proto_nest(&encoder->profile, field, &encoder->inner);
}

/* The types are those of OpenTelemetry's own profiler. */
static void add_types(struct encoder *encoder, const struct service_profile *profile)
{
	const struct tracedec_counter *counter = encoder->input->interval->whole.counter;
	u64 period = 0;

	if (profile->kind != KIND_CPU) {
		add_type(encoder, PROFILE_SAMPLE_TYPE,
			 profile->kind == KIND_LOST ? "lost_samples" : "off_cpu",
			 profile->kind == KIND_LOST ? "count" : "nanoseconds");
		return;
	}
	add_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
	if (starts_with(counter->name, "cpu-clock") || starts_with(counter->name, "task-clock"))
		add_type(encoder, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	else
		add_type(encoder, PROFILE_PERIOD_TYPE, counter->name, "count");
	for (size_t i = 0; i < profile->nr_entries; i++)
		period += profile->entries[i]->period;
	proto_number(&encoder->profile, PROFILE_PERIOD,
		     period / (service_profile_samples(profile) ?: 1));
}

static void list_attribute(struct encoder *encoder, const char *key, const char *value)
{
	if (*value)
		buffer_varint(&encoder->list, otlp_attribute(encoder->dictionary, key, value));
}

static void add_sample(struct encoder *encoder, const struct tracedec_entry *entry)
{
	bool is_wait = entry->activity != TRACEDEC_SAMPLE;

	proto_number(&encoder->inner, SAMPLE_STACK, otlp_stack(encoder->dictionary, entry));
	list_attribute(encoder, "verdict", tracedec_verdict_name(entry->verdict));
	list_attribute(encoder, "process.executable.name", entry->thread->process_name);
	list_attribute(encoder, "state", is_wait ? activity_name(entry->activity) : "");
	proto_nest(&encoder->inner, SAMPLE_ATTRIBUTES, &encoder->list);
	buffer_varint(&encoder->list, is_wait ? entry->ns : entry->count);
	proto_nest(&encoder->inner, SAMPLE_VALUES, &encoder->list);
	proto_nest(&encoder->profile, PROFILE_SAMPLE, &encoder->inner);
}

static void add_warnings(struct encoder *encoder, const struct tracedec_status *status)
{
	char key[48];

	for (size_t i = 0; i < status->nr_health; i++) {
		snprintf(key, sizeof(key), "tracedec.warning.%zu", i);
		list_attribute(encoder, key, status->health[i]->message);
	}
	proto_nest(&encoder->profile, PROFILE_ATTRIBUTES, &encoder->list);
}

static void add_profile(struct encoder *encoder, const struct service_profile *profile,
			const u8 id[UUID_SIZE])
{
	const struct interval *interval = encoder->input->interval;

	add_resource_attribute(encoder, protocol_otlp.service_key,
			       request_service(encoder->input, profile));
	array_for_each(label, &encoder->input->labels->all)
		add_resource_attribute(encoder, label->key, label->value);
	proto_nest(&encoder->resource_profiles, RESOURCE_PROFILES_RESOURCE, &encoder->outer);

	add_types(encoder, profile);
	for (size_t i = 0; i < profile->nr_entries; i++)
		add_sample(encoder, profile->entries[i]);
	proto_fixed64(&encoder->profile, PROFILE_TIME, interval->status.realtime_ns);
	proto_number(&encoder->profile, PROFILE_DURATION,
		     interval->whole.end_ns - interval->whole.start_ns);
	proto_bytes(&encoder->profile, PROFILE_ID, id, UUID_SIZE);
	add_warnings(encoder, &interval->status);

	proto_string(&encoder->inner, SCOPE_NAME, "tracedec");
	proto_string(&encoder->inner, SCOPE_VERSION, TRACEDEC_VERSION);
	proto_nest(&encoder->outer, SCOPE_PROFILES_SCOPE, &encoder->inner);
	proto_nest(&encoder->outer, SCOPE_PROFILES_PROFILE, &encoder->profile);
	proto_nest(&encoder->resource_profiles, RESOURCE_PROFILES_SCOPE_PROFILES, &encoder->outer);
	proto_nest(&encoder->request, REQUEST_RESOURCE_PROFILES, &encoder->resource_profiles);
}

static int compress_body(struct buffer *raw, struct request *request, struct tracedec_error *err)
{
	char *bytes = NULL;
	size_t size = 0;
	FILE *out = raw->failed ? NULL : open_memstream(&bytes, &size);
	struct gzip gzip = {};
	int ret;

	if (!out)
		return fail_memory(err);
	request->contents.raw_size = raw->size;
	ret = gzip_init(&gzip, out, err);
	if (!ret)
		gzip_write(&gzip, raw, true);
	gzip_free(&gzip);
	protocol_close_body(out, &bytes, &size, request);
	return ret;
}

static int encode(const struct request_input *input, struct request *request,
		  struct tracedec_error *err)
{
	struct encoder encoder = { input, .dictionary = otlp_dictionary_new() };
	u8 id[UUID_SIZE];
	int ret = 0;

	if (!encoder.dictionary)
		return fail_memory(err);
	for (size_t i = 0; !ret && i < input->nr_profiles; i++) {
		ret = protocol_new_id(id, err);
		if (!ret)
			add_profile(&encoder, &input->profiles[i], id);
	}
	otlp_dictionary_finish(encoder.dictionary, &encoder.request, REQUEST_DICTIONARY);
	ret = ret ?: compress_body(&encoder.request, request, err);
	buffer_free(&encoder.request);
	buffer_free(&encoder.resource_profiles);
	buffer_free(&encoder.outer);
	buffer_free(&encoder.profile);
	buffer_free(&encoder.inner);
	buffer_free(&encoder.list);
	return ret;
}

static bool is_retried(long status)
{
	return status == 429 || (status >= 502 && status <= 504);
}

/* Finds a field of a message that has only numbers and lengths. Returns its number, or its bytes. */
static u64 find_field(struct cursor message, u32 field, struct cursor *bytes)
{
	while (cursor_left(&message) && !message.failed) {
		u64 tag = cursor_varint(&message), value = cursor_varint(&message);

		if ((tag & 7) != PROTO_VARINT && (tag & 7) != PROTO_LENGTH)
			break;
		*bytes = cursor_split(&message, (tag & 7) == PROTO_LENGTH ? value : 0);
		if (tag >> 3 == field && !message.failed)
			return value;
	}
	*bytes = cursor_over("", 0);
	return 0;
}

static u64 count_rejected(struct cursor response, struct cursor *why)
{
	struct cursor partial, unused;

	find_field(response, RESPONSE_PARTIAL_SUCCESS, &partial);
	find_field(partial, PARTIAL_MESSAGE, why);
	return find_field(partial, PARTIAL_REJECTED, &unused);
}

const struct protocol protocol_otlp = {
	.path = "/v1development/profiles",
	.headers = (const char *const[]){ "Content-Type: application/x-protobuf",
					  "Content-Encoding: gzip", NULL },
	.host_key = "host.name",
	.service_key = "service.name",
	.encode = encode,
	.is_retried = is_retried,
	.count_rejected = count_rejected,
};
