// SPDX-License-Identifier: GPL-2.0-only
/* kprobe:[MODULE:]FUNCTION[+OFFSET] or kprobe:ADDRESS, an instruction of the kernel. */
#include <inttypes.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/nearest_names.h"
#include "capture/events/dynamic_event.h"
#include "capture/events/probes.h"
#include "capture/events/tracefs.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."
#define SYMBOL_LINE_SIZE 1024

/**
 * struct kprobe_search - what /proc/kallsyms says of a name
 * @module: in which to look, or ""
 * @function: the name
 * @offset: from the function to the instruction
 * @nearest: other names
 * @count: the functions of that name
 * @start: the address of the last of them, or 0 if addresses are hidden
 * @end: the address of the symbol that follows it, or 0
 * @places: the addresses of the first few, for a message
 */
struct kprobe_search {
	char module[EVENT_NAME_SIZE];
	char function[EVENT_NAME_SIZE];
	u64 offset;
	struct nearest_names nearest;
	unsigned int count;
	u64 start;
	u64 end;
	char places[256];
};

struct kernel_function {
	u64 address;
	const char *name;
	const char *module;
};

/* "ffffffffc0a01000 t name\t[module]". The strings are left in @line. */
static bool next_function(FILE *symbols, char line[SYMBOL_LINE_SIZE],
			  struct kernel_function *function)
{
	while (fgets(line, SYMBOL_LINE_SIZE, symbols)) {
		char *rest;

		function->address = strtoull(line, &rest, 16);
		if (!starts_with(rest, " t ") && !starts_with(rest, " T ") &&
		    !starts_with(rest, " W "))
			continue;
		function->name = strtok_r(rest + strlen(" t "), "\t\n", &rest);
		function->module = strtok_r(NULL, "[]\n", &rest) ?: "";
		if (function->name && !starts_with(function->name, "__pfx_"))
			return true;
	}
	return false;
}

int kprobe_list(struct event_visitor *visitor, struct tracedec_error *err)
{
	int tracefs = tracefs_open("list the kprobes", err), ret = 0;
	char line[SYMBOL_LINE_SIZE], name[SYMBOL_LINE_SIZE + 8];
	struct kernel_function function;
	FILE *symbols;

	if (tracefs < 0)
		return tracefs;
	if (faccessat(tracefs, "kprobe_events", F_OK, 0) && errno == ENOENT)
		ret = fail(
			err, -ENOENT,
			"this kernel has no kprobes; it needs CONFIG_KPROBES and CONFIG_KPROBE_EVENTS");
	close(tracefs);
	symbols = ret ? NULL : fopen("/proc/kallsyms", "re");
	if (!symbols)
		return ret ?: fail_errno(err, "cannot read /proc/kallsyms: %m");
	while (!ret && next_function(symbols, line, &function)) {
		snprintf(name, sizeof(name), "kprobe:%s", function.name);
		ret = visitor->visit(visitor, name, "kprobe", function.module);
	}
	fclose(symbols);
	return ret;
}

static bool parse_place(const char *text, struct kprobe_search *search)
{
	size_t size = strspn(text, NAME_CHARACTERS);
	char *end;

	if (size && text[size] == ':') {
		memcpy(search->module, text, size);
		text += size + 1;
		size = strspn(text, NAME_CHARACTERS);
	}
	memcpy(search->function, text, size);
	text += size;
	if (text[0] != '+' || !is_digit(text[1]))
		return size && !*text;
	search->offset = strtoull(text + 1, &end, 0);
	return size && !*end;
}

/* Returns false if the kernel's symbols cannot be read. */
static bool search_symbols(struct kprobe_search *search, bool suggest)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	struct kernel_function function;
	char line[SYMBOL_LINE_SIZE];

	search->nearest.wanted = search->function;
	search->count = 0;
	while (symbols && next_function(symbols, line, &function)) {
		size_t used = strlen(search->places);

		if (search->count && !search->end && function.address > search->start)
			search->end = function.address;
		if (suggest)
			nearest_names_add(&search->nearest, function.name);
		if (strcmp(function.name, search->function) ||
		    (*search->module && strcmp(function.module, search->module)))
			continue;
		search->start = function.address;
		if (search->count++ < 4)
			snprintf(search->places + used, sizeof(search->places) - used,
				 "%skprobe:%#" PRIx64, used ? ", " : "", function.address);
	}
	if (symbols)
		fclose(symbols);
	return symbols;
}

