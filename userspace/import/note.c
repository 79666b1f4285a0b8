// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "import/note.h"

int put_note(struct record_sink *sink, struct tracedec_error *err, const char *code,
	     const char *format, ...)
{
	char message[sizeof(err->message)];
	struct record record = record_of_trace(RECORD_NOTE, 0);
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	utf8_sanitize(message);
	record.note = (struct note_record){ code, message };
	return sink->put(sink, &record, err);
}
