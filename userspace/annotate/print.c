// SPDX-License-Identifier: GPL-2.0-only
/* An annotation as text. Percentages are of the function's total. */
#include <inttypes.h>

#include "annotate/annotation.h"
#include "annotate/jump_arrows.h"

/* A function that is no longer than this is shown whole, and any other around its samples. */
#define SHORT_SOURCE 80
#define SHORT_CODE 200
#define CONTEXT_LINES 3
#define CONTEXT_INSTRUCTIONS 8

#define INLINED_LINES 15 /* of other files, the heaviest so many are shown */
#define HOT_FRACTION 10 /* a line with this part of the function or more is bold */
#define WEIGHT_COLUMNS 16
#define TAB_WIDTH 8

struct printer {
	const struct annotation *annotation;
	const struct view *view;
	FILE *out;
	bool all;
};

static void print_weights(const struct printer *printer, u64 self, u64 total)
{
	u64 whole = printer->annotation->weights.total;

	fprintf(printer->out, "%s%6s  %6s  ",
		view_style(printer->view, total >= whole / HOT_FRACTION && total ? STYLE_BOLD : ""),
		self ? text_percent(self, whole).text : "",
		total ? text_percent(total, whole).text : "");
}

static void end_line(const struct printer *printer)
{
	fprintf(printer->out, "%s\n", view_style(printer->view, STYLE_PLAIN));
}

/* Tabs become spaces, and all other control characters are escaped. */
static void print_source_text(const struct printer *printer, const char *text, size_t used)
{
	char expanded[1024];
	size_t size = 0;

	for (; text && *text && size < sizeof(expanded) - TAB_WIDTH; text++) {
		do
			expanded[size++] = *text == '\t' ? ' ' : *text;
		while (*text == '\t' && size % TAB_WIDTH);
	}
	expanded[size] = 0;
	text_print_cut(printer->out, expanded, view_room(printer->view, used));
	if (text && *text && view_room(printer->view, used) >= size)
		fputs("...", printer->out);
}

static const char *source_text(const struct printer *printer, const char *path, u32 line)
{
	const struct source_file *file = path ? annotation_file(printer->annotation, path) : NULL;

	return file ? source_file_line(file, line) : NULL;
}

static void print_heading(const struct printer *printer, const char *heading, const char *name)
{
	fprintf(printer->out, "\n%s  Self   Total  %s", view_style(printer->view, STYLE_BOLD),
		heading);
	text_print(printer->out, name);
	end_line(printer);
}

static void print_line(const struct printer *printer, const char *path, u32 line)
{
	const struct line_sum key = { .file = path, .line = line };
	const struct line_sum *sum = table_find(&printer->annotation->lines, &key) ?: &key;

	print_weights(printer, sum->weights.self, sum->weights.total);
	if (!line) {
		fputs("        (code that the compiler gives to no line)", printer->out);
	} else {
		size_t used = WEIGHT_COLUMNS + fprintf(printer->out, "%6u  ", line);

		print_source_text(printer, source_text(printer, path, line), used);
	}
	end_line(printer);
}

static int line_order(const void *left, const void *right)
{
	const struct line_sum *a = left, *b = right;

	return strcmp(a->file, b->file) ?: compare(a->line, b->line);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct line_sum *a = left, *b = right;

	return compare(b->weights.self, a->weights.self)	   ?:
		       compare(b->weights.total, a->weights.total) ?:
								     line_order(a, b);
}

/* The lines to show whether or not they have weight; none if @last is 0. */
static void find_body(const struct printer *printer, const char *path, u64 *first, u64 *last)
{
	const struct line_sum *sum;

	*first = UINT64_MAX;
	*last = 0;
	array_for_each(instruction, &printer->annotation->instructions) {
		const struct source_line *own = &instruction->own;

		if (own->file && own->line && !strcmp(own->file, path)) {
			*first = min(*first, (u64)own->line);
			*last = max(*last, (u64)own->line);
		}
	}
	table_for_each(sum, &printer->annotation->lines) {
		if (sum->own && sum->line && sum->file == path) {
			*first = min(*first, sum->line);
			*last = max(*last, sum->line);
		}
	}
	if (!printer->all && *last - *first > SHORT_SOURCE)
		*last = 0;
}

