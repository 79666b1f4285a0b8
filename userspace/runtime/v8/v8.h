/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The reader of V8. The snapshot holds the frames, and they point into the heap, which is read a
 * few milliseconds later. The collector may have moved or freed anything by then.
 *
 * A closure is often young and moves at every minor collection, so it serves only to find a
 * function for the first time. Frames are recognised by their bytecode or machine code, which only
 * a major collection moves or frees, and V8 counts those. code.c has the rules that follow.
 */
#ifndef RUNTIME_V8_V8_H
#define RUNTIME_V8_V8_H

#include "base/cursor.h"
#include "base/table.h"
#include "runtime/v8/layout.h"

#define NEVER UINT64_MAX

/**
 * struct v8_heap - the heap of one isolate. Node has one for each thread that runs JavaScript.
 * @count_address: where its count of major collections is
 * @cookie: a random number in it, which tells it from a later heap at the same address
 * @first_count: the count when we first read it
 * @count: the count when we last read it
 * @count_since: when we first read that value; 0 if there has been no major collection
 * @idle_since: the time of a later event at which JavaScript ran, so that collection was over
 * @polled: the drain in which the count was last read
 * @used: the drain in which a frame last referred to it
 * @gone: its isolate or the process has ended
 */
struct v8_heap {
	u64 count_address;
	u64 cookie;
	u32 first_count;
	u32 count;
	u64 count_since;
	u64 idle_since;
	u64 polled;
	u64 used;
	bool gone;
};

/**
 * struct v8_script - a source file, or the text of one eval()
 * @name: never NULL
 * @has_name: the program gave it that name
 * @long_lived: it has survived a major collection
 * @first_count: the heap's count when we first read it
 * @first_seen: the time of that read
 * @first_line: the number of its first line
 * @line_starts: the position at which each line begins; empty if the source cannot be read
 */
struct v8_script {
	char *name;
	bool has_name;
	bool long_lived;
	u32 first_count;
	u64 first_seen;
	u32 first_line;
	ARRAY(u32) line_starts;
};

struct v8_function {
	struct managed_function *names;
	struct v8_script *script;
	u64 shared; /* where its SharedFunctionInfo was last seen */
};

/* From @offset on, the code is that of @line in the function @inlining. */
struct v8_position {
	u32 offset;
	u32 line;
	u32 inlining; /* one more than an index in &v8_code.inlinings, or 0 */
};

#define V8_MAX_INLININGS 4096

struct v8_inlining {
	struct v8_function *function; /* NULL if it could not be read */
	struct v8_position call;
};

enum v8_code_kind {
	V8_CODE_BYTECODE,
	V8_CODE_BASELINE,
	V8_CODE_OPTIMIZED,
	V8_CODE_REGEXP,
	V8_CODE_OTHER,
};

/**
 * struct v8_code - a BytecodeArray, or a piece of machine code
 * @heap: that holds it
 * @kind: what made it
 * @start: the address of the first instruction
 * @size: of the instructions
 * @frame_start: in machine code, the first offset at which the function has its own frame
 * @function: NULL if it is not known
 * @closure: a JSFunction that was found to run it
 * @certain_from: from this time on, no other code can have been at its address
 * @confirmed: it was in use after the collection @count was over
 * @count: see @confirmed
 * @checked: the drain in which it was last looked for
 * @checked_closure: the closure of the frame for which that was
 * @stale: in that drain it could not be told that it still has its address
 * @positions: in ascending order of their offsets
 * @inlinings: a caller comes before its callees
 */
struct v8_code {
	struct v8_heap *heap;
	enum v8_code_kind kind;
	u64 start;
	u32 size;
	u32 frame_start;
	struct v8_function *function;
	u64 closure;
	u64 certain_from;
	bool confirmed;
	u32 count;
	u64 checked;
	u64 checked_closure;
	bool stale;
	ARRAY(struct v8_position) positions;
	ARRAY(struct v8_inlining) inlinings;
};

/**
 * struct v8 - what is known of one process
 * @process: the process
 * @layout: of its version, if @ready
 * @ready: the version is known
 * @refused_since: the drain in which the version was first found to be unknown
 * @scanning: the frames being read may be stale. They count only if the unwinder comes to them, and
 *	do not prove that their code is alive.
 * @out_of_memory: an allocation has failed
 * @cached_bytes: roughly what the members below hold. Past a limit they are all emptied.
 * @heaps: of struct v8_heap
 * @map_types: the instance type of each Map that never moves
 * @stream_map: the Map of every InstructionStream, which all isolates share; 0 until one is found
 * @foreign_pages: code that is not in a heap: native code, builtins and WebAssembly
 * @code_regions: the parts of the address space in which machine code was found
 * @scripts: by heap and id
 * @functions: by script and id
 * @codes: by thread and address, since a new thread may reuse the addresses of one that has ended
 * @code_of_pc: the key in @codes for each program counter
 * @interpreter_pcs: the return addresses of interpreted frames
 * @regexp: the name of all compiled regular expressions
 */
struct v8 {
	struct runtime_process *process;
	struct v8_layout layout;
	bool ready;
	u64 refused_since;
	bool scanning;
	bool out_of_memory;
	size_t cached_bytes;
	ARRAY(struct v8_heap *) heaps;
	struct table map_types;
	u64 stream_map;
	struct table foreign_pages;
	struct table code_regions;
	struct table scripts;
	struct table functions;
	struct table codes;
	struct table code_of_pc;
	struct table interpreter_pcs;
	struct managed_function *regexp;
};

/* object.c */

#define V8_MAX_HEADER 128

/* A copy of the first bytes of an object. */
struct v8_object {
	u64 address;
	u16 type;
	u8 bytes[V8_MAX_HEADER];
};

