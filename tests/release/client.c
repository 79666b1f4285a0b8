// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program that is built with the headers of a release. It prints what each part of the API tells
 * of a trace, and reads the members of the structs that it gets.
 */
#include <inttypes.h>
#include <stdlib.h>

#include <tracedec/text.h>
#include <tracedec/validate.h>
#include <tracedec/views.h>

static struct tracedec_error err;

static void check(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", err.message);
		exit(1);
	}
}

static struct tracedec_session *open_trace(const char *path)
{
	const struct tracedec_open_opts opts = { .size = sizeof(opts),
						 .flags = TRACEDEC_OPEN_SPANS |
							  TRACEDEC_OPEN_ADDRESSES,
						 .jobs = 2 };
	struct tracedec_session *session;

	check(tracedec_open(path, &opts, &session, &err));
	return session;
}

static int print_event(const struct tracedec_event *event, void *arg)
{
	printf("event %" PRIu64 " %" PRIu64 " %s %d %u %s %s", event->time_ns, event->number,
	       event->thread->name, event->thread->tid, event->activity,
	       tracedec_verdict_name(event->verdict), event->waker ? event->waker->name : "-");
	for (const struct tracedec_stack *stack = event->stack; stack; stack = stack->caller)
		printf(" %s:%s", stack->frame->module->name, stack->frame->name);
	putchar('\n');
	return 0;
}

static void print_events(const char *path)
{
	struct tracedec_session *session = open_trace(path);
	const struct tracedec_status *status;

	check(tracedec_dispatch(session, print_event, NULL, &err));
	check(tracedec_status(session, &status, &err));
	printf("status %s %s %" PRIu64 " %" PRIu64 " %s\n", status->arch, status->backend,
	       status->samples, status->switches, status->counters[0]->name);
	tracedec_close(session);
}

static void print_views(const char *path)
{
	const struct tracedec_view_opts opts = { .size = sizeof(opts) };
	struct tracedec_session *session = open_trace(path);
	struct tracedec_profile *profile;
	struct tracedec_table *table;

	check(tracedec_profile(session, 0, 0, &profile, &err));
	printf("profile %" PRIu64 " %zu\n", profile->samples, profile->nr_threads);
	check(tracedec_table(profile, &opts, &table, &err));
	for (size_t i = 0; i < table->nr_rows; i++)
		printf("row %s %" PRIu64 " %" PRIu64 "\n", table->rows[i]->name,
		       table->rows[i]->self, table->rows[i]->total);
	check(tracedec_export_folded(profile, &opts, stdout, &err));
	tracedec_table_free(table);
	tracedec_profile_free(profile);
	tracedec_close(session);
}

static void print_validation(const char *path)
{
	const struct tracedec_validate_opts opts = { .size = sizeof(opts), .module = "tiny" };
	struct tracedec_session *session = open_trace(path);
	struct tracedec_validation *validation;

	check(tracedec_validate(session, &opts, &validation, &err));
	printf("validation %u %" PRIu64 "\n", validation->outcome, validation->stacks);
	tracedec_validation_free(validation);
	tracedec_close(session);
}

int main(int argc, char **argv)
{
	char name[] = "a\033b";

	if (argc != 2)
		return 2;
	print_events(argv[1]);
	print_views(argv[1]);
	print_validation(argv[1]);
	tracedec_tame(name);
	puts(name);
	return 0;
}
