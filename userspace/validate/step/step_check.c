// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checking the unwind rule of each instruction that a command executes against its shadow stack.
 *
 * A rule that contradicts the shadow stack is not blamed at once. longjmp, swapcontext and the C++
 * unwinder turn their own frame into another one, and for a few instructions no caller is the right
 * one. So the blame stays pending in its shadow frame until that frame proves to be an ordinary
 * one: it returns, or one of its callees jumps over it.
 */
#include <inttypes.h>

#include "base/sysfile.h"
#include "validate/coverage.h"
#include "validate/rule_check.h"
#include "validate/step/frame_emulation.h"
#include "validate/step/step_code.h"

#define FRAME_READ_SIZE 1024 /* bytes read at each end of a frame */
#define MAX_WHOLE_FRAME (256 * KIB) /* read only if a rule looks between the ends */
#define LOCAL_CALL_REACH 64

/* An instruction that has run. */
struct insn_info {
	const struct pc_info *info;
	const struct tracedec_frame *frame;
	const char *function;
	u64 function_start;
	struct insn decoded;
	bool wanted;
	bool lacks_rule;
};

/* Where several registers are wrong, each has an entry, and only the first one counts @steps. */
struct pending_blame {
	const struct pc_info *info;
	u64 variant; /* the cause and the register */
	const char *process;
	u64 pid;
	struct insn_info insn;
	struct blame blame;
	u64 steps;
};

/* The observer_data of a shadow frame. */
struct frame_data {
	struct table pending;
	struct frame_emulation emulation;
};

/*
 * A function that was seen to return with a callee-saved register changed. Helpers in assembly
 * have such conventions, and then no rule can or need restore the register.
 */
struct clobbered_register {
	const struct image *image;
	u64 function_start;
	u64 reg;
};

struct process {
	u64 pid;
	const char *name;
};

struct step_check {
	struct step_observer observer;
	const struct arch *arch;
	struct findings *findings;
	struct step_code code;
	struct table insns;
	struct table processes;
	struct table confirmed; /* of struct pending_blame */
	struct table conventions;
	u64 unreadable;
	u64 without_caller;
	u64 while_switching;
	u8 frame_bytes[2][FRAME_READ_SIZE];
	struct buffer whole_frame;
};

static void count_steps(struct step_check *check, const struct pending_blame *steps,
			enum tracedec_verdict verdict)
{
	findings_count_process(check->findings, steps->process, steps->pid, verdict, steps->steps);
	findings_count_module(check->findings, steps->insn.frame->module, verdict, steps->steps);
}

static void report(struct step_check *check, const struct pending_blame *steps)
{
	const struct pc_info *info = steps->info;
	const struct located_blame located = { .blame = steps->blame,
					       .image = info->image,
					       .address = info->address,
					       .function_start = steps->insn.function_start,
					       .breaks_stack = steps->blame.cause != CAUSE_NO_RULE,
					       .offset =
						       info->address - steps->insn.function_start };

	findings_add(check->findings, steps->insn.frame->module, steps->insn.function, &located,
		     steps->steps, 0);
}

static bool is_confirmed(const struct step_check *check, const struct blame *blame,
			 const struct shadow_frame *frame, enum shadow_exit how)
{
	switch (how) {
	case SHADOW_RETURNED:
		return true;
	case SHADOW_ABANDONED:
		/* A function that never returns need not save the registers that it changes. */
		return blame->cause != CAUSE_FALSE_ROOT &&
		       (blame->cause != CAUSE_REGISTER || blame->truth.base != NO_REG);
	case SHADOW_REDIRECTED:
		/* A retpoline calls the next few bytes and replaces the return address. */
		return blame->cause == CAUSE_OVERWRITTEN &&
		       frame->callee - frame->regs[check->arch->pc] > LOCAL_CALL_REACH;
	default:
		return false;
	}
}

static int add_pending(struct table *table, const struct pending_blame *steps)
{
	struct pending_blame *pending = table_add(table, steps);

	if (!pending)
		return -ENOMEM;
	if (pending->insn.info)
		pending->steps += steps->steps;
	else
		*pending = *steps;
	return 0;
}

