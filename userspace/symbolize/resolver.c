// SPDX-License-Identifier: GPL-2.0-only
#include "symbolize/managed_frames.h"
#include "symbolize/resolver.h"
#include "symbolize/waker.h"
#include "unwind/compat_task.h"

/* About 150 bytes each. Past this many, a worker starts afresh at the next block. */
#define MAX_CACHED_PCS 500000

void resolver_recheck_jit(struct resolver *resolver)
{
	resolver->pc_cache.jit_round++;
	resolver->compat_pc_cache.jit_round++;
}

static void resolver_clear_pc_cache(struct resolver *resolver)
{
	pc_cache_clear(&resolver->pc_cache);
	pc_cache_clear(&resolver->compat_pc_cache);
	symbolizer_clear(&resolver->symbolizer);
}

void resolver_clear(struct resolver *resolver)
{
	resolver_clear_pc_cache(resolver);
	thread_cache_clear(&resolver->thread_cache);
	intern_cache_clear(&resolver->intern_cache);
	array_free(&resolver->kernel.frames);
	array_free(&resolver->user.frames);
}

void resolver_free(struct resolver *resolver)
{
	resolver_clear(resolver);
	arena_free(&resolver->interned);
}

void resolver_begin(struct resolver *resolver, struct decoded_events *out, u32 only)
{
	if (resolver->pc_cache.count + resolver->compat_pc_cache.count > MAX_CACHED_PCS ||
	    resolver->pc_cache.arch != resolver->shared->arch)
		resolver_clear_pc_cache(resolver);
	resolver->pc_cache.arch = resolver->shared->arch;
	resolver->compat_pc_cache.arch =
		resolver->shared->arch ? resolver->shared->arch->compat : NULL;
	resolver->symbolizer.kernel_build_id = resolver->shared->kernel_build_id;
	resolver->symbolizer.vmlinux = resolver->shared->vmlinux;
	resolver->symbolizer.module_files = resolver->shared->module_files;
	resolver->symbolizer.functions = resolver->shared->functions;
	resolver->symbolizer.frame_mode = resolver->shared->opts.frames;
	thread_cache_refresh(&resolver->thread_cache);
	resolver->out = out;
	resolver->index = 0;
	resolver->only = only;
}

static bool walk_holds(const struct unwind_result *walk, const char *function)
{
	array_for_each(frame, &walk->frames) {
		if (frame->info->mapping && !strcmp(frame->info->mapping->symbol, function))
			return true;
	}
	return false;
}

/*
 * In exec the old registers meet the new memory, and in exit the memory is going. Our own capture
 * flags such samples, but perf does not.
 */
static void drop_stale_user_half(struct resolver *resolver, const struct unwind_input *input)
{
	struct unwind_result *user = &resolver->user;

	if (kernel_chain_precedes_user_regs(input->pc_cache->arch, input->stack,
					    &resolver->kernel)) {
		user->frames.count = 0;
		user->end = END_NO_BYTES;
		user->verdict = TRACEDEC_TRUNCATED;
	}
	if (user->end == END_ROOT || !(walk_holds(&resolver->kernel, "load_elf_binary") ||
				       walk_holds(&resolver->kernel, "do_exit")))
		return;
	user->frames.count = 0;
	user->end = END_ROOT;
	user->verdict = TRACEDEC_COMPLETE;
}

static bool explains_missing_user_half(const struct unwind_result *kernel)
{
	static const char *const parts[] = { "execve", "load_elf_binary", "do_exit",
					     "ret_from_fork" };

	array_for_each(frame, &kernel->frames) {
		for (size_t i = 0; frame->info->mapping && i < ARRAY_SIZE(parts); i++) {
			if (strstr(frame->info->mapping->symbol, parts[i]))
				return true;
		}
	}
	return false;
}

/*
 * A thread of a user process has no user half in exec, in exit, or as a worker of io_uring. Anywhere
 * else the half was lost: an NMI in the kernel's entry code finds no saved registers yet.
 */
