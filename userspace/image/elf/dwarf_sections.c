// SPDX-License-Identifier: GPL-2.0-only
#include <endian.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "base/strview.h"
#include "image/elf/dwarf_sections.h"
#include "image/elf/inflate_to_file.h"

#define GNU_ZLIB_MAGIC "ZLIB"
#define NAME_SIZE 24
#define MAX_HEAP_SECTION (16 * MIB)

/* The most that one byte can inflate to, by the design of each format. */
#define MAX_ZLIB_RATIO 1032
#define MAX_ZSTD_RATIO 32768

static const char *const names[NR_DWARF_SECTIONS] = {
	[DEBUG_INFO] = "info",	       [DEBUG_ABBREV] = "abbrev",
	[DEBUG_STR] = "str",	       [DEBUG_STR_OFFSETS] = "str_offsets",
	[DEBUG_LINE] = "line",	       [DEBUG_LINE_STR] = "line_str",
	[DEBUG_ADDR] = "addr",	       [DEBUG_RANGES] = "ranges",
	[DEBUG_RNGLISTS] = "rnglists", [DEBUG_TYPES] = "types",
	[DEBUG_CU_INDEX] = "cu_index",
};

static bool has_name(const struct elf_section *section, const char *wanted)
{
	struct strview name = strview_of(section->name);

	strview_chop(&name, ".dwo");
	return (strview_skip(&name, ".debug_") || strview_skip(&name, ".zdebug_")) &&
	       strview_is(name, wanted);
}

/* In a .dwo file of gcc's, each type unit has a section of its own before the compilation unit's. */
static const struct elf_section *last_named(const struct elf_file *file, const char *name)
{
	const struct elf_section *found = NULL;

	array_for_each(section, &file->sections)
		if (section->bytes.size && has_name(section, name))
			found = section;
	return found;
}

/* Steps over the header of a compressed section. Returns its ELFCOMPRESS_*, or 0 if it is plain. */
static u32 read_compression(const struct elf_file *file, const struct elf_section *section,
			    struct cursor *cur, u64 *size)
{
	bool is_big = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	u32 type;

	if (starts_with(section->name, ".zdebug_") && cursor_left(cur) > strlen(GNU_ZLIB_MAGIC) &&
	    !memcmp(cur->pos, GNU_ZLIB_MAGIC, strlen(GNU_ZLIB_MAGIC))) {
		cursor_take(cur, strlen(GNU_ZLIB_MAGIC));
		*size = be64toh(cursor_u64(cur));
		return ELFCOMPRESS_ZLIB;
	}
	if (!(section->header.sh_flags & SHF_COMPRESSED))
		return 0;
	type = cursor_u32(cur);
	if (file->header.e_ident[EI_CLASS] == ELFCLASS64) {
		cursor_u32(cur);
		*size = is_big ? be64toh(cursor_u64(cur)) : cursor_u64(cur);
		cursor_u64(cur);
	} else {
		*size = is_big ? be32toh(cursor_u32(cur)) : cursor_u32(cur);
		cursor_u32(cur);
	}
	return (is_big ? be32toh(type) : type) ?: UINT32_MAX;
}

static bool may_inflate_to(u32 type, struct cursor from, u64 size)
{
	u64 ratio = type == ELFCOMPRESS_ZSTD ? MAX_ZSTD_RATIO : MAX_ZLIB_RATIO;

	return !from.failed && size <= MAX_INFLATED_SECTION && size <= cursor_left(&from) * ratio;
}

/* Returns 1, 0 or -ENOMEM. */
static int inflate_into(void *to, size_t size, u32 type, struct cursor from)
{
	uLongf written = size;

	errno = 0;
	if (type == ELFCOMPRESS_ZSTD &&
	    ZSTD_decompress(to, size, from.pos, cursor_left(&from)) == size)
		return 1;
	if (type == ELFCOMPRESS_ZLIB &&
	    uncompress(to, &written, from.pos, cursor_left(&from)) == Z_OK && written == size)
		return 1;
	return errno == ENOMEM ? -ENOMEM : 0;
}

int elf_section_inflate(const struct elf_file *file, const struct elf_section *section,
			struct span *bytes, void **inflated)
{
	struct cursor cur = span_cursor(&section->bytes, 0);
	u64 size = 0;
	u32 type = read_compression(file, section, &cur, &size);

	*bytes = section->bytes;
	if (!type)
		return 1;
	if (!may_inflate_to(type, cur, size))
		return 0;
	*inflated = malloc(size + 1);
	if (!*inflated)
		return -ENOMEM;
	*bytes = (struct span){ *inflated, size, 0 };
	return inflate_into(*inflated, size, type, cur);
}

