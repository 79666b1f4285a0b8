/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a validation found: which stacks are wrong, and which functions are to blame.
 *
 * The library allocates all of these and may add members at their ends. Names come from untrusted
 * files, and so may hold any byte but NUL; so may the messages that quote them.
 */
#ifndef TRACEDEC_FINDINGS_H
#define TRACEDEC_FINDINGS_H

#include <stddef.h>
#include <tracedec/model.h>

#define TRACEDEC_MAX_EXAMPLES 3

/**
 * struct tracedec_finding - one cause of wrong stacks in one function
 * @kind: "wrong-rule", "kernel-mismatch", "no-rule", "no-frame-pointer" or "depth-limit"
 * @cause: the kind in more detail, such as "cfa" or "saved-register"
 * @module: the name of the function's module
 * @function: its name
 * @file: the source file of @offset, or NULL
 * @message: what went wrong at @offset
 * @fix: what to change
 * @offset: from the start of the function: the first instruction at which a rule was seen to be
 *	wrong, and for other kinds the one with the most samples. A call goes by its return address.
 * @samples: the samples that it affects, or when stepping, the instructions executed
 * @places: at how many offsets it was seen
 * @line: the line in @file, or 0
 * @is_fault: nonzero if it fails the validation
 * @nr_examples: entries in @examples
 * @examples: numbers of samples that show it, for tracedec_explain()
 * @known: nonzero if the baseline holds it; it then fails nothing
 * @registers: the names of the registers that the rule restores wrongly
 * @nr_registers: entries in @registers
 */
struct tracedec_finding {
	const char *kind;
	const char *cause;
	const char *module;
	const char *function;
	const char *file;
	const char *message;
	const char *fix;
	uint64_t offset;
	uint64_t samples;
	uint64_t places;
	uint32_t line;
	uint32_t is_fault;
	uint64_t nr_examples;
	uint64_t examples[TRACEDEC_MAX_EXAMPLES];
	uint64_t known;
	const char *const *registers;
	size_t nr_registers;
};

/**
 * struct tracedec_unchecked_function - a function of which nothing could be checked
 * @module: the name of its module
 * @name: its name
 * @reason: why it was not checked
 */
struct tracedec_unchecked_function {
	const char *module;
	const char *name;
	const char *reason;
};

/**
 * struct tracedec_baseline_entry - a line of a baseline
 * @kind: as in struct tracedec_finding
 * @cause: likewise
 * @module: the module's name without its version
 * @function: the function's name without the suffixes that a compiler numbers
 */
struct tracedec_baseline_entry {
	const char *kind;
	const char *cause;
	const char *module;
	const char *function;
};

/**
 * struct tracedec_verdict_row - the stacks of a process, or those that pass through a module
 * @name: of the process or module
 * @pid: of the process; -1 for a module, or if the trace does not say
 * @stacks: how many there are
 * @verdicts: the same by enum tracedec_verdict
 */
struct tracedec_verdict_row {
	const char *name;
	int64_t pid;
	uint64_t stacks;
	uint64_t verdicts[TRACEDEC_NR_VERDICTS];
};

/**
 * struct tracedec_frame_pointers - user stacks, by what a walk of their frame pointers would do
 * @agree: it would give the right stack
 * @skip: it would leave out the caller of a function that has no frame
 * @astray: it would get lost in a function that keeps something else in the frame pointer
 * @prologue: it would leave out a caller, because the sample came before a frame was set up
 * @epilogue: or after it was taken down
 * @signal: it would leave out a function that a signal interrupted
 */
struct tracedec_frame_pointers {
	uint64_t agree;
	uint64_t skip;
	uint64_t astray;
	uint64_t prologue;
	uint64_t epilogue;
	uint64_t signal;
};

enum tracedec_outcome {
	TRACEDEC_PASSED,
	TRACEDEC_FAILED, /* a finding is a fault, or too many stacks are broken */
	TRACEDEC_INCONCLUSIVE, /* too few stacks or functions were checked */
};

/**
 * struct tracedec_validation - the result; all of it is about the modules and functions asked for
 * @outcome: enum tracedec_outcome
 * @stepped: nonzero if a command was stepped; each instruction executed is then a stack
 * @reason: why that is the outcome, in one line
 * @stacks: how many there are
 * @verdicts: the same by enum tracedec_verdict
 * @instructions: distinct instructions that were sampled, stepped, or are calls in progress
 * @kernel_stacks: kernel stacks that were walked a second time
 * @command_status: the wait status of the stepped command
 * @frame_pointers: frame pointers against unwind rules
 * @findings: faults first, and by the samples that they affect
 * @nr_findings: entries in @findings
 * @processes: by their stacks
 * @nr_processes: entries in @processes
 * @modules: by their stacks
 * @nr_modules: entries in @modules
 * @unseen: what could not be checked, and how it could be
 * @nr_unseen: entries in @unseen
 * @health: what is wrong with the trace
 * @nr_health: entries in @health
 * @is_static: nonzero if binaries were checked without running them; there are no stacks then
 * @counts_functions: nonzero if the next four members are filled in
 * @functions: how many functions there are
 * @functions_checked: how many of them were checked
 * @unchecked: the others, by module and name
 * @nr_unchecked: entries in @unchecked
 * @stacks_checked: stacks that are not unchecked, and have no kernel half that was taken on trust
 * @stale: entries of the baseline that did not occur
 * @nr_stale: entries in @stale
 */
struct tracedec_validation {
	uint32_t outcome;
	uint32_t stepped;
	const char *reason;
	uint64_t stacks;
	uint64_t verdicts[TRACEDEC_NR_VERDICTS];
	uint64_t instructions;
	uint64_t kernel_stacks;
	int64_t command_status;
	const struct tracedec_frame_pointers *frame_pointers;
	const struct tracedec_finding *const *findings;
	size_t nr_findings;
	const struct tracedec_verdict_row *const *processes;
	size_t nr_processes;
	const struct tracedec_verdict_row *const *modules;
	size_t nr_modules;
	const char *const *unseen;
	size_t nr_unseen;
	const struct tracedec_health *const *health;
	size_t nr_health;
	uint32_t is_static;
	uint32_t counts_functions;
	uint64_t functions;
	uint64_t functions_checked;
	const struct tracedec_unchecked_function *const *unchecked;
	size_t nr_unchecked;
	uint64_t stacks_checked;
	const struct tracedec_baseline_entry *const *stale;
	size_t nr_stale;
};

#endif
