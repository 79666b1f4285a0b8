// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bytecode and machine code by address, and the proof that an address held the same code at an event
 * as it does when it is read.
 *
 * Code that was in use after a major collection keeps its address until the next one, and is not
 * read again until then. Otherwise it is looked for once in each drain. If a collection may lie
 * between an event and the first read, the address may have passed from one function to another.
 */
#include "runtime/v8/v8.h"

#define MAX_CODE_SIZE (16 * MIB)
#define WRAPPER_SHARED 8
#define SCAN_WORDS 512
#define STREAM_ALIGNMENT 16

/* A heap that has had no collection for this long is taken to have had none just before its end. */
#define QUIET_NS NSEC_PER_SEC

struct code_key {
	u64 tid;
	u64 address;
};

struct code_entry {
	struct code_key key; /* the tagged pointer to a BytecodeArray or an InstructionStream */
	struct v8_code *code;
};

struct pc_entry {
	struct code_key key;
	u64 stream;
};

void v8_codes_init(struct v8 *v8)
{
	v8->codes = TABLE(struct code_entry, key);
	v8->code_of_pc = TABLE(struct pc_entry, key);
}

static void free_code(struct v8_code *code)
{
	if (!code)
		return;
	array_free(&code->positions);
	array_free(&code->inlinings);
	free(code);
}

void v8_codes_free(struct v8 *v8)
{
	struct code_entry *entry;

	table_for_each(entry, &v8->codes)
		free_code(entry->code);
	table_free(&v8->codes);
	table_free(&v8->code_of_pc);
}

/* The old copy of a closure that has moved keeps its fields until the memory is reused. */
static u64 shared_of_closure(struct v8 *v8, u64 closure)
{
	return v8_read_field(v8, closure, v8->layout.function_shared);
}

/* The data of a function is its bytecode, or the baseline code that was made from that. */
static bool shared_has_bytecode(struct v8 *v8, u64 shared, u64 bytecode)
{
	u64 data = v8_read_field(v8, shared, SHARED_FUNCTION_DATA);
	struct v8_object object;

	if (data == bytecode)
		return true;
	if (!v8_read_any(v8, data, v8->layout.code.deopt_data + sizeof(u64), &object))
		return false;
	/* With --interpreted-frames-native-stack it is an InterpreterData. */
	return v8_field(&object, v8_is(v8, &object, V8_CODE) ? v8->layout.code.deopt_data :
							       SHARED_FUNCTION_DATA) == bytecode;
}

/*
 * Bytecode does not point to its function, so the closure must tell, or else the last read. A function
 * that has been freed still points to its bytecode's address, which other bytecode may have taken. So
 * the last read counts only for a script that outlives collections.
 */
static struct v8_function *owner_of_bytecode(struct v8 *v8, struct v8_heap *heap, u64 bytecode,
					     const struct v8_code *old, u64 closure)
{
	u64 shared = shared_of_closure(v8, closure);

	if (shared_has_bytecode(v8, shared, bytecode))
		return v8_function_of(v8, heap, shared);
	if (!old || !old->function || !old->function->script->long_lived)
		return NULL;
	shared = old->function->shared;
	return shared_has_bytecode(v8, shared, bytecode) ? v8_function_of(v8, heap, shared) : NULL;
}

static struct v8_function *owner_of_optimized(struct v8 *v8, struct v8_heap *heap, u64 deopt_data)
{
	u64 shared = v8_read_element(v8, deopt_data, v8->layout.deopt.shared);

	return v8_function_of(v8, heap, shared) ?:
		       v8_function_of(v8, heap, v8_read_field(v8, shared, WRAPPER_SHARED));
}

/* Fills in the kind and the extent of @code, and leaves its BytecodeArray or Code in @object. */
static bool read_code_header(struct v8 *v8, u64 pointer, struct v8_code *code,
			     struct v8_object *object)
{
	const struct v8_layout *layout = &v8->layout;
	u32 kind;

	if (!v8_read_any(v8, pointer, layout->bytecode.data, object))
		return false;
	if (v8_is(v8, object, V8_BYTECODE_ARRAY)) {
		code->kind = V8_CODE_BYTECODE;
		code->start = object->address + layout->bytecode.data;
		code->size = v8_smi(v8_field(object, ARRAY_LENGTH));
		return code->size <= MAX_CODE_SIZE;
	}
	if (!v8_is(v8, object, V8_INSTRUCTION_STREAM))
		return false;
	code->start = object->address + layout->code.header_size;
	if (layout->code.instruction_start) {
		if (!v8_read(v8, v8_field(object, INSTRUCTION_STREAM_CODE), V8_CODE,
			     layout->code.header_size, object))
			return false;
		code->start = v8_field(object, layout->code.instruction_start);
	}
	kind = v8_code_kind(v8, object);
	code->kind = kind > layout->kind.baseline  ? V8_CODE_OPTIMIZED :
		     kind == layout->kind.baseline ? V8_CODE_BASELINE :
		     kind == layout->kind.regexp   ? V8_CODE_REGEXP :
						     V8_CODE_OTHER;
	code->size = v8_field(object, layout->code.instruction_size);
	return code->start - pointer < V8_MAX_HEADER && code->size <= MAX_CODE_SIZE;
}

