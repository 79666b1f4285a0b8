// SPDX-License-Identifier: GPL-2.0-only
/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's package runtime. */
#include "runtime/go/pclntab.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define HEADER_SIZE (9 * sizeof(u64))

/* Words of moduledata. */
#define MODULE_NAMES 1
#define MODULE_TEXT 22
#define MODULE_TYPES 37 /* from Go 1.20 on */
#define MODULE_FUNCTION_DATA_1_18 38
#define MODULE_FUNCTION_DATA_1_20 40
#define MODULE_FUNCTION_DATA_1_27 43

#define PC_DATA_INLINE_INDEX 2
#define FUNCTION_DATA_INLINE_TREE 3
#define INLINED_CALL_SIZE_1_18 20
#define INLINED_CALL_SIZE 16

/* The addresses over which a function's table has one value. */
struct go_row {
	u64 start;
	u64 end;
	s32 value;
};

static struct span span_from(const struct span *whole, u64 offset)
{
	struct cursor cur = span_cursor(whole, offset);

	return (struct span){ cur.pos, cursor_left(&cur), whole->address + offset };
}

static u32 word_at(const struct span *span, u64 offset)
{
	struct cursor cur = span_cursor(span, offset);

	return cursor_u32(&cur);
}

static bool read_header(struct go_table *table, const struct span *bytes)
{
	struct cursor cur = span_cursor(bytes, 0);
	u32 magic = cursor_u32(&cur);
	u64 count;

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&cur))
		return false;
	table->is_1_18 = magic == MAGIC_1_18;
	table->quantum = cursor_u8(&cur);
	if (cursor_u8(&cur) != sizeof(u64))
		return false;
	count = cursor_u64(&cur);
	cursor_u64(&cur); /* the number of files */
	table->text = cursor_u64(&cur);
	table->names = span_from(bytes, cursor_u64(&cur));
	table->units = span_from(bytes, cursor_u64(&cur));
	table->files = span_from(bytes, cursor_u64(&cur));
	table->values = span_from(bytes, cursor_u64(&cur));
	table->functions = span_from(bytes, cursor_u64(&cur));
	if (cur.failed || !table->quantum || count >= table->functions.size / sizeof(u64))
		return false;
	table->nr_functions = count;
	return count;
}

/* Returns the address of the header, or 0. */
static u64 find_header(struct go_table *table, const struct elf_file *file)
{
	const struct elf_section *section =
		elf_section_named(file, ".gopclntab") ?:
			elf_section_named(file, ".data.rel.ro.gopclntab");

	if (section)
		return read_header(table, &section->bytes) ? section->bytes.address : 0;
	/* In a position-independent program an external linker merges the section into another. */
	section = elf_section_named(file, ".data.rel.ro");
	if (!section || !elf_section_named(file, ".go.buildinfo"))
		return 0;
	for (u64 offset = 0; offset + HEADER_SIZE < section->bytes.size; offset += sizeof(u64)) {
		struct span rest = span_from(&section->bytes, offset);

		if (read_header(table, &rest))
			return rest.address;
	}
	return 0;
}

static struct cursor relocations(const struct elf_file *file)
{
	u64 address, size;
	struct cursor cur;

	if (!elf_dynamic_value(file, DT_RELA, &address) ||
	    !elf_dynamic_value(file, DT_RELASZ, &size))
		return cursor_over(NULL, 0);
	cur = elf_cursor_at(file, address);
	return cursor_split(&cur, size);
}

/* Some linkers leave a pointer zero in the file if a relocation is going to set it. */
static u64 pointer_at(const struct elf_file *file, u64 address)
{
	struct cursor cur = elf_cursor_at(file, address);
	u64 value = cursor_u64(&cur);
	Elf64_Rela relocation;

	if (value)
		return value;
	for (cur = relocations(file); cursor_read(&cur, &relocation, sizeof(relocation));)
		if (relocation.r_offset == address)
			return relocation.r_addend;
	return 0;
}

static bool is_module(const struct go_table *table, u64 address)
{
	return pointer_at(table->file, address + MODULE_NAMES * sizeof(u64)) ==
	       table->names.address;
}

