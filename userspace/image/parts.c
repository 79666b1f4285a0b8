// SPDX-License-Identifier: GPL-2.0-only
#include "image/elf/compressed.h"
#include "image/parts.h"

void image_parts_init(struct image_parts *parts)
{
	*parts = (struct image_parts){
		.binary_once = ONCE_INIT,
		.debug_once = ONCE_INIT,
		.debug_frame_once = ONCE_INIT,
		.sframe_once = ONCE_INIT,
		.symbols_once = ONCE_INIT,
		.dynsym_once = ONCE_INIT,
		.lines_once = ONCE_INIT,
		.functions_by_name_once = ONCE_INIT,
		.imports_once = ONCE_INIT,
		.analyses.lock = PTHREAD_MUTEX_INITIALIZER,
		.names_lock = PTHREAD_MUTEX_INITIALIZER,
		.names = TABLE(struct demangled_name, suffix),
		.qualified = TABLE(struct qualified_name, is_stub),
	};
	rule_set_init(&parts->rows.rules);
}

void image_parts_free(struct image_parts *parts)
{
	arena_free(&parts->name_text);
	table_free(&parts->names);
	table_free(&parts->qualified);
	name_index_free(&parts->functions_by_name);
	name_index_free(&parts->imports);
	analysis_cache_free(&parts->analyses);
	row_cache_free(&parts->rows);
	line_index_close(parts->lines);
	elf_file_close(parts->supplement);
	symtab_free(&parts->dynsym);
	symtab_free(&parts->symtab);
	elf_file_close(parts->minidebug);
	sframe_free(&parts->sframe);
	cfi_close(parts->debug_frame);
	elf_file_close(parts->debug);
	cfi_close(parts->eh_frame);
	if (parts->functions)
		parts->functions->ops->free(parts->functions);
	elf_file_close(parts->binary);
}

static int open_copy(const struct image_copy *copy, struct elf_file **file)
{
	return copy->complete ? elf_file_borrow(copy->bytes.data, copy->bytes.size, file) : -ENOENT;
}

static size_t text_size(const struct elf_file *file)
{
	size_t size = 0;

	array_for_each(segment, &file->segments)
		if (segment->flags & PF_X)
			size += segment->bytes.size;
	return size;
}

static int load_binary(struct image *image)
{
	struct image_parts *parts = &image->parts;
	int ret = parts->binary ? 0 : open_copy(&image->binary_copy, &parts->binary);

	if (ret == -ENOMEM)
		return ret;
	if (ret || !parts->binary) {
		int state = locate_binary(image->locator, &image->id, &parts->binary);

		if (state < 0)
			return state;
		if (!parts->binary) {
			parts->state = ret == -ENOEXEC ? IMAGE_DAMAGED : (enum image_state)state;
			return 0;
		}
	}
	parts->state = elf_segment_of_type(parts->binary, PT_LOAD) ? IMAGE_LOADED : IMAGE_DAMAGED;
	if (image->open_function_table && !parts->functions &&
	    image->open_function_table(parts->binary, &parts->functions) < 0)
		return -ENOMEM;
	analysis_cache_size(&parts->analyses, text_size(parts->binary));
	return row_cache_size(&parts->rows, text_size(parts->binary)) ?:
		       cfi_open_eh_frame(parts->binary, &parts->eh_frame);
}

int image_need_binary(struct image *image)
{
	return run_once(&image->parts.binary_once, load_binary(image)) ?:
		       image->parts.state == IMAGE_LOADED;
}

static int load_debug(struct image *image)
{
	struct image_parts *parts = &image->parts;
	int ret;

	if (has_line_info(parts->binary) && elf_section_of_type(parts->binary, SHT_SYMTAB))
		return 0;
	ret = open_copy(&image->debug_copy, &parts->debug);
	if (!ret || ret == -ENOMEM)
		return ret;
	return locate_debug(image->locator, image->id.path, parts->binary, &parts->debug);
}

int image_need_debug(struct image *image)
{
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	return run_once(&image->parts.debug_once, load_debug(image)) ?: image->parts.debug != NULL;
}

static int load_debug_frame(struct image *image)
{
	struct image_parts *parts = &image->parts;
	int ret = cfi_open_debug_frame(parts->binary, &parts->debug_frame);

	if (ret)
		return ret;
	ret = image_need_debug(image);
	return ret > 0 ? cfi_open_debug_frame(parts->debug, &parts->debug_frame) : ret;
}

int image_need_debug_frame(struct image *image)
{
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	return run_once(&image->parts.debug_frame_once, load_debug_frame(image)) ?:
		       image->parts.debug_frame != NULL;
}

/* A table that cannot be read is as good as none. */
static int load_sframe(struct image_parts *parts)
{
	sframe_free(&parts->sframe);
	return sframe_open(&parts->sframe, parts->binary) == -ENOMEM ? -ENOMEM : 0;
}

int image_need_sframe(struct image *image)
{
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	return run_once(&image->parts.sframe_once, load_sframe(&image->parts)) ?:
		       image->parts.sframe.functions.count > 0;
}

static int load_symbols(struct image *image)
{
	struct image_parts *parts = &image->parts;
	int ret = symtab_load(&parts->symtab, parts->binary, SHT_SYMTAB);

	if (!ret && !parts->symtab.ranges.count) {
		ret = image_need_debug(image);
		if (ret > 0)
			ret = symtab_load(&parts->symtab, parts->debug, SHT_SYMTAB);
	}
	if (!ret && !parts->symtab.ranges.count) {
		ret = parts->minidebug ? 1 : minidebug_open(parts->binary, &parts->minidebug);
		if (ret > 0)
			ret = symtab_load(&parts->symtab, parts->minidebug, SHT_SYMTAB);
	}
	return ret;
}

int image_need_symbols(struct image *image)
{
	int ret = image_need_binary(image);

	return ret > 0 ? run_once(&image->parts.symbols_once, load_symbols(image)) ?: 1 : ret;
}

int image_need_dynsym(struct image *image)
{
	struct image_parts *parts = &image->parts;
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	return run_once(&parts->dynsym_once, symtab_load(&parts->dynsym, parts->binary, SHT_DYNSYM)) ?:
		       1;
}

static int load_lines(struct image *image)
{
	struct image_parts *parts = &image->parts;
	struct elf_file *file = parts->binary;
	struct debug_files files = { .locator = image->locator,
				     .mapped_path = image->id.path,
				     .binary_path = file->path };
	int ret;

	if (!has_line_info(file)) {
		ret = image_need_debug(image);
		if (ret <= 0 || !has_line_info(parts->debug))
			return min(ret, 0);
		file = parts->debug;
	}
	ret = parts->supplement ? 1 : locate_supplement(image->locator, file, &parts->supplement);
	files.debug = file;
	files.supplement = parts->supplement;
	return ret < 0 ? ret : line_index_open(&files, &parts->lines);
}

int image_need_lines(struct image *image)
{
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	return run_once(&image->parts.lines_once, load_lines(image)) ?: image->parts.lines != NULL;
}