static void read_owner(struct v8 *v8, struct v8_code *code, const struct v8_object *object,
		       const struct v8_code *old, u64 closure)
{
	u64 data = v8_field(object, v8->layout.code.deopt_data);

	if (code->kind == V8_CODE_BYTECODE)
		code->function =
			owner_of_bytecode(v8, code->heap, object->address + 1, old, closure);
	else if (code->kind == V8_CODE_BASELINE)
		code->function = owner_of_bytecode(v8, code->heap, data, old, closure);
	else if (code->kind == V8_CODE_OPTIMIZED)
		code->function = owner_of_optimized(v8, code->heap, data);
}

static void read_details(struct v8 *v8, struct v8_code *code, const struct v8_object *object)
{
	if (code->kind != V8_CODE_BYTECODE) {
		code->frame_start = v8_frame_start(v8, code);
		v8_add_code_region(v8, code->start);
	}
	if (!code->function)
		return;
	if (code->kind == V8_CODE_BYTECODE)
		v8_read_bytecode_positions(v8, code, object);
	else if (code->kind == V8_CODE_BASELINE)
		v8_read_baseline_positions(v8, code, object);
	else
		v8_read_optimized_positions(v8, code, object);
	v8->cached_bytes += code->positions.capacity * sizeof(struct v8_position) +
			    code->inlinings.capacity * sizeof(struct v8_inlining);
}

static bool is_same_code(const struct v8_code *a, const struct v8_code *b)
{
	return a->heap == b->heap && a->kind == b->kind && a->size == b->size &&
	       a->function == b->function;
}

static bool lacks_function(const struct v8_code *code)
{
	return !code->function && code->kind <= V8_CODE_OPTIMIZED;
}

/*
 * The address holds no code now. Other code that took the address after one collection would stay
 * there until a second one, so the event saw the code that we know. For that to be wrong of a script
 * that outlives collections, its closure would have had to pass to the other function too.
 */
static bool was_last_at_address(const struct v8_code *code, const struct record *event, u64 closure)
{
	const struct v8_heap *heap = code->heap;

	if (code->function && code->function->script->long_lived && closure &&
	    closure == code->closure)
		return true;
	if (heap->gone && heap->count_since && event->time < heap->count_since + QUIET_NS)
		return false;
	return code->confirmed && heap->count - code->count <= 1;
}

/* The count is read last, so that it covers a collection that began during the other reads. */
static void confirm(struct v8 *v8, struct v8_code *code, const struct record *event, u64 closure)
{
	struct v8_heap *heap = code->heap;

	v8_poll_heap(v8, heap);
	code->checked = v8->process->now;
	code->checked_closure = closure;
	code->stale = false;
	if (event->time < heap->idle_since || v8->scanning || !v8->process->read_budget)
		return;
	code->confirmed = true;
	code->count = heap->count;
}

static struct v8_code *add_code(struct v8 *v8, const struct code_key *key,
				const struct v8_code *header)
{
	struct v8_code *code = v8_alloc(v8, sizeof(*code));
	struct code_entry *entry = code ? v8_table_add(v8, &v8->codes, key) : NULL;

	if (!entry) {
		free(code);
		return NULL;
	}
	free_code(entry->code);
	*code = *header;
	entry->code = code;
	return code;
}

/* The closure of an event from before a collection may lead to the last owner of reused bytecode. */
static bool is_current(struct v8 *v8, struct v8_code *code, u64 closure)
{
	struct v8_heap *heap = code->heap;
	u64 now = v8->process->now;

	heap->used = now;
	if (heap->polled != now)
		v8_poll_heap(v8, heap);
	if (lacks_function(code))
		return false;
	return (code->checked == now && code->checked_closure == closure && !code->stale) ||
	       (code->confirmed && code->count == heap->count && heap->polled == now &&
		!heap->gone);
}

/* Returns the code that @pointer has or last had. It is stale if that may not hold for @event. */
static struct v8_code *code_at(struct v8 *v8, const struct record *event, u64 pointer, u64 closure)
{
	struct code_key key = { event->tid, pointer };
	const struct code_entry *entry = table_find(&v8->codes, &key);
	struct v8_code *code = entry ? entry->code : NULL, found = {};
	struct v8_object object;
	u64 page;

	if (code && is_current(v8, code, closure))
		return code;
	if (!read_code_header(v8, pointer, &found, &object)) {
		if (code) {
			v8_poll_heap(v8, code->heap);
			code->stale = !v8->process->read_budget ||
				      !was_last_at_address(code, event, closure);
			code->checked = 0;
		}
		return code;
	}
	found.heap = v8_heap_of(v8, pointer, &page);
	if (!found.heap)
		return NULL;
	found.heap->used = v8->process->now;
	read_owner(v8, &found, &object, code, closure);
	if (code && is_same_code(code, &found)) {
		confirm(v8, code, event, closure);
		return code;
	}
	code = add_code(v8, &key, &found);
	if (!code)
		return NULL;
	read_details(v8, code, &object);
	/* Without all its tables it would have wrong lines for good, so it is read again. */
	if (!v8->process->read_budget)
		code->function = NULL;
	confirm(v8, code, event, closure);
	code->certain_from = code->heap->count_since;
	return code;
}

struct v8_code *v8_find_bytecode(struct v8 *v8, const struct record *event, u64 bytecode,
				 u64 closure)
{
	struct v8_code *code = code_at(v8, event, bytecode, closure);

	return code && code->kind == V8_CODE_BYTECODE ? code : NULL;
}

static bool is_stream_header(struct v8 *v8, u64 address, const u64 *words)
{
	struct v8_object object;
	struct v8_code code;
	u16 type;

	if ((v8->stream_map && words[0] != v8->stream_map) || !v8_is_pointer(words[0]) ||
	    !v8_is_pointer(words[1]) || !v8_map_type(v8, words[0], &type) ||
	    type != v8->layout.types[V8_INSTRUCTION_STREAM] ||
	    !read_code_header(v8, address + 1, &code, &object))
		return false;
	v8->stream_map = words[0];
	return true;
}

/*
 * Returns the pointer to the nearest InstructionStream below @pc, or 0. No read crosses a page of
 * the machine, since the one before the first code is a guard page.
 */
static u64 find_stream(struct v8 *v8, u64 pc, u64 page)
{
	u64 words[SCAN_WORDS];

	for (u64 end = pc - pc % STREAM_ALIGNMENT, start; end > page; end = start) {
		start = (end - 1) - (end - 1) % sizeof(words);
		if (!runtime_read(v8->process, start, words, end - start))
			break;
		for (u64 at = end - STREAM_ALIGNMENT; at - start < sizeof(words);
		     at -= STREAM_ALIGNMENT) {
			if (is_stream_header(v8, at, &words[(at - start) / sizeof(u64)]))
				return at + 1;
		}
	}
	return 0;
}

static struct v8_code *code_with_pc(struct v8 *v8, const struct record *event, u64 stream, u64 pc,
				    u64 closure)
{
	struct v8_code *code = stream ? code_at(v8, event, stream, closure) : NULL;

	return code && code->kind != V8_CODE_BYTECODE && pc - code->start < code->size ? code :
											 NULL;
}

struct v8_code *v8_find_code(struct v8 *v8, const struct record *event, u64 pc, u64 closure)
{
	struct code_key key = { event->tid, pc };
	struct pc_entry *entry = table_find(&v8->code_of_pc, &key);
	u64 known = entry ? entry->stream : 0, stream, page;
	struct v8_code *code = code_with_pc(v8, event, known, pc, closure);

	/* If the code has gone, other code with another start may cover the address now. */
	if (code && (code->checked || code->heap->gone))
		return code;
	stream = v8_heap_of_pc(v8, pc, &page) ? find_stream(v8, pc, page) : 0;
	if (!stream || stream == known || !code_with_pc(v8, event, stream, pc, closure))
		return code;
	entry = v8_table_add(v8, &v8->code_of_pc, &key);
	if (entry)
		entry->stream = stream;
	return code_with_pc(v8, event, stream, pc, closure);
}

enum v8_match v8_closure_runs(struct v8 *v8, struct v8_code *code, u64 closure)
{
	struct v8_object object;
	u64 shared;

	if (!code->function || !closure)
		return V8_MATCH_UNKNOWN;
	if (closure == code->closure)
		return V8_MATCH_YES;
	shared = shared_of_closure(v8, closure);
	if (shared != code->function->shared &&
	    v8_function_of(v8, code->heap, shared) != code->function)
		return v8_read(v8, shared, V8_SHARED_FUNCTION_INFO, sizeof(u64), &object) ?
			       V8_MATCH_NO :
			       V8_MATCH_UNKNOWN;
	code->closure = closure;
	return V8_MATCH_YES;
}

/*
 * Where a collection may have come between, a new script is not believed: a program that makes and
 * frees code in a loop puts each function and its closure exactly where the last one was. In the
 * first events of a heap nothing is known yet, and there a script with a name is believed.
 */
bool v8_code_was_there(struct v8 *v8, struct v8_code *code, const struct record *event, u64 closure)
{
	const struct v8_script *script = code->function ? code->function->script : NULL;

	if (code->stale || !script)
		return false;
	if (event->time >= code->certain_from) {
		code->closure = code->closure ?: closure;
		return true;
	}
	if (event->time < script->first_seen && !script->long_lived &&
	    !(script->has_name && code->heap->count == code->heap->first_count))
		return false;
	return v8_closure_runs(v8, code, closure) == V8_MATCH_YES;
}
