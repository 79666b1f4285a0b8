/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a real process for a runtime's reader, and prints each range, which makes a fuzzer's seed. */
#ifndef TESTS_LIVE_MEMORY_H
#define TESTS_LIVE_MEMORY_H

#include <stdio.h>
#include <sys/uio.h>

#include "runtime/reader.h"

static size_t read_live_process(struct runtime_process *process, const struct remote_range *ranges,
				size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct iovec ours = { ranges[i].to, ranges[i].size };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
		struct iovec theirs = { (void *)(uintptr_t)ranges[i].address, ranges[i].size };
		u32 size = ranges[i].size;

		if (process_vm_readv((pid_t)process->pid, &ours, 1, &theirs, 1, 0) != size)
			return i;
		fwrite(&ranges[i].address, sizeof(u64), 1, stdout);
		fwrite(&size, sizeof(size), 1, stdout);
		fwrite(ranges[i].to, size, 1, stdout);
	}
	return count;
}

#endif