/* The runtime's moduledata starts with a pointer to the header. Returns its address, or 0. */
static u64 find_module(const struct go_table *table, u64 header)
{
	const struct elf_section *section = elf_section_named(table->file, ".go.module") ?:
						    elf_section_named(table->file, ".noptrdata");
	Elf64_Rela relocation;
	struct cursor cur;

	if (!section)
		return 0;
	cur = span_cursor(&section->bytes, 0);
	for (u64 address = section->bytes.address; cursor_left(&cur); address += sizeof(u64))
		if (cursor_u64(&cur) == header)
			return is_module(table, address) ? address : 0;
	for (cur = relocations(table->file); cursor_read(&cur, &relocation, sizeof(relocation));)
		if ((u64)relocation.r_addend == header &&
		    span_holds(&section->bytes, relocation.r_offset))
			return is_module(table, relocation.r_offset) ? relocation.r_offset : 0;
	return 0;
}

/* Go 1.27 kept the magic number. It put a length between the start and the end of the types. */
static u64 function_data_word(const struct go_table *table, u64 module)
{
	u64 words[3];

	if (table->is_1_18)
		return MODULE_FUNCTION_DATA_1_18;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = pointer_at(table->file, module + (MODULE_TYPES + i) * sizeof(u64));
	return words[2] > words[0] && words[1] <= words[2] - words[0] ? MODULE_FUNCTION_DATA_1_27 :
									MODULE_FUNCTION_DATA_1_20;
}

void go_table_find(struct go_table *table, const struct elf_file *file)
{
	const struct arch *arch = elf_arch(file);
	u64 header = arch && arch->runtimes->go_return_slot ? find_header(table, file) : 0;
	u64 module;

	table->file = file;
	module = header ? find_module(table, header) : 0;
	if (module) {
		u64 word = function_data_word(table, module);

		table->text = pointer_at(file, module + MODULE_TEXT * sizeof(u64));
		table->function_data = pointer_at(file, module + word * sizeof(u64));
		if (!elf_segment_at(file, table->function_data))
			table->function_data = 0;
	}
	if (!header || !table->text)
		table->nr_functions = 0;
}

/* The index of functions has two words to a row: the start in the text, and the place of the rest. */
static u64 function_start(const struct go_table *table, u64 index)
{
	return table->text + word_at(&table->functions, index * sizeof(u64));
}

