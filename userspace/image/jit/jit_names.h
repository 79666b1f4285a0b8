/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names of JIT code, for all processes and over time. They change only while no worker runs,
 * and are looked up from any thread.
 */
#ifndef IMAGE_JIT_JIT_NAMES_H
#define IMAGE_JIT_JIT_NAMES_H

#include "arch/arch.h"
#include "image/image.h"

struct jit_names;
struct jit_code;
struct jit_producer;

enum jit_claim {
	JIT_CLAIM_NONE,
	JIT_CLAIM_THIS, /* the code of this name is the runtime's */
	JIT_CLAIM_FOLLOWING, /* all code that the same file names after this one is */
};

/* Finds the runtime that gave code this name. */
typedef enum jit_claim (*jit_claim_fn)(const char *name, const struct jit_producer **producer);

/**
 * struct jit_match - the answer to a look-up
 * @code: the function at the address, or NULL
 * @from: the answer holds from this time
 * @until: and before this one, unless names are added
 */
struct jit_match {
	struct jit_code *code;
	u64 from;
	u64 until;
};

/* An address space: the process, and the times between which it had that space. */
struct jit_owner {
	u32 pid;
	u64 from;
	u64 until;
};

/* @claim may be NULL. Returns NULL if memory ran out. */
struct jit_names *jit_names_new(jit_claim_fn claim);
void jit_names_free(struct jit_names *names);
int jit_names_add(struct jit_names *names, const struct record *record, struct tracedec_error *err);

/* Whether @address of a space is no longer mapped; for address 0, whether the space has ended. */
typedef bool (*jit_is_gone_fn)(void *arg, u32 pid, u64 space_time, u64 address);

/*
 * Forgets code that was replaced before @time, and the names of spaces that have ended. Code that is
 * no longer mapped goes at the second call that finds it so, since events may still be on their way.
 */
void jit_names_expire(struct jit_names *names, u64 time, jit_is_gone_fn is_gone, void *arg);

size_t jit_names_count(const struct jit_names *names);

void jit_names_find(struct jit_names *names, const struct jit_owner *owner, u64 address, u64 time,
		    struct jit_match *match);

/* As for an image, in the addresses of the process. */
void jit_code_symbol(const struct jit_code *code, struct symbol *symbol);
int jit_code_rule_on(struct jit_code *code, const struct arch *arch, u64 address,
		     const struct rule **rule);
const u8 *jit_code_text(const struct jit_code *code, u64 *start, size_t *size);
bool jit_code_line(const struct jit_code *code, u64 address, struct source_line *line);
enum jit_origin jit_code_origin(const struct jit_code *code);

/* The runtime that claimed the code, or NULL. */
const struct jit_producer *jit_code_producer(const struct jit_code *code);

#endif
