// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/opts.h"
#include "image/elf/debuginfod.h"
#include "runtime/runtime.h"
#include "session/session.h"
#include "session/time_range.h"
#include "trace/whole.h"

#define KNOWN_FLAGS                                                               \
	(TRACEDEC_OPEN_INLINE | TRACEDEC_OPEN_ADDRESSES | TRACEDEC_OPEN_SPANS |   \
	 TRACEDEC_OPEN_IDLE | TRACEDEC_OPEN_IMPORTED_IDLE | TRACEDEC_OPEN_LINES | \
	 TRACEDEC_OPEN_CPUS | TRACEDEC_OPEN_VALUES)

/* The states of threads that have exited are dropped after this many decoded events. */
#define EVENTS_PER_EXPIRY 65536

#define EVENTS_PER_PROGRESS 256

static bool keep_string(struct tracedec_session *session, const char **text)
{
	if (!*text)
		return true;
	*text = arena_strdup(&session->strings, *text);
	return *text;
}

static bool keep_ids(struct tracedec_session *session, const s32 **ids, size_t count)
{
	*ids = arena_copy(&session->strings, *ids, count * sizeof(**ids));
	return *ids;
}

/* Copies a list of strings that ends with NULL. An empty one becomes NULL. */
static bool keep_list(struct tracedec_session *session, const char *const **list)
{
	const char **copy;
	size_t count = 0;

	while (*list && (*list)[count])
		count++;
	copy = count ? arena_copy(&session->strings, *list, (count + 1) * sizeof(*copy)) : NULL;
	*list = copy;
	for (size_t i = 0; i < count; i++) {
		if (!copy || !keep_string(session, &copy[i]))
			return false;
	}
	return true;
}

static bool keep_opts(struct tracedec_session *session, struct tracedec_open_opts *opts)
{
	return keep_ids(session, &opts->pids, opts->nr_pids) &&
	       keep_ids(session, &opts->tids, opts->nr_tids) &&
	       keep_ids(session, &opts->cpus, opts->nr_cpus) && keep_string(session, &opts->comm) &&
	       keep_list(session, &opts->comms) && keep_list(session, &opts->sysroots) &&
	       keep_list(session, &opts->focus) && keep_list(session, &opts->ignore) &&
	       keep_string(session, &opts->cgroup) && keep_string(session, &opts->event) &&
	       keep_string(session, &opts->sysroot) && keep_string(session, &opts->vmlinux) &&
	       keep_string(session, &opts->from_time) && keep_string(session, &opts->to_time) &&
	       keep_list(session, &opts->more_paths);
}

static int take_opts(struct tracedec_session *session, const struct tracedec_open_opts *given,
		     struct tracedec_error *err)
{
	struct tracedec_open_opts *opts = &session->shared.opts;
	int ret = opts_copy(opts, given, err);

	if (ret)
		return ret;
	if (opts->flags & ~KNOWN_FLAGS)
		return fail(err, -EINVAL, "a flag needs a newer libtracedec than this one");
	if (opts->frames > TRACEDEC_FRAMES_NATIVE)
		return fail(err, -EINVAL,
			    "a choice of frames needs a newer libtracedec than this one");
	if (opts->jobs > MAX_JOBS)
		return fail(err, -EINVAL, "%u decoding threads are too many; the limit is %d",
			    opts->jobs, MAX_JOBS);
	opts->jobs = opts->jobs ?: min(pool_cpus(), (unsigned int)MAX_JOBS);
	if (!keep_opts(session, opts))
		return fail_memory(err);
	return time_range_check(opts, err) ?:
		       event_filter_init(&session->accounting.event_filter, opts, err);
}

static bool make_image_store(struct tracedec_session *session)
{
	struct decoding *shared = &session->shared;
	struct locator *locator;

	session->images = image_store_new(shared->opts.sysroot, runtime_open_function_table);
	if (!session->images)
		return false;
	locator = image_store_locator(session->images);
	if (locator_debuginfod(locator))
		debuginfod_show_progress(locator_debuginfod(locator), &session->progress);
	for (const char *const *root = shared->opts.sysroots; root && *root; root++)
		if (locator_add_sysroot(locator, *root))
			return false;
	shared->module_files = module_files_new(locator, shared->opts.vmlinux);
	return shared->module_files;
}

static bool make_tables(struct tracedec_session *session)
{
	struct decoding *shared = &session->shared;

	if (!make_image_store(session))
		return false;
	shared->interned = intern_new();
	shared->process_table = process_table_new(session->images);
	shared->jit = jit_names_new(runtime_claim_jit);
	shared->functions = function_names_new();
	return shared->interned && shared->process_table && shared->jit && shared->functions;
}

