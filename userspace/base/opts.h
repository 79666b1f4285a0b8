/* SPDX-License-Identifier: GPL-2.0-only */
/* Option structs start with their size, so that they can grow without breaking a caller. */
#ifndef BASE_OPTS_H
#define BASE_OPTS_H

#include "base/error.h"

int opts_copy_sized(void *to, size_t to_size, const void *from, struct tracedec_error *err);

/* Copies the caller's options, which may be NULL. Members that its struct lacks become zero. */
#define opts_copy(to, from, err) opts_copy_sized(to, sizeof(*(to)), from, err)

#endif
