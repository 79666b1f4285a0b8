/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An image is an ELF file that a process mapped: its symbols, unwind rules and text.
 *
 * Each part is loaded on first use. The functions here are thread-safe, and what they return lives
 * as long as the image. Addresses are the file's own virtual addresses. A look-up returns 1 if it
 * found something, 0 if not, or -ENOMEM.
 */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include "image/rules/rule.h"
#include "trace/record.h"

/* Calls that are inlined into one another are followed this deep. */
#define MAX_INLINE_DEPTH 256

struct analysis_cache;
struct arch;
struct image;
enum image_state {
	IMAGE_UNTRIED, /* nothing has needed it yet */
	IMAGE_LOADED,
	IMAGE_MISSING,
	IMAGE_MISMATCH, /* the file at its path is another one */
	IMAGE_DAMAGED, /* it is not an ELF file that can be read */

	/* Only image_lines_state() returns these. */
	IMAGE_DEBUG_MISSING, /* a file that its debug information refers to is not at hand */
	IMAGE_DEBUG_DAMAGED, /* it has debug information that cannot be read */
};

/* A function. In stripped code it has the bounds of its unwind table entry, and no name. */
struct symbol {
	const char *name; /* demangled; NULL if it has none */
	u64 start;
	u64 size;
};

struct source_line {
	const char *function; /* demangled; NULL for the function that the symbol names */
	const char *file; /* or NULL */
	u32 line;
	u32 start_line; /* at which the function is declared, or 0 */
};

const struct file_id *image_id(const struct image *image);

/* Returns the state without loading the image. */
enum image_state image_state(struct image *image);

/* Loads the image. Returns its EM_* number, or 0 if it cannot be loaded. */
int image_machine(struct image *image);

/* These give the bytes of the binary, and of its separate debug file. */
int image_binary(struct image *image, const u8 **data, size_t *size);
int image_debug_file(struct image *image, const u8 **data, size_t *size);

/* The image must be loaded. */
struct analysis_cache *image_analyses(struct image *image);

/* Translates the file offset of code into an address. */
int image_address(struct image *image, u64 file_offset, u64 *address);

/* The reverse, for an address in any segment. */
int image_offset(struct image *image, u64 address, u64 *file_offset);

int image_rule(struct image *image, u64 address, const struct rule **rule);
int image_symbol(struct image *image, u64 address, struct symbol *symbol);

/* Returns 1 if image_symbol() gives one and the same *@symbol for all of [@start, @end). */
int image_sole_symbol(struct image *image, u64 start, u64 end, struct symbol *symbol);

/* Adds parameters or a place to the name that image_symbol() gave, if another function has it too. */
int image_qualify(struct image *image, struct symbol *symbol);

/* Gives only the name of the function that a slot of the global offset table is relocated to. */
int image_got_symbol(struct image *image, u64 slot, struct symbol *symbol);

/* Finds a function by its mangled name. Reads the whole symbol table. */
int image_symbol_named(struct image *image, const char *name, struct symbol *symbol);

/*
 * Gives the functions inlined at @address, innermost first, then the real one. Returns their
 * number.
 */
int image_lines(struct image *image, u64 address, struct source_line *lines, int max_lines);

/* After image_lines(): why its answer may be incomplete, or else IMAGE_LOADED. */
enum image_state image_lines_state(struct image *image, u64 address);

/* Where *@arch has two instruction sets, replaces it with the one of the code at @address. */
int image_instruction_set(struct image *image, u64 address, const struct arch **arch);

/* Returns the bytes of the executable segment that holds @address, or NULL. */
const u8 *image_text(struct image *image, u64 address, u64 *start, size_t *size);

/*
 * Is @address in a function that has no caller although its rule, if any, does not say so? Such
 * are the file's entry point, clone's child, and the start of a goroutine or a Go thread.
 */
int image_is_entry(struct image *image, u64 address);

/*
 * Is @address in a function that moves to another stack, so that its rule does not hold and only
 * the frame pointer leads on? Such are Go's systemstack, mcall, morestack and asmcgocall.
 */
int image_switches_stack(struct image *image, u64 address);

/*
 * May a return address point here although no call comes before it? Such are runtime.goexit,
 * makecontext's trampoline, and the code that Go's signal handler injects a call into, whose
 * callee (asyncPreempt, sigpanic) image_is_injected() tells.
 */
int image_is_planted_return(struct image *image, u64 address);
int image_is_injected(struct image *image, u64 address);

#endif
