/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When libdw cannot grow the memory pool of a Dwarf it calls a handler that must not return, and
 * its own ends the program. Ours jumps back out of libdw.
 */
#ifndef IMAGE_ELF_LIBDW_OOM_H
#define IMAGE_ELF_LIBDW_OOM_H

#include <elfutils/libdw.h>

/* Gives @dwarf, which may be NULL, our handler. It may then be read only within libdw_oom_run(). */
Dwarf *libdw_oom_watch(Dwarf *dwarf);

/*
 * Returns what @work does, or -ENOMEM if libdw bailed out. That leaves *@dwarf in no state to be
 * used or even ended, so it is set to NULL and its memory is lost.
 */
int libdw_oom_run(Dwarf **dwarf, int (*work)(void *arg), void *arg);

#endif
