// SPDX-License-Identifier: GPL-2.0-only
/*
 * validate --explain: one sample, frame by frame. Each frame is a list of fields. A field is a key
 * and a line of text, and is the same in the text and JSON output.
 */
#include <inttypes.h>

#include "output/json.h"
#include "output/text.h"
#include "validate/rule_check.h"
#include "validate/sample_check.h"
#include "session/inspect.h"

struct explainer {
	struct inspector inspector;
	struct sample_check check;
	const struct tracedec_event *event;
	const struct inspection *sample;
	const struct arch *arch;
	FILE *out;
	struct json json;
	bool as_json;
	struct buffer line;
	bool explained;
};

/* Emits what has been written to the line. */
static void emit_field(struct explainer *ex, const char *key)
{
	const char *text = ex->line.size && !ex->line.failed ? (char *)ex->line.data : "";

	if (ex->as_json) {
		json_string(&ex->json, key, text);
	} else {
		fprintf(ex->out, "    %-8s", key);
		text_print(ex->out, text);
		fputc('\n', ex->out);
	}
	ex->line.size = 0;
}

#define append(ex, ...) buffer_printf(&(ex)->line, __VA_ARGS__)

static void append_value(struct explainer *ex, const char *name, const struct rule_value *value)
{
	append(ex, "%s = ", name);
	advice_value(&ex->line, ex->arch, rule_as_value(*value));
}

static void explain_rule(struct explainer *ex, const struct pc_info *info)
{
	const struct rule *rule = info->rule;

	if (rule) {
		append(ex, "%s, from 0x%" PRIx64 ": ", advice_origin(rule->origin),
		       rule->function_start);
		append_value(ex, "CFA", &rule->cfa);
		append_value(ex, ", return address", &rule->return_address);
		for (unsigned int i = 0; i < rule->nr_saved; i++) {
			if (rule->saved[i].reg >= ex->arch->nr_regs)
				continue;
			append(ex, ", ");
			append_value(ex, ex->arch->reg_names[rule->saved[i].reg], &rule->saved[i]);
		}
	} else {
		append(ex,
		       info->kind == PC_MISSING_FILE ? "none: the file is not at hand" : "none");
	}
	emit_field(ex, "rule");
}

static void explain_words(struct explainer *ex, const struct unwind_frame *frame, u32 kind)
{
	struct memory memory = memory_of(ex->arch, ex->sample->record->stack, kind);
	const struct rule *rule = frame->info->rule;
	u64 word;

	if (!frame->step.return_slot)
		return;
	append(ex, "[0x%" PRIx64 "] ", frame->step.return_slot);
	if (memory_word(&memory, frame->step.return_slot, &word))
		append(ex, "= 0x%" PRIx64 " (return address)", word);
	else
		append(ex, "was not recorded");
	for (unsigned int i = 0; rule && i < rule->nr_saved; i++) {
		const struct rule_value *saved = &rule->saved[i];
		u64 address = frame->step.cfa + saved->offset;

		if (saved->base == RULE_BASE_CFA && saved->load && saved->reg < ex->arch->nr_regs &&
		    memory_word(&memory, address, &word))
			append(ex, ", [0x%" PRIx64 "] = 0x%" PRIx64 " (%s)", address, word,
			       ex->arch->reg_names[saved->reg]);
	}
	if (frame->method == METHOD_FRAME_POINTER)
		append(ex, ", [0x%" PRIx64 "] = 0x%" PRIx64 " (%s)",
		       frame->fp + ex->arch->record.caller_fp, frame[1].fp,
		       ex->arch->reg_names[ex->arch->fp]);
	emit_field(ex, "read");
}

static bool follows_call(const struct unwind_frame *caller)
{
	return !caller->interrupted &&
	       (caller->info->call == CALL_DIRECT || caller->info->call == CALL_INDIRECT);
}

static void explain_call(struct explainer *ex, const struct unwind_frame *caller)
{
	const struct pc_info *info = caller->info;

	if (caller->interrupted)
		append(ex, "none: the caller was interrupted");
	else if (info->call == CALL_DIRECT)
		append(ex, "call 0x%" PRIx64, info->call_target - info->address + caller->pc - 1);
	else if (info->call == CALL_INDIRECT)
		append(ex, "an indirect call");
	else if (info->call == CALL_NO_TEXT)
		append(ex, "not checked: the caller's code is not at hand");
	else
		append(ex, "none, but this return address is known to be planted or patched");
	emit_field(ex, "call");
}

static const char *method_name(enum step_method method)
{
	switch (method) {
	case METHOD_RULE:
		return "by the rule";
	case METHOD_SIGNAL:
		return "by the registers that a signal or an interrupt saved";
	case METHOD_FRAME_POINTER:
		return "by the frame pointer";
	case METHOD_RUNTIME:
		return "by the frame size that the runtime holds";
	case METHOD_CODE:
		return "by the function's instructions";
	case METHOD_SCAN:
		return "by a scan of the stack";
	default:
		return "from the chain that the kernel took";
	}
}

