/* SPDX-License-Identifier: GPL-2.0-only */
/* The relocations in an object file that its control flow and its tables depend on. */
#ifndef ARCH_RELOCATION_H
#define ARCH_RELOCATION_H

#include "base/types.h"

/* The value, less its lowest @shift bits, goes into @width bits from bit @low of @size bytes. */
struct relocation_type {
	u16 machine;
	u16 type;
	bool pc_relative;
	u8 size;
	u8 shift;
	u8 low;
	u8 width;
};

/* Returns NULL for a type that does not matter. */
const struct relocation_type *arch_relocation_type(u16 machine, u32 type);

#endif
