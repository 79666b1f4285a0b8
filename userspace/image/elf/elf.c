// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/elf/elf.h"

/* libelf has no public error codes, but a failed malloc() or mmap() sets errno. */
static int libelf_failure(void)
{
	return errno == ENOMEM ? -ENOMEM : -ENOEXEC;
}

static struct span file_span(const struct elf_file *file, u64 offset, u64 size, u64 address)
{
	if (offset > file->bytes.size)
		return (struct span){ .address = address };
	size = min(min(size, file->bytes.size - offset), UINT64_MAX - address);
	return (struct span){ file->bytes.data + offset, size, address };
}

static int read_segments(struct elf_file *file)
{
	size_t count;

	if (elf_getphdrnum(file->handle, &count))
		return libelf_failure();
	for (size_t i = 0; i < count; i++) {
		struct elf_segment *segment;
		GElf_Phdr header;

		if (!gelf_getphdr(file->handle, (int)i, &header))
			return libelf_failure();
		segment = array_add(&file->segments);
		if (!segment)
			return -ENOMEM;
		*segment = (struct elf_segment){
			.type = header.p_type,
			.flags = header.p_flags,
			.offset = header.p_offset,
			.bytes = file_span(file, header.p_offset, header.p_filesz, header.p_vaddr),
		};
	}
	return 0;
}

/* A file runs without its section headers, so damage to them is no reason to refuse it. */
static int read_sections(struct elf_file *file)
{
	struct span names = {};
	size_t count, names_index;

	if (elf_getshdrnum(file->handle, &count))
		return 0;
	for (size_t i = 0; i < count; i++) {
		struct elf_section section = { .handle = elf_getscn(file->handle, i) };
		const GElf_Shdr *header = &section.header;

		if (!gelf_getshdr(section.handle, &section.header)) {
			if (errno == ENOMEM)
				return -ENOMEM;
			break;
		}
		section.bytes =
			file_span(file, header->sh_offset, header->sh_size, header->sh_addr);
		if (header->sh_type == SHT_NOBITS || section.bytes.size != header->sh_size)
			section.bytes.size = 0;
		if (!array_push(&file->sections, section))
			return -ENOMEM;
	}
	if (!elf_getshdrstrndx(file->handle, &names_index) && names_index < file->sections.count)
		names = file->sections.items[names_index].bytes;
	array_for_each(section, &file->sections)
		section->name = span_string(&names, section->header.sh_name);
	return 0;
}

static u32 note_word(const struct elf_file *file, struct cursor *cur)
{
	u32 word = cursor_u32(cur);

	return file->header.e_ident[EI_DATA] == ELFDATA2MSB ? __builtin_bswap32(word) : word;
}

static void find_build_id(struct elf_file *file, const struct span *notes)
{
	struct cursor cur = span_cursor(notes, 0);

	while (!file->build_id && cursor_left(&cur)) {
		u64 name_size = note_word(file, &cur);
		u64 size = note_word(file, &cur);
		u32 type = note_word(file, &cur);
		const char *name = cursor_take(&cur, ALIGN_UP(name_size, 4));
		const u8 *id = cursor_take(&cur, size);

		if (!cur.failed && type == NT_GNU_BUILD_ID && size && name_size == sizeof("GNU") &&
		    !memcmp(name, "GNU", name_size)) {
			file->build_id = id;
			file->build_id_size = min(size, (u64)MAX_BUILD_ID);
		}
		cursor_take(&cur, -size % 4);
	}
}

static int read_headers(struct elf_file *file)
{
	int ret;

	if (!file->handle || !gelf_getehdr(file->handle, &file->header))
		return libelf_failure();
	file->bytes.data = (const u8 *)elf_rawfile(file->handle, &file->bytes.size);
	if (!file->bytes.data)
		return libelf_failure();
	ret = read_segments(file) ?: read_sections(file);
	if (ret)
		return ret;
	/* The segments of a debug file are those of its binary, and may point anywhere. */
	array_for_each(section, &file->sections)
		if (section->header.sh_type == SHT_NOTE)
			find_build_id(file, &section->bytes);
	array_for_each(segment, &file->segments)
		if (segment->type == PT_NOTE)
			find_build_id(file, &segment->bytes);
	return 0;
}

static int file_from_handle(Elf *handle, struct elf_file **result)
{
	struct elf_file *file = calloc(1, sizeof(*file));
	int ret;

	if (!file) {
		elf_end(handle);
		return -ENOMEM;
	}
	pthread_mutex_init(&file->lock, NULL);
	file->handle = handle;
	ret = read_headers(file);
	if (ret)
		elf_file_close(file);
	else
		*result = file;
	return ret;
}

