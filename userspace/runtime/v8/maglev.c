// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lines and inlined functions of Maglev's code, from its deoptimisation data. V8 13.6 makes no table
 * of source positions for this code, and 14.6 gives all the body of a peeled loop the line of its head.
 *
 * The deoptimiser knows the frames exactly at each call, and at each check that may fail. The code
 * between two such points gets the functions that both have, and the lines of the second.
 */
#include "runtime/v8/translation.h"
#include "runtime/v8/v8.h"

/* Indices in DeoptimizationData, and in each of the entries at its end. */
#define DATA_TRANSLATIONS 0
#define DATA_PROTECTED_LITERALS 2
#define DATA_FIRST_ENTRY 12
#define ENTRY_TRANSLATION 1
#define ENTRY_EXIT 2
#define ENTRY_WORDS 3

/* The header of a MaglevSafepointTable, which follows the instructions. */
struct safepoint_header {
	u32 stack_slots;
	u32 count;
	u32 format;
	u32 tagged_slots;
};

#define FORMAT_HAS_DEOPT(format) ((format)&1)
#define FORMAT_REGISTERS_SIZE(format) ((format) >> 1 & 7)
#define FORMAT_PC_SIZE(format) ((format) >> 4 & 7)
#define FORMAT_INDEX_SIZE(format) ((format) >> 7 & 7)

/* Limits for one piece of code. What lies beyond them has no line. */
#define MAX_CODE_SIZE (256 * KIB)
#define MAX_EXITS 8192
#define MAX_OPERATIONS (256 * 1024)
#define MAX_FUNCTIONS 256
#define MAX_MOVES 12

/* A point, an exit or a branch. Each list of them is in ascending order of @offset. */
struct deopt_point {
	u32 offset; /* for an instruction, of its last byte */
	u32 target; /* of a branch */
	struct v8_position position;
};

struct deopt_point_list {
	struct deopt_point *items;
	size_t count;
	size_t capacity;
};

struct function_entry {
	u32 shared;
	struct v8_code bytecode;
};

struct inlining_entry {
	u32 caller;
	u32 call_offset;
	u32 shared;
};

/**
 * struct maglev_reader - the state while one piece of code is read
 * @v8: the process
 * @code: takes the result
 * @literals: the array with the SharedFunctionInfos
 * @protected_literals: the one with the BytecodeArrays
 * @functions: of struct function_entry
 * @inlinings: of struct inlining_entry, in step with those of @code
 * @exits: the calls to the deoptimiser, at the end of the code
 * @calls: the safepoints that have an exit
 * @branches: the far ones that go forward, and not to an exit
 * @points: where the frames are known
 */
struct maglev_reader {
	struct v8 *v8;
	struct v8_code *code;
	u64 literals;
	u64 protected_literals;
	struct table functions;
	struct table inlinings;
	struct deopt_point_list exits;
	struct deopt_point_list calls;
	struct deopt_point_list branches;
	struct deopt_point_list points;
};

static void add_point(struct maglev_reader *maglev, struct deopt_point_list *list,
		      struct deopt_point point)
{
	maglev->v8->out_of_memory |= !array_push(list, point);
}

