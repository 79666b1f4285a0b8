// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/strview.h"
#include "session/inspect.h"
#include "validate/coverage.h"
#include "validate/sample_check.h"

struct stack_count {
	const struct tracedec_stack *stack;
	u64 verdicts[TRACEDEC_NR_VERDICTS];
	bool wants_kernel; /* a frame of the kernel half is selected */
	bool wants_user;
	bool filtered;
};

/* A frame of a user stack that lies in a file. @frame counts from the leaf of the whole stack. */
struct sampled_function {
	struct image *image;
	u64 address;
	u32 frame;
	bool is_checked;
};

/* The kernel or user part of a sample. @first is the index of its leaf in the whole stack. */
struct stack_part {
	struct sample_result *result;
	const struct unwind_input *input;
	const struct unwind_result *walk;
	size_t first;
	struct module_files *module_files; /* for the kernel's part */
};

static int observe(struct inspector *inspector, const struct record *record,
		   struct tracedec_error *err)
{
	struct sample_check *check = container_of(inspector, struct sample_check, inspector);
	struct findings *findings = check->findings;

	switch (record->type) {
	case RECORD_HOST:
		check->host_flags = record->host.flags;
		findings->context.arch = arch_by_machine(record->host.machine);
		findings->context.stack_limit = record->host.stack_limit;
		findings->context.chain_limit = record->host.chain_limit;
		if (!check->vmlinux_path || findings->vmlinux)
			return 0;
		return vmlinux_open(check->vmlinux_path, record->host.kernel_build_id,
				    &findings->vmlinux, err);
	case RECORD_COUNTER:
		check->has_nmi |= record->counter.flags & COUNTER_NMI;
		return 0;
	case RECORD_LOSS:
		findings->mappings_lost |= record->loss.cause == LOSS_SIDE_BAND;
		return 0;
	case RECORD_NOTE:
		findings->mappings_lost |= !strcmp(record->note.code, "chunk-damaged");
		return 0;
	case RECORD_KERNEL_CODE:
		return kernel_code_add(check->kernel, record, err);
	default:
		return 0;
	}
}

/* A finding does without its source line if memory runs out. */
static void find_in_module(const struct stack_part *part, const struct pc_info *info,
			   struct located_blame *located)
{
	const struct module_location location =
		mapping_module_location(info->mapping, info->address);

	if (module_files_find(part->module_files, &location, &located->module_file,
			      &located->module_address) <= 0)
		located->module_file = NULL;
}

static void add_blame(const struct stack_part *part, struct blame blame)
{
	const struct unwind_frame *frame = &part->walk->frames.items[blame.frame];
	const struct pc_info *info = frame->info;
	struct code_view code = code_view_of(part->input->pc_cache, info, NULL, 0);

	blame.frame += part->first;
	part->result->blames[part->result->nr_blames++] = (struct located_blame){
		.blame = blame,
		.image = info->kind == PC_FILE ? info->image : NULL,
		.breaks_stack = part->walk->verdict == TRACEDEC_BROKEN &&
				advice_kind(blame.cause) <= FINDING_NO_RULE,
		.address = info->address,
		.function_start = code.function_start,
		.offset = code.function_end ?
				  info->address + !frame->interrupted - code.function_start :
				  0,
	};
	if (part->module_files && info->mapping)
		find_in_module(part, info, &part->result->blames[part->result->nr_blames - 1]);
}

static void add_blames(const struct stack_part *part, const struct rule_blames *blames)
{
	for (unsigned int i = 0; i < blames->count; i++)
		add_blame(part, blames->items[i]);
}

static void blame_limit(const struct stack_part *part)
{
	const struct unwind_result *walk = part->walk;

	if (walk->frames.count && (walk->end == END_SNAPSHOT_LIMIT ||
				   walk->end == END_CHAIN_LIMIT || walk->end == END_DEPTH_LIMIT))
		add_blame(part, (struct blame){ .frame = walk->frames.count - 1,
						.cause = CAUSE_LIMIT,
						.fault = walk->end });
}

