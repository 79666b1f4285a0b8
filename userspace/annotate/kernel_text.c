// SPDX-License-Identifier: GPL-2.0-only
#include "annotate/kernel_text.h"
#include "capture/assets/kcore.h"
#include "image/kernel/kallsyms.h"
#include "image/kernel/kernel_code.h"
#include "image/kernel/running_kernel.h"
#include "image/symbols/demangle.h"

#define MAX_FUNCTION_SIZE MIB

struct known_symbol {
	struct symbol symbol;
	struct module_location location;
};

struct kernel_text {
	ARRAY(struct known_symbol) symbols;
	struct arena names;
	struct kernel_code *pages;
	bool is_running_build;
	bool kcore_tried;
	struct kcore kcore;
	struct kallsyms kallsyms; /* empty unless @kcore is open */
	struct buffer scratch;
	struct buffer bytes;
};

struct kernel_text *kernel_text_new(void)
{
	struct kernel_text *text = calloc(1, sizeof(*text));

	if (text)
		text->pages = kernel_code_new();
	if (text && text->pages)
		return text;
	free(text);
	return NULL;
}

void kernel_text_free(struct kernel_text *text)
{
	if (text->kcore_tried)
		kcore_close(&text->kcore);
	kallsyms_clear(&text->kallsyms);
	kernel_code_free(text->pages);
	buffer_free(&text->scratch);
	buffer_free(&text->bytes);
	arena_free(&text->names);
	array_free(&text->symbols);
	free(text);
}

static const char *keep_name(struct kernel_text *text, const char *mangled)
{
	const char *name = demangle(mangled, &text->scratch);

	return name ? arena_strdup(&text->names, name) : NULL;
}

static bool keep_symbol(struct kernel_text *text, const struct kernel_symbol_record *symbol)
{
	const struct known_symbol known = {
		{ keep_name(text, symbol->name), symbol->start,
		  min(symbol->size, (u64)MAX_FUNCTION_SIZE) },
		{ .module = arena_strdup(&text->names, symbol->module),
		  .build_id = arena_strdup(&text->names, symbol->build_id ?: ""),
		  .function = arena_strdup(&text->names, symbol->name) },
	};

	return known.symbol.name && known.location.module && known.location.build_id &&
	       known.location.function && array_push(&text->symbols, known);
}

int kernel_text_observe(struct kernel_text *text, const struct record *record,
			struct tracedec_error *err)
{
	char build_id[2 * MAX_BUILD_ID + 1];

	switch (record->type) {
	case RECORD_HOST:
		running_kernel_build_id(build_id);
		text->is_running_build =
			build_id[0] && !strcmp(build_id, record->host.kernel_build_id);
		return 0;
	case RECORD_KERNEL_SYMBOL:
		return keep_symbol(text, &record->symbol) ? 0 : fail_memory(err);
	case RECORD_KERNEL_CODE:
		return kernel_code_add(text->pages, record, err);
	default:
		return 0;
	}
}

int kernel_text_function(struct kernel_text *text, const struct tracedec_frame *frame,
			 struct symbol *symbol, struct module_location *location)
{
	array_for_each(known, &text->symbols) {
		if (frame->address - known->symbol.start < known->symbol.size &&
		    !strcmp(known->symbol.name, frame->name)) {
			*symbol = known->symbol;
			*location = known->location;
			location->offset = frame->address - symbol->start;
			return 1;
		}
	}
	return 0;
}

static int find_running(struct kernel_text *text, u64 address, struct symbol *symbol)
{
	const struct kallsym *running = kallsyms_find(&text->kallsyms, address);

	if (!running)
		return 0;
	*symbol = (struct symbol){ keep_name(text, running->name), running->start, running->size };
	return symbol->name ? 1 : -ENOMEM;
}

int kernel_text_symbol(struct kernel_text *text, u64 address, struct symbol *symbol)
{
	array_for_each(known, &text->symbols) {
		if (address - known->symbol.start < known->symbol.size) {
			*symbol = known->symbol;
			return 1;
		}
	}
	return find_running(text, address, symbol);
}

/* Returns 1, 0 or -ENOMEM. */
static int read_running(struct kernel_text *text, const struct symbol *symbol, u8 *to)
{
	struct symbol running;
	int ret;

	if (text->is_running_build && !text->kcore_tried) {
		text->kcore_tried = true;
		if (!kcore_open(&text->kcore, NULL) && kallsyms_load(&text->kallsyms))
			return -ENOMEM;
	}
	ret = find_running(text, symbol->start, &running);
	if (ret <= 0)
		return ret;
	if (running.start == symbol->start && !strcmp(running.name, symbol->name))
		return kcore_read(&text->kcore, symbol->start, to, symbol->size);
	/* After a reboot no address means what it did. */
	kallsyms_clear(&text->kallsyms);
	return 0;
}

int kernel_text_read(struct kernel_text *text, const struct symbol *symbol, const u8 **bytes,
		     struct tracedec_error *err)
{
	u8 *to = buffer_reserve(&text->bytes, symbol->size);
	int ret = to ? 1 : -ENOMEM;

	if (to && kernel_code_read(text->pages, symbol->start, UINT64_MAX - 1, to, symbol->size) !=
			  symbol->size)
		ret = read_running(text, symbol, to);
	*bytes = to;
	if (ret)
		return ret < 0 ? fail_memory(err) : 0;
	return fail(
		err, -ENOENT,
		"the kernel's code is not at hand; give --vmlinux, or --sysroot for a module, record with --kernel-stacks, or annotate as root on the traced machine before it reboots");
}
