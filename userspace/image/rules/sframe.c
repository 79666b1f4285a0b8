// SPDX-License-Identifier: GPL-2.0-only
/* The format is defined by include/sframe.h and libsframe/doc/sframe-spec.texi in binutils. */
#include <errno.h>

#include "image/rules/sframe.h"

#define SEGMENT_GNU_SFRAME 0x6474e554
#define SFRAME_MAGIC 0xdee2
#define FLAG_PC_RELATIVE BIT(2)

/* The info byte of a function. */
#define FUNCTION_ADDRESS_SIZE(info) ((info)&0xf) /* its logarithm */
#define FUNCTION_REPEATS BIT(4)
#define FUNCTION_SIGNAL BIT(7) /* since version 3 */
#define FUNCTION_TYPE(info2) ((info2)&0x1f)
#define TYPE_FLEXIBLE 1
#define VERSION_1_REPEAT_SIZE 16

/* The info byte of a row. */
#define ROW_CFA_FROM_SP BIT(0)
#define ROW_WORDS(info) ((info) >> 1 & 0xf)
#define ROW_WORD_SIZE(info) ((info) >> 5 & 3) /* its logarithm */

/* The control word that comes before each offset in a flexible row. */
#define CONTROL_FROM_REGISTER BIT(0)
#define CONTROL_LOADS BIT(1)
#define CONTROL_REGISTER(word) ((word) >> 3)

static size_t entry_size(const struct sframe *table)
{
	static const u8 sizes[SFRAME_LAST_VERSION] = { 17, 20, 16 };

	return sizes[table->version - 1];
}

static int index_functions(struct sframe *table, u64 section_address)
{
	for (size_t i = 0; i < table->entries.size / entry_size(table); i++) {
		u64 offset = i * entry_size(table);
		struct cursor cur = span_cursor(&table->entries, offset);
		u64 start = table->version < 3 ? (u64)(s32)cursor_u32(&cur) : cursor_u64(&cur);
		u32 size = cursor_u32(&cur);

		start += table->pc_relative ? table->entries.address + offset : section_address;
		if (size && size <= UINT64_MAX - start &&
		    !ranges_add(&table->functions, start, size, i))
			return -ENOMEM;
	}
	return ranges_sort(&table->functions) ? 1 : -ENOMEM;
}

/* As much of a subsection as is there, so that a cut table keeps its first functions. */
static struct span subsection(const struct span *section, u64 offset, u64 size)
{
	struct cursor cur = span_cursor(section, offset);

	return (struct span){ cur.pos, min(size, (u64)cursor_left(&cur)),
			      section->address + offset };
}

int sframe_parse(struct sframe *table, const struct arch *arch, const struct span *section,
		 bool is_object)
{
	struct cursor cur = span_cursor(section, 0);
	u64 header_size, nr_entries, rows_size, entries_offset, rows_offset;
	u8 abi;

	if (cursor_u16(&cur) != SFRAME_MAGIC)
		return -EINVAL;
	table->arch = arch;
	table->version = cursor_u8(&cur);
	if (!table->version || table->version > SFRAME_LAST_VERSION)
		return cur.failed ? -EINVAL : -EPROTONOSUPPORT;
	/* Without the flag it is the linker that makes addresses count from the section. */
	table->pc_relative = (cursor_u8(&cur) & FLAG_PC_RELATIVE) || is_object;
	abi = cursor_u8(&cur);
	table->fixed_fp_offset = (s8)cursor_u8(&cur);
	table->fixed_ra_offset = (s8)cursor_u8(&cur);
	header_size = cursor_u8(&cur);
	nr_entries = cursor_u32(&cur);
	cursor_u32(&cur); /* the number of rows */
	rows_size = cursor_u32(&cur);
	entries_offset = cursor_u32(&cur);
	rows_offset = cursor_u32(&cur);
	if (cur.failed || abi != arch->sframe_abi)
		return -EINVAL;
	header_size += cur.pos - section->data;
	table->entries =
		subsection(section, header_size + entries_offset, nr_entries * entry_size(table));
	table->rows = subsection(section, header_size + rows_offset, rows_size);
	return index_functions(table, section->address);
}

int sframe_open(struct sframe *table, const struct elf_file *file)
{
	const struct elf_segment *segment = elf_segment_of_type(file, SEGMENT_GNU_SFRAME);
	const struct elf_section *section = elf_section_named(file, ".sframe");
	const struct span *bytes = section ? &section->bytes : segment ? &segment->bytes : NULL;

	if (!bytes || !bytes->size || !elf_arch(file))
		return 0;
	return sframe_parse(table, elf_arch(file), bytes, file->header.e_type == ET_REL);
}

void sframe_free(struct sframe *table)
{
	ranges_free(&table->functions);
	*table = (struct sframe){};
}

void sframe_rows_start(struct sframe_rows *rows, const struct sframe *table,
		       const struct range *function)
{
	struct cursor entry = span_cursor(&table->entries, function->value * entry_size(table));
	u8 info, type = 0, repeat_size = VERSION_1_REPEAT_SIZE;

	*rows = (struct sframe_rows){ .table = table,
				      .start = function->start,
				      .end = function->start + function->size };
	cursor_take(&entry, (table->version < 3 ? sizeof(u32) : sizeof(u64)) + sizeof(u32));
	rows->data = span_cursor(&table->rows, cursor_u32(&entry));
	if (table->version < 3) {
		rows->left = cursor_u32(&entry);
		info = cursor_u8(&entry);
		if (table->version == 2)
			repeat_size = cursor_u8(&entry);
	} else {
		rows->left = cursor_u16(&rows->data);
		info = cursor_u8(&rows->data);
		type = FUNCTION_TYPE(cursor_u8(&rows->data));
		repeat_size = cursor_u8(&rows->data);
		rows->signal = info & FUNCTION_SIGNAL;
	}
	rows->flexible = type == TYPE_FLEXIBLE;
	rows->address_size = FUNCTION_ADDRESS_SIZE(info);
	rows->repeat_size = info & FUNCTION_REPEATS ? repeat_size : 0;
	if (type > TYPE_FLEXIBLE || ((info & FUNCTION_REPEATS) && !repeat_size))
		cursor_fail(&rows->data);
}

