/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows one perf map or jitdump while a runtime writes it. The file may not exist yet, may be
 * left over from an earlier process, and may be rewritten or replaced at any time.
 */
#ifndef CAPTURE_ASSETS_JIT_TAIL_H
#define CAPTURE_ASSETS_JIT_TAIL_H

#include "image/jit/jit_reader.h"

struct jit_tail;

/* The owners whose files may be read. */
struct jit_writer {
	uid_t user;
	u64 started; /* CLOCK_REALTIME; a file that was last written earlier is another's */
};

/*
 * Follows the last part of the path of @reader in @directory. It takes the descriptor even if it fails,
 * and copies the reader and its path. NULL if memory ran out.
 */
struct jit_tail *jit_tail_new(int directory, const struct jit_reader *reader);
void jit_tail_free(struct jit_tail *tail);

const char *jit_tail_path(const struct jit_tail *tail);

/* Is there a file under the name that may not be read? */
bool jit_tail_refused_file(const struct jit_tail *tail);

/* Reads what is new, or a part if that is much. With @last it reads all, and ends the file. */
int jit_tail_poll(struct jit_tail *tail, const struct jit_writer *writer, bool last,
		  struct tracedec_error *err);

#endif
