// SPDX-License-Identifier: GPL-2.0-only
/* /proc/kcore is an ELF core file whose program headers map the kernel's address space. */
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/assets/kcore.h"

#define MAX_ORC_ROWS (1 << 26)
#define TRAMPOLINE_SIGNATURE 96 /* bytes; a copy differs only where it is patched */

bool kcore_read(const struct kcore *kcore, u64 address, void *to, size_t size)
{
	array_for_each(range, &kcore->ranges) {
		u64 offset = address - range->address;

		if (offset < range->size && size <= range->size - offset)
			return pread(kcore->fd, to, size, range->offset + offset) == (ssize_t)size;
	}
	return false;
}

static int read_ranges(struct kcore *kcore, struct tracedec_error *err)
{
	Elf64_Ehdr file;
	Elf64_Phdr part;

	kcore->fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	if (kcore->fd < 0 || pread(kcore->fd, &file, sizeof(file), 0) != sizeof(file))
		return fail_errno(
			err,
			"cannot read /proc/kcore: %m; it needs CONFIG_PROC_KCORE, CAP_SYS_RAWIO and a kernel that is not locked down");
	for (size_t i = 0; i < file.e_phnum; i++) {
		if (pread(kcore->fd, &part, sizeof(part), file.e_phoff + i * sizeof(part)) !=
		    sizeof(part))
			return fail_errno(err, "cannot read the headers of /proc/kcore: %m");
		if (part.p_type == PT_LOAD &&
		    !array_push(&kcore->ranges, ((struct kcore_range){ part.p_vaddr, part.p_filesz,
								       part.p_offset })))
			return fail_memory(err);
	}
	return 0;
}

/* scripts/kallsyms keeps __start_ and __stop_ symbols even without CONFIG_KALLSYMS_ALL. */
static int read_bounds(struct kcore *kcore, u64 *header, struct tracedec_error *err)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	u64 ips_end = 0;
	const struct {
		const char *line_end;
		u64 *value;
	} wanted[] = {
		{ " _sinittext\n", &kcore->init_start },
		{ " _einittext\n", &kcore->init_end },
		{ " __start_orc_header\n", header },
		{ " __start_orc_unwind_ip\n", &kcore->orc.ips },
		{ " __stop_orc_unwind_ip\n", &ips_end },
		{ " __start_orc_unwind\n", &kcore->orc.entries },
		{ " ftrace_caller\n", &kcore->ftrace_callers[0] },
		{ " ftrace_regs_caller\n", &kcore->ftrace_callers[1] },
	};
	char line[1024];

	if (!file)
		return fail_errno(err, "cannot read /proc/kallsyms: %m; it needs CONFIG_KALLSYMS");
	while (fgets(line, sizeof(line), file)) {
		const char *name = strrchr(line, ' ');

		for (size_t i = 0; name && strchr("_f", name[1]) && i < ARRAY_SIZE(wanted); i++)
			if (!strcmp(name, wanted[i].line_end))
				*wanted[i].value = strtoull(line, NULL, 16);
	}
	fclose(file);
	if (!kcore->init_start)
		return fail(
			err, -EPERM,
			"/proc/kallsyms hides its addresses; it needs CAP_SYSLOG and kernel.kptr_restrict below 2");
	if (kcore->orc.ips && ips_end > kcore->orc.ips)
		kcore->orc.count = (ips_end - kcore->orc.ips) / ORC_IP_SIZE;
	return 0;
}

/* Returns 1, or 0 if the addresses of the rows cannot be read. */
static int copy_ips(const struct kcore *kcore, struct orc_table *table)
{
	static const u8 padding[ORC_IP_SIZE];

	if (!table->count)
		return 1;
	table->copy = malloc(table->count * ORC_IP_SIZE);
	if (!table->copy)
		return -ENOMEM;
	if (!kcore_read(kcore, table->ips, table->copy, table->count * ORC_IP_SIZE))
		return 0;
	/* No row is for the table's own address. */
	while (table->count &&
	       !memcmp(table->copy + (table->count - 1) * ORC_IP_SIZE, padding, ORC_IP_SIZE))
		table->count--;
	return 1;
}

static int open_orc(struct kcore *kcore, u64 header, struct tracedec_error *err)
{
	u8 hash[ORC_HEADER_SIZE] = {};
	struct utsname host = {};
	int ret;

	uname(&host);
	kcore_read(kcore, header, hash, sizeof(hash));
	kcore->format = orc_format(header ? hash : NULL, host.release);
	if (kcore->format == ORC_FORMAT_UNKNOWN)
		return fail(
			err, -EOPNOTSUPP,
			"the ORC tables of Linux %s have a layout that this version of tracedec does not know; use a newer one, or CONFIG_UNWINDER_FRAME_POINTER",
			host.release);
	ret = copy_ips(kcore, &kcore->orc);
	if (!ret)
		return fail(err, -EIO, "/proc/kcore does not hold the kernel's ORC tables");
	return ret < 0 ? fail_memory(err) : 0;
}

