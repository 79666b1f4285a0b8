/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The findings from validating a trace or a stepped command. Stacks are counted by verdict, and
 * blames by instruction. At the end the blames are merged into one finding for each function.
 */
#ifndef VALIDATE_FINDINGS_H
#define VALIDATE_FINDINGS_H

#include <tracedec/validate.h>

#include "image/kernel/vmlinux.h"
#include "validate/advice.h"

/**
 * struct located_blame - a blame, and the instruction that it concerns; plain data without padding
 * @blame: what is wrong
 * @image: the file, or NULL in kernel and JIT code
 * @address: of the instruction, or of a call's last byte; an ELF address if @image is set
 * @function_start: an address of the same kind
 * @offset: as in struct tracedec_finding
 */
struct located_blame {
	struct blame blame;
	struct image *image;
	u64 address;
	u64 function_start;
	u64 offset;
};

struct findings {
	struct tracedec_validation result;
	struct tracedec_frame_pointers frame_pointers;
	struct tracedec_validate_opts opts;
	struct advice_context context;
	struct vmlinux *vmlinux; /* for source lines, or NULL */
	bool mappings_lost; /* so an address that seems unmapped may not be */
	bool failed; /* memory ran out */
	struct table sites;
	struct table framed;
	struct table processes;
	struct table modules;
	ARRAY(const char *) unseen;
	ARRAY(const struct tracedec_health *) health;
	struct arena arena;
};

/* Sets @findings; tracedec_validation_free(&findings->result) frees it. */
int findings_new(const struct tracedec_validate_opts *opts, struct findings **findings,
		 struct tracedec_error *err);

bool findings_wants_module(const struct findings *findings, const struct tracedec_module *module);
bool findings_wants(const struct findings *findings, const struct tracedec_module *module,
		    const char *function);

/* Modules, threads and names must be interned, and stay until findings_close(). */
void findings_count_process(struct findings *findings, const char *name, s32 pid,
			    enum tracedec_verdict verdict, s64 stacks);
void findings_count_module(struct findings *findings, const struct tracedec_module *module,
			   enum tracedec_verdict verdict, s64 stacks);

/* @example is the number of a sample, or 0. */
void findings_add(struct findings *findings, const struct tracedec_module *module,
		  const char *function, const struct located_blame *located, u64 samples,
		  u64 example);

/*
 * Records that a sample found a JIT function with its frame set up. If the trace lacks the code,
 * that is the only way to tell a sample in a prologue from a function that never has a frame.
 */
void findings_add_framed_function(struct findings *findings, const struct tracedec_module *module,
				  const char *function);

void findings_add_unseen(struct findings *findings, const char *format, ...) __printf(2, 3);
void findings_add_health(struct findings *findings, const char *code, const char *message);

/* Completes @findings->result, which afterwards points only to memory that it owns. */
int findings_close(struct findings *findings, struct tracedec_error *err);

#endif
