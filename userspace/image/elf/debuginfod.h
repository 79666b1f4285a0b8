/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fetching files from the servers in DEBUGINFOD_URLS. The client library brings curl and TLS with
 * it, which take longer to load than a short trace takes to decode, so it is loaded on first use.
 */
#ifndef IMAGE_ELF_DEBUGINFOD_H
#define IMAGE_ELF_DEBUGINFOD_H

#include "base/types.h"

struct debuginfod;
struct progress;

enum debuginfod_kind {
	DEBUGINFOD_BINARY,
	DEBUGINFOD_DEBUG,
};

/* Sets *@servers to NULL if there are none. Returns 0 or -ENOMEM. */
int debuginfod_new(struct debuginfod **servers);
void debuginfod_free(struct debuginfod *servers);

/* Call this before the first fetch. */
void debuginfod_show_progress(struct debuginfod *servers, struct progress *progress);

/* Returns the file's path in the client's cache, which the caller frees, or NULL. Thread-safe. */
char *debuginfod_fetch(struct debuginfod *servers, enum debuginfod_kind kind, const u8 *build_id,
		       size_t size);

/* Returns why a request failed, if one has for a cause other than an unknown file. Thread-safe. */
const char *debuginfod_warning(struct debuginfod *servers);

#endif
