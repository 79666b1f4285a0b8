/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The 64-bit words of registers, chains and stack memory: nearly all the bytes of a trace.
 *
 * Most words are small, point into the stack itself, were seen a moment ago, or differ in their
 * low bytes only from one that was. A tag byte says which. That leaves zstd a quarter of the bytes,
 * so it is both faster and smaller than compressing the words as they are.
 */
#ifndef TRACE_TDC_WORDS_H
#define TRACE_TDC_WORDS_H

#include "base/buffer.h"
#include "base/cursor.h"

/* The parts of an event chunk. Like bytes lie together, and so compress better. */
enum stream {
	STREAM_EVENTS,
	STREAM_TIMES,
	STREAM_MASKS,
	STREAM_TAGS,
	STREAM_INDEXES,
	STREAM_LOW_BYTES,
	STREAM_HIGH_BYTES,
	STREAM_VALUES,
	NR_STREAMS
};

/* The bytes that must be readable after a decoder's streams. It checks once for 64 words. */
#define STREAM_PADDING (64 * sizeof(u64))

#define NR_SMALL_WORDS 16
#define NR_RECENT_WORDS 32
#define NR_BASE_WORDS 32
#define NR_KNOWN_WORDS 4096

/* The words that a tag can refer to, in the order of the counts above. */
struct word_memory {
	u64 slots[NR_SMALL_WORDS + NR_RECENT_WORDS + NR_BASE_WORDS + NR_KNOWN_WORDS];
};

#define BATCH_WORDS 64

/**
 * struct word_batch - words that are being encoded, in columns that vector instructions can read
 * @word: the words
 * @address: where each lay
 * @places: the numbers of its slots among the known words, and from bit 16 on among the bases
 * @known: what its slot among the known words held before it
 * @recent: likewise
 * @base: likewise
 * @code: the result: a tag, and in the low byte an index
 */
struct word_batch {
	u64 word[BATCH_WORDS];
	u64 address[BATCH_WORDS];
	u64 places[BATCH_WORDS];
	u64 known[BATCH_WORDS];
	u64 recent[BATCH_WORDS];
	u64 base[BATCH_WORDS];
	u64 code[BATCH_WORDS];
};

struct word_encoder {
	struct buffer streams[NR_STREAMS];
	struct word_memory memory;
	struct word_batch batch;
};

struct word_decoder {
	struct cursor streams[NR_STREAMS];
	struct word_memory memory;
};

/* At the start of each chunk. */
void words_forget(struct word_memory *memory);

void words_put(struct word_encoder *encoder, const u64 *words, size_t count);
void words_get(struct word_decoder *decoder, u64 *words, size_t count);

/*
 * Stores how @count words at @data, which need not be aligned, differ from @old, and updates @old.
 * @address is where the first of them lay in the stack.
 */
void words_put_changes(struct word_encoder *encoder, u64 *old, const void *data, size_t count,
		       u64 address);
void words_get_changes(struct word_decoder *decoder, u64 *words, size_t count, u64 address);

#endif