/* The first point at or after @offset, or NULL. */
static const struct deopt_point *point_from(const struct deopt_point_list *list, u64 offset)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (list->items[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < list->count ? &list->items[low] : NULL;
}

static const struct deopt_point *point_at(const struct deopt_point_list *list, u64 offset)
{
	const struct deopt_point *point = point_from(list, offset);

	return point && point->offset == offset ? point : NULL;
}

/* The function of @frame with its lines. The result is valid until the next call. */
static const struct v8_code *bytecode_of(struct maglev_reader *maglev,
					 const struct v8_translated_frame *frame)
{
	struct function_entry *entry = table_find(&maglev->functions, &frame->shared);
	struct v8 *v8 = maglev->v8;
	struct v8_object object;

	if (entry)
		return &entry->bytecode;
	if (maglev->functions.count == MAX_FUNCTIONS)
		return NULL;
	entry = v8_table_add(v8, &maglev->functions, &frame->shared);
	if (!entry)
		return NULL;
	entry->bytecode.function =
		v8_literal_function(v8, maglev->code->heap, maglev->literals, frame->shared);
	if (v8_read(v8, v8_read_element(v8, maglev->protected_literals, frame->bytecode),
		    V8_BYTECODE_ARRAY, v8->layout.bytecode.data, &object)) {
		entry->bytecode.size = v8_smi(v8_field(&object, ARRAY_LENGTH));
		v8_read_bytecode_positions(v8, &entry->bytecode, &object);
	}
	return &entry->bytecode;
}

/* Returns the value for &v8_position.inlining, or 0. */
static u32 inlining_of(struct maglev_reader *maglev, struct v8_inlining inlining, u32 shared)
{
	const struct inlining_entry key = { inlining.call.inlining, inlining.call.offset, shared };
	const struct inlining_entry *entry = table_find(&maglev->inlinings, &key);

	if (!entry && maglev->inlinings.count < V8_MAX_INLININGS) {
		maglev->v8->out_of_memory |= !array_push(&maglev->code->inlinings, inlining);
		if (!maglev->v8->out_of_memory)
			entry = v8_table_add(maglev->v8, &maglev->inlinings, &key);
	}
	return entry ? table_index(&maglev->inlinings, entry) + 1 : 0;
}

/* The offsets in the result are those of bytecode. */
static struct v8_position position_of(struct maglev_reader *maglev,
				      const struct v8_translated_frame *frames, size_t count)
{
	struct v8_position position = {};

	for (size_t i = 0; i < count; i++) {
		const struct v8_code *bytecode = bytecode_of(maglev, &frames[i]);
		u32 offset = max(frames[i].bytecode_offset, 0), inlining = 0;

		if (!bytecode || (!i && bytecode->function != maglev->code->function))
			break;
		if (i)
			inlining = inlining_of(maglev,
					       (struct v8_inlining){ bytecode->function, position },
					       frames[i].shared);
		if (i && !inlining)
			break;
		position = (struct v8_position){ offset, v8_position_at(bytecode, offset).line,
						 inlining };
	}
	return position;
}

static void read_exits(struct maglev_reader *maglev, const u64 *words, size_t count)
{
	struct v8_translated_frame frames[MAX_TRANSLATED_FRAMES];
	u32 budget = MAX_OPERATIONS;
	size_t size;
	void *translations = v8_read_byte_array(maglev->v8, words[DATA_TRANSLATIONS], &size);

	maglev->literals = words[maglev->v8->layout.deopt.literals];
	maglev->protected_literals = words[DATA_PROTECTED_LITERALS];
	for (size_t i = DATA_FIRST_ENTRY; i + ENTRY_WORDS <= count; i += ENTRY_WORDS) {
		size_t depth =
			v8_read_translation(cursor_over(translations, size),
					    v8_smi(words[i + ENTRY_TRANSLATION]), &budget, frames);

		add_point(maglev, &maglev->exits,
			  (struct deopt_point){ .offset = v8_smi(words[i + ENTRY_EXIT]),
						.position = position_of(maglev, frames, depth) });
	}
	free(translations);
}

static u32 read_number(struct cursor *cur, size_t size)
{
	u64 number = 0;

	cursor_read(cur, &number, size);
	return number;
}

static void read_calls(struct maglev_reader *maglev)
{
	u64 address = maglev->code->start + maglev->code->size;
	struct safepoint_header header;
	size_t entry_size;
	struct cursor cur;
	void *entries;

	if (!runtime_read(maglev->v8->process, address, &header, sizeof(header)) ||
	    !FORMAT_HAS_DEOPT(header.format) || header.count > maglev->code->size)
		return;
	/* The return address, the index and the offset of its exit, and what the collector needs. */
	entry_size = 2 * FORMAT_PC_SIZE(header.format) + FORMAT_INDEX_SIZE(header.format) + 1 +
		     FORMAT_REGISTERS_SIZE(header.format);
	entries = v8_read_bytes(maglev->v8, address + sizeof(header), header.count * entry_size);
	for (cur = cursor_over(entries, entries ? header.count * entry_size : 0);
	     cursor_left(&cur);) {
		struct cursor entry = cursor_split(&cur, entry_size);
		u32 end = read_number(&entry, FORMAT_PC_SIZE(header.format));
		u32 index = read_number(&entry, FORMAT_INDEX_SIZE(header.format)) - 1;

		if (index < maglev->exits.count && end - 1 < maglev->code->size) {
			struct deopt_point call = { .offset = end - 1,
						    .position =
							    maglev->exits.items[index].position };

			add_point(maglev, &maglev->calls, call);
			add_point(maglev, &maglev->points, call);
		}
	}
	free(entries);
}

/* The check for interrupts is followed by a few moves and by the jump to the head of its loop. */
static void add_end_of_loop(struct maglev_reader *maglev, const u8 *bytes, struct deopt_point point)
{
	const struct arch *arch = maglev->v8->process->arch;
	struct insn insn;

	for (u32 i = 0, at = point.offset + 1; i < MAX_MOVES && at < maglev->code->size; i++) {
		if (!arch->decode(bytes + at, maglev->code->size - at, at, &insn) ||
		    insn.kind == INSN_BRANCH || insn.kind == INSN_CALL)
			return;
		at += insn.size;
		if (insn.kind != INSN_JUMP)
			continue;
		point.offset = at - 1;
		if (insn.target && insn.target < at)
			add_point(maglev, &maglev->points, point);
		return;
	}
}

/*
 * A slow path, such as that for interrupts, lies after the function's body, and jumps back to the end
 * of the branch that leads to it. That branch has the frames of the path's call.
 */
static void add_slow_path(struct maglev_reader *maglev, const u8 *bytes,
			  const struct deopt_point *jump_back)
{
	const struct deopt_point *branch = point_at(&maglev->branches, jump_back->target - 1);
	const struct deopt_point *call = branch ? point_from(&maglev->calls, branch->target) : NULL;
	struct deopt_point point;

	if (!call || call->offset >= jump_back->offset)
		return;
	point = (struct deopt_point){ .offset = branch->offset, .position = call->position };
	add_point(maglev, &maglev->points, point);
	add_end_of_loop(maglev, bytes, point);
}

static void read_checks(struct maglev_reader *maglev)
{
	const struct v8_code *code = maglev->code;
	u8 *bytes = v8_read_bytes(maglev->v8, code->start, code->size);
	struct far_branch found = {};

	while (bytes &&
	       maglev->v8->process->arch->runtimes->next_far_branch(bytes, code->size, &found)) {
		struct deopt_point branch = { .offset = found.end - 1, .target = found.target };
		const struct deopt_point *exit = point_at(&maglev->exits, found.target);

		if (exit) {
			branch.position = exit->position;
			add_point(maglev, &maglev->points, branch);
		} else if (found.target > found.end) {
			add_point(maglev, &maglev->branches, branch);
		} else {
			add_slow_path(maglev, bytes, &branch);
		}
	}
	free(bytes);
}

/* Drops the inlined functions of @position that the inlining @other is not in too. */
static struct v8_position keep_common(const struct v8_code *code, struct v8_position position,
				      u32 other)
{
	/* A caller comes before its callees. */
	while (position.inlining != other) {
		if (position.inlining > other)
			position = code->inlinings.items[position.inlining - 1].call;
		else
			other = code->inlinings.items[other - 1].call.inlining;
	}
	return position;
}

static int by_offset(const void *a, const void *b)
{
	return compare(((const struct deopt_point *)a)->offset,
		       ((const struct deopt_point *)b)->offset);
}

static void add_positions(struct maglev_reader *maglev)
{
	struct v8_position last = {};
	u32 from = 0;

	array_sort(&maglev->points, by_offset);
	array_for_each(point, &maglev->points) {
		struct v8_position between =
			keep_common(maglev->code, point->position, last.inlining);

		if (point->offset < from)
			continue;
		between.offset = from;
		v8_add_position(maglev->v8, maglev->code, between);
		last = point->position;
		last.offset = point->offset;
		v8_add_position(maglev->v8, maglev->code, last);
		from = point->offset + 1;
	}
	v8_add_position(maglev->v8, maglev->code, (struct v8_position){ .offset = from });
}

void v8_read_maglev_positions(struct v8 *v8, struct v8_code *code, u64 deopt_data)
{
	struct maglev_reader maglev = { .v8 = v8,
					.code = code,
					.functions = TABLE(struct function_entry, shared),
					.inlinings = TABLE_OF_KEYS(struct inlining_entry) };
	size_t count = v8_smi(v8_read_field(v8, deopt_data, ARRAY_LENGTH));
	struct function_entry *function;
	u64 *words;

	if (count < DATA_FIRST_ENTRY || count > DATA_FIRST_ENTRY + MAX_EXITS * ENTRY_WORDS ||
	    code->size > MAX_CODE_SIZE || !v8->process->arch->runtimes->next_far_branch)
		return;
	words = v8_read_bytes(v8, deopt_data - 1 + ARRAY_DATA, count * sizeof(*words));
	if (!words)
		return;
	read_exits(&maglev, words, count);
	read_calls(&maglev);
	read_checks(&maglev);
	add_positions(&maglev);

	table_for_each(function, &maglev.functions)
		array_free(&function->bytecode.positions);
	table_free(&maglev.functions);
	table_free(&maglev.inlinings);
	array_free(&maglev.exits);
	array_free(&maglev.calls);
	array_free(&maglev.branches);
	array_free(&maglev.points);
	free(words);
}
