// SPDX-License-Identifier: GPL-2.0-only
/* The instruction decoders, against encodings that an assembler produced. */
#include <signal.h>
#include <ucontext.h>

#include "arch/arch.h"

#include <kselftest_harness.h>

#define AT 0x10000
#define BYTES(text) (const u8 *)(text), sizeof(text) - 1

struct expected {
	enum insn_kind kind;
	u64 written;
	s64 sp_change;
	s64 distance;
};

static bool matches(const struct insn *insn, const struct expected *want)
{
	return insn->kind == want->kind && insn->written == want->written &&
	       insn->sp_change == want->sp_change &&
	       insn->target == (want->distance ? (u64)(AT + want->distance) : 0);
}

#define IS(kind_, ...) ((struct expected){ .kind = INSN_##kind_, __VA_ARGS__ })

TEST(x86_64_instructions_show_their_effect_on_the_frame)
{
	const u64 ax = BIT(0), bx = BIT(3), fp = BIT(6), sp = BIT(7);
	const struct {
		const char *text;
		const u8 *code;
		size_t size;
		struct expected want;
	} cases[] = {
		{ "push %rbp", BYTES("\x55"), IS(OTHER, sp, -8) },
		{ "pop %rbx", BYTES("\x5b"), IS(OTHER, sp | bx, 8) },
		{ "popfq", BYTES("\x9d"), IS(OTHER, sp, 8) },
		{ "pop %rbp", BYTES("\x5d"), IS(POP_FRAME, sp | fp, 8) },
		{ "leave", BYTES("\xc9"), IS(POP_FRAME, sp | fp) },
		{ "mov %rsp,%rbp", BYTES("\x48\x89\xe5"), IS(SET_FRAME, fp) },
		{ "lea 16(%rsp),%rbp", BYTES("\x48\x8d\x6c\x24\x10"), IS(SET_FRAME, fp) },
		{ "xor %ebp,%ebp", BYTES("\x31\xed"), IS(OTHER, fp) },
		{ "sub $-128,%rsp", BYTES("\x48\x83\xec\x80"), IS(OTHER, sp, 128) },
		{ "lea -8(%rsp),%rsp", BYTES("\x48\x8d\x64\x24\xf8"), IS(OTHER, sp, -8) },
		{ "and $-32,%rsp", BYTES("\x48\x83\xe4\xe0"), IS(OTHER, sp) },
		{ "mov $1,%ah", BYTES("\xb4\x01"), IS(OTHER, ax) },
		{ "call .+21", BYTES("\xe8\x10\0\0\0"), IS(CALL, sp, 0, 21) },
		{ "call *0(%rip)", BYTES("\xff\x15\0\0\0\0"), IS(CALL, sp) },
		{ "notrack jmp *%rax", BYTES("\x3e\xff\xe0"), IS(JUMP) },
		{ "jne .-2", BYTES("\x75\xfc"), IS(BRANCH, 0, 0, -2) },
		{ "repz ret", BYTES("\xf3\xc3"), IS(RETURN, sp, 8) },
		{ "endbr64", BYTES("\xf3\x0f\x1e\xfa"), IS(PAD) },
	};
	struct insn insn;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_TRUE(arch_x86_64.decode(cases[i].code, cases[i].size, AT, &insn));
		EXPECT_TRUE(insn.size == cases[i].size && matches(&insn, &cases[i].want))
		TH_LOG("%s", cases[i].text);
		EXPECT_FALSE(arch_x86_64.decode(cases[i].code, cases[i].size - 1, AT, &insn));
	}
}

TEST(x86_64_looking_back_agrees_with_zydis_on_every_indirect_form)
{
	for (unsigned int operand = 0; operand <= 0xffff; operand++) {
		u8 code[] = { 0xff, operand >> 8, operand, 1, 2, 3, 4 };
		struct insn ahead, back;

		if (code[1] == 0xff || code[2] == 0xff || code[1] == 0xe8 || code[2] == 0xe8 ||
		    !arch_x86_64.decode(code, sizeof(code), AT, &ahead))
			continue;
		/* No compiler emits a far call, FF /3. */
		ASSERT_EQ(ahead.kind == INSN_CALL && !(code[1] & 8),
			  arch_x86_64.call_before(code, ahead.size, AT, &back));
		ASSERT_FALSE(arch_x86_64.call_before(code, ahead.size - 1, AT, &back));
	}
}

