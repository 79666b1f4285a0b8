// SPDX-License-Identifier: GPL-2.0-only
/* CPython. */
#include "runtime/python/reader.h"
#include "runtime/python/trampoline.h"
#include "runtime/runtime.h"

const struct runtime runtime_python = {
	.name = "CPython",
	.file_prefixes = { "python", "libpython" },
	.jit_hint = "run Python 3.12 or later with -X perf",
	.jit = { .claim = python_claim_trampoline, .rule = python_trampoline_rule },
	.reader = &python_reader,
};
