// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which kind a word is cannot be predicted, so neither direction branches on it. Both go through
 * a table that says, for each tag, which bytes it takes from which stream.
 *
 * The encoder takes a batch of words through three loops. Only the look-ups and the writing have to
 * be in order. The choice of tags between them is most of the work, and the compiler vectorises it.
 */
#include "arch/wide_vectors.h"
#include "trace/tdc/words.h"

#define SLOT_RECENT NR_SMALL_WORDS
#define SLOT_BASE (SLOT_RECENT + NR_RECENT_WORDS)
#define SLOT_KNOWN (SLOT_BASE + NR_BASE_WORDS)

enum {
	TAG_SMALL = 0,
	TAG_RECENT = 16,
	TAG_KNOWN = 48, /* with the high 4 bits of the index */
	TAG_NEAR = 64, /* with the high 2 bits of the distance */
	TAG_LITERAL = 68, /* of 1, 2, 6 or 8 bytes */
	TAG_BASE = 128, /* plus 32 for each low byte after the first, plus the base */
};

/* A near word is the address of one of the words around its own. */
#define NEAR_BELOW 256
#define NEAR_SPAN 8192

#define GROUP 8

#define always_inline inline __attribute__((always_inline))

/**
 * struct form - what a tag means: the word in a slot, with some of its low bytes replaced
 * @replaced: the bits that come from the streams of bytes
 * @near: all ones if the word is an address near its own instead, else zero
 * @slot: the first that the tag can refer to
 * @index_mask: all ones if an index is added to @slot, else zero
 * @indexes: bytes that it takes from STREAM_INDEXES
 * @lows: and from STREAM_LOW_BYTES
 * @highs: and from STREAM_HIGH_BYTES
 */
struct form {
	u64 replaced;
	u64 near;
	u16 slot;
	u8 index_mask;
	u8 indexes;
	u8 lows;
	u8 highs;
};

#define LOW_BYTES(size) (BIT(4 * (size)) * BIT(4 * (size)) - 1)
#define IS_NEAR(tag) ((tag) >= TAG_NEAR && (tag) < TAG_LITERAL)
#define FORM(tag, slot, indexed, size)                                                  \
	[tag] = { LOW_BYTES(size), -(u64)IS_NEAR(tag), slot, 0xff * (indexed), indexed, \
		  !!(size),	   (size) - !!(size) }
#define FORMS_2(tag, slot, step, ...) \
	FORM(tag, slot, __VA_ARGS__), FORM((tag) + 1, (slot) + (step), __VA_ARGS__)
#define FORMS_4(tag, slot, step, ...)          \
	FORMS_2(tag, slot, step, __VA_ARGS__), \
		FORMS_2((tag) + 2, (slot) + 2 * (step), step, __VA_ARGS__)
#define FORMS_8(tag, slot, step, ...)          \
	FORMS_4(tag, slot, step, __VA_ARGS__), \
		FORMS_4((tag) + 4, (slot) + 4 * (step), step, __VA_ARGS__)
#define FORMS_16(tag, slot, step, ...)         \
	FORMS_8(tag, slot, step, __VA_ARGS__), \
		FORMS_8((tag) + 8, (slot) + 8 * (step), step, __VA_ARGS__)
#define FORMS_32(tag, slot, step, ...)          \
	FORMS_16(tag, slot, step, __VA_ARGS__), \
		FORMS_16((tag) + 16, (slot) + 16 * (step), step, __VA_ARGS__)

