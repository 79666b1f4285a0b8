// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <tracedec/session.h>

#include "base/hex.h"
#include "base/strview.h"
#include "image/symbols/demangle.h"
#include "runtime/runtime.h"
#include "symbolize/frame_filter.h"
#include "symbolize/symbolizer.h"
#include "unwind/thread_origin.h"

#define UNKNOWN "[unknown]"
#define KERNEL "[kernel]"
#define JIT "[jit]"
#define EMULATED " [emulated]"

/*
 * The frames of one address, which &pc_info.symbolized points to. JIT code without a name has none
 * here: its frame differs from sample to sample, since it is named after the thread.
 */
struct pc_frames {
	const struct tracedec_region *region;
	const struct tracedec_module *missing;
	bool emulated;
	size_t count;
	const struct tracedec_frame *frames[]; /* innermost first */
};

struct image_module {
	struct image *image;
	u64 emulated;
	const struct tracedec_module *module;
};

void symbolizer_init(struct symbolizer *symbolizer, struct intern_cache *intern_cache,
		     struct pc_cache *pc_cache, u32 flags)
{
	symbolizer->intern_cache = intern_cache;
	symbolizer->pc_cache = pc_cache;
	symbolizer->flags = flags;
	symbolizer->kernel_build_id = "";
	symbolizer->modules = TABLE(struct image_module, emulated);
	symbolizer->managed_names = TABLE(struct managed_name, line_and_flags);
}

void symbolizer_clear(struct symbolizer *symbolizer)
{
	table_free(&symbolizer->modules);
	table_free(&symbolizer->managed_names);
	symbolizer->last_named = NULL;
	symbolizer->gap = NULL;
	buffer_free(&symbolizer->text);
	array_free(&symbolizer->frames);
}

static void *out_of_memory(struct symbolizer *symbolizer)
{
	symbolizer->intern_cache->failed = true;
	return NULL;
}

/* Formats a name, which is valid until the next one. */
#define format(symbolizer, ...)                                                         \
	({                                                                              \
		buffer_clear(&(symbolizer)->text);                                      \
		buffer_printf(&(symbolizer)->text, __VA_ARGS__);                        \
		(symbolizer)->intern_cache->failed |= (symbolizer)->text.failed;        \
		(symbolizer)->text.failed ? "" : (const char *)(symbolizer)->text.data; \
	})

static const char *last_part(const char *path)
{
	return *basename(path) ? basename(path) : path;
}

static const struct tracedec_module *plain_module(struct symbolizer *symbolizer, const char *name,
						  enum tracedec_code code)
{
	return intern_cache_module(symbolizer->intern_cache, name, name, "", code, IMAGE_LOADED);
}

static const struct tracedec_module *image_module(struct symbolizer *symbolizer,
						  struct image *image, bool emulated)
{
	struct image_module key = { image, emulated, NULL };
	struct image_module *entry = table_add(&symbolizer->modules, &key);
	const struct file_id *id = image_id(image);
	char build_id[2 * MAX_BUILD_ID + 1] = "";

	if (!entry)
		return out_of_memory(symbolizer);
	if (entry->module)
		return entry->module;
	hex_format(build_id, id->build_id, min(id->build_id_size, (u8)MAX_BUILD_ID));
	entry->module = intern_cache_module(
		symbolizer->intern_cache,
		format(symbolizer, "%s%s", last_part(id->path), emulated ? EMULATED : ""), id->path,
		build_id, emulated ? TRACEDEC_CODE_EMULATED : TRACEDEC_CODE_NATIVE,
		image_state(image));
	return entry->module;
}

/* @path is a module's name or file, or one of the names that perf has for the kernel. */
static const struct tracedec_module *kernel_module(struct symbolizer *symbolizer, const char *path)
{
	const char *name = last_part(path), *suffix = strstr(name, ".ko");

	if (!*name || starts_with(name, "[kernel") || starts_with(name, "vmlinux"))
		return intern_cache_module(symbolizer->intern_cache, KERNEL, KERNEL,
					   symbolizer->kernel_build_id, TRACEDEC_CODE_KERNEL,
					   IMAGE_LOADED);
	if (*name != '[')
		name = format(symbolizer, "[%.*s]", (int)(suffix ? suffix - name : INT16_MAX),
			      name);
	return plain_module(symbolizer, name, TRACEDEC_CODE_KERNEL);
}

static u64 shown_address(const struct symbolizer *symbolizer, u64 address)
{
	return symbolizer->flags & TRACEDEC_OPEN_ADDRESSES ? address : 0;
}

