// SPDX-License-Identifier: GPL-2.0-only
/* The unwinder's choices and verdicts, on stacks that are built word by word. */
#include <dwarf.h>

#include "support/fake_process.h"
#include "unwind/expression.h"

#include <kselftest_harness.h>

/* Addresses in four functions. Those of callers are return addresses. */
#define LEAF (FAKE_CODE + 0x100)
#define MIDDLE (FAKE_CODE + 0x200)
#define OUTER (FAKE_CODE + 0x300)
#define ROOT (FAKE_CODE + 0x400)
#define WORD(index) (FAKE_STACK + 8 * (index))

FIXTURE(unwind)
{
	struct fake_process process;
	u64 words[32];
	u64 regs[MAX_REGS];
	struct segment segment;
	struct raw_stack stack;
};

static struct rule *give_rule(struct fake_process *process, u64 pc_address, u8 cfa_base,
			      s32 cfa_offset)
{
	struct pc_info *info = fake_pc_info(process, pc_address);
	bool framed = cfa_base == process->pc_cache.arch->fp;
	struct rule *rule = fake_rule(process, framed);

	rule->cfa = (struct rule_value){ .base = cfa_base, .offset = cfa_offset };
	rule->return_address =
		(struct rule_value){ .base = RULE_BASE_CFA, .load = true, .offset = -8 };
	if (framed)
		rule->saved[0] =
			(struct rule_value){ cfa_base, RULE_BASE_CFA, true, .offset = -16 };
	info->rule = rule;
	info->call = CALL_DIRECT;
	return rule;
}

static void use_machine(FIXTURE_DATA(unwind) * self, const struct arch *arch)
{
	fake_process_open(&self->process, arch);
	memset(self->regs, 0, sizeof(self->regs));
	self->regs[arch->pc] = LEAF;
	self->regs[arch->sp] = FAKE_STACK;
	self->stack.user = (struct registers){ self->regs, BIT(arch->nr_regs) - 1 };
	give_rule(&self->process, ROOT - 1, arch->sp, 8)->return_address.base = RULE_BASE_UNDEFINED;
}

FIXTURE_SETUP(unwind)
{
	memset(self->words, 0, sizeof(self->words));
	self->segment = (struct segment){ FAKE_STACK, (u8 *)self->words, sizeof(self->words) };
	self->stack = (struct raw_stack){ .segments = &self->segment, .nr_segments = 1 };
	use_machine(self, &arch_x86_64);
}

FIXTURE_TEARDOWN(unwind)
{
	fake_process_close(&self->process);
}

#define SP (self->process.pc_cache.arch->sp)
#define FP (self->process.pc_cache.arch->fp)

#define EXPECT_WALK(expected_verdict, ...)                                        \
	do {                                                                      \
		const u64 pcs[] = { __VA_ARGS__ };                                \
		fake_process_unwind(&self->process, &self->stack, BIT(52));       \
		EXPECT_EQ(expected_verdict, self->process.walk.verdict);          \
		ASSERT_EQ(ARRAY_SIZE(pcs), self->process.walk.frames.count);      \
		for (size_t i = 0; i < ARRAY_SIZE(pcs); i++)                      \
			EXPECT_EQ(pcs[i], self->process.walk.frames.items[i].pc); \
	} while (0)

TEST_F(unwind, rules_and_frame_pointers_mix_frame_by_frame)
{
	give_rule(&self->process, LEAF, SP, 16);
	self->words[1] = MIDDLE; /* which has no rule, but a frame at word 4 */
	self->regs[FP] = WORD(4);
	self->words[4] = WORD(9);
	self->words[5] = OUTER;
	give_rule(&self->process, OUTER - 1, FP, 16);
	self->words[10] = ROOT;
	EXPECT_WALK(TRACEDEC_COMPLETE, LEAF, MIDDLE, OUTER, ROOT);
}

TEST_F(unwind, the_scan_passes_over_a_stale_return_address)
{
	give_rule(&self->process, MIDDLE - 1, SP, 16);
	give_rule(&self->process, OUTER - 1, SP, 24);
	self->words[2] = MIDDLE; /* its caller would be word 4, which is zero */
	self->words[6] = OUTER;
	self->words[9] = ROOT;
	EXPECT_WALK(TRACEDEC_RECOVERED, LEAF, OUTER, ROOT);
}

TEST_F(unwind, a_frame_pointer_of_the_caller_does_not_hide_the_caller)
{
	give_rule(&self->process, MIDDLE - 1, FP, 16);
	self->words[0] = MIDDLE;
	self->regs[FP] = WORD(3);
	self->words[4] = ROOT;
	EXPECT_WALK(TRACEDEC_RECOVERED, LEAF, MIDDLE, ROOT);
}

