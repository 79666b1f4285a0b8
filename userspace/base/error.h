/* SPDX-License-Identifier: GPL-2.0-only */
/* Filling in a struct tracedec_error. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <tracedec/error.h>

#include "base/types.h"

void error_describe(struct tracedec_error *err, int code, const char *format, ...) __printf(3, 4);

/*
 * Describes a failure and yields @code, a negative errno value, for "return fail(...)". "%m" stands
 * for the text of @code. Names from untrusted files are safe to pass, and @err may be NULL.
 */
#define fail(err, code, ...)                                 \
	({                                                   \
		int fail_code = (code);                      \
		error_describe(err, fail_code, __VA_ARGS__); \
		fail_code;                                   \
	})

/* Uses -EIO if a library failed without setting errno. */
#define fail_errno(err, ...) fail(err, errno > 0 ? -errno : -EIO, __VA_ARGS__)
#define fail_memory(err) fail(err, -ENOMEM, "out of memory")

#endif
