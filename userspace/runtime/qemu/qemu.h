/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Emulated code. To the kernel it is JIT code, but the emulator's names tell which instruction of
 * the guest each piece was translated from, and the emulator has the guest's files mapped as data.
 */
#ifndef RUNTIME_QEMU_QEMU_H
#define RUNTIME_QEMU_QEMU_H

#include "process/address_space.h"

struct qemu_guest_code {
	struct image *image; /* NULL if it is in no file: the guest has a JIT of its own */
	u64 offset;
};

/* Returns 1 if @code is a translation, 0 if it is not, or -ENOMEM. */
int qemu_find_guest_code(struct layout *layout, const struct jit_code *code,
			 struct qemu_guest_code *place);

#endif
