// SPDX-License-Identifier: GPL-2.0-only
/* A static program can load no library, so to the static recorder the debuginfod client is missing. */
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the name is the linker's */
void *__wrap_dlopen(const char *path, int flags);

void *__wrap_dlopen(const char *path, int flags)
{
	return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */
