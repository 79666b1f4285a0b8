// SPDX-License-Identifier: GPL-2.0-only
/* Passing the side-band records and the assets to the tables that keep them. */
#include "session/session.h"
#include "session/time_range.h"

/* The process table is swept when it has had this many changes, and as many as it then held. */
#define MIN_CHANGES_PER_SWEEP 50000

static bool code_is_gone(void *process_table, u32 pid, u64 space_time, u64 address)
{
	const struct address_space *space = process_table_space(process_table, pid, space_time);

	return !space || (address && !address_space_covers(space, address));
}

void session_expire(struct tracedec_session *session, u64 time)
{
	struct process_table *process_table = session->shared.process_table;

	pipeline_each_resolver(session->pipeline, resolver_clear);
	process_table_expire(process_table, time);
	/* A file may hold the JIT names of processes that start later, so it keeps all names. */
	if (session->shared.swept) {
		jit_names_expire(session->shared.jit, time, code_is_gone, process_table);
		function_names_expire(session->shared.functions, time);
	}
	session->changes = 0;
	session->changes_allowed = process_table_count(process_table);
}

static void expire_if_due(struct tracedec_session *session)
{
	/* An inspector may go back to the batch that is being handed out. */
	u64 now = session->shared.inspector ? session->accounting.status.end_ns :
					      pipeline_horizon(session->pipeline);

	if (++session->changes > MIN_CHANGES_PER_SWEEP + session->changes_allowed)
		session_expire(session, now - min(now, EXIT_GRACE_NS));
}

static int take_host(struct tracedec_session *session, const struct record *record)
{
	const struct host_record *host = &record->host;
	const char *build_id = arena_strdup(&session->strings, host->kernel_build_id);
	const char *backend = arena_strdup(&session->strings, host->backend);
	struct decoding *shared = &session->shared;

	if (!build_id || !backend)
		return -ENOMEM;
	pipeline_pause(session->pipeline);
	session->has_host = true;
	shared->arch = arch_by_machine(host->machine);
	shared->kernel_build_id = build_id;
	shared->pointer_mask = host->pointer_mask;
	shared->imported = !backend[0];
	session->accounting.status.arch = shared->arch ? shared->arch->name : "";
	session->accounting.status.backend = backend;
	return accounting_side_band(&session->accounting, record);
}

static int take_change(struct tracedec_session *session, const struct record *record)
{
	u64 time;
	int ret = process_table_apply(session->shared.process_table, record, &time);

	if (!ret && record->type != RECORD_MAP && record->type != RECORD_UNMAP &&
	    record->type != RECORD_KERNEL_SYMBOL)
		ret = pipeline_add_side_band(session->pipeline, record, time);
	if (record->type != RECORD_KERNEL_SYMBOL)
		expire_if_due(session);
	return ret;
}

static int take(struct tracedec_session *session, const struct record *record)
{
	switch (record->type) {
	case RECORD_HOST:
		return session->has_host ? 0 : take_host(session, record);
	case RECORD_THREAD:
	case RECORD_FORK:
	case RECORD_EXIT:
	case RECORD_MAP:
	case RECORD_UNMAP:
	case RECORD_CGROUP:
	case RECORD_KERNEL_SYMBOL:
		return take_change(session, record);
	case RECORD_END:
		session->end_time = record->time;
		return 0;
	default:
		return accounting_side_band(&session->accounting, record);
	}
}

/* The vmlinux file can be checked only once the trace has named its kernel. */
static int open_vmlinux(struct decoding *shared, struct tracedec_error *err)
{
	if (shared->vmlinux || !shared->opts.vmlinux ||
	    !(shared->opts.flags & TRACEDEC_OPEN_INLINE))
		return 0;
	return vmlinux_open(shared->opts.vmlinux, shared->kernel_build_id, &shared->vmlinux, err);
}

static int take_asset(struct tracedec_session *session, const struct record *record,
		      struct tracedec_error *err)
{
	pipeline_pause(session->pipeline);
	if (record->type == RECORD_FILE)
		return image_store_add(session->images, &record->file, err);
	if (record->type == RECORD_FUNCTION)
		return function_names_add(session->shared.functions, record) ? fail_memory(err) : 0;
	if (record->type != RECORD_JIT)
		return 0;
	pipeline_each_resolver(session->pipeline, resolver_recheck_jit);
	return jit_names_add(session->shared.jit, record, err);
}

int session_put_side_band(struct record_sink *sink, const struct record *record,
			  struct tracedec_error *err)
{
	struct tracedec_session *session = container_of(sink, struct tracedec_session, side_band);
	struct inspector *inspector = session->shared.inspector;
	bool started = session->accounting.started;
	int ret;

	if (record_is_asset(record->type))
		ret = take_asset(session, record, err);
	else
		ret = take(session, record) ? fail_memory(err) : 0;
	if (!ret && !started && session->accounting.started)
		ret = time_range_resolve(&session->shared.opts,
					 session->accounting.status.realtime_ns, err);
	if (!ret && record->type == RECORD_HOST)
		ret = open_vmlinux(&session->shared, err);
	if (!ret && inspector && inspector->observe)
		ret = inspector->observe(inspector, record, err);
	return ret;
}
