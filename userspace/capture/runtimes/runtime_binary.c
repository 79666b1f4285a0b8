// SPDX-License-Identifier: GPL-2.0-only
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/hash.h"
#include "capture/assets/mapped_file.h"
#include "capture/runtimes/runtime_binary.h"
#include "runtime/runtime.h"

/* At either limit all files are forgotten, and read again when they are next mapped. */
#define MAX_FILES 16384
#define MAX_RUNTIME_FILES 32

/* Of .dynsym and of .dynstr. Node's, which are the largest of any runtime, have a few MiB. */
#define MAX_SECTION_SIZE (32 * MIB)

#define MAX_CODE_SEGMENTS 8

struct exported_symbol {
	u64 name_hash;
	u64 address;
};

struct runtime_binary {
	const struct runtime_reader *reader;
	unsigned int references;
	struct table symbols;
	size_t nr_code_segments;
	GElf_Phdr code_segments[MAX_CODE_SEGMENTS];
	char path[];
};

struct known_file {
	u64 device;
	u64 inode;
	u64 size;
	u64 mtime_ns;
	struct runtime_binary *binary; /* NULL if it holds no runtime */
};

struct dynamic_symbols {
	Elf_Data *entries;
	Elf_Data *names;
};

struct runtime_binary *runtime_binary_get(struct runtime_binary *binary)
{
	binary->references++;
	return binary;
}

void runtime_binary_put(struct runtime_binary *binary)
{
	if (!binary || --binary->references)
		return;
	table_free(&binary->symbols);
	free(binary);
}

void runtime_binaries_init(struct runtime_binaries *binaries)
{
	*binaries = (struct runtime_binaries){ .files = TABLE(struct known_file, mtime_ns) };
}

void runtime_binaries_free(struct runtime_binaries *binaries)
{
	struct known_file *file;

	table_for_each(file, &binaries->files)
		runtime_binary_put(file->binary);
	table_free(&binaries->files);
	binaries->nr_runtimes = 0;
}

static Elf_Data *read_section(Elf_Scn *section)
{
	GElf_Shdr header;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_SIZE)
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf && data->d_size ? data : NULL;
}

/* Most files do not even mention a runtime's symbol, and their symbol table need not be read. */
static bool mentions_runtime(const Elf_Data *names)
{
	const struct runtime_reader *reader;

	for (size_t i = 0; (reader = runtime_reader_at(i)); i++) {
		if (memmem(names->d_buf, names->d_size, reader->symbol, strlen(reader->symbol) + 1))
			return true;
	}
	return false;
}

static bool read_dynamic_symbols(Elf *elf, struct dynamic_symbols *symbols)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(elf, section))) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		symbols->names = read_section(elf_getscn(elf, header.sh_link));
		if (!symbols->names || !mentions_runtime(symbols->names))
			return false;
		symbols->entries = read_section(section);
		return symbols->entries;
	}
	return false;
}

/* Names are hashed up to this length, so a table of long, overlapping names costs little. */
static u64 hash_name(const char *name, size_t room)
{
	return hash_bytes(name, strnlen(name, min(room, (size_t)256)));
}

static int index_symbols(struct runtime_binary *binary, const struct dynamic_symbols *symbols)
{
	const char *names = symbols->names->d_buf;
	size_t size = symbols->names->d_size;
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols->entries, i, &symbol); i++) {
		struct exported_symbol *entry;
		u64 hash;

		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= size)
			continue;
		hash = hash_name(names + symbol.st_name, size - symbol.st_name);
		entry = table_add(&binary->symbols, &hash);
		if (!entry)
			return -ENOMEM;
		entry->address = symbol.st_value;
	}
	return 0;
}

static void find_code_segments(struct runtime_binary *binary, Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    binary->nr_code_segments < MAX_CODE_SEGMENTS)
			binary->code_segments[binary->nr_code_segments++] = segment;
	}
}

/* The readers know 64-bit structures, and the frames of the machines whose HotSpot is described. */
static bool is_readable(Elf *elf)
{
	return gelf_getclass(elf) == ELFCLASS64 && arch_of_host()->runtimes->hotspot;
}

/* Leaves *@result alone if the file holds no runtime. */
static int read_binary(Elf *elf, const char *path, struct runtime_binary **result)
{
	size_t path_size = strlen(path) + 1;
	struct dynamic_symbols symbols;
	struct runtime_binary *binary;
	int ret;

	if (!elf || !is_readable(elf) || !read_dynamic_symbols(elf, &symbols))
		return 0;
	binary = malloc(sizeof(*binary) + path_size);
	if (!binary)
		return -ENOMEM;
	*binary = (struct runtime_binary){ .references = 1,
					   .symbols = TABLE(struct exported_symbol, name_hash) };
	memcpy(binary->path, path, path_size);
	find_code_segments(binary, elf);
	ret = index_symbols(binary, &symbols);
	for (size_t i = 0; !ret && (binary->reader = runtime_reader_at(i)); i++) {
		if (runtime_binary_symbol(binary, binary->reader->symbol)) {
			*result = binary;
			return 0;
		}
	}
	runtime_binary_put(binary);
	return ret;
}

/* A file that cannot be opened is not remembered: the next process may give a way to it. */
static int add_file(struct runtime_binaries *binaries, const struct record *map,
		    struct known_file *file)
{
	int fd = mapped_file_open(map, ID_UNKNOWN), ret;
	struct known_file *entry;
	Elf *elf;

	if (fd < 0)
		return 0;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	ret = read_binary(elf, map->map.file.path, &file->binary);
	elf_end(elf);
	close(fd);
	if (binaries->files.count == MAX_FILES || binaries->nr_runtimes == MAX_RUNTIME_FILES)
		runtime_binaries_free(binaries);
	entry = ret ? NULL : table_add(&binaries->files, file);
	if (!entry) {
		runtime_binary_put(file->binary);
		return -ENOMEM;
	}
	entry->binary = file->binary;
	binaries->nr_runtimes += file->binary != NULL;
	return 0;
}

int runtime_binaries_find(struct runtime_binaries *binaries, const struct record *map,
			  struct runtime_binary **binary)
{
	const struct file_id *id = &map->map.file;
	struct known_file file = { id->device, id->inode, id->size, id->mtime_ns, NULL };
	const struct known_file *known = table_find(&binaries->files, &file);

	if (!known && id->path[0] == '/' && add_file(binaries, map, &file))
		return -ENOMEM;
	*binary = known ? known->binary : file.binary;
	return *binary != NULL;
}

const struct runtime_reader *runtime_binary_reader(const struct runtime_binary *binary)
{
	return binary->reader;
}

const char *runtime_binary_path(const struct runtime_binary *binary)
{
	return binary->path;
}

bool runtime_binary_bias(const struct runtime_binary *binary, const struct map_record *map,
			 u64 *bias)
{
	for (size_t i = 0; i < binary->nr_code_segments; i++) {
		const GElf_Phdr *segment = &binary->code_segments[i];

		/* A mapping from the middle may be a second one: V8 maps its builtins again. */
		if (map->offset <= segment->p_offset &&
		    map->offset + map->size > segment->p_offset) {
			*bias = map->start - map->offset - (segment->p_vaddr - segment->p_offset);
			return true;
		}
	}
	return false;
}

u64 runtime_binary_symbol(const struct runtime_binary *binary, const char *name)
{
	u64 hash = hash_name(name, SIZE_MAX);
	const struct exported_symbol *symbol = table_find(&binary->symbols, &hash);

	return symbol ? symbol->address : 0;
}
