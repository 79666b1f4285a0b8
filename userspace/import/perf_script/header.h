/* SPDX-License-Identifier: GPL-2.0-only */
/* The line that starts an event in perf script text. */
#ifndef IMPORT_PERF_SCRIPT_HEADER_H
#define IMPORT_PERF_SCRIPT_HEADER_H

#include "base/strview.h"
#include "trace/record.h"

/* How sure it is that a line is a header. */
enum script_match {
	SCRIPT_NO_MATCH, /* any text at all could be a thread's name */
	SCRIPT_LIKELY, /* it has a time, an event or an address, but not two fields that agree */
	SCRIPT_CERTAIN,
};

/* What the line does not give is empty, ID_UNKNOWN, time 0 or period 1. */
struct script_header {
	struct strview comm;
	struct strview event; /* without its colon */
	struct strview details; /* all that follows the event */
	u64 time;
	u64 period;
	u32 pid;
	u32 tid;
	u32 cpu;
	bool has_time;
	bool has_id;
	bool unpadded_id; /* @tid is narrower than perf prints one, so it may be part of @comm */
	bool is_side_band; /* @details is a PERF_RECORD_* line, not a sample */
};

/* The fields that a file may have, and that the end of a thread's name could be taken for. */
#define SCRIPT_IDS (1U << 0)
#define SCRIPT_EVENTS (1U << 1)

enum script_match script_header_parse(struct strview line, u32 fields,
				      struct script_header *header);

/* Does @word start a field that follows the frames: registers, branches, an instruction or a page size? */
bool script_is_trailer(struct strview word);

/* Is @line what -F +phys_addr prints after a call chain? */
bool script_is_physical_address(struct strview line);

/* The address, symbol and module that end the header of a sample without a call chain, if any. */
struct strview script_header_frame(const struct script_header *header);

#endif
