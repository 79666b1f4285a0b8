/* SPDX-License-Identifier: GPL-2.0-only */
/* Rules and names for a stepped command's code, read by the same image code as for a trace. */
#ifndef VALIDATE_STEP_STEP_CODE_H
#define VALIDATE_STEP_STEP_CODE_H

#include "validate/step/stepper.h"
#include "symbolize/symbolizer.h"

struct step_code {
	struct image_store *images;
	struct jit_names *jit;
	struct pc_cache pc_cache;
	struct intern_cache intern_cache;
	struct symbolizer symbolizer;
	ARRAY(struct step_region *) regions;
	bool has_vdso;
};

/* step_code_free() may be called even after a failure. These fail only for lack of memory. */
int step_code_init(struct step_code *code);
void step_code_free(struct step_code *code);

/* The image of a file that the stopped thread @tid has mapped. */
struct image *step_code_image(struct step_code *code, u32 tid, const struct map_record *map);

/* Sets @mapping->observer_data. */
int step_code_map(struct step_code *code, u32 tid, struct step_mapping *mapping);

struct pc_info *step_code_pc_info(struct step_code *code, const struct step_mapping *mapping,
				  u64 address);

/* The function and module of a pc_info, interned; NULL if memory ran out. */
const struct tracedec_frame *step_code_name(struct step_code *code, struct pc_info *info);

#endif
