/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The ProfilesDictionary of an OTLP request: tables of strings, attributes, stacks and what those
 * are made of. Each table starts with an empty entry, and holds no entry twice.
 *
 * If memory runs out the functions return 0, and otlp_dictionary_finish() marks its output as failed.
 */
#ifndef AGENT_PROTOCOLS_OTLP_DICTIONARY_H
#define AGENT_PROTOCOLS_OTLP_DICTIONARY_H

#include <tracedec/profile.h>

#include "base/buffer.h"

struct otlp_dictionary;

struct otlp_dictionary *otlp_dictionary_new(void);

/* Appends the dictionary to @out as the field @field, and frees it. */
void otlp_dictionary_finish(struct otlp_dictionary *dictionary, struct buffer *out, u32 field);

/* These return an index into their table. Any bytes may be passed as text. */
u64 otlp_string(struct otlp_dictionary *dictionary, const char *text);
u64 otlp_attribute(struct otlp_dictionary *dictionary, const char *key, const char *value);
u64 otlp_stack(struct otlp_dictionary *dictionary, const struct tracedec_entry *entry);

#endif
