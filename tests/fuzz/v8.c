// SPDX-License-Identifier: GPL-2.0-only
/* V8's reader on the recorded memory of a process. */
#include "runtime/runtime.h"
#include "support/recorded_process.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	fuzz_recorded_process(runtime_v8.reader, data, size);
	return 0;
}