static const struct form forms[256] = {
	FORMS_16(TAG_SMALL, 0, 1, 0, 0),
	FORMS_32(TAG_RECENT, SLOT_RECENT, 1, 0, 0),
	FORMS_16(TAG_KNOWN, SLOT_KNOWN, 256, 1, 0),
	FORMS_4(TAG_NEAR, 0, 256, 1, 0),
	FORM(TAG_LITERAL, 0, 0, 1),
	FORM(TAG_LITERAL + 1, 0, 0, 2),
	FORM(TAG_LITERAL + 2, 0, 0, 6),
	FORM(TAG_LITERAL + 3, 0, 0, 8),
	FORMS_32(TAG_BASE, SLOT_BASE, 1, 0, 1),
	FORMS_32(TAG_BASE + 32, SLOT_BASE, 1, 0, 2),
	FORMS_32(TAG_BASE + 64, SLOT_BASE, 1, 0, 3),
};

/* Where a word is remembered. */
struct places {
	size_t known;
	size_t recent;
	size_t base;
};

static inline struct places places_of(u64 word)
{
	const u64 golden = 0x9e3779b97f4a7c15;

	return (struct places){ word * golden >> 52, word * golden >> 59,
				(word >> 24) * golden >> 59 };
}

static inline void remember(struct word_memory *memory, struct places places, u64 word)
{
	memory->slots[SLOT_KNOWN + places.known] = word;
	memory->slots[SLOT_RECENT + places.recent] = word;
	memory->slots[SLOT_BASE + places.base] = word;
}

void words_forget(struct word_memory *memory)
{
	memset(memory, 0, sizeof(*memory));
	for (int i = 0; i < NR_SMALL_WORDS; i++)
		memory->slots[i] = i;
}

/* All ones if @value is zero, else zero. */
static always_inline u64 if_zero(u64 value)
{
	return -(u64)!value;
}

/* The ternary operator would become a branch where there are no vectors. */
static always_inline u64 choose(u64 mask, u64 yes, u64 no)
{
	return no ^ ((yes ^ no) & mask);
}

static inline u64 load(const void *from)
{
	u64 word;

	memcpy(&word, from, sizeof(word));
	return word;
}

struct pens {
	u8 *tag;
	u8 *index;
	u8 *low;
	u8 *high;
};

static bool take_pens(struct word_encoder *encoder, struct pens *pens, size_t count)
{
	struct buffer *streams = encoder->streams;

	*pens = (struct pens){ buffer_reserve(&streams[STREAM_TAGS], count),
			       buffer_reserve(&streams[STREAM_INDEXES], count),
			       buffer_reserve(&streams[STREAM_LOW_BYTES], count),
			       buffer_reserve(&streams[STREAM_HIGH_BYTES], count * sizeof(u64)) };
	return pens->tag && pens->index && pens->low && pens->high;
}

static void return_pens(struct word_encoder *encoder, struct pens pens)
{
	struct buffer *streams = encoder->streams;

	streams[STREAM_TAGS].size = pens.tag - streams[STREAM_TAGS].data;
	streams[STREAM_INDEXES].size = pens.index - streams[STREAM_INDEXES].data;
	streams[STREAM_LOW_BYTES].size = pens.low - streams[STREAM_LOW_BYTES].data;
	streams[STREAM_HIGH_BYTES].size = pens.high - streams[STREAM_HIGH_BYTES].data;
}

static always_inline void add_to_batch(struct word_encoder *encoder, size_t i, u64 word,
				       u64 address)
{
	struct word_batch *batch = &encoder->batch;
	struct places places = places_of(word);
	const struct word_memory *memory = &encoder->memory;

	batch->word[i] = word;
	batch->address[i] = address;
	batch->places[i] = places.known | places.base << 16;
	batch->known[i] = memory->slots[SLOT_KNOWN + places.known];
	batch->recent[i] = memory->slots[SLOT_RECENT + places.recent];
	batch->base[i] = memory->slots[SLOT_BASE + places.base];
	remember(&encoder->memory, places, word);
}

