// SPDX-License-Identifier: GPL-2.0-only
#include "runtime/runtime.h"
#include "validate/step/step_code.h"

/* Each mapping gets its own address space, so forks can share it and no times are needed. */
struct step_region {
	struct address_space *space;
	struct layout layout;
};

int step_code_init(struct step_code *code)
{
	*code = (struct step_code){ .images = image_store_new(NULL, runtime_open_function_table),
				    .jit = jit_names_new(runtime_claim_jit),
				    .pc_cache.arch = arch_of_host(),
				    .intern_cache.table = intern_new() };
	code->pc_cache.jit = code->jit;
	symbolizer_init(&code->symbolizer, &code->intern_cache, &code->pc_cache, 0);
	return code->images && code->jit && code->intern_cache.table ? 0 : -ENOMEM;
}

void step_code_free(struct step_code *code)
{
	array_for_each(region, &code->regions) {
		array_free(&(*region)->layout.ranges);
		address_space_free((*region)->space);
		free(*region);
	}
	array_free(&code->regions);
	symbolizer_clear(&code->symbolizer);
	intern_cache_clear(&code->intern_cache);
	pc_cache_clear(&code->pc_cache);
	intern_free(code->intern_cache.table);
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
	mapping->observer_data = region;
	region->space = address_space_new(tid, 0);
	if (map->kind == MAP_KIND_CODE && !(model.image = step_code_image(code, tid, map)))
		return -ENOMEM;
	if (!region->space || address_space_map(region->space, &model))
		return -ENOMEM;
	return layout_update(&region->layout, region->space, 0);
}

struct pc_info *step_code_pc_info(struct step_code *code, const struct step_mapping *mapping,
				  u64 address)
{
	struct step_region *region = mapping->observer_data;

	return pc_info_at(&code->pc_cache, &region->layout, address, 0);
}

const struct tracedec_frame *step_code_name(struct step_code *code, struct pc_info *info)
{
	struct unwind_frame frame = { .info = info, .interrupted = true };
	const struct unwind_result walk = { .frames = { &frame, 1, 1 } };
	struct tracedec_frame jit = { .name = "[unknown]" };

	if (info->kind == PC_JIT) {
		jit.module = intern_cache_module(&code->intern_cache, "[jit]", "[jit]", "",
						 TRACEDEC_CODE_JIT, IMAGE_LOADED);
		return jit.module ? intern_cache_frame(&code->intern_cache, jit) : NULL;
	}
	symbolizer_begin(&code->symbolizer);
	/* Unlike the function for user stacks, this one needs no thread to name a frame. */
	symbolizer_add_kernel(&code->symbolizer, &walk);
	return code->intern_cache.failed || code->pc_cache.failed ?
		       NULL :
		       code->symbolizer.frames.items[0];
}