static struct clobbered_register convention_key(const struct pending_blame *steps)
{
	return (struct clobbered_register){ steps->info->image, steps->insn.function_start,
					    steps->blame.reg };
}

static void on_leave(void *arg, const struct shadow_frame *frame, enum shadow_exit how,
		     const u64 *regs)
{
	struct step_check *check = container_of(arg, struct step_check, observer);
	struct frame_data *data = frame->observer_data;
	const struct pending_blame *pending;

	table_for_each(pending, &data->pending) {
		const struct blame *blame = &pending->blame;
		struct clobbered_register convention = convention_key(pending);

		if (!is_confirmed(check, blame, frame, how)) {
			count_steps(check, pending, TRACEDEC_UNCHECKED);
			if (blame->cause != CAUSE_FALSE_ROOT)
				check->while_switching += pending->steps;
			continue;
		}
		check->findings->failed |= add_pending(&check->confirmed, pending) != 0;
		if (how == SHADOW_RETURNED && blame->cause == CAUSE_REGISTER &&
		    regs[blame->reg] != frame->regs[blame->reg])
			check->findings->failed |= !table_add(&check->conventions, &convention);
	}
	table_free(&data->pending);
	free(data);
}

static struct frame_data *frame_data_of(struct shadow_frame *frame)
{
	struct frame_data *data = frame->observer_data;

	if (data)
		return data;
	data = calloc(1, sizeof(*data));
	if (data)
		data->pending = TABLE(struct pending_blame, variant);
	frame->observer_data = data;
	return data;
}

static int defer_blames(struct frame_data *frame, struct pending_blame step,
			const struct rule_blames *blames)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < blames->count; i++) {
		step.blame = blames->items[i];
		step.variant = step.blame.cause << 8 | step.blame.reg;
		step.steps = !i;
		ret = add_pending(&frame->pending, &step);
	}
	return ret;
}

static void report_confirmed(struct step_check *check)
{
	const struct pending_blame *pending;

	table_for_each(pending, &check->confirmed) {
		struct clobbered_register convention = convention_key(pending);
		bool is_custom_abi = pending->blame.cause == CAUSE_REGISTER &&
				     table_find(&check->conventions, &convention);

		count_steps(check, pending, is_custom_abi ? TRACEDEC_COMPLETE : TRACEDEC_BROKEN);
		if (!is_custom_abi)
			report(check, pending);
	}
}

static int on_map(struct step_observer *observer, u32 tid, struct step_mapping *mapping)
{
	struct step_check *check = container_of(observer, struct step_check, observer);
	const char *path = mapping->map.file.path;
	const struct tracedec_module module = { .name = basename(path), .path = path };

	/* It may be a new program, with a new name. */
	table_clear(&check->processes);
	mapping->watched = !check->findings->selection.modules.count ||
			   (mapping->map.kind == MAP_KIND_CODE &&
			    findings_wants_module(check->findings, &module));
	return mapping->watched ? step_code_map(&check->code, tid, mapping) : 0;
}

static int is_function(struct step_observer *observer, const struct step_mapping *mapping,
		       u64 address)
{
	struct step_check *check = container_of(observer, struct step_check, observer);
	const struct pc_info *info = step_code_pc_info(&check->code, mapping, address);
	struct symbol symbol;

	if (pc_symbol(&check->code.pc_cache, info, &symbol) && symbol.start == info->address)
		return !info->entry && !pc_has_root_rule(info);
	return check->code.pc_cache.failed ? -ENOMEM : 0;
}

/* Stripped code without a rule has no bounds but those that its instructions suggest. */
static void name_stripped(struct step_check *check, struct insn_info *insn)
{
	const struct pc_info *info = insn->info;
	struct stripped_function function;

	insn->function_start = info->address;
	if (info->kind != PC_FILE)
		return;
	function = stripped_function_at(&check->findings->stripped, check->arch, info->image,
					info->address);
	insn->function_start = min(function.start, info->address);
	insn->function =
		findings_stripped_name(check->findings, insn->frame->module, insn->function_start);
	insn->lacks_rule &= !function.is_startup;
}

