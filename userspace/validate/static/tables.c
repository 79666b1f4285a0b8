// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "image/rules/cfi_program.h"
#include "validate/static/tables.h"

#define TRAP_SIZE 1 /* the int3 after a jump or a return has no ORC row */

static struct unwind_table *add_table(struct unwind_tables *tables, const struct arch *arch,
				      enum rule_origin origin, u64 described)
{
	struct unwind_table *table = &tables->items[tables->count++];

	*table = (struct unwind_table){ .origin = origin, .arch = arch, .described = described };
	return table;
}

static int add_cfi(struct unwind_tables *tables, const struct cfi *cfi)
{
	struct unwind_table *table;

	if (!cfi)
		return 0;
	table = add_table(tables, cfi->arch, cfi->origin, cfi->arch->callee_saved);
	table->cfi = cfi;
	return fde_index_list(&cfi->index, &table->functions);
}

static int add_sframe(struct unwind_tables *tables, const struct elf_file *file, const char *name,
		      struct tracedec_error *err)
{
	const struct arch *arch = elf_arch(file);
	struct unwind_table *table = add_table(tables, arch, RULE_SFRAME, BIT(arch->fp));
	int ret = sframe_open(&table->sframe, file);

	table->functions = table->sframe.functions;
	table->sframe.functions = (struct ranges){};
	if (ret == -EPROTONOSUPPORT)
		return fail(err, ret, "%s has SFrame version %u; only versions 1 to %d are known",
			    name, table->sframe.version, SFRAME_LAST_VERSION);
	if (ret == -EINVAL)
		return fail(err, ret, "the header of .sframe in %s is damaged", name);
	return ret < 0 ? fail_memory(err) : 0;
}

/* The text after @prefix in a section, or NULL. */
static const char *text_after(const struct elf_file *file, const char *name, const char *prefix)
{
	const struct elf_section *section = elf_section_named(file, name);
	const u8 *found;

	if (!section)
		return NULL;
	found = memmem(section->bytes.data, section->bytes.size, prefix, strlen(prefix));
	return found ? span_string(&section->bytes, found + strlen(prefix) - section->bytes.data) :
		       NULL;
}

/* An object file names no release, but before Linux 6.4 every function's row had the type 0. */
static enum orc_format orc_format_of(const struct elf_file *file, const struct span *entries)
{
	const struct elf_section *header = elf_section_named(file, ".orc_header");
	const char *release = text_after(file, ".modinfo", "vermagic=");
	char version[32];
	size_t calls = 0;

	if (header && header->bytes.size >= ORC_HEADER_SIZE)
		return orc_format(header->bytes.data, "");
	release = release ?: text_after(file, ".rodata", "Linux version ");
	if (release) {
		snprintf(version, sizeof(version), "%s", release);
		if (orc_format(NULL, version) != ORC_FORMAT_UNKNOWN)
			return orc_format(NULL, version);
	}
	/* Take the layout under which most rows describe a call. */
	for (enum orc_format format = ORC_FORMAT_4_14, best = ORC_FORMAT_UNKNOWN;; format++) {
		union orc_rule row;
		size_t count = 0;

		if (format == NR_ORC_FORMATS)
			return best;
		for (size_t at = 0; at + ORC_ENTRY_SIZE <= entries->size; at += ORC_ENTRY_SIZE)
			count += orc_rule(format, entries->data + at, &row) == ORC_CALL &&
				 row.rule.cfa.base == elf_arch(file)->sp && !row.rule.cfa.load;
		if (count > calls) {
			calls = count;
			best = format;
		}
	}
}

static enum orc_type orc_row(const struct unwind_table *table, u32 index, union orc_rule *row)
{
	return orc_rule(table->orc_format, table->orc_entries.data + (size_t)index * ORC_ENTRY_SIZE,
			row);
}