/* @sums are those of @file, in order. */
static void print_own_file(const struct printer *printer, const struct annotated_file *file,
			   const struct line_sum *sums, size_t count)
{
	u64 nr_lines = file->source.lines.count, shown = 0, first, last;

	find_body(printer, file->path, &first, &last);
	print_heading(printer, "  Line  ", file->path);
	for (const struct line_sum *sum = sums; sum < sums + count; sum++) {
		bool in_body = sum->line >= first && sum->line <= last;
		u64 from = in_body ? first : sum->line - min(sum->line, (u64)CONTEXT_LINES);
		u64 to = in_body ? last : sum->line + CONTEXT_LINES;

		if (!sum->line || sum->line > nr_lines) {
			print_line(printer, file->path, sum->line);
			continue;
		}
		if (shown && from > shown + 1)
			fprintf(printer->out, "%*s\n", WEIGHT_COLUMNS + 6, "...");
		for (from = max(from, shown + 1); from <= min(to, nr_lines); shown = from++)
			print_line(printer, file->path, from);
	}
}

static size_t print_place(FILE *out, const char *path, u32 line)
{
	size_t used = text_print(out, basename(path));

	return used + fprintf(out, ":%u", line);
}

static const char *without_indent(const char *text)
{
	return text ? text + strspn(text, " \t") : NULL;
}

static void print_other_files(const struct printer *printer, struct line_sum *sums, size_t count)
{
	size_t shown = min(count, view_limit(printer->view, INLINED_LINES));
	u64 rest = 0;

	qsort(sums, count, sizeof(*sums), heaviest_first);
	print_heading(printer, "Inlined from other files", "");
	for (const struct line_sum *sum = sums; sum < sums + shown; sum++) {
		size_t used = WEIGHT_COLUMNS + 2;

		print_weights(printer, sum->weights.self, sum->weights.total);
		used += print_place(printer->out, sum->file, sum->line);
		fputs("  ", printer->out);
		print_source_text(printer,
				  without_indent(source_text(printer, sum->file, sum->line)), used);
		end_line(printer);
	}
	for (size_t i = shown; i < count; i++)
		rest += sums[i].weights.self;
	if (shown < count)
		fprintf(printer->out, "%*s(%zu more, %s self)\n", WEIGHT_COLUMNS, "", count - shown,
			text_percent(rest, printer->annotation->weights.total).text);
}

static int print_source(const struct printer *printer, struct tracedec_error *err)
{
	const struct annotation *annotation = printer->annotation;
	const struct annotated_file *own_file = annotation->files.items;
	size_t count = annotation->lines.count, nr_own = 0, others = count;
	struct line_sum *sums = calloc(count, sizeof(*sums));
	const struct line_sum *sum;

	if (!sums)
		return fail_memory(err);
	table_for_each(sum, &annotation->lines)
		sums[sum->file == own_file->path ? nr_own++ : --others] = *sum;
	qsort(sums, nr_own, sizeof(*sums), line_order);
	print_own_file(printer, own_file, sums, nr_own);
	if (nr_own < count)
		print_other_files(printer, sums + nr_own, count - nr_own);
	free(sums);
	return 0;
}

static bool is_same_line(const struct source_line *a, const struct source_line *b)
{
	return a->line == b->line && !strcmp(a->file ?: "", b->file ?: "");
}

static bool is_shown(const struct printer *printer, size_t index)
{
	const struct instruction *all = printer->annotation->instructions.items;
	size_t count = printer->annotation->instructions.count;

	if (printer->all || count <= SHORT_CODE)
		return true;
	for (size_t i = index - min(index, (size_t)CONTEXT_INSTRUCTIONS);
	     i < min(count, index + CONTEXT_INSTRUCTIONS + 1); i++) {
		if (all[i].total)
			return true;
	}
	return false;
}

/* Starts a line that stands between instructions, and returns its width so far. */
static size_t print_margin(const struct printer *printer, const struct jump_arrows *arrows,
			   size_t index, int address_width)
{
	size_t used = fprintf(printer->out, "%*s", WEIGHT_COLUMNS + address_width + 2, "");

	jump_arrows_print_above(printer->out, arrows, index);
	return used + jump_arrows_width(arrows);
}

