// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "base/hex.h"
#include "image/kernel/vmlinux.h"

#define MAX_TEXT_SIZE (128 * MIB) /* as far as a call reaches on arm64 */

/* The slide is a multiple of the first, but on arm64 the EFI stub adds one of the second. */
static const u64 slide_units[] = { 2 * MIB, 64 * KIB };

struct vmlinux {
	struct image_store *store;
	struct image *image;
	u64 text_start;
};

static int load(struct vmlinux *vmlinux, const char *path, const char *build_id,
		struct tracedec_error *err)
{
	struct file_id file = {};
	char *absolute = realpath(path, NULL);
	struct symbol text;
	int found;

	if (!absolute)
		return fail_errno(err, "cannot open %s: %m", path);
	file.path = absolute;
	file.build_id_size = hex_parse(file.build_id, sizeof(file.build_id), build_id);
	vmlinux->store = image_store_new(NULL, NULL);
	vmlinux->image = vmlinux->store ? image_store_get(vmlinux->store, &file) : NULL;
	free(absolute);
	if (!vmlinux->image || image_machine(vmlinux->image) < 0)
		return fail_memory(err);
	if (image_state(vmlinux->image) == IMAGE_MISMATCH)
		return fail(
			err, -EINVAL,
			"%s is not the kernel that was traced, whose build ID is %s; give --vmlinux the file of that build",
			path, build_id);
	if (image_state(vmlinux->image) != IMAGE_LOADED)
		return fail(
			err, -EINVAL,
			"%s is not an ELF file that can be read; give --vmlinux the uncompressed vmlinux at the top of the build directory",
			path);
	found = image_symbol_named(vmlinux->image, "_stext", &text);
	if (found <= 0)
		return found ? fail_memory(err) :
			       fail(err, -EINVAL,
				    "%s has no symbol _stext; give --vmlinux a kernel that is not stripped",
				    path);
	vmlinux->text_start = text.start;
	return 0;
}

int vmlinux_open(const char *path, const char *build_id, struct vmlinux **vmlinux,
		 struct tracedec_error *err)
{
	int ret;

	*vmlinux = calloc(1, sizeof(**vmlinux));
	ret = *vmlinux ? load(*vmlinux, path, build_id, err) : fail_memory(err);
	if (ret) {
		vmlinux_close(*vmlinux);
		*vmlinux = NULL;
	}
	return ret;
}

void vmlinux_close(struct vmlinux *vmlinux)
{
	if (!vmlinux)
		return;
	image_store_free(vmlinux->store);
	free(vmlinux);
}

/*
 * Static functions share names, so a name alone does not give the slide. But the slide is a multiple
 * of a unit, which leaves few places in the text at which the function can be.
 */
static int find_function(struct vmlinux *vmlinux, const char *name, u64 start, u64 unit,
			 struct symbol *symbol)
{
	for (u64 at = vmlinux->text_start + (start - vmlinux->text_start) % unit;
	     at - vmlinux->text_start < MAX_TEXT_SIZE; at += unit) {
		int found = image_symbol(vmlinux->image, at, symbol);

		if (found < 0 ||
		    (found && symbol->start == at && symbol->name && !strcmp(symbol->name, name)))
			return found;
	}
	return 0;
}

int vmlinux_address(struct vmlinux *vmlinux, const char *name, u64 start, u64 address,
		    struct image **image, u64 *file_address)
{
	struct symbol symbol;
	int found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(slide_units) && !found; i++)
		found = find_function(vmlinux, name, start, slide_units[i], &symbol);
	if (found > 0) {
		*image = vmlinux->image;
		*file_address = symbol.start + (address - start);
	}
	return found;
}

int vmlinux_lines(struct vmlinux *vmlinux, const char *name, u64 start, u64 address,
		  struct source_line *lines, int max_lines)
{
	struct image *image;
	int found = vmlinux_address(vmlinux, name, start, address, &image, &address);

	return found > 0 ? image_lines(image, address, lines, max_lines) : found;
}
