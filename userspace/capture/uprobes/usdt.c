// SPDX-License-Identifier: GPL-2.0-only
/*
 * usdt:FILE:PROVIDER:NAME, a probe that a program's author put there with <sys/sdt.h>.
 *
 * Each site is a NOP with a note in .note.stapsdt, which also says where the arguments are at that
 * point. A probe has several sites if it was written more than once, or inlined.
 */
#include <stdio.h>

#include "base/nearest_names.h"
#include "capture/events/probes.h"
#include "capture/uprobes/probed_file.h"

#define NT_STAPSDT 3

/* @arguments is such as "8@%rdi -4@16(%rsp)": each has its bytes, which are negative if it is signed. */
struct usdt_note {
	u64 address;
	u64 semaphore;
	char name[256]; /* "PROVIDER:NAME" */
	const char *arguments;
};

static struct cursor notes_of(const struct elf_file *elf)
{
	const struct elf_section *section = elf_section_named(elf, ".note.stapsdt");

	return section ? span_cursor(&section->bytes, 0) : cursor_over(NULL, 0);
}

static u64 take_address(const struct elf_file *elf, struct cursor *cur)
{
	return elf->header.e_ident[EI_CLASS] == ELFCLASS64 ? cursor_u64(cur) : cursor_u32(cur);
}

static bool parse_note(const struct elf_file *elf, struct cursor body, struct usdt_note *note)
{
	const struct elf_section *base = elf_section_named(elf, ".stapsdt.base");
	const char *provider;
	u64 shift;

	note->address = take_address(elf, &body);
	/* If the file was prelinked, all has moved as far as this section has. */
	shift = take_address(elf, &body);
	shift = base ? base->header.sh_addr - shift : 0;
	note->address += shift;
	note->semaphore = take_address(elf, &body);
	note->semaphore += note->semaphore ? shift : 0;
	provider = cursor_string(&body);
	snprintf(note->name, sizeof(note->name), "%s:%s", provider, cursor_string(&body));
	note->arguments = cursor_string(&body);
	return !body.failed;
}

static bool next_note(const struct elf_file *elf, struct cursor *notes, struct usdt_note *note)
{
	while (cursor_left(notes)) {
		u64 owner_size = cursor_u32(notes), size = cursor_u32(notes),
		    type = cursor_u32(notes);
		struct cursor owner = cursor_split(notes, ALIGN_UP(owner_size, 4));
		struct cursor body = cursor_split(notes, ALIGN_UP(size, 4));

		if (type == NT_STAPSDT && !strcmp(cursor_string(&owner), "stapsdt") &&
		    parse_note(elf, body, note))
			return true;
	}
	return false;
}

/* An operand may hold a space, as in "8@[sp, 16]", so an argument ends at the next one's size. */
static struct strview take_argument(struct strview *rest)
{
	struct strview argument = *rest;
	const char *at = strview_find(*rest, "@");

	at = at ? strview_find((struct strview){ at + 1, rest->end }, "@") : NULL;
	if (at)
		argument.end =
			strview_find_last((struct strview){ rest->start, at }, " ") ?: rest->end;
	rest->start = argument.end;
	*rest = strview_trim(*rest);
	return strview_trim(argument);
}

static unsigned int count_arguments(const struct usdt_note *note)
{
	struct strview rest = strview_trim(strview_of(note->arguments));
	unsigned int count = 0;

	for (; strview_size(rest); count++)
		take_argument(&rest);
	return count;
}

static int choose_argument(const struct event *event, const struct usdt_note *note,
			   struct probe_spec *probe, struct operand *operand,
			   struct tracedec_error *err)
{
	struct strview rest = strview_trim(strview_of(note->arguments)), text = rest;
	struct value_request value;
	int ret = value_parse(event, &value, err);
	s64 size = 0;

	if (ret)
		return ret;
	if (value.argument < 0 || (u32)value.argument >= count_arguments(note))
		return fail(err, -EINVAL,
			    "%s has no value \"%s\"; it has %u arguments, and the first is arg0",
			    event->name, value.name, count_arguments(note));
	for (int i = 0; i <= value.argument; i++)
		text = take_argument(&rest);
	if (!operand_take_number(&text, &size) || size < -8 || size > 8 ||
	    __builtin_popcount(llabs(size)) != 1 || !strview_skip(&text, "@") ||
	    !arch_of_host()->probes || !arch_of_host()->probes->parse_operand(text, operand))
		return fail(
			err, -EINVAL,
			"cannot take %s of %s: it is not an integer in a register or at an offset from one, among \"%s\"; choose another argument",
			value.name, event->name, note->arguments);
	if (probe->value_size && !value.size && probe->value_size != llabs(size))
		return fail(
			err, -EINVAL,
			"cannot take %s of %s: its size differs from site to site; give a type, as in --value %s:u32",
			value.name, event->name, value.name);
	probe->value_size = value.size ?: llabs(size);
	probe->value_signed = value.size ? value.is_signed : size < 0;
	return 0;
}

