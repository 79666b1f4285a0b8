// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any bytes as a binary that validate checks without running it. The seeds are object files made
 * from tests/workloads/faults.S, tests/workloads/validate and tests/validate/hints.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tracedec/validate.h>
#include <unistd.h>

#include "base/io.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct tracedec_validate_opts opts = { .size = sizeof(opts), .jobs = 1 };
	int fd = memfd_create("binary", MFD_CLOEXEC);
	struct tracedec_validation *result;
	struct tracedec_error err = {};
	char path[32];

	if (io_write(fd, data, size))
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!tracedec_validate_binaries((const char *[]){ path }, 1, &opts, &result, &err)) {
		if (result->functions != result->functions_checked + result->nr_unchecked)
			abort();
		tracedec_validation_free(result);
	} else if (!err.message[0]) {
		abort();
	}
	close(fd);
	return 0;
}
