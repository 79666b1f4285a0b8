/* SPDX-License-Identifier: GPL-2.0-only */
/* Saving a live session as a file: its flight ring, and copies of the binaries that will be gone. */
#ifndef SESSION_LIVE_SAVE_H
#define SESSION_LIVE_SAVE_H

#include "image/elf/held_files.h"
#include "trace/live/flight.h"

int live_save(struct flight *flight, struct held_files *files, const char *path,
	      struct tracedec_error *err);

#endif
