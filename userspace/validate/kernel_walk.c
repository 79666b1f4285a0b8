// SPDX-License-Identifier: GPL-2.0-only
#include "base/prefix.h"
#include "validate/kernel_walk.h"

#define WORD sizeof(u64)

/* Offsets in x86-64's struct pt_regs, and the code segments of user mode, Xen's included. */
#define X86_REGS_BP (4 * WORD)
#define X86_REGS_IP (16 * WORD)
#define X86_REGS_SP (19 * WORD)
#define X86_IS_USER_CS(cs) ((u16)(cs) == 0x33 || (u16)(cs) == 0x23 || (u16)(cs) == 0xe033)

/* An exception on arm64 makes a frame record in its struct pt_regs, this far above pc and x29. */
#define ARM64_RECORD_TO_PC (6 * WORD)
#define ARM64_RECORD_TO_FP (9 * WORD)

struct ascent {
	const struct arch *arch;
	const struct raw_stack *stack;
	const struct kernel_code *code;
	struct layout *symbols;
	u64 time;
	struct kernel_walk *out;
	struct memory memory;
	struct frame_regs regs;
	size_t guessed; /* the first frame whose caller no table gave, or SIZE_MAX */
	bool interrupted; /* the frame that @regs describe made no call */
	bool done; /* that frame is in user mode, or there is none */
};

static size_t depth(const struct ascent *ascent)
{
	return ascent->out->walk.frames.count;
}

static const struct kernel_page *page_of(const struct ascent *ascent, u64 address)
{
	return kernel_code_page(ascent->code, address, ascent->time);
}

/* Describes @address in the pc_info after the last frame's. */
static struct pc_info *next_info(struct ascent *ascent, u64 address)
{
	const struct kernel_page *page = page_of(ascent, address);
	union orc_rule *rule = &ascent->out->rules[depth(ascent)];
	struct pc_info *info = &ascent->out->pc_cache[depth(ascent)];
	u64 start;
	const u8 *row = page ? kernel_page_row(page, address, &start) : NULL;
	enum orc_type type = row ? orc_rule(page->layout, row, rule) : ORC_UNDEFINED;

	*info = (struct pc_info){ .kind = PC_KERNEL,
				  .address = address,
				  .offset = address,
				  .mapping = layout_find(ascent->symbols, address),
				  .entry = type == ORC_END ||
					   (page && (page->flags & KERNEL_PAGE_FREED)) };
	if (type == ORC_CALL || type == ORC_REGS || type == ORC_IRET) {
		rule->rule.function_start = start;
		info->rule = &rule->rule;
		info->sigreturn = type != ORC_CALL;
	}
	return info;
}

static bool starts(const struct ascent *ascent, u64 address, const char *prefix)
{
	const struct mapping *symbol = layout_find(ascent->symbols, address);

	return symbol && address - symbol->start <= 4 /* an endbr64 */ &&
	       starts_with(symbol->symbol, prefix);
}

/* ftrace, static calls and kprobes turn a call into these while its callee runs. */
static bool was_call(const struct ascent *ascent, const u8 *text, size_t size)
{
	static const u8 x86_nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	static const u8 x86_return_0[] = { 0x2e, 0x2e, 0x2e, 0x31, 0xc0 };
	static const u8 arm64_nop[] = { 0x1f, 0x20, 0x03, 0xd5 };
	const u8 *end = text + size;

	if (size < sizeof(x86_nop))
		return false;
	if (ascent->arch == &arch_arm64)
		return !memcmp(end - sizeof(arm64_nop), arm64_nop, sizeof(arm64_nop));
	text = end - sizeof(x86_nop);
	return !memcmp(text, x86_nop, sizeof(x86_nop)) ||
	       !memcmp(text, x86_return_0, sizeof(x86_return_0)) ||
	       (text[0] == 0xcc && memcmp(text, text + 1, sizeof(x86_nop) - 1) != 0);
}

static enum step_fault check_return(struct ascent *ascent, u64 address)
{
	const struct kernel_page *page = page_of(ascent, address - 1);
	struct pc_info *info = next_info(ascent, address - 1);
	u8 text[MAX_INSN_SIZE];
	size_t size = sizeof(text);
	struct insn call;

	/* A new task returns to the start of this function. */
	if (starts(ascent, address, "ret_from_fork")) {
		next_info(ascent, address)->call = CALL_PLANTED;
		return FAULT_NONE;
	}
	if (!page)
		return FAULT_NOT_CODE;
	if (!page_of(ascent, address - size))
		size = (address - 1) % KERNEL_PAGE_SIZE + 1;
	if (kernel_code_read(ascent->code, address - size, ascent->time, text, size) != size) {
		info->call = CALL_NO_TEXT;
	} else if (ascent->arch->call_before(text, size, address, &call)) {
		info->call = call.target ? CALL_DIRECT : CALL_INDIRECT;
		info->call_target = call.target;
	} else if (info->entry || was_call(ascent, text, size)) {
		info->call = CALL_PLANTED;
	} else {
		return FAULT_NO_CALL;
	}
	return FAULT_NONE;
}

