// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "base/table.h"
#include "output/report/print_table.h"
#include "output/report/regions.h"
#include "runtime/runtime.h"

#define NOT_JIT "[not JIT]"
#define MAX_HINTS 8

struct region_row {
	const struct tracedec_region *region;
	const char *module;
	u64 process_start_ns;
	s32 pid;
	u32 row; /* 0, that of NOT_JIT, until it has one */
};

static const char *const name_sources[] = { "none", "perf map", "jitdump" };

static bool is_jit(const struct tracedec_frame *frame)
{
	return frame->module->code == TRACEDEC_CODE_JIT ||
	       frame->module->code == TRACEDEC_CODE_EMULATED;
}

static struct row *find_row(struct rows *rows, struct table *index,
			    const struct tracedec_entry *entry, const struct tracedec_frame *frame)
{
	const struct tracedec_thread *thread = entry->thread;
	struct region_row *known =
		table_add(index, &(struct region_row){ entry->region, frame->module->name,
						       thread->process_start_ns, thread->pid, 0 });
	struct row *row;

	if (!known || known->row)
		return known ? &rows->all.items[known->row] : NULL;
	known->row = rows->all.count;
	row = rows_add(rows, known->module, known->module);
	if (row) {
		row->public.pid = thread->pid;
		row->public.code = frame->module->code;
		row->process = thread->process_name;
		row->region = entry->region;
	}
	return row;
}

static bool add_entry(struct rows *rows, struct table *index, const struct tracedec_entry *entry,
		      u64 weight)
{
	const struct tracedec_stack *stack = entry->stack;
	struct row *row;

	while (stack && !is_jit(stack->frame))
		stack = stack->caller;
	if (!stack || stack != entry->stack) {
		rows->all.items[0].public.self += weight;
		rows->all.items[0].public.total += weight;
	}
	if (!stack)
		return true;
	row = find_row(rows, index, entry, stack->frame);
	if (!row)
		return false;
	row->public.total += weight;
	row->public.self += stack == entry->stack ? weight : 0;
	if (!row->hint && row->region && row->region->names == TRACEDEC_JIT_UNNAMED) {
		const struct runtime *runtime = runtime_of_stack(entry->stack, entry->thread);

		row->hint = runtime ? runtime->jit_hint : NULL;
	}
	return true;
}

/* A runtime that names some of its code was started with the right flag, and needs no hint. */
static bool process_has_names(const struct rows *rows, s32 pid)
{
	array_for_each(row, &rows->all) {
		if (row->public.pid == pid && row->region &&
		    row->region->names != TRACEDEC_JIT_UNNAMED)
			return true;
	}
	return false;
}

bool regions_sum(struct rows *rows, const struct view *view)
{
	struct table index = TABLE(struct region_row, pid);
	bool ok = rows_add(rows, NOT_JIT, "");

	for (size_t i = 0; ok && i < view->profile->nr_entries; i++) {
		if (view->weights[i])
			ok = add_entry(rows, &index, view->profile->entries[i], view->weights[i]);
	}
	table_free(&index);
	array_for_each(row, &rows->all) {
		if (!row->region || row->region->names != TRACEDEC_JIT_UNNAMED)
			continue;
		row->hint = process_has_names(rows, row->public.pid) ? NULL :
			    row->hint				     ?:
								       UNKNOWN_RUNTIME_HINT;
	}
	return ok;
}

static const char *path_of(const struct tracedec_region *region)
{
	return strcmp(region->path, "//anon") ? region->path : "";
}

static void print_row(FILE *out, const struct view *view, const struct row *row)
{
	const struct tracedec_region *region = row->region;
	char range[40] = "";

	fprintf(out, "%6s  %6s  %9s  ", text_percent(row->public.self, view->total).text,
		text_percent(row->public.total, view->total).text,
		view_format_weight(view, row->public.self).text);
	if (row->public.pid >= 0)
		fprintf(out, "%7d  ", row->public.pid);
	else
		fprintf(out, "%9s", "");
	text_print_fitted(out, row->process ?: "", 15);
	if (region)
		snprintf(range, sizeof(range), "%" PRIx64 "-%" PRIx64, region->start, region->end);
	fprintf(out, "  %-25s  %-8s  ", range, region ? name_sources[region->names] : "");
	text_print(out, row->public.name);
	if (region && *path_of(region)) {
		fputs(" in ", out);
		text_print(out, region->path);
	}
	putc('\n', out);
}

static void print_hints(FILE *out, const struct rows *rows)
{
	const char *given[MAX_HINTS];
	size_t count = 0;

	array_for_each(row, &rows->all) {
		size_t i = 0;

		while (i < count && given[i] != row->hint)
			i++;
		if (!row->hint || i < count || count == MAX_HINTS)
			continue;
		fputs(count ? "For names in " : "\nFor names in ", out);
		text_print(out, row->process);
		fprintf(out, ", %s.\n", row->hint);
		given[count++] = row->hint;
	}
}

void regions_print(FILE *out, const struct view *view, const struct rows *rows)
{
	size_t shown = min(rows->all.count, view_limit(view, DEFAULT_TABLE_ROWS));
	u64 rest = view->total;

	fprintf(out, "%s  Self   Total  %9s  %7s  %-15s  %-25s  %-8s  Module%s\n",
		view_style(view, STYLE_BOLD), view_heading(view), "PID", "Process", "Region",
		"Names", view_style(view, STYLE_PLAIN));
	for (size_t i = 0; i < shown; i++) {
		print_row(out, view, &rows->all.items[i]);
		rest -= rows->all.items[i].public.self;
	}
	if (shown < rows->all.count)
		view_print_rest(view, out, rows->all.count - shown, rest);
	print_hints(out, rows);
}

void regions_json(struct json *json, const struct row *row)
{
	char address[24];

	if (!row->process)
		return;
	json_s64(json, "pid", row->public.pid);
	json_string(json, "process", row->process);
	if (!row->region)
		return;
	/* As text, since many parsers round numbers to 53 bits. */
	snprintf(address, sizeof(address), "0x%" PRIx64, row->region->start);
	json_string(json, "start", address);
	json_u64(json, "size", row->region->end - row->region->start);
	json_string(json, "path", path_of(row->region));
	json_string(json, "names", name_sources[row->region->names]);
	json_string(json, "hint", row->hint);
}
