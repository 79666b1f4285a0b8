// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/targets/lost_exits.h"

struct live_thread {
	u32 tid;
	u32 pid;
	bool gone; /* at the last check, when its own exit record may still have been in a ring */
};

void lost_exits_init(struct lost_exits *exits)
{
	*exits = (struct lost_exits){ .threads = TABLE(struct live_thread, tid) };
}

void lost_exits_free(struct lost_exits *exits)
{
	table_free(&exits->threads);
}

bool lost_exits_track(struct lost_exits *exits, const struct record *record)
{
	struct live_thread *thread;

	if (record->type == RECORD_EXIT) {
		thread = table_find(&exits->threads, &record->tid);
		if (thread)
			table_remove(&exits->threads, thread);
		return true;
	}
	if (record->type != RECORD_FORK && record->type != RECORD_THREAD)
		return true;
	thread = table_add(&exits->threads, &record->tid);
	if (thread)
		*thread = (struct live_thread){ .tid = record->tid, .pid = record->pid };
	return thread;
}

bool lost_exits_find(struct lost_exits *exits, u64 now, struct record_queue *queue)
{
	struct live_thread *thread;

	exits->checked = exits->checked ?: now;
	if (now - exits->checked < LOST_EXITS_INTERVAL_NS)
		return true;
	exits->checked = now;
	table_for_each(thread, &exits->threads) {
		if (!thread->gone)
			thread->gone =
				syscall(SYS_tgkill, thread->pid, thread->tid, 0) && errno == ESRCH;
		else if (!record_queue_add(queue, RECORD_EXIT, now, ID_UNKNOWN, thread->pid,
					   thread->tid))
			return false;
	}
	return true;
}
