// SPDX-License-Identifier: GPL-2.0-only
/*
 * A frame is printed as "address symbol+0xoffset (module)", where all but the address may be
 * missing, and both names are free text. "(inlined)" takes the place of the module, or with
 * -F +srcline ends the source line that follows.
 *
 * Nearly every line of a file repeats an earlier one, so a line is parsed once and then found by its
 * bytes.
 */
#include <stdlib.h>

#include "base/hash.h"
#include "base/resident.h"
#include "import/perf_script/frame.h"

#define CACHE_SLOTS (1U << 18)
#define MAX_CACHED_LINES (CACHE_SLOTS / 2)
#define MAX_CACHED_BYTES (32 * MIB)
#define MIN_LINES_TO_PREFETCH 2048 /* fewer stay in the CPU's caches */
#define CACHE_LINE 64
#define MAX_INLINE_CHAIN 256
#define KERNEL_SPACE UINT64_C(0xffff000000000000)

_Static_assert(MAX_CACHED_LINES + MAX_SCRIPT_DEPTH + 1 < CACHE_SLOTS, "a probe must end");

struct fields {
	u64 address;
	struct chars symbol;
	struct chars path;
	struct chars file;
	u64 line;
	bool inlined;
	bool has_module;
};

bool script_is_frame(struct chars line)
{
	struct chars word = chars_take_word(&line);
	u64 address;

	chars_skip(&word, "0x");
	return chars_hex(word, &address);
}

/* Where the parenthesis opens that ends @text, if a space comes before it. */
static const char *find_module(struct chars text)
{
	size_t depth = 0;

	if (!chars_ends(text, ")"))
		return NULL;
	for (const char *at = text.end - 1; at > text.start; at--) {
		depth += *at == ')';
		if (*at == '(' && !--depth) {
			if (is_blank(at[-1]))
				return at;
			break;
		}
	}
	/* A path need not balance its parentheses. */
	text.start = chars_find_last(text, " (/");
	return text.start ? text.start + 1 : NULL;
}

static void chop_offset(struct chars *text)
{
	const char *plus = chars_size(*text) ? memrchr(text->start, '+', chars_size(*text)) : NULL;
	struct chars digits = { plus, text->end };
	u64 offset;

	if (plus && chars_skip(&digits, "+0x") && chars_hex(digits, &offset))
		text->end = plus;
}

/* "file.c:12"; where perf knows no line it prints "??:0", "module[1a40]" or "symbol+12". */
static void parse_source(struct chars text, struct fields *fields)
{
	const char *at;

	text = chars_trim(text);
	if (chars_chop(&text, "(inlined)"))
		fields->inlined = fields->has_module = true;
	text.end = chars_find(text, " (discriminator ") ?: text.end;
	text = chars_trim(text);
	at = chars_find_last(text, ":");
	if (at && chars_decimal((struct chars){ at + 1, text.end }, &fields->line) &&
	    fields->line && fields->line <= UINT32_MAX)
		fields->file = (struct chars){ text.start, at };
	else
		fields->line = 0;
}

static bool parse_fields(struct chars text, struct fields *fields)
{
	struct chars rest = chars_trim(chars_take_line(&text)), word = chars_take_word(&rest);
	const char *module;
	bool has_address;

	*fields = (struct fields){};
	parse_source(chars_take_line(&text), fields);
	chars_skip(&word, "0x");
	has_address = chars_hex(word, &fields->address);
	module = fields->inlined ? NULL : find_module(rest);
	if (module) {
		fields->has_module = true;
		fields->path = (struct chars){ module + 1, rest.end - 1 };
		rest.end = module;
		chop_offset(&fields->path); /* -F +dsoff */
		chars_chop(&fields->path, " (deleted)");
		fields->inlined = chars_is(fields->path, "inlined");
		if (fields->inlined || chars_is(fields->path, "[unknown]") ||
		    chars_is(fields->path, "unknown"))
			fields->path.end = fields->path.start;
	}
	fields->symbol = chars_trim(rest);

	/* Text that is passed around may have its addresses blanked out; all else must be there. */
	if (!has_address) {
		fields->address = 0;
		if (!module || !chars_size(fields->symbol))
			return false;
	}
	chop_offset(&fields->symbol);
	if (chars_is(fields->symbol, "[unknown]"))
		fields->symbol.end = fields->symbol.start;
	return true;
}

