// SPDX-License-Identifier: GPL-2.0-only
/* The unwinder on arbitrary rules, registers, chains and stacks. */
#include "support/fake_process.h"
#include "base/cursor.h"

#define NR_PCS 16
#define MAX_WORDS 128
#define MAX_CHAIN 8

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

/* Few random words point anywhere, so most are made to point into the code or the stack. */
static u64 take_word(struct cursor *cur)
{
	u8 choice = cursor_u8(cur);

	if (choice < 96)
		return FAKE_CODE + choice % (NR_PCS + 2);
	if (choice < 240)
		return FAKE_STACK + (choice - 96) * sizeof(u64);
	return cursor_u64(cur);
}

static struct rule_value take_value(struct fake_process *process, struct cursor *cur)
{
	const struct arch *arch = process->pc_cache.arch;
	struct rule_value value = { .reg = cursor_u8(cur) % (MAX_REGS + 2) };
	struct rule_op *ops;

	value.base = cursor_u8(cur);
	/* Nearly all real rules have one of these. */
	if (value.base >= MAX_REGS && value.base < RULE_BASE_UNDEFINED)
		value.base = (u8[]){ arch->sp, arch->fp, RULE_BASE_CFA }[value.base % 3];
	value.load = cursor_u8(cur) & 1;
	value.offset = (s8)cursor_u8(cur) * 4;
	if (value.base != RULE_BASE_EXPRESSION)
		return value;
	value.nr_ops = cursor_u8(cur) % 48;
	ops = arena_alloc(&process->pc_cache.arena, value.nr_ops * sizeof(*ops));
	for (u8 i = 0; i < value.nr_ops; i++) {
		ops[i].code = cursor_u8(cur);
		ops[i].operand = cursor_varint(cur);
		ops[i].operand2 = ops[i].operand >> 8;
	}
	value.ops = ops;
	return value;
}

static void take_pc_info(struct fake_process *process, struct cursor *cur, struct pc_info *info)
{
	u8 flags = cursor_u8(cur);
	struct rule *rule;

	info->call = cursor_u8(cur) % (CALL_NO_TEXT + 1);
	info->entry = flags & 1;
	info->sigreturn = flags & 2;
	info->switches_stack = flags & 4;
	info->injected = flags & 8;
	if (flags & 16)
		return;
	rule = fake_rule(process, flags >> 6);
	rule->signal = flags & 32;
	rule->cfa = take_value(process, cur);
	rule->return_address = take_value(process, cur);
	for (u8 i = 0; i < rule->nr_saved; i++)
		rule->saved[i] = take_value(process, cur);
	info->rule = rule;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct arch *const machines[] = { &arch_x86_64, &arch_arm64, NULL,
						&arch_i386,   &arch_arm,   &arch_riscv64 };
	struct cursor cur = cursor_over(data, size);
	u64 regs[MAX_REGS], chain[MAX_CHAIN], words[MAX_WORDS];
	struct segment segment = { .address = FAKE_STACK, .data = (const u8 *)words };
	struct raw_stack stack = { .chain = chain, .segments = &segment, .user.values = regs };
	struct fake_process process;

	fake_process_open(&process, machines[cursor_u8(&cur) % ARRAY_SIZE(machines)]);
	stack.flags = cursor_u32(&cur) & ~STACK_NAMED;
	stack.user.valid = ~cursor_u64(&cur) & (BIT(MAX_REGS) - 1);
	stack.nr_segments = !(cursor_u8(&cur) & 1);
	stack.nr_chain = cursor_u8(&cur) % MAX_CHAIN;
	for (u32 i = 0; i < MAX_REGS; i++)
		regs[i] = take_word(&cur);
	for (u32 i = 0; i < stack.nr_chain; i++)
		chain[i] = take_word(&cur);
	for (u32 i = 0; process.pc_cache.arch && i < NR_PCS; i++)
		take_pc_info(&process, &cur, fake_pc_info(&process, FAKE_CODE + i));
	for (; segment.size < sizeof(words) && cursor_left(&cur); segment.size += sizeof(u64))
		words[segment.size / sizeof(u64)] = take_word(&cur);

	fake_process_unwind(&process, &stack, 0);
	/* A stack that needed a guess, or did not reach a root, is never called complete. */
	array_for_each(frame, &process.walk.frames) {
		if (process.walk.verdict == TRACEDEC_COMPLETE &&
		    (frame->method == METHOD_SCAN || process.walk.end != END_ROOT))
			abort();
	}
	fake_process_close(&process);
	return 0;
}