int session_new(const struct session_ops *ops, const struct tracedec_open_opts *opts,
		struct tracedec_session **result, struct tracedec_error *err)
{
	struct tracedec_session *session = calloc(1, sizeof(*session));
	int ret;

	if (!session)
		return fail_memory(err);
	session->ops = ops;
	session->side_band.put = session_put_side_band;
	session->shared.kernel_build_id = "";
	session->shared.imported = true;
	session->shared.swept = ops->catch_up;
	accounting_init(&session->accounting, &session->shared.opts);
	ret = take_opts(session, opts, err);
	if (!ret)
		progress_init(&session->progress, session->shared.opts.progress,
			      session->shared.opts.progress_arg);
	if (!ret && !make_tables(session))
		ret = fail_memory(err);
	if (ret) {
		tracedec_close(session);
		return ret;
	}
	*result = session;
	return 0;
}

int session_attach(struct tracedec_session *session, struct source *source,
		   struct tracedec_error *err)
{
	session->source = source;
	session->accounting.status.format = source->ops->format;
	session->pipeline = pipeline_new(source, &session->shared, &session->side_band);
	return session->pipeline ? 0 : fail_memory(err);
}

void tracedec_close(struct tracedec_session *session)
{
	if (!session)
		return;
	accumulators_unpin(&session->accumulators);
	pipeline_free(session->pipeline);
	progress_end(&session->progress);
	if (session->private)
		session->ops->free(session);
	vmlinux_close(session->shared.vmlinux);
	module_files_free(session->shared.module_files);
	accounting_free(&session->accounting);
	function_names_free(session->shared.functions);
	jit_names_free(session->shared.jit);
	process_table_free(session->shared.process_table);
	intern_free(session->shared.interned);
	image_store_free(session->images);
	arena_free(&session->strings);
	free(session);
}

static int account(struct tracedec_session *session, const struct decoded_event *decoded,
		   struct tracedec_error *err)
{
	struct inspector *inspector = session->shared.inspector;
	struct accounting *accounting = &session->accounting;
	const struct tracedec_event *last;
	int ret = 0;

	/* An imported trace starts with its first event. */
	if (unlikely(!accounting->started) && record_is_event(decoded->type))
		ret = time_range_resolve(&session->shared.opts,
					 accounting_realtime(accounting, decoded->time), err);
	ret = ret ?: accounting_add(accounting, decoded, err);
	if (accounting->nr_decoded % EVENTS_PER_PROGRESS == 0 && !session->shared.swept)
		progress_update(&session->progress,
				"decoded %" PRIu64 " samples, %.1f s of the trace",
				accounting->status.samples,
				(double)(accounting->status.end_ns - accounting->status.start_ns) /
					NSEC_PER_SEC);
	if (accounting->nr_decoded % EVENTS_PER_EXPIRY == 0)
		thread_states_expire(&accounting->thread_states,
				     decoded->time - min(decoded->time, EXIT_GRACE_NS));
	if (!ret && inspector && inspector->decoded)
		ret = inspector->decoded(inspector, decoded, err);
	if (ret || !inspector || !inspector->collect || !accounting->events.count)
		return ret;
	last = &accounting->events.items[accounting->events.count - 1];
	if (last->activity != TRACEDEC_SAMPLE || !last->thread)
		return 0;
	return inspector->collect(inspector, last, pipeline_inspection(session->pipeline),
				  decoded->inspection_size, err);
}

int session_update_status(struct tracedec_session *session)
{
	struct debuginfod *servers = locator_debuginfod(image_store_locator(session->images));
	struct record note = record_of_trace(RECORD_NOTE, session_time(session));

	note.note.code = "debuginfod-failed";
	if (servers && !session->told_of_debuginfod)
		note.note.message = debuginfod_warning(servers);
	if (note.note.message && accounting_side_band(&session->accounting, &note))
		return -ENOMEM;
	session->told_of_debuginfod |= !!note.note.message;
	return accounting_update_status(&session->accounting);
}

static int finish(struct tracedec_session *session, struct tracedec_error *err)
{
	session->ended = true;
	progress_end(&session->progress);
	/* The caller's output can then use the memory of the workers' caches. */
	pipeline_each_resolver(session->pipeline, resolver_clear);
	accounting_advance(&session->accounting, session->end_time);
	if (accounting_open_spans(&session->accounting))
		return fail_memory(err);
	return time_range_check_end(&session->shared.opts, &session->accounting.status, err) ?:
		       accounting_check_filters(&session->accounting, err)		     ?:
											       1;
}