/* Without the file, the recorder's note of its layout turns an offset into an address. */
static u64 elf_address(const struct pc_info *info)
{
	if (info->kind == PC_MISSING_FILE)
		return info->offset + image_id(info->image)->text_bias;
	return info->kind == PC_FILE ? info->address : 0;
}

/* Makes a frame for each of @lines, or one frame if there are none. */
static struct pc_frames *make_frames(struct symbolizer *symbolizer, const struct pc_info *info,
				     const char *name, const struct tracedec_module *module,
				     const struct source_line *lines, size_t nr_lines)
{
	size_t count = name ? max(nr_lines, (size_t)1) : 0;
	struct pc_frames *named = arena_alloc(&symbolizer->pc_cache->arena,
					      sizeof(*named) + count * sizeof(named->frames[0]));

	if (!named)
		return out_of_memory(symbolizer);
	*named = (struct pc_frames){ .count = count };
	for (size_t i = 0; i < count; i++) {
		struct tracedec_frame frame = {
			.name = name,
			.module = module,
			.address = shown_address(symbolizer, info->offset),
			.elf_address = shown_address(symbolizer, elf_address(info)),
		};

		if (i < nr_lines) {
			frame.name = lines[i].function ?: name;
			frame.file = lines[i].file;
			frame.line = lines[i].line;
			frame.start_line = lines[i].start_line;
			frame.flags = i + 1 < nr_lines ? TRACEDEC_FRAME_INLINED : 0;
		}
		named->frames[i] = intern_cache_frame(symbolizer->intern_cache, frame);
	}
	return named;
}

/* A copy of @module that carries the fault of its debug information to the warnings, or NULL. */
static const struct tracedec_module *module_lacking_lines(struct symbolizer *symbolizer,
							  const struct pc_info *info,
							  const struct tracedec_module *module)
{
	enum image_state state = image_lines_state(info->image, info->address);

	if (state == IMAGE_LOADED)
		return NULL;
	return intern_cache_module(symbolizer->intern_cache, module->name, module->path,
				   module->build_id, module->code, state);
}

static struct pc_frames *name_function(struct symbolizer *symbolizer, const struct pc_info *info,
				       const struct tracedec_module *module, struct symbol symbol)
{
	struct source_line lines[MAX_INLINE_DEPTH];
	bool has_lines = info->kind == PC_FILE &&
			 symbolizer->flags & (TRACEDEC_OPEN_INLINE | TRACEDEC_OPEN_LINES);
	struct pc_frames *named;
	int nr_lines = 0;

	if (has_lines)
		nr_lines = image_lines(
			info->image, info->address, lines,
			symbolizer->flags & TRACEDEC_OPEN_INLINE ? ARRAY_SIZE(lines) : 1);
	if (nr_lines < 0)
		return out_of_memory(symbolizer);
	if (!symbol.name)
		symbol.name =
			format(symbolizer, "%s+0x%" PRIx64, last_part(module->path), symbol.start);
	named = make_frames(symbolizer, info, symbol.name, module, lines, nr_lines);
	if (named && module_state(module) != IMAGE_LOADED)
		named->missing = module;
	else if (named && has_lines)
		named->missing = module_lacking_lines(symbolizer, info, module);
	return named;
}

static struct pc_frames *name_in_file(struct symbolizer *symbolizer, const struct pc_info *info,
				      bool emulated)
{
	const struct tracedec_module *module = image_module(symbolizer, info->image, emulated);
	struct symbol symbol;

	if (!module)
		return out_of_memory(symbolizer);
	if (!pc_symbol(symbolizer->pc_cache, info, &symbol))
		symbol = (struct symbol){ .start = elf_address(info) };
	else if (image_qualify(info->image, &symbol) < 0)
		return out_of_memory(symbolizer);
	return name_function(symbolizer, info, module, symbol);
}

/* Without addresses and lines, all the pc_infos of a function share their frames. */
static const struct pc_frames *name_native(struct symbolizer *symbolizer, struct pc_info *info)
{
	struct function *function = pc_function(symbolizer->pc_cache, info);

	if (!function || symbolizer->flags & (TRACEDEC_OPEN_INLINE | TRACEDEC_OPEN_LINES |
					      TRACEDEC_OPEN_ADDRESSES))
		return name_in_file(symbolizer, info, false);
	function->symbolized = function->symbolized ?: name_in_file(symbolizer, info, false);
	return function->symbolized;
}

