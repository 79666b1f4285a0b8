// SPDX-License-Identifier: GPL-2.0-only
/*
 * .NET keeps frame pointers. A method that was compiled for on-stack replacement is entered by a
 * jump from its unoptimised version, whose frame stays below it. Only its name says so.
 */
#include <string.h>

#include "runtime/runtime.h"

/* The name of a method ends in its tier. */
static enum jit_claim claim_method(const char *name)
{
	static const char *const tiers[] = { ")[Optimized", ")[QuickJitted]", ")[Instrumented",
					     ")[MinOptJitted]" };

	for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
		if (strstr(name, tiers[i]))
			return JIT_CLAIM_THIS;
	}
	return JIT_CLAIM_NONE;
}

static bool is_osr_method(const char *name)
{
	return strstr(name, "[OptimizedTier1OSR]");
}

const struct runtime runtime_dotnet = {
	.name = ".NET",
	.file_prefixes = { "libcoreclr.", "dotnet" },
	.jit_hint = "run .NET with DOTNET_PerfMapEnabled=1",
	.jit = { .claim = claim_method,
		 .replaces_frame = is_osr_method,
		 .keeps_frame_pointer = true },
};
