// SPDX-License-Identifier: GPL-2.0-only
#include <gelf.h>
#include <string.h>

#include "base/array.h"
#include "base/io.h"
#include "base/strview.h"
#include "image/elf/excerpt.h"

#define PIECE_SIZE MIB
#define SECTION_ALIGNMENT 16

/* Bytes of the excerpt from @start: those of the file at @source, or else @data, or else zeros. */
struct extent {
	u64 start;
	u64 size;
	u64 source;
	const void *data;
	bool from_file;
};

struct excerpt {
	int fd;
	const u8 *bytes; /* the file, if it is in memory */
	u64 size;
	u64 done;
	Elf64_Ehdr header;
	ARRAY(Elf64_Shdr) sections;
	ARRAY(struct extent) extents; /* a later one covers an earlier one */
	u8 piece[PIECE_SIZE];
};

static const char *section_name(Elf *elf, const Elf64_Shdr *section)
{
	size_t names;

	return (elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, section->sh_name)) ?:
		       "";
}

static bool is_dwarf(const char *name)
{
	return (starts_with(name, ".debug_") || starts_with(name, ".zdebug_")) &&
	       !strstr(name, "debug_frame");
}

/* Variable locations and macros are not needed to name an address. */
static bool is_about_variables(const char *name)
{
	return strstr(name, "debug_loc") || strstr(name, "debug_mac");
}

/* Returns the end of the program headers and segments, or 0 if it is beyond the file. */
static u64 loaded_end(Elf *elf, const Elf64_Ehdr *header, u64 file_size)
{
	u64 end = header->e_phoff + (u64)header->e_phnum * sizeof(Elf64_Phdr);
	GElf_Phdr segment;

	if (header->e_phoff > file_size || end > file_size)
		return 0;
	for (int i = 0; i < header->e_phnum && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_offset > file_size || segment.p_filesz > file_size - segment.p_offset)
			return 0;
		end = max(end, segment.p_offset + segment.p_filesz);
	}
	return max(end, sizeof(*header));
}

static bool add_extent(struct excerpt *excerpt, struct extent extent)
{
	excerpt->size = max(excerpt->size, extent.start + extent.size);
	return array_push(&excerpt->extents, extent);
}

static int plan_sections(struct excerpt *excerpt, Elf *elf, u64 file_size, bool debug_info,
			 needs_data_fn needs_data)
{
	u64 loaded = excerpt->size;
	bool keep_data = false;

	array_for_each(section, &excerpt->sections)
		keep_data |= needs_data(section_name(elf, section));
	array_for_each(section, &excerpt->sections) {
		const char *name = section_name(elf, section);
		struct extent extent = { .start = section->sh_offset, .size = section->sh_size };

		if (section->sh_type == SHT_NOBITS || section->sh_type == SHT_NULL)
			continue;
		if (extent.start > file_size || extent.size > file_size - extent.start ||
		    excerpt->size > 2 * file_size)
			return -ENOEXEC;
		if (is_dwarf(name) && (!debug_info || is_about_variables(name))) {
			section->sh_type = SHT_NOBITS;
			section->sh_flags &= ~(u64)SHF_COMPRESSED;
			section->sh_offset = 0;
			continue;
		}
		if (extent.start + extent.size > loaded) {
			extent.from_file = true;
			extent.source = extent.start;
			extent.start = ALIGN_UP(excerpt->size, SECTION_ALIGNMENT);
			section->sh_offset = extent.start;
		} else if (keep_data ||
			   (strcmp(name, ".rodata") != 0 && strcmp(name, ".data") != 0)) {
			continue;
		}
		if (!add_extent(excerpt, extent))
			return -ENOMEM;
	}
	return 0;
}

