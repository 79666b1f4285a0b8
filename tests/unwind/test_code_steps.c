// SPDX-License-Identifier: GPL-2.0-only
/* Steps through code that has neither symbols nor unwind tables, which this program holds itself. */
#include <link.h>

#include "support/fake_process.h"
#include "unwind/code/call_link.h"

#include <kselftest_harness.h>

#ifdef __x86_64__
#define WORD(index) (FAKE_STACK + 8 * (index))

/* All but @leaf are the return addresses of calls. */
extern const struct {
	u64 leaf, after_leaf, after_inner, after_outer, after_short, after_long;
} addresses;

asm(".macro framed name, callee\n"
    "\\name: push %rbp; mov %rsp, %rbp; push %rbx; push %rax; call \\callee\n"
    "\\name\\()_return: add $8, %rsp; pop %rbx; pop %rbp; ret; .fill 32, 1, 0xcc\n"
    ".endm\n"
    ".macro branches name, count\n"
    "\\name:\n"
    ".rept \\count; je . + 3; nop; .endr\n"
    "ret; .fill 32, 1, 0xcc\n"
    ".endm\n"
    ".pushsection .text\n"
    ".Lleaf: ret; .fill 32, 1, 0xcc\n"
    "branches .Lshort, 50\n"
    "branches .Llong, 100\n"
    "framed .Linner, .Lleaf\n"
    "framed .Louter, .Linner\n"
    "framed .Ltop, .Louter\n"
    "framed .Lto_short, .Lshort\n"
    "framed .Lto_long, .Llong\n"
    ".popsection\n"
    ".pushsection .data\n"
    ".balign 8\n"
    "addresses: .quad .Lleaf, .Linner_return, .Louter_return, .Ltop_return\n"
    ".quad .Lto_short_return, .Lto_long_return\n"
    ".popsection\n");

FIXTURE(code)
{
	struct image_store *store;
	struct fake_process process;
};

static int find_text(struct dl_phdr_info *program, size_t size, void *arg)
{
	struct mapping *text = arg;

	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		text->start = program->dlpi_addr + segment->p_vaddr;
		text->end = text->start + segment->p_filesz;
		text->offset = segment->p_offset;
	}
	return 1;
}

FIXTURE_SETUP(code)
{
	struct mapping text = { .kind = MAP_KIND_CODE, .symbol = "", .path = "" };
	char *path = realpath("/proc/self/exe", NULL);

	self->store = image_store_new(NULL, NULL);
	ASSERT_TRUE(path && self->store);
	text.image = image_store_get(self->store, &(struct file_id){ .path = path });
	free(path);
	dl_iterate_phdr(find_text, &text);
	fake_process_open(&self->process, &arch_x86_64);
	ASSERT_EQ(0, address_space_map(self->process.space, &text));
	ASSERT_EQ(0, layout_update(&self->process.layout, self->process.space, 1));
}

FIXTURE_TEARDOWN(code)
{
	fake_process_close(&self->process);
	image_store_free(self->store);
}

/* Unwinds from the leaf, through frames of four words, with @caller above the inner function. */
static const struct unwind_frame *walk_with(struct fake_process *process, u64 caller)
{
	const u64 words[16] = { [0] = addresses.after_leaf,
				[3] = WORD(7),
				[4] = caller,
				[7] = WORD(11),
				[8] = addresses.after_outer };
	const struct segment segment = { FAKE_STACK, (const u8 *)words, sizeof(words) };
	struct raw_stack stack = { .segments = &segment, .nr_segments = 1 };
	u64 regs[MAX_REGS] = {};

	regs[arch_x86_64.pc] = addresses.leaf;
	regs[arch_x86_64.sp] = WORD(0);
	regs[arch_x86_64.fp] = WORD(3);
	stack.user = (struct registers){ regs, BIT(arch_x86_64.nr_regs) - 1 };
	fake_process_unwind(process, &stack, 0);
	return process->walk.frames.items;
}

TEST_F(code, cached_steps_go_through_the_frame_records_that_the_instructions_confirm)
{
	const struct unwind_frame *frames = walk_with(&self->process, addresses.after_inner);

	ASSERT_EQ(4, self->process.walk.frames.count);
	EXPECT_EQ(addresses.after_inner, frames[2].pc);
	EXPECT_EQ(addresses.after_outer, frames[3].pc);
	EXPECT_EQ(METHOD_FRAME_POINTER, frames[1].method);
	EXPECT_TRUE(frames[1].info->code_rule);
}

TEST_F(code, a_cached_step_does_not_return_to_a_call_of_another_function)
{
	EXPECT_NE(METHOD_FRAME_POINTER, walk_with(&self->process, addresses.after_short)[1].method);
}

static enum call_link link_to_leaf(struct fake_process *process, u64 return_address)
{
	return call_link(&process->pc_cache, fake_pc_info(process, return_address - 1),
			 fake_pc_info(process, addresses.leaf));
}

TEST_F(code, a_call_is_refuted_only_if_all_paths_from_its_target_fit_the_limit)
{
	EXPECT_EQ(LINK_PROVED, link_to_leaf(&self->process, addresses.after_leaf));
	EXPECT_EQ(LINK_REFUTED, link_to_leaf(&self->process, addresses.after_short));
	EXPECT_EQ(LINK_POSSIBLE, link_to_leaf(&self->process, addresses.after_long));
}
#endif

TEST_HARNESS_MAIN
