// SPDX-License-Identifier: GPL-2.0-only
#include "validate/step/step_code.h"

/* A mapping is a space of its own, so forks can share it and nothing has a time. */
struct step_region {
	struct space *space;
	struct layout layout;
};

int step_code_init(struct step_code *code)
{
	*code = (struct step_code){ .images = image_store_new(NULL),
				    .jit = jit_names_new(),
				    .sites.arch = arch_of_host(),
				    .catalog.table = intern_new() };
	code->sites.jit = code->jit;
	namer_init(&code->namer, &code->catalog, &code->sites, 0);
	return code->images && code->jit && code->catalog.table ? 0 : -ENOMEM;
}

void step_code_free(struct step_code *code)
{
	array_for_each(region, &code->regions) {
		array_free(&(*region)->layout.ranges);
		space_free((*region)->space);
		free(*region);
	}
	array_free(&code->regions);
	namer_clear(&code->namer);
	catalog_clear(&code->catalog);
	site_cache_clear(&code->sites);
	intern_free(code->catalog.table);
	jit_names_free(code->jit);
	image_store_free(code->images);
}

struct image *step_code_image(struct step_code *code, u32 tid, const struct map_record *map)
{
	if (!code->has_vdso && !strcmp(map->file.path, "[vdso]")) {
		struct file_record copy = { .file = map->file };
		u8 *bytes = malloc(map->size);

		if (!bytes)
			return NULL;
		copy.data = bytes;
		copy.size = step_read(tid, map->start, bytes, map->size);
		copy.total = copy.size;
		code->has_vdso = image_store_add(code->images, &copy, NULL) != -ENOMEM;
		free(bytes);
		if (!code->has_vdso)
			return NULL;
	}
	return image_store_get(code->images, &map->file);
}

int step_code_map(struct step_code *code, u32 tid, struct step_mapping *mapping)
{
	const struct map_record *map = &mapping->map;
	struct step_region *region = calloc(1, sizeof(*region));
	struct mapping model = { .start = map->start,
				 .end = map->start + map->size,
				 .offset = map->offset,
				 .died = FOREVER,
				 .kind = map->kind,
				 .symbol = "",
				 .path = "" };

	if (!region || !array_push(&code->regions, region)) {
		free(region);
		return -ENOMEM;
	}
	mapping->note = region;
	region->space = space_new(tid, 0);
	if (map->kind == MAP_KIND_CODE && !(model.image = step_code_image(code, tid, map)))
		return -ENOMEM;
	if (!region->space || space_map(region->space, &model))
		return -ENOMEM;
	return layout_update(&region->layout, region->space, 0);
}

struct site *step_code_site(struct step_code *code, const struct step_mapping *mapping, u64 address)
{
	struct step_region *region = mapping->note;

	return site_at(&code->sites, &region->layout, address, 0);
}

const struct tracedec_frame *step_code_name(struct step_code *code, struct site *site)
{
	struct walk_frame frame = { .site = site, .interrupted = true };
	const struct walk walk = { .frames = { &frame, 1, 1 } };
	struct tracedec_frame jit = { .name = "[unknown]" };

	if (site->kind == SITE_JIT) {
		jit.module = catalog_module(&code->catalog, "[jit]", "[jit]", "", TRACEDEC_CODE_JIT,
					    IMAGE_LOADED);
		return jit.module ? catalog_frame(&code->catalog, jit) : NULL;
	}
	namer_begin(&code->namer);
	/* That one names any site that has a name of its own, and needs no thread for it. */
	namer_add_kernel(&code->namer, &walk);
	return code->catalog.failed || code->sites.failed ? NULL : code->namer.frames.items[0];
}
