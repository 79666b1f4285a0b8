// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>
#include <sys/uio.h>

#include "base/io.h"
#include "capture/assets/text_copy.h"

#define NR_PIECES 16
#define PIECE_SIZE 256

enum text_comparison text_copy_compare(u32 pid, const struct map_record *map, int fd)
{
	static const u8 zeros[PIECE_SIZE];
	u64 step = max(map->size / NR_PIECES, (u64)PIECE_SIZE);
	unsigned int same = 0, different = 0;

	for (u64 at = 0; at < map->size; at += step) {
		ssize_t size = (ssize_t)min(map->size - at, (u64)PIECE_SIZE);
		u8 in_memory[PIECE_SIZE], in_file[PIECE_SIZE];
		struct iovec ours = { in_memory, size };
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process */
		struct iovec theirs = { (void *)(uintptr_t)(map->start + at), size };

		if (process_vm_readv((pid_t)pid, &ours, 1, &theirs, 1, 0) != size ||
		    io_read_at(fd, in_file, size, map->offset + at) != size ||
		    !memcmp(in_memory, zeros, size))
			continue;
		*(memcmp(in_memory, in_file, size) ? &different : &same) += 1;
	}
	if (!same && !different)
		return TEXT_UNKNOWN;
	/* A breakpoint or a probe may have changed a piece. */
	return same >= (NR_PIECES / 2) * different ? TEXT_SAME : TEXT_DIFFERENT;
}