static struct pc_frames *name_in_guest(struct symbolizer *symbolizer,
				       const struct guest_code *guest)
{
	struct pc_info info = { .image = guest->image,
				.address = guest->offset,
				.offset = guest->offset };
	struct pc_frames *named;
	int ret;

	if (!guest->image) {
		named = make_frames(symbolizer, &info, NULL, NULL, NULL, 0);
		if (named)
			named->emulated = true;
		return named;
	}
	ret = image_address(guest->image, guest->offset, &info.address);
	info.kind = ret ? PC_FILE : PC_MISSING_FILE;
	return ret < 0 ? out_of_memory(symbolizer) : name_in_file(symbolizer, &info, true);
}

static struct pc_frames *name_jit_code(struct symbolizer *symbolizer, const struct pc_info *info,
				       struct layout *layout)
{
	const struct jit_code *code = info->jit.code;
	struct guest_code guest;
	struct source_line line;
	struct symbol symbol;
	int ret = code ? runtime_find_guest_code(layout, code, &guest) : 0;

	if (ret)
		return ret < 0 ? out_of_memory(symbolizer) : name_in_guest(symbolizer, &guest);
	if (!code)
		return make_frames(symbolizer, info, NULL, NULL, NULL, 0);
	jit_code_symbol(code, &symbol);
	return make_frames(symbolizer, info, symbol.name,
			   plain_module(symbolizer, JIT, TRACEDEC_CODE_JIT), &line,
			   symbolizer->flags & TRACEDEC_OPEN_INLINE &&
				   jit_code_line(code, info->address, &line));
}

static struct pc_frames *name_in_jit(struct symbolizer *symbolizer, const struct pc_info *info,
				     struct layout *layout)
{
	struct pc_frames *named = name_jit_code(symbolizer, info, layout);
	struct tracedec_region region = {
		.path = intern_cache_string(symbolizer->intern_cache, info->mapping->path),
		.start = info->mapping->start,
		.end = info->mapping->end,
	};

	if (info->jit.code)
		region.names = jit_code_origin(info->jit.code) == JIT_DUMP ? TRACEDEC_JIT_DUMP :
									     TRACEDEC_JIT_PERF_MAP;
	if (named)
		named->region = intern_cache_add(symbolizer->intern_cache, &region, sizeof(region));
	return named;
}

static int lines_in_module(struct symbolizer *symbolizer, const struct pc_info *info,
			   struct source_line *lines, int max_lines)
{
	const struct module_location location =
		mapping_module_location(info->mapping, info->address);
	struct image *image;
	u64 address;
	int found = module_files_find(symbolizer->module_files, &location, &image, &address);

	return found > 0 ? image_lines(image, address, lines, max_lines) : found;
}

static struct pc_frames *name_in_kernel(struct symbolizer *symbolizer, const struct pc_info *info)
{
	const struct mapping *mapping = info->mapping;
	const struct tracedec_module *module =
		kernel_module(symbolizer, mapping ? mapping->path : "");
	struct source_line lines[MAX_INLINE_DEPTH];
	const char *name;
	int nr_lines = 0;

	if (!mapping || !mapping->symbol[0])
		return make_frames(symbolizer, info, UNKNOWN, module, NULL, 0);
	name = demangle(mapping->symbol, &symbolizer->text);
	if (name && module && symbolizer->vmlinux && !strcmp(module->name, KERNEL))
		nr_lines = vmlinux_lines(symbolizer->vmlinux, name, mapping->start, info->address,
					 lines, ARRAY_SIZE(lines));
	else if (symbolizer->flags & TRACEDEC_OPEN_INLINE)
		nr_lines = lines_in_module(symbolizer, info, lines, ARRAY_SIZE(lines));
	if (!name || nr_lines < 0)
		return out_of_memory(symbolizer);
	return make_frames(symbolizer, info, name, module, lines, nr_lines);
}

static const struct pc_frames *name_pc(struct symbolizer *symbolizer, struct pc_info *info,
				       struct layout *layout)
{
	switch (info->kind) {
	case PC_FILE:
	case PC_MISSING_FILE:
		return name_native(symbolizer, info);
	case PC_JIT:
		return name_in_jit(symbolizer, info, layout);
	case PC_KERNEL:
		return name_in_kernel(symbolizer, info);
	default:
		return make_frames(symbolizer, info, UNKNOWN,
				   plain_module(symbolizer, UNKNOWN, TRACEDEC_CODE_NATIVE), NULL,
				   0);
	}
}

void symbolizer_begin(struct symbolizer *symbolizer)
{
	symbolizer->frames.count = 0;
	symbolizer->frame_flags = 0;
	symbolizer->region = NULL;
	symbolizer->missing = NULL;
}

