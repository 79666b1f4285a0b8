/* SPDX-License-Identifier: GPL-2.0-only */
/* The source text that a page holds: the lines that are in a stack, and a few around them. */
#ifndef OUTPUT_HTML_PAGE_SOURCE_H
#define OUTPUT_HTML_PAGE_SOURCE_H

#include "output/json.h"
#include "output/view.h"

/* Writes the member "sources". Returns false if memory ran out. */
bool page_write_sources(struct json *json, const struct view *view);

#endif
