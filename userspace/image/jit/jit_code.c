// SPDX-License-Identifier: GPL-2.0-only
#include "image/jit/jit_code.h"
#include "image/jit/jit_details.h"
#include "image/jit/jit_producer.h"
#include "image/rules/cfi.h"
#include "image/symbols/demangle.h"

struct jit_unwind {
	struct cfi *cfi; /* NULL if the table cannot be used */
	u64 table_start; /* the code's address according to the table */
	struct rule_set rules;
};

struct jit_code *jit_code_new(const struct jit_record *record, u64 time, u64 serial)
{
	struct buffer scratch = {};
	const char *name = demangle(record->name, &scratch);
	size_t name_size = name ? strlen(name) + 1 : 0;
	struct jit_code *code =
		name ? malloc(sizeof(*code) + name_size + record->details_size) : NULL;

	if (code) {
		*code = (struct jit_code){
			.start = record->start,
			.size = record->size,
			.time = time,
			.serial = serial,
			.origin = record->origin,
			.details = (const u8 *)code->name + name_size,
			.details_size = record->details_size,
		};
		memcpy(code->name, name, name_size);
		if (record->details_size)
			memcpy(code->name + name_size, record->details, record->details_size);
	}
	buffer_free(&scratch);
	return code;
}

static void unwind_free(struct jit_unwind *unwind)
{
	if (!unwind)
		return;
	cfi_close(unwind->cfi);
	rule_set_free(&unwind->rules);
	free(unwind);
}

void jit_code_free(struct jit_code *code)
{
	if (!code)
		return;
	unwind_free(code->unwind);
	free(code);
}

static struct cursor detail(const struct jit_code *code, enum jit_detail tag)
{
	return jit_detail_get(code->details, code->details_size, tag);
}

void jit_code_symbol(const struct jit_code *code, struct symbol *symbol)
{
	*symbol = (struct symbol){ code->name[0] ? code->name : NULL, code->start, code->size };
}

enum jit_origin jit_code_origin(const struct jit_code *code)
{
	return code->origin;
}

const struct jit_producer *jit_code_producer(const struct jit_code *code)
{
	return code->producer;
}

const u8 *jit_code_text(const struct jit_code *code, u64 *start, size_t *size)
{
	struct cursor text = detail(code, JIT_DETAIL_CODE);

	*start = code->start;
	*size = min((u64)cursor_left(&text), code->size);
	return *size ? text.pos : NULL;
}

bool jit_code_line(const struct jit_code *code, u64 address, struct source_line *line)
{
	struct cursor cur = detail(code, JIT_DETAIL_LINES);
	const char *file = NULL;
	u64 best = 0;

	*line = (struct source_line){};
	while (cursor_left(&cur)) {
		u64 offset = cursor_varint(&cur);
		u32 number = cursor_varint(&cur);
		const char *name = cursor_string(&cur);

		if (*name)
			file = name;
		if (!cur.failed && offset >= best && offset <= address - code->start) {
			best = offset;
			line->file = file;
			line->line = number;
		}
	}
	return line->file;
}

static int open_table(const struct jit_code *code, struct jit_unwind *unwind)
{
	/* Any address will do that keeps the relative ones in the table from wrapping around. */
	const u64 base = BIT(40);
	struct cursor cur = detail(code, JIT_DETAIL_EH_FRAME);
	u16 machine = cursor_varint(&cur);
	/* The table is written for perf's layout, which has it after the code. */
	struct span table = { cur.pos, cursor_left(&cur), base + ALIGN_UP(code->size, 8) };
	struct fde_bounds first, last;
	int ret = table.size ? cfi_open_jitdump(machine, &table, &unwind->cfi) : 0;

	if (ret <= 0)
		return ret;
	/* Not every runtime gets that distance right, but a lone entry can only be the code's. */
	cfi_bounds(unwind->cfi, 0, &first);
	cfi_bounds(unwind->cfi, UINT64_MAX, &last);
	unwind->table_start = first.next == last.start ? last.start : base;
	return 0;
}

static struct jit_unwind *need_unwind(struct jit_code *code)
{
	struct jit_unwind *unwind = __atomic_load_n(&code->unwind, __ATOMIC_ACQUIRE);
	struct jit_unwind *winner = NULL;

	if (unwind)
		return unwind;
	unwind = calloc(1, sizeof(*unwind));
	if (!unwind)
		return NULL;
	rule_set_init(&unwind->rules);
	/* The release pairs with the acquire above, in a thread that comes later. */
	if (!open_table(code, unwind) &&
	    __atomic_compare_exchange_n(&code->unwind, &winner, unwind, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return unwind;
	unwind_free(unwind);
	return winner;
}

int jit_code_rule_on(struct jit_code *code, const struct arch *arch, u64 address,
		     const struct rule **rule)
{
	struct cursor table = detail(code, JIT_DETAIL_EH_FRAME);
	struct rule_builder builder;
	bool is_known = code->producer && code->producer->rule &&
			code->producer->rule(code, arch, address, &builder);
	struct jit_unwind *unwind;
	u64 shift;
	int ret;

	if (!is_known && !cursor_left(&table))
		return 0;
	unwind = need_unwind(code);
	if (!unwind)
		return -ENOMEM;
	if (is_known)
		return rule_set_add(&unwind->rules, &builder, rule);
	shift = code->start - unwind->table_start;
	ret = unwind->cfi ? cfi_row(unwind->cfi, address - shift, &builder) : 0;
	if (ret <= 0)
		return ret;
	builder.function_start += shift;
	builder.function_end += shift;
	return rule_set_add(&unwind->rules, &builder, rule);
}