int kcore_open(struct kcore *kcore, struct tracedec_error *err)
{
	u64 header = 0;
	int ret;

	*kcore = (struct kcore){ .fd = -1 };
	ret = read_ranges(kcore, err) ?: read_bounds(kcore, &header, err);
	if (!ret && kcore->orc.count)
		ret = open_orc(kcore, header, err);
	if (ret)
		array_free(&kcore->ranges);
	return ret;
}

void kcore_close(struct kcore *kcore)
{
	if (kcore->fd >= 0)
		close(kcore->fd);
	free(kcore->orc.copy);
	array_free(&kcore->ranges);
}

static u64 section_address(DIR *sections, const char *name)
{
	int fd = openat(dirfd(sections), name, O_RDONLY | O_CLOEXEC);
	char text[32] = "";

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) < 0)
		text[0] = '\0';
	close(fd);
	return strtoull(text, NULL, 16);
}

/* Sysfs gives no sizes, but each half of the table ends before the next section starts. */
static void find_module_table(const char *module, struct orc_table *table)
{
	char path[PATH_MAX];
	struct dirent *entry;
	size_t count = SIZE_MAX;
	DIR *sections;

	snprintf(path, sizeof(path), "/sys/module/%s/sections", module);
	sections = opendir(path);
	if (!sections)
		return;
	table->ips = section_address(sections, ".orc_unwind_ip");
	table->entries = section_address(sections, ".orc_unwind");
	while ((entry = readdir(sections))) {
		u64 start = section_address(sections, entry->d_name);

		if (start > table->ips)
			count = min(count, (start - table->ips) / ORC_IP_SIZE);
		if (start > table->entries)
			count = min(count, (start - table->entries) / ORC_ENTRY_SIZE);
	}
	closedir(sections);
	if (table->ips && table->entries && count <= MAX_ORC_ROWS)
		table->count = count;
}

static size_t matching_bytes(const u8 *first, const u8 *second)
{
	size_t same = 0;

	for (size_t i = 0; i < TRAMPOLINE_SIGNATURE; i++)
		same += first[i] == second[i];
	return same;
}

/*
 * An ftrace trampoline is a page that starts with a copy of one of two functions, and the kernel
 * unwinds it by the rows of the original (orc_ftrace_find()). Returns the original's address.
 */
static u64 trampoline_origin(const struct kcore *kcore, u64 address)
{
	u8 copy[TRAMPOLINE_SIGNATURE], original[TRAMPOLINE_SIGNATURE];

	for (size_t i = 0; i < ARRAY_SIZE(kcore->ftrace_callers); i++)
		if (kcore_read(kcore, address, copy, sizeof(copy)) &&
		    kcore_read(kcore, kcore->ftrace_callers[i], original, sizeof(original)) &&
		    matching_bytes(copy, original) > TRAMPOLINE_SIGNATURE * 2 / 3)
			return kcore->ftrace_callers[i];
	return 0;
}

static int read_slice(const struct kcore *kcore, const struct orc_table *table, u64 start,
		      size_t size, struct orc_rows *rows)
{
	size_t first = orc_rows_before(table->copy, table->ips, table->count, start);
	size_t stop = orc_rows_before(table->copy, table->ips, table->count, start + size);
	u8 *entries;

	first -= first > 0;
	if (stop <= first || !table->copy)
		return 1;
	rows->count = stop - first;
	rows->ips_address = table->ips + first * ORC_IP_SIZE;
	buffer_append(&rows->data, table->copy + first * ORC_IP_SIZE, rows->count * ORC_IP_SIZE);
	entries = buffer_reserve(&rows->data, rows->count * ORC_ENTRY_SIZE);
	if (rows->data.failed)
		return -ENOMEM;
	return kcore_read(kcore, table->entries + first * ORC_ENTRY_SIZE, entries,
			  rows->count * ORC_ENTRY_SIZE);
}

int kcore_orc_rows(const struct kcore *kcore, const char *module, u64 start, size_t size,
		   struct orc_rows *rows)
{
	struct orc_table table = {};
	u64 origin = start;
	int ret;

	buffer_clear(&rows->data);
	rows->count = 0;
	if (!kcore->orc.count)
		return 1;
	if (!strcmp(module, "__builtin__ftrace"))
		origin = trampoline_origin(kcore, start);
	if (!*module || (origin && origin != start)) {
		ret = read_slice(kcore, &kcore->orc, origin, size, rows);
		rows->ips_address += start - origin;
		return ret;
	}
	find_module_table(module, &table);
	ret = copy_ips(kcore, &table);
	if (ret > 0)
		ret = read_slice(kcore, &table, start, size, rows);
	free(table.copy);
	return ret;
}
