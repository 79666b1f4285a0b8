/* SPDX-License-Identifier: GPL-2.0-only */
/* The names and line numbers of Java methods, from HotSpot's Method and what it points to. */
#ifndef RUNTIME_HOTSPOT_METHOD_H
#define RUNTIME_HOTSPOT_METHOD_H

#include "runtime/hotspot/cookie.h"

/* A bytecode index that is not known. */
#define BCI_UNKNOWN UINT32_MAX

struct java_method {
	struct cookie cookie;
	struct managed_function *function;
	struct address_range bytecodes; /* empty in a native method */
	struct cursor line_table;
	u32 last_bci; /* the argument and the result of the last java_method_line() */
	u32 last_line;
};

struct method_entry {
	u64 address;
	struct java_method *method;
};

/* The Method that is at @address now, or NULL. */
struct java_method *java_method_at(struct jvm *jvm, u64 address);

/* The source line of a bytecode, or 0. Of BCI_UNKNOWN it is known if the method has only one. */
u32 java_method_line(const struct jvm *jvm, struct java_method *method, u32 bci);

#endif
