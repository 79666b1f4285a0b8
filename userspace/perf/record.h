/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A record that the kernel's perf subsystem wrote, whether it lies in a ring or in a perf.data file.
 * Its layout depends on the attributes of its event, so the parsers in this directory take both.
 */
#ifndef PERF_RECORD_H
#define PERF_RECORD_H

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "trace/record.h"

/* PERF_RECORD_CALLCHAIN_DEFERRED, of Linux 6.19. The headers that we are built with may be older. */
#define PERF_RECORD_DEFERRED_CHAIN 22

/**
 * struct perf_record - one record, in place
 * @body: what follows its header
 * @stack_offset: the file offset of a sample's stack snapshot if that was left out of @body, else 0
 * @size: bytes in @body
 * @misc: PERF_RECORD_MISC_*
 * @type: PERF_RECORD_*, or a type that the perf tool adds
 */
struct perf_record {
	const u8 *body;
	u64 stack_offset;
	u32 size;
	u16 misc;
	u16 type;
};

static inline struct cursor perf_record_cursor(const struct perf_record *record)
{
	return cursor_over(record->body, record->size);
}

/* PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER and so on. */
static inline u16 perf_record_cpumode(const struct perf_record *record)
{
	return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool perf_record_is_switch(const struct perf_record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

#endif