static int plan(struct excerpt *excerpt, Elf *elf, u64 file_size, bool debug_info,
		needs_data_fn needs_data)
{
	Elf64_Ehdr *header = &excerpt->header;
	struct extent table;
	size_t count;
	u64 loaded;
	int ret;

	if (gelf_getclass(elf) != ELFCLASS64 || !gelf_getehdr(elf, header) ||
	    header->e_ident[EI_DATA] != ELFDATA2LSB || elf_getshdrnum(elf, &count) || !count)
		return -ENOEXEC;
	loaded = loaded_end(elf, header, file_size);
	if (!loaded)
		return -ENOEXEC;
	if (!array_reserve(&excerpt->sections, count) ||
	    !add_extent(excerpt, (struct extent){ .size = loaded, .from_file = true }))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		if (!gelf_getshdr(elf_getscn(elf, i), &excerpt->sections.items[i]))
			return -ENOEXEC;
	}
	excerpt->sections.count = count;
	ret = plan_sections(excerpt, elf, file_size, debug_info, needs_data);
	if (ret)
		return ret;
	table = (struct extent){ .start = ALIGN_UP(excerpt->size, SECTION_ALIGNMENT),
				 .size = count * sizeof(Elf64_Shdr),
				 .data = excerpt->sections.items };
	header->e_shoff = table.start;
	if (!add_extent(excerpt, table) ||
	    !add_extent(excerpt, (struct extent){ .size = sizeof(*header), .data = header }))
		return -ENOMEM;
	return 0;
}

/* Frees @elf, which is NULL if libelf rejected the file. */
static int excerpt_new(Elf *elf, u64 size, bool debug_info, needs_data_fn needs_data,
		       struct excerpt **result)
{
	struct excerpt *excerpt = calloc(1, sizeof(*excerpt));
	int ret = !excerpt ? -ENOMEM :
		  elf	   ? plan(excerpt, elf, size, debug_info, needs_data) :
			     -ENOEXEC;

	elf_end(elf);

	/* A file with an unusual layout is copied whole. */
	if (ret == -ENOEXEC) {
		excerpt->extents.count = 0;
		excerpt->size = 0;
		ret = add_extent(excerpt, (struct extent){ .size = size, .from_file = true }) ?
			      0 :
			      -ENOMEM;
	}
	if (ret)
		excerpt_free(excerpt);
	else
		*result = excerpt;
	return ret;
}

int excerpt_of_file(int fd, u64 size, needs_data_fn needs_data, struct excerpt **excerpt)
{
	int ret;

	elf_version(EV_CURRENT);
	ret = excerpt_new(elf_begin(fd, ELF_C_READ, NULL), size, false, needs_data, excerpt);
	if (!ret)
		(*excerpt)->fd = fd;
	return ret;
}

int excerpt_of_bytes(const u8 *data, size_t size, bool debug_info, needs_data_fn needs_data,
		     struct excerpt **excerpt)
{
	int ret;

	elf_version(EV_CURRENT);
	ret = excerpt_new(elf_memory((char *)data, size), size, debug_info, needs_data, excerpt);
	if (!ret)
		(*excerpt)->bytes = data;
	return ret;
}

void excerpt_free(struct excerpt *excerpt)
{
	if (!excerpt)
		return;
	array_free(&excerpt->sections);
	array_free(&excerpt->extents);
	free(excerpt);
}

u64 excerpt_left(const struct excerpt *excerpt)
{
	return excerpt->size - excerpt->done;
}

static bool read_piece(struct excerpt *excerpt, size_t size)
{
	memset(excerpt->piece, 0, size);
	array_for_each(extent, &excerpt->extents) {
		u64 start = max(extent->start, excerpt->done);
		u64 end = min(extent->start + extent->size, excerpt->done + size);
		u64 skipped = start - extent->start;
		u8 *to;

		if (start >= end)
			continue;
		to = excerpt->piece + (start - excerpt->done);
		if (extent->data)
			memcpy(to, (const u8 *)extent->data + skipped, end - start);
		else if (!extent->from_file)
			memset(to, 0, end - start);
		else if (excerpt->bytes)
			memcpy(to, excerpt->bytes + extent->source + skipped, end - start);
		else if (io_read_at(excerpt->fd, to, end - start, extent->source + skipped) !=
			 (ssize_t)(end - start))
			return false;
	}
	return true;
}

int excerpt_put(struct excerpt *excerpt, const struct record *record, struct record_sink *sink,
		struct tracedec_error *err)
{
	size_t size = min(excerpt_left(excerpt), PIECE_SIZE);
	struct record piece = *record;

	if (!read_piece(excerpt, size))
		return 0;
	piece.file.total = excerpt->size;
	piece.file.offset = excerpt->done;
	piece.file.data = excerpt->piece;
	piece.file.size = size;
	excerpt->done += size;
	return sink->put(sink, &piece, err) ?: (int)size;
}
