// SPDX-License-Identifier: GPL-2.0-only
#include "agent/service.h"

#define CONTAINER_ID_DIGITS 64
#define SHORT_ID_DIGITS 12 /* as "docker ps" shows it */

/* Runtimes name a container's cgroup "ID", or as a scope of systemd "RUNTIME-ID.scope". */
static bool take_container_id(struct strview *name)
{
	struct strview id = *name;
	const char *dash;

	strview_chop(&id, ".scope");
	dash = strview_find_last(id, "-");
	*name = (struct strview){ dash ? dash + 1 : id.start, id.end };
	id = *name;
	if (strview_skip_any(&id, "0123456789abcdef") != CONTAINER_ID_DIGITS || strview_size(id))
		return false;
	name->end = name->start + SHORT_ID_DIGITS;
	return true;
}

static bool take_service(struct strview *name)
{
	/* This one only manages the units of a user. */
	if (strview_ends(*name, ".service"))
		return !strview_starts(*name, "user@");
	if (strview_skip(name, "lxc.payload."))
		return strview_size(*name);
	if (strview_ends(*name, ".scope") && strview_skip(name, "machine-"))
		return strview_chop(name, ".scope") && strview_size(*name);
	return take_container_id(name);
}

/* Their names hold the number of a CPU and the job at hand, which would make a series of each. */
static bool is_kernel_thread(const struct tracedec_thread *thread,
			     const struct tracedec_stack *stack)
{
	for (; stack && !thread->command; stack = stack->caller) {
		if (stack->frame->module->code == TRACEDEC_CODE_KERNEL &&
		    !strcmp(stack->frame->name, "kthread"))
			return true;
	}
	return false;
}

struct strview service_of(const struct tracedec_thread *thread, const struct tracedec_stack *stack)
{
	for (struct strview path = strview_of(thread->cgroup ?: ""); strview_size(path);) {
		struct strview name = strview_basename(path);

		path.end = name.start - (name.start > path.start);
		if (take_service(&name))
			return name;
	}
	if (is_kernel_thread(thread, stack))
		return strview_of("kernel");
	return strview_of(*thread->process_name ? thread->process_name : "unknown");
}
