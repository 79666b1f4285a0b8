/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When libdw cannot grow the memory pool of a Dwarf it calls a handler that must not return, and
 * its own ends the program. Ours jumps back out of libdw.
 */
#ifndef IMAGE_ELF_LIBDW_OOM_H
#define IMAGE_ELF_LIBDW_OOM_H

#include <elfutils/libdw.h>

/* Installs the handler on @dwarf, which may be NULL. Read it only within libdw_oom_run(). */
Dwarf *libdw_oom_watch(Dwarf *dwarf);

/*
 * Returns the result of @work, or -ENOMEM if the handler was called. *@dwarf can then be neither
 * used nor freed, so it is set to NULL and leaks.
 */
int libdw_oom_run(Dwarf **dwarf, int (*work)(void *arg), void *arg);

#endif
