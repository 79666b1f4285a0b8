// SPDX-License-Identifier: GPL-2.0-only
/* mem:ADDRESS[/LENGTH][:rwx], a hardware breakpoint. The defaults are those of perf. */
#include <linux/hw_breakpoint.h>

#include "capture/events/probes.h"

static bool parse_access(const char *letters, u32 *type)
{
	*type = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0) |
		(strchr(letters, 'w') ? HW_BREAKPOINT_W : 0) |
		(strchr(letters, 'x') ? HW_BREAKPOINT_X : 0);
	return *type && *type <= HW_BREAKPOINT_X && !letters[strspn(letters, "rwx")];
}

static bool take_number(const char **text, __u64 *number)
{
	char *end;

	if (!is_digit(**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 0);
	*text = end;
	return !errno;
}

static bool parse_place(const char *text, struct perf_event_attr *attr)
{
	attr->bp_type = HW_BREAKPOINT_RW;
	if (!take_number(&text, &attr->bp_addr))
		return false;
	if (*text == '/') {
		text++;
		if (!take_number(&text, &attr->bp_len) || !attr->bp_len ||
		    attr->bp_len > HW_BREAKPOINT_LEN_8)
			return false;
	}
	return !*text || (*text == ':' && parse_access(text + 1, &attr->bp_type));
}

int breakpoint_parse(struct event *event, const char *text, const struct event_request *request,
		     struct counter_spec *spec, struct tracedec_error *err)
{
	struct perf_event_attr *attr = &spec->attr;

	if (!parse_place(text, attr))
		return fail(
			err, -EINVAL,
			"\"%s\" is not a breakpoint; give an address, a length of 1 to 8, and r, w, rw or x, as in mem:0x601040/8:w",
			event->name);
	if (!attr->bp_len)
		attr->bp_len =
			attr->bp_type == HW_BREAKPOINT_X ? sizeof(long) : HW_BREAKPOINT_LEN_4;
	attr->type = PERF_TYPE_BREAKPOINT;
	spec->probe.kind = PROBE_BREAKPOINT;
	return 0;
}
