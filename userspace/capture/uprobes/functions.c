// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "capture/uprobes/functions.h"
#include "image/elf/locate.h"
#include "image/elf/compressed.h"
#include "image/symbols/symtab.h"

#define VERSION_HIDDEN 0x8000

static bool is_hidden_version(const struct elf_section *versions, u32 index)
{
	struct cursor entry = versions ? span_cursor(&versions->bytes, index * sizeof(u16)) :
					 cursor_over(NULL, 0);

	return cursor_u16(&entry) & VERSION_HIDDEN;
}

/* Each call enters such a copy at its start, which is not so for the parts ".part" and ".cold". */
static const char *original_name(struct arena *arena, const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm.",
						".specialized." };
	struct strview original = strview_of(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes);) {
		struct strview shorter = original;

		strview_chop_any(&shorter, "0123456789");
		if (strview_chop(&shorter, suffixes[i++])) {
			original = shorter;
			i = 0;
		}
	}
	return *original.end ? arena_copy(arena, name, strview_size(original)) : name;
}

/* A name in .symtab may end in "@OLD_VERSION" or in "@@DEFAULT_VERSION". */
static bool add_symbol(struct file_functions *functions, const struct elf_file *elf,
		       const char *name, const GElf_Sym *entry, bool hidden)
{
	const char *version = strchrnul(name, '@');
	struct function_symbol symbol = {
		.name = arena_copy(&functions->names, name, version - name),
		.address = arch_function_address(elf->header.e_machine, entry->st_value),
		.size = entry->st_size,
		.indirect = GELF_ST_TYPE(entry->st_info) == STT_GNU_IFUNC,
		.superseded = hidden || (*version && version[1] != '@'),
	};

	symbol.original = symbol.name ? original_name(&functions->names, symbol.name) : NULL;
	return symbol.original && array_push(&functions->symbols, symbol);
}

static int read_table(struct file_functions *functions, struct elf_file *elf, u32 type)
{
	const struct elf_section *versions =
		type == SHT_DYNSYM ? elf_section_of_type(elf, SHT_GNU_versym) : NULL;
	struct symtab table = {};
	int ret = symtab_load(&table, elf, type);

	for (u32 i = 0; !ret && i < symtab_count(&table); i++) {
		GElf_Sym entry = symtab_entry(&table, i);
		u8 kind = GELF_ST_TYPE(entry.st_info);

		if ((kind == STT_FUNC || kind == STT_GNU_IFUNC) && entry.st_shndx != SHN_UNDEF &&
		    *symtab_name(&table, i) &&
		    !add_symbol(functions, elf, symtab_name(&table, i), &entry,
				is_hidden_version(versions, i)))
			ret = -ENOMEM;
	}
	symtab_free(&table);
	return ret;
}

static int read_stripped(struct file_functions *functions, const struct probed_file *file)
{
	struct locator *locator = locator_new(NULL);
	struct elf_file *mini = NULL;
	int ret =
		locator ? locate_debug(locator, file->path, file->elf, &functions->debug) : -ENOMEM;

	locator_free(locator);
	if (ret)
		return ret < 0 ? ret : read_table(functions, functions->debug, SHT_SYMTAB);
	ret = minidebug_open(file->elf, &mini);
	if (ret > 0)
		ret = read_table(functions, mini, SHT_SYMTAB);
	elf_file_close(mini);
	return ret;
}

int file_functions_read(struct file_functions *functions, const struct probed_file *file,
			struct tracedec_error *err)
{
	int ret = read_table(functions, file->elf, SHT_DYNSYM);

	if (!ret)
		ret = elf_section_of_type(file->elf, SHT_SYMTAB) ?
			      read_table(functions, file->elf, SHT_SYMTAB) :
			      read_stripped(functions, file);
	return ret ? fail_memory(err) : 0;
}

void file_functions_free(struct file_functions *functions)
{
	array_free(&functions->symbols);
	arena_free(&functions->names);
	elf_file_close(functions->debug);
}
