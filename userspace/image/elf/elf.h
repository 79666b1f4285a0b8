/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An open ELF file. Its headers are read and checked once, so any thread may use its segments and
 * sections. libelf and libdw are not thread-safe: hold the file's lock while calling them on it.
 */
#ifndef IMAGE_ELF_ELF_H
#define IMAGE_ELF_ELF_H

#include <gelf.h>
#include <pthread.h>

#include "arch/arch.h"
#include "base/array.h"
#include "base/cursor.h"
#include "trace/record.h"

/* No section may inflate to more than this. */
#define MAX_INFLATED_SECTION MAX_BUFFER_SIZE

/* Bytes of a file, and the address at which a process sees them. */
struct span {
	const u8 *data;
	size_t size;
	u64 address;
};

struct elf_segment {
	u32 type;
	u32 flags;
	u64 offset;
	struct span bytes; /* cut short if the file is */
};

struct elf_section {
	const char *name;
	Elf_Scn *handle;
	GElf_Shdr header;
	struct span bytes; /* empty if the file does not hold them all */
	void *inflated; /* holds @bytes if they were inflated in order to be relocated */
};

struct elf_file {
	pthread_mutex_t lock;
	Elf *handle;
	GElf_Ehdr header;
	struct span bytes;
	char *path; /* NULL if the file is in memory */
	bool mapped; /* @bytes are a mapping of it that cannot be written to */
	u64 mtime_ns;
	const u8 *build_id;
	size_t build_id_size;
	ARRAY(struct elf_segment) segments;
	ARRAY(struct elf_section) sections; /* by their numbers in the file */
	void *heap; /* freed with the file */
};

/* Returns 0, -ENOENT if no regular file can be read there, -ENOEXEC, or -ENOMEM. */
int elf_file_open(const char *path, struct elf_file **result);

/* The two steps of elf_file_open(). The first returns a descriptor or -1; the second closes it. */
int open_regular_file(const char *path);
int elf_file_from_fd(int fd, const char *path, struct elf_file **result);

/* Unmaps the pages of a large file that have been read. They come back from the page cache. */
void elf_file_drop_pages(const struct elf_file *file);

/* Opens an ELF file in memory, which must outlive it. libelf may write to that memory. */
int elf_file_borrow(void *data, size_t size, struct elf_file **file);

/* Likewise, but takes ownership of memory from malloc(), even on failure. */
int elf_file_adopt(void *data, size_t size, struct elf_file **file);

void elf_file_close(struct elf_file *file);

bool elf_has_build_id(const struct elf_file *file, const u8 *id, size_t size);

/* These find only sections that have contents. */
const struct elf_section *elf_section_named(const struct elf_file *file, const char *name);
const struct elf_section *elf_section_of_type(const struct elf_file *file, u32 type);
const struct elf_section *elf_section_at(const struct elf_file *file, u64 address);

/* Gets the contents of a section, decompressed and in host byte order. Takes the lock. */
int elf_section_data(struct elf_file *file, const struct elf_section *section, Elf_Data **data);

const struct elf_segment *elf_segment_of_type(const struct elf_file *file, u32 type);
const struct elf_segment *elf_segment_at(const struct elf_file *file, u64 address);

/* Returns a cursor from @address to the end of its segment, or an empty one. */
struct cursor elf_cursor_at(const struct elf_file *file, u64 address);

/* Finds the first entry of the dynamic segment with this tag. */
bool elf_dynamic_value(const struct elf_file *file, u64 tag, u64 *value);

/* The machine of its code and tables, or NULL if we cannot unwind that. */
const struct arch *elf_arch(const struct elf_file *file);

static inline bool span_holds(const struct span *span, u64 address)
{
	return address - span->address < span->size;
}

/* Returns a cursor at @offset, which has failed if @offset is out of range. */
static inline struct cursor span_cursor(const struct span *span, u64 offset)
{
	struct cursor cur = cursor_over(span->data, span->size);

	cursor_take(&cur, offset);
	return cur;
}

/* Returns the string at @offset, or "". */
static inline const char *span_string(const struct span *span, u64 offset)
{
	struct cursor cur = span_cursor(span, offset);

	return cursor_string(&cur);
}

#endif