static int add_site(struct event *event, const struct probed_file *file,
		    const struct usdt_note *note, struct probe_spec *probe,
		    struct tracedec_error *err)
{
	struct probe_site *site = &event->sites[probe->nr_sites];

	if (probe->nr_sites == MAX_PROBE_SITES)
		return fail(
			err, -E2BIG,
			"cannot record %s: it has more than %d sites, which is the limit; use a uprobe near it",
			event->name, MAX_PROBE_SITES);
	/* The linker leaves the note of a function that it has discarded. */
	if (!probed_file_offset(file, note->address, PF_X, &site->offset))
		return 0;
	for (unsigned int i = 0; i < probe->nr_sites; i++) {
		if (event->sites[i].offset == site->offset)
			return 0;
	}
	if (note->semaphore && !probed_file_offset(file, note->semaphore, PF_W, &site->semaphore))
		return fail(
			err, -EINVAL,
			"cannot record %s: its semaphore is not in the data of %s; declare it in the section .probes",
			event->name, file->path);
	probe->nr_sites++;
	return *event->value ? choose_argument(event, note, probe, &site->value, err) : 0;
}

static int find_sites(struct event *event, const struct probed_file *file, const char *name,
		      struct probe_spec *probe, struct tracedec_error *err)
{
	struct nearest_names nearest = { .wanted =
						 strchr(name, ':') ? strchr(name, ':') + 1 : name };
	struct cursor notes = notes_of(file->elf);
	bool any = cursor_left(&notes);
	struct usdt_note note;
	int ret = 0;

	while (!ret && next_note(file->elf, &notes, &note)) {
		nearest_names_add_part(&nearest, note.name,
				       strrchr(note.name, ':') ? strrchr(note.name, ':') + 1 :
								 note.name);
		if (!strcmp(note.name, name))
			ret = add_site(event, file, &note, probe, err);
	}
	if (ret || probe->nr_sites)
		return ret;
	if (!any)
		return fail(
			err, -ENOENT,
			"cannot record %s: %s has no USDT probes, since it was built without <sys/sdt.h>; use a uprobe",
			event->name, file->path);
	return fail(
		err, -ENOENT,
		"cannot record %s: %s has no such USDT probe%s; \"tracedec list usdt:%s\" shows them all",
		event->name, file->path, nearest_names_text(&nearest), file->path);
}

int usdt_parse(struct event *event, const char *text, const struct event_request *request,
	       struct counter_spec *spec, struct tracedec_error *err)
{
	const char *colon = strchr(text, ':');
	char name[EVENT_NAME_SIZE];
	struct probed_file file;
	int ret;

	if (!colon || colon == text || !colon[1])
		return fail(
			err, -EINVAL,
			"\"%s\" is not a USDT probe; give a file, a provider and a name, as in usdt:libstdc++:libstdcxx:throw",
			event->name);
	snprintf(name, sizeof(name), "%.*s", (int)(colon - text), text);
	ret = probed_file_open(&file, name, &request->scope, err);
	ret = ret ?: find_sites(event, &file, colon + 1, &spec->probe, err);
	ret = ret ?: probed_file_define(&file, event, spec, err);
	probed_file_close(&file);
	return ret;
}

int usdt_list(struct event_visitor *visitor, const char *file_name, const struct probe_scope *scope,
	      struct tracedec_error *err)
{
	struct probed_file file;
	int ret = probed_file_open(&file, file_name, scope, err);
	struct cursor notes = ret ? cursor_over(NULL, 0) : notes_of(file.elf);
	struct usdt_note note;

	while (!ret && next_note(file.elf, &notes, &note)) {
		char name[PATH_MAX], arguments[32] = "";
		unsigned int count = count_arguments(&note);

		snprintf(name, sizeof(name), "usdt:%s:%s", file_name, note.name);
		if (count)
			snprintf(arguments, sizeof(arguments),
				 count > 1 ? "arg0 to arg%u" : "arg%u", count - 1);
		ret = visitor->visit(visitor, name, "usdt", arguments);
	}
	probed_file_close(&file);
	return ret;
}
