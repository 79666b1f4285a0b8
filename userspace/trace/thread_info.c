// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "trace/thread_info.h"

struct thread_info thread_info_after(const struct record *record, u64 time,
				     const struct thread_info *old,
				     const struct thread_info *parent)
{
	struct thread_info info = { .pid = record->pid, .exited = FOREVER };

	if (record->type == RECORD_FORK) {
		info.start = time;
		info.comm = parent ? parent->comm : NULL;
		info.cgroup = parent ? parent->cgroup : NULL;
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
	return info;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

bool thread_info_equal(const struct thread_info *a, const struct thread_info *b)
{
	return a->pid == b->pid && a->start == b->start && a->exited == b->exited &&
	       same_text(a->comm, b->comm) && same_text(a->cgroup, b->cgroup);
}

static size_t text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

size_t thread_info_size(const struct thread_info *info)
{
	return sizeof(*info) + text_size(info->comm) + text_size(info->cgroup);
}

struct thread_info *thread_info_copy(const struct thread_info *info)
{
	struct thread_info *copy = malloc(thread_info_size(info));
	char *strings;

	if (!copy)
		return NULL;
	*copy = *info;
	strings = (char *)(copy + 1);
	if (info->comm)
		copy->comm = memcpy(strings, info->comm, text_size(info->comm));
	if (info->cgroup)
		copy->cgroup = memcpy(strings + text_size(info->comm), info->cgroup,
				      text_size(info->cgroup));
	return copy;
}
