/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The findings from validating a trace, a stepped command or binaries. Stacks are counted by
 * verdict, and blames by instruction and register. At the end the blames are merged into one finding
 * for each function and cause. Only one thread may call these at a time. Names are copied.
 */
#ifndef VALIDATE_FINDINGS_H
#define VALIDATE_FINDINGS_H

#include <tracedec/validate.h>

#include "image/kernel/vmlinux.h"
#include "validate/advice.h"
#include "validate/baseline.h"
#include "validate/selection.h"
#include "validate/stripped_functions.h"

/**
 * struct located_blame - a blame, and the instruction that it concerns; plain data
 * @blame: what is wrong
 * @image: the file, or NULL in kernel and JIT code
 * @address: of the instruction, or of a call's last byte; an ELF address if @image is set
 * @function_start: an address of the same kind
 * @offset: as in struct tracedec_finding
 * @module_file: in a loadable module, its file if that was found; else NULL
 * @module_address: the address of the instruction in that file
 * @breaks_stack: the stacks are counted as broken, and this blame is the reason
 */
struct located_blame {
	struct blame blame;
	struct image *image;
	u64 address;
	u64 function_start;
	u64 offset;
	struct image *module_file;
	u64 module_address;
	bool breaks_stack;
};

/**
 * struct finding_site - the blames of one instruction for one cause and register
 * @module: the module's name
 * @function: the function's name
 * @start: the function's address in a file, which tells static functions of one name apart
 * @offset: as in struct tracedec_finding
 * @cause: enum blame_cause, and above its lowest byte whatever else tells findings apart
 * @variant: whatever tells the sites of one finding and offset apart, such as the register
 * @code: enum tracedec_code of the module
 * @arch: its machine
 * @located: the first blame
 * @is_resolved: @file, @line and @fingerprint have been looked up
 * @line: the line in @file
 * @file: the source file, or NULL
 * @fingerprint: stands for the function in a baseline if it has no name; else NULL
 * @samples: the samples or steps
 * @broken: those of them that the blame has broken
 * @examples: the numbers of the first samples
 */
struct finding_site {
	const char *module;
	const char *function;
	u64 start;
	u64 offset;
	u32 cause;
	u32 variant;
	enum tracedec_code code;
	const struct arch *arch;
	struct located_blame located;
	bool is_resolved;
	u32 line;
	const char *file;
	const char *fingerprint;
	u64 samples;
	u64 broken;
	u64 examples[TRACEDEC_MAX_EXAMPLES];
};

/* A finding, and what only the outcome needs of it. */
struct finding {
	struct tracedec_finding public;
	enum finding_kind kind;
	const char *fingerprint;
	u64 broken;
};

struct findings {
	struct tracedec_validation result;
	struct tracedec_frame_pointers frame_pointers;
	struct tracedec_validate_opts opts;
	struct selection selection;
	struct baseline baseline;
	struct advice_context context;
	struct vmlinux *vmlinux; /* for source lines, or NULL */
	bool mappings_lost; /* so an address that seems unmapped may not be */
	bool failed; /* memory ran out */
	u64 chain_only_stacks; /* they have a verdict, but their kernel half was not walked again */
	size_t nr_released; /* sites that findings_release_images() has seen */
	struct table strings;
	struct table sites;
	struct table framed;
	struct table processes;
	struct table modules;
	struct table seen_functions; /* for --coverage, when the code runs */
	struct table seen_images;
	struct stripped_functions stripped;
	struct table matched; /* the arguments of --module and --function that named something */
	ARRAY(struct finding *) list;
	ARRAY(const struct tracedec_unchecked_function *) unchecked;
	ARRAY(const struct tracedec_baseline_entry *) stale;
	ARRAY(const char *) unseen;
	ARRAY(const struct tracedec_health *) health;
	struct arena arena;
};

/* Sets @findings; tracedec_validation_free(&findings->result) frees it. */
int findings_new(const struct tracedec_validate_opts *opts, struct findings **findings,
		 struct tracedec_error *err);

bool findings_wants_module(const struct findings *findings, const struct tracedec_module *module);

/* Also notes which arguments of --module and --function have named something. */
bool findings_wants(struct findings *findings, const struct tracedec_module *module,
		    const char *function);

/* These two keep the name, which must be interned and stay until findings_close(). */
void findings_count_process(struct findings *findings, const char *name, s32 pid,
			    enum tracedec_verdict verdict, s64 stacks);
void findings_count_module(struct findings *findings, const struct tracedec_module *module,
			   enum tracedec_verdict verdict, s64 stacks);

/*
 * Adds a blame on the machine in @findings->context. Where several registers are wrong, add one for
 * each, and give @samples to only one of them. @example is the number of a sample, or 0.
 */
void findings_add(struct findings *findings, const struct tracedec_module *module,
		  const char *function, const struct located_blame *located, u64 samples,
		  u64 example);

/* Names a function that has no symbol, as the symbolizer does. */
const char *findings_stripped_name(struct findings *findings, const struct tracedec_module *module,
				   u64 start);

/* Looks up what the blames so far need of their images, so that those may be freed. */
void findings_release_images(struct findings *findings);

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

/* Memory and interned strings that last as long as the result. A failure sets @failed. */
void *findings_alloc(struct findings *findings, size_t size);
const char *findings_string(struct findings *findings, const char *text);

/* The same for the text in a buffer, which is freed. */
const char *findings_take_text(struct findings *findings, struct buffer *text);

#endif
