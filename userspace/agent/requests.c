// SPDX-License-Identifier: GPL-2.0-only
#include "agent/requests.h"

/* Returns 1 if the request is dealt with, 0 if it has to be divided, or a negative errno value. */
static int try_request(const struct request_input *input, const struct protocol *protocol,
		       struct spool *spool, struct tracedec_error *err)
{
	struct request request = { .contents.profiles = input->nr_profiles };
	int ret = protocol->encode(input, &request, err);
	bool fits = max(request.contents.raw_size, (u64)request.body.size) <= MAX_PUSHED_SIZE;
	bool can_divide = input->nr_profiles > 1 || input->profiles->nr_entries > 1;

	for (size_t i = 0; i < input->nr_profiles; i++)
		request.contents.samples += service_profile_samples(&input->profiles[i]);
	if (!ret && request.body.failed)
		ret = fail_memory(err);
	if (!ret && fits)
		spool_add(spool, &request);
	else if (!ret && !can_divide)
		spool_count_drop(spool, &request.contents,
				 "one stack is larger than a store takes");
	buffer_free(&request.body);
	return ret ?: fits || !can_divide;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves its input */
static int write_request(struct request_input input, const struct protocol *protocol,
			 struct spool *spool, struct tracedec_error *err)
{
	struct service_profile halves[2] = { *input.profiles, *input.profiles };
	struct request_input rest;
	int ret = try_request(&input, protocol, spool, err);

	if (ret)
		return min(ret, 0);
	if (input.nr_profiles == 1) {
		halves[0].nr_entries /= 2;
		halves[1].entries += halves[0].nr_entries;
		halves[1].nr_entries -= halves[0].nr_entries;
		input.profiles = halves;
		input.nr_profiles = 2;
	}
	rest = input;
	input.nr_profiles /= 2;
	rest.profiles += input.nr_profiles;
	rest.nr_profiles -= input.nr_profiles;
	return write_request(input, protocol, spool, err) ?:
							    write_request(rest, protocol, spool, err);
}

int requests_write(const struct interval *interval, const struct protocol *protocol,
		   const struct series_labels *labels, struct spool *spool,
		   struct tracedec_error *err)
{
	const struct request_input input = { interval, labels, interval->profiles.items,
					     interval->profiles.count };

	return input.nr_profiles ? write_request(input, protocol, spool, err) : 0;
}