/* Goes from the dearest form to the cheapest. Adding a mask subtracts one. */
static always_inline u64 code_of(const struct word_batch *batch, size_t i)
{
	u64 word = batch->word[i], unlike = word ^ batch->base[i];
	u64 known = batch->places[i] % NR_KNOWN_WORDS, base = batch->places[i] >> 16;
	u64 recent = known / (NR_KNOWN_WORDS / NR_RECENT_WORDS);
	u64 distance = word - batch->address[i] + NEAR_BELOW;
	u64 code;

	code = choose(if_zero(unlike >> 24),
		      TAG_BASE + base + 32 * (2 + if_zero(unlike >> 8) + if_zero(unlike >> 16)),
		      TAG_LITERAL + 3 + if_zero(word >> 48));
	code = choose(if_zero(word >> 16), TAG_LITERAL + 1 + if_zero(word >> 8), code) << 8;
	code = choose(if_zero(word ^ batch->known[i]), TAG_KNOWN << 8 | known, code);
	code = choose(if_zero(distance & ~(u64)(NEAR_SPAN - 8)), TAG_NEAR << 8 | distance >> 3,
		      code);
	code = choose(if_zero(word ^ batch->recent[i]), (TAG_RECENT + recent) << 8, code);
	return choose(if_zero(word / NR_SMALL_WORDS), word << 8, code);
}

static always_inline void write_batch(struct word_batch *batch, size_t count, struct pens *pens)
{
	/* At -O2, gcc vectorises only a loop that leaves no remainder. */
	for (size_t i = 0; i < ALIGN_UP(count, GROUP); i += GROUP) {
		for (size_t lane = 0; lane < GROUP; lane++)
			batch->code[i + lane] = code_of(batch, i + lane);
	}
	for (size_t i = 0; i < count; i++) {
		u64 code = batch->code[i], word = batch->word[i], high = word >> 8;
		const struct form form = forms[code >> 8];

		pens->tag[i] = code >> 8;
		*pens->index = code;
		*pens->low = word;
		memcpy(pens->high, &high, sizeof(high));
		pens->index += form.indexes;
		pens->low += form.lows;
		pens->high += form.highs;
	}
	pens->tag += count;
}

void words_put(struct word_encoder *encoder, const u64 *words, size_t count)
{
	struct pens pens;

	if (!take_pens(encoder, &pens, count))
		return;
	for (size_t at = 0; at < count; at += BATCH_WORDS) {
		size_t size = min(count - at, (size_t)BATCH_WORDS);

		for (size_t i = 0; i < size; i++)
			add_to_batch(encoder, i, words[at + i], 0);
		write_batch(&encoder->batch, size, &pens);
	}
	return_pens(encoder, pens);
}

/* The end of a stack that is nearest its root seldom changes, and memcmp() has vectors. */
static size_t changed_part(const u64 *old, const u8 *data, size_t count)
{
	for (size_t step = 512; step; step /= 8) {
		while (count >= step &&
		       !memcmp(old + count - step, data + 8 * (count - step), 8 * step))
			count -= step;
	}
	return count;
}

/* A bit for each of the first @count words that differs. */
static always_inline u64 changed_mask(const u64 *old, const u8 *data, size_t count)
{
	u64 mask = 0;

	for (u64 i = 0; i < count; i++)
		mask |= (~if_zero(old[i] ^ load(data + 8 * i)) & 1) << i;
	return mask;
}

static always_inline void put_changes(struct word_encoder *encoder, u64 *old, const u8 *data,
				      size_t count, u64 address)
{
	struct buffer *stream = &encoder->streams[STREAM_MASKS];
	size_t groups = ALIGN_UP(count, GROUP) / GROUP;
	struct pens pens;
	u8 *masks;

	buffer_varint(stream, groups);
	masks = buffer_reserve(stream, groups + sizeof(u64));
	if (!masks || !take_pens(encoder, &pens, count))
		return;
	stream->size += groups;
	for (size_t at = 0; at < count; at += BATCH_WORDS) {
		u64 changed = count - at >= BATCH_WORDS ?
				      changed_mask(old + at, data + 8 * at, BATCH_WORDS) :
				      changed_mask(old + at, data + 8 * at, count - at);
		size_t size = 0;

		memcpy(masks + at / GROUP, &changed, sizeof(changed));
		for (; changed; changed &= changed - 1) {
			size_t i = at + (u32)__builtin_ctzll(changed);
			u64 word = load(data + 8 * i);

			old[i] = word;
			add_to_batch(encoder, size++, word, address + 8 * i);
		}
		write_batch(&encoder->batch, size, &pens);
	}
	return_pens(encoder, pens);
}

