// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <setjmp.h>

#include "image/elf/libdw_oom.h"

/* The handler takes no argument. */
static __thread jmp_buf *way_out;

static __attribute__((noreturn)) void bail_out(void)
{
	longjmp(*way_out, 1);
}

Dwarf *libdw_oom_watch(Dwarf *dwarf)
{
	if (dwarf)
		dwarf_new_oom_handler(dwarf, bail_out);
	return dwarf;
}

int libdw_oom_run(Dwarf **dwarf, int (*work)(void *arg), void *arg)
{
	jmp_buf here;
	int ret;

	way_out = &here;
	if (setjmp(here)) {
		*dwarf = NULL;
		ret = -ENOMEM;
	} else {
		ret = work(arg);
	}
	way_out = NULL;
	return ret;
}
