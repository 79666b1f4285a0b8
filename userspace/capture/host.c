// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "arch/host.h"
#include "base/buffer.h"
#include "capture/host.h"
#include "image/kernel/running_kernel.h"

#define LONGEST_COMMAND (16 * KIB)

static const char *join_command(const char *const *command, struct arena *arena)
{
	struct buffer text = {};
	const char *joined = NULL;

	for (size_t i = 0; command && command[i] && text.size < LONGEST_COMMAND; i++)
		buffer_printf(&text, "%s%s", i ? " " : "", command[i]);
	if (!text.failed)
		joined = text.size ? arena_copy(arena, text.data, min(text.size, LONGEST_COMMAND)) :
				     "";
	buffer_free(&text);
	return joined;
}

bool host_describe(struct host_record *host, const struct capture *capture,
		   const char *const *command, struct arena *arena)
{
	const struct backend *backend = capture->backend;
	char build_id[2 * MAX_BUILD_ID + 1];
	struct utsname names = {};

	uname(&names);
	running_kernel_build_id(build_id);
	*host = (struct host_record){
		.machine = arch_of_host()->machine,
		.flags = backend->host_flags | (capture->config.sched ? 0 : HOST_NO_SCHED) |
			 (capture->config.target == TARGET_SYSTEM ? HOST_SYSTEM_WIDE : 0) |
			 (capture->sampled_cpus ? HOST_SELECTED_SAMPLES : 0),
		.page_size = getpagesize(),
		.nr_cpus = capture->config.nr_cpus,
		.stack_limit = backend->stack_limit,
		.chain_limit = backend->chain_limit,
		.pointer_mask = host_pointer_mask(),
		.backend = backend->ops->name,
		.kernel_release = arena_strdup(arena, names.release),
		.kernel_build_id = arena_strdup(arena, build_id),
		.command = join_command(command, arena),
		.name = arena_strdup(arena, names.nodename),
	};
	return host->kernel_release && host->kernel_build_id && host->command && host->name;
}
