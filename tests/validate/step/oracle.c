// SPDX-License-Identifier: GPL-2.0-only
/*
 * oracle COMMAND...: single-steps a command of one process, unwinds its whole stack at every
 * instruction as the decoder would, and compares that with the shadow stack. Prints the counts as
 * JSON, and on standard error each function that was unwound wrongly.
 */
#include <inttypes.h>
#include <stdio.h>
#include <tracedec/session.h>

#include "validate/step/step_code.h"

#define MAX_STACK (256 * KIB)

/* A wrong walk stays pending in its shadow frame, which may be about to switch frames. */
struct pending_error {
	const struct tracedec_frame *function;
	u64 verdict;
	u64 steps;
};

struct thread_top {
	u64 tid;
	u64 top;
};

struct oracle {
	struct step_observer observer;
	struct step_code code;
	struct address_space *space;
	struct layout layout;
	struct unwind_result walk;
	struct table tops;
	struct table wrongs;
	u64 time;
	u64 right[TRACEDEC_NR_VERDICTS];
	u64 wrong[TRACEDEC_NR_VERDICTS];
	u64 unjudged;
	u8 bytes[MAX_STACK];
};

static void *need(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

static int on_map(struct step_observer *observer, u32 tid, struct step_mapping *mapping)
{
	struct oracle *oracle = container_of(observer, struct oracle, observer);
	const struct map_record *map = &mapping->map;
	struct mapping model = { .start = map->start,
				 .end = map->start + map->size,
				 .offset = map->offset,
				 .born = ++oracle->time,
				 .died = FOREVER,
				 .kind = map->kind,
				 .symbol = "",
				 .path = "" };

	if (map->kind == MAP_KIND_CODE)
		model.image = need(step_code_image(&oracle->code, tid, map));
	mapping->watched = true;
	return address_space_map(oracle->space, &model) ?:
		       layout_update(&oracle->layout, oracle->space, oracle->time);
}

static void on_leave(void *arg, const struct shadow_frame *frame, enum shadow_exit how,
		     const u64 *regs)
{
	struct oracle *oracle = container_of(arg, struct oracle, observer);
	struct table *pending = frame->observer_data;
	const struct pending_error *error;

	table_for_each(error, pending) {
		if (how == SHADOW_JUMPED || how == SHADOW_REDIRECTED) {
			oracle->unjudged += error->steps;
			continue;
		}
		oracle->wrong[error->verdict] += error->steps;
		((struct pending_error *)need(table_add(&oracle->wrongs, error)))->steps +=
			error->steps;
	}
	table_free(pending);
	free(pending);
}

static void add_pending(struct shadow_frame *frame, const struct tracedec_frame *function,
			u64 verdict)
{
	const struct pending_error key = { need((void *)function), verdict, 0 };

	if (!frame->observer_data) {
		frame->observer_data = need(malloc(sizeof(struct table)));
		*(struct table *)frame->observer_data = TABLE(struct pending_error, verdict);
	}
	((struct pending_error *)need(table_add(frame->observer_data, &key)))->steps++;
}

static void check_step(struct oracle *oracle, const struct step_point *step)
{
	const struct unwind_result *walk = &oracle->walk;
	struct shadow_frame *top = shadow_top(step->stack);
	size_t depth = step->stack->frames.count, agreed = 1;
	bool whole = walk->verdict <= TRACEDEC_RECOVERED;

	while (agreed < min(depth, walk->frames.count) &&
	       walk->frames.items[agreed].pc == (top + 1 - agreed)->regs[arch_of_host()->pc])
		agreed++;
	if (agreed == walk->frames.count && (!whole || agreed == depth) &&
	    walk->verdict != TRACEDEC_BROKEN)
		oracle->right[walk->verdict]++;
	else
		add_pending(top + 1 - agreed,
			    step_code_name(&oracle->code, walk->frames.items[agreed - 1].info),
			    walk->verdict);
}

static int on_step(struct step_observer *observer, const struct step_point *step)
{
	struct oracle *oracle = container_of(observer, struct oracle, observer);
	const struct arch *arch = arch_of_host();
	struct thread_top *thread = need(table_add(&oracle->tops, &(u64){ step->tid }));
	struct segment segment = { .address = step->regs[arch->sp] - arch->red_zone,
				   .data = oracle->bytes };
	const struct raw_stack stack = { .flags = STACK_NO_CHAIN,
					 .nr_segments = 1,
					 .segments = &segment,
					 .user = { step->regs, BIT(arch->nr_regs) - 1 } };
	const struct unwind_input input = { .pc_cache = &oracle->code.pc_cache,
					    .layout = &oracle->layout,
					    .stack = &stack,
					    .time = oracle->time,
					    .pointer_mask = step->pointer_mask };

	thread->top = thread->top ?: step->regs[arch->sp] + 64;
	if (step->stack->frames.items[0].kind != SHADOW_ROOT ||
	    thread->top - segment.address > MAX_STACK) {
		oracle->unjudged++;
		return 0;
	}
	segment.size =
		step_read(step->tid, segment.address, oracle->bytes, thread->top - segment.address);
	if (!segment.size) {
		segment.address = step->regs[arch->sp];
		segment.size = step_read(step->tid, segment.address, oracle->bytes,
					 thread->top - segment.address);
	}
	if (unwind_user(&input, &oracle->walk))
		return -ENOMEM;
	check_step(oracle, step);
	return 0;
}

static void print_results(struct oracle *oracle)
{
	const struct pending_error *error;

	table_for_each(error, &oracle->wrongs)
		fprintf(stderr, "%s: %" PRIu64 " steps wrong above %s in %s\n",
			tracedec_verdict_name(error->verdict), error->steps, error->function->name,
			error->function->module->name);
	printf("{");
	for (int verdict = 0; verdict < TRACEDEC_NR_VERDICTS; verdict++)
		printf("\"%s\": {\"right\": %" PRIu64 ", \"wrong\": %" PRIu64 "}, ",
		       tracedec_verdict_name(verdict), oracle->right[verdict],
		       oracle->wrong[verdict]);
	printf("\"unjudged\": %" PRIu64 "}\n", oracle->unjudged);
}

int main(int argc, char **argv)
{
	static struct oracle oracle = {
		.observer = { .map = on_map, .step = on_step, .leave = on_leave },
	};
	struct step_run run = { .argv = argv + 1, .quiet = true };
	struct tracedec_error err;

	oracle.tops = TABLE(struct thread_top, tid);
	oracle.wrongs = TABLE(struct pending_error, verdict);
	oracle.space = need(address_space_new(1, 0));
	if (argc < 2 || step_code_init(&oracle.code))
		return 2;
	if (step_command(&run, &oracle.observer, &err)) {
		fprintf(stderr, "oracle: %s\n", err.message);
		return 2;
	}
	print_results(&oracle);
	return run.status != 0;
}