static void check_missing_user_half(struct resolver *resolver, const struct unwind_input *input,
				    const struct layout *kernel_symbols)
{
	struct unwind_result *user = &resolver->user;

	if (!(input->stack->flags & TRACECAP_STACK_NO_USER) || !resolver->kernel.frames.count ||
	    !input->layout->ranges.count || explains_missing_user_half(&resolver->kernel))
		return;
	user->end = kernel_symbols->ranges.count ? END_NO_BYTES : END_NO_EVIDENCE;
	user->verdict = kernel_symbols->ranges.count ? TRACEDEC_TRUNCATED : TRACEDEC_UNCHECKED;
}

static int inspect(struct resolver *resolver, struct inspection *sample,
		   struct decoded_event *decoded)
{
	struct inspector *inspector = resolver->shared->inspector;
	struct buffer *results = &resolver->out->inspections;
	int ret;

	while (results->size % sizeof(u64) && !results->failed)
		buffer_byte(results, 0);
	decoded->inspection = results->size;
	sample->worker = resolver->worker;
	sample->again = resolver->only != EVERY_EVENT;
	sample->kernel = &resolver->kernel;
	sample->user = &resolver->user;
	sample->verdict = decoded->verdict;
	sample->result = results;
	ret = inspector->inspect(inspector, sample);
	decoded->verdict = sample->verdict;
	decoded->inspection_size = results->size - decoded->inspection;
	return results->failed || results->size > UINT32_MAX ? -ENOMEM : ret;
}

/* Where perf recorded no snapshot and the binaries are missing, nobody knows where its chain ends. */
static bool stops_short(const struct resolver *resolver, const struct raw_stack *stack)
{
	return resolver->user.end != END_ROOT && resolver->symbolizer.frames.count &&
	       (!resolver->shared->imported || stack->nr_segments);
}

static enum tracedec_verdict name_user_half(struct resolver *resolver,
					    const struct unwind_input *input,
					    const struct tracedec_thread *thread)
{
	const struct unwind_result *walk = &resolver->user;
	enum tracedec_verdict verdict = TRACEDEC_COMPLETE;

	resolver->symbolizer.pc_cache = input->pc_cache;
	if (walk->frames.count && managed_segments_of(input->stack).nr_frames)
		verdict = symbolizer_add_managed(&resolver->symbolizer, walk, input, thread);
	else
		symbolizer_add_user(&resolver->symbolizer, walk, input, thread);
	resolver->symbolizer.pc_cache = &resolver->pc_cache;
	return max(verdict, walk->verdict);
}

static int unwind(struct resolver *resolver, const struct record *record,
		  const struct cached_thread *cached, struct decoded_event *decoded)
{
	const struct decoding *shared = resolver->shared;
	struct thread_cache *thread_cache = &resolver->thread_cache;
	const struct unwind_input input = {
		.pc_cache = &resolver->pc_cache,
		.layout = thread_cache_layout(thread_cache, cached->space, record->time),
		.stack = record->stack,
		.time = record->time,
		.pointer_mask = shared->pointer_mask,
	};
	struct inspection sample = {
		.record = record, .thread = cached->thread, .input = &input, .kernel_input = &input
	};
	struct compat_task compat;
	struct layout *modules = NULL;

	if (record->stack->nr_kernel || shared->inspector) {
		sample.kernel_symbols = thread_cache_layout(
			thread_cache, process_table_kernel_symbols(shared->process_table),
			record->time);
		modules = thread_cache_layout(thread_cache,
					      process_table_kernel_modules(shared->process_table),
					      record->time);
		if (!sample.kernel_symbols || !modules)
			return -ENOMEM;
	}
	if (input.layout && compat_task_find(&compat, &input, &resolver->compat_pc_cache))
		sample.input = &compat.input;
	if (!input.layout || unwind_user(sample.input, &resolver->user) ||
	    unwind_kernel_chain(input.pc_cache, sample.kernel_symbols, modules, record->stack,
				record->type != RECORD_SAMPLE, &resolver->kernel))
		return -ENOMEM;
	drop_stale_user_half(resolver, &input);
	if (record->type == RECORD_SAMPLE)
		check_missing_user_half(resolver, &input, sample.kernel_symbols);
	symbolizer_add_kernel(&resolver->symbolizer, &resolver->kernel);
	decoded->verdict = name_user_half(resolver, sample.input, cached->thread);
	decoded->verdict = max(decoded->verdict, resolver->kernel.verdict);
	/* Of a kernel that is not at hand we know only what perf's chain claims. */
	if (!resolver->symbolizer.frames.count ||
	    (shared->imported && sample.kernel_symbols && !sample.kernel_symbols->ranges.count &&
	     !resolver->user.frames.count))
		decoded->verdict = max(decoded->verdict, TRACEDEC_UNCHECKED);
	if (stops_short(resolver, record->stack))
		decoded->stack_flags = TRACEDEC_STACK_NO_ROOT;
	if (record->type == RECORD_SAMPLE && shared->inspector && shared->inspector->inspect)
		return inspect(resolver, &sample, decoded);
	return 0;
}