/* Older kernels take the first of several functions, and any kernel takes an offset past the end. */
static int check_function(const struct event *event, struct kprobe_search *search,
			  struct tracedec_error *err)
{
	if (is_digit(search->function[0]) || !search_symbols(search, false))
		return 0;
	if (!search->count) {
		search_symbols(search, true);
		return fail(
			err, -ENOENT,
			"cannot record %s: the kernel has no such function%s. If it was inlined, probe its caller, and if it is in a module, load that; \"tracedec list 'kprobe:*'\" shows them all",
			event->name, nearest_names_text(&search->nearest));
	}
	if (search->count > 1)
		return fail(
			err, -EINVAL,
			"cannot record %s: it is ambiguous, since %u functions have that name; give kprobe:MODULE:FUNCTION, or an address: %s",
			event->name, search->count, search->places);
	if (search->end && search->offset >= search->end - search->start)
		return fail(err, -EINVAL,
			    "cannot record %s: the function has only %" PRIu64
			    " bytes; give a smaller offset",
			    event->name, search->end - search->start);
	return 0;
}

static int explain_refusal(const struct event *event, int code, struct tracedec_error *err)
{
	if (code == -EILSEQ)
		return fail(
			err, code,
			"cannot record %s: no instruction starts there; \"objdump -d vmlinux\" shows the offsets",
			event->name);
	if (code == -EINVAL || code == -ENOENT || code == -EBUSY)
		return fail(
			err, code,
			"cannot record %s: the kernel does not let it be probed, as with entry code, what kprobes themselves use, and code that is freed after boot; probe a caller or a callee",
			event->name);
	return fail(
		err, code,
		"cannot record %s: the kernel refuses the kprobe: %m; error_log in tracefs may tell why",
		event->name);
}

static int add_after_ftrace_site(struct event *event, const char *text, struct counter_spec *spec)
{
	unsigned int size = arch_of_host()->probes->ftrace_site_size;
	char place[EVENT_NAME_SIZE + 8];

	if (!size)
		return -EINVAL;
	snprintf(place, sizeof(place), "%s+%u", text, size);
	return dynamic_event_add(event->definition, place, &spec->probe, event->sites);
}

int kprobe_parse(struct event *event, const char *text, const struct event_request *request,
		 struct counter_spec *spec, struct tracedec_error *err)
{
	struct kprobe_search search = {};
	int ret;

	if (!parse_place(text, &search))
		return fail(
			err, -EINVAL,
			"\"%s\" is not a kprobe; give one function, as in kprobe:vfs_write or kprobe:vfs_write+16",
			event->name);
	if (search.offset && *event->value)
		return fail(
			err, -EINVAL,
			"%s has no value \"%s\": the arguments are known only at the entry of a function; drop the offset",
			event->name, event->value);
	spec->probe.kind = PROBE_KPROBE;
	spec->probe.nr_sites = 1;
	spec->probe.link_register = arch_of_host()->kernel->frame_pointers && !search.offset &&
				    !is_digit(search.function[0]);
	ret = value_from_argument(event, &spec->probe, err);
	ret = ret ?: dynamic_event_begin(event, spec, err);
	ret = ret ?: check_function(event, &search, err);
	if (ret)
		return ret;
	ret = dynamic_event_add(event->definition, text, &spec->probe, event->sites);
	if (ret == -EINVAL && !strchr(text, '+') && !is_digit(search.function[0]))
		ret = add_after_ftrace_site(event, text, spec);
	return ret ? explain_refusal(event, ret, err) : dynamic_event_finish(event, spec, err);
}
