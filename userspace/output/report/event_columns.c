// SPDX-License-Identifier: GPL-2.0-only
#include <tracedec/record.h>

#include "output/report/event_columns.h"
#include "output/report/print_table.h"

#define MIN_WEIGHT_WIDTH 7

/**
 * struct column_line - a line of the table
 * @row: in the first column that has it
 * @cells: its row in each column, or NULL
 * @self: its largest share of any event
 * @total: likewise
 */
struct column_line {
	const struct tracedec_row *row;
	const struct tracedec_row *cells[TRACEDEC_MAX_EVENTS];
	double self;
	double total;
};

static int row_order(const struct tracedec_row *a, const struct tracedec_row *b)
{
	int order = compare(a->pid, b->pid) ?: compare(a->tid, b->tid) ?: compare(a->cpu, b->cpu);

	/* A thread or a process is the same one under any name. */
	if (order || a->pid > 0 || a->tid > 0)
		return order;
	return strcmp(a->name, b->name)		    ?:
		       strcmp(a->module, b->module) ?:
		       strcmp(a->file ?: "", b->file ?: "") ?:
		       compare(a->line, b->line);
}

struct cell {
	const struct row *row;
	size_t column;
};

static int by_row(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;

	return row_order(&a->row->public, &b->row->public) ?:
		       compare(a->column, b->column)	   ?:
							     compare(a->row->order, b->row->order);
}

static int by_self(const void *left, const void *right)
{
	const struct column_line *a = left, *b = right;

	return compare(b->self, a->self)	   ?:
		       compare(b->total, a->total) ?:
		       row_order(a->row, b->row)   ?:
						     compare(a->row, b->row);
}

static int by_total(const void *left, const void *right)
{
	const struct column_line *a = left, *b = right;

	return compare(b->total, a->total) ?: by_self(a, b);
}

static bool add_cell(struct event_columns *columns, const struct cell *cell)
{
	struct column_line *line =
		columns->lines.count ? &columns->lines.items[columns->lines.count - 1] : NULL;
	const struct tracedec_row *row = &cell->row->public;
	double whole = columns->columns.items[cell->column].view.total;

	if (!line || row_order(line->row, row) || line->cells[cell->column]) {
		line = array_add(&columns->lines);
		if (!line)
			return false;
		*line = (struct column_line){ .row = row };
	}
	line->cells[cell->column] = row;
	line->self = max(line->self, row->self / whole);
	line->total = max(line->total, row->total / whole);
	return true;
}

static bool join_rows(struct event_columns *columns)
{
	ARRAY(struct cell) cells = {};
	bool ok = true;

	for (size_t i = 0; i < columns->columns.count; i++) {
		array_for_each(row, &columns->columns.items[i].rows.all)
			ok = ok &&
			     (!row->public.total || array_push(&cells, ((struct cell){ row, i })));
	}
	array_sort(&cells, by_row);
	array_for_each(cell, &cells)
		ok = ok && add_cell(columns, cell);
	array_free(&cells);
	return ok;
}

/* With --weight value, an event that has none keeps its usual unit. */
static int add_column(struct event_columns *columns, const struct tracedec_profile *profile,
		      struct tracedec_view_opts opts, enum tracedec_by by,
		      struct tracedec_error *err)
{
	struct event_column *column = array_add(&columns->columns);

	if (!column)
		return fail_memory(err);
	*column = (struct event_column){};
	opts.size = sizeof(opts);
	if (opts.weight == TRACEDEC_WEIGHT_VALUE && !profile->counter->value) {
		opts.weight = TRACEDEC_WEIGHT_SAMPLES;
		opts.flags &= ~TRACEDEC_VIEW_UNWEIGHTED;
	}
	return view_init(&column->view, profile, &opts, err) ?:
		       rows_sum(&column->rows, &column->view, by, err);
}

int event_columns_sum(struct event_columns *columns, const struct view *view, enum tracedec_by by,
		      struct tracedec_error *err)
{
	const struct tracedec_profile *profile = view->profile;
	int ret = add_column(columns, profile, view->opts, by, err);

	for (size_t i = 0; !ret && i < min(profile->nr_others, (size_t)TRACEDEC_MAX_EVENTS - 1);
	     i++)
		ret = add_column(columns, profile->others[i], view->opts, by, err);
	if (!ret && !join_rows(columns))
		return fail_memory(err);
	array_sort(&columns->lines,
		   view->opts.flags & TRACEDEC_VIEW_SORT_TOTAL ? by_total : by_self);
	return ret;
}

void event_columns_free(struct event_columns *columns)
{
	array_for_each(column, &columns->columns) {
		rows_free(&column->rows);
		view_free(&column->view);
	}
	array_free(&columns->columns);
	array_free(&columns->lines);
}

