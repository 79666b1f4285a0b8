// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/privilege.h"
#include "capture/targets/proc.h"
#include "base/sysfile.h"

bool privilege_has(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return !proc_in_user_namespace() && !syscall(SYS_capget, &header, data) &&
	       data[capability / 32].effective & BIT(capability % 32);
}

const char *privilege_remedy(void)
{
	return proc_in_user_namespace() ? "run with sudo outside this user namespace" :
					  "run with sudo";
}

bool privilege_perfmon(void)
{
	return privilege_has(CAP_PERFMON) || privilege_has(CAP_SYS_ADMIN);
}

bool privilege_locked_down(void)
{
	char text[128];

	sysfile_read(text, sizeof(text), "/sys/kernel/security/lockdown");
	return strstr(text, "[confidentiality]");
}

static int explain_refusal(int code, const char *what, struct tracedec_error *err)
{
	long paranoid = sysfile_kernel("perf_event_paranoid", 2);

	/* Levels above 2 are a patch of Debian's and Ubuntu's, which ignores CAP_PERFMON. */
	if (paranoid > 2 && !privilege_has(CAP_SYS_ADMIN))
		return fail(err, code,
			    "cannot %s: kernel.perf_event_paranoid is %ld; %s, or allow "
			    "users to profile their own programs with "
			    "\"sysctl kernel.perf_event_paranoid=2\"",
			    what, paranoid, privilege_remedy());
	if (code == -EACCES && !privilege_perfmon())
		return fail(
			err, code,
			"cannot %s: permission denied; with kernel.perf_event_paranoid at %ld a "
			"user may record only their own processes, so %s or with CAP_PERFMON",
			what, paranoid, privilege_remedy());
	return fail(
		err, code,
		"cannot %s: %m; a container's seccomp filter, a security module or kernel lockdown "
		"forbids it, so run on the host or give the container CAP_PERFMON and "
		"CAP_SYS_PTRACE",
		what);
}

int privilege_explain(int code, const char *what, struct tracedec_error *err)
{
	switch (code) {
	case -EACCES:
	case -EPERM:
		return explain_refusal(code, what, err);
	case -ENOSYS:
		return fail(err, code,
			    "cannot %s: this kernel has no perf events; use one that is built with "
			    "CONFIG_PERF_EVENTS",
			    what);
	case -EMFILE:
		return fail(
			err, code,
			"cannot %s: too few file descriptors are allowed; raise \"ulimit -n\". It "
			"takes several for each CPU, and with -p as many for each thread",
			what);
	case -ENOMEM:
		return fail(err, code, "cannot %s: out of memory; ask for smaller rings with -m",
			    what);
	default:
		return fail(err, code, "cannot %s: %m; \"tracedec doctor\" may tell why", what);
	}
}
