// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "validate/sample_check.h"

struct stack_count {
	const struct tracedec_stack *stack;
	u64 verdicts[TRACEDEC_NR_VERDICTS];
	bool wanted;
	bool filtered;
};

/* The kernel or user part of a sample. @first is the index of its leaf in the whole stack. */
struct stack_part {
	struct sample_result *result;
	const struct unwind_input *input;
	const struct unwind_result *walk;
	size_t first;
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

static void add_blame(const struct stack_part *part, struct blame blame)
{
	const struct unwind_frame *frame = &part->walk->frames.items[blame.frame];
	const struct pc_info *info = frame->info;
	struct code_view code = code_view_of(part->input->pc_cache, info, NULL, 0);

	blame.frame += part->first;
	part->result->blames[part->result->nr_blames++] = (struct located_blame){
		.blame = blame,
		.image = info->kind == PC_FILE ? info->image : NULL,
		.address = info->address,
		.function_start = code.function_start,
		.offset = code.function_end ?
				  info->address + !frame->interrupted - code.function_start :
				  0,
	};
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
	struct kernel_walk *second = &worker->second;
	struct stack_part part = { &worker->result, sample->input, sample->kernel, 0 };
	const struct unwind_frame *frames;
	struct blame blame;
	int ret;

	blame_limit(&part);
	ret = walk_kernel(sample->input, check->kernel, sample->kernel_symbols, second);
	worker->result.second_walk = second->walk.frames.count && second->agreed &&
				     second->walk.verdict != TRACEDEC_UNCHECKED;
	worker->result.chain_only = stack->nr_kernel && !worker->result.second_walk;
	/* The kernel also reports an error when it passes generated code, such as a BPF program. */
	if (second->walk.frames.count && !worker->result.second_walk &&
	    sample->kernel->verdict == TRACEDEC_BROKEN &&
	    sample->kernel->frames.count > second->walk.frames.count)
		sample->verdict =
			max((enum tracedec_verdict)TRACEDEC_UNCHECKED, sample->user->verdict);
	if (ret || !worker->result.second_walk)
		return ret;

	part.walk = &second->walk;
	frames = second->walk.frames.items;
	sample->verdict = max(second->walk.verdict, sample->user->verdict);
	if (second->mismatch) {
		size_t at = second->agreed;

		add_blame(&part,
			  (struct blame){
				  .frame = at - 1,
				  .cause = CAUSE_MISMATCH,
				  .value = at < stack->nr_kernel ? stack->kernel[at] : 0,
				  .expected = at < second->walk.frames.count ? frames[at].pc : 0,
			  });
	} else if (!second->frame_pointers) {
		ret = blame_rule(&worker->blame_cache, sample->input, check->kernel, part.walk,
				 &blame);
		if (ret > 0 && blame.frame < second->agreed)
			add_blame(&part, blame);
		else
			blame_missing_rule(&part, second->agreed);
	} else if (second->walk.end == END_FAULT) {
		add_blame(&part, (struct blame){ .frame = second->agreed - 1,
						 .cause = CAUSE_FP_CLOBBERED });
	}
	return min(ret, 0);
}

static int check_user_stack(struct sample_check_worker *worker, const struct inspection *sample)
{
	const struct stack_part part = { &worker->result, sample->input, sample->user,
					 sample->kernel->frames.count };
	struct blame blame;
	int ret = blame_rule(&worker->blame_cache, part.input, NULL, part.walk, &blame);
	const struct unwind_frame *leaf = part.walk->frames.items;
	enum fp_divergence divergence;
	u32 frame;

	if (ret) {
		if (ret > 0)
			add_blame(&part, blame);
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

static int inspect(struct inspector *inspector, struct inspection *sample)
{
	struct sample_check *check = container_of(inspector, struct sample_check, inspector);
	struct sample_check_worker *worker = &check->workers[sample->worker];
	struct sample_result *result = &worker->result;
	int ret;

	memset(result, 0, offsetof(struct sample_result, blames));
	worker->second.walk.frames.count = 0;
	ret = sample->input->pc_cache->arch ? check_kernel_stack(check, worker, sample) ?:
					      check_user_stack(worker, sample) :
					      0;
	buffer_append(sample->result, result,
		      offsetof(struct sample_result, blames) +
			      result->nr_blames * sizeof(struct located_blame));
	return ret;
}

const struct tracedec_stack *stack_skip_frames(const struct tracedec_stack *stack, size_t index)
{
	for (; stack; stack = stack->caller)
		if (!(stack->frame->flags & TRACEDEC_FRAME_INLINED) && !index--)
			return stack;
	return NULL;
}

static bool is_wanted(struct findings *findings, const struct tracedec_stack *stack)
{
	for (; stack; stack = stack->caller)
		if (findings_wants(findings, stack->frame->module, stack->frame->name))
			return true;
	return false;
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
	static const struct sample_result none;
	struct sample_check *check = container_of(inspector, struct sample_check, inspector);
	const struct sample_result *result = size ? data : &none;
	struct stack_count *count = table_add(&check->stacks, &sample->stack);
	struct findings *findings = check->findings;
	bool narrowed = selection_is_narrowed(&findings->selection);
	const struct tracedec_stack *framed;

	if (!count)
		return fail_memory(err);
	if (!count->filtered)
		count->wanted = !narrowed || is_wanted(findings, sample->stack);
	count->filtered = true;
	if (!count->wanted)
		return 0;

	for (u8 i = 0; i < result->nr_blames; i++) {
		const struct located_blame *located = &result->blames[i];
		const struct tracedec_stack *at =
			stack_skip_frames(sample->stack, located->blame.frame);

		if (at)
			findings_add(findings, at->frame->module, at->frame->name, located, 1,
				     sample->number);
	}
	framed = result->framed ? stack_skip_frames(sample->stack, result->framed - 1) : NULL;
	if (framed)
		findings_add_framed_function(findings, framed->frame->module, framed->frame->name);
	/* Idle samples are searched for faults, but counting them would dilute the percentages. */
	if (sample->thread->tid == TRACECAP_PID_IDLE && !narrowed)
		return 0;
	count->verdicts[sample->verdict]++;
	findings_count_process(findings, sample->thread->process_name, sample->thread->pid,
			       sample->verdict, 1);
	count_divergence(&findings->frame_pointers, result->divergence);
	findings->result.kernel_stacks += result->second_walk;
	check->chains_only += result->chain_only;
	check->named_only += !size;
	return 0;
}

int sample_check_init(struct sample_check *check, struct findings *findings, unsigned int workers,
		      const char *vmlinux)
{
	*check = (struct sample_check){
		.inspector = { .observe = observe, .inspect = inspect, .collect = collect },
		.findings = findings,
		.vmlinux_path = vmlinux,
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
		array_free(&check->workers[i].second.walk.frames);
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
		findings_add_unseen(findings,
				    "the code or the bytes to walk %" PRIu64 " kernel stacks again",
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
	return ret;
}
