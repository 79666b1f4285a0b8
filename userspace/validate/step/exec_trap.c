// SPDX-License-Identifier: GPL-2.0-only
/* Following the mappings of a stepped process, and changing their protection. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "base/strview.h"
#include "validate/step/exec_trap.h"
#include "capture/targets/proc.h"

#define VDSO_SEARCH_SIZE (16 * KIB)

void exec_trap_init(struct exec_trap *trap)
{
	*trap = (struct exec_trap){ .insns = TABLE(struct known_insn, address), .stale = true };
}

void exec_trap_free(struct exec_trap *trap)
{
	array_free(&trap->mappings);
	table_free(&trap->insns);
}

int exec_trap_copy(struct exec_trap *to, const struct exec_trap *from)
{
	to->syscall_insn = from->syscall_insn;
	array_for_each(mapping, &from->mappings)
		if (!array_push(&to->mappings, *mapping))
			return -ENOMEM;
	return 0;
}

static bool parse_line(char *line, struct step_mapping *mapping)
{
	struct map_record *map = &mapping->map;

	*mapping = (struct step_mapping){};
	if (!proc_parse_map(line, map, &mapping->protection))
		return false;
	if (strcmp(map->file.path, "[vdso]") != 0 &&
	    (!map->file.inode || starts_with(map->file.path, "/memfd:")))
		map->kind = MAP_KIND_JIT;
	return true;
}

/*
 * Is @known still there, as @found? Once armed it merges with the read-only data around it, and the
 * loader may map over its end; it is then cut down to what is left.
 */
static bool is_still_mapped(struct step_mapping *known, const struct step_mapping *found)
{
	const struct map_record *now = &found->map;
	struct map_record *old = &known->map;
	u64 start = max(old->start, now->start);
	u64 end = min(old->start + old->size, now->start + now->size);

	if (old->file.inode != now->file.inode || old->file.device != now->file.device ||
	    old->start - old->offset != now->start - now->offset || start >= end)
		return false;
	if (found->protection & PROT_EXEC)
		return old->size == now->size && old->start == now->start &&
		       known->protection == found->protection;
	if (!known->watched || old->kind != MAP_KIND_CODE ||
	    found->protection != (known->protection & ~PROT_EXEC))
		return false;
	old->offset += start - old->start;
	old->start = start;
	old->size = end - start;
	return true;
}

static u64 find_syscall_insn(pid_t tid, const struct map_record *vdso)
{
	u8 code[VDSO_SEARCH_SIZE];
	size_t size = step_read(tid, vdso->start, code, min(vdso->size, sizeof(code)));
	ssize_t offset = tracee_find_syscall(code, size);

	return offset < 0 ? 0 : vdso->start + offset;
}

/* Adds what a line of /proc/PID/maps holds to @next. Returns how many of those were known. */
static int add_mappings(struct exec_trap *next, const struct exec_trap *trap,
			struct step_observer *observer, pid_t tid, struct step_mapping *found)
{
	bool executable = found->protection & PROT_EXEC;
	int kept = 0, ret;

	array_for_each(known, &trap->mappings) {
		struct step_mapping rest = *known;

		if (!is_still_mapped(&rest, found))
			continue;
		rest.armed = !executable;
		if (!array_push(&next->mappings, rest))
			return -ENOMEM;
		kept++;
	}
	if (kept || !executable)
		return kept;

	ret = observer->map(observer, tid, found);
	if (ret)
		return ret;
	if (!strcmp(found->map.file.path, "[vdso]") && !found->watched)
		next->syscall_insn = find_syscall_insn(tid, &found->map);
	found->map.file.path = "";
	return array_push(&next->mappings, *found) ? 0 : -ENOMEM;
}

