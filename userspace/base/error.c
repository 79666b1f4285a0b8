// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/utf8.h"

void error_describe(struct tracedec_error *err, int code, const char *format, ...)
{
	va_list args;

	if (!err)
		return;
	va_start(args, format);
	errno = -code;
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);
	utf8_sanitize(err->message);
	err->code = code;
}
