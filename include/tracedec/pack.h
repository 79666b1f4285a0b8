/* SPDX-License-Identifier: GPL-2.0-only */
/* Packing a trace into one .tdc file that decodes on any machine, without its binaries. */
#ifndef TRACEDEC_PACK_H
#define TRACEDEC_PACK_H

#include <tracedec/session.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Store unwound, named stacks. Leave out stack memory, registers, binaries and arguments. */
#define TRACEDEC_PACK_NO_MEMORY (1U << 0)

/**
 * struct tracedec_pack_opts - how to pack; zero means the default in every member
 * @size: sizeof(struct tracedec_pack_opts)
 * @flags: TRACEDEC_PACK_*
 * @open: how to decode the input. Its filters choose the threads and the time that are packed.
 * @warn: called for each health entry of the input, such as a binary that could not be packed
 * @arg: passed to @warn
 */
struct tracedec_pack_opts {
	size_t size;
	uint64_t flags;
	const struct tracedec_open_opts *open;
	void (*warn)(const struct tracedec_health *health, void *arg);
	void *arg;
};

/**
 * tracedec_pack() - write a trace together with what it needs from each binary
 * @input: any file that tracedec_open() takes
 * @output: the new file, or "-" for standard output. It appears only when it is whole, and a file
 *	that had its name is kept with ".old" added.
 * @opts: the options, or NULL
 * @err: the failure, or NULL
 *
 * Return: 0, or a negative errno value.
 */
int tracedec_pack(const char *input, const char *output, const struct tracedec_pack_opts *opts,
		  struct tracedec_error *err);

#ifdef __cplusplus
}
#endif

#endif
