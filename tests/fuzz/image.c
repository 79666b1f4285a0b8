// SPDX-License-Identifier: GPL-2.0-only
/*
 * An ELF file that a trace holds, and all that the decoder would ask about its code. The seeds are
 * tests/workloads/image/shapes.c, linked with -shared -nostdlib and small pages.
 */
#include <stdlib.h>

#include "image/store.h"
#include "runtime/runtime.h"

#define STEP 29
#define MAX_QUESTIONS 64

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void ask(struct image *image, u64 address)
{
	struct source_line lines[4];
	const struct rule *rule;
	struct symbol symbol;
	size_t size;
	u64 start;

	if (image_symbol(image, address, &symbol) > 0 && address - symbol.start >= symbol.size)
		abort();
	image_rule(image, address, &rule);
	image_lines(image, address, lines, ARRAY_SIZE(lines));
	image_text(image, address, &start, &size);
	image_is_entry(image, address);
	image_is_planted_return(image, address);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct file_record copy = { .file.path = "", .total = size, .data = data, .size = size };
	struct image_store *store = image_store_new(NULL, runtime_open_function_table);
	struct image *image = image_store_get(store, &copy.file);
	u64 address;

	if (image_store_add(store, &copy, NULL))
		abort();
	for (u64 i = 0; i < MAX_QUESTIONS; i++)
		if (image_address(image, i * STEP, &address) > 0)
			ask(image, address);
	image_store_free(store);
	return 0;
}
