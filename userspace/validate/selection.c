// SPDX-License-Identifier: GPL-2.0-only
#include "base/strview.h"
#include "validate/selection.h"

bool selection_init(struct selection *selection, const struct tracedec_validate_opts *opts)
{
	bool ok = (!opts->module || array_push(&selection->modules, opts->module)) &&
		  (!opts->function || array_push(&selection->functions, opts->function));

	for (const char *const *name = opts->modules; ok && name && *name; name++)
		ok = array_push(&selection->modules, *name);
	for (const char *const *name = opts->functions; ok && name && *name; name++)
		ok = array_push(&selection->functions, *name);
	return ok;
}

void selection_free(struct selection *selection)
{
	array_free(&selection->modules);
	array_free(&selection->functions);
}

/* What follows @prefix in @text, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* Like modprobe, this takes a dash for an underscore. It also takes the module's file. */
static bool names_kernel_module(const char *wanted, const char *name)
{
	for (wanted = basename(wanted); *wanted && !starts_with(wanted, ".ko"); wanted++, name++)
		if (*name != *wanted && !(*name == '_' && *wanted == '-'))
			return false;
	return *name == ']';
}

bool selection_names_module(const char *wanted, const struct tracedec_module *module)
{
	const char *rest = after(module->name, wanted);

	if (!strcmp(module->path, wanted) ||
	    (module->code == TRACEDEC_CODE_KERNEL && !strcmp(wanted, "kernel")) ||
	    (!strcmp(module->name, "[kernel]") && !strcmp(wanted, "vmlinux")))
		return true;
	if (module->name[0] == '[' && names_kernel_module(wanted, module->name + 1))
		return true;
	return rest &&
	       (!rest[0] || is_one_of(rest[0], ".(") || (rest[0] == '-' && is_digit(rest[1])));
}

bool selection_names_function(const char *wanted, const char *function)
{
	const char *rest = after(function, wanted);

	return rest && (!rest[0] || is_one_of(rest[0], "(.@< "));
}

bool selection_has_module(const struct selection *selection, const struct tracedec_module *module)
{
	array_for_each(wanted, &selection->modules)
		if (selection_names_module(*wanted, module))
			return true;
	return !selection->modules.count;
}

bool selection_has_function(const struct selection *selection, const char *function)
{
	array_for_each(wanted, &selection->functions)
		if (selection_names_function(*wanted, function))
			return true;
	return !selection->functions.count;
}

static void describe_list(struct buffer *out, const char *noun, const char *const *names,
			  size_t count)
{
	if (count)
		buffer_printf(out, " in the %s%s", noun, count > 1 ? "s" : "");
	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s %s", i ? "," : "", names[i]);
}

void selection_describe(const struct selection *selection, struct buffer *out)
{
	describe_list(out, "function", selection->functions.items, selection->functions.count);
	describe_list(out, "module", selection->modules.items, selection->modules.count);
}
