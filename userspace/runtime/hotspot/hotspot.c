// SPDX-License-Identifier: GPL-2.0-only
/* HotSpot, the virtual machine of OpenJDK. Its reader gives each Java frame a step and its names. */
#include "runtime/hotspot/stack_walk.h"
#include "runtime/runtime.h"

#define DRAIN_INTERVAL_NS (20 * NSEC_PER_MSEC)
#define QUICK_DRAIN_INTERVAL_NS (2 * NSEC_PER_MSEC)

/* The library is ready within milliseconds of being mapped. */
#define LAYOUT_TIMEOUT_NS (2 * NSEC_PER_SEC)

/* HotSpot gives the unused end of its interpreter back while it starts. */
#define STARTUP_NS NSEC_PER_SEC

enum stage {
	STAGE_LOADING,
	STAGE_STARTING, /* the layout is known, and no code has been generated yet */
	STAGE_RUNNING,
	STAGE_REFUSED,
};

struct hotspot {
	struct jvm jvm;
	struct java_walk walk;
	enum stage stage;
	u64 stage_since;
	struct managed_function *interpreter;
	struct managed_function *call_stub;
};

static void enter_stage(struct hotspot *hotspot, enum stage stage)
{
	hotspot->stage = stage;
	hotspot->stage_since = hotspot->jvm.process->now;
}

static void read_layout(struct hotspot *hotspot)
{
	struct runtime_process *process = hotspot->jvm.process;
	enum vm_layout_result result = vm_layout_read(process, &hotspot->jvm.layout);
	u64 word;

	if (result == VM_LAYOUT_NOT_READY) {
		if (process->now - hotspot->stage_since < LAYOUT_TIMEOUT_NS ||
		    !runtime_read_word(process, runtime_symbol(process, VM_STRUCTS_SYMBOL), &word))
			return;
		runtime_warn(process, RUNTIME_UNKNOWN_VERSION,
			     "it has no readable tables of its structures");
	}
	enter_stage(hotspot, result == VM_LAYOUT_READ ? STAGE_STARTING : STAGE_REFUSED);
}

static void refresh_code(struct jvm *jvm)
{
	struct jvm fresh = *jvm;

	if (jvm_find_code(&fresh))
		*jvm = fresh;
}

static int begin_drain(struct runtime_process *process)
{
	struct hotspot *hotspot = process->state;
	struct jvm *jvm = &hotspot->jvm;

	if (hotspot->stage == STAGE_LOADING)
		read_layout(hotspot);
	if (hotspot->stage == STAGE_STARTING && jvm_find_code(jvm) &&
	    cookie_count_collections(jvm)) {
		/* Nothing is known of earlier collections, so the first events are taken on trust. */
		jvm->collections_since = 0;
		enter_stage(hotspot, STAGE_RUNNING);
	} else if (hotspot->stage == STAGE_RUNNING) {
		if (hotspot->stage_since)
			refresh_code(jvm);
		if (process->now - hotspot->stage_since > STARTUP_NS)
			hotspot->stage_since = 0;
		if (cookie_count_collections(jvm) && jvm_cache_is_wasteful(jvm))
			jvm_empty_cache(jvm);
	}
	return 0;
}

static int end_drain(struct runtime_process *process)
{
	struct hotspot *hotspot = process->state;
	bool quick = hotspot->stage == STAGE_RUNNING && cookie_reuse_is_quick(&hotspot->jvm);

	process->drain_interval_ns = quick ? QUICK_DRAIN_INTERVAL_NS : DRAIN_INTERVAL_NS;
	return 0;
}

static int attach(struct runtime_process *process)
{
	struct hotspot *hotspot = calloc(1, sizeof(*hotspot));

	if (!hotspot)
		return -ENOMEM;
	process->state = hotspot;
	hotspot->jvm.process = process;
	hotspot->jvm.cache.methods = TABLE(struct method_entry, address);
	hotspot->jvm.cache.sites = TABLE(struct site_entry, interrupted);
	hotspot->interpreter = managed_function_new("Interpreter", "", "");
	hotspot->call_stub = managed_function_new("call_stub", "", "");
	if (!hotspot->interpreter || !hotspot->call_stub)
		return -ENOMEM;
	enter_stage(hotspot, STAGE_LOADING);
	if (process->arch && process->arch->runtimes->hotspot)
		return begin_drain(process);
	runtime_warn(process, RUNTIME_UNSUPPORTED, "its frames are not known on this machine");
	enter_stage(hotspot, STAGE_REFUSED);
	return 0;
}

