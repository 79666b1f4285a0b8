// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/stat.h>
#include <tracedec/pack.h>

#include "base/opts.h"
#include "trace/output_file.h"
#include "symbolize/intern_cache.h"
#include "pack/packer.h"
#include "symbolize/thread_cache.h"
#include "trace/input.h"

struct wanted {
	u32 tid;
};

struct rejected_event {
	u64 time;
	u32 tid;
	u32 type;
};

static bool filters_threads(const struct packer *packer)
{
	return opts_select_threads(session_opts(packer->session));
}

static bool filters_events(const struct packer *packer)
{
	const struct tracedec_open_opts *opts = session_opts(packer->session);

	return opts->nr_cpus || opts->focus || opts->ignore;
}

static bool select_thread(struct packer *packer, const struct tracedec_thread *thread)
{
	return !thread || !thread_is_wanted(thread) || table_add(&packer->wanted, &thread->tid);
}

int packer_select_threads(struct packer *packer, const struct decoded_event *decoded,
			  struct tracedec_error *err)
{
	if (!packer->start && record_is_event(decoded->type))
		packer->start = decoded->time;
	if (filters_threads(packer) &&
	    !(select_thread(packer, decoded->thread) &&
	      select_thread(packer, decoded->type == RECORD_SWITCH ? decoded->next : NULL)))
		return fail_memory(err);
	if (decoded->thread && (decoded->type == RECORD_SAMPLE || decoded->type == RECORD_SWITCH) &&
	    !session_selects(packer->session, decoded) &&
	    !table_add(
		    &packer->rejected,
		    &(struct rejected_event){ decoded->time, decoded->thread->tid, decoded->type }))
		return fail_memory(err);
	return 0;
}

/* A switch that is rejected loses only its stack, so that the times of threads stay right. */
static bool select_event(const struct packer *packer, struct record *record)
{
	if (record->type == RECORD_HOST)
		record->host.flags |= HOST_SELECTED_SAMPLES;
	if (!table_find(&packer->rejected,
			&(struct rejected_event){ record->time, record->tid, record->type }))
		return true;
	record->stack = NULL;
	return record->type != RECORD_SAMPLE;
}

/* Makes a thread that is not wanted look like one that was not recorded. */
static bool keep_thread(const struct packer *packer, u32 *pid, u32 *tid)
{
	if (table_find(&packer->wanted, tid))
		return true;
	*pid = *tid = ID_UNKNOWN;
	return false;
}

static bool select_threads(const struct packer *packer, struct record *record)
{
	bool own;

	if (record->type == RECORD_HOST)
		record->host.flags &= ~HOST_SYSTEM_WIDE;
	if (record->type == RECORD_THREAD && !table_find(&packer->wanted, &record->tid)) {
		record->thread.activity = TRACEDEC_SAMPLE;
		record->thread.command = NULL;
	}
	if (!record_is_event(record->type))
		return true;
	own = keep_thread(packer, &record->pid, &record->tid);
	if (!own)
		record->stack = NULL;
	if (record->type == RECORD_WAKE)
		return keep_thread(packer, &record->wake.pid, &record->wake.tid);
	if (record->type == RECORD_SWITCH)
		return keep_thread(packer, &record->sched.next_pid, &record->sched.next_tid) || own;
	return own;
}

static bool select_time(struct packer *packer, struct record *record)
{
	const struct tracedec_open_opts *opts = session_opts(packer->session);
	u64 from, to;

	if (record->type == RECORD_HOST && record->time) {
		packer->start = record->time;
		record->time = add_capped(packer->start, opts->from_ns);
		record->host.realtime += record->host.realtime ? opts->from_ns : 0;
	}
	from = opts->from_ns ? add_capped(packer->start, opts->from_ns) : 0;
	to = opts->to_ns ? add_capped(packer->start, opts->to_ns) : UINT64_MAX;
	switch (record->type) {
	case RECORD_END:
		packer->end = min(record->time, to);
		return false;
	case RECORD_SAMPLE:
	case RECORD_SWITCH:
	case RECORD_WAKE:
	case RECORD_LOSS:
		return record->time >= from && record->time < to;
	case RECORD_THREAD:
		if (record->time < from)
			record->thread.activity = TRACEDEC_SAMPLE;
		return record->time < to;
	case RECORD_FORK:
	case RECORD_EXIT:
	case RECORD_MAP:
	case RECORD_UNMAP:
	case RECORD_CGROUP:
		return record->time < to;
	default:
		return true;
	}
}