/* Could this word be a tagged pointer to an object? */
static inline bool v8_is_pointer(u64 word)
{
	return (word & 7) == 1 && word >= 64 * KIB && word < BIT(52);
}

static inline bool v8_is_smi(u64 word)
{
	return !(u32)word;
}

static inline u32 v8_smi(u64 word)
{
	return word >> 32;
}

static inline u64 v8_field(const struct v8_object *object, size_t offset)
{
	struct cursor cur = cursor_over(object->bytes, sizeof(object->bytes));

	cursor_take(&cur, offset);
	return cursor_u64(&cur);
}

static inline bool v8_is(const struct v8 *v8, const struct v8_object *object, enum v8_type type)
{
	return object->type == v8->layout.types[type];
}

/* The CodeKind of a Code object. */
static inline u32 v8_code_kind(const struct v8 *v8, const struct v8_object *code)
{
	return v8_field(code, v8->layout.code.flags) & 15;
}

void v8_objects_init(struct v8 *v8);
bool v8_map_type(struct v8 *v8, u64 map, u16 *type);
bool v8_read_any(struct v8 *v8, u64 pointer, size_t size, struct v8_object *object);
bool v8_read(struct v8 *v8, u64 pointer, enum v8_type type, size_t size, struct v8_object *object);

/* The word at @offset in the object that @pointer refers to, or 0. */
u64 v8_read_field(struct v8 *v8, u64 pointer, size_t offset);

static inline u64 v8_read_element(struct v8 *v8, u64 array, u32 index)
{
	return v8_read_field(v8, array, ARRAY_DATA + index * sizeof(u64));
}

/* These return memory to free(), or NULL. */
void *v8_read_bytes(struct v8 *v8, u64 address, size_t size);
void *v8_read_byte_array(struct v8 *v8, u64 pointer, size_t *size);

/* Calls @take for each run of UTF-16 code units among the first @limit of a string. */
bool v8_read_string(struct v8 *v8, u64 pointer, size_t limit,
		    void (*take)(void *context, const u16 *units, size_t count), void *context);

/* Converts a string to UTF-8. @name has room for MAX_MANAGED_NAME + 1 bytes. */
bool v8_read_name(struct v8 *v8, u64 pointer, char *name);

/* Like calloc() and table_add(), but they count the bytes and note a failure. */
void *v8_alloc(struct v8 *v8, size_t size);
void *v8_table_add(struct v8 *v8, struct table *table, const void *key);

/* heap.c */

void v8_heaps_init(struct v8 *v8);
void v8_heaps_free(struct v8 *v8);

/* The heap whose page holds @address, or NULL. *@page is set to the start of that page. */
struct v8_heap *v8_heap_of(struct v8 *v8, u64 address, u64 *page);

/* The same for a program counter, most of which are in no heap. */
struct v8_heap *v8_heap_of_pc(struct v8 *v8, u64 pc, u64 *page);
void v8_poll_heap(struct v8 *v8, struct v8_heap *heap);
void v8_add_code_region(struct v8 *v8, u64 address);
bool v8_in_code_region(const struct v8 *v8, u64 address);

/* function.c */

void v8_functions_init(struct v8 *v8);
void v8_functions_free(struct v8 *v8);

/* The function that a SharedFunctionInfo describes, or NULL. */
struct v8_function *v8_function_of(struct v8 *v8, struct v8_heap *heap, u64 pointer);

/* The line of a position in the source, or 0. */
u32 v8_line_of(const struct v8_script *script, u32 position);

/* positions.c */

void v8_read_bytecode_positions(struct v8 *v8, struct v8_code *code,
				const struct v8_object *bytecode);
void v8_read_baseline_positions(struct v8 *v8, struct v8_code *code,
				const struct v8_object *object);
void v8_read_optimized_positions(struct v8 *v8, struct v8_code *code,
				 const struct v8_object *object);
struct v8_position v8_position_at(const struct v8_code *code, u32 offset);
void v8_add_position(struct v8 *v8, struct v8_code *code, struct v8_position position);

/* The function at @index among the literals of optimised code, or NULL. */
struct v8_function *v8_literal_function(struct v8 *v8, struct v8_heap *heap, u64 literals,
					u32 index);

/* maglev.c */

void v8_read_maglev_positions(struct v8 *v8, struct v8_code *code, u64 deopt_data);

/* code.c. A result is valid until the next call. @closure is the frame's JSFunction, or 0. */

void v8_codes_init(struct v8 *v8);
void v8_codes_free(struct v8 *v8);
struct v8_code *v8_find_bytecode(struct v8 *v8, const struct record *event, u64 bytecode,
				 u64 closure);
struct v8_code *v8_find_code(struct v8 *v8, const struct record *event, u64 pc, u64 closure);

enum v8_match {
	V8_MATCH_YES,
	V8_MATCH_NO,
	V8_MATCH_UNKNOWN, /* the closure has moved */
};

enum v8_match v8_closure_runs(struct v8 *v8, struct v8_code *code, u64 closure);

/* Was @code at its address at the time of @event? */
bool v8_code_was_there(struct v8 *v8, struct v8_code *code, const struct record *event,
		       u64 closure);

/* frames.c */

void v8_read_frames(struct v8 *v8, const struct record *event, struct managed_stack *stack);

/* prologue.c */

u32 v8_frame_start(struct v8 *v8, const struct v8_code *code);

/* How to find the caller of @code when it was interrupted at @pc. */
struct managed_step v8_leaf_step(struct v8 *v8, const struct v8_code *code, u64 pc);

/* The step over a frame that its function has built, and over one of which nothing is built. */
struct managed_step v8_frame_pointer_step(const struct arch *arch, u64 slot);
struct managed_step v8_frameless_step(const struct arch *arch, s32 pushed);

#endif