/* A number of 1 << @size bytes. */
static u32 read_unsigned(struct cursor *cur, u8 size)
{
	if (size > 2)
		cursor_fail(cur);
	return size == 0 ? cursor_u8(cur) : size == 1 ? cursor_u16(cur) : cursor_u32(cur);
}

static s32 read_signed(struct cursor *cur, u8 size)
{
	u32 number = read_unsigned(cur, size);

	return size == 0 ? (s8)number : size == 1 ? (s16)number : (s32)number;
}

static struct rule_value saved_at(s32 offset)
{
	return (struct rule_value){ .base = RULE_BASE_CFA, .load = true, .offset = offset };
}

/* These leave @value alone if the row has no more words, or has a zero as padding. */
static void read_slot(struct cursor *words, u8 size, struct rule_value *value)
{
	s32 offset = cursor_left(words) ? read_signed(words, size) : 0;

	if (offset)
		*value = saved_at(offset);
}

static void read_flexible(const struct arch *arch, struct cursor *words, u8 size,
			  struct rule_value *value)
{
	u32 control = cursor_left(words) ? read_unsigned(words, size) : 0;

	if (!control)
		return;
	if (CONTROL_REGISTER(control) >= arch->pc)
		cursor_fail(words);
	*value = (struct rule_value){
		.base = control & CONTROL_FROM_REGISTER ? CONTROL_REGISTER(control) : RULE_BASE_CFA,
		.load = control & CONTROL_LOADS,
		.offset = read_signed(words, size),
	};
}

static bool read_words(const struct sframe_rows *rows, u8 info, struct cursor words,
		       struct rule_builder *builder)
{
	const struct sframe *table = rows->table;
	const struct arch *arch = table->arch;
	struct rule_value fp = { .base = RULE_BASE_UNDEFINED };
	u8 size = ROW_WORD_SIZE(info);

	if (!ROW_WORDS(info)) {
		builder->return_address = (struct rule_value){ .base = RULE_BASE_UNDEFINED };
		return table->version > 1;
	}
	if (table->fixed_ra_offset)
		builder->return_address = saved_at(table->fixed_ra_offset);
	if (table->fixed_fp_offset)
		fp = saved_at(table->fixed_fp_offset);
	if (rows->flexible) {
		builder->cfa.base = RULE_BASE_CFA;
		read_flexible(arch, &words, size, &builder->cfa);
		read_flexible(arch, &words, size, &builder->return_address);
		read_flexible(arch, &words, size, &fp);
	} else {
		builder->cfa.base = info & ROW_CFA_FROM_SP ? arch->sp : arch->fp;
		builder->cfa.offset = read_signed(&words, size);
		if (!table->fixed_ra_offset)
			read_slot(&words, size, &builder->return_address);
		if (!table->fixed_fp_offset)
			read_slot(&words, size, &fp);
	}
	for (u64 regs = arch->callee_saved; regs; regs &= regs - 1) {
		struct rule_value value = { .base = RULE_BASE_UNDEFINED };
		u8 reg = __builtin_ctzll(regs);

		if (reg == arch->fp && fp.base == RULE_BASE_UNDEFINED)
			continue;
		builder->saved[builder->nr_saved] = reg == arch->fp ? fp : value;
		builder->saved[builder->nr_saved++].reg = reg;
	}
	return !words.failed && builder->cfa.base != RULE_BASE_CFA;
}

int sframe_rows_next(struct sframe_rows *rows, struct rule_builder *builder)
{
	u64 limit = rows->repeat_size ?: rows->end - rows->start, start, end = limit;
	struct cursor *data = &rows->data, words, next;
	u8 info;

	if (!rows->left)
		return data->failed ? -EINVAL : 0;
	start = read_unsigned(data, rows->address_size);
	info = cursor_u8(data);
	words = cursor_split(data, ROW_WORDS(info) << ROW_WORD_SIZE(info));
	next = *data;
	if (--rows->left)
		end = read_unsigned(&next, rows->address_size);
	rule_builder_start(builder, rows->table->arch, RULE_SFRAME, rows->start, rows->end);
	builder->signal = rows->signal;
	builder->row_start = rows->start + min(start, limit);
	builder->row_end = rows->start + min(end, limit);
	/* The assembler leaves an empty row for a directive after the last instruction. */
	if (next.failed || (rows->left && end < start) || start > limit)
		return -EINVAL;
	return read_words(rows, info, words, builder) ? 1 : -EINVAL;
}

bool sframe_row(const struct sframe *table, u64 address, struct rule_builder *builder)
{
	const struct range *function = ranges_find(&table->functions, address);
	struct sframe_rows rows;
	u64 block = 0;

	if (!function)
		return false;
	sframe_rows_start(&rows, table, function);
	if (rows.repeat_size)
		block = (address - rows.start) / rows.repeat_size * rows.repeat_size;
	while (sframe_rows_next(&rows, builder) > 0) {
		builder->row_start += block;
		builder->row_end = min(builder->row_end + block, rows.end);
		if (address < builder->row_end)
			return address >= builder->row_start;
	}
	return false;
}
