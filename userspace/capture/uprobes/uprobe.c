// SPDX-License-Identifier: GPL-2.0-only
/* uprobe:FILE:FUNCTION or uprobe:FILE:ADDRESS, the entry of a function in a program or library. */
#include <inttypes.h>
#include <stdio.h>

#include "base/nearest_names.h"
#include "capture/events/probes.h"
#include "capture/uprobes/functions.h"
#include "capture/uprobes/inlined.h"
#include "image/symbols/demangle.h"

#define MAX_LISTED 6U

/**
 * struct function_search - the search for one function
 * @event: the probe
 * @name: of the function
 * @file: in which it is sought
 * @functions: of that file
 * @scratch: for demangled names
 * @matches: the first of those that have the name, each at another address
 * @nr_matches: entries in @matches
 */
struct function_search {
	struct event *event;
	const char *name;
	struct probed_file file;
	struct file_functions functions;
	struct buffer scratch;
	const struct function_symbol *matches[MAX_PROBE_SITES];
	unsigned int nr_matches;
};

/* The demangler would give a part such as "parse.cold" the name of the whole function. */
static const char *display_name(const struct function_symbol *symbol, enum demangle_style style,
				struct buffer *scratch)
{
	const char *name = symbol->original;

	return strstr(name, ".cold") || strstr(name, ".part.") ? name :
	       demangle_as(name, style, scratch)	       ?:
								 name;
}

static bool equal_but_for_spaces(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " ");
		b += strspn(b, " ");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

static void add_match(struct function_search *search, const struct function_symbol *symbol)
{
	if (search->nr_matches && symbol->superseded != search->matches[0]->superseded) {
		if (symbol->superseded)
			return;
		search->nr_matches = 0;
	}
	for (unsigned int i = 0; i < search->nr_matches; i++) {
		if (search->matches[i]->address == symbol->address)
			return;
	}
	if (search->nr_matches < MAX_PROBE_SITES)
		search->matches[search->nr_matches++] = symbol;
}

static void match_names(struct function_search *search)
{
	enum demangle_style style =
		strview_ends(strview_of(search->name), ")") ||
				strview_ends(strview_of(search->name), "const") ?
			DEMANGLE_PARAMETERS :
			DEMANGLE_NAME;

	array_for_each(symbol, &search->functions.symbols) {
		if (!strcmp(symbol->name, search->name) || !strcmp(symbol->original, search->name))
			add_match(search, symbol);
	}
	if (search->nr_matches)
		return;
	array_for_each(symbol, &search->functions.symbols) {
		if (is_mangled(symbol->name) &&
		    equal_but_for_spaces(display_name(symbol, style, &search->scratch),
					 search->name))
			add_match(search, symbol);
	}
}

static struct elf_file *file_with_dwarf(const struct function_search *search)
{
	return search->functions.debug ?: search->file.elf;
}

static const char *suggest_names(struct function_search *search, struct nearest_names *nearest)
{
	nearest->wanted = search->name;
	array_for_each(symbol, &search->functions.symbols) {
		if (!symbol->indirect || strcmp(symbol->name, search->name))
			nearest_names_add(nearest, display_name(symbol,
								strchr(search->name, '(') ?
									DEMANGLE_PARAMETERS :
									DEMANGLE_NAME,
								&search->scratch));
	}
	return nearest_names_text(nearest);
}

static int explain_missing(struct function_search *search, struct tracedec_error *err)
{
	bool stripped =
		!search->functions.debug && !elf_section_of_type(search->file.elf, SHT_SYMTAB);
	struct nearest_names nearest = {};
	char caller[256];

	if (inlined_find_caller(file_with_dwarf(search), search->name, caller, sizeof(caller)) > 0)
		return fail(
			err, -ENOENT,
			"cannot record %s: the function was inlined into %s, and has no code of its own%s; probe that caller, or build with -fno-inline or the attribute noinline",
			search->event->name, caller, suggest_names(search, &nearest));
	return fail(
		err, -ENOENT,
		"cannot record %s: %s has no such function%s; %s, and \"tracedec list %s\" shows the rest",
		search->event->name, search->file.path, suggest_names(search, &nearest),
		stripped ? "the file is stripped, so install its debug file" :
			   "one that was inlined or is in a library has no symbol here",
		search->file.path);
}

static int explain_ambiguous(struct function_search *search, struct tracedec_error *err)
{
	char list[MAX_LISTED * 128];
	size_t used = 0;

	for (unsigned int i = 0; i < min(search->nr_matches, MAX_LISTED); i++)
		used += snprintf(
			list + used, sizeof(list) - used, "%s%.100s at %#" PRIx64, i ? ", " : "",
			display_name(search->matches[i], DEMANGLE_PARAMETERS, &search->scratch),
			search->matches[i]->address);
	return fail(
		err, -EINVAL,
		"cannot record %s: it is ambiguous; in place of the name give the name with its parameters, or the address, of one of these: %s",
		search->event->name, list);
}

/* The matches are one function if they are it and its copies, whose names all differ. */
static bool is_ambiguous(const struct function_search *search)
{
	for (unsigned int i = 0; i < search->nr_matches; i++) {
		for (unsigned int j = 0; j < i; j++) {
			if (strcmp(search->matches[i]->original, search->matches[j]->original) ||
			    !strcmp(search->matches[i]->name, search->matches[j]->name))
				return true;
		}
	}
	return search->nr_matches == MAX_PROBE_SITES;
}

