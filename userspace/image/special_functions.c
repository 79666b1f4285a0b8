// SPDX-License-Identifier: GPL-2.0-only
/* The few functions that are entered or left other than by a call and a return. */
#include "image/parts.h"

/* Start-up code that has neither a size nor CFI is taken to end after this many bytes. */
#define MAX_ENTRY_SIZE 128

/* Is @address the last byte of the call by which clone() starts a thread's function? */
static bool calls_thread_function(const struct elf_file *file, u64 address)
{
	const struct arch *arch = elf_arch(file);

	for (size_t i = 0; arch && i < ARRAY_SIZE(arch->libc->thread_calls); i++) {
		const struct code_pattern *call = &arch->libc->thread_calls[i];

		if (call->size &&
		    code_starts_with(elf_cursor_at(file, address + 1 - call->size), call))
			return true;
	}
	return false;
}

/* Is @address the one that makecontext() plants as the return address of a fiber's function? */
static int starts_context(struct image *image, u64 address)
{
	const struct elf_file *file = image->parts.binary;
	const struct arch *arch = elf_arch(file);
	struct fde_bounds bounds;
	int ret;

	if (!arch || !code_starts_with(elf_cursor_at(file, address), &arch->libc->start_context))
		return 0;
	ret = image_bounds(image, address, &bounds);
	return ret > 0 ? address - bounds.start <= sizeof(u32) : ret;
}

/* The name counts only where a function has no rule that could say better. */
static bool has_entry_name(const struct symbol *symbol)
{
	return symbol->name &&
	       (!strcmp(symbol->name, "_start") || !strcmp(symbol->name, "_dl_start_user"));
}

/* Does the function table give the function at @address this FUNCTION_* flag? */
static int has_flag(struct image *image, u64 address, unsigned int flag)
{
	const struct function_table *table;
	struct symbol symbol;
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	table = image_function_table(image, address, &symbol);
	return table && (table->ops->flags(table, address) & flag);
}

/* Older linkers give a library the start of its text as an entry point, where nothing starts. */
static bool is_program(const struct image *image)
{
	const struct elf_file *file = image->parts.binary;
	u64 value;

	if (file->header.e_type == ET_EXEC || elf_segment_of_type(file, PT_INTERP))
		return true;
	if (elf_dynamic_value(file, DT_FLAGS_1, &value) && (value & DF_1_PIE))
		return true;
	/* That leaves the loader, which needs no other library. */
	return !elf_dynamic_value(file, DT_NEEDED, &value) && strcmp(image->id.path, "[vdso]") != 0;
}

static int is_entry_point(struct image *image, u64 address)
{
	const GElf_Ehdr *header = &image->parts.binary->header;
	u64 entry = arch_function_address(header->e_machine, header->e_entry);
	struct fde_bounds bounds;
	struct symbol symbol;
	int ret;

	if (!entry || address - entry >= MAX_ENTRY_SIZE || !is_program(image))
		return 0;
	ret = image_bounds(image, entry, &bounds);
	if (ret)
		return ret < 0 ? ret : address < bounds.end;
	ret = image_raw_symbol(image, address, &symbol);
	return ret < 0 ? ret : address < bounds.next && (!ret || symbol.start <= entry);
}

int image_is_entry(struct image *image, u64 address)
{
	struct fde_bounds bounds;
	const struct rule *rule;
	struct symbol symbol;
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	if (image_function_table(image, address, &symbol))
		return has_flag(image, address, FUNCTION_ENTRY);
	ret = is_entry_point(image, address) ?: starts_context(image, address);
	if (ret)
		return ret;
	if (calls_thread_function(image->parts.binary, address))
		return 1;
	rule = row_cache_find(&image->parts.rows, address);
	if (rule && rule->origin != RULE_CONVENTION)
		return 0;
	ret = image_bounds(image, address, &bounds);
	if (ret)
		return min(ret, 0);
	ret = image_raw_symbol(image, address, &symbol);
	if (ret <= 0)
		return ret;
	return bounds.end <= symbol.start && has_entry_name(&symbol);
}

int image_switches_stack(struct image *image, u64 address)
{
	return has_flag(image, address, FUNCTION_SWITCHES_STACK);
}

int image_is_injected(struct image *image, u64 address)
{
	return has_flag(image, address, FUNCTION_INJECTED);
}

int image_is_planted_return(struct image *image, u64 address)
{
	int ret = has_flag(image, address, FUNCTION_PLANTED_RETURN);

	return ret || image_state(image) != IMAGE_LOADED ? ret : starts_context(image, address);
}
