// SPDX-License-Identifier: GPL-2.0-only
/* Arbitrary bytes as the cache of kallsyms, past its checksum. Every symbol must be found again. */
#include <string.h>

#include "image/kernel/kallsyms_cache.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct kallsyms kallsyms = {};

	kallsyms_cache_parse(&kallsyms, cursor_over(data, size));
	array_for_each(symbol, &kallsyms.symbols) {
		if (strlen(symbol->name) >= size ||
		    (symbol->size && kallsyms_find(&kallsyms, symbol->start) != symbol))
			abort();
	}
	kallsyms_clear(&kallsyms);
	return 0;
}
