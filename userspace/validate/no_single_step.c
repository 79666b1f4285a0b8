// SPDX-License-Identifier: GPL-2.0-only
/* Takes the place of step/ on a machine whose kernel has no PTRACE_SINGLESTEP. */
#include <tracedec/validate.h>

#include "base/error.h"

int tracedec_validate_steps(char *const *argv, const struct tracedec_validate_opts *opts,
			    struct tracedec_validation **validation, struct tracedec_error *err)
{
	return fail(err, -ENOTSUP,
		    "Linux cannot single-step a program on this machine; record the program and "
		    "validate the trace");
}
