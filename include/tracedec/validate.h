/* SPDX-License-Identifier: GPL-2.0-only */
/* Checking the stacks of a trace, or every instruction of a command. */
#ifndef TRACEDEC_VALIDATE_H
#define TRACEDEC_VALIDATE_H

#include <stdio.h>
#include <tracedec/findings.h>
#include <tracedec/session.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRACEDEC_VALIDATE_JSON (1U << 0) /* print one line of JSON, which hides nothing */
#define TRACEDEC_VALIDATE_ALL (1U << 1) /* hide no row and no finding in text */
#define TRACEDEC_VALIDATE_MAX_BROKEN (1U << 2) /* take @max_broken, even if it is 0 */
#define TRACEDEC_VALIDATE_MIN_SAMPLES (1U << 3) /* take @min_samples, even if it is 0 */
#define TRACEDEC_VALIDATE_QUIET (1U << 4) /* a command's standard output goes to standard error */
#define TRACEDEC_VALIDATE_COVERAGE (1U << 5) /* list the functions that were not checked */

/**
 * struct tracedec_validate_opts - what to check; zero means the default in every member
 * @size: sizeof(struct tracedec_validate_opts)
 * @flags: TRACEDEC_VALIDATE_*
 * @module: only this one: its path, its name, or that without its version or brackets. "kernel"
 *	includes the loadable modules, and "vmlinux" does not.
 * @function: only this one: its name, or that without its parameters or a suffix such as ".cold"
 * @max_broken: fail if more than this percentage of the stacks is broken; 0.5 by default
 * @min_samples: be inconclusive if fewer stacks were checked; 1 by default
 * @modules: more modules like @module; ends with NULL
 * @functions: more functions like @function; ends with NULL
 * @fail_on: the kinds or causes of finding that fail, between commas, or "none";
 *	"wrong-rule,kernel-mismatch" by default
 * @min_checked: be inconclusive if a smaller percentage of the stacks or functions was checked
 * @baselines: files that list known findings, which fail nothing; ends with NULL
 * @write_baseline: write the findings that would fail to this file, and take them as known
 * @debug_file: the separate debug file of a binary that is checked without running it
 * @jobs: threads that check binaries; one for each CPU by default
 */
struct tracedec_validate_opts {
	size_t size;
	uint64_t flags;
	const char *module;
	const char *function;
	double max_broken;
	uint64_t min_samples;
	const char *const *modules;
	const char *const *functions;
	const char *fail_on;
	double min_checked;
	const char *const *baselines;
	const char *write_baseline;
	const char *debug_file;
	uint64_t jobs;
};

/**
 * tracedec_validate() - check every sample of a trace
 * @session: a file opened with TRACEDEC_OPEN_ADDRESSES, of which no event has been taken. It can
 *	only be closed afterwards.
 * @opts: what to check, or NULL
 * @validation: set on success, whatever the outcome; it outlives the session
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_validate(struct tracedec_session *session, const struct tracedec_validate_opts *opts,
		      struct tracedec_validation **validation, struct tracedec_error *err);

/**
 * tracedec_validate_steps() - single-step a command and check the rule of each instruction
 * @argv: the command, which is searched for in PATH; ends with NULL
 * @opts: what to check, or NULL. Code outside a module named here runs at full speed.
 * @validation: set on success, whatever the outcome and the command's status
 * @err: the failure, or NULL
 *
 * Returns when the command and all its descendants have ended. Meanwhile no other thread may call
 * waitpid(-1), since it would take their ptrace stops.
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_validate_steps(char *const *argv, const struct tracedec_validate_opts *opts,
			    struct tracedec_validation **validation, struct tracedec_error *err);

/**
 * tracedec_validate_binaries() - check the unwind rule of each instruction without running it
 * @paths: programs, libraries, object files, static archives, kernel modules or a vmlinux
 * @nr_paths: entries in @paths
 * @opts: what to check, or NULL
 * @validation: set on success, whatever the outcome
 * @err: the failure, or NULL
 *
 * Return: 0; -ENOEXEC for a file of an unknown kind or machine, -ENODATA for one without an unwind
 * table, -EPROTONOSUPPORT for an unknown version of a table, or another negative errno value.
 */
int tracedec_validate_binaries(const char *const *paths, size_t nr_paths,
			       const struct tracedec_validate_opts *opts,
			       struct tracedec_validation **validation, struct tracedec_error *err);

/**
 * tracedec_validation_print() - write a validation as text or JSON
 * @validation: the validation
 * @opts: its flags say how; may be NULL
 * @out: the stream, which is flushed
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_validation_print(const struct tracedec_validation *validation,
			      const struct tracedec_validate_opts *opts, FILE *out,
			      struct tracedec_error *err);

/**
 * tracedec_validation_free() - free a validation
 * @validation: the validation, or NULL
 */
void tracedec_validation_free(struct tracedec_validation *validation);

/**
 * tracedec_explain() - write how one sample was unwound, frame by frame
 * @session: as for tracedec_validate()
 * @number: the sample, as in &tracedec_event.number
 * @opts: its flags say how; may be NULL
 * @out: the stream, which is flushed
 * @err: the failure, or NULL
 *
 * Return: 0, -ENOENT if there is no such sample, or another negative errno value.
 */
int tracedec_explain(struct tracedec_session *session, uint64_t number,
		     const struct tracedec_validate_opts *opts, FILE *out,
		     struct tracedec_error *err);

#ifdef __cplusplus
}
#endif

#endif
