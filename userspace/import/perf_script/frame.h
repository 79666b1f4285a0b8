/* SPDX-License-Identifier: GPL-2.0-only */
/* The frame lines of perf script text, and a worker's cache of those that it has seen. */
#ifndef IMPORT_PERF_SCRIPT_FRAME_H
#define IMPORT_PERF_SCRIPT_FRAME_H

#include "base/arena.h"
#include "base/strview.h"
#include "trace/record.h"

/* No more lines than this may be looked up between two calls of frame_cache_trim(). */
#define MAX_SCRIPT_DEPTH 16384

/**
 * struct frame_line - a frame line, with the source line that may follow it
 * @frames: innermost first
 * @placed: for an inlined frame, its copy in the module that it was last found to be in
 * @caller: the line that last came after it, which is likely to again
 * @size: bytes in @text
 * @hash: of those
 * @nr_frames: more than one for Java methods that are inlined into each other
 * @nr_lines: 2 with a source line, else 1
 * @has_module: it names a module, or says that it is inlined
 * @mark: the verdict that it stands for in our own export, else TRACEDEC_UNCHECKED
 * @text: the bytes that it was parsed from
 *
 * @frames lie just before it, so that all that a known line costs is two or three cache lines.
 */
struct frame_line {
	struct named_frame *frames;
	struct named_frame *placed;
	struct frame_line *caller;
	u32 size;
	u32 hash;
	u16 nr_frames;
	u8 nr_lines;
	bool has_module;
	u8 mark;
	char text[];
};

#define PREFETCHED_LINES 6

/* A zeroed one is empty. */
struct frame_cache {
	struct arena arena;
	struct arena strings; /* apart, since they are read once */
	const char *last_path;
	struct frame_line **slots;
	size_t count;
	u32 prefetched[PREFETCHED_LINES]; /* slots */
	u32 nr_prefetched;
	bool exported; /* the text is our own export, in which names are final */
};

/* Does the line start with an address? */
bool script_is_frame(struct strview line);

/* Returns 1 with the frames of @text, 0 if it is not a frame line, or -ENOMEM. */
int frame_cache_get(struct frame_cache *cache, struct strview text, struct frame_line **line);

/*
 * The innermost frames of a sample are seldom predicted, and each look-up then waits for memory
 * twice. These start the two loads early: of the slots of the lines that @text starts with, and
 * later of what those hold. They have no other effect.
 */
void frame_cache_prefetch_slots(struct frame_cache *cache, struct strview text);
void frame_cache_prefetch_lines(const struct frame_cache *cache);

/* The inlined frame of @line, in the module of @outer. NULL if memory ran out. */
struct named_frame *frame_cache_place(struct frame_cache *cache, struct frame_line *line,
				      const struct named_frame *outer);

/* Empties the cache if it is full, which frees every line that it handed out. */
void frame_cache_trim(struct frame_cache *cache);

void frame_cache_free(struct frame_cache *cache);

#endif
