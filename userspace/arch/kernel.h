/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between machines in the kernel's own code and stacks. */
#ifndef ARCH_KERNEL_H
#define ARCH_KERNEL_H

#include "base/types.h"

/**
 * struct arch_kernel - idioms of Linux on a machine
 * @lowest_address: no kernel code or stack lies below this
 * @frame_pointers: every configuration has frame pointers
 * @counters_raise_nmi: a hardware counter overflows in an NMI
 * @interrupt_entries: prefixes of the outermost functions of interrupts, then NULL
 * @entry_code: prefixes of the code that enters and leaves the kernel, where an NMI may find the
 *	user's registers half saved, and no unwind row. NULL where nothing interrupts that code.
 * @exit_code: prefixes of the part of that code in which perf can tell whether they are saved
 * @register_pushers: prefixes of the entry code that returns with a struct pt_regs pushed, which no
 *	row of its caller can describe
 * @thunks: prefixes of retpolines and the like, which return to the target of an indirect branch
 * @pt_regs: offsets in struct pt_regs. @pt_regs.record is that of the frame record which an
 *	exception makes there, or 0 if it makes none.
 * @pt_regs_tag: the bit that is set in a frame pointer that points to a struct pt_regs, or 0
 * @is_user_mode: does the word after the program counter in struct pt_regs say user mode? NULL
 *	where no unwind table leads to a struct pt_regs.
 * @was_call: does @code end in what ftrace, static calls or kprobes put in the place of a call?
 *	NULL where we do not walk the kernel's stacks ourselves.
 * @freed_code: the word that fills the place of a freed BPF program
 * @strip_signature: removes the signature from a return address. The trace does not say how wide
 *	addresses are, so there is a @narrow guess too. NULL if addresses are never signed.
 */
struct arch_kernel {
	u64 lowest_address;
	bool frame_pointers;
	bool counters_raise_nmi;
	const char *const *interrupt_entries;
	const char *const *entry_code;
	const char *const *exit_code;
	const char *const *register_pushers;
	const char *const *thunks;
	struct {
		u16 fp;
		u16 sp;
		u16 pc;
		u16 record;
	} pt_regs;
	u8 pt_regs_tag;
	bool (*is_user_mode)(u64 word);
	bool (*was_call)(const u8 *code, size_t size);
	u64 freed_code;
	u64 (*strip_signature)(u64 address, bool narrow);
};

/* Does @function start with one of @prefixes? That list ends with NULL, and may itself be NULL. */
bool arch_kernel_lists(const char *const *prefixes, const char *function);

#endif