/* Leaves the frames of the record's stack in the symbolizer, and the verdict in @decoded. */
static int name_stack(struct resolver *resolver, const struct record *record,
		      const struct cached_thread *cached, struct decoded_event *decoded)
{
	const struct raw_stack *stack = record->stack;
	int ret = 0;

	symbolizer_begin(&resolver->symbolizer);
	if (!stack)
		return 0;
	if (stack->flags & STACK_NAMED) {
		symbolizer_add_named(&resolver->symbolizer, stack->named, stack->nr_named);
		decoded->verdict = min((u32)stack->verdict, (u32)TRACEDEC_BROKEN);
		decoded->stack_flags = stack->flags & STACK_NO_ROOT ? TRACEDEC_STACK_NO_ROOT : 0;
	} else {
		ret = unwind(resolver, record, cached, decoded);
	}
	if (decoded->verdict >= TRACEDEC_TRUNCATED)
		decoded->stack_flags |= TRACEDEC_STACK_NO_ROOT;
	return ret;
}

/* Sets the decoded event's thread, and if that is wanted and @with_stack, its stack. */
static int resolve_thread(struct resolver *resolver, const struct record *record, bool with_stack,
			  struct decoded_event *decoded)
{
	const struct cached_thread *cached = thread_cache_find(
		&resolver->thread_cache, record->pid, record->tid, record->comm, record->time);
	struct symbolizer *symbolizer = &resolver->symbolizer;
	int ret;

	if (!cached)
		return -ENOMEM;
	decoded->thread = cached->thread;
	if (!with_stack || !thread_is_wanted(cached->thread))
		return 0;
	ret = name_stack(resolver, record, cached, decoded);
	decoded->stack = symbolizer_finish(symbolizer, record->tid, &decoded->stack_flags);
	decoded->region = symbolizer->region;
	decoded->missing = symbolizer->missing;
	return ret;
}

static bool is_task(u32 tid)
{
	return tid != TRACECAP_PID_IDLE && tid != ID_UNKNOWN;
}

static int find_thread(struct resolver *resolver, u32 pid, u32 tid, const char *comm, u64 time,
		       const struct tracedec_thread **thread)
{
	const struct cached_thread *cached;

	if (!is_task(tid))
		return 0;
	cached = thread_cache_find(&resolver->thread_cache, pid, tid, comm, time);
	if (!cached)
		return -ENOMEM;
	*thread = cached->thread;
	return 0;
}

static u64 kernel_pc_of(const struct raw_stack *stack)
{
	if (!stack || !(stack->flags & STACK_NAMED))
		return stack && stack->nr_kernel ? stack->kernel[0] : 0;
	if (!stack->nr_named || stack->named[0]->code != TRACEDEC_CODE_KERNEL)
		return 0;
	return stack->named[0]->address;
}

static int resolve_sample(struct resolver *resolver, const struct record *record,
			  struct decoded_event *decoded)
{
	const struct decoding *shared = resolver->shared;
	u32 idle_flags = TRACEDEC_OPEN_IDLE | (shared->imported ? TRACEDEC_OPEN_IMPORTED_IDLE : 0);

	decoded->period = record->sample.period;
	decoded->value = record->sample.value;
	decoded->merged = record->sample.merged;
	decoded->kernel_pc = kernel_pc_of(record->stack);
	decoded->counter = record->sample.counter;
	decoded->counter_name =
		intern_cache_string(&resolver->intern_cache, record->sample.counter_name);
	if (record->tid == TRACECAP_PID_IDLE && !(shared->opts.flags & idle_flags))
		return 0;
	return resolve_thread(resolver, record, true, decoded);
}

