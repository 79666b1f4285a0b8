/* SPDX-License-Identifier: GPL-2.0-only */
/* C++, Rust, D and OCaml names. */
#ifndef IMAGE_SYMBOLS_DEMANGLE_H
#define IMAGE_SYMBOLS_DEMANGLE_H

#include "base/buffer.h"

/* Rust's older scheme ends a name in "17h", 16 hexadecimal digits and "E". */
#define RUST_HASH_PREFIX "17h"
#define RUST_HASH_SIZE 20

enum demangle_style {
	DEMANGLE_NAME, /* "parse" */
	DEMANGLE_PARAMETERS, /* "parse(int)" */
	DEMANGLE_VERBOSE, /* also with return types and Rust's hashes */
};

static inline bool is_mangled(const char *name)
{
	if (name[0] == '_')
		return name[1] == 'Z' || name[1] == 'R' || name[1] == 'D';
	return !strncmp(name, "caml", 4) && name[4] >= 'A' && name[4] <= 'Z';
}

/* Returns @name if it is not mangled, else text in @scratch; NULL if memory ran out. */
const char *demangle_as(const char *name, enum demangle_style style, struct buffer *scratch);

static inline const char *demangle(const char *name, struct buffer *scratch)
{
	return demangle_as(name, DEMANGLE_NAME, scratch);
}

#endif
