// SPDX-License-Identifier: GPL-2.0-only
#include <lzma.h>

#include "base/buffer.h"
#include "image/elf/minidebug.h"

#define MAX_MINIDEBUG_SIZE (256 * MIB)
#define MAX_DICTIONARY_SIZE (128 * MIB)
#define STEP (256 * KIB)

static lzma_ret inflate_xz(const struct span *packed, struct buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DICTIONARY_SIZE, 0);

	stream.next_in = packed->data;
	stream.avail_in = packed->size;
	while (status == LZMA_OK && out->size < MAX_MINIDEBUG_SIZE) {
		stream.next_out = buffer_reserve(out, STEP);
		stream.avail_out = STEP;
		status = stream.next_out ? lzma_code(&stream, LZMA_FINISH) : LZMA_MEM_ERROR;
		out->size = stream.total_out;
	}
	lzma_end(&stream);
	return status;
}

int minidebug_open(const struct elf_file *binary, struct elf_file **file)
{
	const struct elf_section *section = elf_section_named(binary, ".gnu_debugdata");
	struct buffer bytes = {};
	lzma_ret status;
	int ret;

	if (!section)
		return 0;
	status = inflate_xz(&section->bytes, &bytes);
	if (status != LZMA_STREAM_END) {
		buffer_free(&bytes);
		return status == LZMA_MEM_ERROR ? -ENOMEM : 0;
	}
	ret = elf_file_adopt(bytes.data, bytes.size, file);
	return ret == -ENOMEM ? ret : !ret;
}