TEST_F(unwind, a_return_address_that_follows_no_call_breaks_the_stack)
{
	give_rule(&self->process, LEAF, SP, 8);
	fake_pc_info(&self->process, MIDDLE - 1)->call = CALL_NONE;
	self->words[0] = MIDDLE;
	EXPECT_WALK(TRACEDEC_BROKEN, LEAF);
	EXPECT_EQ(FAULT_NO_CALL, self->process.walk.frames.items[0].fault);
}

TEST_F(unwind, a_rule_that_does_not_rise_cannot_loop)
{
	give_rule(&self->process, LEAF, SP, 8);
	give_rule(&self->process, MIDDLE - 1, SP, 0);
	self->words[0] = MIDDLE;
	EXPECT_WALK(TRACEDEC_BROKEN, LEAF, MIDDLE);
}

TEST_F(unwind, running_out_of_bytes_is_truncation_only_at_a_limit)
{
	give_rule(&self->process, LEAF, SP, 1024);
	EXPECT_WALK(TRACEDEC_BROKEN, LEAF);
	self->stack.flags = TRACECAP_STACK_SNAPSHOT_LIMIT;
	EXPECT_WALK(TRACEDEC_TRUNCATED, LEAF);
}

TEST_F(unwind, the_chain_goes_on_where_the_snapshot_ends)
{
	const u64 chain[] = { MIDDLE, OUTER, ROOT };

	give_rule(&self->process, LEAF, FP, 16);
	give_rule(&self->process, MIDDLE - 1, FP, 16);
	give_rule(&self->process, OUTER - 1, FP, 16);
	self->regs[FP] = WORD(2);
	self->words[2] = WORD(5000);
	self->words[3] = MIDDLE;
	self->stack.flags = TRACECAP_STACK_NO_TOP;
	self->stack.chain = chain;
	self->stack.nr_chain = ARRAY_SIZE(chain);
	EXPECT_WALK(TRACEDEC_COMPLETE, LEAF, MIDDLE, OUTER, ROOT);
}

TEST_F(unwind, a_chain_that_skips_a_caller_is_not_called_complete)
{
	const u64 chain[] = { OUTER, ROOT };

	give_rule(&self->process, LEAF, SP, 8);
	give_rule(&self->process, OUTER - 1, FP, 16);
	self->stack.nr_segments = 0;
	self->stack.chain = chain;
	self->stack.nr_chain = ARRAY_SIZE(chain);
	EXPECT_WALK(TRACEDEC_UNCHECKED, LEAF, OUTER, ROOT);
	self->stack.nr_chain = 1;
	self->stack.flags = TRACECAP_STACK_CHAIN_LIMIT;
	EXPECT_WALK(TRACEDEC_TRUNCATED, LEAF, OUTER);
}

TEST_F(unwind, an_arm64_leaf_returns_by_its_link_register_and_signatures_are_stripped)
{
	fake_process_close(&self->process);
	use_machine(self, &arch_arm64);
	give_rule(&self->process, LEAF, SP, 0)->return_address =
		(struct rule_value){ .base = arch_arm64.lr };
	self->regs[arch_arm64.lr] = MIDDLE;
	give_rule(&self->process, MIDDLE - 1, SP, 32);
	self->words[3] = ROOT | BIT(52);
	EXPECT_WALK(TRACEDEC_COMPLETE, LEAF, MIDDLE, ROOT);
}

TEST(the_expression_of_a_plt_entry_knows_when_its_push_has_run)
{
	const struct rule_op ops[] = {
		{ DW_OP_breg7, 8 }, { DW_OP_breg16 }, { DW_OP_lit15 },
		{ DW_OP_and },	    { DW_OP_lit11 },  { DW_OP_ge },
		{ DW_OP_lit3 },	    { DW_OP_shl },    { DW_OP_plus },
	};
	const struct rule_value how = { .nr_ops = ARRAY_SIZE(ops), .ops = ops };
	struct frame_regs regs = {};
	struct memory memory = { .word_size = 8 };
	u64 cfa;

	frame_regs_set(&regs, 7, 1000);
	EXPECT_EQ(FAULT_NO_REGISTER, expression_evaluate(&how, &regs, &memory, 0, &cfa));
	frame_regs_set(&regs, 16, 0x1026);
	ASSERT_EQ(FAULT_NONE, expression_evaluate(&how, &regs, &memory, 0, &cfa));
	EXPECT_EQ(1008, cfa);
	frame_regs_set(&regs, 16, 0x102b);
	ASSERT_EQ(FAULT_NONE, expression_evaluate(&how, &regs, &memory, 0, &cfa));
	EXPECT_EQ(1016, cfa);
}

TEST_HARNESS_MAIN