/* Frames above a guessed one may be false, so only the first frame without a rule is blamed. */
static void blame_missing_rule(const struct stack_part *part, size_t trusted)
{
	const struct unwind_result *walk = part->walk;

	for (u32 i = 0; i < min(walk->frames.count, trusted); i++) {
		const struct unwind_frame *frame = &walk->frames.items[i];

		if (!frame->fault || !frame->sp)
			continue;
		if (frame->method == METHOD_SCAN || frame->method == METHOD_CODE ||
		    (!frame->method && walk->end == END_FAULT))
			if (blame_lacks_rule(part->input->pc_cache, frame->info))
				add_blame(part,
					  (struct blame){ .frame = i, .cause = CAUSE_NO_RULE });
		return;
	}
}

static int check_kernel_stack(struct sample_check *check, struct sample_check_worker *worker,
			      struct inspection *sample)
{
	const struct raw_stack *stack = sample->record->stack;
	struct kernel_walk *second_walk = &worker->second_walk;
	struct stack_part part = { &worker->result, sample->kernel_input, sample->kernel, 0,
				   check->module_files };
	const struct unwind_frame *frames;
	struct rule_blames blames;
	int ret;

	blame_limit(&part);
	ret = walk_kernel(sample->kernel_input, check->kernel, sample->kernel_symbols, second_walk);
	worker->result.has_second_walk = second_walk->walk.frames.count && second_walk->agreed &&
					 second_walk->walk.verdict != TRACEDEC_UNCHECKED;
	worker->result.chain_only = stack->nr_kernel && !worker->result.has_second_walk;
	/* The kernel also reports an error in healthy code, such as a BPF program. */
	if (second_walk->walk.frames.count && !worker->result.has_second_walk &&
	    sample->kernel->verdict == TRACEDEC_BROKEN)
		sample->verdict =
			max((enum tracedec_verdict)TRACEDEC_UNCHECKED, sample->user->verdict);
	worker->result.kernel_verdict =
		worker->result.has_second_walk ? second_walk->walk.verdict : TRACEDEC_UNCHECKED;
	if (ret || !worker->result.has_second_walk)
		return ret;

	part.walk = &second_walk->walk;
	frames = second_walk->walk.frames.items;
	sample->verdict = max(second_walk->walk.verdict, sample->user->verdict);
	if (second_walk->mismatch) {
		size_t at = second_walk->agreed;

		add_blame(
			&part,
			(struct blame){
				.frame = at - 1,
				.cause = CAUSE_MISMATCH,
				.value = at < stack->nr_kernel ? stack->kernel[at] : 0,
				.expected = at < second_walk->walk.frames.count ? frames[at].pc : 0,
			});
	} else if (!second_walk->frame_pointers) {
		ret = blame_rule(&worker->blame_cache, sample->kernel_input, check->kernel,
				 part.walk, &blames);
		if (ret > 0 && blames.items[0].frame < second_walk->agreed)
			add_blames(&part, &blames);
		else
			blame_missing_rule(&part, second_walk->agreed);
	} else if (second_walk->walk.end == END_FAULT) {
		add_blame(&part, (struct blame){ .frame = second_walk->agreed - 1,
						 .cause = CAUSE_FP_CLOBBERED });
	}
	return min(ret, 0);
}

/* To enter or leave a signal handler, the kernel replaces the user's registers one by one. */
static bool is_replacing_user_registers(const struct unwind_result *kernel)
{
	static const char *const functions[] = { "arch_do_signal", "do_signal", "do_notify_resume",
						 "do_work_pending", NULL };

	array_for_each(frame, &kernel->frames) {
		const char *name = frame->info->mapping ? frame->info->mapping->symbol : NULL;

		if (name && (starts_with_any(name, functions) || strstr(name, "sigreturn")))
			return true;
	}
	return false;
}

