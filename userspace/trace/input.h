/* SPDX-License-Identifier: GPL-2.0-only */
/* The bytes of a trace, from a file or a pipe, gzipped or not. */
#ifndef TRACE_INPUT_H
#define TRACE_INPUT_H

#include <sys/types.h>

#include "base/error.h"

#define INPUT_MAX_PEEK 4096

struct input;

/* What is read in place of a directory. "perf record" writes one with --threads or --kcore. */
#define INPUT_DIRECTORY_FILE "data"

/* "-" is standard input. */
int input_open(const char *path, struct input **result, struct tracedec_error *err);
void input_free(struct input *input);

/* The path, or "standard input", for messages. */
const char *input_name(const struct input *input);

/* The first INPUT_MAX_PEEK bytes, or all if there are fewer. It does not consume them. */
const u8 *input_peek(const struct input *input, size_t *size);

/* Reads on. Returns less than @size only at the end, or a negative errno value. */
ssize_t input_read(struct input *input, void *data, size_t size, struct tracedec_error *err);

/* Did a gzip stream end early, or in damage? What came before has been delivered. */
bool input_was_cut(const struct input *input);

/*
 * For formats that need random access, in place of input_read(): a descriptor, which stays the
 * input's, whose bytes from 0 to *@size are the trace. A pipe or a gzip stream is first copied into
 * an unlinked temporary file.
 */
int input_file(struct input *input, u64 *size, struct tracedec_error *err);

#endif
