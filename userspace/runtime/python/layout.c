// SPDX-License-Identifier: GPL-2.0-only
/*
 * The offsets come from each version's headers in Include/cpython and Include/internal. They do not
 * change within a minor version once it has a release candidate. From 3.13 the large structs may
 * change, but _PyRuntime starts with a table of their offsets.
 */
#include <string.h>

#include "runtime/python/layout.h"

/* In _Py_DebugOffsets of every version so far. */
#define DEBUG_MAGIC "xdebugpy"
#define DEBUG_FREE_THREADED 16
#define DEBUG_INTERPRETERS 40
#define DEBUG_NEXT_INTERPRETER 64
#define DEBUG_THREADS 72
#define DEBUG_SIZE 384

#define RELEASE_CANDIDATE 0xc
#define VERSION(major, minor) ((u64)(major) << 24 | (minor) << 16 | 0xf0)

/* The low bits of a _PyStackRef. They are zero in the plain pointers of versions before 3.14. */
#define REFERENCE_TAGS 3

#define CODE_3_9                                                                                   \
	{                                                                                          \
		.size = 176, .first_line = 40, .file = 104, .name = 112, .lines = 120, .cookie = { \
			16,                                                                        \
			32,                                                                        \
			36,                                                                        \
			40,                                                                        \
			48,                                                                        \
			56,                                                                        \
			112,                                                                       \
			120                                                                        \
		}                                                                                  \
	}

#define CODE_3_12(basic_size)                                                                   \
	{                                                                                       \
		.size = (basic_size), .first_line = 68, .file = 112, .name = 128, .lines = 136, \
		.cookie = {                                                                     \
			16,                                                                     \
			48,                                                                     \
			68,                                                                     \
			92,                                                                     \
			112,                                                                    \
			120,                                                                    \
			128,                                                                    \
			136                                                                     \
		}                                                                               \
	}

static const struct python_layout layouts[] = {
	{
		.minor = 9,
		.calls = PY_CALL_PER_FRAME,
		.line_format = PY_LINES_LNOTAB,
		.interpreters = 32,
		.threads = 8,
		.thread_id = 176,
		.to_frame = { 1, { 24 } },
		.frame = { .code = 32, .previous = 24, .instruction = 104, .entry = 48 },
		.function = { .code = 16, .name = 104, .closure = 48 },
		.code = CODE_3_9,
		.ascii_data = 48,
		.compact_data = 72,
	},
	{
		.minor = 10,
		.calls = PY_CALL_PER_FRAME,
		.line_format = PY_LINES_RANGES,
		.interpreters = 32,
		.threads = 8,
		.thread_id = 176,
		.to_frame = { 1, { 24 } },
		.frame = { .code = 32, .previous = 24, .instruction = 96, .entry = 48 },
		.function = { .code = 48, .name = 40, .closure = 72 },
		.code = CODE_3_9,
		.ascii_data = 48,
		.compact_data = 72,
	},
	{
		.minor = 11,
		.calls = PY_CALL_CFRAMES,
		.line_format = PY_LINES_LOCATIONS,
		.interpreters = 40,
		.threads = 16,
		.thread_id = 152,
		.to_frame = { 2, { 56, 8 } },
		.frame = { .code = 32, .previous = 48, .instruction = 56, .entry = 68 },
		.code = { .size = 184,
			  .first_line = 72,
			  .file = 112,
			  .name = 128,
			  .lines = 136,
			  .cookie = { 16, 24, 48, 56, 68, 72, 120, 136 } },
		.ascii_data = 48,
		.compact_data = 72,
	},
	{
		.minor = 12,
		.calls = PY_CALL_ENTRY_FRAMES,
		.line_format = PY_LINES_LOCATIONS,
		.interpreters = 40,
		.threads = 72,
		.thread_id = 136,
		.to_frame = { 2, { 56, 0 } },
		.frame = { .previous = 8, .instruction = 56, .entry = 70 },
		.code = CODE_3_12(192),
		.code_has_version = true,
		.ascii_data = 40,
		.compact_data = 56,
	},
	{
		.minor = 13,
		.calls = PY_CALL_ENTRY_FRAMES,
		.line_format = PY_LINES_LOCATIONS,
		.to_frame = { 1, { 72 } },
		.frame = { .previous = 8, .instruction = 56, .entry = 70 },
		.code = CODE_3_12(200),
		.code_has_version = true,
		.ascii_data = 40,
		.compact_data = 56,
		.debug = { .thread_id = 192, .current_frame = 184, .owner = 264 },
	},
	{
		.minor = 14,
		.calls = PY_CALL_ENTRY_FRAMES,
		.line_format = PY_LINES_LOCATIONS,
		.to_frame = { 1, { 72 } },
		.frame = { .previous = 8, .instruction = 56, .entry = 74 },
		.code = CODE_3_12(208),
		.code_has_version = true,
		.ascii_data = 40,
		.compact_data = 56,
		.debug = { .thread_id = 216, .current_frame = 208, .owner = 288 },
	},
	{
		.minor = 15,
		.calls = PY_CALL_ENTRY_FRAMES,
		.line_format = PY_LINES_LOCATIONS,
		.to_frame = { 1, { 72 } },
		.frame = { .previous = 8, .instruction = 56, .entry = 74 },
		.code = CODE_3_12(208),
		.code_has_version = true,
		.ascii_data = 40,
		.compact_data = 56,
		.debug = { .thread_id = 240, .current_frame = 208, .owner = 352 },
	},
};