static int weight_width(const struct event_column *column)
{
	return max(MIN_WEIGHT_WIDTH, (int)strlen(text_count(column->view.total).text));
}

static void print_legend(FILE *out, const struct event_columns *columns)
{
	array_for_each(column, &columns->columns) {
		const struct tracedec_counter *counter = column->view.profile->counter;

		fprintf(out, "[%td] ", column - columns->columns.items + 1);
		text_print(out, counter->name);
		if (column->view.opts.weight == TRACEDEC_WEIGHT_VALUE) {
			fprintf(out, ": %s as the sum of ", text_count(column->view.total).text);
			text_print(out, counter->value);
		} else {
			fprintf(out, ": %s %s", text_count(column->view.total).text,
				column->view.unit);
		}
		fprintf(out, ", %s lost\n", text_count(counter->lost).text);
	}
	putc('\n', out);
}

static void print_heading(FILE *out, const struct event_columns *columns, enum tracedec_by by,
			  int module_width)
{
	const struct view *view = &columns->columns.items->view;

	fputs(view_style(view, STYLE_BOLD), out);
	array_for_each(column, &columns->columns) {
		char title[32];

		snprintf(title, sizeof(title), "[%td]%s", column - columns->columns.items + 1,
			 rows_are_code(by) ? "Self" : "");
		fprintf(out, "%*s ", weight_width(column), title);
		fprintf(out, "%*s   ", weight_width(column), rows_are_code(by) ? "Total" : "Share");
	}
	if (by == TRACEDEC_BY_THREAD || by == TRACEDEC_BY_PROCESS)
		fprintf(out, "%7s  ", by == TRACEDEC_BY_THREAD ? "TID" : "PID");
	if (rows_are_functions(by))
		fprintf(out, "%-*s  ", module_width, "Module");
	fprintf(out, "%s%s\n", rows_heading(by), view_style(view, STYLE_PLAIN));
}

static void print_line(FILE *out, const struct event_columns *columns,
		       const struct column_line *line, enum tracedec_by by, int module_width)
{
	int used = 0;

	array_for_each(column, &columns->columns) {
		const struct tracedec_row *cell = line->cells[column - columns->columns.items];
		int width = weight_width(column);

		if (!cell)
			used += fprintf(out, "%*s %*s   ", width, "-", width, "-");
		else
			used += fprintf(out, "%*s %*s   ", width, text_count(cell->self).text,
					width,
					rows_are_code(by) ?
						text_count(cell->total).text :
						text_percent(cell->self, column->view.total).text);
	}
	if (by == TRACEDEC_BY_THREAD || by == TRACEDEC_BY_PROCESS)
		used += fprintf(out, "%7d  ",
				by == TRACEDEC_BY_THREAD ? line->row->tid : line->row->pid);
	if (rows_are_functions(by)) {
		text_print_fitted(out, line->row->module, module_width);
		used += module_width + fprintf(out, "  ");
	}
	text_print_cut(out, line->row->name,
		       view_room(&columns->columns.items->view, max(used, 0)));
	if (line->row->file) {
		fputs("  ", out);
		text_print(out, line->row->file);
		fprintf(out, ":%u", line->row->line);
	}
	putc('\n', out);
}

void event_columns_print(FILE *out, const struct event_columns *columns, enum tracedec_by by)
{
	const struct view *view = &columns->columns.items->view;
	size_t shown = min(columns->lines.count, view_limit(view, DEFAULT_TABLE_ROWS));
	size_t module_width = strlen("Module");

	for (size_t i = 0; i < shown; i++)
		module_width =
			max(module_width, min(text_width(columns->lines.items[i].row->module),
					      (size_t)MAX_MODULE_WIDTH));
	print_legend(out, columns);
	print_heading(out, columns, by, module_width);
	for (size_t i = 0; i < shown; i++)
		print_line(out, columns, &columns->lines.items[i], by, module_width);
	if (shown < columns->lines.count)
		fprintf(out, "%s(%s more; --sort total puts callers first)%s\n",
			view_style(view, STYLE_FAINT),
			text_count(columns->lines.count - shown).text,
			view_style(view, STYLE_PLAIN));
}

void event_columns_json(struct json *json, const struct event_columns *columns, enum tracedec_by by)
{
	json_array(json, "columns");
	array_for_each(column, &columns->columns) {
		json_object(json, NULL);
		json_string(json, "event", column->view.profile->counter->name);
		json_string(json, "unit", column->view.unit);
		json_u64(json, "total", column->view.total);
		rows_json(json, &column->rows, by);
		json_object_end(json);
	}
	json_array_end(json);
}