static int check_user_stack(struct sample_check_worker *worker, const struct inspection *sample)
{
	const struct stack_part part = { &worker->result, sample->input, sample->user,
					 sample->kernel->frames.count, NULL };
	struct rule_blames blames;
	int ret = blame_rule(&worker->blame_cache, part.input, NULL, part.walk, &blames);
	const struct unwind_frame *leaf = part.walk->frames.items;
	enum fp_divergence divergence;
	u32 frame;

	if (ret) {
		if (ret > 0 && !is_replacing_user_registers(sample->kernel))
			add_blames(&part, &blames);
		return min(ret, 0);
	}
	divergence = fp_divergence_of(part.input, part.walk, &frame);
	if (divergence != DIVERGENCE_PROLOGUE && divergence != DIVERGENCE_EPILOGUE)
		blame_missing_rule(&part, SIZE_MAX);
	blame_limit(&part);
	if (part.walk->frames.count && leaf->info->jit.code && leaf->method == METHOD_FRAME_POINTER)
		worker->result.framed = part.first + 1;
	worker->result.divergence = divergence;
	if (divergence == DIVERGENCE_NO_FRAME || divergence == DIVERGENCE_FP_CLOBBERED)
		add_blame(&part, (struct blame){ .frame = frame,
						 .cause = divergence == DIVERGENCE_NO_FRAME ?
								  CAUSE_NO_FRAME :
								  CAUSE_FP_CLOBBERED });
	return 0;
}

static size_t result_size(const struct sample_result *result)
{
	return offsetof(struct sample_result, blames) + result->nr_blames * sizeof(*result->blames);
}

static void append_functions(const struct inspection *sample, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct unwind_frame *frame = &sample->user->frames.items[i];
		const struct sampled_function function = {
			.image = frame->info->kind == PC_FILE ? frame->info->image : NULL,
			.address = frame->info->address,
			.frame = sample->kernel->frames.count + i,
			.is_checked = frame->sp &&
				      (frame->info->rule || frame->method == METHOD_FRAME_POINTER),
		};

		buffer_append(sample->result, &function, sizeof(function));
	}
}

static int inspect(struct inspector *inspector, struct inspection *sample)
{
	struct sample_check *check = container_of(inspector, struct sample_check, inspector);
	struct sample_check_worker *worker = &check->workers[sample->worker];
	struct sample_result *result = &worker->result;
	int ret;

	memset(result, 0, offsetof(struct sample_result, blames));
	worker->second_walk.walk.frames.count = 0;
	ret = sample->input->pc_cache->arch ? check_kernel_stack(check, worker, sample) ?:
					      check_user_stack(worker, sample) :
					      0;
	result->user_verdict = sample->user->verdict;
	if (check->findings->opts.flags & TRACEDEC_VALIDATE_COVERAGE)
		result->nr_seen = sample->user->frames.count;
	buffer_append(sample->result, result, result_size(result));
	append_functions(sample, result->nr_seen);
	return ret;
}

const struct tracedec_stack *stack_skip_frames(const struct tracedec_stack *stack, size_t index)
{
	const u32 not_walked = TRACEDEC_FRAME_INLINED | TRACEDEC_FRAME_GAP | TRACEDEC_FRAME_MANAGED;

	for (; stack; stack = stack->caller)
		if (!(stack->frame->flags & not_walked) && !index--)
			return stack;
	return NULL;
}

static void filter_stack(struct findings *findings, struct stack_count *count)
{
	count->filtered = true;
	for (const struct tracedec_stack *stack = count->stack; stack; stack = stack->caller) {
		if (!findings_wants(findings, stack->frame->module, stack->frame->name))
			continue;
		if (stack->frame->module->code == TRACEDEC_CODE_KERNEL)
			count->wants_kernel = true;
		else
			count->wants_user = true;
	}
}

/* Finds the function around an address. False in the start-up code of a stripped file. */
static bool find_function(struct findings *findings, struct image *image, u64 address,
			  struct symbol *symbol, bool *is_stripped)
{
	struct stripped_function function;

	*is_stripped = image_symbol(image, address, symbol) <= 0;
	if (!*is_stripped)
		return true;
	function =
		stripped_function_at(&findings->stripped, findings->context.arch, image, address);
	symbol->start = min(function.start, address);
	return !function.is_startup;
}

static void collect_blame(struct findings *findings, const struct tracedec_event *sample,
			  struct located_blame located, u64 samples)
{
	const struct tracedec_stack *at = stack_skip_frames(sample->stack, located.blame.frame);
	bool is_stripped = false;
	struct symbol symbol;