bool go_function_at(const struct go_table *table, u64 address, struct go_function *function)
{
	u64 low = 0, high = table->nr_functions;
	struct cursor cur;

	if (!high || address < function_start(table, 0) || address >= function_start(table, high))
		return false;
	while (high - low > 1) {
		u64 middle = low + (high - low) / 2;

		if (function_start(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	function->symbol.start = function_start(table, low);
	function->symbol.size = function_start(table, high) - function->symbol.start;
	cur = span_cursor(&table->functions,
			  word_at(&table->functions, low * sizeof(u64) + sizeof(u32)));
	cursor_u32(&cur); /* its start again */
	function->symbol.name = span_string(&table->names, cursor_u32(&cur));
	cursor_u64(&cur); /* the size of its arguments, and where it returns from a defer */
	function->sp_values = cursor_u32(&cur);
	function->file_values = cursor_u32(&cur);
	function->line_values = cursor_u32(&cur);
	function->nr_pc_data = cursor_u32(&cur);
	function->unit = cursor_u32(&cur);
	function->start_line = table->is_1_18 ? 0 : cursor_u32(&cur);
	cursor_u8(&cur); /* its number among the runtime's special functions */
	function->flags = cursor_u8(&cur);
	cursor_u8(&cur);
	function->nr_function_data = cursor_u8(&cur);
	function->data = cur.pos - table->functions.data;
	/* An internal linker lists C functions too, with no frame sizes: their own CFI is for that. */
	return !cur.failed && function->symbol.name[0] && function->sp_values;
}

static struct cursor first_row(const struct go_table *table, const struct go_function *function,
			       u32 values, struct go_row *row)
{
	*row = (struct go_row){ .end = function->symbol.start, .value = -1 };
	return values ? span_cursor(&table->values, values) : cursor_over(NULL, 0);
}

/* A row is a zigzag change of the value, then a length. No change ends all but the first. */
static bool next_row(const struct go_table *table, const struct go_function *function,
		     struct cursor *cur, struct go_row *row)
{
	u32 change = cursor_varint(cur);

	if (!change && row->end != function->symbol.start)
		return false;
	row->value = (s32)((u32)row->value + ((change >> 1) ^ -(change & 1)));
	row->start = row->end;
	row->end += cursor_varint(cur) * table->quantum;
	return !cur->failed && row->end > row->start;
}

static bool row_at(const struct go_table *table, const struct go_function *function, u32 values,
		   u64 address, struct go_row *row)
{
	struct cursor cur = first_row(table, function, values, row);

	while (next_row(table, function, &cur, row))
		if (address < row->end)
			return row->value >= 0;
	return false;
}

/*
 * The table does not say where the frame pointer is saved, but the assembler's prologues are few.
 * Returns the address from which it is in the frame, or UINT64_MAX if the function has no such frame.
 */
static u64 frame_pointer_saved_from(const struct go_table *table,
				    const struct go_function *function)
{
	const struct elf_file *file = table->file;
	struct go_row row;
	struct cursor cur = first_row(table, function, function->sp_values, &row);
	int distance;

	do {
		if (!next_row(table, function, &cur, &row))
			return UINT64_MAX;
	} while (!row.value);
	distance = elf_arch(file)->runtimes->go_fp_saved(elf_cursor_at(file, row.start - 1),
							 row.value);
	return distance < 0 ? UINT64_MAX : row.start + distance;
}

bool go_rule(const struct go_table *table, const struct go_function *function, u64 address,
	     struct rule_builder *builder)
{
	const struct arch *arch = arch_by_machine(table->file->header.e_machine);
	const struct symbol *symbol = &function->symbol;
	u64 saved_from = frame_pointer_saved_from(table, function);
	s32 return_slot;
	struct go_row row;

	if (!row_at(table, function, function->sp_values, address, &row) ||
	    row.value > INT32_MAX / 2)
		return false;
	rule_builder_start(builder, arch, RULE_GO_TABLE, symbol->start,
			   symbol->start + symbol->size);
	builder->row_end = row.end;
	builder->cfa.offset += row.value;
	if (!row.value)
		return true;
	return_slot = arch->runtimes->go_return_slot(row.value);
	builder->return_address =
		(struct rule_value){ .base = RULE_BASE_CFA, .load = true, .offset = return_slot };
	if (address >= saved_from)
		rule_builder_save(builder, arch->fp, return_slot - arch->word_size);
	else
		builder->row_end = min(row.end, saved_from);
	return true;
}

static struct source_line line_at(const struct go_table *table, const struct go_function *function,
				  u64 address)
{
	struct source_line line = {};
	struct go_row file, number;

	if (row_at(table, function, function->file_values, address, &file) &&
	    row_at(table, function, function->line_values, address, &number)) {
		u64 index = (u64)function->unit + file.value;

		line.file = span_string(&table->files, word_at(&table->units, index * sizeof(u32)));
		line.line = number.value;
	}
	return line.file && *line.file ? line : (struct source_line){};
}

/* If @address is in inlined code, gives that function's name and moves to the place of its call. */
static const char *leave_inlined(const struct go_table *table, const struct go_function *function,
				 u64 *address, u32 *start_line)
{
	u64 tree_word = (u64)function->nr_pc_data + FUNCTION_DATA_INLINE_TREE;
	u32 indices =
		word_at(&table->functions, function->data + PC_DATA_INLINE_INDEX * sizeof(u32));
	u32 tree = word_at(&table->functions, function->data + tree_word * sizeof(u32));
	u64 size = table->is_1_18 ? INLINED_CALL_SIZE_1_18 : INLINED_CALL_SIZE;
	struct cursor cur;
	struct go_row row;
	const char *name;

	if (!table->function_data || function->nr_pc_data <= PC_DATA_INLINE_INDEX ||
	    function->nr_function_data <= FUNCTION_DATA_INLINE_TREE || tree == UINT32_MAX ||
	    !row_at(table, function, indices, *address, &row))
		return NULL;
	cur = elf_cursor_at(table->file, table->function_data + tree + row.value * size);
	cursor_take(&cur, (table->is_1_18 ? 3 : 1) * sizeof(u32));
	name = span_string(&table->names, cursor_u32(&cur));
	*address = function->symbol.start + cursor_u32(&cur);
	*start_line = table->is_1_18 ? 0 : cursor_u32(&cur);
	return cur.failed || !*name ? NULL : name;
}

int go_lines(const struct go_table *table, const struct go_function *function, u64 address,
	     struct source_line *lines, int max_lines)
{
	struct source_line line;
	int count = 0;

	/* If there is too little room the outer inlined functions give way, never the real one. */
	for (int depth = 0; depth < MAX_INLINE_DEPTH && max_lines > 0; depth++) {
		line = line_at(table, function, address);
		line.function = leave_inlined(table, function, &address, &line.start_line);
		if (!line.function) {
			line.start_line = function->start_line;
			lines[count++] = line;
			return count;
		}
		if (count < max_lines - 1)
			lines[count++] = line;
	}
	return 0;
}
