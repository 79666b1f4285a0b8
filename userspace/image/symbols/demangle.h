/* SPDX-License-Identifier: GPL-2.0-only */
/* C++ and Rust names. */
#ifndef IMAGE_SYMBOLS_DEMANGLE_H
#define IMAGE_SYMBOLS_DEMANGLE_H

#include "base/buffer.h"

static inline bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

/* Returns @name if it is not mangled, else text in @scratch; NULL if memory ran out. */
const char *demangle(const char *name, struct buffer *scratch);

#endif