TEST(x86_64_an_e8_in_the_instruction_before_an_indirect_call_is_no_direct_call)
{
	struct insn insn;

	ASSERT_TRUE(arch_x86_64.call_before(BYTES("\x48\x89\xe8\x41\xff\x50\x10"), AT, &insn));
	EXPECT_EQ(0, insn.target);
	ASSERT_TRUE(arch_x86_64.call_before(BYTES("\xe8\xf0\xff\xff\xff"), AT, &insn));
	EXPECT_EQ(AT - 16, insn.target);
}

TEST(arm64_instructions_show_their_effect_on_the_frame)
{
	const u64 fp = BIT(29), lr = BIT(30), sp = BIT(31);
	const struct {
		const char *text;
		u32 word;
		struct expected want;
	} cases[] = {
		{ "bl .-8", 0x97fffffe, IS(CALL, lr, 0, -8) },
		{ "blr x3", 0xd63f0060, IS(CALL, lr) },
		{ "blraa x1, x2", 0xd73f0822, IS(CALL, lr) },
		{ "blrabz x4", 0xd63f0c9f, IS(CALL, lr) },
		{ "b .+16", 0x14000004, IS(JUMP, 0, 0, 16) },
		{ "braaz x17", 0xd61f0a3f, IS(JUMP) },
		{ "ret", 0xd65f03c0, IS(RETURN) },
		{ "retaa", 0xd65f0bff, IS(RETURN) },
		{ "b.ne .-4", 0x54ffffe1, IS(BRANCH, 0, 0, -4) },
		{ "cbz x1, .+8", 0xb4000041, IS(BRANCH, 0, 0, 8) },
		{ "tbnz x1, 40, .-12", 0xb747ffa1, IS(BRANCH, 0, 0, -12) },
		{ "svc 0", 0xd4000001, IS(SYSCALL) },
		{ "bti c", 0xd503245f, IS(PAD) },
		{ "paciasp", 0xd503233f, IS(OTHER, lr) },
		{ "mrs x5, tpidr_el0", 0xd53bd045, IS(OTHER, BIT(5)) },
		{ "stp x29, x30, [sp, -32]!", 0xa9be7bfd, IS(OTHER, sp, -32) },
		{ "stp x19, x20, [sp, 16]", 0xa90153f3, IS(OTHER) },
		{ "stp q0, q1, [sp, -64]!", 0xadbe07e0, IS(OTHER, sp, -64) },
		{ "ldp x29, x30, [sp], 32", 0xa8c27bfd, IS(POP_FRAME, fp | lr | sp, 32) },
		{ "ldp x29, x30, [sp, 16]", 0xa9417bfd, IS(POP_FRAME, fp | lr) },
		{ "str x30, [sp, -16]!", 0xf81f0ffe, IS(OTHER, sp, -16) },
		{ "ldr x30, [sp], 16", 0xf84107fe, IS(OTHER, lr | sp, 16) },
		{ "ldr x29, [x0, 8]", 0xf940041d, IS(OTHER, fp) },
		{ "ldr d29, [sp, 8]", 0xfd4007fd, IS(OTHER) },
		{ "prfm pldl1keep, [x0]", 0xf9800000, IS(OTHER) },
		{ "add x29, sp, 48", 0x9100c3fd, IS(SET_FRAME, fp) },
		{ "mov sp, x29", 0x910003bf, IS(OTHER, sp) },
		{ "sub sp, sp, 4096", 0xd14007ff, IS(OTHER, sp, -4096) },
		{ "sub sp, sp, x12", 0xcb2c63ff, IS(OTHER, sp) },
		{ "subs xzr, sp, x12", 0xeb2c63ff, IS(OTHER) },
		{ "and sp, x9, -64", 0x927ae53f, IS(OTHER, sp) },
		{ "cmp x1, 3", 0xf1000c3f, IS(OTHER) },
		{ "ccmp x1, x2, 4, ne", 0xfa421024, IS(OTHER) },
		{ "mov x29, x0", 0xaa0003fd, IS(OTHER, fp) },
		{ "stxr w3, x1, [x0]", 0xc8037c01, IS(OTHER, BIT(3)) },
		{ "ldadd x1, x2, [x0]", 0xf8210002, IS(OTHER, BIT(2)) },
		{ "fmov x7, d0", 0x9e660007, IS(OTHER, BIT(7)) },
		{ "fmov d7, x0", 0x9e670007, IS(OTHER) },
		{ "addvl sp, sp, -1", 0x043f57ff, IS(OTHER, sp) },
	};
	struct insn insn;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const u8 *code = (const u8 *)&cases[i].word;

		ASSERT_TRUE(arch_arm64.decode(code, 4, AT, &insn));
		EXPECT_TRUE(matches(&insn, &cases[i].want)) TH_LOG("%s", cases[i].text);
		EXPECT_EQ(cases[i].want.kind == INSN_CALL,
			  arch_arm64.call_before(code, 4, AT, &insn));
		EXPECT_FALSE(arch_arm64.call_before(code, 4, AT + 2, &insn));
	}
}