static struct chars base_name(struct chars path)
{
	const char *slash = chars_find_last(path, "/");

	return (struct chars){ slash ? slash + 1 : path.start, path.end };
}

static bool is_kernel_itself(struct chars path)
{
	return chars_starts(path, "[kernel.") || chars_starts(base_name(path), "vmlinux");
}

static bool is_kernel_module(struct chars name)
{
	return chars_ends(name, ".ko") || chars_find(name, ".ko.");
}

static enum tracedec_code code_of(const struct fields *fields)
{
	struct chars path = fields->path, name = base_name(path);

	if (is_kernel_itself(path) || is_kernel_module(name) || chars_is(path, "[kernel]"))
		return TRACEDEC_CODE_KERNEL;
	if ((chars_starts(name, "perf-") && chars_ends(name, ".map")) ||
	    chars_starts(name, "jitted-") || chars_starts(path, "[JIT") ||
	    chars_starts(path, "//anon") || chars_starts(path, "/memfd:"))
		return TRACEDEC_CODE_JIT;
	if (chars_ends(path, " [emulated]"))
		return TRACEDEC_CODE_EMULATED;

	/* perf ends a failed unwind with an address of all ones. */
	if (fields->address >= KERNEL_SPACE && fields->address != UINT64_MAX &&
	    !chars_starts(path, "/") && !chars_is(path, "[vsyscall]"))
		return TRACEDEC_CODE_KERNEL;
	return TRACEDEC_CODE_NATIVE;
}

/* perf-map-agent names inlined Java code "Outer::f->Inner::g". Returns where "Inner" starts. */
static const char *last_inlined(struct chars symbol)
{
	const char *arrow = chars_find_last(symbol, "->");
	struct chars outer = { symbol.start, arrow };

	if (!arrow || chars_ends(outer, "operator") || !chars_find(outer, "::") ||
	    !chars_find((struct chars){ arrow, symbol.end }, "::") || chars_find(symbol, " "))
		return NULL;
	return arrow + strlen("->");
}

static u32 split_symbol(struct chars symbol, bool may_split, struct chars *names)
{
	u32 count = 0;

	while (may_split && count < MAX_INLINE_CHAIN - 1) {
		const char *inner = last_inlined(symbol);

		if (!inner)
			break;
		names[count++] = (struct chars){ inner, symbol.end };
		symbol.end = inner - strlen("->");
	}
	names[count++] = symbol;
	return count;
}

static const char *keep(struct arena *arena, struct chars text)
{
	return chars_size(text) ? arena_copy(arena, text.start, chars_size(text)) : "";
}

static enum tracedec_verdict mark_of(const struct fields *fields)
{
	if (!chars_size(fields->path) && chars_is(fields->symbol, "[truncated]"))
		return TRACEDEC_TRUNCATED;
	if (!chars_size(fields->path) && chars_is(fields->symbol, "[broken]"))
		return TRACEDEC_BROKEN;
	return TRACEDEC_UNCHECKED;
}