static const struct insn_info *insn_info_at(struct step_check *check, const struct step_point *step)
{
	struct pc_info *info =
		step_code_pc_info(&check->code, step->mapping, step->regs[check->arch->pc]);
	struct insn_info *insn = table_add(&check->insns, &info);
	struct code_view code;
	struct symbol symbol;

	if (!insn || insn->frame)
		return insn;
	insn->frame = step_code_name(&check->code, info);
	if (!insn->frame)
		return NULL;
	insn->function = insn->frame->name;
	insn->lacks_rule = blame_lacks_rule(&check->code.pc_cache, info);
	if (pc_symbol(&check->code.pc_cache, info, &symbol))
		insn->function_start = symbol.start;
	else
		name_stripped(check, insn);
	insn->wanted = findings_wants(check->findings, insn->frame->module, insn->function);
	code = code_view_of(&check->code.pc_cache, info, NULL, 0);
	if (!code_view_decode(&code, info->address, &insn->decoded))
		insn->decoded = (struct insn){};
	check->findings->result.instructions += insn->wanted;
	return insn;
}

static const char *process_name(struct step_check *check, u64 pid)
{
	struct process *process = table_add(&check->processes, &pid);
	char name[TRACECAP_COMM_LEN + 1] = "";

	if (process && !process->name) {
		sysfile_read(name, sizeof(name), "/proc/%" PRIu64 "/comm", pid);
		name[strcspn(name, "\n")] = '\0';
		process->name = intern_cache_string(&check->code.intern_cache, name);
	}
	return process ? process->name : NULL;
}

static struct segment read_segment(u32 tid, u64 address, u8 *bytes)
{
	return (struct segment){ .address = address,
				 .data = bytes,
				 .size = step_read(tid, address, bytes, FRAME_READ_SIZE) };
}

/* Rules look only near SP and near the CFA. Returns the number of segments. */
static u32 read_frame(struct step_check *check, const struct step_point *step, u64 cfa,
		      struct segment *segments)
{
	u64 sp = step->regs[check->arch->sp];

	segments[0] = read_segment(step->tid, sp - check->arch->red_zone, check->frame_bytes[0]);
	if (!segments[0].size)
		segments[0] = read_segment(step->tid, sp, check->frame_bytes[0]);
	if (cfa - segments[0].address <= FRAME_READ_SIZE)
		return 1;
	segments[1] = read_segment(step->tid, cfa - FRAME_READ_SIZE * 3 / 4, check->frame_bytes[1]);
	return 2;
}

/* Adds all of a large frame, for a rule that keeps the CFA in the middle of one. */
static bool read_whole_frame(struct step_check *check, const struct step_point *step, u64 cfa,
			     struct segment *segment)
{
	u64 sp = step->regs[check->arch->sp];
	u8 *bytes =
		cfa - sp <= MAX_WHOLE_FRAME ? buffer_reserve(&check->whole_frame, cfa - sp) : NULL;

	check->findings->failed |= check->whole_frame.failed;
	if (bytes)
		*segment = (struct segment){ .address = sp,
					     .data = bytes,
					     .size = step_read(step->tid, sp, bytes, cfa - sp) };
	return bytes;
}

static void load_truth(const struct step_check *check, const struct shadow_frame *frame,
		       const struct rule *rule, struct frame_regs *truth)
{
	const struct arch *arch = check->arch;

	memcpy(truth->value, frame->regs, sizeof(frame->regs));
	truth->valid = BIT(arch->sp) | BIT(arch->pc) |
		       (rule->origin == RULE_GO_TABLE ? 0 : arch->callee_saved);
}

static bool has_frame_record(const struct step_check *check, const struct step_point *step,
			     struct memory *memory)
{
	u64 fp = step->regs[check->arch->fp], address;

	return fp < shadow_top(step->stack)->regs[check->arch->sp] &&
	       memory_word(memory, fp + check->arch->record.return_address, &address) &&
	       (address & ~step->pointer_mask) == shadow_top(step->stack)->regs[check->arch->pc];
}

/* A rule may pass over a call within its function, as in a retpoline. */
static enum tracedec_verdict check_past_local_call(struct step_check *check,
						   const struct shadow_frame *top,
						   struct rule_check rule_check)
{
	struct rule_blames unused;
	struct frame_regs truth;