/* What the kernel's chain has for the frame to come, or 0. */
static u64 kernels_caller(const struct ascent *ascent)
{
	return depth(ascent) < ascent->stack->nr_kernel ? ascent->stack->kernel[depth(ascent)] : 0;
}

/* The function graph tracer and return probes plant these, and keep the real one in the task. */
static bool is_hooked_return(const struct ascent *ascent, u64 address)
{
	return starts(ascent, address, "return_to_handler") ||
	       starts(ascent, address, "arch_rethook_trampoline") ||
	       starts(ascent, address, "__kretprobe_trampoline");
}

static enum step_fault check_caller(struct ascent *ascent, struct step *step)
{
	if (is_hooked_return(ascent, step->return_address)) {
		if (!kernels_caller(ascent) || is_hooked_return(ascent, kernels_caller(ascent)))
			return FAULT_NO_REGISTER;
		step->return_address = kernels_caller(ascent);
	}
	if (!ascent->interrupted)
		return check_return(ascent, step->return_address);
	next_info(ascent, step->return_address);
	return step->return_address >> 63 ? FAULT_NONE : FAULT_NOT_CODE;
}

static bool returns_to_user(struct ascent *ascent, const struct step *step)
{
	u64 cs;

	return !(step->return_address >> 63) &&
	       memory_word(&ascent->memory, step->return_slot + WORD, &cs) &&
	       (X86_IS_USER_CS(cs) || (!cs && !step->return_address && !kernels_caller(ascent)));
}

/* On one stack SP must rise. Each stack is a segment of its own, and they lie in any order. */
static bool sp_falls(struct ascent *ascent, u64 from, u64 to)
{
	return to <= from && memory_seek(&ascent->memory, from) &&
	       segment_holds_word(&ascent->memory.recent, to);
}

static enum step_fault by_rule(struct ascent *ascent, struct unwind_frame *frame)
{
	const struct pc_info *info = frame->info;
	const struct arch *arch = ascent->arch;
	struct frame_regs regs = ascent->regs;
	enum step_fault fault = step_locate(info->rule, &regs, &ascent->memory, &frame->step);

	if (fault == FAULT_NO_BYTES && info->rule->cfa.base == arch->sp &&
	    frame->step.return_slot && frame->step.return_slot < frame->sp && !info->rule->cfa.load)
		return FAULT_SP_NOT_RISING;
	if (fault)
		return fault;
	ascent->done = info->sigreturn && returns_to_user(ascent, &frame->step);
	if (ascent->done)
		return FAULT_NONE;
	ascent->interrupted = info->rule->signal;
	step_restore(arch, info->rule, &frame->step, &ascent->memory, &regs);
	if (sp_falls(ascent, frame->sp, regs.value[arch->sp]))
		return FAULT_SP_NOT_RISING;
	fault = check_caller(ascent, &frame->step);
	if (fault)
		return fault;
	/* Entry code that has pushed no registers yet has changed none either. */
	if (info->sigreturn && frame->interrupted)
		regs.valid |= ascent->regs.valid;
	regs.value[arch->pc] = frame->step.return_address;
	ascent->regs = regs;
	frame->method = info->sigreturn ? METHOD_SIGNAL : METHOD_RULE;
	return FAULT_NONE;
}

/* The code of a signed return address lies above the 48 or 39 bits that the kernel uses. */
static u64 strip_signature(const struct ascent *ascent, u64 address)
{
	u64 wide = address | ~(BIT(48) - 1), narrow = address | ~(BIT(39) - 1);

	if (ascent->arch != &arch_arm64 || !(address & BIT(55)))
		return address;
	return page_of(ascent, wide - 1) || !page_of(ascent, narrow - 1) ? wide : narrow;
}

static bool is_exception_record(struct ascent *ascent, u64 record, u64 caller_fp, u64 address)
{
	u64 pc, fp;

	return ascent->arch == &arch_arm64 &&
	       memory_word(&ascent->memory, record - ARM64_RECORD_TO_PC, &pc) && pc == address &&
	       memory_word(&ascent->memory, record - ARM64_RECORD_TO_FP, &fp) && fp == caller_fp;
}

static enum step_fault by_frame_pointer(struct ascent *ascent, struct unwind_frame *frame)
{
	/* x86-64's entry code points BP to its struct pt_regs, plus one (ENCODE_FRAME_POINTER). */
	bool encoded = ascent->arch == &arch_x86_64 && (frame->fp & 1);
	u64 record = frame->fp - encoded, caller_fp;
	struct step *step = &frame->step;
	enum step_fault fault;

