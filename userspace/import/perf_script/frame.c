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
#include "trace/map_path.h"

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
	struct strview symbol;
	struct strview path;
	struct strview file;
	u64 line;
	bool inlined;
	bool has_module;
};

bool script_is_frame(struct strview line)
{
	struct strview word = strview_take_word(&line);
	u64 address;

	strview_skip(&word, "0x");
	return strview_hex(word, &address);
}

/* Where the parenthesis opens that ends @text, if a space comes before it. */
static const char *find_module(struct strview text)
{
	size_t depth = 0;

	if (!strview_ends(text, ")"))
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
	text.start = strview_find_last(text, " (/");
	return text.start ? text.start + 1 : NULL;
}

static void chop_offset(struct strview *text)
{
	const char *plus =
		strview_size(*text) ? memrchr(text->start, '+', strview_size(*text)) : NULL;
	struct strview digits = { plus, text->end };
	u64 offset;

	if (plus && strview_skip(&digits, "+0x") && strview_hex(digits, &offset))
		text->end = plus;
}

/* "file.c:12"; where perf knows no line it prints "??:0", "module[1a40]" or "symbol+12". */
static void parse_source(struct strview text, struct fields *fields)
{
	const char *at;

	text = strview_trim(text);
	if (strview_chop(&text, "(inlined)"))
		fields->inlined = fields->has_module = true;
	text.end = strview_find(text, " (discriminator ") ?: text.end;
	text = strview_trim(text);
	at = strview_find_last(text, ":");
	if (at && strview_decimal((struct strview){ at + 1, text.end }, &fields->line) &&
	    fields->line && fields->line <= UINT32_MAX)
		fields->file = (struct strview){ text.start, at };
	else
		fields->line = 0;
}

static bool parse_fields(struct strview text, struct fields *fields)
{
	struct strview rest = strview_trim(strview_take_line(&text)),
		       word = strview_take_word(&rest);
	const char *module;
	bool has_address;

	*fields = (struct fields){};
	parse_source(strview_take_line(&text), fields);
	strview_skip(&word, "0x");
	has_address = strview_hex(word, &fields->address);
	module = fields->inlined ? NULL : find_module(rest);
	if (module) {
		fields->has_module = true;
		fields->path = (struct strview){ module + 1, rest.end - 1 };
		rest.end = module;
		chop_offset(&fields->path); /* -F +dsoff */
		strview_chop(&fields->path, " (deleted)");
		fields->inlined = strview_is(fields->path, "inlined");
		if (fields->inlined || strview_is(fields->path, "[unknown]") ||
		    strview_is(fields->path, "unknown"))
			fields->path.end = fields->path.start;
	}
	fields->symbol = strview_trim(rest);

	/* Text that is passed around may have its addresses blanked out; all else must be there. */
	if (!has_address) {
		fields->address = 0;
		if (!module || !strview_size(fields->symbol))
			return false;
	}
	chop_offset(&fields->symbol);
	if (strview_is(fields->symbol, "[unknown]"))
		fields->symbol.end = fields->symbol.start;
	return true;
}

static bool is_kernel_itself(struct strview path)
{
	return strview_starts(path, "[kernel.") ||
	       strview_starts(strview_basename(path), "vmlinux");
}

static bool is_kernel_module(struct strview name)
{
	return strview_ends(name, ".ko") || strview_find(name, ".ko.");
}

static enum tracedec_code code_of(const struct fields *fields)
{
	struct strview path = fields->path, name = strview_basename(path);

	if (is_kernel_itself(path) || is_kernel_module(name) || strview_is(path, "[kernel]"))
		return TRACEDEC_CODE_KERNEL;
	if ((strview_starts(name, "perf-") && strview_ends(name, ".map")) ||
	    strview_starts(name, "jitted-") || strview_starts(path, "[JIT") ||
	    map_path_is_anonymous(path) || map_path_is_memfd(path))
		return TRACEDEC_CODE_JIT;
	if (strview_ends(path, " [emulated]"))
		return TRACEDEC_CODE_EMULATED;

	/* perf ends a failed unwind with an address of all ones. */
	if (fields->address >= KERNEL_SPACE && fields->address != UINT64_MAX &&
	    !strview_starts(path, "/") && !strview_is(path, "[vsyscall]"))
		return TRACEDEC_CODE_KERNEL;
	return TRACEDEC_CODE_NATIVE;
}