static int refresh(struct exec_trap *trap, struct step_observer *observer, pid_t tid)
{
	struct exec_trap next = { .syscall_insn = trap->syscall_insn };
	size_t room = 0, kept = 0;
	char path[32], *line = NULL;
	struct step_mapping found;
	FILE *file;
	int ret = 0;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	file = fopen(path, "re");
	if (!file)
		return errno == ENOENT ? -ESRCH : -errno;
	while (ret >= 0 && getline(&line, &room, file) > 0) {
		ret = parse_line(line, &found) ? add_mappings(&next, trap, observer, tid, &found) :
						 0;
		kept += ret;
	}
	if (ret >= 0 && !feof(file))
		ret = errno == ESRCH ? -ESRCH : -ENOMEM;
	if (ret >= 0 && !next.mappings.count)
		ret = -ESRCH;
	free(line);
	fclose(file);
	if (ret < 0) {
		array_free(&next.mappings);
		return ret;
	}

	if (kept != trap->mappings.count)
		table_clear(&trap->insns);
	array_free(&trap->mappings);
	trap->mappings = next.mappings;
	trap->syscall_insn = next.syscall_insn;
	trap->stale = false;
	return 0;
}

static int order_by_address(const void *address, const void *element)
{
	const struct map_record *map = &((const struct step_mapping *)element)->map;
	u64 wanted = *(const u64 *)address;

	return wanted < map->start ? -1 : wanted - map->start >= map->size;
}

int exec_trap_find(struct exec_trap *trap, struct step_observer *observer, pid_t tid, u64 address,
		   struct step_mapping **mapping)
{
	for (;;) {
		bool fresh = trap->stale;
		int ret = fresh ? refresh(trap, observer, tid) : 0;

		if (ret)
			return ret;
		*mapping = bsearch(&address, trap->mappings.items, trap->mappings.count,
				   sizeof(**mapping), order_by_address);
		if (*mapping || fresh)
			return 0;
		/* Another thread may have mapped it, and its stop not been taken yet. */
		trap->stale = true;
	}
}

void exec_trap_decode(struct exec_trap *trap, const struct step_mapping *mapping, pid_t tid,
		      u64 address, struct known_insn *known)
{
	bool constant = mapping && mapping->map.kind == MAP_KIND_CODE &&
			!(mapping->protection & PROT_WRITE);
	struct known_insn *cached = constant ? table_find(&trap->insns, &address) : NULL;
	u8 code[MAX_INSN_SIZE];
	size_t size;

	if (cached) {
		*known = *cached;
		return;
	}
	size = step_read(tid, address, code, sizeof(code));
	*known = (struct known_insn){ .address = address,
				      .exclusive = host_is_exclusive_load(code, size) };
	if (!arch_of_host()->decode(code, size, address, &known->insn))
		return;
	/* Without memory for the cache it is only decoded again. */
	cached = constant ? table_add(&trap->insns, &address) : NULL;
	if (cached)
		*cached = *known;
}

static int protect(struct exec_trap *trap, struct step_mapping *mapping, struct tracee_queue *queue,
		   pid_t tid, bool armed)
{
	int ret = tracee_mprotect(queue, tid, trap->syscall_insn, mapping->map.start,
				  mapping->map.size,
				  armed ? mapping->protection & ~PROT_EXEC : mapping->protection);

	if (!ret)
		mapping->armed = armed;
	return ret;
}

int exec_trap_arm(struct exec_trap *trap, struct tracee_queue *queue, pid_t tid)
{
	if (!trap->syscall_insn || trap->refused)
		return 0;
	array_for_each(mapping, &trap->mappings) {
		int ret = 0;

		if (mapping->watched && !mapping->armed)
			ret = protect(trap, mapping, queue, tid, true);
		trap->refused = ret == -EPERM;
		if (ret)
			return trap->refused ? 0 : ret;
	}
	return 1;
}

int exec_trap_disarm(struct exec_trap *trap, struct step_mapping *mapping,
		     struct tracee_queue *queue, pid_t tid)
{
	return protect(trap, mapping, queue, tid, false);
}
