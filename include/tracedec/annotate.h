/* SPDX-License-Identifier: GPL-2.0-only */
/* An annotation shows where in one function the time went: by source line, and by instruction. */
#ifndef TRACEDEC_ANNOTATE_H
#define TRACEDEC_ANNOTATE_H

#include <tracedec/views.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRACEDEC_ANNOTATE_ASM (1U << 0) /* text shows the instructions too, as JSON always does */

/**
 * struct tracedec_annotate_opts - what to annotate
 * @size: sizeof(struct tracedec_annotate_opts)
 * @flags: TRACEDEC_ANNOTATE_*
 * @function: its name, or a part of the name that no other function in the profile has
 * @module: the name of its module, or NULL for any
 */
struct tracedec_annotate_opts {
	size_t size;
	uint64_t flags;
	const char *function;
	const char *module;
};

/**
 * tracedec_annotate() - write a function's source and instructions, with their weights
 * @session: a file that has not been read yet, with TRACEDEC_OPEN_INLINE and _ADDRESSES
 * @what: the function
 * @opts: what to count and how to show it, or NULL
 * @out: the stream
 * @err: the failure, or NULL
 *
 * Return: 0, -ESRCH if no stack holds the function, -EINVAL if the name fits several, or another
 * negative errno value.
 */
int tracedec_annotate(struct tracedec_session *session, const struct tracedec_annotate_opts *what,
		      const struct tracedec_view_opts *opts, FILE *out, struct tracedec_error *err);

#ifdef __cplusplus
}
#endif

#endif
