// SPDX-License-Identifier: GPL-2.0-only
/* perf.data has a magic number. All else is taken for text, whose reader knows what is not. */
#include <string.h>

#include "import/import.h"
#include "import/perf_data/perf_data.h"
#include "import/perf_script/perf_script.h"

int import_open(struct input *input, struct source **source, struct tracedec_error *err)
{
	size_t size;
	const u8 *start = input_peek(input, &size);

	if (size >= strlen(PERF_DATA_MAGIC) &&
	    !memcmp(start, PERF_DATA_MAGIC, strlen(PERF_DATA_MAGIC)))
		return perf_data_open(input, source, err);
	return script_open(input, source, err);
}
