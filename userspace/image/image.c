// SPDX-License-Identifier: GPL-2.0-only
/* The layout of an image and its unwind rules. */
#include "image/parts.h"
#include "image/rules/exidx.h"
#include "image/symbols/plt.h"

/* The system call, the test of its result, two branches and a return. */
#define CLONE_TAIL_SIZE 16

const struct file_id *image_id(const struct image *image)
{
	return &image->id;
}

enum image_state image_state(struct image *image)
{
	return once_is_done(&image->parts.binary_once) ? image->parts.state : IMAGE_UNTRIED;
}

int image_machine(struct image *image)
{
	int ret = image_need_binary(image);

	return ret > 0 ? image->parts.binary->header.e_machine : ret;
}

struct analysis_cache *image_analyses(struct image *image)
{
	return &image->parts.analyses;
}

static int give_bytes(const struct elf_file *file, const u8 **data, size_t *size)
{
	*data = file->bytes.data;
	*size = file->bytes.size;
	return 1;
}

int image_binary(struct image *image, const u8 **data, size_t *size)
{
	int ret = image_need_binary(image);

	return ret > 0 ? give_bytes(image->parts.binary, data, size) : ret;
}

int image_debug_file(struct image *image, const u8 **data, size_t *size)
{
	int ret = image_need_debug(image);

	return ret > 0 ? give_bytes(image->parts.debug, data, size) : ret;
}

int image_address(struct image *image, u64 file_offset, u64 *address)
{
	int ret = image_need_binary(image);
	bool found = false;

	if (ret <= 0)
		return ret;
	/* Segments may share pages of the file, and in odd layouts bytes too: code wins. */
	array_for_each(segment, &image->parts.binary->segments) {
		if (segment->type != PT_LOAD ||
		    file_offset - segment->offset >= segment->bytes.size)
			continue;
		*address = segment->bytes.address + (file_offset - segment->offset);
		found = true;
		if (segment->flags & PF_X)
			break;
	}
	return found;
}

int image_offset(struct image *image, u64 address, u64 *file_offset)
{
	int ret = image_need_binary(image);
	const struct elf_segment *segment;

	if (ret <= 0)
		return ret;
	segment = elf_segment_at(image->parts.binary, address);
	if (segment)
		*file_offset = segment->offset + (address - segment->bytes.address);
	return segment != NULL;
}

const u8 *image_text(struct image *image, u64 address, u64 *start, size_t *size)
{
	const struct elf_segment *segment;

	if (image_need_binary(image) <= 0)
		return NULL;
	segment = elf_segment_at(image->parts.binary, address);
	if (!segment || !(segment->flags & PF_X))
		return NULL;
	*start = segment->bytes.address;
	*size = segment->bytes.size;
	return segment->bytes.data;
}

/* Narrows @bounds by those from another table. Returns 1 if they now contain @address. */
static int merge_bounds(struct fde_bounds *bounds, struct fde_bounds other, u64 address)
{
	other.next = bounds->next = min(bounds->next, other.next);
	if (other.end > bounds->end)
		*bounds = other;
	return address < bounds->end;
}

int image_bounds(struct image *image, u64 address, struct fde_bounds *bounds)
{
	struct image_parts *parts = &image->parts;
	struct fde_bounds other;
	int ret;

	*bounds = (struct fde_bounds){ .next = UINT64_MAX };
	if (parts->eh_frame && cfi_bounds(parts->eh_frame, address, bounds))
		return 1;
	ret = image_need_debug_frame(image);
	if (ret > 0) {
		cfi_bounds(parts->debug_frame, address, &other);
		ret = merge_bounds(bounds, other, address);
	}
	if (ret)
		return ret;
	ret = image_need_sframe(image);
	if (ret <= 0)
		return ret;
	return merge_bounds(bounds, fde_bounds_in(&parts->sframe.functions, address), address);
}

/*
 * glibc ends the CFI of clone() and clone3() just before their system call, since parent and child
 * return from it on different stacks. The parent's is as it was on entry.
 */
static bool clone_tail_rule(const struct image_parts *parts, u64 address,
			    struct rule_builder *builder)
{
	const struct arch *arch = elf_arch(parts->binary);
	struct fde_bounds bounds;

	if (!parts->eh_frame || !arch || cfi_bounds(parts->eh_frame, address, &bounds) ||
	    bounds.next - bounds.end > CLONE_TAIL_SIZE)
		return false;
	if (!code_starts_with(elf_cursor_at(parts->binary, bounds.end),
			      &arch->libc->clone_without_cfi))
		return false;
	rule_builder_start(builder, arch, RULE_CONVENTION, bounds.start, bounds.next);
	return true;
}

static int build_rule(struct image *image, u64 address, struct rule_builder *builder)
{
	struct image_parts *parts = &image->parts;
	const struct function_table *table;
	struct symbol symbol;
	struct plt_stub stub;
	int ret;

	table = image_function_table(image, address, &symbol);
	if (table)
		return table->ops->rule(table, address, builder);
	if (parts->functions && parts->functions->ignore_cfi)
		return 0;
	/* Before the tables: the linker's row for a PLT is an expression, and on arm64 is missing. */
	if (plt_find(parts->binary, address, &stub)) {
		plt_rule(parts->binary, &stub, address, builder);
		return 1;
	}
	ret = parts->eh_frame ? cfi_row(parts->eh_frame, address, builder) : 0;
	if (ret || clone_tail_rule(parts, address, builder))
		return ret ?: 1;
	ret = image_need_debug_frame(image);
	if (ret > 0)
		ret = cfi_row(parts->debug_frame, address, builder);
	if (ret)
		return ret;
	ret = image_need_sframe(image);
	if (ret > 0)
		ret = sframe_row(&parts->sframe, address, builder);
	return ret ?: exidx_rule(parts->binary, address, builder);
}

int image_rule(struct image *image, u64 address, const struct rule **rule)
{
	struct rule_builder builder;
	int ret = image_need_binary(image);

	if (ret <= 0)
		return ret;
	*rule = row_cache_find(&image->parts.rows, address);
	if (*rule)
		return 1;
	ret = build_rule(image, address, &builder);
	return ret > 0 ? row_cache_add(&image->parts.rows, address, &builder, rule) : ret;
}