static const char *end_name(enum unwind_end end)
{
	switch (end) {
	case END_ROOT:
		return "this is the root";
	case END_FAULT:
		return "nothing recovers from the failed check";
	case END_SNAPSHOT_LIMIT:
		return "the snapshot stopped at its size limit";
	case END_SNAPSHOT_CUT:
		return "the ring had no room for the snapshot";
	case END_NO_BYTES:
		return "the snapshot lacks this part of the stack";
	case END_CHAIN_LIMIT:
		return "the chain stopped at its depth limit";
	case END_CHAIN_LOST:
		return "the chain ends in code without frame pointers";
	case END_DEPTH_LIMIT:
		return "the walk stopped at its depth limit";
	case END_OTHER_STACK:
		return "the callers are on another stack, which was not recorded";
	case END_NO_CALLER:
		return "no caller can be proved";
	default:
		return "the trace has nothing more to go by";
	}
}

static void explain_step(struct explainer *ex, const struct unwind_result *walk,
			 const struct unwind_frame *frame, u32 kind)
{
	if (ex->arch && (frame->sp || !kind))
		explain_rule(ex, frame->info);
	if (ex->arch && frame->sp) {
		append(ex, "SP = 0x%" PRIx64 ", %s = 0x%" PRIx64, frame->sp,
		       ex->arch->reg_names[ex->arch->fp], frame->fp);
		if (frame->step.cfa)
			append(ex, ", CFA = 0x%" PRIx64, frame->step.cfa);
		emit_field(ex, "state");
		explain_words(ex, frame, kind);
	}
	if (frame->method && (frame->sp || !kind))
		explain_call(ex, frame + 1);
	if (frame->fault) {
		append(ex, "failed: %s", advice_fault(frame->fault));
		emit_field(ex, "checks");
	} else if (frame->method && frame->method != METHOD_CHAIN) {
		append(ex, "passed: %sthe return address is in code%s",
		       frame->method == METHOD_SIGNAL ? "" : "SP does not fall, and ",
		       follows_call(frame + 1) ? " and follows a call" : "");
		emit_field(ex, "checks");
	}
	append(ex, "%s", frame->method ? method_name(frame->method) : end_name(walk->end));
	emit_field(ex, frame->method ? "caller" : "end");
}

static void explain_blames(struct explainer *ex, size_t index, const struct tracedec_frame *named)
{
	const struct sample_result *result = &ex->check.workers[ex->sample->worker].result;
	struct advice_context context = ex->check.findings->context;

	context.code = named->module->code;
	for (u8 i = 0; i < result->nr_blames; i++) {
		const struct blame *blame = &result->blames[i].blame;

		if (blame->frame != index)
			continue;
		append(ex, "%s%s: ", ex->line.size ? "; " : "",
		       advice_kind_name(advice_kind(blame->cause)));
		advice_message(&ex->line, &context, blame);
	}
	if (ex->line.size)
		emit_field(ex, "finding");
}

/* The first @nr_named frames are those of the sample's stack from @first on. */
static void explain_walk(struct explainer *ex, const char *key, const char *title,
			 const struct unwind_result *walk, u32 kind, size_t first, size_t nr_named)
{
	const struct tracedec_stack *stack = stack_skip_frames(ex->event->stack, first);

	if (ex->as_json)
		json_array(&ex->json, key);
	else if (walk->frames.count)
		fprintf(ex->out, "\n%s: %s\n", title, tracedec_verdict_name(walk->verdict));
	for (size_t i = 0; i < walk->frames.count; i++) {
		const struct unwind_frame *frame = &walk->frames.items[i];
		const struct tracedec_frame *named = stack && i < nr_named ? stack->frame : NULL;
		const struct mapping *symbol = kind ? frame->info->mapping : NULL;
		struct code_view code =
			code_view_of(ex->sample->input->pc_cache, frame->info, NULL, 0);
		const char *function = named ? named->name : symbol ? symbol->symbol : "[unknown]";
		const char *module = named ? named->module->name : "[kernel]";
		u64 offset = code.function_end ? frame->info->address + !frame->interrupted -
							 code.function_start :
						 0;

		if (ex->as_json) {
			json_object(&ex->json, NULL);
			json_string(&ex->json, "function", function);
			json_string(&ex->json, "module", module);
			json_u64(&ex->json, "offset", offset);
			append(ex, "0x%" PRIx64, frame->pc);
			emit_field(ex, "address");
		} else {
			fprintf(ex->out, "#%-2zu 0x%" PRIx64 " ", i, frame->pc);
			text_print(ex->out, function);
			fprintf(ex->out, "+0x%" PRIx64 " in ", offset);
			text_print(ex->out, module);
			fputc('\n', ex->out);
		}
		explain_step(ex, walk, frame, kind);
		if (named)
			explain_blames(ex, first + i, named);
		if (ex->as_json)
			json_object_end(&ex->json);
		stack = stack ? stack_skip_frames(stack->caller, 0) : NULL;
	}
	if (ex->as_json)
		json_array_end(&ex->json);
}

