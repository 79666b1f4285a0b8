/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each version of CPython keeps what a profiler needs. Offsets are those of 64-bit builds. */
#ifndef RUNTIME_PYTHON_LAYOUT_H
#define RUNTIME_PYTHON_LAYOUT_H

#include "runtime/reader.h"

/* The same in all versions: PyObject, PyVarObject, PyTypeObject, PyBytesObject, PyASCIIObject. */
#define PY_OBJECT_TYPE 8
#define PY_OBJECT_SIZE 16
#define PY_TYPE_NAME 24
#define PY_TYPE_BASIC_SIZE 32
#define PY_BYTES_DATA 32
#define PY_STRING_STATE 32
#define PY_THREAD_NEXT 8

/* The words that the kernel side copies of each frame. */
enum python_frame_word {
	PY_WORD_CODE,
	PY_WORD_INSTRUCTION,
	PY_WORD_ENTRY,
};

/* What tells which call of the evaluator runs a frame. */
enum python_calls {
	PY_CALL_PER_FRAME, /* each frame has a call of its own */
	PY_CALL_CFRAMES, /* each call has a _PyCFrame on the C stack, and those form a list */
	PY_CALL_ENTRY_FRAMES, /* each call has a frame on the C stack, in the list of frames */
};

enum python_line_format {
	PY_LINES_LNOTAB, /* Objects/lnotab_notes.txt of 3.9 */
	PY_LINES_RANGES, /* the same file of 3.10 */
	PY_LINES_LOCATIONS, /* Objects/locations.md of 3.11 */
};

/**
 * struct python_layout - one minor version
 * @minor: the 11 of 3.11
 * @calls: how frames belong to calls of the evaluator
 * @line_format: that of a code object's line table
 * @interpreters: in _PyRuntime, the first PyInterpreterState
 * @next_interpreter: in a PyInterpreterState
 * @threads: in a PyInterpreterState, the first PyThreadState
 * @thread_id: in a PyThreadState, the pthread_t
 * @to_frame: the way from a PyThreadState to its innermost frame
 * @frame: offsets in a frame. @frame.entry is the byte is_entry or owner, or before 3.11 f_globals.
 * @code: offsets in a PyCodeObject. @code.size is also where its bytecode starts, from 3.11.
 *	@code.cookie are the members that tell it from an earlier object at its address.
 * @function: before 3.11, offsets in a PyFunctionObject; @function.name is the qualified one
 * @code_has_version: a code object has a serial number, so its cookie needs no strings
 * @ascii_data: where the characters of a compact ASCII string start
 * @compact_data: and those of any other compact string
 * @debug: offsets in _Py_DebugOffsets, from 3.13, of the members that hold these offsets
 */
struct python_layout {
	u8 minor;
	enum python_calls calls;
	enum python_line_format line_format;
	u32 interpreters;
	u32 next_interpreter;
	u32 threads;
	u32 thread_id;
	struct tracecap_list_head to_frame;
	struct {
		u8 code, previous, instruction, entry;
	} frame;
	struct {
		u8 size, first_line, file, name, lines;
		u8 cookie[TRACECAP_COOKIE_FIELDS];
	} code;
	struct {
		u8 code, name, closure;
	} function;
	bool code_has_version;
	u8 ascii_data;
	u8 compact_data;
	struct {
		u16 thread_id, current_frame, owner;
	} debug;
};

enum python_identity {
	PY_KNOWN,
	PY_NOT_READY, /* the loader has not relocated it yet, or it is no CPython */
	PY_REFUSED, /* the process has had a warning */
};

enum python_identity python_identify(struct runtime_process *process, struct python_layout *layout);

/* Describes the list of frames for the kernel side, except for its heads. */
struct tracecap_list_walk python_frame_walk(const struct python_layout *layout);

#endif
