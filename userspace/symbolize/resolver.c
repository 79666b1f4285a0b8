// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/resolver.h"
#include "symbolize/waker.h"

/* About 150 bytes each. Past this many, a worker starts afresh at the next block. */
#define MAX_SITES 500000

void resolver_doubt_jit(struct resolver *resolver)
{
	resolver->sites.jit_round++;
}

static void resolver_forget_sites(struct resolver *resolver)
{
	site_cache_clear(&resolver->sites);
	namer_clear(&resolver->namer);
}

void resolver_clear(struct resolver *resolver)
{
	resolver_forget_sites(resolver);
	roster_clear(&resolver->roster);
	catalog_clear(&resolver->catalog);
	array_free(&resolver->kernel.frames);
	array_free(&resolver->user.frames);
}

void resolver_free(struct resolver *resolver)
{
	resolver_clear(resolver);
	arena_free(&resolver->interned);
}

void resolver_begin(struct resolver *resolver, struct moments *out, u32 only)
{
	if (resolver->sites.count > MAX_SITES || resolver->sites.arch != resolver->shared->arch)
		resolver_forget_sites(resolver);
	resolver->sites.arch = resolver->shared->arch;
	resolver->namer.kernel_build_id = resolver->shared->kernel_build_id;
	resolver->namer.vmlinux = resolver->shared->vmlinux;
	roster_refresh(&resolver->roster);
	resolver->out = out;
	resolver->index = 0;
	resolver->only = only;
}

static bool walk_holds(const struct walk *walk, const char *function)
{
	array_for_each(frame, &walk->frames) {
		if (frame->site->mapping && !strcmp(frame->site->mapping->symbol, function))
			return true;
	}
	return false;
}

/*
 * In exec the old registers meet the new memory, and in exit the memory is going. Our own capture
 * flags such samples, but perf does not.
 */
static void drop_stale_user_half(struct resolver *resolver)
{
	struct walk *user = &resolver->user;

	if (user->end == END_ROOT || !(walk_holds(&resolver->kernel, "load_elf_binary") ||
				       walk_holds(&resolver->kernel, "do_exit")))
		return;
	user->frames.count = 0;
	user->end = END_ROOT;
	user->verdict = TRACEDEC_COMPLETE;
}

static int inspect(struct resolver *resolver, struct inspection *sample, struct moment *moment)
{
	struct inspector *inspector = resolver->shared->inspector;
	struct buffer *notes = &resolver->out->notes;
	int ret;

	while (notes->size % sizeof(u64) && !notes->failed)
		buffer_byte(notes, 0);
	moment->notes = notes->size;
	sample->worker = resolver->worker;
	sample->again = resolver->only != EVERY_EVENT;
	sample->kernel = &resolver->kernel;
	sample->user = &resolver->user;
	sample->verdict = moment->verdict;
	sample->notes = notes;
	ret = inspector->inspect(inspector, sample);
	moment->verdict = sample->verdict;
	moment->notes_size = notes->size - moment->notes;
	return notes->failed || notes->size > UINT32_MAX ? -ENOMEM : ret;
}

static int unwind(struct resolver *resolver, const struct record *record,
		  const struct member *member, struct moment *moment)
{
	const struct decoding *shared = resolver->shared;
	struct roster *roster = &resolver->roster;
	const struct walker walker = {
		.sites = &resolver->sites,
		.layout = roster_layout(roster, member->space, record->time),
		.stack = record->stack,
		.time = record->time,
		.pointer_mask = shared->pointer_mask,
	};
	struct inspection sample = { .record = record,
				     .thread = member->thread,
				     .walker = &walker };
	struct layout *modules = NULL;

	if (record->stack->nr_kernel || shared->inspector) {
		sample.kernel_symbols = roster_layout(
			roster, timeline_kernel_symbols(shared->timeline), record->time);
		modules = roster_layout(roster, timeline_kernel_modules(shared->timeline),
					record->time);
		if (!sample.kernel_symbols || !modules)
			return -ENOMEM;
	}
	if (!walker.layout || walk_user(&walker, &resolver->user) ||
	    walk_kernel_chain(walker.sites, sample.kernel_symbols, modules, record->stack,
			      record->type != RECORD_SAMPLE, &resolver->kernel))
		return -ENOMEM;
	drop_stale_user_half(resolver);
	namer_add_kernel(&resolver->namer, &resolver->kernel);
	namer_add_user(&resolver->namer, &resolver->user, &walker, member->thread);

	moment->verdict = max(resolver->kernel.verdict, resolver->user.verdict);
	/* Of a kernel that is not at hand we know only what perf's chain claims. */
	if (!resolver->namer.frames.count ||
	    (shared->imported && sample.kernel_symbols && !sample.kernel_symbols->ranges.count &&
	     !resolver->user.frames.count))
		moment->verdict = max(moment->verdict, TRACEDEC_UNCHECKED);
	if (record->type == RECORD_SAMPLE && shared->inspector && shared->inspector->inspect)
		return inspect(resolver, &sample, moment);
	return 0;
}

/* Leaves the frames of the record's stack in the namer, and the verdict in @moment. */
static int name_stack(struct resolver *resolver, const struct record *record,
		      const struct member *member, struct moment *moment)
{
	const struct raw_stack *stack = record->stack;

	namer_begin(&resolver->namer);
	if (!stack)
		return 0;
	if (!(stack->flags & STACK_NAMED))
		return unwind(resolver, record, member, moment);
	namer_add_named(&resolver->namer, stack->named, stack->nr_named);
	moment->verdict = min((u32)stack->verdict, (u32)TRACEDEC_BROKEN);
	return 0;
}

