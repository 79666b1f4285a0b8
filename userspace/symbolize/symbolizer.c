// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <stdio.h>
#include <tracedec/session.h>

#include "base/hex.h"
#include "base/prefix.h"
#include "image/symbols/demangle.h"
#include "runtime/qemu/qemu.h"
#include "symbolize/symbolizer.h"
#include "unwind/thread_origin.h"

#define UNKNOWN "[unknown]"
#define KERNEL "[kernel]"
#define JIT "[jit]"
#define EMULATED " [emulated]"

/* A site's memo. JIT code without a name has no frames, since it is named after its thread. */
struct naming {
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

void namer_init(struct namer *namer, struct catalog *catalog, struct site_cache *sites, u32 flags)
{
	namer->catalog = catalog;
	namer->sites = sites;
	namer->flags = flags;
	namer->kernel_build_id = "";
	namer->modules = TABLE(struct image_module, emulated);
}

void namer_clear(struct namer *namer)
{
	table_free(&namer->modules);
	namer->last_named = NULL;
	buffer_free(&namer->text);
	array_free(&namer->frames);
}

static void *out_of_memory(struct namer *namer)
{
	namer->catalog->failed = true;
	return NULL;
}

/* Formats a name, which is valid until the next one. */
#define format(namer, ...)                                                    \
	({                                                                    \
		buffer_clear(&(namer)->text);                                 \
		buffer_printf(&(namer)->text, __VA_ARGS__);                   \
		(namer)->catalog->failed |= (namer)->text.failed;             \
		(namer)->text.failed ? "" : (const char *)(namer)->text.data; \
	})

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

static const struct tracedec_module *plain_module(struct namer *namer, const char *name,
						  enum tracedec_code code)
{
	return catalog_module(namer->catalog, name, name, "", code, IMAGE_LOADED);
}

static const struct tracedec_module *image_module(struct namer *namer, struct image *image,
						  bool emulated)
{
	struct image_module key = { image, emulated, NULL };
	struct image_module *entry = table_add(&namer->modules, &key);
	const struct file_id *id = image_id(image);
	char build_id[2 * MAX_BUILD_ID + 1] = "";

	if (!entry)
		return out_of_memory(namer);
	if (entry->module)
		return entry->module;
	hex_format(build_id, id->build_id, min(id->build_id_size, (u8)MAX_BUILD_ID));
	entry->module = catalog_module(
		namer->catalog,
		format(namer, "%s%s", last_part(id->path), emulated ? EMULATED : ""), id->path,
		build_id, emulated ? TRACEDEC_CODE_EMULATED : TRACEDEC_CODE_NATIVE,
		image_state(image));
	return entry->module;
}

/* @path is a module's name or file, or one of the names that perf has for the kernel. */
static const struct tracedec_module *kernel_module(struct namer *namer, const char *path)
{
	const char *name = last_part(path), *suffix = strstr(name, ".ko");

	if (!*name || starts_with(name, "[kernel") || starts_with(name, "vmlinux"))
		return catalog_module(namer->catalog, KERNEL, KERNEL, namer->kernel_build_id,
				      TRACEDEC_CODE_KERNEL, IMAGE_LOADED);
	if (*name != '[')
		name = format(namer, "[%.*s]", (int)(suffix ? suffix - name : INT16_MAX), name);
	return plain_module(namer, name, TRACEDEC_CODE_KERNEL);
}

static u64 shown_address(const struct namer *namer, u64 address)
{
	return namer->flags & TRACEDEC_OPEN_ADDRESSES ? address : 0;
}

/* A naming with a frame for each of @lines, or with one frame if there are none. */
static struct naming *make_naming(struct namer *namer, const struct site *site, const char *name,
				  const struct tracedec_module *module,
				  const struct source_line *lines, size_t nr_lines)
{
	size_t count = name ? max(nr_lines, (size_t)1) : 0;
	struct naming *naming = arena_alloc(&namer->sites->arena,
					    sizeof(*naming) + count * sizeof(naming->frames[0]));

	if (!naming)
		return out_of_memory(namer);
	*naming = (struct naming){ .count = count };
	for (size_t i = 0; i < count; i++) {
		struct tracedec_frame frame = {
			.name = name,
			.module = module,
			.address = shown_address(namer, site->offset),
		};

		if (i < nr_lines) {
			frame.name = lines[i].function ?: name;
			frame.file = lines[i].file;
			frame.line = lines[i].line;
			frame.flags = i + 1 < nr_lines ? TRACEDEC_FRAME_INLINED : 0;
		}
		naming->frames[i] = catalog_frame(namer->catalog, frame);
	}
	return naming;
}

static struct naming *name_function(struct namer *namer, const struct site *site,
				    const struct tracedec_module *module, struct symbol symbol)
{
	struct source_line lines[MAX_INLINE_DEPTH];
	struct naming *naming;
	int nr_lines = 0;

	if (site->kind == SITE_FILE && namer->flags & TRACEDEC_OPEN_INLINE)
		nr_lines = image_lines(site->image, site->address, lines, ARRAY_SIZE(lines));
	if (nr_lines < 0)
		return out_of_memory(namer);
	if (!symbol.name)
		symbol.name = format(namer, "%s+0x%" PRIx64, last_part(module->path), symbol.start);
	naming = make_naming(namer, site, symbol.name, module, lines, nr_lines);
	if (naming && module_state(module) != IMAGE_LOADED)
		naming->missing = module;
	return naming;
}

static struct naming *name_in_file(struct namer *namer, const struct site *site, bool emulated)
{
	const struct tracedec_module *module = image_module(namer, site->image, emulated);
	struct symbol symbol;