	ascent->done = !frame->fp && ascent->out->frame_pointers;
	if (ascent->done)
		return FAULT_NONE;
	if (record % WORD || !(record >> 63))
		return FAULT_NO_FRAME;
	*step = (struct step){ .cfa = record + 2 * WORD,
			       .return_slot = record + (encoded ? X86_REGS_IP : WORD) };
	if (!memory_word(&ascent->memory, record + (encoded ? X86_REGS_BP : 0), &caller_fp) ||
	    !memory_word(&ascent->memory, step->return_slot, &step->return_address) ||
	    (encoded && !memory_word(&ascent->memory, record + X86_REGS_SP, &step->cfa)))
		return FAULT_NO_BYTES;
	ascent->done =
		encoded ? returns_to_user(ascent, step) : !caller_fp && !step->return_address;
	if (ascent->done)
		return FAULT_NONE;
	if (sp_falls(ascent, frame->sp, step->cfa))
		return FAULT_SP_NOT_RISING;
	ascent->interrupted =
		encoded || is_exception_record(ascent, record, caller_fp, step->return_address);
	step->return_address = strip_signature(ascent, step->return_address);
	fault = check_caller(ascent, step);
	if (fault)
		return fault;
	ascent->regs.valid = 0;
	frame_regs_set(&ascent->regs, ascent->arch->fp, caller_fp);
	frame_regs_set(&ascent->regs, ascent->arch->sp, step->cfa);
	frame_regs_set(&ascent->regs, ascent->arch->pc, step->return_address);
	frame->method = ascent->interrupted ? METHOD_SIGNAL : METHOD_FRAME_POINTER;
	return FAULT_NONE;
}

/* Looks on the stack for the caller that the kernel found, as it can in an ftrace trampoline. */
static bool by_kernels_word(struct ascent *ascent, struct unwind_frame *frame)
{
	u64 wanted = kernels_caller(ascent), slot = frame->sp, word = 0;

	while (wanted && memory_word(&ascent->memory, slot, &word) && word != wanted)
		slot += WORD;
	if (!wanted || word != wanted || check_return(ascent, wanted))
		return false;
	frame->step =
		(struct step){ .cfa = slot + WORD, .return_address = word, .return_slot = slot };
	frame->method = METHOD_SCAN;
	ascent->interrupted = false;
	ascent->regs.valid &= BIT(ascent->arch->fp);
	frame_regs_set(&ascent->regs, ascent->arch->sp, slot + WORD);
	frame_regs_set(&ascent->regs, ascent->arch->pc, word);
	return true;
}

/* BPF programs and trampolines have no rows. Like the kernel, hope that they have a frame. */
static enum step_fault by_guess(struct ascent *ascent, struct unwind_frame *frame)
{
	const struct frame_regs regs = ascent->regs;
	enum step_fault fault = by_frame_pointer(ascent, frame);
	u64 wanted = kernels_caller(ascent);

	ascent->guessed = min(ascent->guessed, depth(ascent) - 1);
	if (!fault && !ascent->done && (!wanted || wanted == frame->step.return_address))
		return FAULT_NONE;
	ascent->regs = regs;
	ascent->done = false;
	frame->method = METHOD_NONE;
	frame->fault = FAULT_NO_FRAME;
	return by_kernels_word(ascent, frame) ? FAULT_NONE : FAULT_NO_FRAME;
}

/* x86-64 fills the place of a freed BPF program with int3. */
static bool is_erased(const struct ascent *ascent, u64 address)
{
	const struct mapping *symbol = layout_find(ascent->symbols, address - 1);
	u64 text = 0;

	kernel_code_read(ascent->code, address - WORD, ascent->time, (u8 *)&text, WORD);
	return text == 0xcccccccccccccccc && (!symbol || symbol->path[0]);
}

/* Is the fault of the last frame perhaps only a gap in the trace? */
static bool is_excused(const struct ascent *ascent, const struct unwind_frame *last)
{
	const struct kernel_page *page = page_of(ascent, last->step.return_address - 1);

	if (last->fault == FAULT_NO_REGISTER || (page && kernel_page_in_doubt(page, ascent->time)))
		return true;
	if (last->fault == FAULT_NO_BYTES)
		return kernels_caller(ascent) ||
		       (ascent->stack->flags & TRACECAP_STACK_SNAPSHOT_CUT);
	/* The kernel takes it for code, so it is a module or a program that has since gone. */
	if (kernels_caller(ascent) && last->step.return_address == kernels_caller(ascent) &&
	    (last->fault == FAULT_NOT_CODE || is_erased(ascent, last->step.return_address)))
		return true;
	/* After a guess, the kernel may know better. */
	if (ascent->guessed != SIZE_MAX && kernels_caller(ascent))
		return true;
	array_for_each(frame, &ascent->out->walk.frames) {
		page = page_of(ascent, frame->info->address);
		if (!page || kernel_page_in_doubt(page, ascent->time))
			return true;
	}
	return false;
}