	if (top[-1].kind != SHADOW_CALL)
		return TRACEDEC_UNCHECKED;
	load_truth(check, top - 1, rule_check.rule, &truth);
	rule_check.truth = &truth;
	rule_check.state = NULL;
	return rule_check_fails(&rule_check, &unused) ? TRACEDEC_BROKEN : TRACEDEC_COMPLETE;
}

static enum tracedec_verdict check_rule(struct step_check *check, const struct step_point *step,
					const struct insn_info *insn, struct memory *memory,
					struct rule_blames *blames)
{
	const struct shadow_frame *top = shadow_top(step->stack);
	const struct frame_emulation *emulation =
		&((struct frame_data *)top->observer_data)->emulation;
	const struct arch *arch = check->arch;
	const struct rule *rule = insn->info->rule;
	u64 callee = top->callee - step->regs[arch->pc] + insn->info->address;
	struct frame_regs regs, truth;
	const struct rule_check rule_check = { .arch = arch,
					       .rule = rule,
					       .regs = &regs,
					       .memory = memory,
					       .pointer_mask = step->pointer_mask,
					       .truth = &truth,
					       .state = emulation->is_valid ? &emulation->state :
									      NULL,
					       .has_called = emulation->has_called };
	struct step unused;

	frame_regs_load(&regs, arch, &(struct registers){ step->regs, UINT64_MAX });
	load_truth(check, top, rule, &truth);
	if (rule_check_fails(&rule_check, blames))
		return callee > rule->function_start && callee < rule->function_end ?
			       check_past_local_call(check, top, rule_check) :
			       TRACEDEC_BROKEN;
	blames->count = 1;
	if (rule_is_not_evaluable(&rule_check, insn->decoded.kind == INSN_CALL, blames->items))
		return TRACEDEC_BROKEN;
	return step_locate(rule, &regs, memory, &unused) ? TRACEDEC_TRUNCATED : TRACEDEC_COMPLETE;
}

/* TRACEDEC_BROKEN comes with blames. */
static enum tracedec_verdict check_step(struct step_check *check, const struct step_point *step,
					const struct insn_info *insn, struct rule_blames *blames)
{
	const struct pc_info *info = insn->info;
	u64 cfa = shadow_top(step->stack)->regs[check->arch->sp];
	struct segment segments[3];
	struct memory memory = { .segments = segments, .word_size = check->arch->word_size };
	enum tracedec_verdict verdict;

	memory.nr_segments = read_frame(check, step, cfa, segments);
	if (!info->rule)
		return has_frame_record(check, step, &memory) ? TRACEDEC_COMPLETE :
								TRACEDEC_UNCHECKED;
	if (info->switches_stack || info->injected || info->rule->signal)
		return TRACEDEC_UNCHECKED;
	if (pc_has_root_rule(info)) {
		blames->count = 1;
		blames->items[0] =
			(struct blame){ .cause = CAUSE_FALSE_ROOT, .origin = info->rule->origin };
		verdict = info->entry ? TRACEDEC_UNCHECKED : TRACEDEC_BROKEN;
	} else {
		verdict = check_rule(check, step, insn, &memory, blames);
	}
	if (verdict == TRACEDEC_TRUNCATED &&
	    read_whole_frame(check, step, cfa, &segments[memory.nr_segments])) {
		memory.nr_segments++;
		verdict = check_rule(check, step, insn, &memory, blames);
	}
	check->unreadable += verdict == TRACEDEC_TRUNCATED;
	if (verdict == TRACEDEC_TRUNCATED ||
	    (verdict == TRACEDEC_BROKEN && info->rule->origin == RULE_CONVENTION))
		return TRACEDEC_UNCHECKED;
	return verdict;
}

