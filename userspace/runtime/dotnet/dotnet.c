// SPDX-License-Identifier: GPL-2.0-only
/*
 * .NET keeps frame pointers. A method that was compiled for on-stack replacement is entered by a
 * jump from its unoptimised version, whose frame stays below it. Only its name says so.
 */
#include <string.h>

#include "runtime/runtime.h"

static enum jit_claim claim_osr_method(const char *name)
{
	return strstr(name, "[OptimizedTier1OSR]") ? JIT_CLAIM_THIS : JIT_CLAIM_NONE;
}

const struct runtime runtime_dotnet = {
	.name = ".NET",
	.file_prefixes = { "libcoreclr.", "dotnet" },
	.jit_hint = "run .NET with DOTNET_PerfMapEnabled=1",
	.jit = { .claim = claim_osr_method, .replaces_frame = true },
};