static WIDE_VECTORS void put_changes_wide(struct word_encoder *encoder, u64 *old, const u8 *data,
					  size_t count, u64 address)
{
	put_changes(encoder, old, data, count, address);
}

void words_put_changes(struct word_encoder *encoder, u64 *old, const void *data, size_t count,
		       u64 address)
{
	count = changed_part(old, data, count);
	if (host_has_wide_vectors())
		put_changes_wide(encoder, old, data, count, address);
	else
		put_changes(encoder, old, data, count, address);
}

struct fingers {
	const u8 *tag;
	const u8 *index;
	const u8 *low;
	const u8 *high;
};

/*
 * Each word's slot may be the one that the last word was stored in, so the time that a word takes
 * is that from the load of the slot to the hash. All else is kept out of that chain.
 */
static always_inline u64 get_word(struct fingers *at, struct word_memory *memory, u64 address)
{
	const struct form *form = &forms[*at->tag++];
	u64 slot = form->slot + (*at->index & form->index_mask);
	u64 fresh = ((*at->low | load(at->high) << 8) & form->replaced) |
		    ((address - NEAR_BELOW + 8 * slot) & form->near);
	u64 word = (memory->slots[slot] & ~(form->replaced | form->near)) | fresh;

	at->index += form->indexes;
	at->low += form->lows;
	at->high += form->highs;
	remember(memory, places_of(word), word);
	return word;
}

static inline bool move_to(struct cursor *stream, const u8 *pos)
{
	cursor_take(stream, pos - stream->pos);
	return !stream->failed;
}

/* Reads the words whose bits are set in @mask, and only then checks that they were there. */
static always_inline bool get_group(struct word_decoder *decoder, u64 *words, u64 mask, u64 address,
				    u64 step)
{
	struct cursor *streams = decoder->streams;
	struct fingers at = { streams[STREAM_TAGS].pos, streams[STREAM_INDEXES].pos,
			      streams[STREAM_LOW_BYTES].pos, streams[STREAM_HIGH_BYTES].pos };

	for (; mask; mask &= mask - 1) {
		size_t i = __builtin_ctzll(mask);

		words[i] = get_word(&at, &decoder->memory, address + step * i);
	}
	return move_to(&streams[STREAM_TAGS], at.tag) &&
	       move_to(&streams[STREAM_INDEXES], at.index) &&
	       move_to(&streams[STREAM_LOW_BYTES], at.low) &&
	       move_to(&streams[STREAM_HIGH_BYTES], at.high);
}

static u64 first_bits(size_t count)
{
	return count < 64 ? BIT(count) - 1 : UINT64_MAX;
}

void words_get(struct word_decoder *decoder, u64 *words, size_t count)
{
	for (size_t at = 0;
	     at < count && get_group(decoder, words + at, first_bits(count - at), 0, 0); at += 64)
		;
}

void words_get_changes(struct word_decoder *decoder, u64 *words, size_t count, u64 address)
{
	struct cursor *stream = &decoder->streams[STREAM_MASKS];
	struct cursor masks = cursor_split(stream, cursor_varint(stream));

	for (size_t at = 0; cursor_left(&masks); at += 64) {
		size_t size = min(cursor_left(&masks), sizeof(u64));
		u64 mask = load(cursor_take(&masks, size)) & LOW_BYTES(size);

		if (mask && (at >= count || mask & ~first_bits(count - at) ||
			     !get_group(decoder, words + at, mask, address + 8 * at, 8))) {
			cursor_fail(stream);
			return;
		}
	}
}
