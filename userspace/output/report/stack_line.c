// SPDX-License-Identifier: GPL-2.0-only
#include "output/program_frames.h"
#include "output/report/stack_line.h"
#include "output/view.h"

#define STACK_LINE_FRAMES 8
#define LINK " < "
#define MIN_FRAME_WIDTH 12

const struct tracedec_stack *stack_user_part(const struct tracedec_stack *stack)
{
	const struct tracedec_stack *user = stack;

	while (user && user->frame->module->code == TRACEDEC_CODE_KERNEL)
		user = user->caller;
	return user ? user : stack;
}

/* What calls main() or a thread's function is the same in every program. */
static bool starts_thread(const struct tracedec_stack *stack)
{
	const char *caller = stack->caller ? stack->caller->frame->name : NULL;

	return !caller || function_starts_threads(caller);
}

void stack_print_line(FILE *out, const struct tracedec_stack *stack, const char *incomplete,
		      size_t room)
{
	const size_t ending = strlen(LINK "...");

	if (!stack) {
		fputs(NO_STACK, out);
		return;
	}
	room = max(room, ending + MIN_FRAME_WIDTH) - ending;
	for (u32 shown = 1;; shown++) {
		room -= text_print_cut(out, stack->frame->name, room);
		if (!stack->caller && incomplete)
			fprintf(out, LINK "%s", incomplete);
		if (starts_thread(stack))
			return;
		stack = stack->caller;
		fputs(LINK, out);
		if (shown == STACK_LINE_FRAMES || room < strlen(LINK) + MIN_FRAME_WIDTH)
			break;
		room -= strlen(LINK);
	}
	fputs("...", out);
}

void stack_json(struct json *json, const char *key, const struct tracedec_stack *stack,
		const char *incomplete)
{
	json_array(json, key);
	for (; stack; stack = stack->caller)
		json_string(json, NULL, stack->frame->name);
	if (incomplete)
		json_string(json, NULL, incomplete);
	json_array_end(json);
}