int open_regular_file(const char *path)
{
	struct stat st;

	/* The path may come from a trace, and merely opening a device can act on it. */
	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int elf_file_open(const char *path, struct elf_file **result)
{
	int fd = open_regular_file(path);

	return fd < 0 ? -ENOENT : elf_file_from_fd(fd, path, result);
}

int elf_file_from_fd(int fd, const char *path, struct elf_file **result)
{
	struct elf_file *file = NULL;
	char magic[SELFMAG];
	struct stat st;
	Elf *handle;
	bool mapped;
	int ret;

	if (fstat(fd, &st) || !S_ISREG(st.st_mode) || st.st_size < (off_t)sizeof(Elf32_Ehdr) ||
	    pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
		close(fd);
		return -ENOEXEC;
	}
	elf_version(EV_CURRENT);
	errno = 0;
	handle = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	mapped = !errno;
	ret = file_from_handle(handle, &file);
	close(fd);
	if (ret)
		return ret;
	elf_cntl(file->handle, ELF_C_FDDONE);
	file->mapped = mapped;
	file->mtime_ns = st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec;
	file->path = strdup(path);
	if (!file->path) {
		elf_file_close(file);
		return -ENOMEM;
	}
	*result = file;
	return 0;
}

void elf_file_drop_pages(const struct elf_file *file)
{
	if (file && file->mapped && file->bytes.size >= MIB)
		madvise((void *)file->bytes.data, file->bytes.size, MADV_DONTNEED);
}

int elf_file_borrow(void *data, size_t size, struct elf_file **file)
{
	elf_version(EV_CURRENT);
	errno = 0;
	return file_from_handle(elf_memory(data, size), file);
}

int elf_file_adopt(void *data, size_t size, struct elf_file **file)
{
	int ret = elf_file_borrow(data, size, file);

	if (ret)
		free(data);
	else
		(*file)->heap = data;
	return ret;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->handle);
	array_free(&file->segments);
	array_for_each(section, &file->sections)
		free(section->inflated);
	array_free(&file->sections);
	pthread_mutex_destroy(&file->lock);
	free(file->path);
	free(file->heap);
	free(file);
}

bool elf_has_build_id(const struct elf_file *file, const u8 *id, size_t size)
{
	/* perf and the kernel keep 20 bytes, and older versions pad a shorter ID with zeros. */
	const size_t perf_size = 20;

	if (!file->build_id || (size != file->build_id_size && size != perf_size))
		return false;
	for (size_t i = 0; i < size; i++)
		if (id[i] != (i < file->build_id_size ? file->build_id[i] : 0))
			return false;
	return true;
}

const struct elf_section *elf_section_named(const struct elf_file *file, const char *name)
{
	array_for_each(section, &file->sections)
		if (section->bytes.size && !strcmp(section->name, name))
			return section;
	return NULL;
}

const struct elf_section *elf_section_of_type(const struct elf_file *file, u32 type)
{
	array_for_each(section, &file->sections)
		if (section->bytes.size && section->header.sh_type == type)
			return section;
	return NULL;
}

const struct elf_section *elf_section_at(const struct elf_file *file, u64 address)
{
	array_for_each(section, &file->sections)
		if ((section->header.sh_flags & SHF_ALLOC) && span_holds(&section->bytes, address))
			return section;
	return NULL;
}

static Elf_Data *inflated_data(const struct elf_section *section)
{
	GElf_Chdr compression;

	if (gelf_getchdr(section->handle, &compression) &&
	    (compression.ch_size > MAX_INFLATED_SECTION || elf_compress(section->handle, 0, 0) < 0))
		return NULL;
	return elf_getdata(section->handle, NULL);
}

int elf_section_data(struct elf_file *file, const struct elf_section *section, Elf_Data **data)
{
	int ret;

	if (!section)
		return 0;
	pthread_mutex_lock(&file->lock);
	errno = 0;
	*data = inflated_data(section);
	if (*data)
		ret = (*data)->d_buf != NULL;
	else
		ret = errno == ENOMEM ? -ENOMEM : 0;
	pthread_mutex_unlock(&file->lock);
	return ret;
}

const struct elf_segment *elf_segment_of_type(const struct elf_file *file, u32 type)
{
	array_for_each(segment, &file->segments)
		if (segment->type == type)
			return segment;
	return NULL;
}

const struct elf_segment *elf_segment_at(const struct elf_file *file, u64 address)
{
	array_for_each(segment, &file->segments)
		if (segment->type == PT_LOAD && span_holds(&segment->bytes, address))
			return segment;
	return NULL;
}

struct cursor elf_cursor_at(const struct elf_file *file, u64 address)
{
	const struct elf_segment *segment = elf_segment_at(file, address);

	if (!segment)
		return cursor_over(NULL, 0);
	return span_cursor(&segment->bytes, address - segment->bytes.address);
}

bool elf_dynamic_value(const struct elf_file *file, u64 tag, u64 *value)
{
	const struct elf_segment *segment = elf_segment_of_type(file, PT_DYNAMIC);
	const struct arch *arch = elf_arch(file);
	struct cursor cur;

	if (!segment || !arch)
		return false;
	cur = span_cursor(&segment->bytes, 0);
	for (u64 found; (found = arch_cursor_word(arch, &cur)) != DT_NULL;) {
		*value = arch_cursor_word(arch, &cur);
		if (found == tag && !cur.failed)
			return true;
	}
	return false;
}

const struct arch *elf_arch(const struct elf_file *file)
{
	const struct arch *arch = arch_by_machine(file->header.e_machine);
	const unsigned char *ident = file->header.e_ident;

	if (!arch || ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	return ident[EI_CLASS] == (arch->word_size == sizeof(u64) ? ELFCLASS64 : ELFCLASS32) ?
		       arch :
		       NULL;
}
