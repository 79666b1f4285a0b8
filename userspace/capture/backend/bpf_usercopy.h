/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a BPF program may read user memory in an interrupt or in the scheduler.
 *
 * From commit 0aef499f3172 ("mm/usercopy: Detect vmalloc overruns") until d319f344561d ("mm: Fix
 * copy_from_user_nofault()."), CONFIG_HARDENED_USERCOPY makes such a read call find_vmap_area(),
 * whose lock the interrupted code may hold. Vendors have backported either commit, so a kernel whose
 * version does not promise the second is tested.
 */
#ifndef CAPTURE_BACKEND_BPF_USERCOPY_H
#define CAPTURE_BACKEND_BPF_USERCOPY_H

#include "base/error.h"

/* Takes the strings of "uname -r" and "uname -v". */
bool bpf_usercopy_is_fixed(const char *release, const char *version);

/* Fails if the running kernel could deadlock, or if that cannot be ruled out. */
int bpf_usercopy_check(struct tracedec_error *err);

#endif
