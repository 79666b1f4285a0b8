/* SPDX-License-Identifier: GPL-2.0-only */
/* The fields of an instruction word. */
#ifndef ARCH_BIT_FIELD_H
#define ARCH_BIT_FIELD_H

#include "base/types.h"

static inline u32 field(u32 word, unsigned int low, unsigned int width)
{
	return word >> low & (BIT(width) - 1);
}

static inline s64 signed_field(u32 word, unsigned int low, unsigned int width)
{
	return (s64)(field(word, low, width) ^ BIT(width - 1)) - (s64)BIT(width - 1);
}

#endif