static int on_step(struct step_observer *observer, const struct step_point *step)
{
	struct step_check *check = container_of(observer, struct step_check, observer);
	struct shadow_frame *top = shadow_top(step->stack);
	const struct insn_info *insn = insn_info_at(check, step);
	struct frame_data *frame = frame_data_of(top);
	enum tracedec_verdict verdict = TRACEDEC_UNCHECKED;
	struct pending_blame here = { .pid = step->pid, .steps = 1 };
	struct rule_blames blames;

	if (!insn || !frame || check->findings->failed)
		return -ENOMEM;
	frame_emulation_step(&frame->emulation, check->arch, step, &insn->decoded);
	if (!insn->wanted)
		return 0;
	here.info = insn->info;
	here.insn = *insn;
	here.process = process_name(check, step->pid);
	if (!here.process)
		return -ENOMEM;

	if (top->kind == SHADOW_CALL)
		verdict = check_step(check, step, insn, &blames);
	else
		check->without_caller++;
	if (insn->info->kind == PC_FILE)
		coverage_add_seen(check->findings, insn->frame->module, insn->info->image,
				  insn->function_start, verdict != TRACEDEC_UNCHECKED);
	if (verdict == TRACEDEC_BROKEN)
		return defer_blames(frame, here, &blames);
	count_steps(check, &here, verdict);
	if (verdict == TRACEDEC_UNCHECKED && top->kind == SHADOW_CALL && insn->lacks_rule) {
		here.blame = (struct blame){ .cause = CAUSE_NO_RULE };
		report(check, &here);
	}
	return 0;
}

static void report_unseen(const struct step_check *check, const struct step_run *run)
{
	struct findings *findings = check->findings;

	findings_add_unseen(findings, "instructions that did not run, and the kernel");
	if (check->without_caller)
		findings_add_unseen(
			findings,
			"a caller for %" PRIu64
			" steps, at the root of a stack or after a jump to one that is not known",
			check->without_caller);
	if (check->while_switching)
		findings_add_unseen(
			findings,
			"the right caller for %" PRIu64
			" steps in functions that change frames or stacks, as longjmp does",
			check->while_switching);
	if (check->unreadable)
		findings_add_unseen(findings,
				    "the memory outside their frames that the rules of %" PRIu64
				    " steps read",
				    check->unreadable);
	if (run->compat_programs)
		findings_add_unseen(findings,
				    "%" PRIu64 " 32-bit programs, which cannot be stepped",
				    run->compat_programs);
	for (size_t i = 0; i < image_store_count(check->code.images); i++) {
		struct image *image = image_store_at(check->code.images, i);

		if (image_state(image) > IMAGE_LOADED)
			findings_add_unseen(findings, "the rules of %s, which cannot be read",
					    image_id(image)->path);
	}
}

static int check_command(struct step_check *check, char *const *argv, struct tracedec_error *err)
{
	struct findings *findings = check->findings;
	struct step_run run = { .argv = argv,
				.quiet = findings->opts.flags & TRACEDEC_VALIDATE_QUIET };
	int ret;

	if (step_code_init(&check->code))
		return fail_memory(err);
	if (!argv || !argv[0])
		return fail(err, -EINVAL, "there is no command to step");
	findings->context.arch = check->arch;
	ret = step_command(&run, &check->observer, err);
	if (ret)
		return ret;
	findings->result.stepped = 1;
	findings->result.command_status = run.status;
	report_confirmed(check);
	report_unseen(check, &run);
	coverage_count_seen(findings, "it did not run");
	return findings_close(findings, err);
}

int tracedec_validate_steps(char *const *argv, const struct tracedec_validate_opts *opts,
			    struct tracedec_validation **validation, struct tracedec_error *err)
{
	struct step_check check = {
		.observer = { on_map, is_function, on_step, on_leave },
		.arch = arch_of_host(),
		.insns = TABLE(struct insn_info, info),
		.processes = TABLE(struct process, pid),
		.confirmed = TABLE(struct pending_blame, pid),
		.conventions = TABLE(struct clobbered_register, reg),
	};
	int ret = findings_new(opts, &check.findings, err);

	if (ret)
		return ret;
	ret = check_command(&check, argv, err);
	table_free(&check.insns);
	table_free(&check.processes);
	table_free(&check.confirmed);
	table_free(&check.conventions);
	buffer_free(&check.whole_frame);
	step_code_free(&check.code);
	if (ret)
		tracedec_validation_free(&check.findings->result);
	else
		*validation = &check.findings->result;
	return ret;
}
