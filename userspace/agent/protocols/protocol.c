// SPDX-License-Identifier: GPL-2.0-only
#include <sys/random.h>

#include "agent/protocols/protocol.h"
#include "output/export/pprof.h"

int protocol_new_id(u8 id[UUID_SIZE], struct tracedec_error *err)
{
	if (getrandom(id, UUID_SIZE, 0) != UUID_SIZE)
		return fail_errno(err, "cannot make the ID of a profile: %m");
	id[6] = (id[6] & 0x0f) | 0x40;
	id[8] = (id[8] & 0x3f) | 0x80;
	return 0;
}

const char *protocol_profile_name(enum profile_kind kind)
{
	static const char *const names[] = {
		[KIND_CPU] = "process_cpu",
		[KIND_BLOCKED] = "off_cpu",
		[KIND_LOST] = "tracedec_lost",
	};

	return names[kind];
}

int protocol_pprof(const struct request_input *input, const struct service_profile *profile,
		   struct buffer *gzipped, struct request *request, struct tracedec_error *err)
{
	const struct tracedec_view_opts opts = {
		.size = sizeof(opts),
		.time = profile->kind == KIND_BLOCKED ? TRACEDEC_TIME_BLOCKED : TRACEDEC_TIME_CPU,
	};
	struct tracedec_profile part = input->interval->whole;
	struct cursor trailer;
	char *bytes = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&bytes, &size);
	int ret;

	if (!out)
		return fail_memory(err);
	part.entries = profile->entries;
	part.nr_entries = profile->nr_entries;
	part.samples = service_profile_samples(profile);
	ret = pprof_write(&part, &input->interval->status, &opts, out, err);
	if (fclose(out) && !ret)
		ret = fail_memory(err);
	if (!ret) {
		buffer_clear(gzipped);
		buffer_append(gzipped, bytes, size);
		trailer = cursor_over(bytes + size - sizeof(u32), sizeof(u32));
		request->contents.raw_size += cursor_u32(&trailer);
	}
	free(bytes);
	return ret;
}

void protocol_close_body(FILE *out, char **bytes, const size_t *size, struct request *request)
{
	request->body.failed = ferror(out);
	request->body.failed |= fclose(out) != 0;
	buffer_append(&request->body, *bytes, *size);
	free(*bytes);
}

bool protocol_retries_server_errors(long status)
{
	return status == 408 || status == 429 || (status >= 500 && status != 501);
}
