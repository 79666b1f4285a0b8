// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "validate/sample_check.h"

struct stack_count {
	const struct tracedec_stack *stack;
	u64 verdicts[TRACEDEC_NR_VERDICTS];
	bool wanted;
	bool judged;
};

/* One half of a sample: its walk, and the index of its leaf in the whole stack. */
struct half {
	struct audit_notes *notes;
	const struct unwind_input *input;
	const struct unwind_result *walk;
	size_t first;
};

static int observe(struct inspector *inspector, const struct record *record,
		   struct tracedec_error *err)
{
	struct audit *audit = container_of(inspector, struct audit, inspector);
	struct findings *findings = audit->findings;

	switch (record->type) {
	case RECORD_HOST:
		audit->host_flags = record->host.flags;
		findings->setting.arch = arch_by_machine(record->host.machine);
		findings->setting.stack_limit = record->host.stack_limit;
		findings->setting.chain_limit = record->host.chain_limit;
		if (!audit->vmlinux_path || findings->vmlinux)
			return 0;
		return vmlinux_open(audit->vmlinux_path, record->host.kernel_build_id,
				    &findings->vmlinux, err);
	case RECORD_COUNTER:
		audit->has_nmi |= record->counter.flags & COUNTER_NMI;
		return 0;
	case RECORD_LOSS:
		findings->mappings_lost |= record->loss.cause == LOSS_SIDE_BAND;
		return 0;
	case RECORD_NOTE:
		findings->mappings_lost |= !strcmp(record->note.code, "chunk-damaged");
		return 0;
	case RECORD_KERNEL_CODE:
		return kernel_code_add(audit->kernel, record, err);
	default:
		return 0;
	}
}

static void charge(const struct half *half, struct blame blame)
{
	const struct unwind_frame *frame = &half->walk->frames.items[blame.frame];
	const struct pc_info *info = frame->info;
	struct code_view code = code_view_of(half->input->pc_cache, info, NULL, 0);

	blame.frame += half->first;
	half->notes->charges[half->notes->nr_charges++] = (struct charge){
		.blame = blame,
		.image = info->kind == PC_FILE ? info->image : NULL,
		.address = info->address,
		.function_start = code.function_start,
		.offset = code.function_end ?
				  info->address + !frame->interrupted - code.function_start :
				  0,
	};
}

static void charge_limit(const struct half *half)
{
	const struct unwind_result *walk = half->walk;

	if (walk->frames.count && (walk->end == END_SNAPSHOT_LIMIT ||
				   walk->end == END_CHAIN_LIMIT || walk->end == END_DEPTH_LIMIT))
		charge(half, (struct blame){ .frame = walk->frames.count - 1,
					     .cause = CAUSE_LIMIT,
					     .fault = walk->end });
}

/* Frames past a guess may not be real, so only the first counts. */
static void charge_no_rule(const struct half *half, size_t trusted)
{
	const struct unwind_result *walk = half->walk;

	for (u32 i = 0; i < min(walk->frames.count, trusted); i++) {
		const struct unwind_frame *frame = &walk->frames.items[i];

		if (!frame->fault || !frame->sp)
			continue;
		if (frame->method == METHOD_SCAN || (!frame->method && walk->end == END_FAULT))
			if (blame_lacks_rule(half->input->pc_cache, frame->info))
				charge(half, (struct blame){ .frame = i, .cause = CAUSE_NO_RULE });
		return;
	}
}

