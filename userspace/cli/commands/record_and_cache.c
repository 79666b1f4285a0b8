// SPDX-License-Identifier: GPL-2.0-only
/* What the full program does after a recording, and the static recorder does not. */
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/message.h"

static void fill_cache(struct tracedec_recorder *recorder)
{
	struct tracedec_error err;

	if (tracedec_recorder_cache_binaries(recorder, &err))
		cli_warn("%s; the trace will lose the names of a binary that is rebuilt",
			 err.message);
}

/* Under sudo the trace belongs to the user, who will read it with their own cache. */
static void fill_cache_of_user(struct tracedec_recorder *recorder)
{
	const char *uid = geteuid() ? NULL : secure_getenv("SUDO_UID");
	const struct passwd *user = uid ? getpwuid(strtoul(uid, NULL, 10)) : NULL;
	pid_t child;

	if (!user || !user->pw_uid) {
		fill_cache(recorder);
		return;
	}
	child = fork();
	if (child) {
		if (child > 0)
			waitpid(child, NULL, 0);
		return;
	}
	if (!initgroups(user->pw_name, user->pw_gid) && !setgid(user->pw_gid) &&
	    !setuid(user->pw_uid) && !setenv("HOME", user->pw_dir, 1))
		fill_cache(recorder);
	_exit(0);
}

int cmd_record_and_cache(int argc, char **argv)
{
	return cli_record(argc, argv, fill_cache_of_user);
}