int packer_put(struct packer *packer, const struct record *record, struct tracedec_error *err)
{
	struct record copy = *record;

	if (copy.type == RECORD_HOST)
		copy.host.flags &= ~HOST_CONTINUES;
	if (!select_time(packer, &copy) ||
	    (filters_events(packer) && !select_event(packer, &copy)) ||
	    (filters_threads(packer) && !select_threads(packer, &copy)))
		return 0;
	if (record_is_event(copy.type))
		packer->time = max(packer->time, copy.time);
	return writer_put(packer->writer, &copy, err);
}

int packer_decode(struct packer *packer, struct inspector *inspector, struct tracedec_error *err)
{
	const struct tracedec_event *event;
	int ret;

	session_set_inspector(packer->session, inspector);
	while ((ret = tracedec_next(packer->session, &event, err)) > 0)
		;
	session_set_inspector(packer->session, NULL);
	return ret;
}

static int warn(struct packer *packer, const struct tracedec_pack_opts *opts,
		struct tracedec_error *err)
{
	const struct tracedec_status *status;
	int ret = tracedec_status(packer->session, &status, err);

	for (size_t i = 0; !ret && opts->warn && i < status->nr_health; i++)
		opts->warn(status->health[i], opts->arg);
	return ret;
}

static int open_session(struct packer *packer, const char *path,
			const struct tracedec_pack_opts *opts, struct tracedec_error *err)
{
	struct tracedec_open_opts open;
	int ret = opts_copy(&open, opts->open, err);

	if (ret)
		return ret;
	if (open.event)
		return fail(err, -EINVAL, "a pack has every event; choose one when you read it");
	open.flags |= TRACEDEC_OPEN_SPANS | TRACEDEC_OPEN_IDLE;

	/* More workers would read side band ahead of the events, by as much as there are workers. */
	if (opts->flags & TRACEDEC_PACK_NO_MEMORY) {
		open.flags |= TRACEDEC_OPEN_ADDRESSES;
		open.jobs = 1;
	}
	return tracedec_open(path, &open, &packer->session, err);
}

static int pack(const char *path, struct output_file *file, const struct tracedec_pack_opts *opts,
		struct tracedec_error *err)
{
	struct packer packer = { .writer = writer_new(&file->sink, 1),
				 .wanted = TABLE(struct wanted, tid),
				 .rejected = TABLE(struct rejected_event, type) };
	int ret = packer.writer ? open_session(&packer, path, opts, err) : fail_memory(err);

	if (!ret && opts->flags & TRACEDEC_PACK_NO_MEMORY)
		ret = pack_named(&packer, err);
	else if (!ret)
		ret = pack_whole(&packer, path, err);
	ret = ret ?: writer_finish(packer.writer, max(packer.time, packer.end), err);
	ret = ret ?: warn(&packer, opts, err);
	tracedec_close(packer.session);
	writer_free(packer.writer);
	table_free(&packer.wanted);
	table_free(&packer.rejected);
	return ret;
}

/* A pipe can be read only once, so it is first copied to a file. */
static int pack_pipe(const char *path, struct output_file *file,
		     const struct tracedec_pack_opts *opts, struct tracedec_error *err)
{
	struct input *input;
	char copy[32];
	u64 size;
	int ret = input_open(path, &input, err);

	if (ret)
		return ret;
	ret = input_file(input, &size, err);
	if (ret >= 0) {
		snprintf(copy, sizeof(copy), "/proc/self/fd/%d", ret);
		ret = pack(copy, file, opts, err);
	}
	input_free(input);
	return ret;
}

int tracedec_pack(const char *input, const char *output, const struct tracedec_pack_opts *user_opts,
		  struct tracedec_error *err)
{
	struct tracedec_pack_opts opts;
	struct output_file file = {};
	struct stat st;
	bool is_pipe = !strcmp(input, "-") || (!stat(input, &st) && !S_ISREG(st.st_mode));
	int ret = opts_copy(&opts, user_opts, err);

	if (!ret && opts.flags & ~(u64)TRACEDEC_PACK_NO_MEMORY)
		ret = fail(err, -EINVAL, "a flag needs a newer libtracedec than this one");
	ret = ret ?: output_file_open(&file, output, err);
	if (!ret && is_pipe && !(opts.flags & TRACEDEC_PACK_NO_MEMORY))
		ret = pack_pipe(input, &file, &opts, err);
	else if (!ret)
		ret = pack(input, &file, &opts, err);
	return output_file_finish(&file, ret, err);
}