	if (!at || (located.image && !find_function(findings, located.image, located.address,
						    &symbol, &is_stripped)))
		return;
	if (is_stripped) {
		located.function_start = symbol.start;
		located.offset = located.address - symbol.start;
	}
	findings_add(findings, at->frame->module,
		     is_stripped ?
			     findings_stripped_name(findings, at->frame->module, symbol.start) :
			     at->frame->name,
		     &located, samples, sample->number);
}

static void collect_blames(struct findings *findings, const struct tracedec_event *sample,
			   const struct sample_result *result)
{
	const struct tracedec_stack *framed =
		result->framed ? stack_skip_frames(sample->stack, result->framed - 1) : NULL;

	for (u8 i = 0; i < result->nr_blames; i++) {
		const struct blame *blame = &result->blames[i].blame;
		bool is_further_register = i && blame->cause == CAUSE_REGISTER &&
					   result->blames[i - 1].blame.cause == CAUSE_REGISTER &&
					   result->blames[i - 1].blame.frame == blame->frame;

		collect_blame(findings, sample, result->blames[i], !is_further_register);
	}
	if (framed)
		findings_add_framed_function(findings, framed->frame->module, framed->frame->name);
}

static void collect_functions(struct findings *findings, const struct tracedec_event *sample,
			      const struct sample_result *result)
{
	const struct sampled_function *seen =
		(const void *)((const u8 *)result + result_size(result));
	const struct tracedec_stack *at =
		result->nr_seen ? stack_skip_frames(sample->stack, seen->frame) : NULL;

	for (u32 i = 0; at && i < result->nr_seen; i++, at = stack_skip_frames(at->caller, 0)) {
		struct symbol symbol;
		bool is_stripped;

		if (seen[i].image &&
		    find_function(findings, seen[i].image, seen[i].address, &symbol, &is_stripped))
			coverage_add_seen(findings, at->frame->module, seen[i].image, symbol.start,
					  seen[i].is_checked);
	}
}

/* Where only one half of a stack is selected, the other does not decide its verdict. */
static enum tracedec_verdict selected_verdict(const struct tracedec_event *sample,
					      const struct sample_result *result,
					      const struct stack_count *count)
{
	if (count->wants_kernel && !count->wants_user)
		return result->kernel_verdict;
	if (count->wants_user && !count->wants_kernel &&
	    (result->has_second_walk || result->chain_only))
		return result->user_verdict;
	return sample->verdict;
}

static void count_divergence(struct tracedec_frame_pointers *walks, enum fp_divergence divergence)
{
	walks->agree += divergence == DIVERGENCE_NONE;
	walks->skip += divergence == DIVERGENCE_NO_FRAME;
	walks->astray += divergence == DIVERGENCE_FP_CLOBBERED;
	walks->prologue += divergence == DIVERGENCE_PROLOGUE;
	walks->epilogue += divergence == DIVERGENCE_EPILOGUE;
	walks->signal += divergence == DIVERGENCE_SIGNAL;
}

static int collect(struct inspector *inspector, const struct tracedec_event *sample,
		   const void *data, size_t size, struct tracedec_error *err)
{
	static const struct sample_result none = { .kernel_verdict = TRACEDEC_UNCHECKED };
	struct sample_check *check = container_of(inspector, struct sample_check, inspector);
	const struct sample_result *result = size ? data : &none;
	struct stack_count *count = table_add(&check->stacks, &sample->stack);
	struct findings *findings = check->findings;
	bool narrowed = selection_is_narrowed(&findings->selection);
	enum tracedec_verdict verdict;

	if (!count)
		return fail_memory(err);
	if (narrowed && !count->filtered)
		filter_stack(findings, count);
	if (narrowed && !count->wants_kernel && !count->wants_user)
		return 0;
	collect_blames(findings, sample, result);
	collect_functions(findings, sample, result);
	/* Idle samples are searched for faults, but counting them would dilute the percentages. */
	if (sample->thread->tid == TRACECAP_PID_IDLE && !narrowed)
		return 0;
	verdict = selected_verdict(sample, result, count);
	count->verdicts[verdict]++;
	findings_count_process(findings, sample->thread->process_name, sample->thread->pid, verdict,
			       1);
	findings->chain_only_stacks += result->chain_only && verdict != TRACEDEC_UNCHECKED &&
				       (!narrowed || count->wants_kernel);
	count_divergence(&findings->frame_pointers, result->divergence);
	findings->result.kernel_stacks += result->has_second_walk;
	check->chains_only += result->chain_only;
	check->named_only += !size;
	return 0;
}

