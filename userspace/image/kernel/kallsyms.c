// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/strview.h"
#include "base/sysfile.h"
#include "image/kernel/kallsyms.h"

#define MAX_LINE 4096
#define MAX_SUBPROGRAMS 256
#define MAX_PROGRAM_NAME 64

/* The size that is assumed for a function whose end is unknown. */
#define UNBOUNDED_SIZE (4 * KIB)
#define MAX_FUNCTION_SIZE MIB

/* Hashes the modules' address ranges, and adds them to @kallsyms unless it is NULL. */
static int read_modules(struct kallsyms *kallsyms, u64 *hash)
{
	FILE *file = fopen("/proc/modules", "re");
	char line[MAX_LINE];
	int ret = 0;

	*hash = 0;
	if (!file)
		return 0;
	while (!ret && fgets(line, sizeof(line), file)) {
		const char *address = strstr(line, " 0x");
		size_t name_size = strcspn(line, " ");
		struct code_range range;

		if (!address)
			continue;
		range.start = strtoull(address, NULL, 16);
		range.size = strtoull(line + name_size, NULL, 10);
		*hash = hash_pair(*hash ^ hash_bytes(line, name_size), range.start + range.size);
		if (kallsyms && !array_push(&kallsyms->ranges, range))
			ret = -ENOMEM;
	}
	fclose(file);
	return ret;
}

/* Returns the next BPF program's id, or 0 if there is none or CAP_SYS_ADMIN is missing. */
static u32 next_program(u32 id)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.start_id = id;
	return syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &attr, sizeof(attr)) ? 0 : attr.next_id;
}

/* Adds the ranges of a BPF program's functions, and names it as bpf_prog_ksym_set_name() does. */
static int read_program(struct kallsyms *kallsyms, u32 id, char name[MAX_PROGRAM_NAME])
{
	u64 starts[MAX_SUBPROGRAMS] = {};
	u32 sizes[MAX_SUBPROGRAMS] = {};
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_SUBPROGRAMS,
				      .nr_jited_func_lens = MAX_SUBPROGRAMS,
				      .jited_ksyms = (uintptr_t)starts,
				      .jited_func_lens = (uintptr_t)sizes };
	union bpf_attr attr;
	u64 tag;
	int fd;

	kallsyms->last_program = id;
	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;
	fd = syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &attr, sizeof(attr));
	if (fd < 0)
		return 0;
	attr.info.bpf_fd = fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &attr, sizeof(attr));
	close(fd);
	memcpy(&tag, info.tag, sizeof(tag));
	snprintf(name, MAX_PROGRAM_NAME, "bpf_prog_%016" PRIx64 "%s%.*s", __builtin_bswap64(tag),
		 *info.name ? "_" : "", (int)sizeof(info.name), info.name);
	for (int i = 0; i < MAX_SUBPROGRAMS && starts[i] && sizes[i]; i++) {
		if (!array_push(&kallsyms->ranges, ((struct code_range){ starts[i], sizes[i] })))
			return -ENOMEM;
	}
	return 0;
}

/* Global names rank first, then those with fewer underscores, and section boundaries last. */
static u16 rank_of(char type, const char *name)
{
	const char *text = name[0] == '_' ? strstr(name, "text") : NULL;
	bool is_boundary =
		text && (!text[4] || !strcmp(text, "text_start") || !strcmp(text, "text_end"));

	return is_boundary << 8 | (type != 'T') << 7 | min(strspn(name, "_"), 0x7fU);
}

/* strtoull() would take a third of the time to parse the list. */
static u64 take_address(char **line)
{
	struct strview digits = { *line, strchrnul(*line, ' ') };
	u64 address;

	*line += strview_size(digits);
	return strview_hex(digits, &address) ? address : 0;
}

/* Parses "ADDRESS TYPE NAME[\t[MODULE]]". */
static int add_line(struct kallsyms *kallsyms, char *line)
{
	const struct kallsym *last = kallsyms->symbols.count ?
					     &kallsyms->symbols.items[kallsyms->symbols.count - 1] :
					     NULL;
	struct kallsym symbol = { .start = take_address(&line) };
	const char *name, *module;
	char type;

	if (!symbol.start || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) ||
	    line[2] != ' ' || line[3] == '$')
		return 0;
	type = line[1];
	line += 3;
	name = strsep(&line, "\t\n");
	module = line && *line == '[' ? strsep(&line, "]") + 1 : "";
	if (!*module && !strcmp(name, "_stext"))
		kallsyms->core.start = symbol.start;
	if (!*module && !strcmp(name, "_etext"))
		kallsyms->core.size = symbol.start - kallsyms->core.start;
	symbol.rank = rank_of(type, name);
	symbol.name = arena_strdup(&kallsyms->names, name);
	symbol.module = last && !strcmp(last->module, module) ?
				last->module :
				arena_strdup(&kallsyms->names, module);
	if (!symbol.name || !symbol.module)
		return -ENOMEM;
	if (kallsyms->nr_builtin == kallsyms->symbols.count && !*module &&
	    (!last || last->start <= symbol.start))
		kallsyms->nr_builtin++;
	return array_push(&kallsyms->symbols, symbol) ? 0 : -ENOMEM;
}

static int symbol_order(const void *left, const void *right)
{
	const struct kallsym *a = left, *b = right;

	return compare(a->start, b->start) ?: compare(a->rank, b->rank) ?: strcmp(a->name, b->name);
}

/*
 * A function ends where the next begins. The last one of its module, and each BPF function, may
 * be followed by code that has no symbol, or that is loaded later.
 */