static enum unwind_end ascend(struct ascent *ascent)
{
	struct kernel_walk *out = ascent->out;
	const struct arch *arch = ascent->arch;

	while (depth(ascent) < MAX_KERNEL_FRAMES) {
		struct pc_info *info = &out->pc_cache[depth(ascent)];
		struct unwind_frame *frame = &out->walk.frames.items[out->walk.frames.count++];
		enum step_fault fault;

		*frame = (struct unwind_frame){ .info = info,
						.pc = ascent->regs.value[arch->pc],
						.sp = ascent->regs.value[arch->sp],
						.fp = ascent->regs.value[arch->fp],
						.interrupted = ascent->interrupted };
		if (info->entry)
			return END_ROOT;
		if (info->rule)
			fault = by_rule(ascent, frame);
		else if (out->frame_pointers)
			fault = by_frame_pointer(ascent, frame);
		else
			fault = by_guess(ascent, frame);
		if (fault) {
			frame->fault = fault;
			return is_excused(ascent, frame) ? END_NO_EVIDENCE : END_FAULT;
		}
		if (ascent->done)
			return END_ROOT;
	}
	return END_DEPTH_LIMIT;
}

static void compare_with_kernel(const struct ascent *ascent)
{
	const struct raw_stack *stack = ascent->stack;
	struct kernel_walk *out = ascent->out;
	const struct unwind_frame *frames = out->walk.frames.items;
	size_t agreed = 0;

	while (agreed < min(depth(ascent), (size_t)stack->nr_kernel) &&
	       frames[agreed].pc == stack->kernel[agreed])
		agreed++;
	out->agreed = agreed;
	if (!agreed || agreed > ascent->guessed)
		return;
	for (size_t i = 0; i < min(agreed + 1, depth(ascent)); i++) {
		const struct kernel_page *page = page_of(ascent, frames[i].info->address);

		/* The kernel does not take its freed init text for code. */
		if (!page || kernel_page_in_doubt(page, ascent->time) ||
		    (page->flags & KERNEL_PAGE_FREED))
			return;
	}
	if (agreed == depth(ascent))
		out->mismatch = out->walk.end == END_ROOT && agreed < stack->nr_kernel;
	else
		out->mismatch =
			agreed < stack->nr_kernel ||
			!(stack->flags & (TRACECAP_STACK_KERNEL_LIMIT | STACK_NO_KERNEL_CHAIN));
}

int walk_kernel(const struct unwind_input *input, const struct kernel_code *code,
		struct layout *symbols, struct kernel_walk *second)
{
	const struct arch *arch = input->pc_cache->arch;
	struct unwind_result *walk = &second->walk;
	const struct kernel_page *page;
	struct ascent ascent = { .arch = arch,
				 .stack = input->stack,
				 .code = code,
				 .symbols = symbols,
				 .time = input->time,
				 .out = second,
				 .memory = memory_of(input->stack, TRACECAP_SEGMENT_KERNEL),
				 .guessed = SIZE_MAX,
				 .interrupted = true };
	u64 needed = arch ? BIT(arch->pc) | BIT(arch->sp) | BIT(arch->fp) : 0;

	walk->frames.count = 0;
	second->mismatch = false;
	if (!arch || (ascent.stack->kernel_regs.valid & needed) != needed ||
	    kernel_code_is_empty(code))
		return 0;
	if (!array_reserve(&walk->frames, MAX_KERNEL_FRAMES))
		return -ENOMEM;
	frame_regs_load(&ascent.regs, arch, &ascent.stack->kernel_regs);
	page = page_of(&ascent, next_info(&ascent, ascent.regs.value[arch->pc])->address);
	second->frame_pointers =
		page ? page->flags & KERNEL_PAGE_FRAME_POINTERS : arch != &arch_x86_64;
	walk->end = ascend(&ascent);
	compare_with_kernel(&ascent);

	if (second->mismatch || walk->end == END_FAULT)
		walk->verdict = TRACEDEC_BROKEN;
	else if (walk->end == END_ROOT)
		walk->verdict = TRACEDEC_COMPLETE;
	else
		walk->verdict =
			walk->end == END_DEPTH_LIMIT ? TRACEDEC_TRUNCATED : TRACEDEC_UNCHECKED;
	array_for_each(frame, &walk->frames)
		if (frame->method == METHOD_SCAN && walk->verdict == TRACEDEC_COMPLETE)
			walk->verdict = TRACEDEC_RECOVERED;
	return 0;
}