static void add_frame(struct symbolizer *symbolizer, const struct tracedec_frame *frame)
{
	if (unlikely(!array_push(&symbolizer->frames, frame)))
		out_of_memory(symbolizer);
}

void symbolizer_add_gap(struct symbolizer *symbolizer)
{
	size_t count = symbolizer->frames.count;

	if (!symbolizer->gap)
		symbolizer->gap = intern_cache_frame(
			symbolizer->intern_cache,
			(struct tracedec_frame){
				.name = GAP_NAME,
				.module = plain_module(symbolizer, GAP_NAME, TRACEDEC_CODE_NATIVE),
				.flags = TRACEDEC_FRAME_GAP,
			});
	if (!count || symbolizer->frames.items[count - 1] == symbolizer->gap)
		return;
	add_frame(symbolizer, symbolizer->gap);
	symbolizer->frame_flags |= TRACEDEC_FRAME_GAP;
}

/* Adds the frames of a pc_info. False if it is JIT code without a name. */
static inline bool add_pc_info(struct symbolizer *symbolizer, struct pc_info *info,
			       struct layout *layout)
{
	const struct pc_frames *named = info->symbolized;

	if (unlikely(!named)) {
		named = name_pc(symbolizer, info, layout);
		if (!named)
			return true;
		info->symbolized = named;
		if (named->count == 1 && !named->region && !named->missing)
			info->single_frame = named->frames[0];
	}
	symbolizer->region = symbolizer->region ?: named->region;
	/* A missing binary matters more than missing lines. */
	if (named->missing &&
	    (!symbolizer->missing || module_state(symbolizer->missing) >= IMAGE_DEBUG_MISSING))
		symbolizer->missing = named->missing;
	for (size_t i = 0; i < named->count; i++)
		add_frame(symbolizer, named->frames[i]);
	return named->count;
}

void symbolizer_add_kernel(struct symbolizer *symbolizer, const struct unwind_result *walk)
{
	array_for_each(frame, &walk->frames) {
		add_pc_info(symbolizer, frame->info, NULL);
		if (frame->gap)
			symbolizer_add_gap(symbolizer);
	}
}

/* The module of JIT code that has no name: JIT_<thread name>_<start module>. */
static const struct tracedec_module *thread_jit_module(struct symbolizer *symbolizer,
						       const struct unwind_result *walk,
						       const struct unwind_input *input,
						       const struct tracedec_thread *thread,
						       bool emulated)
{
	struct image *image =
		thread->pid == thread->tid ? input->layout->executable : thread_origin(input, walk);
	const char *start = image ? last_part(image_id(image)->path) : "unknown";

	return plain_module(
		symbolizer,
		format(symbolizer, "JIT_%s_%s%s", thread->name, start, emulated ? EMULATED : ""),
		emulated ? TRACEDEC_CODE_EMULATED : TRACEDEC_CODE_JIT);
}

/* Adds frames for as long as they need nothing but that, and returns the first that needs more. */
static const struct unwind_frame *add_plain(struct symbolizer *symbolizer,
					    const struct unwind_frame *frame,
					    const struct unwind_frame *end)
{
	const struct tracedec_frame **next;

	if (!array_reserve(&symbolizer->frames, symbolizer->frames.count + (end - frame)))
		return frame;
	next = symbolizer->frames.items + symbolizer->frames.count;
	for (; frame < end && frame->info->single_frame && !frame->gap; frame++)
		*next++ = frame->info->single_frame;
	symbolizer->frames.count = next - symbolizer->frames.items;
	return frame;
}

/* @modules caches the module of native code and that of emulated code. */
static void add_unnamed_jit(struct symbolizer *symbolizer, const struct unwind_result *walk,
			    const struct unwind_input *input, const struct tracedec_thread *thread,
			    const struct pc_info *info, const struct tracedec_module *modules[2])
{
	bool emulated = ((const struct pc_frames *)info->symbolized)->emulated;
	const struct tracedec_module *module =
		modules[emulated] ?: thread_jit_module(symbolizer, walk, input, thread, emulated);
	struct tracedec_frame unnamed;

	if (!module)
		return;
	modules[emulated] = module;
	unnamed = (struct tracedec_frame){
		.name = module->name,
		.module = module,
		.address = shown_address(symbolizer, info->address),
	};
	add_frame(symbolizer,
		  intern_cache_add(symbolizer->intern_cache, &unnamed, sizeof(unnamed)));
}

