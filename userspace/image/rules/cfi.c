// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>

#include "image/elf/dwarf_sections.h"
#include "image/rules/cfi.h"
#include "image/rules/cfi_program.h"

/* Without @frames the table is the .eh_frame of @file. */
static int cfi_open(enum rule_origin origin, const struct arch *arch, const struct elf_file *file,
		    const struct span *frames, struct cfi **result)
{
	struct cfi *cfi;
	int ret;

	if (!arch)
		return 0;
	cfi = calloc(1, sizeof(*cfi));
	if (!cfi)
		return -ENOMEM;
	cfi->arch = arch;
	cfi->origin = origin;
	cfi->index.is_32_bit = arch->word_size == sizeof(u32);
	ret = frames ? fde_index_scan(&cfi->index, frames, origin != RULE_DEBUG_FRAME) :
		       fde_index_eh_frame(&cfi->index, file);
	if (ret > 0)
		*result = cfi;
	else
		cfi_close(cfi);
	return ret;
}

int cfi_open_eh_frame(struct elf_file *file, struct cfi **cfi)
{
	return cfi_open(RULE_EH_FRAME, elf_arch(file), file, NULL, cfi);
}

int cfi_open_debug_frame(struct elf_file *file, struct cfi **cfi)
{
	const struct elf_section *section =
		elf_section_named(file, ".debug_frame") ?: elf_section_named(file, ".zdebug_frame");
	void *inflated = NULL;
	struct span bytes;
	int ret;

	if (!section || !elf_arch(file))
		return 0;
	ret = elf_section_inflate(file, section, &bytes, &inflated);
	bytes.address = 0;
	if (ret > 0)
		ret = cfi_open(RULE_DEBUG_FRAME, elf_arch(file), NULL, &bytes, cfi);
	if (ret > 0)
		(*cfi)->inflated = inflated;
	else
		free(inflated);
	return ret;
}

int cfi_open_jitdump(u16 machine, const struct span *eh_frame, struct cfi **cfi)
{
	return cfi_open(RULE_JITDUMP, arch_by_machine(machine), NULL, eh_frame, cfi);
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	fde_index_free(&cfi->index);
	free(cfi->inflated);
	free(cfi);
}

bool cfi_bounds(const struct cfi *cfi, u64 address, struct fde_bounds *bounds)
{
	return fde_find(&cfi->index, address, bounds);
}

static bool find_row(const struct cfi *cfi, const struct fde *fde, u64 address,
		     struct rule_builder *builder)
{
	struct cfi_program program;

	cfi_program_start(&program, cfi->arch, cfi->origin, fde, builder);
	return cfi_program_next(&program, address) > 0;
}

static bool is_above_cfa(const struct arch *arch, const struct rule_value *slot)
{
	return slot->base == RULE_BASE_CFA && slot->load && slot->offset == arch->word_size;
}

/* Whether the row is just a landing pad, after which the return address is above the CFA. */
static bool pads_short_frame(const struct cfi *cfi, const struct fde *fde,
			     const struct rule_builder *builder)
{
	struct rule_builder next;

	return builder->row_end == fde->start + sizeof(u32) &&
	       find_row(cfi, fde, builder->row_end, &next) &&
	       is_above_cfa(cfi->arch, &next.return_address);
}

/*
 * glibc's lazy binding on arm64 puts its CFA below the return address, which the PLT has pushed. A
 * caller's SP cannot be there: it is above the slot. The first row does not name the slot yet, and
 * the last one still does after it was popped.
 */
static void fix_lazy_binding_sp(const struct cfi *cfi, const struct fde *fde,
				struct rule_builder *builder)
{
	const struct arch *arch = cfi->arch;

	if (!arch->libc->lazy_binding_push || builder->signal ||
	    !(is_above_cfa(arch, &builder->return_address) || pads_short_frame(cfi, fde, builder)))
		return;
	for (u8 i = 0; i < builder->nr_saved; i++)
		if (builder->saved[i].reg == arch->sp)
			return;
	if (builder->cfa.base == arch->sp && builder->cfa.offset < 0)
		builder->return_address = (struct rule_value){ .base = arch->lr };
	builder->saved[builder->nr_saved++] = (struct rule_value){
		.reg = arch->sp, .base = RULE_BASE_CFA, .offset = arch->libc->lazy_binding_push
	};
}

int cfi_row(const struct cfi *cfi, u64 address, struct rule_builder *builder)
{
	struct fde_bounds bounds;
	struct fde fde;

	if (!fde_find(&cfi->index, address, &bounds) ||
	    !fde_read(&cfi->index, bounds.offset, &fde) || !find_row(cfi, &fde, address, builder))
		return 0;
	fix_lazy_binding_sp(cfi, &fde, builder);
	/* A row ends where the next entry starts, even in a table whose entries overlap. */
	builder->row_end = min(builder->row_end, bounds.next);
	return 1;
}