static u32 size_of(const struct kallsyms *kallsyms, const struct kallsym *symbol,
		   const struct kallsym *next)
{
	u64 size = next && next->start > symbol->start ? next->start - symbol->start : UINT64_MAX;
	bool alone = !strcmp(symbol->module, "bpf") || starts_with(symbol->module, "__builtin__");

	if (!*symbol->module && symbol->rank >> 8 && starts_with(symbol->name, "_e"))
		return 0;
	if (next && !alone && !strcmp(symbol->module, next->module) && size <= MAX_FUNCTION_SIZE)
		return size;
	array_for_each(range, &kallsyms->ranges) {
		if (symbol->start - range->start < range->size)
			return min(size, range->start + range->size - symbol->start);
	}
	return min(size, UNBOUNDED_SIZE);
}

static void sort_loadable(struct kallsyms *kallsyms)
{
	size_t count = kallsyms->symbols.count - kallsyms->nr_builtin;

	if (count)
		qsort(kallsyms->symbols.items + kallsyms->nr_builtin, count, sizeof(struct kallsym),
		      symbol_order);
}

int kallsyms_parse(struct kallsyms *kallsyms, FILE *file)
{
	size_t count = 0, builtin = 0;
	char line[MAX_LINE];
	struct kallsym *items;

	while (fgets_unlocked(line, sizeof(line), file)) {
		if (add_line(kallsyms, line))
			return -ENOMEM;
	}
	sort_loadable(kallsyms);
	items = kallsyms->symbols.items;
	for (size_t i = 0; i < kallsyms->symbols.count; i++) {
		if (!count || items[i].start != items[count - 1].start)
			items[count++] = items[i];
		else if (symbol_order(&items[i], &items[count - 1]) < 0)
			items[count - 1] = items[i];
		if (i < kallsyms->nr_builtin)
			builtin = count;
	}
	kallsyms->symbols.count = count;
	kallsyms->nr_builtin = builtin;
	for (size_t i = 0; i < count; i++)
		items[i].size = size_of(kallsyms, &items[i], i + 1 < count ? &items[i + 1] : NULL);
	return 0;
}

/* The first lines are per-CPU offsets on some kernels, and may be 0 in any case. */
bool kallsyms_shows_addresses(void)
{
	char text[4096];

	sysfile_read(text, sizeof(text), "/proc/kallsyms");
	for (const char *line = text; line; line = strchr(line + 1, '\n')) {
		if (strtoull(line, NULL, 16))
			return true;
	}
	return false;
}

int kallsyms_load(struct kallsyms *kallsyms)
{
	int ret = read_modules(kallsyms, &kallsyms->modules_hash);
	char name[MAX_PROGRAM_NAME], buffer[16 * KIB];
	FILE *file;

	for (u32 id = 0; !ret && (id = next_program(id));)
		ret = read_program(kallsyms, id, name);
	file = ret || !kallsyms_shows_addresses() ? NULL : fopen("/proc/kallsyms", "re");
	if (!file)
		return ret;
	/* The size that /proc suggests is a quarter of what it gives to one read. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	ret = kallsyms_parse(kallsyms, file);
	fclose(file);
	return ret;
}

void kallsyms_clear(struct kallsyms *kallsyms)
{
	array_free(&kallsyms->symbols);
	array_free(&kallsyms->ranges);
	arena_free(&kallsyms->names);
	*kallsyms = (struct kallsyms){};
}

struct kallsym *kallsyms_find(const struct kallsyms *kallsyms, u64 address)
{
	struct kallsym *items = kallsyms->symbols.items;
	size_t builtin = kallsyms->nr_builtin;
	bool inside = builtin && address >= items[0].start &&
		      address < items[builtin - 1].start + items[builtin - 1].size;
	size_t first = inside ? 0 : builtin, low = first;
	size_t high = inside ? builtin : kallsyms->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low > first && address - items[low - 1].start < items[low - 1].size ?
		       &items[low - 1] :
		       NULL;
}

bool kallsyms_modules_changed(const struct kallsyms *kallsyms)
{
	u64 hash;

	read_modules(NULL, &hash);
	return hash != kallsyms->modules_hash;
}

/* Adds a BPF function, and removes the unloaded symbols that it overlaps. */
static int add_function(struct kallsyms *kallsyms, struct code_range range, const char *name)
{
	struct kallsym symbol = { .start = range.start,
				  .size = range.size,
				  .module = "bpf",
				  .name = arena_strdup(&kallsyms->names, name) };
	struct kallsym *items = kallsyms->symbols.items;

	for (size_t i = kallsyms->symbols.count; i-- > kallsyms->nr_builtin;) {
		if (items[i].start < range.start + range.size &&
		    range.start < items[i].start + items[i].size)
			items[i] = items[--kallsyms->symbols.count];
	}
	return symbol.name && array_push(&kallsyms->symbols, symbol) ? 0 : -ENOMEM;
}

int kallsyms_add_new_programs(struct kallsyms *kallsyms)
{
	u32 known = kallsyms->last_program;
	char name[MAX_PROGRAM_NAME];
	int ret = 0;

	for (u32 id = known; !ret && (id = next_program(id));) {
		kallsyms->ranges.count = 0;
		ret = read_program(kallsyms, id, name);
		for (size_t i = 0; !ret && i < kallsyms->ranges.count; i++)
			ret = add_function(kallsyms, kallsyms->ranges.items[i], name);
	}
	if (kallsyms->last_program != known)
		sort_loadable(kallsyms);
	return ret;
}
