// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "capture/events/dynamic_event.h"
#include "capture/events/tracefs.h"

/* A process that is killed closes its descriptors one by one, and the kernel waits for each. */
#define REMOVAL_INTERVAL_NS (20 * NSEC_PER_MSEC)
#define REMOVAL_TRIES 3000

/**
 * struct dynamic_event - a definition
 * @tracefs: its root
 * @commands: kprobe_events or uprobe_events, open for appending
 * @pipe: the child reads it, and it ends when this process does. A small kernel may have no sockets.
 * @cleaner: the child
 * @subsystem: has the id of this process in it
 * @name: is not that of any other definition
 * @removal: the command that removes it
 */
struct dynamic_event {
	int tracefs;
	int commands;
	int pipe[2];
	pid_t cleaner;
	char subsystem[32];
	char name[32];
	char removal[80];
};

/* Returns false if events still use the definition. */
static bool try_removal(int commands, const char *removal)
{
	return write(commands, removal, strlen(removal)) >= 0 || errno != EBUSY;
}

static void close_all_but(unsigned int low, unsigned int high)
{
	if (low)
		syscall(SYS_close_range, 0, low - 1, 0);
	syscall(SYS_close_range, low + 1, high - 1, 0);
	syscall(SYS_close_range, high + 1, ~0U, 0);
}

/* The caller may have threads, so this makes only system calls. */
static void __attribute__((noreturn)) run_cleaner(const struct dynamic_event *definition)
{
	int end = definition->pipe[0];
	char byte;

	setsid();
	prctl(PR_SET_NAME, "probe-cleanup");
	close(definition->pipe[1]);
	close_all_but(min(end, definition->commands), max(end, definition->commands));
	if (read(end, &byte, 1) > 0)
		_exit(0);
	for (int tries = REMOVAL_TRIES;
	     tries && !try_removal(definition->commands, definition->removal); tries--)
		nanosleep(&(struct timespec){ .tv_nsec = REMOVAL_INTERVAL_NS }, NULL);
	_exit(0);
}

static int start_cleaner(struct dynamic_event *definition, struct tracedec_error *err)
{
	sigset_t all, old;
	int ret;

	if (pipe2(definition->pipe, O_CLOEXEC))
		return fail_errno(err, "cannot make a pipe: %m");
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	definition->cleaner = fork();
	if (!definition->cleaner)
		run_cleaner(definition);
	ret = definition->cleaner < 0 ? fail_errno(err, "cannot start a process: %m") : 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return ret;
}

/* Removes the definitions of recorders that were killed together with their child. */
static void remove_leftovers(const struct dynamic_event *definition, const char *path)
{
	FILE *list = tracefs_read(definition->tracefs, path);
	char line[1024];

	while (list && fgets(line, sizeof(line), list)) {
		struct strview rest = strview_of(line);
		u64 pid;

		if (!strview_skip(&rest, "p:" OUR_SUBSYSTEM) ||
		    !strview_take_decimal(&rest, &pid) || pid > INT32_MAX || !kill(pid, 0) ||
		    errno != ESRCH)
			continue;
		line[0] = '-';
		line[strcspn(line, " ")] = 0;
		try_removal(definition->commands, line);
	}
	if (list)
		fclose(list);
}

static int explain_commands(const char *what, bool kernel, struct tracedec_error *err)
{
	if (errno == ENOENT && kernel)
		return fail(
			err, -ENOENT,
			"cannot %s: this kernel has no kprobes; it needs CONFIG_KPROBES and CONFIG_KPROBE_EVENTS. A tracepoint near the function may serve; \"tracedec list\" shows them",
			what);
	if (errno == ENOENT)
		return fail(err, -ENOENT,
			    "cannot %s: this kernel has no uprobes; it needs CONFIG_UPROBE_EVENTS",
			    what);
	return fail_errno(
		err,
		"cannot %s: a probe cannot be defined in tracefs: %m; run with sudo, on a kernel that is not locked down",
		what);
}

int dynamic_event_begin(struct event *event, const struct counter_spec *spec,
			struct tracedec_error *err)
{
	bool kernel = spec->probe.kind == PROBE_KPROBE;
	const char *path = kernel ? "kprobe_events" : "uprobe_events";
	struct dynamic_event *definition = malloc(sizeof(*definition));
	char what[EVENT_NAME_SIZE + 8];

