// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "trace/thread_info.h"

struct thread_info thread_info_after(const struct record *record, u64 time,
				     const struct thread_info *old,
				     const struct thread_info *parent,
				     const struct thread_info *leader)
{
	struct thread_info info = { .pid = record->pid, .exited = FOREVER };

	if (record->type == RECORD_FORK) {
		info.start = time;
		info.comm = parent ? parent->comm : NULL;
		info.cgroup = parent ? parent->cgroup : NULL;
		info.command = leader && fork_creates_process(record) ? leader->command : NULL;
		return info;
	}
	/* A tid that turns up in another process has been reused, and its fork was lost. */
	if (old && old->pid == record->pid)
		info = *old;
	if (record->type == RECORD_CGROUP) {
		info.cgroup = record->cgroup.path;
		return info;
	}
	/*
	 * A thread that is named after its exit lives again: another thread has called exec and
	 * taken the tid of the main thread, or the tid has been reused.
	 */
	info.exited = FOREVER;
	info.comm = record->thread.comm;
	if (record->thread.command && record->thread.command[0])
		info.command = record->thread.command;
	else if (record->thread.change == THREAD_EXEC)
		info.command = NULL;
	return info;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

bool thread_info_equal(const struct thread_info *a, const struct thread_info *b)
{
	return a->pid == b->pid && a->start == b->start && a->exited == b->exited &&
	       same_text(a->comm, b->comm) && same_text(a->cgroup, b->cgroup) &&
	       same_text(a->command, b->command);
}

static size_t text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

size_t thread_info_size(const struct thread_info *info)
{
	return sizeof(*info) + text_size(info->comm) + text_size(info->cgroup) +
	       text_size(info->command);
}

/* Moves *@text, which may be NULL, to @to. Returns the end of the copy. */
static char *move_text(const char **text, char *to)
{
	size_t size = text_size(*text);

	if (size)
		*text = memcpy(to, *text, size);
	return to + size;
}

struct thread_info *thread_info_copy(const struct thread_info *info)
{
	struct thread_info *copy = malloc(thread_info_size(info));
	char *strings;

	if (!copy)
		return NULL;
	*copy = *info;
	strings = move_text(&copy->comm, (char *)(copy + 1));
	strings = move_text(&copy->cgroup, strings);
	move_text(&copy->command, strings);
	return copy;
}
