// SPDX-License-Identifier: GPL-2.0-only
#include "import/import.h"
#include "session/formats.h"
#include "trace/tdc/reader.h"

int formats_open(struct input *input, struct source **source, struct tracedec_error *err)
{
	size_t size;
	const u8 *start = input_peek(input, &size);

	if (reader_recognises(start, size))
		return reader_open(input, source, err);
	return import_open(input, source, err);
}