/* The CS prefix changes nothing, and leaves the instruction to Zydis. */
TEST(x86_64_direct_branches_mean_the_same_with_a_prefix)
{
	unsigned int branches = 0;

	for (unsigned int start = 0; start <= UINT16_MAX; start++) {
		const u8 code[] = { 0x2e, start >> 8, start, 0x34, 0x12, 0x80, 0xfe };
		struct insn bare, prefixed;

		if (!arch_x86_64.decode(code, sizeof(code), AT - 1, &prefixed) || !prefixed.target)
			continue;
		ASSERT_TRUE(arch_x86_64.decode(code + 1, sizeof(code) - 1, AT, &bare));
		ASSERT_EQ(prefixed.size - 1, bare.size);
		ASSERT_EQ(prefixed.kind, bare.kind);
		ASSERT_EQ(prefixed.target, bare.target);
		ASSERT_EQ(prefixed.written, bare.written);
		ASSERT_EQ(prefixed.condition, bare.condition);
		ASSERT_EQ(0, memcmp(prefixed.moves, bare.moves, sizeof(bare.moves)));
		ASSERT_FALSE(arch_x86_64.decode(code + 1, bare.size - 1, AT, &bare));
		branches++;
	}
	EXPECT_GT(branches, 19 * 256);
}

static volatile bool returns_by_sigreturn, frame_has_sp_and_pc;

static void inspect_signal_frame(int signal, siginfo_t *info, void *context)
{
	const struct arch *arch = arch_of_host();
	const mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
	const u8 *frame = __builtin_dwarf_cfa();
#ifdef __x86_64__
	const void *sp = &saved->gregs[REG_RSP], *pc = &saved->gregs[REG_RIP];
#else
	const void *sp = &saved->sp, *pc = &saved->pc;
#endif

	returns_by_sigreturn =
		sigreturn_at(arch->libc, cursor_over(__builtin_return_address(0), MAX_INSN_SIZE));
	frame_has_sp_and_pc = frame + arch->libc->sigreturns->offsets[arch->sp] == sp &&
			      frame + arch->libc->sigreturns->offsets[arch->pc] == pc;
}

TEST(the_signal_frame_is_laid_out_as_the_running_kernel_does)
{
	struct sigaction action = { .sa_sigaction = inspect_signal_frame, .sa_flags = SA_SIGINFO };

	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	raise(SIGUSR1);
	EXPECT_TRUE(returns_by_sigreturn);
	EXPECT_TRUE(frame_has_sp_and_pc);
}

TEST_HARNESS_MAIN