	if (!module)
		return out_of_memory(namer);
	if (!site_symbol(namer->sites, site, &symbol))
		symbol = (struct symbol){ .start = site->address };
	return name_function(namer, site, module, symbol);
}

/* Without addresses and lines, all the sites of a function share one naming. */
static const struct naming *name_native(struct namer *namer, struct site *site)
{
	struct function *function = site_function(namer->sites, site);

	if (!function || namer->flags & (TRACEDEC_OPEN_INLINE | TRACEDEC_OPEN_ADDRESSES))
		return name_in_file(namer, site, false);
	function->memo = function->memo ?: name_in_file(namer, site, false);
	return function->memo;
}

static struct naming *name_in_guest(struct namer *namer, const struct guest_place *place)
{
	struct site site = { .image = place->image,
			     .address = place->offset,
			     .offset = place->offset };
	struct naming *naming;
	int ret;

	if (!place->image) {
		naming = make_naming(namer, &site, NULL, NULL, NULL, 0);
		if (naming)
			naming->emulated = true;
		return naming;
	}
	ret = image_address(place->image, place->offset, &site.address);
	site.kind = ret ? SITE_FILE : SITE_OPAQUE;
	return ret < 0 ? out_of_memory(namer) : name_in_file(namer, &site, true);
}

static struct naming *name_jit_code(struct namer *namer, const struct site *site,
				    struct layout *layout)
{
	const struct jit_code *code = site->jit.code;
	struct guest_place place;
	struct source_line line;
	struct symbol symbol;
	int ret = code ? guest_find(layout, code, &place) : 0;

	if (ret)
		return ret < 0 ? out_of_memory(namer) : name_in_guest(namer, &place);
	if (!code)
		return make_naming(namer, site, NULL, NULL, NULL, 0);
	jit_code_symbol(code, &symbol);
	return make_naming(
		namer, site, symbol.name, plain_module(namer, JIT, TRACEDEC_CODE_JIT), &line,
		namer->flags & TRACEDEC_OPEN_INLINE && jit_code_line(code, site->address, &line));
}

static struct naming *name_in_jit(struct namer *namer, const struct site *site,
				  struct layout *layout)
{
	struct naming *naming = name_jit_code(namer, site, layout);
	struct tracedec_region region = {
		.path = catalog_string(namer->catalog, site->mapping->path),
		.start = site->mapping->start,
		.end = site->mapping->end,
	};

	if (site->jit.code)
		region.names = jit_code_origin(site->jit.code) == JIT_DUMP ? TRACEDEC_JIT_DUMP :
									     TRACEDEC_JIT_PERF_MAP;
	if (naming)
		naming->region = catalog_add(namer->catalog, &region, sizeof(region));
	return naming;
}

static struct naming *name_in_kernel(struct namer *namer, const struct site *site)
{
	const struct mapping *mapping = site->mapping;
	const struct tracedec_module *module = kernel_module(namer, mapping ? mapping->path : "");
	struct source_line lines[MAX_INLINE_DEPTH];
	const char *name;
	int nr_lines = 0;