static void print_line_above(const struct printer *printer, const struct source_line *line,
			     size_t used)
{
	fputs(view_style(printer->view, STYLE_FAINT), printer->out);
	used += print_place(printer->out, line->file, line->line);
	used += fprintf(printer->out, "  ");
	print_source_text(printer, without_indent(source_text(printer, line->file, line->line)),
			  used);
	end_line(printer);
}

static void print_instruction(const struct printer *printer, const struct jump_arrows *arrows,
			      size_t index, int address_width)
{
	const struct instruction *instruction = &printer->annotation->instructions.items[index];
	const struct source_line *innermost = &instruction->innermost;
	size_t used = WEIGHT_COLUMNS + jump_arrows_width(arrows);

	print_weights(printer, instruction->self, instruction->total);
	used += fprintf(printer->out, "%*" PRIx64 "  ", address_width, instruction->address);
	jump_arrows_print(printer->out, arrows, index);
	used += fprintf(printer->out, "    ");
	text_print_cut(printer->out, instruction->text, view_room(printer->view, used));
	if (innermost->file && !is_same_line(innermost, &instruction->own)) {
		fprintf(printer->out, "%*s%s  // ",
			36 - (int)min(strlen(instruction->text), (size_t)36), "",
			view_style(printer->view, STYLE_FAINT));
		print_place(printer->out, innermost->file, innermost->line);
	}
	end_line(printer);
}

static int print_instructions(const struct printer *printer, struct tracedec_error *err)
{
	const struct instruction *all = printer->annotation->instructions.items, *previous = NULL;
	size_t count = printer->annotation->instructions.count;
	struct jump_arrows arrows;
	int width = 0;

	if (!jump_arrows_lay_out(&arrows, all, count)) {
		free(arrows.rows);
		return fail_memory(err);
	}
	for (size_t i = 0; i < count; i++)
		width = max(width, snprintf(NULL, 0, "%" PRIx64, all[i].address));
	for (size_t i = 0; i < count; i++) {
		if (!is_shown(printer, i))
			continue;
		if (!previous || previous->host != all[i].host) {
			print_heading(printer, "Instructions in ", all[i].host);
			previous = NULL;
		} else if (previous->address + previous->size != all[i].address) {
			print_margin(printer, &arrows, i, width);
			fputs("...\n", printer->out);
		}
		if (all[i].own.file && (!previous || !is_same_line(&previous->own, &all[i].own)))
			print_line_above(printer, &all[i].own,
					 print_margin(printer, &arrows, i, width));
		print_instruction(printer, &arrows, i, width);
		previous = &all[i];
	}
	free(arrows.rows);
	return 0;
}

static void print_function(const struct printer *printer)
{
	const struct annotation *annotation = printer->annotation;
	const struct weights *weights = &annotation->weights;
	FILE *out = printer->out;

	fprintf(out, "\n%s", view_style(printer->view, STYLE_BOLD));
	text_print(out, annotation->frame->name);
	fprintf(out, "%s  ", view_style(printer->view, STYLE_PLAIN));
	text_print(out, annotation->frame->module->name);
	fprintf(out, "\n%s self, %s total (%s%s). The shares below are of that total.\n",
		text_percent(weights->self, printer->view->total).text,
		text_percent(weights->total, printer->view->total).text,
		view_format_weight(printer->view, weights->total).text,
		strcmp(printer->view->unit, "samples") ? "" : " samples");
	array_for_each(note, &annotation->notes) {
		fprintf(out, "%sNote:%s ", view_style(printer->view, STYLE_WARNING),
			view_style(printer->view, STYLE_PLAIN));
		text_print(out, *note);
		fputc('\n', out);
	}
}

int annotation_print(const struct annotation *annotation, bool instructions, FILE *out,
		     struct tracedec_error *err)
{
	const struct printer printer = { annotation, &annotation->view, out,
					 annotation->view.opts.flags & TRACEDEC_VIEW_ALL };
	int ret = 0;

	print_function(&printer);
	if (annotation->lines.count)
		ret = print_source(&printer, err);
	if (instructions || !annotation->lines.count)
		ret = ret ?: print_instructions(&printer, err);
	return ret;
}
