// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk over a snapshot. All of V8's frames are linked by frame pointers. A JavaScript frame has
 * its context and its closure below the link. Stubs and WebAssembly have a number there. Their
 * names are left to the unwinder.
 */
#include "runtime/v8/v8.h"
#include "unwind/step.h"

/* The other bits of a return address may hold an authentication code. */
#define ADDRESS_MASK (BIT(48) - 1)

/* How many words a function without a frame may have pushed on top of its return address. */
#define MAX_PUSHED_WORDS 64

/* In the place of a context, the frame of a stub has twice the number of its type. */
#define MAX_FRAME_TYPE 128

#define NO_OFFSET UINT32_MAX

struct walk {
	struct v8 *v8;
	const struct arch *arch;
	const struct record *event;
	const struct registers *regs;
	struct memory memory;
	struct managed_stack *stack;
};

/* @slot is where @pc is saved, or a SLOT_*. Nothing below @sp belongs to the frame. */
struct frame {
	u64 pc;
	u64 slot;
	u64 sp;
	u64 fp;
};

static u64 register_value(const struct walk *walk, u32 reg)
{
	return reg < walk->arch->nr_regs && walk->regs->valid & BIT(reg) ? walk->regs->values[reg] :
									   0;
}

static u64 stack_word(struct walk *walk, u64 address)
{
	u64 word;

	return memory_word(&walk->memory, address, &word) ? word : 0;
}

static u64 frame_word(struct walk *walk, const struct frame *frame, s64 offset)
{
	return frame->fp + offset >= frame->sp ? stack_word(walk, frame->fp + offset) : 0;
}

/* Returns 0 unless the frame looks like one of JavaScript. */
static u64 closure_of(struct walk *walk, const struct frame *frame)
{
	u64 closure = frame_word(walk, frame, FRAME_FUNCTION);

	return v8_is_pointer(closure) && v8_is_pointer(frame_word(walk, frame, FRAME_CONTEXT)) ?
		       closure :
		       0;
}

static bool is_interpreter_pc(const struct walk *walk, u64 pc)
{
	return table_find(&walk->v8->interpreter_pcs, &pc);
}

/* Adds the function that @code runs at @offset, after those that are inlined there. */
static void add_functions(struct walk *walk, const struct frame *frame, struct v8_code *code,
			  u32 offset, u64 closure)
{
	bool by_step = walk->v8->scanning || frame->slot <= SLOT_LINK_REGISTER;
	u64 anchor = by_step ? frame->slot : frame->fp + FRAME_FUNCTION;
	unsigned int flags = by_step ? MANAGED_BY_STEP : 0;
	struct v8_position position;

	if (code && code->kind == V8_CODE_REGEXP && !code->stale) {
		managed_stack_add_frame(walk->stack, anchor, walk->v8->regexp, 0,
					flags | MANAGED_STUB);
		return;
	}
	if (!code || !v8_code_was_there(walk->v8, code, walk->event, closure)) {
		managed_stack_add_frame(walk->stack, anchor, NULL, 0, flags);
		return;
	}
	position = offset == NO_OFFSET ? (struct v8_position){} : v8_position_at(code, offset);
	while (position.inlining && walk->stack->frames.count < MAX_MANAGED_FRAMES) {
		const struct v8_inlining *inlining = &code->inlinings.items[position.inlining - 1];

		managed_stack_add_frame(walk->stack, anchor,
					inlining->function ? inlining->function->names : NULL,
					position.line, flags | MANAGED_INLINED | MANAGED_OPTIONAL);
		position = inlining->call;
	}
	managed_stack_add_frame(walk->stack, anchor, code->function->names, position.line, flags);
}

/* A return address belongs to the call before it. */
static void add_caller(struct walk *walk, const struct frame *frame, struct v8_code *code,
		       u64 closure)
{
	managed_stack_add_step(walk->stack, v8_frame_pointer_step(walk->arch, frame->slot));
	add_functions(walk, frame, code, frame->pc - 1 - code->start, closure);
}

/* JavaScript was running at the event, so no collection was. */
static void note_running(const struct walk *walk, const struct v8_code *code)
{
	struct v8_heap *heap = code->heap;

	if (walk->event->time >= heap->count_since)
		heap->idle_since = min(heap->idle_since, walk->event->time);
}

