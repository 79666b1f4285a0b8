// SPDX-License-Identifier: GPL-2.0-only
/* The files are those of the kernel's Documentation/ABI/testing/sysfs-bus-event_source-devices*. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/nearest_names.h"
#include "base/sysfile.h"
#include "capture/events/pmu.h"

#define TERMS_SIZE 512

struct pmu {
	const struct event *event;
	char directory[PATH_MAX / 2];
	struct perf_event_attr *attr;
};

static bool read_line(char text[TERMS_SIZE], const struct pmu *pmu, const char *kind,
		      const char *name)
{
	if (sysfile_read(text, TERMS_SIZE, "%s/%s/%s", pmu->directory, kind, name) <= 0)
		return false;
	text[strcspn(text, "\n")] = 0;
	return true;
}

static void add_nearest(struct nearest_names *nearest, const char *directory, const char *pattern)
{
	char path[PATH_MAX];
	glob_t found = {};

	snprintf(path, sizeof(path), "%s/%s", directory, pattern);
	glob(path, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		nearest_names_add(nearest, strrchr(found.gl_pathv[i], '/') + 1);
	globfree(&found);
}

static __u64 *config_word(struct perf_event_attr *attr, struct strview name)
{
	return strview_is(name, "config")  ? &attr->config :
	       strview_is(name, "config1") ? &attr->config1 :
	       strview_is(name, "config2") ? &attr->config2 :
					     NULL;
}

/* Spreads @value over the bits that a format such as "config:0-7,32-35" names. False if it does not fit. */
static bool apply_format(struct perf_event_attr *attr, const char *format, u64 value)
{
	const char *colon = strchrnul(format, ':');
	__u64 *word = config_word(attr, (struct strview){ format, colon });
	struct strview ranges = strview_of(colon);
	u64 first, last;

	while (word && strview_skip_any(&ranges, ":,") && strview_take_decimal(&ranges, &first)) {
		if (!strview_skip(&ranges, "-") || !strview_take_decimal(&ranges, &last))
			last = first;
		for (u64 bit = first; bit <= last && bit < 64; bit++, value >>= 1)
			*word = (*word & ~BIT(bit)) | (value & 1) << bit;
	}
	return word && !value;
}

/* "umask=0x41", or "edge" for 1. It changes @term. */
static int apply_term(const struct pmu *pmu, char *term, struct tracedec_error *err)
{
	struct nearest_names nearest = { .wanted = term };
	char *number = strchr(term, '='), *end = NULL, format[TERMS_SIZE];
	u64 value = 1;

	if (number) {
		*number++ = 0;
		errno = 0;
		value = strtoull(number, &end, 0);
		if (!is_digit(*number) || *end || errno)
			return fail(err, -EINVAL,
				    "in the event %s, the term %s needs a number, not \"%s\"",
				    pmu->event->name, term, number);
	}
	if (config_word(pmu->attr, strview_of(term))) {
		*config_word(pmu->attr, strview_of(term)) = value;
		return 0;
	}
	if (read_line(format, pmu, "format", term))
		return apply_format(pmu->attr, format, value) ?
			       0 :
			       fail(err, -EINVAL,
				    "in the event %s, the value of %s does not fit in %s",
				    pmu->event->name, term, format);
	add_nearest(&nearest, pmu->directory, "format/*");
	add_nearest(&nearest, pmu->directory, "events/*");
	return fail(
		err, -EINVAL,
		"unknown term \"%s\" in the event %s%s; %s has the PMU's terms in format/ and its events in events/",
		term, pmu->event->name, nearest_names_text(&nearest), pmu->directory);
}

static int apply_terms(const struct pmu *pmu, char *terms, struct tracedec_error *err)
{
	char *term;
	int ret = 0;

	while (!ret && (term = strsep(&terms, ",")))
		ret = apply_term(pmu, term, err);
	return ret;
}

static int unknown_pmu(const struct event *event, const char *name, const char *directory,
		       struct tracedec_error *err)
{
	struct nearest_names nearest = { .wanted = name };

	add_nearest(&nearest, directory, "*");
	return fail(
		err, -EINVAL,
		"cannot sample %s: this machine has no PMU called \"%s\"%s; %s has those that there are, and a virtual machine often has none for the cores",
		event->name, name, nearest_names_text(&nearest), directory);
}

int pmu_parse(struct event *event, const struct event_request *request, struct counter_spec *spec,
	      struct tracedec_error *err)
{
	char text[EVENT_NAME_SIZE], named[TERMS_SIZE], path[PATH_MAX], *rest = text, *name, *terms,
								       *term;
	struct pmu pmu = { .event = event, .attr = &spec->attr };
	long type;
	int ret = 0;

	memcpy(text, event->name, sizeof(text));
	name = strsep(&rest, "/");
	terms = strsep(&rest, "/");
	if (!rest || strchr(rest, '/') || !*name || *name == '.' || !*terms)
		return fail(
			err, -EINVAL,
			"unknown event \"%s\"; spell an event of a PMU as in cpu/event=0xc0,umask=0/, and a uprobe as in uprobe:./program:function",
			event->name);
	snprintf(pmu.directory, sizeof(pmu.directory), "%s/%s", request->pmu_directory, name);
	snprintf(path, sizeof(path), "%s/type", pmu.directory);
	type = sysfile_number(path, -1);
	if (type < 0)
		return unknown_pmu(event, name, request->pmu_directory, err);
	if (type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT ||
	    !strcmp(name + 1, "probe"))
		return fail(
			err, -EINVAL,
			"cannot sample %s: a probe is spelled SUBSYSTEM:EVENT, kprobe:FUNCTION, uprobe:FILE:FUNCTION or mem:ADDRESS",
			event->name);
	spec->attr.type = type;
	snprintf(path, sizeof(path), "%s/cpus", pmu.directory);
	if (sysfile_cpus(path, event->cpus, request->nr_cpus) > 0)
		spec->cpus = event->cpus;
	while (!ret && (term = strsep(&terms, ",")))
		ret = read_line(named, &pmu, "events", term) ? apply_terms(&pmu, named, err) :
							       apply_term(&pmu, term, err);
	return ret;
}

int pmu_list(struct event_visitor *visitor, const char *pmu_directory)
{
	char path[PATH_MAX], name[EVENT_NAME_SIZE], terms[TERMS_SIZE];
	glob_t found = {};
	int ret = 0;

	snprintf(path, sizeof(path), "%s/*/events/*", pmu_directory);
	glob(path, 0, NULL, &found);
	for (size_t i = 0; !ret && i < found.gl_pathc; i++) {
		const char *file = found.gl_pathv[i], *pmu = file + strlen(pmu_directory) + 1;
		const char *event = strrchr(file, '/') + 1;
		int size = strcspn(pmu, "/");

		/* A PMU with a cpumask is outside the cores, and only counts. So does msr. */
		snprintf(path, sizeof(path), "%s/%.*s/cpumask", pmu_directory, size, pmu);
		if (strchr(event, '.') || !access(path, F_OK) || starts_with(pmu, "msr/") ||
		    sysfile_read(terms, sizeof(terms), "%s", file) <= 0)
			continue;
		terms[strcspn(terms, "\n")] = 0;
		snprintf(name, sizeof(name), "%.*s/%s/", size, pmu, event);
		ret = visitor->visit(visitor, name, "pmu", terms);
	}
	globfree(&found);
	return ret;
}
