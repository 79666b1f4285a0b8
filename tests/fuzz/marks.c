// SPDX-License-Identifier: GPL-2.0-only
/* Any bytes as a marks file: either a message, or two or more marks in order. */
#include <string.h>

#include "output/report/marks.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct tracedec_error err = {};
	struct marks marks = {};

	if (marks_parse(&marks, data, size, "marks", &err)) {
		if (!err.message[0] || strchr(err.message, '\n'))
			abort();
	} else {
		if (marks.all.count < 2)
			abort();
		for (size_t i = 1; i < marks.all.count; i++) {
			const struct mark *mark = &marks.all.items[i];

			if (mark[-1].time_ns > mark->time_ns || (mark->label && !*mark->label))
				abort();
		}
	}
	marks_free(&marks);
	return 0;
}
