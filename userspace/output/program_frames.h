/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Telling a program's own frames from those of the kernel and of its language's library.
 *
 * Every wait ends in the scheduler, and most pass through the same few functions of the C library,
 * so the innermost frames of a wait or a wake-up say little. A wrong answer here only makes a view
 * start at another frame of the same stack.
 */
#ifndef OUTPUT_PROGRAM_FRAMES_H
#define OUTPUT_PROGRAM_FRAMES_H

#include <stdbool.h>
#include <tracedec/profile.h>

/* The C library, the loader, and the libraries of C++ and OpenMP. */
bool module_is_system_library(const char *name);

/* The code that calls main() or a thread's function, which is the same in every program. */
bool function_starts_threads(const char *name);

/*
 * The stack from the program's innermost function on: "flush < main". Without one, as in a kernel
 * thread, from the first function that is no part of the scheduler. NULL only if @stack is.
 */
const struct tracedec_stack *stack_program_part(const struct tracedec_stack *stack);

/* The same, but from the library's function that the program called: "fsync < flush < main". */
const struct tracedec_stack *stack_from_library_call(const struct tracedec_stack *stack);

/* Where an entry's self weight goes: for a wait, to the program's function that waited. */
const struct tracedec_stack *entry_self_frame(const struct tracedec_entry *entry);

/* How many of its frames lie below that one. */
unsigned int entry_frames_below_self(const struct tracedec_entry *entry);

#endif