/* The interpreter counts from the tagged pointer, and begins one byte before the first bytecode. */
static u32 bytecode_offset(const struct v8_code *code, u64 bytecode, u64 count)
{
	u64 offset = bytecode + count - code->start;

	return offset == UINT64_MAX ? 0 : offset < code->size ? offset : NO_OFFSET;
}

/*
 * Other frames may have left-over words that look like the interpreter's. So the frame must have
 * the interpreter's return address, or the closure that belongs to the bytecode.
 */
static bool add_interpreted(struct walk *walk, const struct frame *frame, u64 closure,
			    bool innermost)
{
	const struct arch_runtimes *runtimes = walk->arch->runtimes;
	u64 bytecode = frame_word(walk, frame, FRAME_BYTECODE);
	u64 count = frame_word(walk, frame, FRAME_BYTECODE_OFFSET);
	bool proved = is_interpreter_pc(walk, frame->pc);
	u32 offset = NO_OFFSET;
	struct v8_code *code;

	if (!v8_is_pointer(bytecode) || !count || !v8_is_smi(count))
		return false;
	code = v8_find_bytecode(walk->v8, walk->event, bytecode, closure);
	if (!proved && (!code || v8_closure_runs(walk->v8, code, closure) != V8_MATCH_YES))
		return false;
	/* The frame is brought up to date only before a call. */
	if (code && (innermost || register_value(walk, runtimes->v8_bytecode) == bytecode) &&
	    !walk->stack->frames.count)
		offset = bytecode_offset(code, bytecode,
					 register_value(walk, runtimes->v8_bytecode_offset));
	if (code && offset == NO_OFFSET)
		offset = bytecode_offset(code, bytecode, v8_smi(count));
	if (code && innermost)
		note_running(walk, code);
	if (!proved && !innermost && !walk->v8->scanning && !v8_in_code_region(walk->v8, frame->pc))
		v8_table_add(walk->v8, &walk->v8->interpreter_pcs, &frame->pc);
	managed_stack_add_step(walk->stack, v8_frame_pointer_step(walk->arch, frame->slot));
	add_functions(walk, frame, code, offset, closure);
	return true;
}

/* The compiled code of @closure that @word returns to, or NULL. @word may be anything. */
static struct v8_code *returns_to(struct walk *walk, u64 word, u64 closure, enum v8_match *match)
{
	struct v8_code *code;

	if (!v8_in_code_region(walk->v8, word))
		return NULL;
	code = v8_find_code(walk->v8, walk->event, word - 1, closure);
	if (!code || code->kind > V8_CODE_OPTIMIZED || word - code->start <= code->frame_start)
		return NULL;
	*match = v8_closure_runs(walk->v8, code, closure);
	return code;
}

/* Builtins without frames are running, and the address at which the function goes on is above them. */
static bool add_caller_of_builtin(struct walk *walk, const struct frame *builtin, u64 closure)
{
	struct frame frame = *builtin;
	enum v8_match match;

	for (size_t i = 0; i < MAX_PUSHED_WORDS; i++) {
		struct v8_code *code;

		frame.slot = builtin->sp + i * sizeof(u64);
		if (frame.slot >= builtin->fp + FRAME_FUNCTION)
			break;
		frame.pc = stack_word(walk, frame.slot) & ADDRESS_MASK;
		code = returns_to(walk, frame.pc, closure, &match);
		if (code && match == V8_MATCH_YES) {
			add_caller(walk, &frame, code, closure);
			return true;
		}
	}
	return false;
}

/*
 * Baseline code has builtins build and leave its frame, and no return address into it is on the
 * stack meanwhile. The frame's bytecode tells the function, but not the line.
 */
static void add_baseline_without_pc(struct walk *walk, const struct frame *frame, u64 closure)
{
	u64 bytecode = frame_word(walk, frame, FRAME_BYTECODE);
	struct v8_code *code;

	if (!v8_is_pointer(bytecode) || frame->fp - frame->sp > MAX_PUSHED_WORDS * sizeof(u64))
		return;
	code = v8_find_bytecode(walk->v8, walk->event, bytecode, closure);
	if (!code || v8_closure_runs(walk->v8, code, closure) != V8_MATCH_YES)
		return;
	managed_stack_add_step(walk->stack, v8_frame_pointer_step(walk->arch, frame->slot));
	add_functions(walk, frame, code, NO_OFFSET, closure);
}