	if (!definition)
		return fail_memory(err);
	snprintf(what, sizeof(what), "record %s", event->name);
	*definition = (struct dynamic_event){ .tracefs = tracefs_open(what, err),
					      .commands = -1,
					      .pipe = { -1, -1 } };
	event->definition = definition;
	if (definition->tracefs < 0)
		return definition->tracefs;
	/* Never O_TRUNC, which would remove everyone's probes. */
	definition->commands = openat(definition->tracefs, path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (definition->commands < 0)
		return explain_commands(what, kernel, err);
	remove_leftovers(definition, path);
	snprintf(definition->subsystem, sizeof(definition->subsystem), OUR_SUBSYSTEM "%d",
		 getpid());
	snprintf(definition->name, sizeof(definition->name), "probe_%" PRIx64, clock_now());
	snprintf(definition->removal, sizeof(definition->removal), "-:%s/%s", definition->subsystem,
		 definition->name);
	return start_cleaner(definition, err);
}

static void format_value(char *text, size_t size, const struct probe_spec *probe,
			 const struct operand *value)
{
	const char *reg = arch_of_host()->probes->tracefs_names[value->reg];
	int used;

	if (value->kind == OPERAND_CONSTANT)
		used = snprintf(text, size, " value=\\%" PRId64, value->number);
	else if (value->kind == OPERAND_REGISTER)
		used = snprintf(text, size, " value=%%%s", reg);
	else
		used = snprintf(text, size, " value=%+" PRId64 "(%%%s)", value->number, reg);
	snprintf(text + used, size - used, ":u%d", 8 * probe->value_size);
}

int dynamic_event_add(struct dynamic_event *definition, const char *place,
		      const struct probe_spec *probe, const struct probe_site *site)
{
	char value[64] = "", command[EVENT_NAME_SIZE + 256];
	int size;

	if (probe->value_size)
		format_value(value, sizeof(value), probe, &site->value);
	size = snprintf(command, sizeof(command), "p:%s/%s %s%s\n", definition->subsystem,
			definition->name, place, value);
	return write(definition->commands, command, min((size_t)size, sizeof(command) - 1)) < 0 ?
		       -errno :
		       0;
}

int dynamic_event_finish(struct event *event, struct counter_spec *spec, struct tracedec_error *err)
{
	const struct dynamic_event *definition = event->definition;
	struct tracepoint_format format;
	char name[sizeof(definition->removal)];
	int ret;

	snprintf(name, sizeof(name), "%s:%s", definition->subsystem, definition->name);
	ret = tracefs_format(definition->tracefs, name, &format);
	if (ret)
		return fail(err, ret, "cannot record %s: its format in tracefs cannot be read: %m",
			    event->name);
	spec->attr.type = PERF_TYPE_TRACEPOINT;
	spec->attr.config = format.id;
	for (unsigned int i = 0; i < format.nr_fields; i++) {
		if (!strcmp(format.fields[i].name, "value"))
			spec->probe.value_offset = format.fields[i].offset;
	}
	return 0;
}

u64 dynamic_event_missed(const struct dynamic_event *definition)
{
	FILE *profile = definition ? tracefs_read(definition->tracefs, "kprobe_profile") : NULL;
	char line[256];
	u64 missed = 0;

	while (profile && fgets(line, sizeof(line), profile)) {
		struct strview rest = strview_of(line);

		rest = strview_trim(strview_take_line(&rest));
		if (strview_is(strview_take_word(&rest), definition->name))
			strview_decimal(strview_take_last_word(&rest), &missed);
	}
	if (profile)
		fclose(profile);
	return missed;
}

void dynamic_event_remove(struct dynamic_event *definition)
{
	if (!definition)
		return;
	/* A child of the caller may hold a copy of an event, and then the cleaner goes on trying. */
	if (definition->cleaner > 0 && try_removal(definition->commands, definition->removal) &&
	    write(definition->pipe[1], "", 1) > 0) {
		while (waitpid(definition->cleaner, NULL, 0) < 0 && errno == EINTR)
			;
	}
	/* The end that is read has stayed open here, so that the write raises no SIGPIPE. */
	if (definition->pipe[0] >= 0) {
		close(definition->pipe[0]);
		close(definition->pipe[1]);
	}
	if (definition->commands >= 0)
		close(definition->commands);
	if (definition->tracefs >= 0)
		close(definition->tracefs);
	free(definition);
}
