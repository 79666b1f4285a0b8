// SPDX-License-Identifier: GPL-2.0-only
#include "import/import.h"
#include "session/formats.h"
#include "trace/tdc/reader.h"
#include "trace/tdc/rotated_trace.h"

int formats_open(struct input *input, struct source **source, struct tracedec_error *err)
{
	size_t size;
	const u8 *start = input_peek(input, &size);

	if (reader_recognises(start, size))
		return reader_open(input, source, err);
	return import_open(input, source, err);
}

int formats_open_files(const char *path, const char *const *others, struct input **input,
		       struct source **source, struct tracedec_error *err)
{
	if (others)
		return rotated_trace_open(path, others, source, err);
	return input_open(path, input, err) ?: formats_open(*input, source, err);
}