/* The frame of a builtin that calls native code holds the stack pointer of that call. */
static bool is_exit_frame(struct walk *walk, const struct frame *frame)
{
	u64 type = frame_word(walk, frame, FRAME_CONTEXT);

	return type && type < MAX_FRAME_TYPE && frame_word(walk, frame, FRAME_EXIT_SP) == frame->sp;
}

/*
 * The spill slots that WebAssembly has not written hold the frame records of earlier calls. Without
 * a step, the unwinder would take one of those for the sign of a skipped frame.
 */
static bool is_wasm_frame(struct walk *walk, const struct frame *frame)
{
	const struct v8_layout *layout = &walk->v8->layout;
	u64 marker = frame_word(walk, frame, FRAME_CONTEXT);

	return (marker == 2U * layout->frame_type.wasm ||
		marker == 2U * layout->frame_type.wasm_to_js) &&
	       v8_is_pointer(frame_word(walk, frame, FRAME_WASM_INSTANCE));
}

static void add_frame(struct walk *walk, const struct frame *frame)
{
	u64 closure = closure_of(walk, frame);
	struct v8_code *code;

	if (!closure) {
		if (is_exit_frame(walk, frame) || is_wasm_frame(walk, frame))
			managed_stack_add_step(walk->stack,
					       v8_frame_pointer_step(walk->arch, frame->slot));
		return;
	}
	/* A call to the deoptimiser may be the last instruction. */
	code = is_interpreter_pc(walk, frame->pc) ?
		       NULL :
		       v8_find_code(walk->v8, walk->event, frame->pc - 1, closure);
	if (code && code->kind != V8_CODE_OTHER)
		add_caller(walk, frame, code, closure);
	else if (!add_interpreted(walk, frame, closure, false) && !walk->v8->scanning &&
		 !add_caller_of_builtin(walk, frame, closure))
		add_baseline_without_pc(walk, frame, closure);
}

/* The caller of a leaf that is left by @step and has no frame. */
static struct frame caller_of_frameless(struct walk *walk, const struct frame *leaf,
					const struct managed_step *step)
{
	struct frame caller = { .slot = SLOT_LINK_REGISTER,
				.sp = leaf->sp + step->caller_sp,
				.fp = leaf->fp };

	if (step->flags & STEP_RETURN_IN_REGISTER) {
		caller.pc = register_value(walk, step->return_address) & ADDRESS_MASK;
	} else {
		caller.slot = leaf->sp + step->return_address;
		caller.pc = stack_word(walk, caller.slot) & ADDRESS_MASK;
	}
	return caller;
}

static bool add_compiled_leaf(struct walk *walk, const struct frame *leaf)
{
	u64 closure = closure_of(walk, leaf);
	struct v8_code *code = v8_find_code(walk->v8, walk->event, leaf->pc, closure);
	struct managed_step step;
	struct frame caller;

	if (!code || code->kind == V8_CODE_OTHER)
		return false;
	note_running(walk, code);
	step = v8_leaf_step(walk->v8, code, leaf->pc);
	managed_stack_add_step(walk->stack, step);
	add_functions(walk, leaf, code, leaf->pc - code->start,
		      step.flags & STEP_FROM_FP ? closure : 0);
	if (!(step.flags & STEP_FROM_FP)) {
		caller = caller_of_frameless(walk, leaf, &step);
		add_frame(walk, &caller);
	}
	return true;
}

/*
 * The leaf is a builtin or native code, and the frame pointer leads to a JavaScript frame. If that
 * is not the leaf's own, the address at which it goes on is near the top of the stack.
 */
