// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "trace/tdc/fields.h"
#include "trace/tdc/replay.h"

static int next_listed(struct cursor *bytes, enum chunk_kind kind, struct record *record)
{
	if (!fields_decode(bytes, record))
		return bytes->failed ? -EBADMSG : 0;
	return record_is_asset(record->type) == (kind == CHUNK_ASSETS) ? 1 : -EBADMSG;
}

static int next_event(struct replay *replay, const struct chunk_header *header,
		      struct record *event)
{
	int ret = decoder_next(replay->decoder, event);

	return ret > 0 && event->time > header->time ? -EBADMSG : ret;
}

int replay_chunk(struct replay *replay, const struct chunk_header *header, const void *payload,
		 struct record_sink *sink, struct replay_result *result, struct tracedec_error *err)
{
	bool events = header->kind == CHUNK_EVENTS;
	struct record record = {};
	struct cursor bytes;
	int ret = chunk_unpack(&replay->inflater, header, payload, &bytes);

	*result = (struct replay_result){};
	if (ret == -EBADMSG) {
		result->damage = "a checksum does not match";
		return 0;
	}
	if (events && !replay->decoder)
		replay->decoder = decoder_new();
	if (ret || (events && !replay->decoder))
		return fail_memory(err);
	if (events)
		decoder_start(replay->decoder, bytes);

	for (u32 i = 0; i < header->records; i++) {
		ret = events ? next_event(replay, header, &record) :
			       next_listed(&bytes, header->kind, &record);
		if (ret == -ENOMEM)
			return fail_memory(err);
		if (ret < 0) {
			result->damage =
				ret == -E2BIG ?
					"an event is past the limit on CPUs, counters, stack size, depth or history" :
					"a record is malformed";
			break;
		}
		if (!ret)
			continue;
		result->samples += record.type == RECORD_SAMPLE;
		ret = sink->put(sink, &record, err);
		if (ret < 0)
			return ret;
	}
	return 0;
}

void replay_clear(struct replay *replay)
{
	buffer_free(&replay->payload);
	inflater_free(&replay->inflater);
	decoder_free(replay->decoder);
	replay->decoder = NULL;
}

struct replay *replay_of_scratch(void **scratch)
{
	if (!*scratch)
		*scratch = calloc(1, sizeof(struct replay));
	return *scratch;
}

void replay_free_scratch(void *scratch)
{
	if (scratch)
		replay_clear(scratch);
	free(scratch);
}
