// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "runtime/python/trampoline.h"

/*
 * The x86-64 trampoline may start with endbr64, and then is one of
 *	sub $8, %rsp; call *%rcx; add $8, %rsp; ret
 *	push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret
 */
#define ENDBR64_SIZE 4
#define SUB_FORM_SIZE 11
#define PUSH_FORM_SIZE 8

enum jit_claim python_claim_trampoline(const char *name)
{
	return starts_with(name, "py::") ? JIT_CLAIM_THIS : JIT_CLAIM_NONE;
}

static bool has_size(const struct symbol *symbol, u64 size)
{
	return symbol->size == size || symbol->size == size + ENDBR64_SIZE;
}

/* On arm64 the trampoline keeps a frame pointer, and needs no rule. */
bool python_trampoline_rule(const struct jit_code *code, const struct arch *arch, u64 address,
			    struct rule_builder *builder)
{
	struct symbol symbol;
	u64 body, end;
	bool pushes;

	jit_code_symbol(code, &symbol);
	pushes = has_size(&symbol, PUSH_FORM_SIZE);
	if (arch != &arch_x86_64 || (!pushes && !has_size(&symbol, SUB_FORM_SIZE)))
		return false;
	end = symbol.start + symbol.size;
	body = end - 7; /* in either form, where the first instruction ends */
	rule_builder_start(builder, arch, RULE_CONVENTION, symbol.start, end);
	if (address < body) {
		builder->row_end = body;
	} else if (address < end - 1) {
		builder->row_end = end - 1;
		builder->cfa.offset += 8;
		if (pushes)
			rule_builder_save(builder, arch->fp, -16);
	}
	return true;
}
