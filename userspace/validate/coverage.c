// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "image/parts.h"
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

void coverage_add_seen(struct findings *findings, const struct tracedec_module *module,
		       struct image *image, u64 function_start, bool is_checked)
{
	struct seen_function *function;
	struct seen_image *seen;

	if (!(findings->opts.flags & TRACEDEC_VALIDATE_COVERAGE) ||
	    !findings_wants_module(findings, module))
		return;
	seen = table_add(&findings->seen_images, &image);
	function = table_add(&findings->seen_functions,
			     &(struct seen_function){ .image = image, .start = function_start });
	if (!seen || !function) {
		findings->failed = true;
		return;
	}
	seen->module = module;
	function->is_checked |= is_checked;
}

static void count_function(struct findings *findings, const struct seen_image *seen,
			   const struct symbol *symbol, const char *reason)
{
	const char *name =
		symbol->name ?: findings_stripped_name(findings, seen->module, symbol->start);
	const struct seen_function *function =
		table_find(&findings->seen_functions,
			   &(struct seen_function){ .image = seen->image, .start = symbol->start });

	if (!selection_has_function(&findings->selection, name) || blame_is_startup_code(name))
		return;
	if (function && function->is_checked)
		coverage_add_checked(findings);
	else
		coverage_add_unchecked(findings, seen->module, name,
				       function ? "it ran, but has no rule or no known caller" :
						  reason);
}

static void count_section(struct findings *findings, const struct seen_image *seen,
			  const struct span *text, const char *reason)
{
	for (u64 address = text->address; span_holds(text, address);) {
		struct symbol symbol;
		int found = image_symbol(seen->image, address, &symbol);
		bool counts = found > 0;

		findings->failed |= found < 0;
		if (!found) {
			struct stripped_function function = stripped_function_at(
				&findings->stripped, findings->context.arch, seen->image, address);

			symbol = (struct symbol){ NULL, function.start,
						  function.end - function.start };
			counts = function.end > address && !function.is_startup;
		}
		if (counts)
			count_function(findings, seen, &symbol, reason);
		address = found < 0 ? address + 1 : max(symbol.start + symbol.size, address + 1);
	}
}

void coverage_count_seen(struct findings *findings, const char *reason)
{
	const struct seen_image *seen;

	table_for_each(seen, &findings->seen_images)
		array_for_each(section, &seen->image->parts.binary->sections)
			if (section->header.sh_flags & SHF_EXECINSTR &&
			    !starts_with(section->name, ".plt"))
				count_section(findings, seen, &section->bytes, reason);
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
