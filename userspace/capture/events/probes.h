/* SPDX-License-Identifier: GPL-2.0-only */
/* The kinds of probe: how each is spelled, found and listed. */
#ifndef CAPTURE_EVENTS_PROBES_H
#define CAPTURE_EVENTS_PROBES_H

#include "capture/events/event.h"

/* Fills in @spec from @text, which is the name of @event without the prefix of its kind. */
typedef int probe_parse_fn(struct event *event, const char *text,
			   const struct event_request *request, struct counter_spec *spec,
			   struct tracedec_error *err);

probe_parse_fn tracepoint_parse, kprobe_parse, uprobe_parse, usdt_parse, breakpoint_parse;

/* Visits the tracepoints. Only those for which @wants_fields is true, if it is not NULL, have a detail. */
int tracepoint_list(struct event_visitor *visitor,
		    bool (*wants_fields)(struct event_visitor *visitor, const char *name),
		    struct tracedec_error *err);
int kprobe_list(struct event_visitor *visitor, struct tracedec_error *err);

/* These name the file as @file does. */
int uprobe_list(struct event_visitor *visitor, const char *file, const struct probe_scope *scope,
		struct tracedec_error *err);
int usdt_list(struct event_visitor *visitor, const char *file, const struct probe_scope *scope,
	      struct tracedec_error *err);

/**
 * struct value_request - a parsed --value: "NAME" or "NAME:TYPE"
 * @name: the field
 * @argument: N if the name is "argN", or else -1
 * @size: the bytes of the type, or 0 if none was given
 * @is_signed: of the type
 */
struct value_request {
	char name[sizeof(((struct event *)0)->value)];
	int argument;
	u8 size;
	bool is_signed;
};

int value_parse(const struct event *event, struct value_request *value, struct tracedec_error *err);

/* Makes the value of a kprobe or uprobe, if it has one, an argument of the function at each site. */
int value_from_argument(struct event *event, struct probe_spec *probe, struct tracedec_error *err);

/* Formats the error @code to open a probe. Returns false if it has nothing special to say. */
bool probe_explain(const struct event *event, int code, struct tracedec_error *err);

#endif
