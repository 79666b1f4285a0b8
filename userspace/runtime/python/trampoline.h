/* SPDX-License-Identifier: GPL-2.0-only */
/* The trampolines that "python -X perf" generates, one for each Python function. */
#ifndef RUNTIME_PYTHON_TRAMPOLINE_H
#define RUNTIME_PYTHON_TRAMPOLINE_H

#include "image/jit/jit_producer.h"

enum jit_claim python_claim_trampoline(const char *name);
bool python_trampoline_rule(const struct jit_code *code, const struct arch *arch, u64 address,
			    struct rule_builder *builder);

#endif