static int audit_kernel(struct audit *audit, struct audit_worker *worker, struct inspection *sample)
{
	const struct raw_stack *stack = sample->record->stack;
	struct kernel_walk *second = &worker->second;
	struct half half = { &worker->notes, sample->input, sample->kernel, 0 };
	const struct unwind_frame *frames;
	struct blame blame;
	int ret;

	charge_limit(&half);
	ret = walk_kernel(sample->input, audit->kernel, sample->kernel_symbols, second);
	worker->notes.second_walk = second->walk.frames.count && second->agreed &&
				    second->walk.verdict != TRACEDEC_UNCHECKED;
	worker->notes.chain_only = stack->nr_kernel && !worker->notes.second_walk;
	/* The kernel also calls it an error to pass through generated code, such as a BPF program. */
	if (second->walk.frames.count && !worker->notes.second_walk &&
	    sample->kernel->verdict == TRACEDEC_BROKEN &&
	    sample->kernel->frames.count > second->walk.frames.count)
		sample->verdict =
			max((enum tracedec_verdict)TRACEDEC_UNCHECKED, sample->user->verdict);
	if (ret || !worker->notes.second_walk)
		return ret;

	half.walk = &second->walk;
	frames = second->walk.frames.items;
	sample->verdict = max(second->walk.verdict, sample->user->verdict);
	if (second->mismatch) {
		size_t at = second->agreed;

		charge(&half,
		       (struct blame){
			       .frame = at - 1,
			       .cause = CAUSE_MISMATCH,
			       .value = at < stack->nr_kernel ? stack->kernel[at] : 0,
			       .expected = at < second->walk.frames.count ? frames[at].pc : 0,
		       });
	} else if (!second->frame_pointers) {
		ret = blame_rule(&worker->blamer, sample->input, audit->kernel, half.walk, &blame);
		if (ret > 0 && blame.frame < second->agreed)
			charge(&half, blame);
		else
			charge_no_rule(&half, second->agreed);
	} else if (second->walk.end == END_FAULT) {
		charge(&half,
		       (struct blame){ .frame = second->agreed - 1, .cause = CAUSE_FP_CLOBBERED });
	}
	return min(ret, 0);
}

static int audit_user(struct audit_worker *worker, const struct inspection *sample)
{
	const struct half half = { &worker->notes, sample->input, sample->user,
				   sample->kernel->frames.count };
	struct blame blame;
	int ret = blame_rule(&worker->blamer, half.input, NULL, half.walk, &blame);
	const struct unwind_frame *leaf = half.walk->frames.items;
	enum fp_divergence divergence;
	u32 frame;

	if (ret) {
		if (ret > 0)
			charge(&half, blame);
		return min(ret, 0);
	}
	divergence = fp_divergence_of(half.input, half.walk, &frame);
	if (divergence != DIVERGENCE_PROLOGUE && divergence != DIVERGENCE_EPILOGUE)
		charge_no_rule(&half, SIZE_MAX);
	charge_limit(&half);
	if (half.walk->frames.count && leaf->info->jit.code && leaf->method == METHOD_FRAME_POINTER)
		worker->notes.framed = half.first + 1;
	worker->notes.divergence = divergence;
	if (divergence == DIVERGENCE_NO_FRAME || divergence == DIVERGENCE_FP_CLOBBERED)
		charge(&half, (struct blame){ .frame = frame,
					      .cause = divergence == DIVERGENCE_NO_FRAME ?
							       CAUSE_NO_FRAME :
							       CAUSE_FP_CLOBBERED });
	return 0;
}

static int inspect(struct inspector *inspector, struct inspection *sample)
{
	struct audit *audit = container_of(inspector, struct audit, inspector);
	struct audit_worker *worker = &audit->workers[sample->worker];
	struct audit_notes *notes = &worker->notes;
	int ret;

	memset(notes, 0, offsetof(struct audit_notes, charges));
	worker->second.walk.frames.count = 0;
	ret = sample->input->pc_cache->arch ?
		      audit_kernel(audit, worker, sample) ?: audit_user(worker, sample) :
		      0;
	buffer_append(sample->notes, notes,
		      offsetof(struct audit_notes, charges) +
			      notes->nr_charges * sizeof(struct charge));
	return ret;
}

const struct tracedec_stack *audit_frame(const struct tracedec_stack *stack, size_t index)
{
	for (; stack; stack = stack->caller)
		if (!(stack->frame->flags & TRACEDEC_FRAME_INLINED) && !index--)
			return stack;
	return NULL;
}

