/* SPDX-License-Identifier: GPL-2.0-only */
/* The hand-written code of C libraries that an unwinder has to recognise. */
#ifndef ARCH_LIBC_H
#define ARCH_LIBC_H

#include "base/cursor.h"

/* A few instructions. An empty pattern matches nothing. */
struct code_pattern {
	const char *bytes;
	size_t size;
};

#define CODE_PATTERN(literal)                \
	{                                    \
		literal, sizeof(literal) - 1 \
	}

static inline bool code_starts_with(struct cursor code, const struct code_pattern *pattern)
{
	return pattern->size && cursor_left(&code) >= pattern->size &&
	       !memcmp(code.pos, pattern->bytes, pattern->size);
}

/**
 * struct arch_libc - idioms of glibc and musl
 * @is_sigreturn: does the code start with the sequence that makes the rt_sigreturn system call?
 * @max_sigreturn_size: how far past the start of that sequence a thread can be seen
 * @sigframe_offsets: where a signal frame keeps each register, in bytes above SP at that sequence
 * @sigreturn_has_cfi: an entry of .eh_frame for that sequence restores all registers
 * @start_context: the start of the function whose address glibc's makecontext() plants
 * @musl_thread_call: the code of musl's __clone() up to the end of its call of the new thread's
 *	function. No CFI says that this frame is a root.
 * @clone_without_cfi: the first instruction after the point where glibc ends the CFI of clone()
 * @lazy_binding_push: the bytes that the PLT pushes and the CFA of glibc's resolver leaves out
 * @pthread_is_thread_pointer: otherwise the struct pthread lies right below the thread pointer
 * @glibc_dtv: from the thread pointer to the pointer to the dynamic thread vector
 * @musl_dtv: likewise
 * @musl_keys: from the thread pointer to the pointer to the values of pthread_setspecific()
 */
struct arch_libc {
	bool (*is_sigreturn)(const u8 *code, size_t size);
	u8 max_sigreturn_size;
	const u16 *sigframe_offsets;
	bool sigreturn_has_cfi;
	struct code_pattern start_context;
	struct code_pattern musl_thread_call;
	struct code_pattern clone_without_cfi;
	u8 lazy_binding_push;
	bool pthread_is_thread_pointer;
	s16 glibc_dtv;
	s16 musl_dtv;
	s16 musl_keys;
};

#endif