/* A module's rows are not sorted. The row that ends one section may share the next one's address. */
static int sort_orc_rows(struct unwind_table *table, const struct span *ips)
{
	size_t count = min(ips->size / ORC_IP_SIZE, table->orc_entries.size / ORC_ENTRY_SIZE);
	struct ranges *rows = &table->orc_rows;
	size_t kept = 0;

	for (size_t i = 0, at = 0; i < count; i++, at += ORC_IP_SIZE)
		if (!ranges_add(rows, orc_ip(ips->data + at, ips->address + at), 0, i))
			return -ENOMEM;
	if (!ranges_sort(rows))
		return -ENOMEM;
	for (size_t i = 0, next = 0; i < rows->count; i++) {
		struct range row = rows->items[i];
		union orc_rule rule;

		while (next < rows->count && rows->items[next].start <= row.start)
			next++;
		if (next == rows->count || orc_row(table, row.value, &rule) == ORC_UNDEFINED ||
		    (kept && rows->items[kept - 1].start == row.start))
			continue;
		row.size = min(rows->items[next].start - row.start, (u64)INT32_MAX);
		rows->items[kept++] = row;
	}
	rows->count = kept;
	return ranges_sort(rows) ? 0 : -ENOMEM;
}

/* ORC knows no functions. Where no symbol gives one, it is a run of rows between two gaps. */
static int list_orc_functions(struct unwind_table *table, const struct symtab *symtab)
{
	const struct ranges *rows = &table->orc_rows, *symbols = &symtab->ranges;
	u64 start = 0;

	for (size_t i = 0; i < rows->count;) {
		u64 end = rows->items[i].start + rows->items[i].size, limit = UINT64_MAX;
		const struct range *symbol;
		size_t rank;

		if (end <= start) {
			i++;
			continue;
		}
		start = max(start, rows->items[i].start);
		symbol = ranges_find(symbols, start);
		rank = ranges_rank(symbols, start);
		if (rank < symbols->count)
			limit = symbols->items[rank].start;
		for (size_t j = i + 1;
		     j < rows->count && rows->items[j].start - end <= TRAP_SIZE && end < limit; j++)
			end = rows->items[j].start + rows->items[j].size;
		end = symbol ? symbol->start + symbol->size : min(end, limit);
		if (end <= start)
			break;
		if (!ranges_add(&table->functions, start, end - start, 0))
			return -ENOMEM;
		start = end;
	}
	return ranges_sort(&table->functions) ? 0 : -ENOMEM;
}

static int add_orc(struct unwind_tables *tables, struct image *image, const char *name,
		   struct tracedec_error *err)
{
	const struct elf_file *file = image->parts.binary;
	const struct elf_section *ips = elf_section_named(file, ".orc_unwind_ip");
	const struct elf_section *entries = elf_section_named(file, ".orc_unwind");
	struct unwind_table *table;

	if (!ips || !entries)
		return 0;
	table = add_table(tables, elf_arch(file), RULE_ORC, BIT(elf_arch(file)->fp));
	table->orc_entries = entries->bytes;
	table->orc_format = orc_format_of(file, &entries->bytes);
	if (table->orc_format == ORC_FORMAT_UNKNOWN)
		return fail(err, -EPROTONOSUPPORT, "the layout of the ORC table in %s is not known",
			    name);
	if (sort_orc_rows(table, &ips->bytes) || list_orc_functions(table, &image->parts.symtab))
		return fail_memory(err);
	return 0;
}

int tables_open(struct unwind_tables *tables, struct image *image, const char *name,
		struct tracedec_error *err)
{
	struct image_parts *parts = &image->parts;
	int ret;

	if (image_need_symbols(image) < 0 || image_need_debug_frame(image) < 0)
		return fail_memory(err);
	ret = add_orc(tables, image, name, err);
	if (ret)
		return ret;
	if (add_cfi(tables, parts->eh_frame) || add_cfi(tables, parts->debug_frame))
		return fail_memory(err);
	return add_sframe(tables, parts->binary, name, err);
}