/* Returns false if the section is better off on the heap, or cannot be put elsewhere. */
static bool map_inflated(const struct elf_file *file, const struct elf_section *section,
			 struct span *bytes)
{
	struct cursor cur = span_cursor(&section->bytes, 0);
	u64 size = 0;
	u32 type = read_compression(file, section, &cur, &size);

	if (!type || size <= MAX_HEAP_SECTION || !may_inflate_to(type, cur, size))
		return false;
	*bytes = (struct span){ inflate_to_file(file, type, cur, size), size, 0 };
	return bytes->data;
}

int dwarf_sections_load(struct dwarf_sections *sections, const struct elf_file *file)
{
	int ret = 1;

	for (size_t i = 0; ret > 0 && i < NR_DWARF_SECTIONS; i++) {
		const struct elf_section *section = last_named(file, names[i]);

		if (section && map_inflated(file, section, &sections->bytes[i]))
			sections->mapped[i] = sections->bytes[i];
		else if (section)
			ret = elf_section_inflate(file, section, &sections->bytes[i],
						  &sections->inflated[i]);
	}
	return ret;
}

void dwarf_sections_drop_pages(const struct dwarf_sections *sections)
{
	for (size_t i = 0; i < NR_DWARF_SECTIONS; i++) {
		if (sections->mapped[i].size)
			madvise((void *)sections->mapped[i].data, sections->mapped[i].size,
				MADV_DONTNEED);
	}
}

void dwarf_sections_free(struct dwarf_sections *sections)
{
	for (size_t i = 0; i < NR_DWARF_SECTIONS; i++) {
		free(sections->inflated[i]);
		if (sections->mapped[i].size)
			munmap((void *)sections->mapped[i].data, sections->mapped[i].size);
	}
	*sections = (struct dwarf_sections){};
}

/* A file whose sections all hold its own names, until they are pointed elsewhere. */
struct dwarf_only_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[NR_DWARF_SECTIONS + 2];
	char names[NR_DWARF_SECTIONS + 1][NAME_SIZE];
};

static void fill_dwarf_only_elf(struct dwarf_only_elf *elf, const struct span *bytes,
				const struct elf_file *like)
{
	u8 encoding = like->header.e_ident[EI_DATA];
	Elf_Data header = { .d_buf = &elf->header,
			    .d_type = ELF_T_EHDR,
			    .d_version = EV_CURRENT,
			    .d_size = sizeof(elf->header) };
	Elf_Data table = { .d_buf = elf->sections,
			   .d_type = ELF_T_SHDR,
			   .d_version = EV_CURRENT,
			   .d_size = sizeof(elf->sections) };

	elf->header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, encoding, EV_CURRENT },
		.e_type = ET_EXEC,
		.e_machine = like->header.e_machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct dwarf_only_elf, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(elf->sections),
		.e_shstrndx = NR_DWARF_SECTIONS + 1,
	};
	for (size_t i = 0; i <= NR_DWARF_SECTIONS; i++) {
		elf->sections[i + 1] = (Elf64_Shdr){
			.sh_name = i * NAME_SIZE,
			.sh_type = i < NR_DWARF_SECTIONS ? SHT_PROGBITS : SHT_STRTAB,
			.sh_offset = offsetof(struct dwarf_only_elf, names),
			.sh_size = sizeof(elf->names),
		};
		/* A newer libdw would take a file with an index for a whole package. */
		if (i < DEBUG_CU_INDEX && bytes[i].size)
			snprintf(elf->names[i], NAME_SIZE, ".debug_%s", names[i]);
	}
	elf64_xlatetof(&header, &header, encoding);
	elf64_xlatetof(&table, &table, encoding);
}

int dwarf_sections_wrap(const struct span bytes[NR_DWARF_SECTIONS], const struct elf_file *like,
			struct elf_file **file)
{
	struct dwarf_only_elf *elf = calloc(1, sizeof(*elf));
	int ret;

	if (!elf)
		return -ENOMEM;
	fill_dwarf_only_elf(elf, bytes, like);
	ret = elf_file_adopt(elf, sizeof(*elf), file);
	for (size_t i = 0; !ret && i < NR_DWARF_SECTIONS; i++) {
		Elf_Data *data = elf_getdata(elf_getscn((*file)->handle, i + 1), NULL);
		size_t size = bytes[i].size;

		if (!data)
			return -ENOMEM;
		/* libdw trusts a table of strings to end in a NUL. */
		while ((i == DEBUG_STR || i == DEBUG_LINE_STR) && size && bytes[i].data[size - 1])
			size--;
		data->d_buf = (void *)bytes[i].data;
		data->d_size = size;
	}
	return ret;
}