static void detach(struct runtime_process *process)
{
	struct hotspot *hotspot = process->state;

	if (!hotspot)
		return;
	jvm_empty_cache(&hotspot->jvm);
	java_walk_free(&hotspot->walk);
	free(hotspot->interpreter);
	free(hotspot->call_stub);
	free(hotspot);
}

/* Was the original of a copy there at the time of the event? */
static bool is_of_event(struct cookie *cookie, const struct java_frame *frame,
			const struct managed_stack *stack)
{
	if (stack->event->time < cookie->valid_from)
		return false;
	if (frame->certain)
		cookie->on_stack = stack->event->time;
	return true;
}

static void add_frame(struct managed_stack *stack, const struct java_frame *frame,
		      struct managed_function *function, u32 line, unsigned int flags)
{
	managed_stack_add_frame(stack, frame->step.slot, function, line, MANAGED_BY_STEP | flags);
}

static void add_method(struct managed_stack *stack, const struct java_frame *frame,
		       struct java_method *method, u32 line, unsigned int flags)
{
	if (method && is_of_event(&method->cookie, frame, stack))
		add_frame(stack, frame, method->function, line, flags);
	else
		add_frame(stack, frame, NULL, 0, flags);
}

static void add_blob(struct jvm *jvm, struct managed_stack *stack, const struct java_frame *frame)
{
	struct site *site = frame->site;
	bool is_known = is_of_event(&site->blob->cookie, frame, stack);

	if (site->blob->stub) {
		add_frame(stack, frame, site->blob->stub, 0, MANAGED_STUB);
		return;
	}
	if (!is_known) {
		add_frame(stack, frame, NULL, 0, 0);
		return;
	}
	for (u32 i = 0; i < site->nr_scopes; i++) {
		struct scope *scope = &site->scopes[i];

		if (unlikely(!scope->method)) {
			scope->method = java_method_at(jvm, scope->address);
			scope->line = scope->method ?
					      java_method_line(jvm, scope->method, scope->bci) :
					      0;
		}
		add_method(stack, frame, scope->method, scope->line,
			   i + 1 < site->nr_scopes ? MANAGED_INLINED : 0);
	}
}

static void add_names(struct hotspot *hotspot, struct managed_stack *stack,
		      const struct java_frame *frame)
{
	struct java_method *method = frame->method;

	switch (frame->kind) {
	case JAVA_FRAME_INTERPRETED:
		add_method(stack, frame, method,
			   method ? java_method_line(&hotspot->jvm, method, frame->bci) : 0, 0);
		break;
	case JAVA_FRAME_TRANSITION:
		add_frame(stack, frame, hotspot->interpreter, 0, MANAGED_STUB);
		break;
	case JAVA_FRAME_CALL_STUB:
		add_frame(stack, frame, hotspot->call_stub, 0, MANAGED_STUB);
		break;
	case JAVA_FRAME_BLOB:
		add_blob(&hotspot->jvm, stack, frame);
		break;
	default:
		add_frame(stack, frame, NULL, 0, 0);
	}
	if (frame->gap)
		add_frame(stack, frame, NULL, 0, MANAGED_GAP);
}

static int read_stack(struct runtime_process *process, const struct record *event,
		      struct managed_stack *stack)
{
	struct hotspot *hotspot = process->state;

	if (hotspot->stage != STAGE_RUNNING)
		return 0;
	java_walk_stack(&hotspot->walk, &hotspot->jvm, event->stack);
	array_for_each(frame, &hotspot->walk.frames) {
		managed_stack_add_step(stack, frame->step);
		add_names(hotspot, stack, frame);
	}
	return hotspot->jvm.out_of_memory ? -ENOMEM : 0;
}

static const struct runtime_reader reader = {
	.name = "HotSpot",
	.symbol = VM_STRUCTS_SYMBOL,
	.drain_interval_ns = DRAIN_INTERVAL_NS,
	.attach = attach,
	.detach = detach,
	.read_stack = read_stack,
	.begin_drain = begin_drain,
	.end_drain = end_drain,
};

const struct runtime runtime_hotspot = {
	.name = "Java",
	.file_prefixes = { "libjvm.", "java" },
	.gap_hint = "record without --no-runtimes, or run java with -XX:+PreserveFramePointer",
	.jit_hint = "record Java 11, 17, 21 or 25 without --no-runtimes, or run java with "
		    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
	.reader = &reader,
};
