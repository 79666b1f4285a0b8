// SPDX-License-Identifier: GPL-2.0-only
#include <lzma.h>
#include <zstd.h>

#include "base/buffer.h"
#include "image/elf/compressed.h"

#define MAX_FILE_SIZE (256 * MIB)
#define MAX_DICTIONARY_SIZE (128 * MIB)
#define STEP (256 * KIB)

static int inflate_xz(const struct span *packed, struct buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DICTIONARY_SIZE, 0);

	stream.next_in = packed->data;
	stream.avail_in = packed->size;
	while (status == LZMA_OK && out->size < MAX_FILE_SIZE) {
		stream.next_out = buffer_reserve(out, STEP);
		stream.avail_out = STEP;
		status = stream.next_out ? lzma_code(&stream, LZMA_FINISH) : LZMA_MEM_ERROR;
		out->size = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_MEM_ERROR ? -ENOMEM : status == LZMA_STREAM_END;
}

static int inflate_zstd(const struct span *packed, struct buffer *out)
{
	ZSTD_inBuffer input = { packed->data, packed->size, 0 };
	ZSTD_DCtx *context = ZSTD_createDCtx();
	size_t status = 1;
	int ret = context ? 0 : -ENOMEM;

	while (!ret && status && !ZSTD_isError(status) && out->size < MAX_FILE_SIZE) {
		ZSTD_outBuffer output = { buffer_reserve(out, STEP), STEP, 0 };

		if (output.dst)
			status = ZSTD_decompressStream(context, &output, &input);
		else
			ret = -ENOMEM;
		out->size += output.pos;
		if (input.pos == input.size && output.pos < output.size)
			break;
	}
	ZSTD_freeDCtx(context);
	return ret ?: !status;
}

int elf_open_compressed(const struct span *packed, struct elf_file **file)
{
	struct cursor magic = span_cursor(packed, 0);
	struct buffer bytes = {};
	int ret = cursor_u32(&magic) == ZSTD_MAGICNUMBER ? inflate_zstd(packed, &bytes) :
							   inflate_xz(packed, &bytes);

	if (ret <= 0) {
		buffer_free(&bytes);
		return ret;
	}
	ret = elf_file_adopt(bytes.data, bytes.size, file);
	return ret == -ENOMEM ? ret : !ret;
}

int minidebug_open(const struct elf_file *binary, struct elf_file **file)
{
	const struct elf_section *section = elf_section_named(binary, ".gnu_debugdata");

	return section ? elf_open_compressed(&section->bytes, file) : 0;
}