static int resolve_switch(struct resolver *resolver, const struct record *record,
			  struct decoded_event *decoded)
{
	const struct switch_record *sched = &record->sched;
	int ret = find_thread(resolver, sched->next_pid, sched->next_tid, sched->next_comm,
			      record->time, &decoded->next);

	decoded->state = sched->state;
	if (ret || !is_task(record->tid))
		return ret;
	return resolve_thread(resolver, record, resolver->shared->opts.flags & TRACEDEC_OPEN_SPANS,
			      decoded);
}

static int resolve_wake(struct resolver *resolver, const struct record *record,
			struct decoded_event *decoded)
{
	const struct cached_thread *waker;
	int ret = find_thread(resolver, record->wake.pid, record->wake.tid, NULL, record->time,
			      &decoded->thread);

	if (ret || !decoded->thread || !(resolver->shared->opts.flags & TRACEDEC_OPEN_SPANS))
		return ret;
	waker = thread_cache_find(&resolver->thread_cache, record->pid, record->tid, record->comm,
				  record->time);
	if (!waker)
		return -ENOMEM;
	ret = name_stack(resolver, record, waker, decoded);
	if (!ret && !resolver->intern_cache.failed)
		decoded->waker =
			waker_of(&resolver->symbolizer, waker->thread, record->wake.flags, decoded);
	return ret;
}

static struct decoded_event *add_decoded(struct decoded_events *out, const struct record *record,
					 u32 index)
{
	struct decoded_event *decoded = array_add(&out->list);

	if (decoded)
		*decoded = (struct decoded_event){
			.time = record->time,
			.cpu = record->cpu < MAX_CPUS ? (s32)record->cpu : -1,
			.index = index,
			.type = record->type,
			.verdict = TRACEDEC_UNCHECKED,
		};
	return decoded;
}

static int put_event(struct record_sink *sink, const struct record *record,
		     struct tracedec_error *err)
{
	struct resolver *resolver = container_of(sink, struct resolver, sink);
	u32 index = resolver->index++;
	struct decoded_event *decoded;
	int ret;

	if (unlikely(resolver->only != EVERY_EVENT && resolver->only != index))
		return 0;
	if (record->type < RECORD_SAMPLE || record->type > RECORD_WAKE)
		return 0;
	thread_cache_trim(&resolver->thread_cache);
	decoded = add_decoded(resolver->out, record, index);
	if (!decoded)
		return fail_memory(err);
	if (record->type == RECORD_SAMPLE)
		ret = resolve_sample(resolver, record, decoded);
	else if (record->type == RECORD_SWITCH)
		ret = resolve_switch(resolver, record, decoded);
	else
		ret = resolve_wake(resolver, record, decoded);
	if (unlikely(ret == -ENOMEM || resolver->intern_cache.failed || resolver->pc_cache.failed ||
		     resolver->compat_pc_cache.failed))
		return fail_memory(err);
	return ret ? fail(err, ret, "cannot inspect a sample: %m") : 0;
}

int resolver_side_band(struct resolver *resolver, const struct record *record, u64 time,
		       struct decoded_events *out)
{
	struct decoded_event *decoded = add_decoded(out, record, out->list.count);

	if (!decoded)
		return -ENOMEM;
	decoded->time = time;
	if (record->type == RECORD_THREAD && record->thread.change == THREAD_PRESENT)
		decoded->state = record->thread.activity;
	thread_cache_refresh(&resolver->thread_cache);
	return find_thread(resolver, record->pid, record->tid, NULL, time, &decoded->thread);
}

void resolver_init(struct resolver *resolver, const struct decoding *shared, unsigned int worker)
{
	*resolver = (struct resolver){
		.sink.put = put_event,
		.shared = shared,
		.worker = worker,
		.intern_cache.table = shared->interned,
		.intern_cache.arena = shared->swept ? NULL : &resolver->interned,
		.pc_cache.jit = shared->jit,
		.compat_pc_cache.jit = shared->jit,
	};
	thread_cache_init(&resolver->thread_cache, shared->process_table, &resolver->intern_cache,
			  &shared->opts);
	symbolizer_init(&resolver->symbolizer, &resolver->intern_cache, &resolver->pc_cache,
			shared->opts.flags);
}