static int step(struct tracedec_session *session, struct tracedec_error *err)
{
	const struct decoded_event *decoded;
	int ret;

	while (!session->accounting.events.count) {
		ret = pipeline_next(session->pipeline, &decoded, err);
		if (ret <= 0)
			return ret ?: finish(session, err);
		if (decoded->type == RECORD_END) {
			accounting_advance(&session->accounting, decoded->time);
			break;
		}
		ret = account(session, decoded, err);
		if (ret)
			return ret;
	}
	return 1;
}

int session_step(struct tracedec_session *session, struct tracedec_error *err)
{
	struct tracedec_error *failure = &session->failure;
	int ret = failure->code;

	session->accounting.events.count = 0;
	if (!ret && !session->ended)
		ret = step(session, failure);
	if (ret == -EAGAIN) {
		failure->code = 0;
	} else if (ret < 0) {
		failure->code = ret;
		session->accounting.events.count = 0;
		if (err)
			*err = *failure;
	}
	return ret;
}

int session_next_until(struct tracedec_session *session, u64 deadline,
		       const struct tracedec_event **event, struct tracedec_error *err)
{
	bool spans = session->shared.opts.flags & TRACEDEC_OPEN_SPANS;
	int ret;

	do {
		ret = session->ops->next(session, deadline, event, err);
	} while (ret > 0 &&
		 (!(*event)->thread || (!spans && (*event)->activity != TRACEDEC_SAMPLE)));
	return ret;
}

int tracedec_next(struct tracedec_session *session, const struct tracedec_event **event,
		  struct tracedec_error *err)
{
	return session_next_until(session, UINT64_MAX, event, err);
}

int tracedec_dispatch(struct tracedec_session *session,
		      int (*fn)(const struct tracedec_event *event, void *arg), void *arg,
		      struct tracedec_error *err)
{
	const struct tracedec_event *event;
	int ret;

	while ((ret = tracedec_next(session, &event, err)) > 0) {
		ret = fn(event, arg);
		if (ret)
			break;
	}
	return ret;
}

int tracedec_status(struct tracedec_session *session, const struct tracedec_status **status,
		    struct tracedec_error *err)
{
	if (session_update_status(session))
		return fail_memory(err);
	*status = &session->accounting.status;
	return 0;
}

const char *tracedec_verdict_name(enum tracedec_verdict verdict)
{
	static const char *const names[TRACEDEC_NR_VERDICTS] = {
		[TRACEDEC_COMPLETE] = "complete",   [TRACEDEC_RECOVERED] = "recovered",
		[TRACEDEC_UNCHECKED] = "unchecked", [TRACEDEC_TRUNCATED] = "truncated",
		[TRACEDEC_BROKEN] = "broken",
	};

	return (size_t)verdict < ARRAY_SIZE(names) ? names[verdict] : "unknown";
}

void session_set_inspector(struct tracedec_session *session, struct inspector *inspector)
{
	pipeline_pause(session->pipeline);
	session->shared.inspector = inspector;
}

void session_collect_delays(struct tracedec_session *session, struct run_delays *delays)
{
	session->accounting.run_delays = session->shared.swept ? NULL : delays;
}

bool session_is_system_wide(const struct tracedec_session *session)
{
	return session->accounting.host_flags & HOST_SYSTEM_WIDE;
}

/* Nothing is handed out before the start, and a file hands out the events of the last step. */
int session_read_start(struct tracedec_session *session, struct tracedec_error *err)
{
	int ret = 1;

	while (ret > 0 && !session->accounting.started && !session->shared.swept)
		ret = session_step(session, err);
	return min(ret, 0);
}

void session_keep_all_frames(struct tracedec_session *session)
{
	session->shared.opts.frames = FRAMES_UNFILTERED;
}

unsigned int session_workers(const struct tracedec_session *session)
{
	return session->shared.opts.jobs;
}

const struct tracedec_open_opts *session_opts(const struct tracedec_session *session)
{
	return &session->shared.opts;
}

bool session_selects(struct tracedec_session *session, const struct decoded_event *decoded)
{
	return event_filter_selects(&session->accounting.event_filter, decoded->cpu,
				    decoded->stack);
}

u64 session_time(const struct tracedec_session *session)
{
	return session->accounting.status.end_ns;
}

u64 session_sweep_count(const struct tracedec_session *session)
{
	return session->sweeps;
}

struct image_store *session_images(struct tracedec_session *session)
{
	return session->images;
}

struct module_files *session_module_files(struct tracedec_session *session)
{
	return session->shared.module_files;
}

struct vmlinux *session_vmlinux(struct tracedec_session *session)
{
	return session->shared.vmlinux;
}

int session_reinspect(struct tracedec_session *session, struct tracedec_error *err)
{
	return pipeline_revisit(session->pipeline, err);
}