static int check_match(struct function_search *search, const struct function_symbol *symbol,
		       struct tracedec_error *err)
{
	bool arguments_changed = strstr(symbol->name, ".isra.") ||
				 strstr(symbol->name, ".constprop.") ||
				 strstr(symbol->name, ".specialized.");
	struct nearest_names nearest = {};

	if (symbol->indirect)
		return fail(
			err, -EINVAL,
			"cannot record %s: it is an IFUNC, which only chooses a function for this processor; probe the one that a profile of the program shows%s",
			search->event->name, suggest_names(search, &nearest));
	if (*search->event->value && arguments_changed && strcmp(symbol->name, search->name))
		return fail(
			err, -EINVAL,
			"cannot take %s of %s: the compiler has made the copy %s, which may have other arguments; build with the attribute noipa, or name that copy to take its registers as they are",
			search->event->value, search->event->name, symbol->name);
	return 0;
}

static int add_site(struct function_search *search, u64 address, struct probe_spec *probe,
		    struct tracedec_error *err)
{
	struct event *event = search->event;
	char caller[256];

	if (!probed_file_offset(&search->file, address, PF_X,
				&event->sites[probe->nr_sites++].offset))
		return fail(err, -EINVAL,
			    "cannot record %s: %s has no code at %#" PRIx64
			    "; give the file that runs, and an address as nm shows it",
			    event->name, search->file.path, address);
	if (inlined_find_caller_at(file_with_dwarf(search), address, caller, sizeof(caller)) > 0)
		error_describe(
			&event->warning, -EINVAL,
			"%s misses the calls that were inlined, such as one in %s; build with -fno-inline to count them all",
			event->name, caller);
	return 0;
}

static int find_by_name(struct function_search *search, struct probe_spec *probe,
			struct tracedec_error *err)
{
	int ret = 0;

	match_names(search);
	if (!search->nr_matches)
		return explain_missing(search, err);
	if (is_ambiguous(search))
		return explain_ambiguous(search, err);
	for (unsigned int i = 0; !ret && i < search->nr_matches; i++)
		ret = check_match(search, search->matches[i], err) ?:
			      add_site(search, search->matches[i]->address, probe, err);
	return ret;
}

/* A breakpoint in the middle of an instruction would change what the program does. */
static int check_address(struct function_search *search, u64 address, struct tracedec_error *err)
{
	const struct function_symbol *around = NULL;

	array_for_each(symbol, &search->functions.symbols) {
		if (symbol->address == address)
			return 0;
		if (address - symbol->address < symbol->size)
			around = symbol;
	}
	if (!around)
		return 0;
	return fail(err, -EINVAL,
		    "cannot record %s: that address is inside %s; give its start, %#" PRIx64,
		    search->event->name, display_name(around, DEMANGLE_NAME, &search->scratch),
		    around->address);
}

static int find_sites(struct function_search *search, struct probe_spec *probe,
		      struct tracedec_error *err)
{
	struct strview digits = strview_of(search->name);
	u64 address;

	if (!strview_skip(&digits, "0x") || !strview_hex(digits, &address))
		return find_by_name(search, probe, err);
	return check_address(search, address, err) ?: add_site(search, address, probe, err);
}

static int begin_search(struct function_search *search, const char *file,
			const struct probe_scope *scope, struct tracedec_error *err)
{
	return probed_file_open(&search->file, file, scope, err) ?:
		       file_functions_read(&search->functions, &search->file, err);
}

static void end_search(struct function_search *search)
{
	buffer_free(&search->scratch);
	file_functions_free(&search->functions);
	probed_file_close(&search->file);
}

int uprobe_parse(struct event *event, const char *text, const struct event_request *request,
		 struct counter_spec *spec, struct tracedec_error *err)
{
	const char *colon = strchr(text, ':');
	struct function_search search = { .event = event };
	char file[EVENT_NAME_SIZE];
	int ret;

	if (!colon || colon == text || !colon[1])
		return fail(
			err, -EINVAL,
			"\"%s\" is not a uprobe; give a file and a function, as in uprobe:libc:malloc or uprobe:./server:parse",
			event->name);
	snprintf(file, sizeof(file), "%.*s", (int)(colon - text), text);
	search.name = colon + 1;
	ret = begin_search(&search, file, &request->scope, err);
	ret = ret ?: find_sites(&search, &spec->probe, err);
	ret = ret ?: value_from_argument(event, &spec->probe, err);
	ret = ret ?: probed_file_define(&search.file, event, spec, err);
	end_search(&search);
	return ret;
}

int uprobe_list(struct event_visitor *visitor, const char *file, const struct probe_scope *scope,
		struct tracedec_error *err)
{
	struct function_search search = {};
	char name[EVENT_NAME_SIZE];
	int ret = begin_search(&search, file, scope, err);

	for (size_t i = 0; !ret && i < search.functions.symbols.count; i++) {
		const struct function_symbol *symbol = &search.functions.symbols.items[i];

		if (symbol->indirect || strstr(symbol->name, ".cold"))
			continue;
		if (snprintf(name, sizeof(name), "uprobe:%s:%s", file,
			     display_name(symbol, DEMANGLE_PARAMETERS, &search.scratch)) >=
		    EVENT_NAME_SIZE)
			snprintf(name, sizeof(name), "uprobe:%s:%#" PRIx64, file, symbol->address);
		ret = visitor->visit(visitor, name, "uprobe", "");
	}
	end_search(&search);
	return ret;
}