void tables_free(struct unwind_tables *tables)
{
	for (size_t i = 0; i < tables->count; i++) {
		ranges_free(&tables->items[i].functions);
		ranges_free(&tables->items[i].orc_rows);
	}
}

static int add_row(struct function_rows *rows, const struct rule_builder *builder, u64 args_size)
{
	struct table_row row = { builder->row_start, builder->row_end,
				 rule_builder_copy(builder, &rows->arena), args_size };

	return row.rule && array_push(&rows->rows, row) ? 0 : -ENOMEM;
}

static int load_cfi(struct function_rows *rows, const struct cfi *cfi, u64 offset)
{
	struct rule_builder builder;
	struct cfi_program program;
	struct fde fde;
	int ret;

	if (!fde_read(&cfi->index, offset, &fde) || fde.start != rows->start)
		return -EINVAL;
	rows->lsda = fde.lsda;
	cfi_program_start(&program, cfi->arch, cfi->origin, &fde, &builder);
	while ((ret = cfi_program_next(&program, 0)) > 0)
		if (add_row(rows, &builder, program.args_size))
			return -ENOMEM;
	return ret;
}

static int load_sframe(struct function_rows *rows, const struct sframe *table,
		       const struct range *function)
{
	struct rule_builder builder;
	struct sframe_rows reader;
	int ret;

	sframe_rows_start(&reader, table, function);
	rows->repeats = reader.repeat_size;
	while ((ret = sframe_rows_next(&reader, &builder)) > 0)
		if (builder.row_start < builder.row_end && add_row(rows, &builder, 0))
			return -ENOMEM;
	return ret;
}

static int load_orc(struct function_rows *rows, const struct unwind_table *table)
{
	const struct ranges *all = &table->orc_rows;

	for (size_t i = max(ranges_rank(all, rows->start), (size_t)1) - 1;
	     i < all->count && all->items[i].start < rows->end; i++) {
		const struct range *range = &all->items[i];
		struct table_row row = { .start = max(range->start, rows->start),
					 .end = min(range->start + range->size, rows->end) };
		union orc_rule orc;
		enum orc_type type = orc_row(table, range->value, &orc);

		if (type == ORC_INVALID)
			return -EINVAL;
		if (type == ORC_END) {
			orc.rule.cfa.base = table->arch->sp;
			orc.rule.return_address.base = RULE_BASE_UNDEFINED;
		}
		if (type == ORC_CALL || type == ORC_END) {
			row.rule = arena_copy(&rows->arena, &orc,
					      sizeof(orc.rule) +
						      orc.rule.nr_saved * sizeof(*orc.rule.saved));
			if (!row.rule)
				return -ENOMEM;
		}
		if (row.start < row.end && !array_push(&rows->rows, row))
			return -ENOMEM;
	}
	return 0;
}

int function_rows_load(struct function_rows *rows, const struct unwind_table *table,
		       const struct range *function)
{
	int ret;

	arena_free(&rows->arena);
	*rows = (struct function_rows){ .start = function->start,
					.end = function->start + function->size,
					.rows = { rows->rows.items, 0, rows->rows.capacity } };
	if (table->cfi)
		ret = load_cfi(rows, table->cfi, function->value);
	else if (table->origin == RULE_SFRAME)
		ret = load_sframe(rows, &table->sframe, function);
	else
		ret = load_orc(rows, table);
	rows->damaged = ret == -EINVAL;
	return ret == -ENOMEM ? ret : 0;
}

void function_rows_free(struct function_rows *rows)
{
	arena_free(&rows->arena);
	array_free(&rows->rows);
}

const struct table_row *function_row_at(const struct function_rows *rows, u64 address)
{
	size_t low = 0, high = rows->rows.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (rows->rows.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == rows->rows.count || rows->rows.items[low].start > address)
		return NULL;
	return &rows->rows.items[low];
}
