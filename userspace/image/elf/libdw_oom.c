// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <setjmp.h>

#include "image/elf/libdw_oom.h"

/* The handler takes no argument. */
static __thread jmp_buf *oom_jump;

static __attribute__((noreturn)) void oom_handler(void)
{
	longjmp(*oom_jump, 1);
}

Dwarf *libdw_oom_watch(Dwarf *dwarf)
{
	if (dwarf)
		dwarf_new_oom_handler(dwarf, oom_handler);
	return dwarf;
}

int libdw_oom_run(Dwarf **dwarf, int (*work)(void *arg), void *arg)
{
	jmp_buf here;
	int ret;

	oom_jump = &here;
	if (setjmp(here)) {
		*dwarf = NULL;
		ret = -ENOMEM;
	} else {
		ret = work(arg);
	}
	oom_jump = NULL;
	return ret;
}
