// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel is asked for each new address, if it can be. What it does not name is looked up in the
 * list of /proc/kallsyms. Reading that takes longer than a ring takes to fill, so a background job does
 * it: once, and again only after a module has been loaded. BPF programs join the list by their ids.
 */
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/table.h"
#include "base/background_job.h"
#include "image/kernel/kallsyms.h"
#include "image/kernel/running_kernel.h"
#include "capture/assets/kernel_lookup.h"
#include "capture/assets/kernel_names.h"
#include "trace/whole.h"

#define MAX_SEEN 16384
#define LOADABLE_NS (200 * NSEC_PER_MSEC) /* other code may take the place of a module's */

struct seen_address {
	u64 address;
	u64 until; /* when it is to be looked up again */
};

struct written_symbol {
	u64 start;
	u64 hash;
	u64 build_id_hash;
};

struct module_id {
	u64 name_hash;
	u64 until; /* when it is to be read again */
	u64 build_id_hash;
	char build_id[2 * MAX_BUILD_ID + 1];
};

/**
 * struct kernel_names - what the trace has of the kernel's symbols, and where they come from
 * @sink: takes the records
 * @seen: of struct seen_address
 * @written: of struct written_symbol
 * @module: the module whose build ID was read last
 * @lookup: NULL if the kernel is not asked
 * @loader: reads @kallsyms, and sets @loader_ret
 * @kallsyms: the list
 * @loader_ret: 0 or -ENOMEM
 * @listed: the loader has been started
 * @hidden: the trace says that there are no names
 * @noted: the addresses of this batch that are for the list to name
 * @checked: how many of them kernel_names_ready() has seen
 */
struct kernel_names {
	struct record_sink *sink;
	struct table seen;
	struct table written;
	struct module_id module;
	struct lookup_bpf *lookup;
	struct background_job loader;
	struct kallsyms kallsyms;
	int loader_ret;
	bool listed;
	bool hidden;
	ARRAY(u64) noted;
	size_t checked;
};

struct kernel_names *kernel_names_new(struct record_sink *sink)
{
	struct kernel_names *names = malloc(sizeof(*names));

	if (names)
		*names = (struct kernel_names){ .sink = sink,
						.seen = TABLE(struct seen_address, address),
						.written = TABLE(struct written_symbol, start) };
	return names;
}

void kernel_names_free(struct kernel_names *names)
{
	if (!names)
		return;
	background_job_wait(&names->loader);
	kallsyms_clear(&names->kallsyms);
	kernel_lookup_close(names->lookup);
	table_free(&names->seen);
	table_free(&names->written);
	array_free(&names->noted);
	free(names);
}

static void load(struct background_job *loader)
{
	struct kernel_names *names = container_of(loader, struct kernel_names, loader);

	kallsyms_clear(&names->kallsyms);
	names->loader_ret = kallsyms_load(&names->kallsyms);
}

static void start_loading(struct kernel_names *names)
{
	names->listed = true;
	background_job_start(&names->loader, "kallsyms", load);
}

void kernel_names_prepare(struct kernel_names *names, bool listed)
{
	names->lookup = listed ? NULL : kernel_lookup_open();
	if (!names->lookup)
		start_loading(names);
}

static const char *build_id_of(struct kernel_names *names, const char *name, u64 now)
{
	struct module_id *module = &names->module;
	u64 name_hash = hash_bytes(name, strlen(name));

	if (!*name)
		return "";
	if (module->name_hash != name_hash || now >= module->until) {
		module->name_hash = name_hash;
		module->until = now + LOADABLE_NS;
		running_module_build_id(name, module->build_id);
		module->build_id_hash = hash_bytes(module->build_id, strlen(module->build_id));
	}
	return module->build_id;
}

static int put_symbol(struct kernel_names *names, const struct kernel_symbol_record *symbol,
		      u64 now, struct tracedec_error *err)
{
	struct written_symbol *written = table_add(&names->written, &symbol->start);
	struct record record = record_of_trace(RECORD_KERNEL_SYMBOL, now);
	u64 hash = hash_pair(hash_bytes(symbol->name, strlen(symbol->name)) + symbol->size,
			     hash_bytes(symbol->module, strlen(symbol->module)));

	if (!written)
		return fail_memory(err);
	record.symbol = *symbol;
	record.symbol.build_id = build_id_of(names, symbol->module, now);
	/* A module that has gone has no build ID, and keeps the one that the trace has. */
	if (written->hash == hash &&
	    (!*record.symbol.build_id || written->build_id_hash == names->module.build_id_hash))
		return 0;
	written->hash = hash;
	written->build_id_hash = names->module.build_id_hash;
	return names->sink->put(names->sink, &record, err);
}