	if (!mapping || !mapping->symbol[0])
		return make_naming(namer, site, UNKNOWN, module, NULL, 0);
	name = demangle(mapping->symbol, &namer->text);
	if (name && module && namer->vmlinux && !strcmp(module->name, KERNEL))
		nr_lines = vmlinux_lines(namer->vmlinux, name, mapping->start, site->address, lines,
					 ARRAY_SIZE(lines));
	if (!name || nr_lines < 0)
		return out_of_memory(namer);
	return make_naming(namer, site, name, module, lines, nr_lines);
}

static const struct naming *name_site(struct namer *namer, struct site *site, struct layout *layout)
{
	switch (site->kind) {
	case SITE_FILE:
	case SITE_OPAQUE:
		return name_native(namer, site);
	case SITE_JIT:
		return name_in_jit(namer, site, layout);
	case SITE_KERNEL:
		return name_in_kernel(namer, site);
	default:
		return make_naming(namer, site, UNKNOWN,
				   plain_module(namer, UNKNOWN, TRACEDEC_CODE_NATIVE), NULL, 0);
	}
}

void namer_begin(struct namer *namer)
{
	namer->frames.count = 0;
	namer->region = NULL;
	namer->missing = NULL;
}

static void add_frame(struct namer *namer, const struct tracedec_frame *frame)
{
	if (unlikely(!array_push(&namer->frames, frame)))
		out_of_memory(namer);
}

/* Adds the frames of a site. False if it is JIT code without a name. */
static inline bool add_site(struct namer *namer, struct site *site, struct layout *layout)
{
	const struct naming *naming = site->memo;

	if (unlikely(!naming)) {
		naming = name_site(namer, site, layout);
		if (!naming)
			return true;
		site->memo = naming;
		if (naming->count == 1 && !naming->region && !naming->missing)
			site->plain_memo = naming->frames[0];
	}
	namer->region = namer->region ?: naming->region;
	namer->missing = namer->missing ?: naming->missing;
	for (size_t i = 0; i < naming->count; i++)
		add_frame(namer, naming->frames[i]);
	return naming->count;
}

void namer_add_kernel(struct namer *namer, const struct walk *walk)
{
	array_for_each(frame, &walk->frames)
		add_site(namer, frame->site, NULL);
}

/* The module of JIT code that has no name: JIT_<thread name>_<start module>. */
static const struct tracedec_module *thread_jit_module(struct namer *namer, const struct walk *walk,
						       const struct walker *walker,
						       const struct tracedec_thread *thread,
						       bool emulated)
{
	struct image *image = thread->pid == thread->tid ? walker->layout->executable :
							   origin_of_thread(walker, walk);
	const char *start = image ? last_part(image_id(image)->path) : "unknown";

	return plain_module(
		namer, format(namer, "JIT_%s_%s%s", thread->name, start, emulated ? EMULATED : ""),
		emulated ? TRACEDEC_CODE_EMULATED : TRACEDEC_CODE_JIT);
}

/* Adds frames for as long as they need nothing but that, and returns the first that needs more. */
static const struct walk_frame *add_plain(struct namer *namer, const struct walk_frame *frame,
					  const struct walk_frame *end)
{
	const struct tracedec_frame **next;

	if (!array_reserve(&namer->frames, namer->frames.count + (end - frame)))
		return frame;
	next = namer->frames.items + namer->frames.count;
	for (; frame < end && frame->site->plain_memo; frame++)
		*next++ = frame->site->plain_memo;
	namer->frames.count = next - namer->frames.items;
	return frame;
}

void namer_add_user(struct namer *namer, const struct walk *walk, const struct walker *walker,
		    const struct tracedec_thread *thread)
{
	const struct tracedec_module *modules[2] = {}; /* of native code, and of emulated */
	const struct walk_frame *frame = walk->frames.items, *end;

	if (!walk->frames.count)
		return;
	for (end = frame + walk->frames.count; (frame = add_plain(namer, frame, end)) < end;
	     frame++) {
		const struct tracedec_module *module;
		struct tracedec_frame unnamed;
		bool emulated;

		if (likely(add_site(namer, frame->site, walker->layout)))
			continue;
		emulated = ((const struct naming *)frame->site->memo)->emulated;
		module = modules[emulated] ?:
					     thread_jit_module(namer, walk, walker, thread, emulated);
		if (!module)
			return;
		modules[emulated] = module;
		unnamed = (struct tracedec_frame){
			.name = module->name,
			.module = module,
			.address = shown_address(namer, frame->site->address),
		};
		add_frame(namer, catalog_add(namer->catalog, &unnamed, sizeof(unnamed)));
	}
}

static const struct tracedec_module *named_module(struct namer *namer,
						  const struct named_frame *named)
{
	const char *name = named->module;

	if (!*name && named->code == TRACEDEC_CODE_KERNEL)
		return kernel_module(namer, named->path);
	if (!*name && named->code == TRACEDEC_CODE_JIT)
		return plain_module(namer, JIT, TRACEDEC_CODE_JIT);
	if (!*name)
		name = *named->path ? last_part(named->path) : UNKNOWN;
	return catalog_module(namer->catalog, name, *named->path ? named->path : name,
			      named->build_id, min(named->code, TRACEDEC_CODE_EMULATED),
			      IMAGE_LOADED);
}

/* Frames come in runs from one file, and interning a module takes four look-ups. */
static const struct tracedec_module *recent_module(struct namer *namer,
						   const struct named_frame *named)
{
	const struct tracedec_module *last = namer->last_named;

	if (*named->module || named->code != TRACEDEC_CODE_NATIVE)
		return named_module(namer, named);
	if (!last || strcmp(last->path, named->path) != 0 ||
	    strcmp(last->build_id, named->build_id) != 0)
		namer->last_named = named_module(namer, named);
	return namer->last_named;
}

static const struct tracedec_frame *name_named(struct namer *namer, const struct named_frame *named)
{
	struct tracedec_frame frame = {
		.module = recent_module(namer, named),
		.address = shown_address(namer, named->address),
		.flags = named->inlined ? TRACEDEC_FRAME_INLINED : 0,
	};

	frame.name = *named->name ? demangle(named->name, &namer->text) : UNKNOWN;
	if (namer->flags & TRACEDEC_OPEN_INLINE && *named->file) {
		frame.file = named->file;
		frame.line = named->line;
	}
	return frame.name ? catalog_frame(namer->catalog, frame) : out_of_memory(namer);
}

void namer_add_named(struct namer *namer, struct named_frame *const *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (unlikely(!frames[i]->memo))
			frames[i]->memo = name_named(namer, frames[i]);
		add_frame(namer, frames[i]->memo);
	}
}
