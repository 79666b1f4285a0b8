// SPDX-License-Identifier: GPL-2.0-only
/*
 * The layout of PERF_RECORD_SAMPLE, in the order of the kernel's perf_output_sample().
 *
 * A field is present if its bit is set in the event's sample_type. New fields are added at the end,
 * except those of branches, which a flag announces.
 */
#include "perf/sample.h"

#define BRANCH_COUNTERS BIT(19) /* PERF_SAMPLE_BRANCH_COUNTERS, since Linux 6.8 */

static void skip_words(struct cursor *cur, u64 mask)
{
	for (; mask; mask &= mask - 1)
		cursor_u64(cur);
}

static struct cursor split_array(struct cursor *cur, u64 count, size_t size)
{
	const void *start = cursor_take_array(cur, count, size);

	return cursor_over(start, start ? count * size : 0);
}

/* From the thread to the CPU: a sample has an address among these, other records do not. */
static void parse_origin(struct cursor *cur, u64 type, struct perf_origin *origin)
{
	*origin = (struct perf_origin){ .pid = ID_UNKNOWN, .tid = ID_UNKNOWN, .cpu = ID_UNKNOWN };
	if (type & PERF_SAMPLE_TID) {
		origin->pid = cursor_u32(cur);
		origin->tid = cursor_u32(cur);
	}
	if (type & PERF_SAMPLE_TIME)
		origin->time = cursor_u64(cur);
	skip_words(cur, type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU) {
		origin->cpu = (u32)cursor_u64(cur);
		if (origin->cpu >= MAX_CPUS)
			origin->cpu = ID_UNKNOWN;
	}
	if (origin->time > INT64_MAX)
		origin->time = 0;
}

void perf_origin_parse(const struct perf_event_attr *attr, const struct perf_record *record,
		       struct perf_origin *origin)
{
	struct cursor cur = perf_record_cursor(record);
	u64 type = attr->sample_type;

	if (record->type == PERF_RECORD_SAMPLE) {
		skip_words(&cur, type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
	} else {
		type &= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
		cursor_take(&cur, record->size - __builtin_popcountll(type) * sizeof(u64));
		if (!attr->sample_id_all || cur.failed)
			type = 0;
	}
	parse_origin(&cur, type, origin);
}

static void skip_counts(struct cursor *cur, u64 format)
{
	u64 count = format & PERF_FORMAT_GROUP ? cursor_u64(cur) : 1;
	size_t words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	skip_words(cur, format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	cursor_take_array(cur, count, words * sizeof(u64));
}

static struct cursor parse_branches(struct cursor *cur, u64 branch_type)
{
	u64 count = cursor_u64(cur);
	struct cursor entries;

	skip_words(cur, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	entries = split_array(cur, count, PERF_BRANCH_ENTRY_SIZE);
	if (branch_type & BRANCH_COUNTERS)
		cursor_take_array(cur, count, sizeof(u64));
	return entries;
}

static struct cursor parse_regs(struct cursor *cur, u64 mask, u64 *abi)
{
	*abi = cursor_u64(cur);
	return split_array(cur, *abi ? __builtin_popcountll(mask) : 0, sizeof(u64));
}

static void parse_stack(struct cursor *cur, bool in_record, struct perf_sample *sample)
{
	u64 room = cursor_u64(cur), filled;

	if (!room)
		return;
	if (in_record)
		sample->stack = cursor_take(cur, room);
	filled = cursor_u64(cur);
	if (filled > room)
		cursor_fail(cur);
	if (cur->failed)
		return;
	sample->stack_size = filled;
	sample->stack_full = filled == room;
}

static u64 parse_cgroup(struct cursor *cur, const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type, abi;

	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		cursor_u64(cur);
	skip_words(cur, type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (type & PERF_SAMPLE_REGS_INTR)
		parse_regs(cur, attr->sample_regs_intr, &abi);
	skip_words(cur, type & PERF_SAMPLE_PHYS_ADDR);
	return cursor_u64(cur);
}

static void parse_before_stack(struct cursor *cur, const struct perf_event_attr *attr,
			       struct perf_sample *sample)
{
	u64 type = attr->sample_type;

	*sample = (struct perf_sample){ .period = attr->freq ? 1 : attr->sample_period };
	skip_words(cur, type & PERF_SAMPLE_IDENTIFIER);
	if (type & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(cur);
	parse_origin(cur, type, &sample->origin);
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(cur);
	if (type & PERF_SAMPLE_READ)
		skip_counts(cur, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->chain = split_array(cur, cursor_u64(cur), sizeof(u64));
	if (type & PERF_SAMPLE_RAW)
		sample->raw = cursor_split(cur, cursor_u32(cur));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		sample->branches = parse_branches(cur, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->regs = parse_regs(cur, attr->sample_regs_user, &sample->regs_abi);
}

bool perf_sample_parse(const struct perf_event_attr *attr, const struct perf_record *record,
		       struct perf_sample *sample)
{
	struct cursor cur = perf_record_cursor(record);

	parse_before_stack(&cur, attr, sample);
	sample->in_kernel = perf_record_cpumode(record) != PERF_RECORD_MISC_USER &&
			    perf_record_cpumode(record) != PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		parse_stack(&cur, !record->stack_offset, sample);
	if (attr->sample_type & PERF_SAMPLE_CGROUP)
		sample->cgroup = parse_cgroup(&cur, attr);
	return !cur.failed;
}

u64 perf_sample_seek_stack(const struct perf_event_attr *attr, struct cursor *cur)
{
	struct perf_sample sample;

	if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
		return 0;
	parse_before_stack(cur, attr, &sample);
	return cursor_u64(cur);
}
