// SPDX-License-Identifier: GPL-2.0-only
/*
 * A live session adds names all the time, so they are hashed and never sorted. Code is filed in a
 * cell by its start, on the first level whose cells are at least as large as it is. What covers an
 * address is then in that address's cell or the one before, on each of the few levels in use.
 */
#include "base/array.h"
#include "base/table.h"
#include "image/jit/jit_code.h"
#include "image/jit/jit_details.h"

#define SMALLEST_CELL_BITS 8
#define BITS_PER_LEVEL 3

/* A range that is larger is no function, and gets no name. */
#define MAX_CODE_SIZE BIT(40)

struct cell {
	u64 number;
	u64 level;
	ARRAY(struct jit_code *) codes; /* by time, then by serial */
};

/* The names that one file gave to one address space. */
struct space {
	u64 time;
	enum jit_origin origin;
	const struct jit_producer *producer; /* of all code from now on, or NULL */
	u32 levels; /* a bit for each that is in use */
	struct table cells;
};

struct process_names {
	u32 pid;
	ARRAY(struct space) spaces;
};

struct jit_names {
	jit_claim_fn claim;
	struct table processes;
	size_t count;
	u64 serial;
};

/* Of the code that covers an address, the last entry up to some time and the first after it. */
struct neighbours {
	struct jit_code *before;
	struct jit_code *after;
};

struct jit_names *jit_names_new(jit_claim_fn claim)
{
	struct jit_names *names = calloc(1, sizeof(*names));

	if (!names)
		return NULL;
	names->claim = claim;
	names->processes = TABLE(struct process_names, pid);
	return names;
}

static void space_free(struct jit_names *names, struct space *space)
{
	struct cell *cell;

	table_for_each(cell, &space->cells) {
		array_for_each(code, &cell->codes)
			jit_code_free(*code);
		names->count -= cell->codes.count;
		array_free(&cell->codes);
	}
	table_free(&space->cells);
}

void jit_names_free(struct jit_names *names)
{
	struct process_names *process;

	if (!names)
		return;
	table_for_each(process, &names->processes) {
		array_for_each(space, &process->spaces)
			space_free(names, space);
		array_free(&process->spaces);
	}
	table_free(&names->processes);
	free(names);
}

size_t jit_names_count(const struct jit_names *names)
{
	return names->count;
}

static unsigned int cell_bits(u64 level)
{
	return SMALLEST_CELL_BITS + level * BITS_PER_LEVEL;
}

static bool covers(const struct jit_code *code, u64 address)
{
	return address - code->start < code->size;
}

static bool is_later(const struct jit_code *a, const struct jit_code *b)
{
	return a->time != b->time ? a->time > b->time : a->serial > b->serial;
}

