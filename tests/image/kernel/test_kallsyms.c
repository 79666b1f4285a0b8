// SPDX-License-Identifier: GPL-2.0-only
/* Reading /proc/kallsyms, on a text that has each of its oddities, and the kernel's own answers. */
#include <string.h>

#include "image/kernel/kallsyms.h"
#include "capture/assets/kernel_lookup.h"

#include <kselftest_harness.h>

static const char text[] = "0000000000000000 A fixed_percpu_data\n"
			   "ffff800008010000 T _stext\n"
			   "ffff800008010000 t first\n"
			   "ffff800008010100 t $x\n"
			   "ffff800008010200 t __do_sys_getpid\n"
			   "ffff800008010200 T __arm64_sys_getpid\n"
			   "ffff800008010300 W weak\n"
			   "ffff800008010400 T _etext\n"
			   "ffff800008010500 D data\n"
			   "ffff800000a00100 t last\t[late]\n"
			   "ffff800000a00000 t init\t[late]\n"
			   "ffff800000900000 t other\t[early]\n"
			   "ffff800009000000 t bpf_prog_1_a\t[bpf]\n"
			   "ffff800009000400 t bpf_prog_2_b\t[bpf]";

static const char *name_at(const struct kallsyms *kallsyms, u64 offset)
{
	const struct kallsym *symbol = kallsyms_find(kallsyms, 0xffff800000000000 + offset);

	return symbol ? symbol->name : "";
}

static int parse(struct kallsyms *kallsyms, const char *lines)
{
	FILE *file = fmemopen((char *)lines, strlen(lines), "r");
	int ret = kallsyms_parse(kallsyms, file);

	fclose(file);
	return ret;
}

TEST(an_address_gets_the_function_that_holds_it_or_none)
{
	static const struct code_range ranges[] = { { 0xffff800000a00000, 0x180 },
						    { 0xffff800009000000, 0x40 } };
	static const struct {
		u64 offset;
		const char *name;
	} truths[] = {
		{ 0x800ffff, "" },
		{ 0x8010000, "first" },
		{ 0x80101ff, "first" },
		{ 0x8010200, "__arm64_sys_getpid" },
		{ 0x80103ff, "weak" },
		{ 0x8010400, "" },
		{ 0x8010500, "" },
		{ 0x900010, "other" },
		{ 0x9f0000, "" },
		{ 0xa000ff, "init" },
		{ 0xa0017f, "last" },
		{ 0xa00180, "" },
		{ 0x900003f, "bpf_prog_1_a" },
		{ 0x9000040, "" },
		{ 0x9000400, "bpf_prog_2_b" },
	};
	struct kallsyms kallsyms = {};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		ASSERT_TRUE(array_push(&kallsyms.ranges, ranges[i]));
	ASSERT_EQ(0, parse(&kallsyms, text));
	for (size_t i = 0; i < ARRAY_SIZE(truths); i++)
		EXPECT_STREQ(truths[i].name, name_at(&kallsyms, truths[i].offset));
	EXPECT_STREQ("late", kallsyms_find(&kallsyms, 0xffff800000a00000)->module);
	EXPECT_EQ(0x400, kallsyms.core.size);
	kallsyms_clear(&kallsyms);
}

TEST(hidden_addresses_give_no_symbols)
{
	struct kallsyms kallsyms = {};

	ASSERT_EQ(0, parse(&kallsyms, "0000000000000000 T _stext\n0000000000000000 t f\t[m]\n"));
	EXPECT_EQ(0, kallsyms.symbols.count);
	EXPECT_EQ(NULL, kallsyms_find(&kallsyms, 0));
	kallsyms_clear(&kallsyms);
}

TEST(an_answer_of_the_kernel_becomes_a_symbol)
{
	struct {
		char answer[64];
		const char *name;
		const char *module;
	} cases[] = {
		{ "vfs_read.cold+0x10/0x2a0", "vfs_read.cold", "" },
		{ "xfs_log+0x10/0x2a0 [xfs]", "xfs_log", "xfs" },
		{ "bpf_prog_load+0x10/0x2a0", "bpf_prog_load", "" },
		{ "bpf_prog_0123456789abcdef_f+0x10/0x2a0", "bpf_prog_0123456789abcdef_f", "bpf" },
		{ "bpf_trampoline_get+0x10/0x2a0", "bpf_trampoline_get", "" },
		{ "bpf_trampoline_64+0x10/0x2a0", "bpf_trampoline_64", "bpf" },
	};
	struct kernel_symbol_record symbol;
	char nameless[] = "0xffffffffc0001010";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_TRUE(kernel_lookup_parse(cases[i].answer, 0x1010, &symbol));
		EXPECT_EQ(0x1000, symbol.start);
		EXPECT_EQ(0x2a0, symbol.size);
		EXPECT_STREQ(cases[i].name, symbol.name);
		EXPECT_STREQ(cases[i].module, symbol.module);
	}
	EXPECT_FALSE(kernel_lookup_parse(nameless, 0xffffffffc0001010, &symbol));
}

TEST_HARNESS_MAIN
