// SPDX-License-Identifier: GPL-2.0-only
/* perf.data, in both modes. The seeds come from tests/support/perf_file.py. */
#include "import_source.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size < 8 || memcmp(data, "PERFILE2", 8) != 0)
		return -1;
	import_bytes(data, size);
	return 0;
}
