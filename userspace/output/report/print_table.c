// SPDX-License-Identifier: GPL-2.0-only
#include "output/report/print_table.h"
#include "output/report/regions.h"

#define MAX_COMMAND_WIDTH 200
#define LINES_OF_A_FUNCTION 3
#define INLINED " (inlined)"

struct table_printer {
	FILE *out;
	const struct view *view;
	enum tracedec_by by;
	bool scheduled;
	int weight_width;
	size_t module_width;
};

const char *rows_heading(enum tracedec_by by)
{
	static const char *const names[] = {
		"Function",	     "Module", "Thread", "Process", "Cgroup", "Module",
		"Function and line", "Comm",   "CPU",	 "Context"
	};

	return names[by];
}

static void print_heading(const struct table_printer *printer)
{
	FILE *out = printer->out;

	fputs(view_style(printer->view, STYLE_BOLD), out);
	fprintf(out, rows_are_code(printer->by) ? "  Self   Total  %*s  " : " Share  %*s  ",
		printer->weight_width, view_heading(printer->view));
	if (printer->scheduled)
		fprintf(out, "%10s %10s %10s  ", "Running", "Runnable", "Blocked");
	if (printer->by == TRACEDEC_BY_THREAD || printer->by == TRACEDEC_BY_PROCESS)
		fprintf(out, "%7s  ", "PID");
	if (printer->by == TRACEDEC_BY_THREAD)
		fprintf(out, "%7s  ", "TID");
	if (printer->by == TRACEDEC_BY_COMM)
		fprintf(out, "%9s  %7s  ", "Processes", "Threads");
	if (rows_are_functions(printer->by))
		fprintf(out, "%-*s  ", (int)printer->module_width, "Module");
	fprintf(out, "%s%s\n", rows_heading(printer->by), view_style(printer->view, STYLE_PLAIN));
}

static int print_id(FILE *out, s32 id)
{
	return id < 0 ? fprintf(out, "%7s  ", "-") : fprintf(out, "%7d  ", id);
}

/* Prints what stands before the name, and returns its width. */
static int print_numbers(const struct table_printer *printer, const struct tracedec_row *row)
{
	const struct view *view = printer->view;
	FILE *out = printer->out;
	int used = fprintf(out, "%6s  ", text_percent(row->self, view->total).text);

	if (rows_are_code(printer->by))
		used += fprintf(out, "%6s  ", text_percent(row->total, view->total).text);
	used += fprintf(out, "%*s  ", printer->weight_width,
			view_format_weight(view, row->self).text);
	if (printer->scheduled)
		used += fprintf(out, "%10s %10s %10s  ", text_duration(row->running_ns).text,
				text_duration(row->runnable_ns).text,
				text_duration(row_blocked_ns(row)).text);
	if (printer->by == TRACEDEC_BY_THREAD || printer->by == TRACEDEC_BY_PROCESS)
		used += print_id(out, row->pid);
	if (printer->by == TRACEDEC_BY_THREAD)
		used += print_id(out, row->tid);
	if (rows_are_functions(printer->by)) {
		text_print_fitted(out, row->module, printer->module_width);
		used += (int)printer->module_width + fprintf(out, "  ");
	}
	return max(used, 0);
}

static void print_lines(const struct table_printer *printer, const struct row *row, int indent)
{
	const struct view *view = printer->view;
	size_t shown = view->opts.flags & TRACEDEC_VIEW_ALL ? SIZE_MAX : LINES_OF_A_FUNCTION;
	u64 rest = 0;

	for (size_t i = 0; i < row->nr_lines; i++) {
		const struct hot_line *line = &row->lines[i];

		if (i >= shown) {
			rest += line->self;
			continue;
		}
		fprintf(printer->out, "%*s%s%6s ", indent, "", view_style(view, STYLE_FAINT),
			text_percent(line->self, view->total).text);
		text_print(printer->out, line->file);
		fprintf(printer->out, ":%u%s\n", line->line, view_style(view, STYLE_PLAIN));
	}
	if (rest) {
		fprintf(printer->out, "%*s       ", indent, "");
		view_print_rest(view, printer->out, row->nr_lines - shown, rest);
	}
}

