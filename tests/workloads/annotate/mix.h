/* SPDX-License-Identifier: GPL-2.0-only */
static inline __attribute__((always_inline)) unsigned long mix(unsigned long value)
{
	for (int i = 0; i < 40; i++)
		value = value * 37 + (value >> 11); /* MIX */
	return value;
}