/* A return address belongs to the function of the byte before it. Returns 1 if there is a name. */
static int lookup_with_bpf(struct kernel_names *names, struct seen_address *seen, u64 now,
			   struct tracedec_error *err)
{
	struct kernel_symbol_record symbol;
	bool found = kernel_lookup(names->lookup, seen->address, &symbol);
	int ret = found ? put_symbol(names, &symbol, now, err) : 0;

	if (found && !*symbol.module)
		seen->until = UINT64_MAX;
	if (ret || (found && symbol.start != seen->address) ||
	    !kernel_lookup(names->lookup, seen->address - 1, &symbol))
		return ret ?: found;
	return put_symbol(names, &symbol, now, err) ?: 1;
}

static int touch_address(struct kernel_names *names, u64 address, u64 now,
			 struct tracedec_error *err)
{
	struct seen_address *seen = table_add(&names->seen, &address);
	int ret;

	if (!seen)
		return fail_memory(err);
	if (likely(now < seen->until))
		return 0;
	seen->until = now + LOADABLE_NS;
	ret = names->lookup ? lookup_with_bpf(names, seen, now, err) : 0;
	if (ret)
		return min(ret, 0);
	if (!names->listed)
		start_loading(names);
	return array_push(&names->noted, address) ? 0 : fail_memory(err);
}

int kernel_names_touch(struct kernel_names *names, const struct raw_stack *stack, u64 now,
		       struct tracedec_error *err)
{
	int ret = 0;

	if (names->seen.count + stack->nr_kernel > MAX_SEEN)
		table_clear(&names->seen);
	for (u32 i = 0; !ret && !names->hidden && i < stack->nr_kernel; i++)
		ret = touch_address(names, stack->kernel[i], now, err);
	return ret;
}

int kernel_names_ready(struct kernel_names *names)
{
	struct kallsyms *kallsyms = &names->kallsyms;
	bool outside = false;

	if (background_job_is_busy(&names->loader))
		return 0;
	for (; names->checked < names->noted.count; names->checked++)
		outside |= names->noted.items[names->checked] - kallsyms->core.start >=
			   kallsyms->core.size;
	if (!outside || !kallsyms->symbols.count || names->loader_ret)
		return names->loader_ret ?: 1;
	if (!kallsyms_modules_changed(kallsyms))
		return kallsyms_add_new_programs(kallsyms) ?: 1;
	start_loading(names);
	return 0;
}

int kernel_names_update(struct kernel_names *names)
{
	int ret;

	while (!(ret = kernel_names_ready(names)))
		background_job_wait(&names->loader);
	return min(ret, 0);
}

int kernel_names_find(struct kernel_names *names, u64 address, u64 now,
		      struct kernel_symbol_record *found, struct tracedec_error *err)
{
	const struct kallsym *symbol = kallsyms_find(&names->kallsyms, address);

	if (!symbol)
		return 0;
	*found = (struct kernel_symbol_record){ symbol->start, symbol->size, symbol->name,
						symbol->module, NULL };
	return put_symbol(names, found, now, err) ?: 1;
}

/*
 * Nothing tells where the text of a module ends, so the list lets its last function reach as far as
 * the size of all its sections. The text of the next module to be loaded may lie within that.
 */
int kernel_names_find_code(struct kernel_names *names, u64 address, u64 now,
			   struct kernel_symbol_record *found, struct tracedec_error *err)
{
	const struct kallsym *end = names->kallsyms.symbols.items + names->kallsyms.symbols.count;
	const struct kallsym *symbol = kallsyms_find(&names->kallsyms, address);
	int ret = kernel_names_find(names, address, now, found, err);

	if (ret <= 0 || !*symbol->module || !strcmp(symbol->module, "bpf") ||
	    (symbol + 1 < end && !strcmp(symbol[1].module, symbol->module)))
		return ret;
	found->size = min(found->size, getpagesize() - found->start % getpagesize());
	return address - found->start < found->size;
}

static int put_hidden(struct kernel_names *names, u64 now, struct tracedec_error *err)
{
	static const struct note_record note = {
		"kernel-symbols-hidden",
		"kernel frames have no names, as /proc/kallsyms gave the recorder no addresses; record as root or with CAP_SYSLOG, and with kernel.kptr_restrict below 2"
	};
	struct record record = record_of_trace(RECORD_NOTE, now);

	names->hidden = true;
	record.note = note;
	return names->sink->put(names->sink, &record, err);
}

int kernel_names_flush(struct kernel_names *names, u64 now, struct tracedec_error *err)
{
	struct kernel_symbol_record found;
	int ret = 0;

	if (!names->noted.count)
		return 0;
	if (kernel_names_update(names))
		return fail_memory(err);
	if (!names->kallsyms.symbols.count && !names->lookup)
		ret = put_hidden(names, now, err);
	for (size_t i = 0; ret >= 0 && i < 2 * names->noted.count; i++)
		ret = kernel_names_find(names, names->noted.items[i / 2] - i % 2, now, &found, err);
	names->noted.count = 0;
	names->checked = 0;
	return min(ret, 0);
}