/* Counts the cell's entries that were added at or before @time. */
static size_t rank_by_time(const struct cell *cell, u64 time)
{
	size_t low = 0, high = cell->codes.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (cell->codes.items[middle]->time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void search_cell(const struct cell *cell, u64 address, u64 time, struct neighbours *found)
{
	size_t rank = rank_by_time(cell, time);

	for (size_t i = rank; i--;) {
		struct jit_code *code = cell->codes.items[i];

		if (found->before && is_later(found->before, code))
			break;
		if (covers(code, address))
			found->before = code;
	}
	for (size_t i = rank; i < cell->codes.count; i++) {
		struct jit_code *code = cell->codes.items[i];

		if (found->after && code->time > found->after->time)
			break;
		if (covers(code, address) && (!found->after || code->time < found->after->time ||
					      is_later(code, found->after)))
			found->after = code;
	}
}

static void search_space(const struct space *space, u64 address, u64 time, struct neighbours *found)
{
	for (u32 levels = space->levels; levels; levels &= levels - 1) {
		struct cell key = { .level = __builtin_ctz(levels) };

		for (u64 back = 0; back < 2; back++) {
			const struct cell *cell;

			key.number = (address >> cell_bits(key.level)) - back;
			cell = table_find(&space->cells, &key);
			if (cell)
				search_cell(cell, address, time, found);
		}
	}
}

void jit_names_find(struct jit_names *names, const struct jit_owner *owner, u64 address, u64 time,
		    struct jit_match *match)
{
	const struct process_names *process = table_find(&names->processes, &owner->pid);
	struct neighbours in_dump = {}, in_map = {}, *found;

	*match = (struct jit_match){ .until = UINT64_MAX };
	if (!process)
		return;
	array_for_each(space, &process->spaces)
		if (space->time >= owner->from && space->time < owner->until)
			search_space(space, address, time,
				     space->origin == JIT_DUMP ? &in_dump : &in_map);
	found = in_dump.before || in_dump.after ? &in_dump : &in_map;
	/* Runtimes may announce code after it has begun to run: the first name holds from the start. */
	match->code = found->before ?: found->after;
	if (found->before)
		match->from = found->before->time;
	if (found->after)
		match->until = found->after->time;
}

static struct space *find_space(struct jit_names *names, const struct record *record)
{
	struct process_names *process = table_add(&names->processes, &record->pid);
	struct space *added;

	if (!process)
		return NULL;
	for (size_t i = process->spaces.count; i--;) {
		struct space *space = &process->spaces.items[i];

		if (space->time == record->jit.space_time && space->origin == record->jit.origin)
			return space;
	}
	added = array_add(&process->spaces);
	if (added)
		*added = (struct space){ .time = record->jit.space_time,
					 .origin = record->jit.origin,
					 .cells = TABLE(struct cell, level) };
	return added;
}

static bool space_add(struct space *space, struct jit_code *code)
{
	struct cell key = {}, *cell;
	size_t rank;

	while (code->size > BIT(cell_bits(key.level)))
		key.level++;
	key.number = code->start >> cell_bits(key.level);
	cell = table_add(&space->cells, &key);
	if (!cell || !array_reserve(&cell->codes, cell->codes.count + 1))
		return false;
	rank = rank_by_time(cell, code->time);
	memmove(&cell->codes.items[rank + 1], &cell->codes.items[rank],
		(cell->codes.count - rank) * sizeof(void *));
	cell->codes.items[rank] = code;
	cell->codes.count++;
	space->levels |= BIT(key.level);
	return true;
}

/* Gives a record of a move the name and details of what it moves. False if that is not known. */
static bool follow_move(const struct space *space, u64 time, struct jit_record *jit)
{
	struct cursor from = jit_detail_get(jit->details, jit->details_size, JIT_DETAIL_MOVED_FROM);
	struct neighbours found = {};
	u64 address;

	if (!cursor_left(&from))
		return true;
	address = cursor_varint(&from);
	search_space(space, address, time, &found);
	if (!found.before || found.before->start != address)
		return false;
	jit->name = found.before->name;
	jit->details = found.before->details;
	jit->details_size = found.before->details_size;
	return true;
}

static const struct jit_producer *find_producer(const struct jit_names *names, struct space *space,
						const char *name)
{
	const struct jit_producer *producer = space->producer;

	if (producer || !names->claim || names->claim(name, &producer) != JIT_CLAIM_FOLLOWING)
		return producer;
	space->producer = producer;
	return NULL;
}

int jit_names_add(struct jit_names *names, const struct record *record, struct tracedec_error *err)
{
	struct jit_record jit = record->jit;
	struct jit_code *code;
	struct space *space;

	if (!jit.size || jit.size > MAX_CODE_SIZE || jit.size > UINT64_MAX - jit.start)
		return 0;
	space = find_space(names, record);
	if (!space)
		return fail_memory(err);
	if (!follow_move(space, record->time, &jit))
		return 0;
	code = jit_code_new(&jit, record->time, names->serial++);
	if (!code || !space_add(space, code)) {
		jit_code_free(code);
		return fail_memory(err);
	}
	code->producer = find_producer(names, space, jit.name);
	names->count++;
	return 0;
}

/* Code that has lost its first or last byte to other code cannot run any more. */
static bool is_replaced(const struct space *space, const struct jit_code *code, u64 time)
{
	struct neighbours first = {}, last = {};

	search_space(space, code->start, time, &first);
	search_space(space, code->start + code->size - 1, time, &last);
	return (first.before && first.before->time > code->time) ||
	       (last.before && last.before->time > code->time);
}

struct expiry {
	u64 time;
	jit_is_gone_fn is_gone;
	void *arg;
	u32 pid;
};

static bool has_expired(const struct space *space, struct jit_code *code,
			const struct expiry *expiry)
{
	bool was_unmapped = code->unmapped;

	code->unmapped = expiry->is_gone(expiry->arg, expiry->pid, space->time, code->start);
	return (was_unmapped && code->unmapped) || is_replaced(space, code, expiry->time);
}

static void expire_space(struct jit_names *names, struct space *space, const struct expiry *expiry)
{
	for (size_t i = space->cells.count; i--;) {
		struct cell *cell = table_at(&space->cells, i);
		size_t kept = 0;

		/*
		 * is_replaced() searches this cell too, so nothing is freed until all are marked.
		 */
		array_for_each(code, &cell->codes)
			(*code)->expired = has_expired(space, *code, expiry);
		array_for_each(code, &cell->codes) {
			if ((*code)->expired)
				jit_code_free(*code);
			else
				cell->codes.items[kept++] = *code;
		}
		names->count -= cell->codes.count - kept;
		cell->codes.count = kept;
		if (!kept) {
			array_free(&cell->codes);
			table_remove(&space->cells, cell);
		}
	}
}

void jit_names_expire(struct jit_names *names, u64 time, jit_is_gone_fn is_gone, void *arg)
{
	for (size_t i = names->processes.count; i--;) {
		struct process_names *process = table_at(&names->processes, i);
		size_t kept = 0;

		array_for_each(space, &process->spaces) {
			if (is_gone(arg, process->pid, space->time, 0)) {
				space_free(names, space);
				continue;
			}
			expire_space(names, space,
				     &(struct expiry){ time, is_gone, arg, process->pid });
			process->spaces.items[kept++] = *space;
		}
		process->spaces.count = kept;
		if (!kept) {
			array_free(&process->spaces);
			table_remove(&names->processes, process);
		}
	}
}