static void explain_sample(struct explainer *ex)
{
	const struct kernel_walk *second_walk = &ex->check.workers[ex->sample->worker].second_walk;
	const struct tracedec_event *event = ex->event;
	const struct unwind_result *chain = ex->sample->kernel, none = {};
	const char *verdict = tracedec_verdict_name(ex->sample->verdict);
	bool walked = second_walk->walk.frames.count;

	if (ex->as_json) {
		json_object(&ex->json, NULL);
		json_u64(&ex->json, "version", 1);
		json_u64(&ex->json, "sample", event->number);
		json_string(&ex->json, "thread", event->thread->name);
		json_s64(&ex->json, "pid", event->thread->pid);
		json_s64(&ex->json, "tid", event->thread->tid);
		json_string(&ex->json, "verdict", verdict);
	} else {
		fprintf(ex->out, "Sample %" PRIu64 " of thread %d, ", event->number,
			event->thread->tid);
		text_print(ex->out, event->thread->name);
		fprintf(ex->out, ": %s\n", verdict);
	}
	explain_walk(ex, "kernel", "Kernel stack, walked a second time", &second_walk->walk,
		     SEGMENT_KERNEL_STACK, 0, second_walk->agreed);
	explain_walk(ex, "kernel_chain", "The kernel's own chain",
		     walked && second_walk->agreed == chain->frames.count && !ex->as_json ? &none :
											    chain,
		     SEGMENT_KERNEL_STACK, 0, SIZE_MAX);
	explain_walk(ex, "user", "User stack", ex->sample->user, 0, chain->frames.count, SIZE_MAX);
	if (ex->as_json) {
		json_object_end(&ex->json);
		json_newline(&ex->json);
	}
}

static int observe(struct inspector *inspector, const struct record *record,
		   struct tracedec_error *err)
{
	struct inspector *check =
		&container_of(inspector, struct explainer, inspector)->check.inspector;

	return check->observe(check, record, err);
}

/* Only the sample to explain is checked. */
static int inspect(struct inspector *inspector, struct inspection *sample)
{
	struct explainer *ex = container_of(inspector, struct explainer, inspector);
	int ret;

	if (!sample->again)
		return 0;
	ret = ex->check.inspector.inspect(&ex->check.inspector, sample);
	if (ret)
		return ret;
	ex->sample = sample;
	ex->arch = sample->input->pc_cache->arch;
	explain_sample(ex);
	ex->explained = true;
	return ex->line.failed ? -ENOMEM : 0;
}

static int find_and_explain(struct tracedec_session *session, struct explainer *ex, u64 number,
			    struct tracedec_error *err)
{
	u64 last = 0;
	int ret;

	while ((ret = tracedec_next(session, &ex->event, err)) > 0 && ex->event->number < number)
		last = max(last, ex->event->number);
	if (ret < 0)
		return ret;
	if (ret && ex->event->number > number)
		return fail(err, -ENOENT,
			    "sample %" PRIu64
			    " is left out by a filter; drop --pid, --comm, --from and the like",
			    number);
	if (!ret)
		return fail(err, -ENOENT,
			    "there is no sample %" PRIu64 "; the last one is %" PRIu64, number,
			    last);
	ret = session_reinspect(session, err);
	if (!ret && !ex->explained)
		return fail(
			err, -ENODATA,
			"sample %" PRIu64
			" has no registers or stack to walk; explain it from the perf.data or .tdc file that it came from",
			number);
	return ret ?: text_flush(ex->out, err);
}

int tracedec_explain(struct tracedec_session *session, uint64_t number,
		     const struct tracedec_validate_opts *opts, FILE *out,
		     struct tracedec_error *err)
{
	struct explainer ex = { .inspector = { .observe = observe, .inspect = inspect },
				.out = out,
				.json.out = out };
	struct findings *findings;
	int ret = findings_new(opts, &findings, err);

	if (ret)
		return ret;
	ex.as_json = findings->opts.flags & TRACEDEC_VALIDATE_JSON;
	if (sample_check_init(&ex.check, findings, session)) {
		ret = fail_memory(err);
	} else {
		session_set_inspector(session, &ex.inspector);
		ret = find_and_explain(session, &ex, number, err);
		session_set_inspector(session, NULL);
	}
	sample_check_free(&ex.check);
	tracedec_validation_free(&findings->result);
	buffer_free(&ex.line);
	return ret;
}
