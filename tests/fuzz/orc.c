// SPDX-License-Identifier: GPL-2.0-only
/*
 * Arbitrary ORC rows, kernel text and stacks, through the second walk and the search for blame. A
 * word of the stack is two bytes of input, most of which become addresses in the text or the stack.
 */
#include "base/cursor.h"
#include "validate/blame.h"
#include "validate/kernel_walk.h"

#define TEXT 0xffffffff81000000
#define TABLE_AT (TEXT + KERNEL_PAGE_SIZE)
#define STACK 0xffffc90000000000
#define WORDS 48
#define ROWS 8
#define FUNCTION_SIZE 16

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static u64 take_word(struct cursor *input)
{
	u8 kind = cursor_u8(input), value = cursor_u8(input);

	if (kind % 3 == 0)
		return TEXT + value;
	return kind % 3 == 1 ? STACK + value % WORDS * 8 + (kind >> 7) : value;
}

static void add(struct kernel_code *code, enum kernel_code_kind kind, u32 layout, u64 address,
		const void *data, size_t size)
{
	const struct record record = { .code = { kind, layout, address, "", data, size } };

	if (kernel_code_add(code, &record, NULL))
		abort();
}

static struct kernel_code *take_code(struct cursor *input, u8 mode)
{
	u8 text[KERNEL_PAGE_SIZE] = {}, entries[ROWS][ORC_ENTRY_SIZE];
	struct kernel_code *code = kernel_code_new();
	s32 ips[ROWS];

	for (int i = 0; i < ROWS; i++) {
		ips[i] = TEXT + (u8)(i * FUNCTION_SIZE + cursor_u8(input)) - (TABLE_AT + i * 4);
		cursor_read(input, entries[i], ORC_ENTRY_SIZE);
	}
	cursor_read(input, text, min(cursor_left(input), sizeof(text)));
	add(code, KERNEL_TEXT, mode & 4, TEXT, text, sizeof(text));
	add(code, KERNEL_ORC_IPS, mode & 3, TABLE_AT, ips, sizeof(ips));
	add(code, KERNEL_ORC_ENTRIES, mode & 3, TEXT, entries, sizeof(entries) - (mode >> 7));
	return code;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct kernel_walk second;
	struct cursor input = cursor_over(data, size);
	u8 mode = cursor_u8(&input);
	u64 regs[MAX_REGS] = {}, words[WORDS], chain[4];
	struct pc_cache pc_cache = { .arch = mode & 8 ? &arch_arm64 : &arch_x86_64 };
	const struct segment segment = { STACK, (u8 *)words, sizeof(words), SEGMENT_KERNEL_STACK };
	const struct raw_stack stack = { .nr_kernel = ARRAY_SIZE(chain),
					 .nr_segments = 1,
					 .kernel = chain,
					 .segments = &segment,
					 .kernel_regs = { regs, BIT(pc_cache.arch->nr_regs) - 1 } };
	const struct unwind_input sample = { .pc_cache = &pc_cache, .stack = &stack };
	const struct mapping function = {
		.start = TEXT, .end = TEXT + 128, .symbol = "f", .path = ""
	};
	struct layout symbols = { .ranges = { &(struct layout_range){ TEXT, TEXT + 128, &function },
					      1, 1 } };
	struct kernel_code *code;
	struct blame_cache blame_cache;
	struct rule_blames blames;

	regs[pc_cache.arch->sp] = STACK;
	regs[pc_cache.arch->fp] = take_word(&input);
	for (size_t i = 0; i < ARRAY_SIZE(chain); i++)
		chain[i] = take_word(&input);
	regs[pc_cache.arch->pc] = chain[0];
	for (size_t i = 0; i < WORDS; i++)
		words[i] = take_word(&input);
	code = take_code(&input, mode);

	blame_cache_init(&blame_cache);
	if (walk_kernel(&sample, code, &symbols, &second) ||
	    second.agreed > second.walk.frames.count ||
	    (blame_rule(&blame_cache, &sample, code, &second.walk, &blames) > 0 &&
	     blames.items[0].frame >= second.walk.frames.count))
		abort();
	blame_cache_free(&blame_cache);
	kernel_code_free(code);
	return 0;
}