static void print_command(const struct table_printer *printer, const char *command, size_t used)
{
	const struct view *view = printer->view;
	size_t room = view_room(view, used + 2);

	if (!(view->opts.flags & TRACEDEC_VIEW_ALL))
		room = min(room, (size_t)MAX_COMMAND_WIDTH);
	fprintf(printer->out, "  %s", view_style(view, STYLE_FAINT));
	text_print_cut(printer->out, command, room);
	fputs(view_style(view, STYLE_PLAIN), printer->out);
}

void rows_print(FILE *out, const struct view *view, const struct rows *rows, enum tracedec_by by,
		bool scheduled)
{
	struct table_printer printer = { out, view,
					 by,  scheduled && rows_are_threads(by),
					 9,   strlen("Module") };
	size_t shown = min(rows->all.count, view_limit(view, DEFAULT_TABLE_ROWS));
	u64 rest = view->total;

	for (const struct row *row = rows->all.items; row < rows->all.items + shown; row++) {
		printer.weight_width =
			max(printer.weight_width,
			    (int)strlen(view_format_weight(view, row->public.self).text));
		printer.module_width = max(printer.module_width, min(text_width(row->public.module),
								     (size_t)MAX_MODULE_WIDTH));
	}
	print_heading(&printer);
	for (const struct row *row = rows->all.items; row < rows->all.items + shown; row++) {
		const char *suffix = row->public.flags & TRACEDEC_FRAME_INLINED ? INLINED : "";
		int used = print_numbers(&printer, &row->public);
		size_t width;

		if (by == TRACEDEC_BY_COMM)
			used += fprintf(out, "%9u  %7u  ", row->processes, row->threads);
		width = text_print_cut(out, row->public.name,
				       view_room(view, used + strlen(suffix)));
		fputs(suffix, out);
		if (row->public.command)
			print_command(&printer, row->public.command, used + width);
		if (row->public.file) {
			fputs("  ", out);
			text_print(out, row->public.file);
			if (row->public.line)
				fprintf(out, ":%u", row->public.line);
		}
		putc('\n', out);
		print_lines(&printer, row, used);
		rest -= row->public.self;
	}
	if (shown < rows->all.count)
		view_print_rest(view, out, rows->all.count - shown, rest);
}

void row_json_times(struct json *json, const struct tracedec_row *row)
{
	json_u64(json, "running_us", row->running_ns / NSEC_PER_USEC);
	json_u64(json, "runnable_us", row->runnable_ns / NSEC_PER_USEC);
	json_u64(json, "blocked_us", row_blocked_ns(row) / NSEC_PER_USEC);
	json_u64(json, "uninterruptible_us", row->uninterruptible_ns / NSEC_PER_USEC);
}

static void json_lines(struct json *json, const struct row *row)
{
	json_array(json, "lines");
	for (size_t i = 0; i < row->nr_lines; i++) {
		json_object(json, NULL);
		json_string(json, "file", row->lines[i].file);
		json_u64(json, "line", row->lines[i].line);
		json_u64(json, "self", row->lines[i].self);
		json_object_end(json);
	}
	json_array_end(json);
}

void rows_json(struct json *json, const struct rows *rows, enum tracedec_by by)
{
	json_array(json, "rows");
	array_for_each(row, &rows->all) {
		json_object(json, NULL);
		json_string(json, "name", row->public.name);
		json_string(json, "module", row->public.module);
		json_u64(json, "self", row->public.self);
		json_u64(json, "total", row->public.total);
		if (by == TRACEDEC_BY_THREAD || by == TRACEDEC_BY_PROCESS)
			json_s64(json, "pid", row->public.pid);
		if (by == TRACEDEC_BY_THREAD)
			json_s64(json, "tid", row->public.tid);
		if (by == TRACEDEC_BY_PROCESS)
			json_string(json, "command", row->public.command);
		if (by == TRACEDEC_BY_COMM) {
			json_u64(json, "processes", row->processes);
			json_u64(json, "threads", row->threads);
		}
		if (by == TRACEDEC_BY_CPU)
			json_s64(json, "cpu", row->public.cpu);
		if (rows_are_threads(by))
			row_json_times(json, &row->public);
		if (by == TRACEDEC_BY_LINE) {
			json_string(json, "file", row->public.file);
			json_u64(json, "line", row->public.line);
		}
		if (by == TRACEDEC_BY_JIT)
			regions_json(json, row);
		if (row->public.flags & TRACEDEC_FRAME_INLINED)
			json_bool(json, "inlined", true);
		if (row->nr_lines)
			json_lines(json, row);
		json_object_end(json);
	}
	json_array_end(json);
}
