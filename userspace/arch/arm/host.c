// SPDX-License-Identifier: GPL-2.0-only
/* Running on 32-bit ARM, where the kernel may be a 64-bit one. */
#include "arch/host.h"

#ifdef __arm__
#include <sys/utsname.h>

/* A 64-bit kernel calls itself armv8l to a process with the personality PER_LINUX32. */
const struct arch *arch_of_host(void)
{
	struct utsname names = {};

	uname(&names);
	return !strcmp(names.machine, "aarch64") || !strcmp(names.machine, "armv8l") ? &arch_arm64 :
										       &arch_arm;
}

/* No runtime stamps a jitdump with a counter here. */
u64 host_cpu_ticks(void)
{
	return 0;
}

u64 host_pointer_mask(void)
{
	return 0;
}
#endif