static bool is_wanted(const struct findings *findings, const struct tracedec_stack *stack)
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
	static const struct audit_notes none;
	struct audit *audit = container_of(inspector, struct audit, inspector);
	const struct audit_notes *notes = size ? data : &none;
	struct stack_count *count = table_add(&audit->stacks, &sample->stack);
	struct findings *findings = audit->findings;
	bool narrowed = findings->opts.module || findings->opts.function;
	const struct tracedec_stack *framed;

	if (!count)
		return fail_memory(err);
	if (!count->judged)
		count->wanted = !narrowed || is_wanted(findings, sample->stack);
	count->judged = true;
	if (!count->wanted)
		return 0;

	for (u8 i = 0; i < notes->nr_charges; i++) {
		const struct charge *charged = &notes->charges[i];
		const struct tracedec_stack *at = audit_frame(sample->stack, charged->blame.frame);

		if (at)
			findings_charge(findings, at->frame->module, at->frame->name, charged, 1,
					sample->number);
	}
	framed = notes->framed ? audit_frame(sample->stack, notes->framed - 1) : NULL;
	if (framed)
		findings_note_frame(findings, framed->frame->module, framed->frame->name);
	/* An idle CPU takes interrupts, so it is searched for faults, but it would dilute the shares. */
	if (sample->thread->tid == TRACECAP_PID_IDLE && !narrowed)
		return 0;
	count->verdicts[sample->verdict]++;
	findings_count_process(findings, sample->thread->process_name, sample->thread->pid,
			       sample->verdict, 1);
	count_divergence(&findings->frame_pointers, notes->divergence);
	findings->result.kernel_stacks += notes->second_walk;
	audit->chains_only += notes->chain_only;
	audit->named_only += !size;
	return 0;
}

int audit_init(struct audit *audit, struct findings *findings, unsigned int workers,
	       const char *vmlinux)
{
	*audit = (struct audit){
		.inspector = { .observe = observe, .inspect = inspect, .collect = collect },
		.findings = findings,
		.vmlinux_path = vmlinux,
		.kernel = kernel_code_new(),
		.workers = calloc(workers, sizeof(*audit->workers)),
		.stacks = TABLE(struct stack_count, stack),
	};
	if (!audit->kernel || !audit->workers)
		return -ENOMEM;
	for (; audit->nr_workers < workers; audit->nr_workers++)
		blamer_init(&audit->workers[audit->nr_workers].blamer);
	return 0;
}

void audit_free(struct audit *audit)
{
	for (unsigned int i = 0; i < audit->nr_workers; i++) {
		blamer_free(&audit->workers[i].blamer);
		array_free(&audit->workers[i].second.walk.frames);
	}
	free(audit->workers);
	kernel_code_free(audit->kernel);
	table_free(&audit->stacks);
}

struct seen {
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
		struct seen key = { frame->module, frame->address, NULL }, *module;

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

static void note_unseen(const struct audit *audit)
{
	struct findings *findings = audit->findings;

	if (audit->named_only)
		findings_note_unseen(
			findings,
			"the stack bytes of %" PRIu64
			" samples; validate the perf.data or .tdc file that they came from",
			audit->named_only);
	if (audit->chains_only && kernel_code_is_empty(audit->kernel))
		findings_note_unseen(
			findings,
			"raw kernel stacks, so %" PRIu64
			" chains from the kernel's own unwinder are taken on trust; record with --backend kmod --kernel-stacks",
			audit->chains_only);
	else if (audit->chains_only)
		findings_note_unseen(
			findings, "the code or the bytes to walk %" PRIu64 " kernel stacks again",
			audit->chains_only);
	if (audit->host_flags & HOST_USER_ONLY)
		findings_note_unseen(findings,
				     "the kernel, which the recorder had no privilege to sample");
	else if (!audit->has_nmi)
		findings_note_unseen(
			findings,
			"kernel code that runs with interrupts off; only an event that raises an NMI, such as cycles on x86, samples it");
}

int audit_finish(struct audit *audit)
{
	struct table modules = TABLE(struct seen, module);
	struct table instructions = TABLE(struct seen, address);
	const struct stack_count *count;
	int ret = 0;

	table_for_each(count, &audit->stacks) {
		u64 samples = 0;

		for (int verdict = 0; verdict < TRACEDEC_NR_VERDICTS; verdict++)
			samples += count->verdicts[verdict];
		if (samples && !ret)
			ret = count_stack(audit->findings, count, &modules, &instructions);
	}
	audit->findings->result.instructions = instructions.count;
	table_free(&modules);
	table_free(&instructions);
	note_unseen(audit);
	return ret;
}
