// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "base/cursor.h"
#include "base/hex.h"
#include "base/sysfile.h"
#include "image/kernel/running_kernel.h"

#define MAX_NOTES_SIZE 4096

static void find_build_id(const char *notes, ssize_t size, char hex[2 * MAX_BUILD_ID + 1])
{
	struct cursor cur = cursor_over(notes, max(size, 0));

	*hex = '\0';
	while (cursor_left(&cur)) {
		Elf64_Nhdr note;
		const char *name;
		const u8 *id;

		cursor_read(&cur, &note, sizeof(note));
		name = cursor_take(&cur, ALIGN_UP((u64)note.n_namesz, 4));
		id = cursor_take(&cur, ALIGN_UP((u64)note.n_descsz, 4));
		if (cur.failed || note.n_type != NT_GNU_BUILD_ID ||
		    note.n_namesz != sizeof("GNU") || memcmp(name, "GNU", sizeof("GNU")) ||
		    note.n_descsz > MAX_BUILD_ID)
			continue;
		hex_format(hex, id, note.n_descsz);
		return;
	}
}

void running_kernel_build_id(char hex[2 * MAX_BUILD_ID + 1])
{
	char notes[MAX_NOTES_SIZE];

	find_build_id(notes, sysfile_read(notes, sizeof(notes), "/sys/kernel/notes"), hex);
}

void running_module_build_id(const char *module, char hex[2 * MAX_BUILD_ID + 1])
{
	char notes[MAX_NOTES_SIZE];

	find_build_id(notes,
		      sysfile_read(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id",
				   module),
		      hex);
}
