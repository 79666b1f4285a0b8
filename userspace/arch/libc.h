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

/* Steps over @opcode, which has no zero byte, if it comes next. */
static inline bool code_skip(struct cursor *code, const char *opcode)
{
	const struct code_pattern pattern = { opcode, strlen(opcode) };

	return code_starts_with(*code, &pattern) && cursor_take(code, pattern.size);
}

/**
 * struct sigreturn - a trampoline that a signal handler returns to
 * @code: its instructions, up to the system call
 * @offsets: where the signal frame keeps each register, in bytes above SP
 */
struct sigreturn {
	struct code_pattern code;
	const u16 *offsets;
};

#define MAX_SIGRETURN_SIZE 9

/**
 * struct arch_libc - idioms of glibc and musl
 * @sigreturns: the trampolines, up to an empty one.
 * @sigreturn_has_cfi: an entry of .eh_frame for a trampoline restores all registers
 * @start_context: the start of the function whose address glibc's makecontext() plants
 * @thread_calls: the code of clone() up to the end of its call of the new thread's function,
 *	in the libraries where no table says that this frame is a root
 * @clone_without_cfi: the first instruction after the point where glibc ends the CFI of clone()
 * @lazy_binding_push: the bytes that the PLT pushes and the CFA of glibc's resolver leaves out
 * @pthread_is_thread_pointer: otherwise the struct pthread lies right below the thread pointer
 * @glibc_dtv: from the thread pointer to the pointer to the dynamic thread vector
 * @musl_dtv: likewise
 * @musl_keys: from the thread pointer to the pointer to the values of pthread_setspecific()
 */
struct arch_libc {
	const struct sigreturn *sigreturns;
	bool sigreturn_has_cfi;
	struct code_pattern start_context;
	struct code_pattern thread_calls[2];
	struct code_pattern clone_without_cfi;
	u8 lazy_binding_push;
	bool pthread_is_thread_pointer;
	s16 glibc_dtv;
	s16 musl_dtv;
	s16 musl_keys;
};

/* The trampoline that @code starts with, or NULL. */
static inline const struct sigreturn *sigreturn_at(const struct arch_libc *libc, struct cursor code)
{
	for (const struct sigreturn *next = libc->sigreturns; next->offsets; next++) {
		if (code_starts_with(code, &next->code))
			return next;
	}
	return NULL;
}

#endif
