// SPDX-License-Identifier: GPL-2.0-only
#include <setjmp.h>

#include "image/symbols/demangle.h"

/* libiberty has its own, and does not ask. */
#undef ARRAY_SIZE
#include <libiberty/demangle.h>

/* Back references let a short name stand for a text of any length. A longer one stays mangled. */
#define MAX_DEMANGLED_SIZE (64 * KIB)

struct printer {
	struct buffer *text;
	jmp_buf too_long;
};

typedef int demangler(const char *name, int options, demangle_callbackref print, void *arg);

static void print(const char *piece, size_t size, void *arg)
{
	struct printer *printer = arg;

	/* The demanglers with callbacks keep their state on the stack, so leaving them is safe. */
	if (printer->text->size + size > MAX_DEMANGLED_SIZE)
		longjmp(printer->too_long, 1);
	buffer_append(printer->text, piece, size);
}

static bool run(demangler *fn, const char *name, struct buffer *text)
{
	struct printer printer = { .text = text };

	buffer_clear(text);
	if (setjmp(printer.too_long))
		return false;
	return fn(name, DMGL_NO_OPTS, print, &printer) && (text->size || text->failed);
}

const char *demangle(const char *name, struct buffer *scratch)
{
	if (!is_mangled(name))
		return name;
	/* Rust's older scheme is valid C++ too, so Rust has the first try. */
	if (!run(rust_demangle_callback, name, scratch) &&
	    !run(cplus_demangle_v3_callback, name, scratch))
		return name;
	buffer_byte(scratch, '\0');
	return scratch->failed ? NULL : (const char *)scratch->data;
}