static bool add_caller_of_leaf(struct walk *walk, const struct frame *leaf, u64 closure)
{
	struct managed_step step = v8_frameless_step(walk->arch, 0);
	struct frame frame = caller_of_frameless(walk, leaf, &step);
	enum v8_match match;
	struct v8_code *code = returns_to(walk, frame.pc, closure, &match);

	/* V8's own C++ code has closures and return addresses among its variables. */
	if (code && frame.sp < leaf->fp + FRAME_FUNCTION &&
	    (match == V8_MATCH_YES || (match == V8_MATCH_UNKNOWN && code->function))) {
		note_running(walk, code);
		managed_stack_add_step(walk->stack, step);
		add_caller(walk, &frame, code, closure);
		return true;
	}
	/* The interpreter's handlers have no frames, and their time belongs to the function. */
	frame.slot = SLOT_PC;
	frame.sp = leaf->sp;
	return add_interpreted(walk, &frame, closure, true) ||
	       add_caller_of_builtin(walk, leaf, closure);
}

/* A builtin that moves arguments holds the return address in a register meanwhile. */
static bool add_caller_in_register(struct walk *walk, const struct frame *leaf, u64 closure)
{
	for (u8 reg = 0; reg < walk->arch->nr_regs; reg++) {
		struct managed_step step = { SLOT_PC, 0, reg, 0,
					     STEP_KEEPS_FP | STEP_RETURN_IN_REGISTER };
		struct frame frame = caller_of_frameless(walk, leaf, &step);
		enum v8_match match;
		struct v8_code *code = returns_to(walk, frame.pc, closure, &match);

		if (code && match == V8_MATCH_YES) {
			managed_stack_add_step(walk->stack, step);
			add_caller(walk, &frame, code, closure);
			return true;
		}
	}
	return false;
}

static void add_leaf(struct walk *walk, const struct frame *leaf)
{
	u64 closure = closure_of(walk, leaf);

	if (!add_compiled_leaf(walk, leaf) && closure && !add_caller_of_leaf(walk, leaf, closure) &&
	    !add_caller_in_register(walk, leaf, closure))
		add_baseline_without_pc(walk, leaf, closure);
}

/* Reads the frame record at @fp. Fails if it does not lead further up the snapshot. */
static bool read_caller(struct walk *walk, u64 fp, struct frame *caller)
{
	const struct frame_record *record = &walk->arch->record;

	caller->sp = fp + record->end;
	caller->slot = fp + record->return_address;
	caller->fp = stack_word(walk, fp + record->caller_fp);
	if (caller->fp < caller->sp || caller->sp < fp || caller->fp % sizeof(u64))
		return false;
	caller->pc = stack_word(walk, caller->slot) & ADDRESS_MASK;
	return stack_word(walk, caller->fp + record->return_address);
}

static bool is_in_data_page(struct walk *walk, u64 address)
{
	u64 page;

	return !v8_in_code_region(walk->v8, address) && v8_heap_of_pc(walk->v8, address, &page);
}

/*
 * Native code without frame pointers breaks the chain. The unwinder gets past it by its tables, so
 * it is offered everything above that looks like a frame record.
 */
static void scan_frames(struct walk *walk, u64 from)
{
	struct frame frame;
	u64 word;

	walk->v8->scanning = true;
	for (u64 fp = from; memory_word(&walk->memory, fp, &word); fp += sizeof(u64)) {
		/* A search for code that starts at some other object reads all its page in vain. */
		if (read_caller(walk, fp, &frame) &&
		    (!v8_is_pointer(frame.pc) || !is_in_data_page(walk, frame.pc)))
			add_frame(walk, &frame);
	}
	walk->v8->scanning = false;
}

void v8_read_frames(struct v8 *v8, const struct record *event, struct managed_stack *stack)
{
	const struct arch *arch = v8->process->arch;
	struct walk walk = { v8,
			     arch,
			     event,
			     &event->stack->user,
			     memory_of(arch, event->stack, SEGMENT_USER_STACK),
			     stack };
	struct frame frame = { register_value(&walk, arch->pc), SLOT_PC,
			       register_value(&walk, arch->sp), register_value(&walk, arch->fp) };
	struct frame caller;

	add_leaf(&walk, &frame);
	while (frame.fp >= frame.sp && read_caller(&walk, frame.fp, &caller)) {
		frame = caller;
		add_frame(&walk, &frame);
	}
	if (stack->steps.count)
		frame.sp = max(frame.sp, stack->steps.items[stack->steps.count - 1].slot);
	scan_frames(&walk, ALIGN_UP(frame.sp, sizeof(u64)));
}