int sample_check_init(struct sample_check *check, struct findings *findings,
		      struct tracedec_session *session)
{
	unsigned int workers = session_workers(session);

	*check = (struct sample_check){
		.inspector = { .observe = observe, .inspect = inspect, .collect = collect },
		.findings = findings,
		.vmlinux_path = session_opts(session)->vmlinux,
		.module_files = session_module_files(session),
		.kernel = kernel_code_new(),
		.workers = calloc(workers, sizeof(*check->workers)),
		.stacks = TABLE(struct stack_count, stack),
	};
	if (!check->kernel || !check->workers)
		return -ENOMEM;
	for (; check->nr_workers < workers; check->nr_workers++)
		blame_cache_init(&check->workers[check->nr_workers].blame_cache);
	return 0;
}

void sample_check_free(struct sample_check *check)
{
	for (unsigned int i = 0; i < check->nr_workers; i++) {
		blame_cache_free(&check->workers[i].blame_cache);
		array_free(&check->workers[i].second_walk.walk.frames);
	}
	free(check->workers);
	kernel_code_free(check->kernel);
	table_free(&check->stacks);
}

struct seen_frame {
	const struct tracedec_module *module;
	u64 address;
	const struct stack_count *last; /* the last stack that passed through a module */
};

/* Counts a stack once for each module that it passes through, and its instructions as covered. */
static int count_stack(struct findings *findings, const struct stack_count *count,
		       struct table *modules, struct table *instructions)
{
	for (const struct tracedec_stack *stack = count->stack; stack; stack = stack->caller) {
		const struct tracedec_frame *frame = stack->frame;
		struct seen_frame key = { frame->module, frame->address, NULL }, *module;

		module = table_add(modules, &key);
		if (!module || (findings_wants(findings, frame->module, frame->name) &&
				!table_add(instructions, &key)))
			return -ENOMEM;
		for (int verdict = 0; module->last != count && verdict < TRACEDEC_NR_VERDICTS;
		     verdict++)
			if (count->verdicts[verdict])
				findings_count_module(findings, frame->module, verdict,
						      count->verdicts[verdict]);
		module->last = count;
	}
	return 0;
}

static void report_unseen(const struct sample_check *check)
{
	struct findings *findings = check->findings;

	if (check->named_only)
		findings_add_unseen(
			findings,
			"the stack bytes of %" PRIu64
			" samples; validate the perf.data or .tdc file that they came from",
			check->named_only);
	if (check->chains_only && kernel_code_is_empty(check->kernel))
		findings_add_unseen(
			findings,
			"raw kernel stacks, so %" PRIu64
			" chains from the kernel's own unwinder are taken on trust; record with --backend kmod --kernel-stacks",
			check->chains_only);
	else if (check->chains_only)
		findings_add_unseen(
			findings,
			"a second walk of %" PRIu64
			" kernel stacks: their code or bytes are missing, or they were taken in a context switch, a retpoline or the first steps of an entry",
			check->chains_only);
	if (check->host_flags & HOST_USER_ONLY)
		findings_add_unseen(findings,
				    "the kernel, which the recorder had no privilege to sample");
	else if (!check->has_nmi)
		findings_add_unseen(
			findings,
			"kernel code that runs with interrupts off; only an event that raises an NMI, such as cycles on x86, samples it");
}

int sample_check_finish(struct sample_check *check)
{
	struct table modules = TABLE(struct seen_frame, module);
	struct table instructions = TABLE(struct seen_frame, address);
	const struct stack_count *count;
	int ret = 0;

	table_for_each(count, &check->stacks) {
		u64 samples = 0;

		for (int verdict = 0; verdict < TRACEDEC_NR_VERDICTS; verdict++)
			samples += count->verdicts[verdict];
		if (samples && !ret)
			ret = count_stack(check->findings, count, &modules, &instructions);
	}
	check->findings->result.instructions = instructions.count;
	table_free(&modules);
	table_free(&instructions);
	report_unseen(check);
	coverage_count_seen(check->findings, "no sample was in it");
	return ret;
}