/* Sets the moment's thread, and if that is wanted and @with_stack, its stack. */
static int resolve_thread(struct resolver *resolver, const struct record *record, bool with_stack,
			  struct moment *moment)
{
	const struct member *member = roster_member(&resolver->roster, record->pid, record->tid,
						    record->comm, record->time);
	struct namer *namer = &resolver->namer;
	int ret;

	if (!member)
		return -ENOMEM;
	moment->thread = member->thread;
	if (!with_stack || !thread_is_wanted(member->thread))
		return 0;
	ret = name_stack(resolver, record, member, moment);
	moment->stack = catalog_stack(&resolver->catalog, record->tid, namer->frames.items,
				      namer->frames.count);
	moment->region = namer->region;
	moment->missing = namer->missing;
	return ret;
}

static bool is_task(u32 tid)
{
	return tid != TRACECAP_PID_IDLE && tid != ID_UNKNOWN;
}

static int find_thread(struct resolver *resolver, u32 pid, u32 tid, const char *comm, u64 time,
		       const struct tracedec_thread **thread)
{
	const struct member *member;

	if (!is_task(tid))
		return 0;
	member = roster_member(&resolver->roster, pid, tid, comm, time);
	if (!member)
		return -ENOMEM;
	*thread = member->thread;
	return 0;
}

static int resolve_sample(struct resolver *resolver, const struct record *record,
			  struct moment *moment)
{
	const struct decoding *shared = resolver->shared;
	u32 idle_flags = TRACEDEC_OPEN_IDLE | (shared->imported ? TRACEDEC_OPEN_IMPORTED_IDLE : 0);

	moment->period = record->sample.period;
	moment->counter = record->sample.counter;
	moment->counter_name = catalog_string(&resolver->catalog, record->sample.counter_name);
	if (record->tid == TRACECAP_PID_IDLE && !(shared->opts.flags & idle_flags))
		return 0;
	return resolve_thread(resolver, record, true, moment);
}

static int resolve_switch(struct resolver *resolver, const struct record *record,
			  struct moment *moment)
{
	const struct switch_record *sched = &record->sched;
	int ret = find_thread(resolver, sched->next_pid, sched->next_tid, sched->next_comm,
			      record->time, &moment->next);

	moment->state = sched->state;
	if (ret || !is_task(record->tid))
		return ret;
	return resolve_thread(resolver, record, resolver->shared->opts.flags & TRACEDEC_OPEN_SPANS,
			      moment);
}

static int resolve_wake(struct resolver *resolver, const struct record *record,
			struct moment *moment)
{
	const struct member *waker;
	int ret = find_thread(resolver, record->wake.pid, record->wake.tid, NULL, record->time,
			      &moment->thread);

	if (ret || !moment->thread || !(resolver->shared->opts.flags & TRACEDEC_OPEN_SPANS))
		return ret;
	waker = roster_member(&resolver->roster, record->pid, record->tid, record->comm,
			      record->time);
	if (!waker)
		return -ENOMEM;
	ret = name_stack(resolver, record, waker, moment);
	if (!ret && !resolver->catalog.failed)
		moment->waker = waker_of(&resolver->namer, waker->thread, record->wake.flags);
	return ret;
}

static struct moment *add_moment(struct moments *out, const struct record *record, u32 index)
{
	struct moment *moment = array_add(&out->list);

	if (moment)
		*moment = (struct moment){
			.time = record->time,
			.cpu = record->cpu < MAX_CPUS ? (s32)record->cpu : -1,
			.index = index,
			.type = record->type,
			.verdict = TRACEDEC_UNCHECKED,
		};
	return moment;
}

static int put_event(struct record_sink *sink, const struct record *record,
		     struct tracedec_error *err)
{
	struct resolver *resolver = container_of(sink, struct resolver, sink);
	u32 index = resolver->index++;
	struct moment *moment;
	int ret;

	if (unlikely(resolver->only != EVERY_EVENT && resolver->only != index))
		return 0;
	if (record->type < RECORD_SAMPLE || record->type > RECORD_WAKE)
		return 0;
	moment = add_moment(resolver->out, record, index);
	if (!moment)
		return fail_memory(err);
	if (record->type == RECORD_SAMPLE)
		ret = resolve_sample(resolver, record, moment);
	else if (record->type == RECORD_SWITCH)
		ret = resolve_switch(resolver, record, moment);
	else
		ret = resolve_wake(resolver, record, moment);
	if (unlikely(ret == -ENOMEM || resolver->catalog.failed || resolver->sites.failed))
		return fail_memory(err);
	return ret ? fail(err, ret, "cannot inspect a sample: %m") : 0;
}

int resolver_side_band(struct resolver *resolver, const struct record *record, u64 time,
		       struct moments *out)
{
	struct moment *moment = add_moment(out, record, out->list.count);

	if (!moment)
		return -ENOMEM;
	moment->time = time;
	if (record->type == RECORD_THREAD && record->thread.change == THREAD_PRESENT)
		moment->state = record->thread.activity;
	roster_refresh(&resolver->roster);
	return find_thread(resolver, record->pid, record->tid, NULL, time, &moment->thread);
}

void resolver_init(struct resolver *resolver, const struct decoding *shared, unsigned int worker)
{
	*resolver = (struct resolver){
		.sink.put = put_event,
		.shared = shared,
		.worker = worker,
		.catalog.table = shared->interned,
		.catalog.arena = shared->swept ? NULL : &resolver->interned,
		.sites.jit = shared->jit,
	};
	roster_init(&resolver->roster, shared->timeline, &resolver->catalog, &shared->opts);
	namer_init(&resolver->namer, &resolver->catalog, &resolver->sites, shared->opts.flags);
}