void symbolizer_add_range(struct symbolizer *symbolizer, const struct unwind_result *walk,
			  const struct unwind_input *input, const struct tracedec_thread *thread,
			  const struct unwind_frame *first, const struct unwind_frame *end)
{
	const struct unwind_frame *last = walk->frames.items + walk->frames.count - 1;
	const struct tracedec_module *modules[2] = {};

	for (const struct unwind_frame *frame = first;
	     (frame = add_plain(symbolizer, frame, end)) < end; frame++) {
		if (!add_pc_info(symbolizer, frame->info, input->layout))
			add_unnamed_jit(symbolizer, walk, input, thread, frame->info, modules);
		if (frame->gap && frame < last)
			symbolizer_add_gap(symbolizer);
	}
}

void symbolizer_add_user(struct symbolizer *symbolizer, const struct unwind_result *walk,
			 const struct unwind_input *input, const struct tracedec_thread *thread)
{
	if (walk->frames.count)
		symbolizer_add_range(symbolizer, walk, input, thread, walk->frames.items,
				     walk->frames.items + walk->frames.count);
}

static const struct tracedec_module *named_module(struct symbolizer *symbolizer,
						  const struct named_frame *named)
{
	const char *name = named->module;

	if (!*name && named->code == TRACEDEC_CODE_KERNEL)
		return kernel_module(symbolizer, named->path);
	if (!*name && named->code == TRACEDEC_CODE_JIT)
		return plain_module(symbolizer, JIT, TRACEDEC_CODE_JIT);
	if (!*name)
		name = *named->path ? last_part(named->path) : UNKNOWN;
	return intern_cache_module(symbolizer->intern_cache, name,
				   *named->path ? named->path : name, named->build_id,
				   min(named->code, TRACEDEC_CODE_EMULATED), IMAGE_LOADED);
}

/* Frames come in runs from one file, and interning a module takes four look-ups. */
static const struct tracedec_module *recent_module(struct symbolizer *symbolizer,
						   const struct named_frame *named)
{
	const struct tracedec_module *last = symbolizer->last_named;

	if (*named->module || named->code != TRACEDEC_CODE_NATIVE)
		return named_module(symbolizer, named);
	if (!last || strcmp(last->path, named->path) != 0 ||
	    strcmp(last->build_id, named->build_id) != 0)
		symbolizer->last_named = named_module(symbolizer, named);
	return symbolizer->last_named;
}

static const struct tracedec_frame *intern_named(struct symbolizer *symbolizer,
						 const struct named_frame *named)
{
	struct tracedec_frame frame = {
		.module = recent_module(symbolizer, named),
		.address = shown_address(symbolizer, named->address),
		.flags = named->flags | (named->inlined ? TRACEDEC_FRAME_INLINED : 0),
	};

	frame.name = *named->name ? demangle(named->name, &symbolizer->text) : UNKNOWN;
	if (*named->file &&
	    (symbolizer->flags & TRACEDEC_OPEN_INLINE || named->flags & TRACEDEC_FRAME_MANAGED)) {
		frame.file = named->file;
		frame.line = named->line;
	}
	return frame.name ? intern_cache_frame(symbolizer->intern_cache, frame) :
			    out_of_memory(symbolizer);
}

void symbolizer_add_named(struct symbolizer *symbolizer, struct named_frame *const *frames,
			  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (unlikely(frames[i]->flags & TRACEDEC_FRAME_GAP)) {
			symbolizer_add_gap(symbolizer);
			continue;
		}
		symbolizer->frame_flags |= frames[i]->flags;
		if (unlikely(!frames[i]->interned))
			frames[i]->interned = intern_named(symbolizer, frames[i]);
		add_frame(symbolizer, frames[i]->interned);
	}
}

const struct tracedec_stack *symbolizer_finish(struct symbolizer *symbolizer, u32 tid,
					       u8 *stack_flags)
{
	const struct tracedec_frame **frames = symbolizer->frames.items;
	size_t count = symbolizer->frames.count;
	u32 mode = symbolizer->frame_mode;

	if (unlikely(symbolizer->intern_cache->failed))
		return NULL;
	if (mode == TRACEDEC_FRAMES_LANGUAGE ||
	    (symbolizer->frame_flags & TRACEDEC_FRAME_MANAGED && mode != FRAMES_UNFILTERED))
		count = filter_frames(frames, count, mode);
	for (size_t i = 0; symbolizer->frame_flags & TRACEDEC_FRAME_GAP && i < count; i++) {
		if (frames[i] == symbolizer->gap)
			*stack_flags |= TRACEDEC_STACK_GAP;
	}
	return intern_cache_stack(symbolizer->intern_cache, tid, frames, count);
}