/* Returns PY_VERSION_HEX, or 0 if what was read is no version. */
static u64 read_version(struct runtime_process *process)
{
	u64 address = runtime_symbol(process, "Py_Version"), version;

	if (address)
		return runtime_read_word(process, address, &version) && version >> 24 >= 3 &&
				       version >> 24 <= 9 ?
			       version :
			       0;
	/* Before 3.11 the functions that each version added tell it. */
	if (runtime_symbol(process, "PyIter_Send"))
		return VERSION(3, 10);
	if (runtime_symbol(process, "PyFrame_GetCode"))
		return VERSION(3, 9);
	return VERSION(3, 0);
}

static const struct python_layout *find_layout(struct runtime_process *process, u64 version)
{
	unsigned int major = version >> 24, minor = (u8)(version >> 16);

	for (size_t i = 0; major == 3 && i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].minor != minor)
			continue;
		if ((u8)version >> 4 >= RELEASE_CANDIDATE)
			return &layouts[i];
		runtime_warn(process, RUNTIME_UNKNOWN_VERSION,
			     "it is an alpha or beta release of 3.%u, whose layout is not known",
			     minor);
		return NULL;
	}
	if (version == VERSION(3, 0))
		runtime_warn(process, RUNTIME_UNKNOWN_VERSION, "its version is older than 3.%u",
			     layouts[0].minor);
	else
		runtime_warn(process, RUNTIME_UNKNOWN_VERSION, "its version, %u.%u, is not known",
			     major, minor);
	return NULL;
}

static enum python_identity refuse_build(struct runtime_process *process,
					 const struct python_layout *layout)
{
	runtime_warn(process, RUNTIME_UNSUPPORTED,
		     "its structs are not those of a usual build of 3.%u", layout->minor);
	return PY_REFUSED;
}

static enum python_identity read_debug_offsets(struct runtime_process *process,
					       struct python_layout *layout)
{
	u64 table[DEBUG_SIZE / sizeof(u64)];

	if (!runtime_read(process, runtime_symbol(process, "_PyRuntime"), table, sizeof(table)) ||
	    memcmp(table, DEBUG_MAGIC, strlen(DEBUG_MAGIC)) != 0)
		return PY_NOT_READY;
	if (table[DEBUG_FREE_THREADED / sizeof(u64)]) {
		runtime_warn(process, RUNTIME_UNSUPPORTED, "it is a free-threaded build of 3.%u",
			     layout->minor);
		return PY_REFUSED;
	}
	if (table[layout->debug.current_frame / sizeof(u64)] != (u64)layout->to_frame.offsets[0] ||
	    table[layout->debug.owner / sizeof(u64)] != layout->frame.entry)
		return refuse_build(process, layout);
	layout->interpreters = table[DEBUG_INTERPRETERS / sizeof(u64)];
	layout->next_interpreter = table[DEBUG_NEXT_INTERPRETER / sizeof(u64)];
	layout->threads = table[DEBUG_THREADS / sizeof(u64)];
	layout->thread_id = table[layout->debug.thread_id / sizeof(u64)];
	return PY_KNOWN;
}

static enum python_identity check_code_type(struct runtime_process *process,
					    const struct python_layout *layout)
{
	u64 type = runtime_symbol(process, "PyCode_Type"), name, size;
	char text[sizeof("code")];

	if (!runtime_read_word(process, type + PY_TYPE_NAME, &name) ||
	    !runtime_read(process, name, text, sizeof(text)) ||
	    memcmp(text, "code", sizeof(text)) != 0 ||
	    !runtime_read_word(process, type + PY_TYPE_BASIC_SIZE, &size))
		return PY_NOT_READY;
	return size == layout->code.size ? PY_KNOWN : refuse_build(process, layout);
}

enum python_identity python_identify(struct runtime_process *process, struct python_layout *layout)
{
	u64 version = read_version(process);
	const struct python_layout *known;
	enum python_identity identity;

	if (!version)
		return PY_NOT_READY;
	known = find_layout(process, version);
	if (!known)
		return PY_REFUSED;
	*layout = *known;
	identity = layout->debug.owner ? read_debug_offsets(process, layout) : PY_KNOWN;
	return identity == PY_KNOWN ? check_code_type(process, layout) : identity;
}

struct tracecap_list_walk python_frame_walk(const struct python_layout *layout)
{
	u8 entry = layout->frame.entry & -sizeof(u64);
	struct tracecap_list_walk walk = {
		.node_size = max(layout->frame.instruction, entry) + sizeof(u64),
		.next = layout->frame.previous,
		.words[PY_WORD_CODE] = layout->frame.code,
		.words[PY_WORD_INSTRUCTION] = layout->frame.instruction,
		.words[PY_WORD_ENTRY] = entry,
		.tag_mask = REFERENCE_TAGS,
		.object_size = layout->code.lines + sizeof(u64),
	};

	memcpy(walk.fields, layout->code.cookie, sizeof(walk.fields));
	if (!layout->code_has_version) {
		walk.strings[walk.nr_strings++] =
			(struct tracecap_cookie_string){ layout->code.name, PY_OBJECT_SIZE,
							 layout->ascii_data, 0 };
		walk.strings[walk.nr_strings++] =
			(struct tracecap_cookie_string){ layout->code.file, PY_OBJECT_SIZE,
							 layout->ascii_data, 0 };
	}
	return walk;
}
