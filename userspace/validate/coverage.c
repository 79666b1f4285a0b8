// SPDX-License-Identifier: GPL-2.0-only
#include "validate/coverage.h"

void coverage_add_checked(struct findings *findings)
{
	findings->result.functions++;
	findings->result.functions_checked++;
}

void coverage_add_unchecked(struct findings *findings, const struct tracedec_module *module,
			    const char *name, const char *reason)
{
	struct tracedec_unchecked_function *function = findings_alloc(findings, sizeof(*function));

	findings->result.functions++;
	if (!function)
		return;
	function->module = findings_string(findings, module->name);
	function->name = findings_string(findings, name);
	function->reason = findings_string(findings, reason);
	findings->failed |= !array_push(&findings->unchecked, function);
}

static int order_unchecked(const void *first, const void *second)
{
	const struct tracedec_unchecked_function *a = *(void *const *)first,
						 *b = *(void *const *)second;

	return strcmp(a->module, b->module)	?:
		       strcmp(a->name, b->name) ?:
						  strcmp(a->reason, b->reason);
}

void coverage_close(struct findings *findings)
{
	struct tracedec_validation *result = &findings->result;

	array_sort(&findings->unchecked, order_unchecked);
	result->unchecked = findings->unchecked.items;
	result->nr_unchecked = findings->unchecked.count;
	result->counts_functions = result->is_static || result->functions;
}