static struct frame_line *new_line(struct frame_cache *cache, struct chars text,
				   const struct fields *fields)
{
	struct chars names[MAX_INLINE_CHAIN], rest = text;
	struct named_frame *frames, frame = {
		.module = "",
		.build_id = "",
		.file = keep(&cache->strings, fields->file),
		.address = fields->address,
		.line = fields->line,
		.code = code_of(fields),
	};
	u32 count = split_symbol(fields->symbol,
				 frame.code == TRACEDEC_CODE_JIT && !cache->exported, names);
	struct frame_line *line;

	if (!cache->last_path || !chars_is(fields->path, cache->last_path))
		cache->last_path = keep(&cache->strings, fields->path);
	frame.path = cache->last_path;
	frames = arena_alloc(&cache->arena,
			     count * sizeof(frame) + sizeof(*line) + chars_size(text));
	if (!frames || !frame.path || !frame.file)
		return NULL;
	for (u32 i = 0; i < count; i++) {
		frame.name = keep(&cache->strings, names[i]);
		frame.inlined = fields->inlined || i + 1 < count;
		if (!frame.name)
			return NULL;
		frames[i] = frame;
	}
	chars_take_line(&rest);
	line = (struct frame_line *)&frames[count];
	*line = (struct frame_line){
		.frames = frames,
		.size = chars_size(text),
		.nr_frames = count,
		.nr_lines = chars_size(rest) ? 2 : 1,
		.has_module = fields->has_module,
		.mark = mark_of(fields),
	};
	memcpy(line->text, text.start, line->size);
	return line;
}

int frame_cache_get(struct frame_cache *cache, struct chars text, struct frame_line **line)
{
	u32 hash = hash_bytes(text.start, chars_size(text));
	struct frame_line **slot;
	struct fields fields;

	if (unlikely(!cache->slots))
		cache->slots = calloc_resident(CACHE_SLOTS, sizeof(struct frame_line *));
	if (unlikely(!cache->slots))
		return -ENOMEM;
	for (u32 i = hash; (*line = *(slot = &cache->slots[i % CACHE_SLOTS])); i++)
		if ((*line)->hash == hash && (*line)->size == chars_size(text) &&
		    !memcmp((*line)->text, text.start, chars_size(text)))
			return 1;

	if (!parse_fields(text, &fields))
		return 0;
	*line = new_line(cache, text, &fields);
	if (!*line)
		return -ENOMEM;
	(*line)->hash = hash;
	*slot = *line;
	cache->count++;
	return 1;
}

void frame_cache_prefetch_slots(struct frame_cache *cache, struct chars text)
{
	cache->nr_foreseen = 0;
	while (cache->count >= MIN_LINES_TO_PREFETCH && cache->nr_foreseen < FORESEEN_LINES &&
	       chars_starts(text, "\t")) {
		const char *start = chars_take_line(&text).start;
		u32 slot = hash_bytes(start, text.start - start) % CACHE_SLOTS;

		__builtin_prefetch(&cache->slots[slot]);
		cache->foreseen[cache->nr_foreseen++] = slot;
	}
}

void frame_cache_prefetch_lines(const struct frame_cache *cache)
{
	for (u32 i = 0; i < cache->nr_foreseen; i++) {
		const char *line = (const char *)cache->slots[cache->foreseen[i]];

		for (int offset = -CACHE_LINE / 4; line && offset < 2 * CACHE_LINE;
		     offset += CACHE_LINE)
			__builtin_prefetch(line + offset);
	}
}

struct named_frame *frame_cache_place(struct frame_cache *cache, struct frame_line *line,
				      const struct named_frame *outer)
{
	struct named_frame *frame = line->placed;

	if (frame && (frame->path == outer->path || !strcmp(frame->path, outer->path)))
		return frame;
	frame = arena_alloc(&cache->arena, sizeof(*frame));
	if (!frame)
		return NULL;
	*frame = line->frames[0];
	frame->path = outer->path;
	frame->module = outer->module;
	frame->code = outer->code;
	frame->memo = NULL;
	line->placed = frame;
	return frame;
}

void frame_cache_trim(struct frame_cache *cache)
{
	if (cache->count >= MAX_CACHED_LINES ||
	    cache->arena.bytes + cache->strings.bytes >= MAX_CACHED_BYTES)
		frame_cache_free(cache);
}

void frame_cache_free(struct frame_cache *cache)
{
	arena_free(&cache->arena);
	arena_free(&cache->strings);
	free(cache->slots);
	*cache = (struct frame_cache){ .exported = cache->exported };
}
