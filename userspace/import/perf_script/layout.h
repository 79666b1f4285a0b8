/* SPDX-License-Identifier: GPL-2.0-only */
/* What the lines of one file of perf script text look like, and where its events start. */
#ifndef IMPORT_PERF_SCRIPT_LAYOUT_H
#define IMPORT_PERF_SCRIPT_LAYOUT_H

#include "import/perf_script/header.h"
#include "trace/script_export.h"

enum script_style {
	SCRIPT_HEADERS, /* a header is known wherever it stands */
	SCRIPT_PARAGRAPHS, /* a header, if there is one, is known by the blank line before it */
	SCRIPT_LINES, /* there are no call chains, and each line is a sample */
};

struct script_layout {
	enum script_style style;
	u32 fields; /* SCRIPT_IDS, SCRIPT_EVENTS */
	bool has_headers;
	bool exported;
};

/* Learns the layout from the start of a file. False if there is no event in it. */
bool script_layout_detect(struct strview text, struct script_layout *layout);

/* Does @line start an event? @after_blank says whether a blank line comes before it. */
bool script_layout_header(const struct script_layout *layout, struct strview line, bool after_blank,
			  struct script_header *header);

/* The start of the last event in @text whose first line is whole, or the start of @text. */
const char *script_layout_last_event(const struct script_layout *layout, struct strview text);

#endif
