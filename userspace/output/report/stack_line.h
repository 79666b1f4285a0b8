/* SPDX-License-Identifier: GPL-2.0-only */
/* One stack as part of a line of text, or of a JSON object. */
#ifndef OUTPUT_REPORT_STACK_LINE_H
#define OUTPUT_REPORT_STACK_LINE_H

#include <tracedec/model.h>

#include "output/json.h"

/* The user frames of a stack, or all of it if it has none: what a person looks for first. */
const struct tracedec_stack *stack_user_part(const struct tracedec_stack *stack);

/* Prints "leaf < caller < ..." in about @room columns. @incomplete, if any, follows the last frame. */
void stack_print_line(FILE *out, const struct tracedec_stack *stack, const char *incomplete,
		      size_t room);

/* Writes an array of names, innermost first. @incomplete, if any, is the last. */
void stack_json(struct json *json, const char *key, const struct tracedec_stack *stack,
		const char *incomplete);

#endif
