// SPDX-License-Identifier: GPL-2.0-only
/* Following code to its return, to learn where its caller's registers are. */
#include "base/buffer.h"
#include "unwind/code/emulate_return.h"

#include <kselftest_harness.h>

#define RBX 3
#define RSP 7

/* Fills in @fields words of an object, restores %rbx, and goes on as a tail call would. */
static struct symbolic_value rbx_after(u8 fields)
{
	static const u8 tail[] = {
		0x5b, /* pop %rbx */
		0x50, /* push %rax */
		0x53, /* push %rbx */
		0x5b, /* pop %rbx */
		0x58, /* pop %rax */
		0xc3, /* ret */
	};
	struct code_view code = { .arch = &arch_x86_64, .start = 0x1000 };
	struct return_state at_return;
	struct buffer text = {};

	for (u8 field = 0; field < fields; field++)
		buffer_append(&text, (u8[]){ 0x48, 0x89, 0x57, field }, 4); /* mov %rdx,n(%rdi) */
	buffer_append(&text, tail, sizeof(tail));
	code.text = text.data;
	code.size = text.size;
	emulate_return(&code, code.start, false, &at_return);
	buffer_free(&text);
	return at_return.returns ? at_return.regs[RBX] : (struct symbolic_value){ .base = NO_REG };
}

static bool is_top_of_stack(struct symbolic_value value)
{
	return value.base == RSP && value.load && !value.offset;
}

TEST(a_register_is_followed_through_a_second_save)
{
	EXPECT_TRUE(is_top_of_stack(rbx_after(2)));
}

TEST(after_more_stores_than_it_can_note_it_is_right_or_does_not_know)
{
	for (u8 fields = 0; fields < 100; fields++) {
		struct symbolic_value rbx = rbx_after(fields);

		EXPECT_TRUE(is_top_of_stack(rbx) || rbx.base == NO_REG);
	}
}

TEST(a_path_that_runs_into_a_prologue_does_not_hide_the_return)
{
	static const u32 text[] = {
		0xe92d4010, /* entry: push {r4, lr} */
		0xea000003, /* b exit */
		0x0a000001, /* start: beq 1f */
		0xeb000100, /* bl abort */
		0xeafffffa, /* a literal, which reads as "b entry" */
		0xeaffffff, /* 1: b exit */
		0xe8bd8010, /* exit: pop {r4, pc} */
	};
	const struct code_view code = {
		.arch = &arch_arm, .text = (const u8 *)text, .start = 0x1000, .size = sizeof(text)
	};
	struct return_state at_return;

	emulate_exit(&code, code.start + 2 * sizeof(*text), false, &at_return);
	ASSERT_TRUE(at_return.returns);
	EXPECT_EQ(8, at_return.regs[arch_arm.sp].offset);
}

TEST_HARNESS_MAIN
