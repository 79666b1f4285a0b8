// SPDX-License-Identifier: GPL-2.0-only
/* What the kinds of probe share: their values, and the errors of opening one. */
#include <stdio.h>

#include "arch/arch.h"
#include "capture/events/probes.h"
#include "capture/privilege.h"

static bool parse_type(struct strview type, struct value_request *value)
{
	u64 bits;

	value->is_signed = strview_skip(&type, "s");
	if ((!value->is_signed && !strview_skip(&type, "u")) || !strview_decimal(type, &bits))
		return false;
	value->size = bits / 8;
	return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

int value_parse(const struct event *event, struct value_request *value, struct tracedec_error *err)
{
	const char *type = strchrnul(event->value, ':');
	struct strview name = { event->value, type };
	u64 number;

	*value = (struct value_request){ .argument = -1 };
	snprintf(value->name, sizeof(value->name), "%.*s", (int)strview_size(name), name.start);
	if (strview_skip(&name, "arg") && strview_decimal(name, &number) && number <= UINT8_MAX)
		value->argument = number;
	if (*type && !parse_type(strview_of(type + 1), value))
		return fail(
			err, -EINVAL,
			"--value: \"%s\" is not a type; give one of s8, s16, s32, s64, u8, u16, u32 and u64",
			type + 1);
	return 0;
}

int value_from_argument(struct event *event, struct probe_spec *probe, struct tracedec_error *err)
{
	const struct arch_probes *probes = arch_of_host()->probes;
	struct value_request value;
	int ret = value_parse(event, &value, err);

	if (ret || !*event->value)
		return ret;
	if (value.argument < 0 || value.argument >= NR_PROBE_ARGUMENTS)
		return fail(
			err, -EINVAL,
			"%s has no value \"%s\"; choose one of arg0 to arg%d, which are the integer and pointer arguments of the function",
			event->name, value.name, NR_PROBE_ARGUMENTS - 1);
	if (value.argument >= probes->nr_arguments)
		return fail(
			err, -EOPNOTSUPP,
			"cannot take %s of %s: this machine passes only %u arguments in registers",
			value.name, event->name, probes->nr_arguments);
	for (unsigned int i = 0; i < probe->nr_sites; i++)
		event->sites[i].value =
			(struct operand){ .kind = OPERAND_REGISTER,
					  .reg = probes->arguments[value.argument] };
	probe->value_size = value.size ?: arch_of_host()->word_size;
	probe->value_signed = !value.size || value.is_signed;
	return 0;
}

static const char *breakpoint_error(int code)
{
	switch (code) {
	case -ENOSPC:
		return "every debug register is in use; give fewer breakpoints, or end the debugger that holds them";
	case -EINVAL:
		return "the processor cannot watch that; the address must be a multiple of the length, and x86 watches reads only with writes, as in :rw";
	case -ENOENT:
	case -ENODEV:
		return "this machine has no hardware breakpoints";
	case -EOPNOTSUPP:
		return "this back end cannot step over a breakpoint on this machine; use --backend perf";
	default:
		return NULL;
	}
}

#define ENOTSUPP 524 /* the kernel's own, which it lets out */

bool probe_explain(const struct event *event, int code, struct tracedec_error *err)
{
	enum probe_kind kind = event->specs[0].probe.kind;
	const char *why = kind == PROBE_BREAKPOINT ? breakpoint_error(code) : NULL;

	if (kind == PROBE_UPROBE && (code == -ENOTSUPP || code == -ENOEXEC || code == -EINVAL))
		why = "the kernel cannot put a uprobe on that instruction; probe a caller or a callee";
	else if (kind == PROBE_UPROBE && code == -EIO)
		why = "the file system of that file has no uprobes; copy the file to another";
	else if (kind >= PROBE_TRACEPOINT && code == -EPERM && privilege_has(CAP_SYS_ADMIN))
		why = "the kernel does not let this tracepoint be sampled, or is locked down; choose another";
	else if (code == -EACCES && !privilege_perfmon())
		why = "it is raised in the kernel, which this user may not see; run with sudo, or with CAP_PERFMON";
	if (why)
		error_describe(err, code, "cannot record %s: %s", event->name, why);
	return why;
}
