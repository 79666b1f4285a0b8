// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "runtime/python/trampoline.h"

enum jit_claim python_claim_trampoline(const char *name)
{
	return starts_with(name, "py::") ? JIT_CLAIM_THIS : JIT_CLAIM_NONE;
}

bool python_trampoline_rule(const struct jit_code *code, const struct arch *arch, u64 address,
			    struct rule_builder *builder)
{
	struct symbol symbol;
	struct fixed_frame frame;

	jit_code_symbol(code, &symbol);
	if (!arch->runtimes->python_trampoline ||
	    !arch->runtimes->python_trampoline(symbol.size, address - symbol.start, &frame))
		return false;
	rule_builder_start(builder, arch, RULE_CONVENTION, symbol.start,
			   symbol.start + symbol.size);
	rule_builder_add_frame(builder, arch, &frame);
	return true;
}