/* perf-map-agent names inlined Java code "Outer::f->Inner::g". Returns where "Inner" starts. */
static const char *last_inlined(struct strview symbol)
{
	const char *arrow = strview_find_last(symbol, "->");
	struct strview outer = { symbol.start, arrow };

	if (!arrow || strview_ends(outer, "operator") || !strview_find(outer, "::") ||
	    !strview_find((struct strview){ arrow, symbol.end }, "::") || strview_find(symbol, " "))
		return NULL;
	return arrow + strlen("->");
}

static u32 split_symbol(struct strview symbol, bool may_split, struct strview *names)
{
	u32 count = 0;

	while (may_split && count < MAX_INLINE_CHAIN - 1) {
		const char *inner = last_inlined(symbol);

		if (!inner)
			break;
		names[count++] = (struct strview){ inner, symbol.end };
		symbol.end = inner - strlen("->");
	}
	names[count++] = symbol;
	return count;
}

static const char *keep(struct arena *arena, struct strview text)
{
	return strview_size(text) ? arena_copy(arena, text.start, strview_size(text)) : "";
}

static bool is_placeholder(const struct fields *fields, const char *name)
{
	return !strview_size(fields->path) && strview_is(fields->symbol, name);
}

static enum tracedec_verdict mark_of(const struct fields *fields)
{
	if (is_placeholder(fields, TRUNCATED_NAME))
		return TRACEDEC_TRUNCATED;
	if (is_placeholder(fields, BROKEN_NAME))
		return TRACEDEC_BROKEN;
	return TRACEDEC_UNCHECKED;
}

static struct frame_line *new_line(struct frame_cache *cache, struct strview text,
				   const struct fields *fields)
{
	struct strview names[MAX_INLINE_CHAIN], rest = text;
	struct named_frame *frames, frame = {
		.module = "",
		.build_id = "",
		.file = keep(&cache->strings, fields->file),
		.address = fields->address,
		.line = fields->line,
		.code = code_of(fields),
		.flags = is_placeholder(fields, GAP_NAME) ? TRACEDEC_FRAME_GAP : 0,
	};
	u32 count = split_symbol(fields->symbol,
				 frame.code == TRACEDEC_CODE_JIT && !cache->exported, names);
	struct frame_line *line;

	if (!cache->last_path || !strview_is(fields->path, cache->last_path))
		cache->last_path = keep(&cache->strings, fields->path);
	frame.path = cache->last_path;
	frames = arena_alloc(&cache->arena,
			     count * sizeof(frame) + sizeof(*line) + strview_size(text));
	if (!frames || !frame.path || !frame.file)
		return NULL;
	for (u32 i = 0; i < count; i++) {
		frame.name = keep(&cache->strings, names[i]);
		frame.inlined = fields->inlined || i + 1 < count;
		if (!frame.name)
			return NULL;
		frames[i] = frame;
	}
	strview_take_line(&rest);
	line = (struct frame_line *)&frames[count];
	*line = (struct frame_line){
		.frames = frames,
		.size = strview_size(text),
		.nr_frames = count,
		.nr_lines = strview_size(rest) ? 2 : 1,
		.has_module = fields->has_module,
		.mark = mark_of(fields),
	};
	memcpy(line->text, text.start, line->size);
	return line;
}

int frame_cache_get(struct frame_cache *cache, struct strview text, struct frame_line **line)
{
	u32 hash = hash_bytes(text.start, strview_size(text));
	struct frame_line **slot;
	struct fields fields;

	if (unlikely(!cache->slots))
		cache->slots = calloc_resident(CACHE_SLOTS, sizeof(struct frame_line *));
	if (unlikely(!cache->slots))
		return -ENOMEM;
	for (u32 i = hash; (*line = *(slot = &cache->slots[i % CACHE_SLOTS])); i++)
		if ((*line)->hash == hash && (*line)->size == strview_size(text) &&
		    !memcmp((*line)->text, text.start, strview_size(text)))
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

void frame_cache_prefetch_slots(struct frame_cache *cache, struct strview text)
{
	cache->nr_prefetched = 0;
	while (cache->count >= MIN_LINES_TO_PREFETCH && cache->nr_prefetched < PREFETCHED_LINES &&
	       strview_starts(text, "\t")) {
		const char *start = strview_take_line(&text).start;
		u32 slot = hash_bytes(start, text.start - start) % CACHE_SLOTS;

		__builtin_prefetch(&cache->slots[slot]);
		cache->prefetched[cache->nr_prefetched++] = slot;
	}
}

void frame_cache_prefetch_lines(const struct frame_cache *cache)
{
	for (u32 i = 0; i < cache->nr_prefetched; i++) {
		const char *line = (const char *)cache->slots[cache->prefetched[i]];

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
	frame->interned = NULL;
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
